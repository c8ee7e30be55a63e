"""A record that comes after its change was booked on the balances' word takes that entry's place.

Say 500 USDT arrive, and are booked as unexplained. The deposit's record comes a minute later, and
is booked too, so our books are now 500 above the venue's. That is the proof: the record tells of
the same money, and the entry is taken back.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from orders.audit import SYSTEM
from orders.ledger import adjustments
from orders.models import Account, Adjustment, Fill
from orders.models.base import amounts_from_json, amounts_to_json
from orders.signals import notify
from orders.store.journal import Journal
from reconciliation.incidents import breaks, unexplained
from reconciliation.models import Finding, Resolution
from reconciliation.rules.balances import SETTLING, Amounts, beyond, subtract
from reconciliation.rules.tolerance import negated, overlap
from venues.types import ZERO, ActivityKind

LATE = "late:"  # Begins the key of an adjustment that takes an entry back.
LATEST_RECORD = timedelta(days=3)
LONGEST_UNPAID_REWARD = timedelta(minutes=3)
CLOCK_ERROR = timedelta(seconds=1)


@dataclass(frozen=True)
class Record:
    """A fill, or another entry in the venue's lists."""

    key: str
    description: str
    movements: Amounts
    time: datetime
    booked_at: datetime
    is_fill: bool

    def precedes(self, entry: Finding) -> bool:
        """Then the balances that the entry was made from already had it."""
        assert entry.venue_time
        return self.booked_at >= entry.found_at and self.time <= entry.venue_time + CLOCK_ERROR

    def may_tell_of(self, entry: Finding, is_certain: bool) -> bool:
        """Some records bear the time of their writing."""
        assert entry.venue_time
        if self.is_fill or self.booked_at < entry.found_at:
            return self.precedes(entry)
        is_alike = self.movements == entry.awaited
        return is_certain or is_alike or self.time <= entry.venue_time + SETTLING


def entries(account: Account) -> QuerySet[Finding]:
    since = timezone.now() - LATEST_RECORD
    return account.findings.filter(suspense__isnull=False, found_at__gt=since).order_by("pk")


def late_records(account: Account, booked_since: datetime | None) -> list[Record]:
    """Those that may tell of an entry in suspense."""
    if not (waiting := list(entries(account))):
        return []
    since = max(filter(None, (booked_since, waiting[0].found_at)))
    times = [each.venue_time for each in waiting if each.venue_time]
    booked = {"account": account, "booked_at__gte": since}
    span = (min(times) - LATEST_RECORD, max(times) + CLOCK_ERROR)
    found = [
        *map(_of_fill, Fill.objects.filter(venue_time__range=span, **booked)),
        *map(_of_activity, Adjustment.objects.filter(venue_time__gt=span[0], **booked)),
    ]
    taken_back = account.adjustments.filter(key__startswith=LATE, booked_at__gte=since)
    used = {key.rpartition(" for ")[0] for key in taken_back.values_list("key", flat=True)}
    return [each for each in found if each.key not in used]


def take_back(journal: Journal, records: list[Record], gaps: Amounts, *, is_certain: bool) -> bool:
    """`gaps` is the venue's side less ours, and certain once it has outlasted any lag. Says whether
    anything was taken back."""
    waiting, counted_twice, doubtful = list(entries(journal.account)), negated(gaps), []
    # These need no proof from the gap, in which a late gain and a late loss would cancel out.
    for record in records:
        earlier = [e for e in waiting if record.precedes(e) and not record.is_fill]
        if taken := _explain_by(journal, record, record.movements, earlier):
            counted_twice = subtract(counted_twice, taken)
        else:
            doubtful.append(record)
    has_changed = len(doubtful) < len(records)
    for record in doubtful:
        fitting = [each for each in waiting if record.may_tell_of(each, is_certain)]
        taken = _explain_by(journal, record, overlap(record.movements, counted_twice), fitting)
        counted_twice, has_changed = subtract(counted_twice, taken), has_changed or bool(taken)
    return has_changed


def take_back_rewards(journal: Journal, gaps: Amounts, booked_since: datetime | None) -> None:
    """A venue may list a reward that it has paid into another wallet. That is no loss. But the
    rewards must be the whole gap in their asset, or they would distort a move that is under way."""
    since = max(filter(None, (booked_since, journal.now - LONGEST_UNPAID_REWARD)))
    rewards = journal.account.adjustments.filter(
        kind=ActivityKind.REWARD, booked_at__gte=since, venue_time__gt=since - LATEST_RECORD
    )
    unpaid, left = [], gaps
    for reward in map(_of_activity, rewards):
        if overlap(missing := negated(reward.movements), left) == missing:
            unpaid.append(reward)
            left = subtract(left, missing)
    unexplained_assets = beyond(journal.account.capabilities.rounding_of, left).keys()
    for reward in unpaid:
        if unexplained_assets.isdisjoint(reward.movements):
            why = f"{reward.description} It has not come to this wallet."
            key, missing = f"{reward.key} for nothing", negated(reward.movements)
            move_books(journal, key, missing, ActivityKind.REWARD, why, reward.time)


def move_books(
    journal: Journal, key: str, gaps: Amounts, kind: str, description: str, dated: datetime | None
) -> None:
    account = journal.account
    details: dict[str, Any] = {"kind": kind, "description": description, "dated": dated}
    adjustments.adjust(journal, key, gaps, **details)
    for instrument in journal.instruments.values():
        change = gaps.get(account.holding_key(instrument))
        if change and account.capabilities_of(instrument.symbol).keeps_positions:
            adjustments.adjust(
                journal,
                f"{key}:{instrument.symbol}",
                {},
                symbol=instrument.symbol,
                position_change=change,
                price=instrument.price or ZERO,
                **details,
            )
    notify(account.pk, "status")


def _distance(record: Record, entry: Finding) -> tuple[bool, timedelta]:
    is_alike = entry.awaited == record.movements
    return not is_alike, abs((entry.venue_time or entry.found_at) - record.time)


def _explain_by(
    journal: Journal, record: Record, moved: Amounts, waiting: list[Finding]
) -> Amounts:
    """Returns how much of what has moved these entries were."""
    left = moved
    for entry in sorted(waiting, key=lambda each: _distance(record, each)):
        if part := overlap(left, entry.awaited):
            _explain(journal, entry, part, record)
            left = subtract(left, part)
    return subtract(moved, left)


def _explain(journal: Journal, entry: Finding, part: Amounts, record: Record) -> None:
    account, awaited = journal.account, entry.awaited
    key, why = f"{record.key} for {entry.pk}", f"{record.description} It explains {entry}."
    move_books(journal, key, negated(part), unexplained.booked_as(entry), why, entry.venue_time)
    left = beyond(account.capabilities.rounding_of, subtract(awaited, part))
    entry.suspense = amounts_to_json(left) or None
    if not left:
        entry.warn_at = None
        if entry.kind != Finding.Kind.BREAK:
            entry.resolved_at = journal.now
        elif not entry.resolved_at:
            breaks.enter(account, entry, Resolution.Verdict.RECORDED, SYSTEM, record.description)
    entry.save(update_fields=["suspense", "warn_at", "resolved_at"])
    if entry.kind == Finding.Kind.UNEXPLAINED:
        unexplained.end_warning(entry)
    notify(account.pk, "alerts")


def _of_fill(fill: Fill) -> Record:
    description = f"Trade {fill.trade_id} of order {fill.order_id}."
    movements = amounts_from_json(fill.movements)
    return Record(
        f"{LATE}fill:{fill.pk}", description, movements, fill.venue_time, fill.booked_at, True
    )


def _of_activity(booked: Adjustment) -> Record:
    assert booked.venue_time
    key, description = LATE + booked.key, f"{booked.description.rstrip('.')}."
    movements = amounts_from_json(booked.movements)
    return Record(key, description, movements, booked.venue_time, booked.booked_at, False)
