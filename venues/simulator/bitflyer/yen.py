"""Coins against yen: the markets, and what a trade moves."""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Decimal
from typing import Any

from venues.simulator.clearing import SMALLEST_AMOUNT, Cash, rounded_up
from venues.simulator.records import Account, Denial, Denied, Market, Trade
from venues.types import InstrumentSpec, Side, Terms


def _market(base: str, price: int, least: str) -> Market:
    steps: dict[str, Any] = {
        "tick": Decimal(1),
        "step": SMALLEST_AMOUNT,
        "min_quantity": Decimal(least),
    }
    return Market(
        InstrumentSpec(f"{base}/JPY", f"{base}_JPY", base, "JPY", True, **steps), Decimal(price)
    )


MARKETS = (_market("BTC", 7_500_000, "0.001"), _market("ETH", 450_000, "0.01"))


class Yen(Cash):
    """The commission is in the base currency on both sides, and yen are rounded against you."""

    on_price: Callable[[Market], None]

    def after_price(self, market: Market) -> None:
        self.on_price(market)

    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        super().admit(account, terms, value)
        base = self.exchange.markets[terms.symbol].rules.base
        needed = terms.quantity * (1 + Decimal(account.settings["fee_rate"]))
        if terms.side is Side.SELL and account.wallet.free(base) < needed:
            raise Denied(Denial.FUNDS)

    def fee(self, account: Account, rules: InstrumentSpec, trade: Trade) -> tuple[str, Decimal]:
        return rules.base, rounded_up(trade.quantity * Decimal(account.settings["fee_rate"]))

    def settle(self, account: Account, trade: Trade) -> None:
        super().settle(account, trade)
        if "JPY" in trade.movements:
            trade.movements["JPY"] = trade.movements["JPY"].quantize(1, ROUND_FLOOR)
