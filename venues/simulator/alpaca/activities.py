"""An Alpaca account's activities: as pages, and as a replay of events."""

import heapq
from collections.abc import Iterable, Mapping
from itertools import islice
from operator import itemgetter
from typing import Any

import orjson

from venues.payload import from_iso, to_ms
from venues.simulator.alpaca import wire
from venues.simulator.alpaca.shares import refusal
from venues.simulator.records import Order, Trade
from venues.simulator.routing import Params
from venues.simulator.views import View
from venues.transport import Reply
from venues.types import ZERO, ActivityKind

_by_id = itemgetter("id")


def page(view: View, params: Params) -> list[Any]:
    newest_first = params.get("direction", "desc") == "desc"
    size, token = int(params.get("page_size", 100)), params.get("page_token")
    kinds, category = params.get("activity_types"), params.get("category")
    if not 0 < size <= 100:
        raise refusal(40010001, "page_size must be 1 to 100")
    if kinds and category:
        raise refusal(40010001, "category cannot be used with activity_types")
    fills = () if category == "non_trade_activity" else _trades(view, params, newest_first)
    others = [] if category == "trade_activity" or "order_id" in params else _others(view, params)
    found = heapq.merge(
        (_fill(view, trade) for trade in fills),
        sorted(others, key=_by_id, reverse=newest_first),
        key=_by_id,
        reverse=newest_first,
    )
    wanted = (
        row
        for row in found
        if (not kinds or row["activity_type"] in kinds.split(","))
        and (not token or (row["id"] < token if newest_first else row["id"] > token))
    )
    return list(islice(wanted, size))


def _trades(view: View, params: Params, newest_first: bool) -> Iterable[Trade]:
    low, high = wire.between(params)
    if "order_id" not in params:
        return view.trades("", "time", low, high, newest_first)
    if not (order := view.order(wire.serial_of(params["order_id"]))):
        return []
    trades = [each for each in view.trades_of(order) if low <= each.time_ms <= high]
    return reversed(trades) if newest_first else trades


def _fill(view: View, trade: Trade) -> Any:
    order = view.order(trade.order_serial)
    assert order
    so_far = (each.quantity for each in view.trades_of(order) if each.serial <= trade.serial)
    return wire.fill(trade, order, sum(so_far, ZERO))


def _others(view: View, params: Params) -> list[Any]:
    low, high = wire.between(params)
    entries = (entry for entry in view.entries() if low <= entry.time_ms <= high)
    return [row for entry in entries for row in wire.entry_rows(entry)]


def replay(view: View, orders: Mapping[int, Order], params: Params) -> Reply:
    """Server-sent events, of trades only, and only of the past."""
    low, high = (to_ms(from_iso(params[end])) for end in ("since", "until"))
    events = [
        wire.trade_event(trade, orders[trade.order_serial])
        for trade in view.trades("", "time", low, high)
    ] + [
        wire.trade_event(entry, orders[entry.notes["order"]])
        for entry in view.entries()
        if entry.kind is ActivityKind.BUST and low <= entry.time_ms <= high
    ]
    events.sort(key=itemgetter("event_id"))
    body = b"".join(b"data: %s\n\n" % orjson.dumps(event) for event in events)
    return Reply(200, {"content-type": "text/event-stream"}, b": welcome\n\n" + body)
