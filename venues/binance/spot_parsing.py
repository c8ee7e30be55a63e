"""Binance Spot's orders, trades and events, as our types. Pure functions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from venues.binance.common import SIDES, TIMES_IN_FORCE, check_symbol, is_ours, status_of, whole_id
from venues.fills import spot_fill
from venues.interface import VenueError
from venues.payload import amount, evidence, from_ms, name, number, optional, renamed, rows
from venues.types import (
    ZERO,
    ExecutionReport,
    FeeRates,
    Fill,
    Holdings,
    InstrumentSpec,
    OrderRef,
    OrderType,
    Side,
    Status,
    Terms,
    TimeInForce,
)

# A cancel overwrites the order's client id with its own, so ours carries the order's.
CANCEL_SUFFIX = "-c"
_TYPES = {
    "MARKET": OrderType.MARKET,
    "LIMIT": OrderType.LIMIT,
    "LIMIT_MAKER": OrderType.LIMIT,
    "STOP_LOSS": OrderType.STOP,
    "TAKE_PROFIT": OrderType.STOP,
    "STOP_LOSS_LIMIT": OrderType.STOP_LIMIT,
    "TAKE_PROFIT_LIMIT": OrderType.STOP_LIMIT,
}
# A stream event's letters, under the names that REST uses.
_EVENT_FIELDS = {
    "s": "symbol",
    "i": "orderId",
    "c": "clientOrderId",
    "C": "origClientOrderId",
    "S": "side",
    "o": "type",
    "f": "timeInForce",
    "q": "origQty",
    "p": "price",
    "P": "stopPrice",
    "X": "status",
    "z": "executedQty",
    "T": "updateTime",
    "O": "time",
    "eR": "expiryReason",
    "r": "rejectReason",
    "g": "orderListId",
    "gp": "peggedPrice",
}


def order(
    rules: InstrumentSpec, row: Any, fills: tuple[Fill, ...] = (), raw: Any = None
) -> ExecutionReport:
    check_symbol(rules, row)
    status, reason = status_of(row["status"], row.get("expiryReason") or row.get("rejectReason"))
    client_id = name(row.get("origClientOrderId") or row["clientOrderId"])
    original_id = client_id.removesuffix(CANCEL_SUFFIX)
    changed_ms = row.get("updateTime") or row.get("transactTime")
    return ExecutionReport(
        terms=_terms(rules, row),
        venue_order_id=whole_id(row["orderId"]),
        client_order_id=original_id if is_ours(original_id) else client_id,
        status=status,
        executed=amount(row["executedQty"]),
        time=optional(from_ms, changed_ms),
        created_at=optional(from_ms, row.get("time")),
        reason=reason,
        fills=fills,
        oco_group="" if (group := name(row.get("orderListId", -1))) == "-1" else group,
        raw=evidence(raw or row),
    )


def placed(rules: InstrumentSpec, ours: OrderRef, row: Any) -> ExecutionReport:
    """The reply to a new order, at any of its three levels of detail."""
    check_symbol(rules, row)
    terms = ours.terms
    if row["clientOrderId"] != ours.client_order_id:
        raise ValueError("it is about another order")
    order_id, time = whole_id(row["orderId"]), from_ms(row["transactTime"])
    status, reason, executed = Status.OPEN, "", ZERO
    if row.keys() & {"status", "executedQty", "fills"}:
        if SIDES[row["side"]] is not terms.side or amount(row["origQty"]) != terms.quantity:
            raise ValueError("it has other terms than we sent")
        status, reason = status_of(row["status"], row.get("expiryReason"))
        executed = amount(row["executedQty"])
    fills = tuple(
        _fill(rules, order_id, each["tradeId"], terms.side, time, each, each)
        for each in rows(row.get("fills", []))
        if _is_whole_fill(each.get("tradeId", -1), each["price"])
    )
    return ExecutionReport(
        terms=terms,
        venue_order_id=order_id,
        client_order_id=ours.client_order_id,
        status=status,
        executed=executed,
        time=time,
        created_at=time,
        reason=reason,
        fills=fills,
        raw=evidence(row),
    )


def placed_oco(rules: InstrumentSpec, target: OrderRef, row: Any) -> ExecutionReport:
    legs = [order(rules, each) for each in rows(row["orderReports"])]
    legs = [replace(each, created_at=each.time) for each in legs]
    return _one_of(legs, lambda each: each.client_order_id == target.client_order_id)


def cancelled(rules: InstrumentSpec, venue_order_id: str, row: Any) -> ExecutionReport:
    """The reply to a cancel. For a leg of an order list, it reports on every leg."""
    legs = [order(rules, each) for each in rows(row.get("orderReports", [row]))]
    return _one_of(legs, lambda each: each.venue_order_id == venue_order_id)


def _one_of(
    legs: list[ExecutionReport], is_it: Callable[[ExecutionReport], bool]
) -> ExecutionReport:
    for leg in filter(is_it, legs):
        return replace(leg, linked=tuple(other for other in legs if other is not leg))
    raise ValueError("it is about another order")


def trade(rules: InstrumentSpec, row: Any) -> Fill:
    check_symbol(rules, row)
    side = {True: Side.BUY, False: Side.SELL}[row["isBuyer"]]
    return _fill(rules, whole_id(row["orderId"]), row["id"], side, from_ms(row["time"]), row, row)


def holdings(account: Any) -> Holdings:
    totals, locked = {}, {}
    for row in rows(account["balances"]):
        held = number(row["locked"])
        if total := number(row["free"]) + held:
            totals[name(row["asset"])] = total
        if held:
            locked[name(row["asset"])] = held
    return Holdings(totals, locked)


def fee_rates(reply: Any) -> FeeRates:
    """Before any discount for paying in BNB, and with the rate of the dearer side."""
    kinds = [
        reply["standardCommission"],
        reply.get("taxCommission"),
        reply.get("specialCommission"),
    ]

    def total(field: str) -> Decimal:
        return sum((number(kind[field]) for kind in kinds if kind), ZERO)

    for_side = max(total("buyer"), total("seller"))
    return FeeRates(total("maker") + for_side, total("taker") + for_side)


def event(
    rules_by_venue_symbol: Mapping[str, InstrumentSpec], message: Any
) -> list[ExecutionReport]:
    body = message["event"]
    if body["e"] in ("eventStreamTerminated", "serverShutdown"):
        raise VenueError(f"The venue ended the stream ({body['e']})")
    if body["e"] != "executionReport" or body["s"] not in rules_by_venue_symbol:
        return []
    if body["x"] == "REJECTED" and body["i"] == -1:
        return []  # A refused request, perhaps a duplicate of a live order: no order came of it.
    rules = rules_by_venue_symbol[body["s"]]
    fills: tuple[Fill, ...] = ()
    if body["x"] == "TRADE" and _is_whole_fill(body["t"], body["L"]):
        row = {
            "qty": body["l"],
            "price": body["L"],
            "commission": body["n"],
            "commissionAsset": body["N"],
        }
        side, time = SIDES[body["S"]], from_ms(body["T"])
        fills = (_fill(rules, whole_id(body["i"]), body["t"], side, time, row, body),)
    return [order(rules, renamed(body, _EVENT_FIELDS), fills, body)]


def _terms(rules: InstrumentSpec, row: Any) -> Terms:
    """The nearest terms that we know, since the owner may place any kind of order by hand."""
    price = amount(row["price"]) or amount(row.get("peggedPrice", 0))
    kind = _TYPES.get(row["type"], OrderType.LIMIT if price else OrderType.MARKET)
    has_limit = kind in (OrderType.LIMIT, OrderType.STOP_LIMIT)
    has_stop = kind in (OrderType.STOP, OrderType.STOP_LIMIT)
    time_in_force = TIMES_IN_FORCE.get(row.get("timeInForce"), TimeInForce.GTC)
    return Terms(
        symbol=rules.symbol,
        side=SIDES[row["side"]],
        type=kind,
        # An order for an amount of the quote asset may have no quantity of its own.
        quantity=amount(row["origQty"]) or amount(row["executedQty"]),
        price=(price or None) if has_limit else None,
        stop_price=(amount(row.get("stopPrice", 0)) or None) if has_stop else None,
        time_in_force=time_in_force if has_limit else None,
        post_only=row["type"] == "LIMIT_MAKER",
    )


def _is_whole_fill(trade_id: Any, price: Any) -> bool:
    """One without its id or its price is left for the list of trades."""
    return str(trade_id) != "-1" and bool(amount(price))


def _fill(
    rules: InstrumentSpec,
    order_id: str,
    trade_id: Any,
    side: Side,
    time: datetime,
    row: Any,
    raw: Any,
) -> Fill:
    fee = number(row["commission"])
    return spot_fill(
        rules,
        raw,
        venue_order_id=order_id,
        trade_id=whole_id(trade_id),
        side=side,
        quantity=amount(row["qty"]),
        price=amount(row["price"]),
        fee=fee,
        fee_asset=name(row["commissionAsset"]) if fee or row.get("commissionAsset") else "",
        time=time,
    )
