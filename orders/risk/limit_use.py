"""Each limit that is set, beside how much of it is in use now."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from orders.ledger import reports
from orders.models import Account, Limits
from orders.risk.exposure import Exposure
from orders.risk.limit_settings import DESCRIPTIONS
from orders.risk.limits import Limiter
from orders.rules.results import Money, Period, Result
from orders.store.journal import Journal
from venues.types import ZERO, Side, plain


@dataclass(frozen=True)
class LimitUse:
    strategy: str  # Empty for the whole account.
    name: str  # A key of `DESCRIPTIONS`.
    limit: str
    used: str = ""  # Empty for a limit on the single order.
    symbol: str = ""

    @property
    def percent(self) -> int | None:
        is_figure = self.used[-1:].isdigit()
        return max(int(100 * Decimal(self.used) / Decimal(self.limit)), 0) if is_figure else None


def limits_in_use(account: Account) -> list[LimitUse]:
    """The figures are those that the next order would be checked against."""
    limiter = Limiter(Exposure(Journal(account)))
    return [
        LimitUse(limits.strategy, name, *figures)
        for limits in limiter.limits
        for name in DESCRIPTIONS
        if getattr(limits, name)
        for figures in _figures(limiter, limits, name)
    ]


def net_of(period: Period, strategy: str) -> Money:
    """An empty name stands for the whole account, as in `Limits`."""
    return (period.by_strategy().get(strategy, Result()) if strategy else period.total).net


def _figures(limiter: Limiter, limits: Limits, name: str) -> Iterator[tuple[str, ...]]:
    scope, value, journal = limits.strategy or None, getattr(limits, name), limiter.journal

    def worst(symbol: str) -> Decimal:
        return max(limiter.exposure.reach(scope, symbol, side) for side in Side)

    if name == "allowed_symbols":
        yield (", ".join(value),)
    elif name == "max_position":
        yield from ((most, plain(worst(symbol)), symbol) for symbol, most in value.items())
    elif name == "max_position_value":
        for symbol, instrument in sorted(journal.instruments.items()):
            price = instrument.recent_price(journal.now)
            yield plain(value), plain(worst(symbol) * price) if price else "no price", symbol
    elif name == "max_daily_loss":
        net = net_of(reports.period(journal.account, reports.today()[0]), limits.strategy)
        yield plain(value), plain(round(max(-net.known, ZERO), 2))
    elif name == "max_open_orders":
        yield str(value), str(limiter.exposure.open_orders(scope))
    elif name == "max_orders_per_10s":
        yield str(value), str(limiter.recent_orders(scope))
    elif name == "max_identical_per_10s":
        yield str(value), str(max(limiter.recent_alike(scope).values(), default=0))
    else:
        yield (plain(value),)
