"""What orders cost and trades move. The exchange matches; a Clearing keeps the money."""

from abc import ABC, abstractmethod
from decimal import ROUND_UP, Decimal
from typing import TYPE_CHECKING

from venues.simulator.records import Account, Denial, Denied, Market, Order, Trade
from venues.types import ZERO, InstrumentSpec, Side, Terms

if TYPE_CHECKING:
    from venues.simulator.exchange import Exchange

SMALLEST_AMOUNT = Decimal("1e-8")


class Clearing(ABC):
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange

    @abstractmethod
    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        """Raise Denied unless the account can afford an order of this value."""

    @abstractmethod
    def lock(self, order: Order) -> tuple[str, Decimal]:
        """The asset and amount that this order ties up while it is open."""

    @abstractmethod
    def settle(self, account: Account, trade: Trade) -> None:
        """Fill in the trade's fee and movements. The exchange applies them."""

    def of(self, market: Market) -> Clearing:
        """The part that keeps this market's money."""
        return self

    def spendable(self, account: Account, asset: str) -> Decimal:
        """How much may leave the wallet."""
        return account.wallet.free(asset)

    def executable(self, account: Account, order: Order) -> Decimal:
        """How much of the order may still trade. At zero it expires."""
        return order.remaining

    def after_price(self, market: Market) -> None:  # noqa: B027
        """The price has moved, and the orders that it reached have traded."""


class Cash(Clearing):
    """Assets change hands in full. The fee is taken from what is received, or from the account's
    `fee_asset` while that lasts."""

    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        rules = self.exchange.markets[terms.symbol].rules
        asset, needed = _spent(rules, terms.side, terms.quantity, value)
        if account.wallet.free(asset) < needed:
            raise Denied(Denial.FUNDS)

    def lock(self, order: Order) -> tuple[str, Decimal]:
        terms = order.terms
        market = self.exchange.markets[terms.symbol]
        price = terms.price or terms.stop_price or market.price
        return _spent(market.rules, terms.side, order.remaining, order.remaining * price)

    def executable(self, account: Account, order: Order) -> Decimal:
        terms = order.terms
        if terms.side is Side.SELL or terms.price is not None:
            return order.remaining
        market = self.exchange.markets[terms.symbol]  # It may have jumped past a stop.
        funds = account.wallet.free(market.rules.quote) + order.locked
        return order.remaining if funds >= order.remaining * market.price else ZERO

    def settle(self, account: Account, trade: Trade) -> None:
        rules = self.exchange.markets[trade.symbol].rules
        bought = trade.quantity if trade.side is Side.BUY else -trade.quantity
        trade.movements = {rules.base: bought, rules.quote: -bought * trade.price}
        trade.fee_asset, trade.fee = self.fee(account, rules, trade)
        trade.movements[trade.fee_asset] = trade.movements.get(trade.fee_asset, ZERO) - trade.fee

    def fee(self, account: Account, rules: InstrumentSpec, trade: Trade) -> tuple[str, Decimal]:
        rate, value = Decimal(account.settings["fee_rate"]), trade.quantity * trade.price
        asset = account.settings.get("fee_asset")
        if market := self.exchange.markets.get(f"{asset}/{rules.quote}"):
            fee = rounded_up(value * rate / market.price)
            if account.wallet.free(market.rules.base) >= fee:
                return market.rules.base, fee
        if trade.side is Side.BUY:
            return rules.base, rounded_up(trade.quantity * rate)
        return rules.quote, rounded_up(value * rate)


def rounded_up(amount: Decimal) -> Decimal:
    return amount.quantize(SMALLEST_AMOUNT, ROUND_UP)


def _spent(
    rules: InstrumentSpec, side: Side, quantity: Decimal, value: Decimal
) -> tuple[str, Decimal]:
    return (rules.quote, value) if side is Side.BUY else (rules.base, quantity)
