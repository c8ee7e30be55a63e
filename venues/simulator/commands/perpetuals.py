"""What a venue does to a leveraged position."""

from typing import Any

from venues.simulator.clearing import SMALLEST_AMOUNT
from venues.simulator.commands import Amount, CommandGroup, number, positive
from venues.simulator.margin import Margin, Position
from venues.simulator.records import FundingRound
from venues.types import ActivityKind

KEPT_ROUNDS = 10


class Perpetuals(CommandGroup):
    def liquidate(self, key: str, symbol: str) -> None:
        """As if this position had reached its liquidation price."""
        asset = self._position(key, symbol).market.rules.quote
        self._margin(symbol).liquidate(self._account(key), asset)

    def deleverage(self, key: str, symbol: str, quantity: Amount) -> dict[str, Any]:
        position = self._position(key, symbol)
        size = min(positive(quantity), abs(position.size))
        return self._row(self._margin(symbol).force(self._account(key), position, size, "adl"))

    def pay_funding(
        self,
        key: str,
        symbol: str,
        rate: Amount = "0.0001",
        record: bool = True,
        rate_lag: float = 0,
    ) -> None:
        """Funding falls due now. At a positive rate, a long position pays and a short one is paid.
        The history of rates shows it after `rate_lag` seconds."""
        position, now_ms = self._position(key, symbol), self._simulator.clock.now_ms()
        market = position.market
        due = FundingRound(now_ms, now_ms + int(rate_lag * 1000), number(rate), market.price)
        market.funding = (*market.funding, due)[-KEPT_ROUNDS:]
        self._exchange.keep(market)
        paid = (position.size * market.price * due.rate).quantize(SMALLEST_AMOUNT)
        asset = self._margin(symbol).settlement_asset(self._account(key), market)
        kind = ActivityKind.FUNDING if record else None
        self._exchange.move(self._account(key), {asset: -paid}, kind, symbol)

    def _margin(self, symbol: str) -> Margin:
        clearing = self._exchange.clearing.of(self._market(symbol))
        if not isinstance(clearing, Margin):
            raise ValueError(f"{symbol} is not a perpetual")
        return clearing

    def _position(self, key: str, symbol: str) -> Position:
        for position in self._margin(symbol).positions(self._account(key).wallet):
            if position.market.rules.symbol == symbol:
                return position
        raise ValueError(f"The account has no position in {symbol}")
