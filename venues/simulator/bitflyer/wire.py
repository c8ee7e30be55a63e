"""bitFlyer's JSON for the simulator's records. Amounts are numbers, and times have no zone."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

import orjson

from venues.payload import from_ms
from venues.simulator.records import Change, Entry, Event, Order, Trade
from venues.types import ZERO, InstrumentSpec, Status, TimeInForce, plain

LIFETIME = timedelta(days=30)
_STATES = {Status.OPEN: "ACTIVE", Status.FILLED: "COMPLETED"}


def figure(value: Decimal) -> orjson.Fragment:
    return orjson.Fragment(plain(value))


def stamp(time_ms: int) -> str:
    return f"{from_ms(time_ms):%Y-%m-%dT%H:%M:%S.%f}".rstrip("0").rstrip(".")


def order_id(order: Order, prefix: str = "JRF") -> str:
    """JRF begins an acceptance id, and JOR the id of the order itself."""
    return f"{prefix}{from_ms(order.created_ms):%Y%m%d-%H%M%S}-{order.serial:06d}"


def state(order: Order) -> str:
    at_once = order.terms.time_in_force in (TimeInForce.IOC, TimeInForce.FOK)
    if order.status is Status.EXPIRED and at_once:
        return "CANCELED"
    return _STATES.get(order.status, order.status.upper())


def ticker(code: str, price: Decimal, is_running: bool, time_ms: int) -> dict[str, Any]:
    return {
        "product_code": code,
        "state": "RUNNING" if is_running else "CLOSED",
        "timestamp": stamp(time_ms),
        **dict.fromkeys(("best_bid", "best_ask", "ltp"), figure(price)),
    }


def on_channel(channel: str, message: Any) -> dict[str, Any]:
    params = {"channel": channel, "message": message}
    return {"jsonrpc": "2.0", "method": "channelMessage", "params": params}


def fine_stamp(time_ms: int) -> str:
    """The stream's times have a zone, and seven decimals."""
    return f"{from_ms(time_ms):%Y-%m-%dT%H:%M:%S.%f}0Z"


def order_event(rules: InstrumentSpec, order: Order, change: Change) -> dict[str, Any] | None:
    """Only the first has the order's terms, and none has its executed total."""
    terms = order.terms
    fields: dict[str, Any]
    if change.trade:
        fields = {
            "event_type": "EXECUTION",
            "exec_id": change.trade.number,
            "side": terms.side.upper(),
            "price": figure(change.trade.price),
            "size": figure(change.trade.quantity),
            "commission": figure(change.trade.fee),
            "sfd": 0,
            "outstanding_size": figure(order.remaining),
        }
    elif change.event is Event.ACCEPTED and "reason" not in order.notes:
        fields = {
            "event_type": "ORDER",
            "child_order_type": "LIMIT" if terms.price else "MARKET",
            "side": terms.side.upper(),
            "price": figure(terms.price or ZERO),
            "size": figure(terms.quantity),
            "expire_date": f"{from_ms(order.created_ms) + LIFETIME:%Y-%m-%dT%H:%M:%S}",
        }
    elif order.status is Status.REJECTED:
        fields = {"event_type": "ORDER_FAILED", "reason": order.notes["reason"]}
    elif change.event is Event.CLOSED:
        fields = {"event_type": "CANCEL" if order.status is Status.CANCELED else "EXPIRE"}
    else:
        return None
    return {
        "product_code": rules.venue_symbol,
        "child_order_id": order_id(order, "JOR"),
        "child_order_acceptance_id": order_id(order),
        "event_date": fine_stamp(order.updated_ms),
        **fields,
    }


def order(rules: InstrumentSpec, order: Order, trades: list[Trade]) -> dict[str, Any]:
    terms, created = order.terms, from_ms(order.created_ms)
    return {
        "id": 0 if order.is_open else order.number,
        "child_order_id": order_id(order, "JOR"),
        "product_code": rules.venue_symbol,
        "side": terms.side.upper(),
        "child_order_type": "LIMIT" if terms.price else "MARKET",
        "price": figure(terms.price or ZERO),
        "average_price": figure(round(order.value / (order.executed or 1), 8)),
        "size": figure(terms.quantity),
        "child_order_state": state(order),
        "expire_date": f"{created + LIFETIME:%Y-%m-%dT%H:%M:%S}",
        "child_order_date": f"{created:%Y-%m-%dT%H:%M:%S}",
        "child_order_acceptance_id": order_id(order),
        "outstanding_size": figure(order.remaining if order.is_open else ZERO),
        "cancel_size": figure(ZERO if order.is_open else order.remaining),
        "executed_size": figure(order.executed),
        "total_commission": figure(sum((trade.fee for trade in trades), ZERO)),
        "time_in_force": terms.time_in_force or "GTC",
    }


def execution(trade: Trade, order: Order) -> dict[str, Any]:
    return {
        "id": trade.number,
        "child_order_id": order_id(order, "JOR"),
        "side": trade.side.upper(),
        "price": figure(trade.price),
        "size": figure(trade.quantity),
        "commission": figure(trade.fee),
        "exec_date": stamp(trade.time_ms),
        "child_order_acceptance_id": order_id(order),
    }


def history_row(record: Trade | Entry, currency: str) -> dict[str, Any]:
    moved = record.movements[currency]
    transfer = "DEPOSIT" if moved > 0 else "WITHDRAW"
    if isinstance(record, Entry) and record.notes.get("between_wallets"):
        transfer = "CANCEL_COLL" if moved > 0 else "POST_COLL"  # The margin account.
    return {
        "id": record.serial,
        "trade_date": stamp(record.time_ms + 9 * 3_600_000),
        "event_date": stamp(record.time_ms),
        "product_code": record.symbol.replace("/", "_") or currency,
        "currency_code": currency,
        "trade_type": record.side.upper() if isinstance(record, Trade) else transfer,
        "amount": figure(moved),
    }
