"""The daily summary: one notice for each channel and each of the desk's days that has ended."""

from datetime import date, timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from madaiops.launcher.address import link
from madaiops.notifications import store
from madaiops.notifications.models import Channel, Notice
from madaiops.notifications.wording import Message, without_summons
from madaiops.reporting import desk, figures
from orders.ledger import reports
from orders.rules.results import Money
from orders.store.snapshots import one_snapshot
from reconciliation.status import Status, statuses

MOST_DAYS = 7  # That are caught up on after downtime.
PATIENCE = timedelta(minutes=10)  # With an account whose books are behind its venue's.
MOST_STRATEGIES = 10


def collect() -> None:
    """Queue what is missing. Any number of processes may do so at once."""
    channels = [each for each in store.channels() if each.takes_routine_news]
    if not channels:
        return
    today = timezone.localdate()
    days = [today - timedelta(days=back) for back in range(MOST_DAYS, 0, -1)]
    known = Notice.objects.filter(channel__in=channels, day__in=days)
    queued = set(known.values_list("channel", "day"))
    ready = [
        Notice(channel=channel, day=day, due_at=timezone.now())
        for channel in channels
        for day in days
        if (channel.pk, day) not in queued and timezone.localdate(channel.created_at) <= day
        if _is_ready(channel, day)
    ]
    Notice.objects.bulk_create(ready, ignore_conflicts=True)


def _covered(channel: Channel, day: date) -> list[Status]:
    end = reports.bounds(day, day)[1]
    return [
        each
        for each in statuses()
        if each.account.enabled
        and channel.covers(each.account.pk)
        and (each.account.opened_at or each.account.created_at) < end
    ]


def _is_behind(status: Status, day: date) -> bool:
    checked_at = status.reconciled_at
    return not (status.is_verified and checked_at and checked_at >= reports.bounds(day, day)[1])


def _is_ready(channel: Channel, day: date) -> bool:
    """After downtime, the day's fills have yet to be read."""
    end, covered = reports.bounds(day, day)[1], _covered(channel, day)
    return not any(
        _is_behind(each, day) and each.now < max(end, each.account.started_at) + PATIENCE
        for each in covered
    )


@one_snapshot(patient=True)
def write(channel: Channel, day: date) -> Message:
    currency, covered = settings.DESK_CURRENCY, _covered(channel, day)
    accounts = [each.account for each in covered]
    totals = desk.totals(accounts, *reports.bounds(day, day), currency)
    blocks = ["\n".join(_of_total(each, currency)) for each in totals]
    notes = [] if blocks else ["No account of this channel was on."]
    if behind := [each.account for each in covered if _is_behind(each, day)]:
        notes.append(f"Not checked against the venue since, so unsure: {figures.listed(behind)}.")
    notes.append(link(f"{reverse('results')}?since={day}&until={day}"))
    return Message(
        f"MadaiOps: Summary of {day} ({timezone.get_default_timezone_name()})",
        without_summons("\n\n".join([*blocks, "\n".join(notes)])),
        "info",
    )


def _of_total(total: desk.Total, currency: str) -> list[str]:
    def signed(value: Money) -> str:
        return figures.in_words(value, currency, signed=True)

    def standing(equity: Money, net: Money) -> str:
        return f"result {signed(net)}, equity {figures.in_words(equity, currency)}"

    lines = []
    if len(total.periods) > 1:
        lines.append(f"All {total.mode} accounts: {standing(total.equity, total.result.net)}")
    for account, period in total.periods.items():
        result = period.total
        lines += [
            f"{account} ({total.mode}): {standing(period.closing_equity, result.net)}",
            f"Of that result, fees {signed(result.fees)}, funding {signed(result.funding)}",
        ]
        if period.transfers:
            lines.append(f"Transfers {signed(period.transfers)}")
        largest = sorted(period.by_strategy().items(), key=lambda each: -abs(each[1].net.known))
        lines += [f"- {n or 'unallocated'}: {signed(e.net)}" for n, e in largest[:MOST_STRATEGIES]]
        if len(largest) > MOST_STRATEGIES:
            lines.append(f"- and {len(largest) - MOST_STRATEGIES} more")
    if total.stale:
        lines.append(f"The price of {figures.listed(total.stale)} was stale.")
    if total.unread:
        lines.append(f"Left out, as its venue was never read: {figures.listed(total.unread)}.")
    return lines
