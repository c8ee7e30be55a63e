"""Look-ups and lists: newest first, a hundred to a page, and each kept for only so long."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.okx import wire
from venues.simulator.okx.errors import Error
from venues.simulator.okx.gateway import Gateway, choice
from venues.simulator.okx.orders import named
from venues.simulator.okx.wire import Row
from venues.simulator.records import Entry, Order, Trade
from venues.simulator.routing import Params, Route
from venues.simulator.tape import DAY_MS
from venues.simulator.views import View
from venues.types import InstrumentSpec

PAGE_SIZE = 100
UNFILLED_KEPT_MS = 2 * 3_600_000
ARCHIVE_DAYS = 90
_STOP_KINDS = ("conditional", "oco", "trigger", "move_order_stop", "chase", "iceberg", "twap")


class Lists:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def routes(self) -> dict[str, Route]:
        return {
            "GET trade/order": ("look_up", self._order),
            "GET trade/order-algo": ("look_up", self._stop),
            "GET trade/orders-pending": ("open_orders", self._open_orders),
            "GET trade/orders-algo-pending": ("open_orders", self._open_stops),
            "GET trade/orders-history": ("orders", partial(self._ended_orders, 7)),
            "GET trade/orders-history-archive": (
                "orders",
                partial(self._ended_orders, ARCHIVE_DAYS),
            ),
            "GET trade/orders-algo-history": ("orders", self._ended_stops),
            "GET trade/fills": ("fills", partial(self._fills, 3)),
            "GET trade/fills-history": ("fills", partial(self._fills, ARCHIVE_DAYS)),
            "GET account/bills": ("activities", partial(self._bills, 7)),
            "GET account/bills-archive": ("activities", partial(self._bills, ARCHIVE_DAYS)),
        }

    def _order(self, call: Call, params: Params) -> list[Row]:
        symbol, view = self._gateway.market(params).rules.symbol, self._gateway.view(call)
        order = named(view, params, is_stop=False)
        is_there = order and order.terms.symbol == symbol and not self._is_forgotten(order)
        if not (order and is_there) or call.meets(Kind.DENY_ORDER):
            raise Error(51603)
        return [self._order_row(view, order)]

    def _stop(self, call: Call, params: Params) -> list[Row]:
        order = named(self._gateway.view(call), params, is_stop=True)
        if not order or call.meets(Kind.DENY_ORDER):
            raise Error(51603)
        return [wire.stop_row(self._rules(order.terms.symbol), order)]

    def _open_orders(self, call: Call, params: Params) -> list[Row]:
        view = self._gateway.view(call)
        found = [order for symbol in self._symbols(params) for order in view.open_orders(symbol)]
        return self._page_of_orders(view, found, params)

    def _ended_orders(self, days: int, call: Call, params: Params) -> list[Row]:
        choice(params, "instType", "SPOT", "MARGIN", "SWAP", "FUTURES", "OPTION")
        view, (begin, end) = self._gateway.view(call), _span(params, 0)
        ended_since = self._gateway.clock.now_ms() - days * DAY_MS
        found = [
            order
            for symbol in self._symbols(params)
            for kind in ("orders", "triggered")
            for order in view.orders(symbol, "time", begin, end, kind=kind)
            if wire.is_stop(order) == (kind == "triggered")
            and not (order.is_open or self._is_forgotten(order))
            and order.updated_ms >= ended_since
        ]
        return self._page_of_orders(view, found, params)

    def _open_stops(self, call: Call, params: Params) -> list[Row]:
        view = self._gateway.view(call)
        found = [order for symbol in self._symbols(params) for order in view.open_orders(symbol)]
        return self._page_of_stops(filter(wire.is_stop, found), "live", params)

    def _ended_stops(self, call: Call, params: Params) -> list[Row]:
        """It takes no span of time, and one state at a time."""
        state = choice(params, "state", "effective", "canceled", "order_failed")
        view, symbols = self._gateway.view(call), self._symbols(params)
        found = (o for each in symbols for o in view.orders(each, "time", None, None, kind="stops"))
        return self._page_of_stops(found, state, params)

    def _fills(self, days: int, call: Call, params: Params) -> list[Row]:
        if days == ARCHIVE_DAYS:
            choice(params, "instType", "SPOT", "MARGIN", "SWAP", "FUTURES", "OPTION")
        view, span = self._gateway.view(call), self._span_within(days, params)
        found = [
            trade
            for symbol in self._symbols(params)
            for trade in view.trades(symbol, "time", *span)
            if "ordId" not in params or int(params["ordId"]) == wire.ORDER_IDS + trade.order_serial
        ]
        rows = (
            wire.fill_row(*self._about(call, trade))
            for trade in _newest(found, wire.bill_id, params)
        )
        return _page(rows, params)

    def _bills(self, days: int, call: Call, params: Params) -> list[Row]:
        view, (begin, end) = self._gateway.view(call), self._span_within(days, params)
        entries = [
            each for each in view.entries() if begin <= each.time_ms <= (end or each.time_ms)
        ]
        records: list[Trade | Entry] = [*view.trades("", "time", begin, end), *entries]
        filters = {field: params[field] for field in ("type", "ccy", "instId") if field in params}
        rows = (
            bill
            for record in _newest(records, wire.bill_id, params)
            for bill in reversed(self._bills_of(call, record))
            if filters.items() <= bill.items() and _is_paged(bill["billId"], params)
        )
        return _page(rows, params)

    def _bills_of(self, call: Call, record: Trade | Entry) -> list[Row]:
        if isinstance(record, Trade):
            return wire.trade_bills(*self._about(call, record))
        return wire.entry_bills(self._rules(record.symbol) if record.symbol else None, record)

    def _page_of_orders(self, view: View, found: Iterable[Order], params: Params) -> list[Row]:
        newest = _newest(filter(wire.is_on_the_book, found), wire.order_id, params)
        rows = (self._order_row(view, order) for order in newest)
        return _page((r for r in rows if params.get("state", r["state"]) == r["state"]), params)

    def _page_of_stops(self, found: Iterable[Order], state: str, params: Params) -> list[Row]:
        """Only two of the kinds can be asked for together."""
        kinds = choice(params, "ordType", *_STOP_KINDS, "conditional,oco", "oco,conditional")
        rows = (
            wire.stop_row(self._rules(order.terms.symbol), order)
            for order in _newest(found, wire.stop_id, params)
            if wire.stop_kind(order) in kinds.split(",") and wire.stop_state(order) == state
        )
        return _page(rows, params)

    def _is_forgotten(self, order: Order) -> bool:
        is_old = self._gateway.clock.now_ms() - order.updated_ms > UNFILLED_KEPT_MS
        return is_old and not (order.is_open or order.executed)

    def _span_within(self, days: int, params: Params) -> tuple[int, int | None]:
        return _span(params, self._gateway.clock.now_ms() - days * DAY_MS)

    def _symbols(self, params: Params) -> list[str]:
        return [market.rules.symbol for market in self._gateway.chosen(params)]

    def _rules(self, symbol: str) -> InstrumentSpec:
        return self._gateway.exchange.markets[symbol].rules

    def _order_row(self, view: View, order: Order) -> Row:
        return wire.order_row(self._rules(order.terms.symbol), order, view.trades_of(order))

    def _about(self, call: Call, trade: Trade) -> tuple[InstrumentSpec, Order, Trade]:
        order = self._gateway.exchange.archives[call.key].orders[trade.order_serial]
        return self._rules(trade.symbol), order, trade


def _span(params: Params, earliest_ms: int) -> tuple[int, int | None]:
    end = int(params["end"]) if "end" in params else None
    return max(int(params.get("begin", 0)), earliest_ms), end


def _is_paged(row_id: str, params: Params) -> bool:
    """`after` asks for older rows, and `before` for newer ones."""
    return int(params.get("before", 0)) < int(row_id) < int(params.get("after", 10**19))


def _newest[T](found: Iterable[T], id_of: Callable[[T], str], params: Params) -> list[T]:
    return sorted((x for x in found if _is_paged(id_of(x), params)), key=id_of, reverse=True)


def _page(rows: Iterator[Row], params: Params) -> list[Row]:
    if not 0 < (limit := int(params.get("limit", PAGE_SIZE))) <= PAGE_SIZE:
        raise Error(51000, "limit")
    return list(islice(rows, limit))
