"""Orders, stops, fills and bills as OKX words them. Every value is text, and "" stands for none.

One order of the exchange is two things here: a stop, and the order that it makes on triggering.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from venues.simulator.records import Entry, Order, Trade
from venues.types import ZERO, ActivityKind, InstrumentSpec, Side, Status, TimeInForce, plain

type Row = dict[str, Any]

# Ids are too long for a float.
ORDER_IDS, STOP_IDS, BILL_IDS = 2 * 10**18, 3 * 10**18, 4 * 10**18
_CATEGORIES = {"liquidation": "full_liquidation", "adl": "adl"}
_FORCED_BILLS = {"liquidation": ("5", 106), "adl": ("9", 127)}  # A sale's subtype is one more.


def order_id(order: Order) -> str:
    return str(ORDER_IDS + order.serial)


def stop_id(order: Order) -> str:
    return str(STOP_IDS + order.serial)


def is_stop(order: Order) -> bool:
    return order.terms.stop_price is not None


def stop_state(order: Order) -> str:
    """A stop that cannot make its market order fails, and leaves no order."""
    is_unmade = order.awaits_trigger or not (order.terms.price or order.executed)
    if not is_unmade:
        return "effective"
    return {Status.OPEN: "live", Status.CANCELED: "canceled"}.get(order.status, "order_failed")


def is_on_the_book(order: Order) -> bool:
    """Or has been."""
    return not is_stop(order) or stop_state(order) == "effective"


def size(rules: InstrumentSpec, quantity: Decimal) -> str:
    return plain(quantity / rules.contract_size)


def instrument(rules: InstrumentSpec) -> Row:
    return {"instType": "SWAP" if rules.perpetual else "SPOT", "instId": rules.venue_symbol}


def order_row(rules: InstrumentSpec, order: Order, trades: Sequence[Trade]) -> Row:
    terms, last = order.terms, trades[-1] if trades else None
    in_force = terms.time_in_force or TimeInForce.GTC
    limit_type = "limit" if in_force is TimeInForce.GTC else in_force.lower()
    state = {Status.FILLED: "filled", Status.OPEN: "partially_filled" if trades else "live"}
    received = rules.base if terms.side is Side.BUY and not rules.perpetual else rules.quote
    return {
        **_terms(rules, order),
        "ordId": order_id(order),
        "clOrdId": "" if is_stop(order) else order.client_id,
        "algoId": stop_id(order) if is_stop(order) else "",
        "algoClOrdId": order.client_id if is_stop(order) else "",
        "source": {"conditional": "7", "trigger": "6"}[stop_kind(order)] if is_stop(order) else "",
        "ordType": "post_only" if terms.post_only else limit_type if terms.price else "market",
        "px": plain(terms.price) if terms.price else "",
        "state": state.get(order.status, "canceled"),
        "cancelSource": "" if order.status in state else _cancel_source(order),
        "category": _CATEGORIES.get(order.origin, "normal"),
        "accFillSz": size(rules, order.executed),
        "avgPx": plain(order.value / order.executed) if order.executed else "",
        "fillSz": size(rules, last.quantity) if last else "0",
        "fillPx": plain(last.price) if last else "",
        "fillTime": str(last.time_ms) if last else "",
        "tradeId": "0" if order.origin in _CATEGORIES else str(last.number) if last else "",
        "fee": plain(-sum((each.fee for each in trades), ZERO)),
        "feeCcy": received,
        "pnl": plain(sum((each.realized for each in trades), ZERO)),
        "cTime": str(order.triggered_ms or order.created_ms),
        "uTime": str(order.updated_ms),
    }


def order_update(row: Row, trade: Trade | None) -> Row:
    """On the stream, the fields of the last fill speak of this update alone."""
    if not trade:
        unfilled = dict.fromkeys(("fillPx", "fillTime", "tradeId", "fillFeeCcy", "execType"), "")
        return {**row, **unfilled, "fillSz": "0", "fillFee": "0", "fillPnl": "0"}
    return {
        **row,
        "fillFee": plain(-trade.fee),
        "fillFeeCcy": trade.fee_asset,
        "fillPnl": plain(trade.realized),
        "execType": "M" if trade.is_maker else "T",
    }


def stop_kind(order: Order) -> str:
    return order.notes.get("kind", "conditional")


def stop_row(rules: InstrumentSpec, order: Order) -> Row:
    state, terms = stop_state(order), order.terms
    made = [order_id(order)] if state == "effective" else []
    levels = plain(terms.stop_price or ZERO), plain(terms.price or Decimal(-1))
    fields = ("slTriggerPx", "slOrdPx", "triggerPx", "ordPx", "tpTriggerPx", "tpOrdPx")
    named = fields[:2] if stop_kind(order) == "conditional" else fields[2:4]
    return {
        **_terms(rules, order),
        **dict.fromkeys((*fields, "clOrdId", "closeFraction"), ""),
        **dict(zip(named, levels, strict=True)),
        "algoId": stop_id(order),
        "algoClOrdId": order.client_id,
        "ordType": stop_kind(order),
        "state": state,
        "failCode": "51008" if state == "order_failed" else "",
        "ordId": "".join(made),
        "ordIdList": made,
        "actualSz": size(rules, terms.quantity) if made else "0",
        "triggerTime": str(order.triggered_ms or ""),
        "cTime": str(order.created_ms),
        "uTime": str(order.triggered_ms or order.updated_ms),
    }


def fill_row(rules: InstrumentSpec, order: Order, trade: Trade) -> Row:
    """The trade ids of the venue's own orders are negative."""
    subtype = _FORCED_BILLS.get(order.origin, ("2", 1))[1] + (trade.side is Side.SELL)
    return {
        **instrument(rules),
        "billId": bill_id(trade),
        "subType": str(subtype),
        "tradeId": str(-trade.number if order.origin in _CATEGORIES else trade.number),
        "ordId": order_id(order),
        "clOrdId": "" if is_stop(order) else order.client_id,
        "side": trade.side,
        "posSide": "net",
        "execType": "M" if trade.is_maker else "T",
        "fillSz": size(rules, trade.quantity),
        "fillPx": plain(trade.price),
        "fillPnl": plain(trade.realized),
        "fee": plain(-trade.fee),
        "feeCcy": trade.fee_asset,
        "fillTime": str(trade.time_ms),
        "ts": str(trade.time_ms),
    }


def bill_id(record: Trade | Entry, place: int = 0) -> str:
    return str(BILL_IDS + 10 * record.serial + place)


def trade_bills(rules: InstrumentSpec, order: Order, trade: Trade) -> list[Row]:
    fill = fill_row(rules, order, trade)
    shared = {field: fill[field] for field in ("subType", "tradeId", "ordId", "clOrdId")}
    shared |= {**instrument(rules), "type": _FORCED_BILLS.get(order.origin, ("2", 1))[0]}
    assets = [rules.quote] if rules.perpetual else [rules.quote, rules.base]
    return [_bill(trade, place, asset) | shared for place, asset in enumerate(assets)]


def entry_bills(rules: InstrumentSpec | None, entry: Entry) -> list[Row]:
    bills = []
    for place, (asset, change) in enumerate(entry.movements.items()):
        kind, subtype = {
            ActivityKind.TRANSFER: ("1", "11" if change > 0 else "12"),
            ActivityKind.FUNDING: ("8", "174" if change > 0 else "173"),
            ActivityKind.REWARD: ("381", "381"),
        }.get(entry.kind, ("10", "108"))
        about = instrument(rules) if rules else {}
        bills.append(_bill(entry, place, asset) | {"type": kind, "subType": subtype, **about})
    return bills


def _bill(record: Trade | Entry, place: int, asset: str) -> Row:
    return {
        **dict.fromkeys(("instType", "instId", "ordId", "tradeId", "notes"), ""),
        "billId": bill_id(record, place),
        "ccy": asset,
        "balChg": plain(record.movements[asset]),
        "posBalChg": "0",
        "ts": str(record.time_ms),
    }


def _terms(rules: InstrumentSpec, order: Order) -> Row:
    terms, spend = order.terms, order.notes.get("spend")
    is_spot_market = not (rules.perpetual or terms.price)
    return {
        **instrument(rules),
        "side": terms.side,
        "posSide": "net",
        "tdMode": "cross" if rules.perpetual else "cash",
        "sz": spend or size(rules, terms.quantity),
        "tgtCcy": "quote_ccy" if spend else "base_ccy" if is_spot_market else "",
        "reduceOnly": "true" if terms.reduce_only else "false",
        "tag": "",
    }


def _cancel_source(order: Order) -> str:
    terms = order.terms
    if order.status is not Status.EXPIRED:
        return "31" if order.status is Status.REJECTED else "1"
    if order.notes.get("liquidated"):
        return "3"
    immediate = {TimeInForce.FOK: "13", TimeInForce.IOC: "14"}
    return immediate.get(terms.time_in_force or TimeInForce.GTC, "22" if terms.reduce_only else "0")
