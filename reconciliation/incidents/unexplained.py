"""Gains and small losses that pause nothing: adding them up, and warning if no record comes."""

from decimal import Decimal
from enum import StrEnum

from django.db.models import Q
from django.utils import timezone

from orders.models import Account
from orders.store.journal import open_journal
from reconciliation.incidents import stakes
from reconciliation.incidents.alerts import clear, raise_alert
from reconciliation.incidents.stakes import Stake
from reconciliation.models import Finding, Resolution
from reconciliation.rules import tolerance
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.balances import Amounts
from venues.types import POSITION_PREFIX, ZERO, ActivityKind, plain

DIFFERENCE = "difference"  # The kind of an adjustment that has no record.


class Cause(StrEnum):
    """Why a difference was booked with no pause."""

    ANNOUNCED = "announced"
    FUNDING = "funding_due"
    GAIN = "gain"
    LOSS = "small_loss"
    SAVINGS = "savings"


def booked_as(entry: Finding) -> str:
    """A person's word makes it a transfer, which is no part of the results."""
    standing = entry.resolutions.last()
    is_classed = standing and standing.verdict == Resolution.Verdict.TRANSFER
    return ActivityKind.TRANSFER if is_classed or entry.cause == Cause.ANNOUNCED else DIFFERENCE


def lost_lately(account: Account, prices: Amounts) -> Decimal:
    """In USD. A break that a person has accounted for no longer counts."""
    return _lost(
        account, prices, Q(cause=Cause.LOSS) | Q(kind=Finding.Kind.BREAK, resolved_at=None)
    )


def _lost(account: Account, prices: Amounts, counts: Q) -> Decimal:
    since = timezone.now() - tolerance.WINDOW
    entries = account.findings.filter(counts, suspense__isnull=False, found_at__gt=since)
    losses = (tolerance.losses_in(each.awaited) for each in entries)
    return sum((-gap * prices.get(key, ZERO) for each in losses for key, gap in each.items()), ZERO)


def warn_of_overdue(account_id: int) -> None:
    with open_journal(account_id) as journal:
        account = journal.account
        for entry in account.findings.filter(warn_at__lte=journal.now).order_by("pk"):
            gaps = entry.awaited
            stake = stakes.of_holdings(gaps, account, journal.instruments.values())
            message = f"The venue has shown {in_words(gaps)} for a minute, with no record of why."
            if entry.cause == Cause.LOSS:
                lost = _lost(account, stakes.usd_prices(account_id), Q(cause=Cause.LOSS))
                stake = Stake(f"{stake}, and {lost:,.2f} USD of such losses in 24 hours", lost)
            raise_alert(account, _kind_of(entry), "", message, stake=stake)
            entry.warn_at = None
            entry.save(update_fields=["warn_at"])


def end_warning(explained: Finding) -> None:
    """Once every entry that it was about has its record."""
    account, kind = explained.account, _kind_of(explained)
    for alert in account.alerts.filter(kind=kind, cleared_at=None):
        left = account.findings.filter(kind=Finding.Kind.UNEXPLAINED, suspense__isnull=False)
        left = left.filter(warn_at=None, found_at__gte=alert.raised_at - 2 * tolerance.RECORD_WAIT)
        if kind not in map(_kind_of, left.exclude(cause=Cause.SAVINGS)):
            clear(account.alerts.filter(pk=alert.pk))


def _kind_of(entry: Finding) -> AlertKind:
    return AlertKind.UNEXPLAINED_GAIN if entry.cause == Cause.GAIN else AlertKind.UNEXPLAINED_LOSS


def in_words(gaps: Amounts) -> str:
    return ", ".join(
        f"{plain(abs(gap))} {key.removeprefix(POSITION_PREFIX)} {'more' if gap > 0 else 'less'}"
        for key, gap in sorted(gaps.items())
    )
