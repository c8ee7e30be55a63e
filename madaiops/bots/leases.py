"""One live instance per strategy.

A lease only catches a bot that runs twice. That a decision makes one order does not rest on it.
"""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from madaiops.bots import hearing
from madaiops.bots.hearing import LIFETIME
from madaiops.bots.models import Lease
from orders.audit import SYSTEM
from orders.entry import cancels
from orders.errors import Conflict
from orders.rules.names import clean_name, folded
from orders.signals import reporting_failure
from orders.store import strategies
from orders.store.journal import Journal, open_journal
from reconciliation.incidents.alerts import raise_alert
from reconciliation.rules.alert_kinds import AlertKind

KEPT_FOR = timedelta(days=7)
MOST_RIVALS = 20
LONGEST_INSTANCE = 128


def claim(account_id: int, strategy: str, instance: str, cancel_after: timedelta | None) -> Lease:
    """Take or renew the lease. The Conflict's code says whether waiting may help."""
    instance = clean_name(instance, "instance", LONGEST_INSTANCE)
    heard_until = hearing.listen()
    with transaction.atomic():
        strategy = strategies.register(account_id, clean_name(strategy, "strategy"))
        lease, is_new = Lease.objects.select_for_update().get_or_create(
            account_id=account_id,
            strategy=strategy,
            defaults={"instance": instance, "renewed_at": heard_until, "expires_at": heard_until},
        )
        now = timezone.now()
        if is_new:
            Lease.objects.filter(account_id=account_id, expires_at__lt=now - KEPT_FOR).delete()
        if lease.instance == instance or lease.expires_at <= heard_until:
            lease.rivals = lease.rivals if lease.instance == instance else {}
            lease.instance, lease.renewed_at, lease.expires_at = instance, now, now + LIFETIME
            lease.cancel_after = cancel_after
            lease.cancel_at = now + cancel_after if cancel_after else None
            lease.save()
            return lease
        refusal = _refuse_rival(lease, instance, now)
    raise refusal


def release(account_id: int, strategy: str, instance: str) -> None:
    """Let the next instance start at once. If none does, a cancel on silence still comes."""
    strategy = strategies.find(account_id, clean_name(strategy, "strategy"))
    instance = clean_name(instance, "instance", LONGEST_INSTANCE)
    held = Lease.objects.filter(account_id=account_id, strategy=strategy, instance=instance)
    held.update(expires_at=hearing.listen())


def holders(account_id: int) -> dict[str, str]:
    """By the strategy's folded name."""
    live = Lease.objects.filter(account=account_id, expires_at__gt=hearing.heard_until())
    return {folded(name): holder for name, holder in live.values_list("strategy", "instance")}


def second_instance(strategy: str, holder: str, rival: str) -> Conflict:
    message = f"strategy {strategy} is run by {holder}, so {rival} is refused"
    return Conflict(message, code="second_instance")


def cancel_for_silent_bots(**signal: Any) -> None:
    due = Lease.objects.filter(cancel_at__lte=hearing.heard_until())
    for lease in due:
        with (
            reporting_failure(lease.account_id, "Cancelling for a silent bot"),
            open_journal(lease.account_id) as journal,
        ):
            if due.filter(pk=lease.pk).update(cancel_at=None):
                _cancel_orders(journal, lease)


def _cancel_orders(journal: Journal, lease: Lease) -> None:
    assert lease.cancel_after
    reason = f"{lease.instance} sent no heartbeat for {lease.cancel_after.seconds} s."
    if live := cancels.cancellable(lease.account_id, lease.strategy):
        cancelled = cancels.cancel_all(journal, SYSTEM, reason, lease.strategy, keep_stops=True)
        message = f"{reason} Orders of {lease.strategy} being cancelled: {len(cancelled)}."
        if kept := len(live) - len(cancelled):
            message += f" Kept, to protect or close its positions: {kept}."
        raise_alert(journal.account, AlertKind.BOT_SILENT, lease.strategy, message)


def _refuse_rival(lease: Lease, rival: str, now: datetime) -> Conflict:
    """A restarted bot also finds the lease taken. Only a heartbeat since then proves two alive."""
    first_asked = datetime.fromisoformat(lease.rivals.setdefault(rival, now.isoformat()))
    if lease.renewed_at > first_asked:
        message = (
            f"Two instances run strategy {lease.strategy}: {lease.instance} holds it, "
            f"and {rival} was refused."
        )
        raise_alert(lease.account, AlertKind.SECOND_INSTANCE, lease.strategy, message)
        return second_instance(lease.strategy, lease.instance, rival)
    lease.rivals = dict(sorted(lease.rivals.items(), key=lambda each: each[1])[-MOST_RIVALS:])
    lease.save()
    return Conflict(
        f"{lease.instance} holds strategy {lease.strategy}; if it has stopped, the lease is free "
        f"within {LIFETIME.seconds} s",
        code="lease_held",
    )
