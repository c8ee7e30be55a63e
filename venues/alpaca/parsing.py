"""Alpaca's assets, orders, fills and positions, as our types. Pure functions."""

from collections.abc import Container
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from venues.alpaca.capabilities import CASH
from venues.fills import Trade, fill_with
from venues.interface import VenueError
from venues.payload import amount, evidence, from_iso, name, number, rows
from venues.types import (
    ZERO,
    ExecutionReport,
    Fill,
    InstrumentSpec,
    OrderType,
    PositionDetail,
    Side,
    Status,
    Terms,
    TimeInForce,
    position_key,
)

_SIDES = {"buy": Side.BUY, "sell": Side.SELL, "sell_short": Side.SELL}
_TIMES_IN_FORCE = {each.lower(): each for each in TimeInForce}
_TYPES = {each.value: each for each in OrderType} | {"trailing_stop": OrderType.STOP}
_STATUSES = {
    "new": (Status.OPEN, ""),
    "pending_new": (Status.OPEN, ""),
    "partially_filled": (Status.OPEN, ""),
    "accepted_for_bidding": (Status.OPEN, ""),
    "accepted": (Status.OPEN, "Queued at the broker, as outside market hours."),
    "held": (Status.OPEN, "Held at the broker."),
    "pending_review": (Status.OPEN, "Under review at the broker."),
    "done_for_day": (Status.OPEN, "Done for the day; it cannot fill before the next."),
    "calculated": (Status.OPEN, "Done for the day; it cannot fill before the next."),
    "pending_cancel": (Status.OPEN, "A cancel is accepted, but not done."),
    "pending_replace": (Status.OPEN, "A replacement is accepted, but not done."),
    "stopped": (Status.OPEN, "A trade is guaranteed, but has not happened yet."),
    "suspended": (Status.OPEN, "Suspended: it cannot trade for now."),
    "filled": (Status.FILLED, ""),
    "canceled": (Status.CANCELED, ""),
    "replaced": (Status.CANCELED, "Replaced at the broker by another order."),
    "expired": (Status.EXPIRED, "Its time in force ran out."),
    "rejected": (Status.REJECTED, "Rejected after the broker had accepted it."),
}


def rules(asset: Any) -> InstrumentSpec:
    symbol = name(asset["symbol"])
    return InstrumentSpec(
        symbol=symbol,
        venue_symbol=symbol,
        base=symbol,
        quote=CASH,
        trading=asset["status"] == "active" and asset["tradable"] is True,
        tick=Decimal("0.01"),
        tick_below_one=Decimal("0.0001"),
        step=Decimal("1e-9") if asset.get("fractionable") else Decimal(1),
    )


def order(row: Any) -> ExecutionReport:
    word, terms, executed = name(row["status"]), _terms(row), amount(row["filled_qty"])
    status, reason = _STATUSES.get(word, (Status.UNKNOWN, f"Unknown status {word}"))
    if status is Status.FILLED and not terms.quantity:
        terms = replace(terms, quantity=executed)
    if word == "calculated" and 0 < terms.quantity <= executed:
        status, reason = Status.FILLED, ""
    return ExecutionReport(
        terms=terms,
        venue_order_id=name(row["id"]),
        client_order_id=name(row["client_order_id"]),
        status=status,
        executed=executed,
        time=from_iso(row["updated_at"]) if row.get("updated_at") else None,
        created_at=from_iso(row.get("created_at") or row["submitted_at"]),
        reason=reason,
        oco_group=_oco_group(row, terms),
        linked=tuple(order(each) for each in rows(row.get("legs") or [])),
        raw=evidence(row),
    )


def event(followed: Container[str], message: Any) -> list[ExecutionReport]:
    """No fills: Alpaca does not promise that the stream's ids are those of its activities."""
    if message["stream"] == "authorization":
        raise VenueError("The stream is no longer authorized")
    if message["stream"] != "trade_updates":
        return []
    body = message["data"]
    # A quantity that falls is for the record of the bust to explain.
    if body["event"] in ("trade_bust", "trade_correct"):
        return []
    return [order(body["order"])] if body["order"].get("symbol") in followed else []


def fill(row: Any) -> Fill:
    """An activity's id is a time, two colons, and the id that a bust will refer to."""
    trade_id = name(name(row["id"]).rpartition("::")[2])
    return execution(trade_id, from_iso(row["transaction_time"]), row)


def execution(trade_id: str, time: datetime, row: Any) -> Fill:
    """Fees are not part of a fill: they are posted at the end of the day."""
    symbol, side = name(row["symbol"]), _SIDES[row["side"]]
    quantity, price = abs(number(row["qty"])), amount(row["price"])
    trade = Trade(
        venue_order_id=name(row["order_id"]),
        trade_id=trade_id,
        side=side,
        quantity=quantity,
        price=price,
        fee=ZERO,
        fee_asset=CASH,
        time=time,
    )
    bought = side.sign * quantity
    return fill_with(symbol, {position_key(symbol): bought, CASH: -bought * price}, row, trade)


def cash(account: Any) -> Decimal:
    """The day's fees are held back at once, but only count once their record is posted."""
    return number(account["cash"]) + number(account.get("pending_reg_taf_fees") or 0)


def positions(reply: Any) -> dict[str, tuple[Decimal, PositionDetail]]:
    found = {}
    for row in rows(reply):
        size = number(row["qty"])
        detail = PositionDetail(_price(row, "avg_entry_price"), _price(row, "current_price"))
        found[name(row["symbol"])] = (-abs(size) if row.get("side") == "short" else size, detail)
    return found


def _oco_group(row: Any, terms: Terms) -> str:
    """Where the orders of a group share no id, they were made together, for one quantity."""
    if row.get("order_class") not in ("oco", "bracket"):
        return ""
    if row.get("group_id"):
        return name(row["group_id"])
    created_at = from_iso(row.get("created_at") or row["submitted_at"])
    return f"{terms.quantity} at {created_at:%Y-%m-%dT%H:%M:%S}"


def _terms(row: Any) -> Terms:
    """The nearest terms that we know, since the owner may place any kind of order by hand."""
    kind = _TYPES[row.get("type") or row["order_type"]]
    if kind is OrderType.STOP and _price(row, "limit_price"):
        kind = OrderType.STOP_LIMIT  # Alpaca puts a limit on a buy stop.
    has_limit = kind in (OrderType.LIMIT, OrderType.STOP_LIMIT)
    has_stop = kind in (OrderType.STOP, OrderType.STOP_LIMIT)
    return Terms(
        symbol=name(row["symbol"]),
        side=_SIDES[row["side"]],
        type=kind,
        # An order for a sum of money has no quantity until it has filled.
        quantity=ZERO if row.get("notional") else amount(row["qty"]),
        price=_price(row, "limit_price") if has_limit else None,
        stop_price=_price(row, "stop_price") if has_stop else None,
        time_in_force=_TIMES_IN_FORCE.get(row["time_in_force"], TimeInForce.DAY),
    )


def _price(row: Any, field: str) -> Decimal | None:
    return number(row.get(field) or 0) or None
