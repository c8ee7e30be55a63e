"""What the market, the owner or the venue does to orders."""

from typing import Any

from venues.simulator.commands import Amount, CommandGroup, positive
from venues.types import OrderType, Side, Status, Terms, TimeInForce, plain


class Orders(CommandGroup):
    def fill(
        self,
        key: str,
        order_id: str,
        quantity: Amount | None = None,
        price: Amount | None = None,
        trade_id: int = 0,
    ) -> dict[str, Any]:
        """Fill an open order, named by either id: by default all of it, at its own price."""
        order = self._open_order(key, order_id)
        size = order.remaining if quantity is None else positive(quantity)
        if size > order.remaining:
            raise ValueError(f"Only {plain(order.remaining)} of this order remains")
        at = positive(price or order.terms.price or self._market(order.terms.symbol).price)
        return self._row(self._exchange.fill(order, size, at, True, int(trade_id)))

    def trade(
        self,
        key: str,
        symbol: str,
        side: str,
        quantity: Amount,
        price: Amount | None = None,
        stop_price: Amount | None = None,
        client_order_id: str = "",
    ) -> dict[str, Any]:
        """The owner places an order by hand: at the market, unless it has a price."""
        terms = Terms(
            self._market(symbol).rules.symbol,
            Side(side.lower()),
            OrderType.having(bool(price), bool(stop_price)),
            positive(quantity),
            positive(price) if price else None,
            positive(stop_price) if stop_price else None,
            TimeInForce.GTC if price else None,
        )
        client_id = client_order_id or f"web_{self._token()[:24]}"
        dialect = self._simulator.dialect
        return self._row(dialect.place_by_hand(self._account(key), terms, client_id))

    def trade_oco(
        self, key: str, symbol: str, side: str, quantity: Amount, price: Amount, stop_price: Amount
    ) -> list[dict[str, Any]]:
        """The owner places a stop and a target by hand, of which one cancels the other."""
        if not (oco := self._simulator.dialect.capabilities.of(self._market(symbol).rules).oco):
            raise ValueError(f"This venue has no OCO orders on {symbol}")
        symbol, size = self._market(symbol).rules.symbol, positive(quantity)
        stop = Terms(symbol, Side(side.lower()), OrderType.STOP, size, None, positive(stop_price))
        target = Terms(
            symbol, stop.side, OrderType.LIMIT, size, positive(price), None, TimeInForce.GTC
        )
        legs = [(terms, f"web_{self._token()[:24]}") for terms in (stop, target)]
        placed = self._exchange.place_oco(self._account(key), oco, legs[0], legs[1], "hand")
        return [self._row(order) for order in placed]

    def cancel(self, key: str, order_id: str) -> dict[str, Any]:
        """The owner cancels an order by hand."""
        return self._row(self._simulator.dialect.cancel_by_hand(self._open_order(key, order_id)))

    def expire(self, key: str, order_id: str) -> dict[str, Any]:
        return self._row(self._exchange.close(self._open_order(key, order_id), Status.EXPIRED))
