"""The kill: pause, then cancel every open order. Positions stay.

1. Commit the pause and a `Kill` for each account. That takes no account's lock.
2. Ask for the cancels, one account at a time. One that is locked is passed over.
3. The timer tries that one again every second, until it has been reached.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef

from orders import audit
from orders.audit import Actor
from orders.entry import cancels
from orders.models import Account, AuditEntry, Fill, Kill, Order
from orders.risk import gate, pauses
from orders.rules.states import CLOSED_STATES, State
from orders.signals import reporting_failure
from orders.store.journal import open_journal

ACTION = "kill"
LOCK_WAIT = timedelta(milliseconds=250)


@dataclass(frozen=True)
class KillTally:
    """How far a kill has come. Only the venue's word makes a cancel confirmed."""

    confirmed: int = 0  # Ended, with nothing executed since the cancel was asked for.
    filled: int = 0  # Ended, but filled meanwhile, in part or in full.
    pending: int = 0
    unreachable: int = 0  # Still live, and the cancel could not be sent or has had no answer.
    unreached_accounts: list[str] = field(default_factory=list)  # No cancel is asked for yet.

    @property
    def total(self) -> int:
        return self.confirmed + self.filled + self.pending + self.unreachable

    @property
    def is_done(self) -> bool:
        return not (self.pending or self.unreachable or self.unreached_accounts)

    def __str__(self) -> str:
        return (
            f"{self.confirmed} confirmed, {self.filled} filled meanwhile, "
            f"{self.pending} pending, {self.unreachable} unreachable"
        )


def kill(
    account: Account | None,
    actor: Actor,
    reason: str = "",
    strategy: str = "",
    *,
    keep_stops: bool = False,
) -> AuditEntry:
    """Of a strategy, an account, or with None every account. The entry names it for `tally`."""
    if account:
        gate.check_not_watched(account)
    with transaction.atomic():
        made = pauses.pause(
            account, actor, reason or "kill", strategy, refuses_stops=not keep_stops
        )
        entry = audit.record(
            actor, ACTION, account, made[0].strategy if made else strategy, keep_stops=keep_stops
        )
        kills = Kill.objects.bulk_create(
            Kill(
                entry=entry,
                account_id=pause.account_id,
                by_person=actor.is_person,
                keeps_stops=keep_stops,
            )
            for pause in made
            if not pause.account.watched  # Its orders are not ours to cancel.
        )
    for each in kills:
        carry_out(each)
    return entry


def carry_out(kill: Kill) -> None:
    """Never raises, so that no account's trouble spares the orders of the next."""
    actor = Actor(kill.entry.actor, kill.by_person)
    with (
        reporting_failure(kill.account_id, "Carrying out a kill"),
        open_journal(kill.account_id, lock_wait=LOCK_WAIT) as journal,
    ):
        waiting = Kill.objects.filter(pk=kill.pk, reached_at=None)
        if waiting.exists():
            order_ids = cancels.cancel_all(
                journal, actor, "Kill.", kill.entry.subject, keep_stops=kill.keeps_stops
            )
            waiting.update(reached_at=journal.now, order_ids=order_ids)


def unreached(account: Account) -> list[Kill]:
    waiting = Kill.objects.filter(account=account, reached_at=None)
    return list(waiting.select_related("entry").order_by("pk"))


def tally(entry: AuditEntry) -> KillTally:
    kills = list(Kill.objects.filter(entry=entry).select_related("account").order_by("pk"))
    late_fills = Fill.objects.filter(
        order=OuterRef("pk"), booked_at__gt=OuterRef("cancel_requested_at")
    )
    asked = Order.objects.filter(pk__in=[pk for each in kills for pk in each.order_ids])
    facts = asked.values_list(
        "state", Exists(late_fills), "in_doubt", "held_reason", "cancel_attempts"
    )
    counts = Counter(_outcome(*order) for order in facts)
    waiting = [each for each in kills if not each.reached_at]
    for each in waiting:
        counts["unreachable"] += len(cancels.cancellable(each.account_id, entry.subject))
    return KillTally(**counts, unreached_accounts=[each.account.name for each in waiting])


def _outcome(state: str, filled_late: bool, in_doubt: bool, held: str, attempts: int) -> str:
    if state in CLOSED_STATES:
        return "filled" if state == State.FILLED or filled_late else "confirmed"
    return "unreachable" if in_doubt or held or attempts > 1 else "pending"
