"""The simulator's records in Binance USD-M's words. Pure functions.

A stop is one record, shown twice: as an algo order, and once triggered as an ordinary order too.
"""

from decimal import Decimal
from typing import Any

from venues.simulator.binance.gateway import digits
from venues.simulator.binance.spot_wire import status
from venues.simulator.records import Entry, Event, Order, Trade
from venues.types import ZERO, ActivityKind, InstrumentSpec, Side

FIRST_ALGO_ID = 1_000_000_000
INCOME_TYPES = {
    ActivityKind.TRANSFER: "TRANSFER",
    ActivityKind.FUNDING: "FUNDING_FEE",
    ActivityKind.REWARD: "COMMISSION_REBATE",
    ActivityKind.FEE: "INSURANCE_CLEAR",
}


def client_id(order: Order) -> str:
    forced = {"liquidation": f"autoclose-{order.created_ms}", "adl": "adl_autoclose"}
    return forced.get(order.origin, order.client_id)


def _shared(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    terms = order.terms
    return {
        "symbol": rules.venue_symbol,
        "side": terms.side.upper(),
        "positionSide": "BOTH",
        "price": digits(terms.price),
        "timeInForce": "GTX" if terms.post_only else terms.time_in_force or "GTC",
        "reduceOnly": terms.reduce_only,
        "closePosition": False,
        "workingType": "CONTRACT_PRICE",
        "updateTime": order.updated_ms,
    }


def _average(order: Order) -> str:
    return digits(order.executed and order.value / order.executed)


def answered(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    """The reply to a new order or a cancel."""
    kind = "LIMIT" if order.terms.price else "MARKET"
    return {
        **_shared(rules, order),
        "orderId": order.number,
        "clientOrderId": client_id(order),
        "status": status(order),
        "origQty": digits(order.terms.quantity),
        "executedQty": digits(order.executed),
        "type": kind,
        "origType": kind,
        "stopPrice": "0",
    }


def queried(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    return {
        **answered(rules, order),
        "avgPrice": _average(order),
        "cumQuote": digits(order.value),
        "time": order.triggered_ms or order.created_ms,
    }


def algo(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    has_triggered = not order.awaits_trigger
    after_trigger = "TRIGGERED" if order.is_open else "FINISHED"
    return {
        **_shared(rules, order),
        "algoId": FIRST_ALGO_ID + order.serial,
        "clientAlgoId": order.client_id,
        "algoType": "CONDITIONAL",
        "orderType": "STOP" if order.terms.price else "STOP_MARKET",
        "quantity": digits(order.terms.quantity),
        "algoStatus": after_trigger if has_triggered else status(order),
        "actualOrderId": str(order.number) if has_triggered else "",
        "actualPrice": _average(order),
        "triggerPrice": digits(order.terms.stop_price),
        "createTime": order.created_ms,
        "triggerTime": order.triggered_ms or 0,
    }


def traded(rules: InstrumentSpec, trade: Trade) -> dict[str, Any]:
    return {
        "symbol": rules.venue_symbol,
        "id": trade.number,
        "orderId": trade.order_number,
        "side": trade.side.upper(),
        "positionSide": "BOTH",
        "price": digits(trade.price),
        "qty": digits(trade.quantity),
        "quoteQty": digits(trade.quantity * trade.price),
        "realizedPnl": digits(trade.realized),
        "marginAsset": trade.fee_asset,
        "commission": digits(trade.fee),
        "commissionAsset": trade.fee_asset,
        "buyer": trade.side is Side.BUY,
        "maker": trade.is_maker,
        "time": trade.time_ms,
    }


def incomes(record: Trade | Entry) -> list[dict[str, Any]]:
    changes: list[tuple[str, str, Decimal]]
    if isinstance(record, Trade):
        asset = record.fee_asset
        changes = [("REALIZED_PNL", asset, record.realized), ("COMMISSION", asset, -record.fee)]
    else:
        changes = [(INCOME_TYPES[record.kind], *each) for each in record.movements.items()]
    return [
        {
            "symbol": record.symbol.replace("/", ""),
            "incomeType": kind,
            "income": digits(change),
            "asset": asset,
            "info": kind,
            "time": record.time_ms,
            "tranId": record.serial,
            "tradeId": str(record.number) if isinstance(record, Trade) else "",
        }
        for kind, asset, change in changes
        if change
    ]


def order_events(
    rules: InstrumentSpec, event: Event, order: Order, trade: Trade | None
) -> list[Any]:
    """A fill is told twice, and a stop's own end after that of its order."""
    events = []
    if not order.awaits_trigger:
        update = _order_update(rules, event, order, trade)
        events.append(_event("ORDER_TRADE_UPDATE", order, {"o": update}))
        if trade:
            events.append(_event("TRADE_LITE", order, {key: update[key] for key in "sqpmcSLlti"}))
    if order.terms.stop_price:
        update = _algo_update(algo(rules, order))
        if event is Event.TRIGGERED:
            triggering = {**update, "X": "TRIGGERING", "ai": ""}
            events.insert(0, _event("ALGO_UPDATE", order, {"o": triggering}))
        if event is not Event.TRADED or not order.is_open:
            events.append(_event("ALGO_UPDATE", order, {"o": update}))
    return events


def _event(kind: str, order: Order, body: dict[str, Any]) -> dict[str, Any]:
    return {"e": kind, "E": order.updated_ms, "T": order.updated_ms, **body}


def _letters(row: dict[str, Any], **names: str) -> dict[str, Any]:
    shared = {"s": "symbol", "S": "side", "ps": "positionSide", "f": "timeInForce", "p": "price"}
    shared |= {"R": "reduceOnly", "cp": "closePosition", "wt": "workingType"}
    return {letter: row[name] for letter, name in (shared | names).items()}


def _algo_update(row: dict[str, Any]) -> dict[str, Any]:
    ids = {"aid": "algoId", "caid": "clientAlgoId", "ai": "actualOrderId", "at": "algoType"}
    return _letters(row, **ids, o="orderType", q="quantity", X="algoStatus", tp="triggerPrice")


def _order_update(
    rules: InstrumentSpec, event: Event, order: Order, trade: Trade | None
) -> dict[str, Any]:
    execution = "CALCULATED" if order.origin == "liquidation" else "TRADE"
    names = {"i": "orderId", "c": "clientOrderId", "o": "type", "ot": "origType", "q": "origQty"}
    names |= {"ap": "avgPrice", "sp": "stopPrice", "X": "status", "z": "executedQty"}
    return {
        **_letters(queried(rules, order), **names, T="updateTime"),
        "x": {Event.TRADED: execution, Event.CLOSED: status(order)}.get(event, "NEW"),
        "l": digits(trade.quantity if trade else ZERO),
        "L": digits(trade.price if trade else ZERO),
        "n": digits(trade.fee if trade else ZERO),
        "N": trade.fee_asset if trade else rules.quote,
        "t": trade.number if trade else 0,
        "m": bool(trade and trade.is_maker),
        "rp": digits(trade.realized if trade else ZERO),
        "er": "5" if order.notes.get("liquidated") else "0",
    }
