"""bitFlyer's markets, orders, executions and balances, as our types. Pure functions."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from venues.fills import spot_fill
from venues.payload import amount, evidence, from_iso, name, number, rows, text
from venues.types import (
    ZERO,
    Activity,
    ActivityKind,
    ExecutionReport,
    Fill,
    Holdings,
    InstrumentSpec,
    OrderEvent,
    OrderRef,
    OrderType,
    Side,
    Status,
    Terms,
    TimeInForce,
    plain,
)

ORDER_ID = "child_order_acceptance_id"  # The only id that the reply to a new order gives.
_SIDES = {"BUY": Side.BUY, "SELL": Side.SELL}
_TYPES = {"MARKET": OrderType.MARKET, "LIMIT": OrderType.LIMIT}
_STATUSES = {
    "ACTIVE": Status.OPEN,
    "COMPLETED": Status.FILLED,
    "CANCELED": Status.CANCELED,
    "EXPIRED": Status.EXPIRED,
    "REJECTED": Status.REJECTED,
}
_AFTER_EVENT = {
    "ORDER": Status.OPEN,
    "EXECUTION": Status.OPEN,
    "ORDER_FAILED": Status.REJECTED,
    "CANCEL": Status.CANCELED,
    "EXPIRE": Status.EXPIRED,
}
_DECIMALS = 12
_OUTGOING = ("WITHDRAW", "FEE", "POST_COLL")


def markets(reply: Any) -> list[InstrumentSpec]:
    spot = (row for row in rows(reply) if row.get("market_type", "Spot") == "Spot")
    return [rules(code) for row in spot if is_spot(code := name(row["product_code"]))]


def is_spot(code: str) -> bool:
    return code.count("_") == 1


def rules(code: str) -> InstrumentSpec:
    """The API publishes no ticks or minimums. Where we know none, the venue is the judge."""
    base, quote = code.split("_")
    found = InstrumentSpec(f"{base}/{quote}", code, base, quote, step=Decimal("1e-8"))
    if code == "BTC_JPY":
        return replace(found, tick=Decimal(1), min_quantity=Decimal("0.001"))
    return found


def is_running(ticker: Any) -> bool:
    return ticker.get("state", "RUNNING") == "RUNNING"


def bitcoin_address(reply: Any) -> str:
    found = (name(row["address"]) for row in rows(reply) if row["currency_code"] == "BTC")
    return min(found, default="")


def placed(ours: OrderRef, reply: Any) -> ExecutionReport:
    order_id, reason = name(reply[ORDER_ID]), "Accepted, but not yet seen on the book."
    return ExecutionReport(
        ours.terms, order_id, "", Status.OPEN, ZERO, None, reason=reason, raw=evidence(reply)
    )


def last_price(ticker: Any) -> Decimal:
    return _size(ticker["ltp"])


def order(rules: InstrumentSpec, row: Any) -> ExecutionReport:
    if row["product_code"] != rules.venue_symbol:
        raise ValueError("it is about another symbol")
    word, kind = name(row["child_order_state"]), _TYPES[row["child_order_type"]]
    quantity, executed = _size(row["size"]), _size(row["executed_size"])
    status = _STATUSES.get(word, Status.UNKNOWN)
    if status is Status.FILLED and executed < quantity:
        status = Status.CANCELED
    terms = Terms(rules.symbol, _SIDES[row["side"]], kind, quantity)
    if kind is OrderType.LIMIT:
        time_in_force = TimeInForce(row.get("time_in_force") or TimeInForce.GTC)
        terms = replace(terms, price=_size(row["price"]), time_in_force=time_in_force)
    created_at = from_iso(row["child_order_date"])
    return ExecutionReport(
        terms=terms,
        venue_order_id=name(row[ORDER_ID]),
        client_order_id="",
        status=status,
        executed=executed,
        time=created_at if status is Status.OPEN and not executed else None,
        # The end of its second: a foreign order must not pass for one from before we connected.
        created_at=created_at.replace(microsecond=created_at.microsecond or 999_999),
        reason=f"Unknown status {word}" if status is Status.UNKNOWN else "",
        raw=evidence(row),
    )


def order_event(rules: InstrumentSpec, row: Any) -> OrderEvent | None:
    """With no fill: bitFlyer does not promise that the stream's ids are those of its lists."""
    word = name(row["event_type"])
    if word == "CANCEL_FAILED":  # The order is as it was, and our cancel is repeated.
        return None
    status, time = _AFTER_EVENT[word], from_iso(row["event_date"])
    event = OrderEvent(rules.symbol, name(row[ORDER_ID]), status, time, raw=evidence(row))
    if word == "ORDER":
        kind, quantity = _TYPES[row["child_order_type"]], _size(row["size"])
        price = _size(row["price"]) if kind is OrderType.LIMIT else None
        return replace(event, terms=Terms(rules.symbol, _SIDES[row["side"]], kind, quantity, price))
    if word == "EXECUTION":
        remaining = row.get("outstanding_size")
        remaining = None if remaining is None else _size(remaining)
        return replace(event, traded=_size(row["size"]), remaining=remaining)
    if word == "ORDER_FAILED":
        why = row.get("reason") or "it gives no reason"
        return replace(event, reason=text(f"The venue accepted it, and then failed it: {why}"))
    return event


def streamed_price(message: Any) -> tuple[Decimal, datetime] | None:
    """Of a ticker, or of the last in a list of trades."""
    if isinstance(message, dict):
        return last_price(message), from_iso(message["timestamp"])
    trades = rows(message)
    return (_size(trades[-1]["price"]), from_iso(trades[-1]["exec_date"])) if trades else None


def commission_rate(reply: Any) -> Decimal:
    return _figure(reply["commission_rate"])


def fill(rules: InstrumentSpec, row: Any) -> Fill:
    """The commission is in the base currency, on either side."""
    return spot_fill(
        rules,
        row,
        venue_order_id=name(row[ORDER_ID]),
        trade_id=name(row["id"]),
        side=_SIDES[row["side"]],
        quantity=_size(row["size"]),
        price=_size(row["price"]),
        fee=_figure(row["commission"]),
        fee_asset=rules.base,
        time=from_iso(row["exec_date"]),
    )


def holdings(reply: Any) -> Holdings:
    totals, locked = {}, {}
    for row in rows(reply):
        currency, total = name(row["currency_code"]), _figure(row["amount"])
        if total:
            totals[currency] = total
        if held := total - _figure(row["available"]):
            locked[currency] = held
    return Holdings(totals, locked)


def activity(row: Any) -> Activity | None:
    """A row of the balance history, unless it is a trade."""
    word, currency = name(row["trade_type"]), name(row["currency_code"])
    if word in _SIDES:
        return None
    moved = _figure(row["amount"])
    moved = -abs(moved) if word in _OUTGOING else moved  # The documents do not show the sign.
    return Activity(
        id=f"{currency}:{name(row['id'])}",
        kind=ActivityKind.FEE if word == "FEE" else ActivityKind.TRANSFER,
        time=from_iso(row["event_date"]),
        description=f"{word.capitalize()}: {plain(moved)} {currency}.",
        movements={currency: moved},
        raw=evidence(row),
    )


def _figure(value: Any) -> Decimal:
    """Figures are JSON numbers, and may have been floats: 0.09999999999999999 means 0.1."""
    return Decimal(plain(round(number(value), _DECIMALS)))


def _size(value: Any) -> Decimal:
    return amount(_figure(value))
