"""Equity and the cumulative result over time. A curve has about as many points at any length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from django.db.models import Q
from django.utils import timezone

from madaiops.reporting import figures
from orders.ledger import reports
from orders.models import Account, Pause
from orders.risk.limit_use import net_of
from orders.rules import days
from orders.rules.results import Money
from orders.store.snapshots import one_snapshot

SPANS = {
    "hour": "1 hour",
    "today": "Today",
    "week": "7 days",
    "month": "30 days",
    "year": "1 year",
    "all": "All",
}
_LENGTHS = {
    "hour": timedelta(hours=1),
    "week": timedelta(days=7),
    "month": timedelta(days=30),
    "year": timedelta(days=365),
}
MOST_POINTS = 125
MOST_PAUSES = 100
# Past the last, a step is whole days, since only a day's last price is kept for good.
STEP_SECONDS = (3, 10, 30, 60, 300, 900, 3600, 2 * 3600, 6 * 3600)


@dataclass(frozen=True)
class Mark:
    kind: str  # A transfer, connected, a pause or stale.
    since: datetime
    until: datetime
    words: str


@dataclass
class Curve:
    times: list[datetime]
    equity: list[Money]
    gains: list[Money]  # Each since the point before.
    marks: list[Mark] = field(default_factory=list)

    @property
    def result(self) -> list[Money]:
        return list(accumulate(self.gains))

    @property
    def missing(self) -> frozenset[str]:
        return sum((*self.equity, *self.gains), Money()).missing


@one_snapshot(patient=True)
def curve(accounts: Sequence[Account], span: str, currency: str, strategy: str = "") -> Curve:
    """Of accounts whose money may be added. A strategy has a result, but no equity."""
    opened = {each: each.opened_at for each in accounts if each.opened_at}
    if not opened:
        return Curve([], [], [])
    now, first = timezone.now(), min(opened.values())
    start = min(max(_start_of(span, now) or first, first), now)
    times = [start, *_cuts(start, now), now]
    drawn = Curve(times, [] if strategy else [Money()] * len(times), [Money()] * len(times))
    stale: dict[int, frozenset[str]] = {}
    for account, opened_at in opened.items():
        steps = reports.steps(account, start, None, times[1:-1], currency)
        # An account that was connected meanwhile has only the last steps.
        for place, step in enumerate(steps, len(times) - len(steps)):
            drawn.gains[place] += net_of(step, strategy)
            stale[place] = stale.get(place, frozenset()) | step.stale
            if not strategy:
                drawn.equity[place] += step.closing_equity
            if step.transfers and not strategy:
                moved = figures.in_words(step.transfers, currency, signed=True)
                words = f"Transfers of {account}: {moved}"
                drawn.marks.append(Mark("transfer", times[place - 1], times[place], words))
        if strategy:
            continue
        if opened_at <= start:
            drawn.equity[0] += steps[0].opening_equity
        else:
            drawn.marks.append(Mark("connected", opened_at, opened_at, f"{account} was connected"))
    drawn.marks += [*_stale_marks(times, stale), *_pause_marks(accounts, strategy, start, now)]
    drawn.marks.sort(key=lambda each: each.since)
    return drawn


def _start_of(span: str, now: datetime) -> datetime | None:
    if span == "all":
        return None
    return reports.today()[0] if span == "today" else now - _LENGTHS[span]


def _cuts(start: datetime, end: datetime) -> list[datetime]:
    """On round times, so that a point stays where it is as the curve grows."""
    length = (end - start).total_seconds()
    for step in STEP_SECONDS:
        if length / step <= MOST_POINTS:
            counts = range(int(start.timestamp() // step) + 1, math.ceil(end.timestamp() / step))
            return [datetime.fromtimestamp(count * step, UTC) for count in counts]
    midnights = days.midnights(start, end, timezone.get_default_timezone())
    return midnights[:: math.ceil(len(midnights) / MOST_POINTS)]


def _stale_marks(times: list[datetime], stale: dict[int, frozenset[str]]) -> list[Mark]:
    marks: list[Mark] = []
    for place, assets in sorted(stale.items()):
        if assets:
            since, words = times[place - 1], f"Stale price of {figures.listed(assets)}"
            if marks and (marks[-1].until, marks[-1].words) == (since, words):
                since = marks.pop().since
            marks.append(Mark("stale", since, times[place], words))
    return marks


def _pause_marks(
    accounts: Sequence[Account], strategy: str, start: datetime, now: datetime
) -> list[Mark]:
    pauses = Pause.objects.filter(Q(lifted_at=None) | Q(lifted_at__gt=start), account__in=accounts)
    if strategy:
        pauses = pauses.filter(strategy__in=("", strategy))
    marks = []
    for each in pauses.select_related("account").order_by("-pk")[:MOST_PAUSES]:
        scope = f"{each.account} / {each.strategy}" if each.strategy else each.account
        words = f"{scope} paused by {each.actor}" + (f": {each.reason}" if each.reason else "")
        marks.append(Mark("pause", max(each.created_at, start), each.lifted_at or now, words))
    return marks
