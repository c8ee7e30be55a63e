"""A period's equity and results, as the API shows them."""

from collections import defaultdict
from typing import Any

from django.utils import timezone

from madaiops.api import holdings, outputs
from madaiops.api.inputs import GROUPS, PnlFilters
from orders.errors import Invalid
from orders.ledger import reports
from orders.models import Account
from orders.rules.names import folded
from orders.rules.results import Period, Result
from orders.store.snapshots import one_snapshot

_FIGURES = [name for name in outputs.Result.model_fields if name not in GROUPS]


@one_snapshot()
def report(account: Account, strategy: str, filters: PnlFilters) -> outputs.Pnl:
    """Of one strategy, or with an empty name of the account."""
    opened_at, (_, until) = holdings.opening_time(account), filters.span
    if until and until <= opened_at:
        raise holdings.before_the_books(account, "until")
    if strategy and not account.strategies.filter(folded_name=folded(strategy)).exists():
        raise Invalid(f"{account} has no strategy {strategy}", field="strategy")
    currency, groups = reports.find_currency(account, filters.currency or ""), filters.groups
    whole = reports.period(account, *filters.span, currency)
    steps = reports.by_day(account, *filters.span, currency) if "day" in groups else [whole]
    results = _grouped(steps, strategy, groups)
    totals = {"net": sum(_grouped([whole], strategy, []).values(), Result()).net}
    of_account = {
        "opening_equity": whole.opening_equity,
        "transfers": whole.transfers,
        "closing_equity": whole.closing_equity,
    }
    if not strategy:
        totals |= of_account
    figures = [*totals.values(), *(getattr(e, name) for e in results.values() for name in _FIGURES)]
    return outputs.Pnl(
        currency=currency,
        since=whole.since,
        until=whole.until,
        **dict.fromkeys(of_account) | {name: each.exact for name, each in totals.items()},
        missing=sorted({asset for each in figures for asset in each.missing}),
        stale=sorted({asset for each in steps for asset in each.stale}),
        items=[
            outputs.Result(
                **{group: value or None for group, value in zip(groups, key, strict=True)},
                **{name: getattr(result, name).exact for name in _FIGURES},
            )
            for key, result in results.items()
        ],
    )


def _grouped(steps: list[Period], strategy: str, groups: list[str]) -> dict[Any, Result]:
    """In order, with what has no name last."""
    summed: dict[tuple[Any, ...], Result] = defaultdict(Result)
    for step in steps:
        day = timezone.localdate(step.since, timezone.get_default_timezone())
        for (owner, symbol), result in step.results.items():
            if not strategy or folded(owner) == folded(strategy):
                known = {"day": day, "strategy": owner, "symbol": symbol}
                summed[tuple(known[group] for group in groups)] += result
    keys = sorted(summed, key=lambda key: [(not each, str(each).casefold()) for each in key])
    return {key: summed[key] for key in keys}
