"""Bybit's orders and trades, as our types. Pure functions."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from venues.fills import Trade, perpetual_fill, spot_fill
from venues.payload import amount, evidence, from_ms, name, number, optional, rows, text
from venues.types import (
    ZERO,
    ExecutionReport,
    Fill,
    InstrumentSpec,
    OrderType,
    Side,
    Status,
    Terms,
    TimeInForce,
    plain,
)

_SIDES = {"Buy": Side.BUY, "Sell": Side.SELL}
_TIMES_IN_FORCE = {"IOC": TimeInForce.IOC, "FOK": TimeInForce.FOK}
_STATUSES = {
    **dict.fromkeys(("Created", "New", "PartiallyFilled", "Untriggered", "Triggered"), Status.OPEN),
    **dict.fromkeys(("Cancelled", "PartiallyFilledCanceled", "Deactivated"), Status.CANCELED),
    "Filled": Status.FILLED,
    "Rejected": Status.REJECTED,
}
_SAYS_NOTHING = (None, "", "UNKNOWN", "CancelByUser", "EC_NoError", "EC_PerCancelRequest")
_FORCED_ORDERS = {
    "CreateByLiq": "Liquidation",
    "CreateByTakeOver_PassThrough": "Liquidation",
    "CreateByAdl_PassThrough": "Auto-deleveraging",
    "CreateBySettle": "Settlement",
    "CreateByAdminClosing": "Closed by Bybit",
}
_FORCED_TRADES = {"BustTrade": "Liquidation", "AdlTrade": "Auto-deleveraging"} | dict.fromkeys(
    ("Delivery", "Settle"), "Settlement"
)


def order(rules: InstrumentSpec, row: Any) -> ExecutionReport | None:
    """None for a market order by value that is still trading: it has no quantity yet."""
    _check_symbol(rules, row)
    executed, quantity = amount(row["cumExecQty"] or 0), amount(row["qty"])
    trigger = optional(amount, row.get("triggerPrice"))
    status, reason = _status(row)
    if row.get("marketUnit") == "quoteCoin" and row["orderType"] == "Market":
        if status is Status.OPEN and not trigger:
            return None
        estimate = quantity / trigger // rules.step * rules.step if trigger and rules.step else ZERO
        quantity = estimate if status is Status.OPEN or not executed else executed
        if executed and status is Status.EXPIRED:  # What is left buys less than one step.
            status, reason = Status.FILLED, ""
    price = optional(amount, row["price"]) if row["orderType"] == "Limit" else None
    side = _SIDES[row["side"]]
    if trigger and _takes_profit_on_spot(rules, row, side, trigger):
        way = "rise" if side is Side.SELL else "fall"
        reason = (
            reason or f"It is a take-profit: it waits for the price to {way} to {plain(trigger)}"
        )
        nearest = max if side is Side.SELL else min  # It trades no sooner than a limit there would.
        price, trigger = nearest(trigger, price or trigger), None
    in_force = row.get("timeInForce") if row["orderType"] == "Limit" else None
    forced = _FORCED_ORDERS.get(row.get("createType"), "")
    return ExecutionReport(
        terms=Terms(
            symbol=rules.symbol,
            side=side,
            type=OrderType.having(price is not None, bool(trigger)),
            quantity=quantity or executed,  # Zero is "the whole position".
            price=price,
            stop_price=trigger,
            time_in_force=_TIMES_IN_FORCE.get(str(in_force), TimeInForce.GTC) if price else None,
            post_only=in_force == "PostOnly",
            reduce_only=True in (row.get("reduceOnly"), row.get("closeOnTrigger")),
        ),
        venue_order_id=name(row["orderId"]),
        client_order_id=optional(name, row["orderLinkId"]) or "",
        status=status,
        executed=executed,
        time=optional(from_ms, row["updatedTime"]),
        created_at=optional(from_ms, row["createdTime"]),
        reason=reason or forced,
        forced=bool(forced),
        raw=evidence(row),
    )


def _status(row: Any) -> tuple[Status, str]:
    """Bybit calls every end "cancelled", whoever caused it."""
    word, ended_by, why = name(row["orderStatus"]), row.get("cancelType"), row.get("rejectReason")
    status = _STATUSES.get(word, Status.UNKNOWN)
    if status is Status.UNKNOWN:
        return status, f"Unknown status {word}"
    if status in (Status.OPEN, Status.FILLED):
        return status, ""  # Its reason may be that of a cancel that came too late.
    if why == "EC_PostOnlyWillTakeLiquidity":
        return Status.REJECTED, "It is post-only, and would have traded at once"
    reason = text(", ".join(each for each in (ended_by, why) if each not in _SAYS_NOTHING))
    was_asked = ended_by == "CancelByUser" or word == "Deactivated"
    is_immediate = row.get("timeInForce") in _TIMES_IN_FORCE and not was_asked
    if status is Status.REJECTED:  # With fills, it was taken and then ended.
        return Status.EXPIRED if optional(amount, row["cumExecQty"]) else status, reason
    return Status.EXPIRED if reason or is_immediate else status, reason


def _takes_profit_on_spot(rules: InstrumentSpec, row: Any, side: Side, trigger: Decimal) -> bool:
    """A spot trigger waits for whichever way the price had to go when it was placed."""
    then = optional(amount, row.get("basePrice") or row.get("lastPriceOnCreated"))
    return not rules.perpetual and then is not None and side.sign * (trigger - then) < 0


def open_kind(reply: Any) -> str:
    """The `orderFilter` of the one spot order in a list. Empty if it has ended."""
    for row in rows(reply["list"]):
        if row["orderStatus"] == "Untriggered":
            return "StopOrder" if row["stopOrderType"] == "Stop" else name(row["stopOrderType"])
        if _status(row)[0] is Status.OPEN:
            return "Order"
    return ""


def is_trade(row: Any) -> bool:
    """Funding is listed among them."""
    return row["execType"] != "Funding"


def may_realize(rules: InstrumentSpec, row: Any) -> bool:
    """Whether a trade has a result, which only the stream and the transaction log tell."""
    closed = row.get("closedSize")
    return rules.perpetual and (closed in (None, "") or bool(number(closed)))


def trade(rules: InstrumentSpec, row: Any, realized: Decimal = ZERO) -> Fill:
    _check_symbol(rules, row)
    side, fee = _SIDES[row["side"]], number(row["execFee"])
    # On spot, a fee is taken from what is received, and a rebate is paid in what was given.
    is_in_base = not rules.perpetual and (side is Side.BUY) == (fee >= 0)
    usual_asset = rules.base if is_in_base else rules.quote
    facts = Trade(
        venue_order_id=name(row["orderId"]),
        trade_id=name(row["execId"]),
        side=side,
        quantity=amount(row["execQty"]),
        price=amount(row["execPrice"]),
        fee=fee,
        fee_asset=name(row.get("feeCurrency") or usual_asset) if fee else "",
        time=from_ms(row["execTime"]),
    )
    if rules.perpetual:
        return perpetual_fill(rules, row, realized, rules.quote, **facts)
    return spot_fill(rules, row, **facts)


def forced_order(rules: InstrumentSpec, listed: Sequence[Any]) -> ExecutionReport | None:
    """Bybit closes some positions with trades that belong to no order, as at a delisting."""
    if not listed or not (reason := _FORCED_TRADES.get(listed[0]["execType"])):
        return None
    fills = [trade(rules, row) for row in listed]
    quantity = sum((fill.quantity for fill in fills), ZERO)
    return ExecutionReport(
        terms=Terms(rules.symbol, fills[0].side, OrderType.MARKET, quantity, reduce_only=True),
        venue_order_id=fills[0].venue_order_id,
        client_order_id="",
        status=Status.FILLED,
        executed=quantity,
        time=max(fill.time for fill in fills),
        created_at=min(fill.time for fill in fills),
        reason=reason,
        forced=True,
        raw=evidence(listed[0]),
    )


def _check_symbol(rules: InstrumentSpec, row: Any) -> None:
    if row["symbol"] != rules.venue_symbol:
        raise ValueError("it is about another symbol")
