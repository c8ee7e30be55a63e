"""The lists of orders, trades and transactions: newest first, in small pages."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from venues.simulator.bybit import wire
from venues.simulator.bybit.gateway import Declined
from venues.simulator.bybit.markets import category_of, chosen, page_size
from venues.simulator.dialect import Call, Dialect
from venues.simulator.faults import Kind
from venues.simulator.records import Change, Entry, Order, Trade
from venues.simulator.routing import Params, Route
from venues.simulator.tape import DAY_MS
from venues.simulator.views import View
from venues.types import ActivityKind, InstrumentSpec

CLOSED_ORDERS_KEPT = 500
_UNFILLED_ENDS = ("Cancelled", "Rejected", "Deactivated")

type Placed = tuple[tuple[int, ...], dict[str, Any]]  # A row behind its time and what breaks a tie.


class Lists:
    def __init__(self, dialect: Dialect) -> None:
        self._view = dialect.view
        self._exchange = dialect.exchange
        self._clock = dialect.clock
        # The serials that the real-time list still has, by key and category. A restart ends them.
        self.lately_closed: defaultdict[tuple[str, str], dict[int, None]] = defaultdict(dict)

    def routes(self) -> Mapping[str, Route]:
        def of_orders(params: Params) -> str:
            return "look_up" if _names_an_order(params) else "orders"

        def of_current(params: Params) -> str:
            is_open_list = not _names_an_order(params) and params.get("openOnly", "0") == "0"
            return "open_orders" if is_open_list else of_orders(params)

        def of_log(params: Params) -> str:
            return "fills" if "baseCoin" in params else "activities"

        return {
            "GET /v5/order/realtime": (of_current, self._realtime),
            "GET /v5/order/history": (of_orders, self._history),
            "GET /v5/execution/list": ("fills", self._trades),
            "GET /v5/account/transaction-log": (of_log, self._log),
        }

    def observe(self, change: Change) -> None:
        if (order := change.order) and not order.is_open:
            kept = self.lately_closed[order.key, category_of(order.terms.symbol)]
            kept[order.serial] = None
            if len(kept) > CLOSED_ORDERS_KEPT:
                del kept[next(iter(kept))]

    def _realtime(self, call: Call, params: Params) -> Any:
        view, category = self._view(call), params["category"]
        closed = self.lately_closed[call.key, category]
        if _names_an_order(params):
            orders = [o for o in named_orders(view, params) if o.is_open or o.serial in closed]
        elif category == "linear" and not params.keys() & {"symbol", "baseCoin", "settleCoin"}:
            raise Declined(10001, "Missing some parameters: symbol, settleCoin or baseCoin")
        elif params.get("openOnly", "0") == "0":
            orders = view.open_orders()
        else:
            orders = [o for o in map(view.order, closed) if o and not o.is_open]
        orders.sort(key=_place_of, reverse=True)
        return self._orders(call, params, orders)

    def _history(self, call: Call, params: Params) -> Any:
        """Only closed orders. Those without a fill must be asked for, and last a day."""
        view, (low, high) = self._view(call), self._span(params, 7 * DAY_MS)
        wanted = [each for each in params.get("orderStatus", "").split(",") if each]

        def is_shown(order: Order) -> bool:
            status = wire.status_of(order)
            if order.is_open:
                return False
            if order.executed:
                return not wanted or (status in wanted and status not in _UNFILLED_ENDS)
            return status in wanted and order.updated_ms > self._clock.now_ms() - DAY_MS

        orders: Iterable[Order] = view.orders("", "time", low, high, newest_first=True)
        if _names_an_order(params):
            orders = named_orders(view, params)
        return self._orders(call, params, filter(is_shown, orders))

    def _orders(self, call: Call, params: Params, orders: Iterable[Order]) -> Any:
        markets, kind = self._markets(params), params.get("orderFilter")
        found = (
            (_place_of(order), wire.order_row(markets[order.terms.symbol], order))
            for order in orders
            if order.terms.symbol in markets and kind in (None, wire.filter_of(order))
        )
        return _page(params, () if call.meets(Kind.DENY_ORDER) else found, 20, 50)

    def _trades(self, call: Call, params: Params) -> Any:
        view, markets = self._view(call), self._markets(params)
        records: Iterable[Trade | Entry] = _records(view, *self._span(params, 7 * DAY_MS))
        if _names_an_order(params):
            trades = [each for o in named_orders(view, params) for each in view.trades_of(o)]
            records = [each for each in reversed(trades) if _place_of(each) < _cursor(params)]

        def placed() -> Iterator[Placed]:
            for record in records:
                if not (rules := markets.get(record.symbol)):
                    continue
                if isinstance(record, Trade):
                    order = self._order_of(record)
                    done = (t.quantity for t in view.trades_of(order) if t.serial <= record.serial)
                    left = order.terms.quantity - sum(done)
                    yield _place_of(record), wire.trade_row(rules, order, record, left)
                elif record.kind is ActivityKind.FUNDING:
                    yield _place_of(record), wire.funding_row(rules, record)

        kind = params.get("execType")
        return _page(params, (x for x in placed() if kind in (None, x[1]["execType"])), 50, 100)

    def _log(self, call: Call, params: Params) -> Any:
        wanted = {name: params[name] for name in ("category", "currency", "type") if name in params}

        def placed() -> Iterator[Placed]:
            for record in _records(self._view(call), *self._span(params, DAY_MS)):
                market = self._exchange.markets.get(record.symbol)
                rules = market.rules if market else None
                if params.get("baseCoin") not in (None, rules and rules.base):
                    continue
                if isinstance(record, Entry):
                    listed = wire.log_of_entry(rules, record)
                elif rules:
                    listed = wire.log_of_trade(rules, self._order_of(record), record)
                for index, row in enumerate(listed):
                    if wanted.items() <= row.items():
                        yield (*_place_of(record), len(listed) - index), row

        return _page(params, placed(), 20, 50)

    def _order_of(self, trade: Trade) -> Order:
        return self._exchange.archives[trade.key].orders[trade.order_serial]

    def _markets(self, params: Params) -> dict[str, InstrumentSpec]:
        return {each.rules.symbol: each.rules for each in chosen(self._exchange, params)}

    def _span(self, params: Params, usual_ms: int) -> tuple[int, int]:
        """What is left of it behind the cursor."""
        if "startTime" in params:
            low = int(params["startTime"])
            high = int(params.get("endTime", low + usual_ms))
        else:
            high = int(params.get("endTime", self._clock.now_ms()))
            low = high - usual_ms
        if not 0 <= high - low <= 7 * DAY_MS:
            raise Declined(10001, "The time range must be within 7 days")
        return low, min(high, _cursor(params)[0])


def named_orders(view: View, params: Params) -> list[Order]:
    """The venue's id wins. Newest first."""
    if venue_id := str(params.get("orderId") or ""):
        order = view.order(wire.serial_of(venue_id))
        return [order] if order and wire.order_id(order) == venue_id else []
    return list(view.placed_as(params["orderLinkId"]))


def _names_an_order(params: Params) -> bool:
    return bool(params.get("orderId") or params.get("orderLinkId"))


def _place_of(record: Order | Trade | Entry) -> tuple[int, int]:
    return record.created_ms if isinstance(record, Order) else record.time_ms, record.serial


def _records(view: View, low: int, high: int) -> Iterator[Trade | Entry]:
    entries = [each for each in view.entries() if low <= each.time_ms <= high]
    entries.sort(key=_place_of, reverse=True)
    trades = view.trades("", "time", low, high, newest_first=True)
    return heapq.merge(trades, entries, key=_place_of, reverse=True)


def _cursor(params: Params) -> tuple[int, ...]:
    return tuple(map(int, str(params.get("cursor") or 2**62).split(":")))


def _page(params: Params, placed: Iterable[Placed], usual: int, most: int) -> Any:
    """Even the last page has a cursor, and that is already escaped for a URL."""
    cursor = _cursor(params)
    page = list(islice((x for x in placed if x[0] < cursor), page_size(params, usual, most)))
    return {
        **({"category": params["category"]} if "category" in params else {}),
        "list": [row for _, row in page],
        "nextPageCursor": "%3A".join(map(str, page[-1][0])) if page else "",
    }
