"""The handlers that Binance's spot and futures engines have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar

import orjson

from venues.simulator.binance.gateway import Gateway, digits
from venues.simulator.binance.params import ApiError, Params
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.records import Denial, Denied, Market, Order, Trade
from venues.types import InstrumentSpec, Status, Terms

MAX_PAGE = 1000


class Engine(Gateway):
    client_id_pattern: ClassVar[str]
    history_window_ms: ClassVar[int]
    window_error: ClassVar[tuple[int, str]]
    denials: ClassVar[Mapping[Denial, tuple[int, str]]]

    @abstractmethod
    def client_id(self, order: Order) -> str:
        """The one that the order bears now."""

    @abstractmethod
    def queried(self, rules: InstrumentSpec, order: Order) -> dict[str, Any]: ...

    # Markets.

    def listed(self) -> list[Market]:
        return [market for market in self.exchange.markets.values() if market.listed]

    def market(self, venue_symbol: str) -> Market:
        for market in self.exchange.markets.values():
            if market.rules.venue_symbol == venue_symbol and market.listed:
                return market
        raise ApiError(-1121, "Invalid symbol.")

    def chosen(self, params: Params) -> list[Market]:
        if "symbol" in params and "symbols" in params:
            raise ApiError(-1128, "Combination of optional parameters invalid.")
        if names := params.matching("symbols", r'^\["[\w\-.]{1,50}"(,"[\w\-.]{1,50}")*\]$'):
            return [self.market(name) for name in orjson.loads(names)]
        return [self.market(params["symbol"])] if "symbol" in params else self.listed()

    def prices(self, call: Call, params: Params) -> Any:
        markets = self.chosen(params)
        rows = [
            {"symbol": each.rules.venue_symbol, "price": digits(each.price)} for each in markets
        ]
        return rows[0] if "symbol" in params else rows

    def rules_of(self, order: Order) -> InstrumentSpec:
        return self.exchange.markets[order.terms.symbol].rules

    # Trading.

    def new_client_id(self, params: Params, name: str = "newClientOrderId") -> str:
        chosen = params.matching(name, self.client_id_pattern)
        return chosen or self.simulator.random.randbytes(11).hex().upper()

    def place(self, call: Call, terms: Terms, client_id: str) -> Order:
        self.count_order(call.key)
        try:
            return self.exchange.place(self.exchange.accounts[call.key], terms, client_id)
        except Denied as error:
            self.limits.add("orders", call.key, -1)
            raise ApiError(*self.denials[error.denial]) from None

    def cancel(self, call: Call, order: Order | None, **notes: str) -> Order:
        if not (order and (order := self.race(call, order)).is_open):
            raise ApiError(-2011, "Unknown order sent.")
        if call.meets(Kind.IGNORE_CANCEL):
            return order
        return self.exchange.close(order, Status.CANCELED, **notes)

    # Orders and trades.

    def find(self, call: Call, params: Params, market: Market) -> Order | None:
        view, symbol = self.view(call), market.rules.symbol
        number = params.integer("orderId")
        client_id = params.matching("origClientOrderId", self.client_id_pattern)
        if number is None and client_id is None:
            message = (
                "Param 'origClientOrderId' or 'orderId' must be sent, but both were empty/null!"
            )
            raise ApiError(-1102, message)
        if call.meets(Kind.DENY_ORDER):
            return None
        if number is None:
            bearing = (o for o in view.placed_as(client_id or "") if self.client_id(o) == client_id)
            return next((order for order in bearing if order.terms.symbol == symbol), None)
        order = view.numbered(symbol, number)
        if order and client_id not in (None, self.client_id(order)):
            raise ApiError(-2039, "Client order ID is not correct for this order ID.")
        return order

    def look_up(self, call: Call, params: Params) -> Any:
        market = self.market(params.need("symbol"))
        if not (order := self.find(call, params, market)):
            raise ApiError(-2013, "Order does not exist.")
        return self.queried(market.rules, order)

    def open_orders(self, call: Call, params: Params) -> list[Order]:
        symbol = self.market(params["symbol"]).rules.symbol if "symbol" in params else ""
        return self.view(call).open_orders(symbol)

    def trades(self, call: Call, params: Params, rules: InstrumentSpec) -> list[Trade]:
        view = self.view(call)
        if params.keys() & {"orderId", "fromId"} and params.keys() & {"startTime", "endTime"}:
            raise ApiError(-1128, "Combination of optional parameters invalid.")
        if (number := params.integer("orderId")) is None:
            return self.page(view.trades, rules.symbol, params, "fromId")
        order = view.numbered(rules.symbol, number)
        first, size = params.integer("fromId"), page_size(params)
        trades = [t for t in view.trades_of(order) if t.number >= (first or 0)] if order else []
        return trades[-size:] if first is None else trades[:size]

    def page[T](
        self, rows: Callable[..., Iterator[T]], symbol: str, params: Params, cursor: str
    ) -> list[T]:
        """One page of history, oldest first. With no lower bound, it is the newest page."""
        first, start, end = map(params.integer, (cursor, "startTime", "endTime"))
        size = page_size(params)
        if start is not None and end is not None:
            if start > end:
                raise ApiError(-1023, "Start time is greater than end time.")
            if end - start > self.history_window_ms:
                raise ApiError(*self.window_error)
        if start is not None:
            return list(islice(rows(symbol, "time", start, end), size))
        if first is not None and end is None:
            return list(islice(rows(symbol, "number", first, None), size))
        return list(islice(rows(symbol, "time", None, end, newest_first=True), size))[::-1]


def page_size(params: Params, default: int = 500) -> int:
    size = params.integer("limit")
    if size is not None and not 0 < size <= MAX_PAGE:
        raise ApiError(-1130, "Data sent for parameter 'limit' is not valid.")
    return size or default
