"""Orders, trades and the wallet's entries in Bybit's words."""

import uuid
from decimal import Decimal
from typing import Any

from venues.simulator.bybit.markets import category_of
from venues.simulator.records import Entry, Order, Trade
from venues.types import ZERO, ActivityKind, InstrumentSpec, Side, Status, TimeInForce, plain

_FIRST_ID = 2 * 10**18
# By an order's origin: its createType, its trades' execType, and their type in the log.
_FORCED = {
    "liquidation": ("CreateByTakeOver_PassThrough", "BustTrade", "LIQUIDATION"),
    "adl": ("CreateByAdl_PassThrough", "AdlTrade", "ADL"),
}
_ORDINARY = ("CreateByUser", "Trade", "TRADE")
_ENTRY_TYPES = {
    ActivityKind.FUNDING: "SETTLEMENT",
    ActivityKind.REWARD: "AIRDROP",
    ActivityKind.FEE: "LIQUIDATION",
}


def order_id(order: Order) -> str:
    """Spot has long numbers, and perpetuals have UUIDs."""
    number = _FIRST_ID + order.serial
    is_spot = category_of(order.terms.symbol) == "spot"
    return str(number if is_spot else uuid.UUID(int=number))


def serial_of(venue_id: str) -> int:
    digits = venue_id.replace("-", "")
    try:
        return int(digits, 10 if digits == venue_id else 16) - _FIRST_ID
    except ValueError:
        return 0


def trigger_of(order: Order) -> Decimal | None:
    """A take-profit rests in the exchange as a limit order, with its trigger in the notes."""
    return Decimal(order.notes["trigger"]) if "trigger" in order.notes else order.terms.stop_price


def is_untriggered(order: Order) -> bool:
    return order.awaits_trigger or ("trigger" in order.notes and not order.executed)


def filter_of(order: Order) -> str:
    """The `orderFilter` that finds it now."""
    return order.notes.get("filter", "StopOrder") if is_untriggered(order) else "Order"


def status_of(order: Order) -> str:
    if order.is_open:
        if is_untriggered(order):
            return "Untriggered"
        return "PartiallyFilled" if order.executed else "New"
    if order.status is Status.FILLED:
        has_change = Decimal(order.notes.get("value", 0)) > order.value
        return "PartiallyFilledCanceled" if has_change else "Filled"
    if is_untriggered(order):
        return "Deactivated"
    is_spot = category_of(order.terms.symbol) == "spot"
    return "PartiallyFilledCanceled" if order.executed and is_spot else "Cancelled"


def _ending(order: Order) -> tuple[str, str]:
    """Its cancelType and rejectReason."""
    terms = order.terms
    if order.status is Status.CANCELED:
        return "CancelByUser", "EC_PerCancelRequest"
    if order.status is Status.REJECTED:
        return "UNKNOWN", "EC_PostOnlyWillTakeLiquidity"
    if order.status is not Status.EXPIRED:
        return "UNKNOWN", "EC_NoError"
    if order.notes.get("liquidated"):
        return "CancelAllBeforeLiq", "EC_PerCancelRequest"
    if terms.time_in_force in (TimeInForce.IOC, TimeInForce.FOK):
        return "UNKNOWN", "EC_NoImmediateQtyToFill"
    return "CancelByReduceOnly" if terms.reduce_only else "CancelByAdmin", "EC_PerCancelRequest"


def _shared(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    """What an order's row and its trades' rows have in common."""
    is_market = order.terms.price is None or order.notes.get("at_market")
    stop_type = "tpslOrder" if order.notes.get("filter") == "tpslOrder" else "Stop"
    unit = "quoteCoin" if "value" in order.notes else "baseCoin"
    row = {
        "symbol": rules.venue_symbol,
        "orderId": order_id(order),
        "orderLinkId": order.client_id,
        "side": order.terms.side.title(),
        "orderType": "Market" if is_market else "Limit",
        "stopOrderType": stop_type if trigger_of(order) else "",
        "marketUnit": unit if is_market and not rules.perpetual else "",
        "isLeverage": "0",
    }
    if rules.perpetual:
        row["createType"] = _FORCED.get(order.origin, _ORDINARY)[0]
    return row


def _price(rules: InstrumentSpec, order: Order) -> str:
    """A market order on a perpetual shows the limit that protects it from slippage."""
    if order.terms.price and not order.notes.get("at_market"):
        return order.notes.get("limit") or plain(order.terms.price)
    if not rules.perpetual or is_untriggered(order):
        return "0"
    return plain(Decimal(order.notes.get("last", 0)) * (100 + 5 * order.terms.side.sign) / 100)


def order_row(rules: InstrumentSpec, order: Order) -> dict[str, Any]:
    terms, trigger, row = order.terms, trigger_of(order), _shared(rules, order)
    cancel_type, reject_reason = _ending(order)
    in_force = "PostOnly" if terms.post_only else terms.time_in_force
    rises = (terms.side is Side.BUY) != ("trigger" in order.notes)
    return row | {
        "price": _price(rules, order),
        "qty": order.notes.get("value") or plain(terms.quantity),
        "timeInForce": "IOC" if row["orderType"] == "Market" else in_force,
        "orderStatus": status_of(order),
        "cancelType": cancel_type,
        "rejectReason": reject_reason,
        "avgPrice": plain(round(order.value / order.executed, 8)) if order.executed else "",
        "leavesQty": plain(order.remaining if order.is_open else ZERO),
        "cumExecQty": plain(order.executed),
        "cumExecValue": plain(order.value),
        "triggerPrice": plain(trigger) if trigger else ("" if rules.perpetual else "0.00"),
        "triggerDirection": (1 if rises else 2) if trigger and rules.perpetual else 0,
        "triggerBy": "LastPrice" if trigger and rules.perpetual else "",
        "lastPriceOnCreated" if rules.perpetual else "basePrice": order.notes.get("last", ""),
        "reduceOnly": terms.reduce_only,
        "closeOnTrigger": False,
        "positionIdx": 0,
        "createdTime": str(order.created_ms),
        "updatedTime": str(order.updated_ms),
    }


def trade_row(rules: InstrumentSpec, order: Order, trade: Trade, left: Decimal) -> dict[str, Any]:
    """Only the stream adds the realized result."""
    by_value = "value" in order.notes
    return _shared(rules, order) | {
        "orderPrice": _price(rules, order),
        "orderQty": plain(ZERO if by_value else order.terms.quantity),
        "leavesQty": plain(ZERO if by_value else left),
        "execId": str(trade.number),
        "execType": _FORCED.get(order.origin, _ORDINARY)[1],
        "execPrice": plain(trade.price),
        "execQty": plain(trade.quantity),
        "execValue": plain(trade.quantity * trade.price),
        "execFee": plain(trade.fee),
        "feeCurrency": trade.fee_asset,
        "execTime": str(trade.time_ms),
        "isMaker": trade.is_maker,
        # The exchange keeps no closed size. Without a result, it makes no difference to money.
        "closedSize": plain(trade.quantity if trade.realized else ZERO) if rules.perpetual else "",
        "seq": trade.serial,
    }


def funding_row(rules: InstrumentSpec, entry: Entry) -> dict[str, Any]:
    """Funding stands among the trades, dressed as one."""
    return {
        "symbol": rules.venue_symbol,
        **dict.fromkeys(("orderId", "execId"), str(uuid.UUID(int=entry.serial))),
        "orderLinkId": "",
        "side": "Buy",
        "orderType": "UNKNOWN",
        "execType": "Funding",
        **dict.fromkeys(("execPrice", "execQty", "execValue"), "1"),
        **dict.fromkeys(("orderPrice", "orderQty", "leavesQty", "closedSize"), "0"),
        "execFee": plain(-entry.movements[rules.quote]),
        "feeCurrency": rules.quote,
        "execTime": str(entry.time_ms),
        "isMaker": False,
        "seq": entry.serial,
    }


def _log_row(record: Trade | Entry, asset: str, kind: str, **told: str) -> dict[str, Any]:
    change = record.movements[asset]
    row = {
        "id": f"{record.serial}_{asset}",
        **dict.fromkeys(("symbol", "category", "tradeId", "orderId", "orderLinkId"), ""),
        **dict.fromkeys(("funding", "fee", "qty", "tradePrice"), ""),
        "side": "None",
        "type": kind,
        "currency": asset,
        "change": plain(change),
        "transactionTime": str(record.time_ms),
        **told,
    }
    cash_flow = change - Decimal(row["funding"] or 0) + Decimal(row["fee"] or 0)
    return row | {"cashFlow": plain(cash_flow)}


def log_of_trade(rules: InstrumentSpec, order: Order, trade: Trade) -> list[dict[str, Any]]:
    """A spot trade has a row for each coin."""
    return [
        _log_row(
            trade,
            asset,
            _FORCED.get(order.origin, _ORDINARY)[2],
            symbol=rules.venue_symbol,
            category=category_of(rules.symbol),
            side=trade.side.title(),
            qty=plain(trade.quantity),
            tradePrice=plain(trade.price),
            fee=plain(trade.fee if asset == trade.fee_asset else ZERO),
            tradeId=str(trade.number),
            orderId=order_id(order),
            orderLinkId=order.client_id,
        )
        for asset in ([rules.quote] if rules.perpetual else trade.movements)
    ]


def log_of_entry(rules: InstrumentSpec | None, entry: Entry) -> list[dict[str, Any]]:
    listed = []
    for asset, change in entry.movements.items():
        kind = _ENTRY_TYPES.get(entry.kind, "TRANSFER_IN" if change > 0 else "TRANSFER_OUT")
        told = {"symbol": rules.venue_symbol, "category": "linear"} if rules else {}
        if entry.kind is ActivityKind.FUNDING:
            told |= {"funding": plain(change), "tradeId": str(uuid.UUID(int=entry.serial))}
        listed.append(_log_row(entry, asset, kind, **told))
    return listed
