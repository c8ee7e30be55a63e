"""A total's results by account, strategy, symbol and day."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime

from django.utils import timezone

from madaiops.reporting.desk import Total
from orders.ledger import reports
from orders.models import Account
from orders.rules.names import folded
from orders.rules.results import Period, Result


@dataclass(frozen=True)
class Breakdown:
    total: Result
    by_account: list[tuple[Account, Result]]
    by_strategy: list[tuple[Account, str, Result]]
    by_symbol: list[tuple[str, Result]]
    by_day: list[tuple[date, Result, frozenset[str]]]  # Newest first, with its stale assets.


def break_down(total: Total, since: datetime, until: datetime, strategy: str = "") -> Breakdown:
    """With a strategy, in any capitals, only its own results."""

    def chosen(period: Period) -> dict[tuple[str, str], Result]:
        return {
            key: result
            for key, result in period.results.items()
            if not strategy or folded(key[0]) == folded(strategy)
        }

    accounts: dict[Account, Result] = defaultdict(Result)
    strategies: list[tuple[Account, str, Result]] = []
    symbols: dict[str, Result] = defaultdict(Result)
    days: dict[date, Result] = defaultdict(Result)
    stale: dict[date, frozenset[str]] = defaultdict(frozenset)
    for account, period in total.periods.items():
        results = chosen(period)
        names = {name for name, _ in results}
        accounts[account] = sum(results.values(), Result())
        strategies += [(account, n, each) for n, each in period.by_strategy().items() if n in names]
        for (_, symbol), result in results.items():
            symbols[symbol] += result
        for step in reports.by_day(account, since, until, period.currency):
            day = timezone.localdate(step.since)
            days[day] += sum(chosen(step).values(), Result())
            stale[day] |= step.stale
    return Breakdown(
        sum(accounts.values(), Result()),
        list(accounts.items()),
        strategies,
        sorted(symbols.items()),
        [(day, days[day], stale[day]) for day in sorted(days, reverse=True)],
    )
