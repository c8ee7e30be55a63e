"""OKX's markets, and what its wallet does differently."""

from decimal import Decimal

from venues.simulator.clearing import Cash
from venues.simulator.records import Account, Market, Order
from venues.simulator.unified import Unified
from venues.types import ZERO, InstrumentSpec, Side, Terms

MOST_STOPS = 100  # On one instrument.
CONTRACT_LOT = Decimal("0.01")


def _spot(base: str, price: int, tick: str, step: str, least: str) -> Market:
    rules = InstrumentSpec(
        f"{base}/USDT",
        f"{base}-USDT",
        base,
        "USDT",
        tick=Decimal(tick),
        step=Decimal(step),
        min_quantity=Decimal(least),
    )
    return Market(rules, Decimal(price))


def _swap(base: str, price: int, tick: str, contract: str) -> Market:
    rules = InstrumentSpec(
        f"{base}/USDT:USDT",
        f"{base}-USDT-SWAP",
        base,
        "USDT",
        tick=Decimal(tick),
        step=CONTRACT_LOT * Decimal(contract),
        min_quantity=CONTRACT_LOT * Decimal(contract),
        perpetual=True,
        contract_size=Decimal(contract),
    )
    return Market(rules, Decimal(price))


MARKETS = (
    _spot("BTC", 50_000, "0.1", "0.00000001", "0.00001"),
    _spot("ETH", 3_000, "0.01", "0.000001", "0.0001"),
    _spot("SOL", 100, "0.01", "0.000001", "0.01"),
    _swap("BTC", 50_000, "0.1", "0.01"),
    _swap("ETH", 3_000, "0.01", "0.1"),
    _swap("SOL", 100, "0.01", "1"),
)


class CashBehindStops(Cash):
    """A stop ties up nothing, so its funds are checked only when it triggers."""

    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        if terms.stop_price is None:
            super().admit(account, terms, value)

    def lock(self, order: Order) -> tuple[str, Decimal]:
        asset, amount = super().lock(order)
        return asset, ZERO if order.awaits_trigger else amount

    def executable(self, account: Account, order: Order) -> Decimal:
        rules = self.exchange.markets[order.terms.symbol].rules
        spent = rules.quote if order.terms.side is Side.BUY else rules.base
        is_short = order.triggered_ms and not order.executed and account.wallet.free(spent) < 0
        return ZERO if is_short else super().executable(account, order)


class TradingAccount(Unified):
    cash_class = CashBehindStops
