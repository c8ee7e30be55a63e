"""The simulator's records in Binance Spot's words. Pure functions."""

from collections.abc import Iterable
from typing import Any

from venues.simulator.binance.gateway import digits
from venues.simulator.records import Event, Order, Trade, Wallet
from venues.types import ZERO, InstrumentSpec, OrderType, Side, Status

_TYPES = {OrderType.STOP: "STOP_LOSS", OrderType.STOP_LIMIT: "STOP_LOSS_LIMIT"}


def status(order: Order) -> str:
    if order.is_open:
        return "PARTIALLY_FILLED" if order.executed else "NEW"
    return order.status.upper()


def client_id(order: Order) -> str:
    """A cancel overwrites the id."""
    return order.notes.get("cancel_id", order.client_id)


def _type(order: Order) -> str:
    terms = order.terms
    return "LIMIT_MAKER" if terms.post_only else _TYPES.get(terms.type, terms.type.upper())


def _working_ms(order: Order) -> int:
    return -1 if order.awaits_trigger else order.triggered_ms or order.created_ms


def _list_id(order: Order) -> int:
    return min(order.serial, order.notes.get("partner", -1))


def _expiry(order: Order, field: str) -> dict[str, str]:
    is_told = order.status is Status.EXPIRED and "expiry" in order.notes
    return {field: order.notes["expiry"]} if is_told else {}


def _ids(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    return {
        "symbol": rules.venue_symbol,
        "orderId": order.number,
        "orderListId": _list_id(order),
        "clientOrderId": client_id(order),
    }


def _state(order: Order) -> dict[str, Any]:
    terms = order.terms
    return {
        "price": digits(terms.price),
        "origQty": digits(terms.quantity),
        "executedQty": digits(order.executed),
        "origQuoteOrderQty": digits(ZERO),
        "cummulativeQuoteQty": digits(order.value),
        "status": status(order),
        "timeInForce": terms.time_in_force or "GTC",
        "type": _type(order),
        "side": terms.side.upper(),
        "selfTradePreventionMode": "NONE",
        **({"stopPrice": digits(terms.stop_price)} if terms.stop_price else {}),
        **_expiry(order, "expiryReason"),
    }


def placed(
    rules: InstrumentSpec, order: Order, trades: Iterable[Trade], detail: str
) -> dict[str, Any]:
    row = {**_ids(rules, order), "transactTime": order.created_ms}
    if detail != "ACK":
        row |= {**_state(order), "workingTime": _working_ms(order)}
    if detail == "FULL":
        row["fills"] = [{**_amounts(trade), "tradeId": trade.number} for trade in trades]
    return row


def cancelled(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    ids = {**_ids(rules, order), "origClientOrderId": order.client_id}
    return {**ids, "transactTime": order.updated_ms, **_state(order)}


def order_list(rules: InstrumentSpec, reports: list[dict[str, Any]]) -> dict[str, Any]:
    """The reply about an OCO, around those about its orders."""
    is_done = all(each["status"] != "NEW" for each in reports)
    ids = ("symbol", "orderId", "clientOrderId")
    return {
        "orderListId": reports[0]["orderListId"],
        "contingencyType": "OCO",
        "listStatusType": "ALL_DONE" if is_done else "EXEC_STARTED",
        "listOrderStatus": "ALL_DONE" if is_done else "EXECUTING",
        "listClientOrderId": f"list{reports[0]['orderListId']}",
        "transactionTime": reports[0]["transactTime"],
        "symbol": rules.venue_symbol,
        "orders": [{name: each[name] for name in ids} for each in reports],
        "orderReports": reports,
    }


def queried(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    return {
        **_ids(rules, order),
        **_state(order),
        "stopPrice": digits(order.terms.stop_price),
        "icebergQty": digits(ZERO),
        "time": order.created_ms,
        "updateTime": order.updated_ms,
        "isWorking": not order.awaits_trigger,
        "workingTime": _working_ms(order),
    }


def _amounts(trade: Trade) -> dict[str, str]:
    return {
        "price": digits(trade.price),
        "qty": digits(trade.quantity),
        "commission": digits(trade.fee),
        "commissionAsset": trade.fee_asset,
    }


def traded(rules: InstrumentSpec, trade: Trade) -> dict[str, Any]:
    return {
        "symbol": rules.venue_symbol,
        "id": trade.number,
        "orderId": trade.order_number,
        "orderListId": -1,
        **_amounts(trade),
        "quoteQty": digits(trade.quantity * trade.price),
        "time": trade.time_ms,
        "isBuyer": trade.side is Side.BUY,
        "isMaker": trade.is_maker,
        "isBestMatch": True,
    }


def balances(wallet: Wallet, assets: Iterable[str]) -> list[tuple[str, str, str]]:
    """Each asset, with what is free and what is locked."""
    return [(each, digits(wallet.free(each)), digits(wallet.locked.get(each))) for each in assets]


def execution_report(
    rules: InstrumentSpec, event: Event, order: Order, trade: Trade | None, execution_id: int
) -> dict[str, Any]:
    terms = order.terms
    kinds = {Event.TRADED: "TRADE", Event.CLOSED: status(order)}
    return {
        "e": "executionReport",
        "E": order.updated_ms,
        "s": rules.venue_symbol,
        "c": client_id(order),
        "S": terms.side.upper(),
        "o": _type(order),
        "f": terms.time_in_force or "GTC",
        "q": digits(terms.quantity),
        "p": digits(terms.price),
        "P": digits(terms.stop_price),
        "F": digits(ZERO),
        "g": _list_id(order),
        "C": order.client_id if order.status is Status.CANCELED else "",
        "x": kinds.get(event, "NEW"),
        "X": status(order),
        "r": "NONE",
        "i": order.number,
        "l": digits(trade.quantity if trade else ZERO),
        "z": digits(order.executed),
        "L": digits(trade.price if trade else ZERO),
        "n": digits(trade.fee) if trade else "0",
        "N": trade.fee_asset if trade else None,
        "T": order.updated_ms,
        "t": trade.number if trade else -1,
        "I": execution_id,
        "w": order.is_open and not order.awaits_trigger,
        "m": bool(trade and trade.is_maker),
        "M": bool(trade),
        "O": order.created_ms,
        "Z": digits(order.value),
        "Y": digits(trade.quantity * trade.price if trade else ZERO),
        "Q": digits(ZERO),
        "V": "NONE",
        **_expiry(order, "eR"),
        **({} if order.awaits_trigger else {"W": _working_ms(order)}),
    }
