"""Binance Spot's rule that an order expires rather than trade too far from a reference price."""

from decimal import Decimal

from venues.simulator.clearing import Cash
from venues.simulator.exchange import Exchange
from venues.simulator.records import Account, Order
from venues.types import ZERO

EXPIRY_REASON = "EXECUTION_RULE_PRICE_RANGE_EXCEEDED"


class RangedCash(Cash):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__(exchange)
        self.price_ranges: dict[str, tuple[Decimal, Decimal]] = {}

    def executable(self, account: Account, order: Order) -> Decimal:
        symbol = order.terms.symbol
        if order.terms.price is None and symbol in self.price_ranges:
            low, high = self.price_ranges[symbol]
            if not low <= self.exchange.markets[symbol].price <= high:
                order.notes["expiry"] = EXPIRY_REASON
                return ZERO
        return super().executable(account, order)
