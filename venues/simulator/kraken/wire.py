"""The simulator's records in the shapes of Kraken's REST API."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import orjson

from venues.simulator.records import Entry, Order, Trade
from venues.types import ZERO, ActivityKind, InstrumentSpec, OrderType, Status, TimeInForce, plain

# Old assets have an id that is not their name, and two have a name that nobody else uses.
_ALTNAMES = {"BTC": "XBT", "DOGE": "XDG"}
_OLD_COINS = ("BTC", "DOGE", "ETH", "LTC", "XRP")
_OLD_CASH = ("USD", "EUR", "GBP", "CAD", "JPY")
ORDER_TYPES = {
    OrderType.MARKET: "market",
    OrderType.LIMIT: "limit",
    OrderType.STOP: "stop-loss",
    OrderType.STOP_LIMIT: "stop-loss-limit",
}


def altname(asset: str) -> str:
    coin, dot, suffix = asset.partition(".")
    return _ALTNAMES.get(coin, coin) + dot + suffix


def asset_id(asset: str) -> str:
    prefix = "X" if asset in _OLD_COINS else "Z" if asset in _OLD_CASH else ""
    return prefix + altname(asset)


def pair_id(rules: InstrumentSpec) -> str:
    is_old = {rules.base, rules.quote} <= {*_OLD_COINS, *_OLD_CASH} - {"DOGE"}
    return asset_id(rules.base) + asset_id(rules.quote) if is_old else rules.venue_symbol


def txid(letter: str, serial: int) -> str:
    return f"{letter}SIMUL-{serial // 10**6:05d}-{serial % 10**6:06d}"


def serial_in(txid: str) -> int:
    """Zero for an id that this venue would not give."""
    digits = txid[7:].replace("-", "")
    return int(digits) if txid.startswith("OSIMUL-") and digits.isdecimal() else 0


def digits(number: Decimal | None, places: int = 5) -> str:
    """With at least that many decimals, and never rounded."""
    whole, _, fraction = plain(number or ZERO).partition(".")
    return f"{whole}.{fraction.ljust(places, '0')}"


def seconds(time_ms: int) -> orjson.Fragment:
    return orjson.Fragment(f"{time_ms // 1000}.{time_ms % 1000:03d}")


def client_id(order: Order) -> str:
    """The website gives its orders none."""
    return "" if order.client_id.startswith("web_") else order.client_id


def ending(order: Order) -> tuple[str, str]:
    """The status of an order that ended unfilled, and the reason. Most ends are "canceled"."""
    if order.status is Status.REJECTED:
        return "canceled", "Post only order"
    if order.status is Status.CANCELED:
        return "canceled", "User requested"
    if order.terms.time_in_force in (TimeInForce.IOC, TimeInForce.FOK):
        return "canceled", "Immediate or cancel"
    return "expired", "Order expired"


def fee_in_quote(trade: Trade) -> Decimal:
    """Only the ledger tells that a fee was taken in the base asset."""
    return trade.fee * (trade.price if trade.symbol.startswith(f"{trade.fee_asset}/") else 1)


def order_row(rules: InstrumentSpec, order: Order, trades: list[Trade]) -> dict[str, Any]:
    terms, kind = order.terms, ORDER_TYPES[order.terms.type]
    first = terms.stop_price or terms.price
    summary = f"{terms.side} {digits(terms.quantity, 8)} {rules.venue_symbol} @ "
    row = {
        "refid": None,
        "userref": None if client_id(order) else 0,
        "status": "open",
        "opentm": seconds(order.created_ms),
        "starttm": 0,
        "expiretm": 0,
        "descr": {
            "pair": rules.venue_symbol,
            "aclass": "forex",
            "type": terms.side,
            "ordertype": kind,
            "price": digits(first, 1) if first else "0",
            "price2": digits(terms.price, 1) if terms.price and terms.stop_price else "0",
            "leverage": "none",
            "order": summary + _in_words(order),
            "close": "",
        },
        "vol": digits(terms.quantity, 8),
        "vol_exec": digits(order.executed, 8),
        "cost": digits(order.value),
        "fee": digits(sum(map(fee_in_quote, trades), ZERO)),
        "price": digits(round(order.value / (order.executed or 1), 5)),
        "stopprice": digits(terms.stop_price if order.triggered_ms else None),
        "limitprice": digits(terms.price if order.triggered_ms else None),
        "misc": "stopped" if order.triggered_ms else "",
        "oflags": "post," * terms.post_only + order.notes["fee"],
        "time_in_force": (terms.time_in_force or "gtc").lower(),
    }
    if client_id(order):
        row["cl_ord_id"] = order.client_id
    if not order.is_open:
        status, reason = ("closed", None) if order.status is Status.FILLED else ending(order)
        row |= {"status": status, "reason": reason, "closetm": seconds(order.updated_ms)}
    return row


def _in_words(order: Order) -> str:
    terms = order.terms
    stop = [f"stop loss {digits(terms.stop_price, 1)}"] if terms.stop_price else []
    limit = [f"limit {digits(terms.price, 1)}"] if terms.price else []
    return " -> ".join(stop + limit) or "market"


def trade_row(rules: InstrumentSpec, order: Order, parts: list[Trade]) -> dict[str, Any]:
    """Several parts are one taker's fills, told as one."""
    first, quantity = parts[0], sum((each.quantity for each in parts), ZERO)
    cost = sum((each.quantity * each.price for each in parts), ZERO)
    return {
        "ordertxid": txid("O", first.order_serial),
        "postxid": txid("T", 0),
        "pair": pair_id(rules),
        "aclass": "forex",
        "time": seconds(first.time_ms),
        "type": first.side,
        "ordertype": ORDER_TYPES[order.terms.type],
        "price": digits(first.price if len(parts) == 1 else round(cost / quantity, 5)),
        "cost": digits(cost),
        "fee": digits(sum(map(fee_in_quote, parts), ZERO)),
        "vol": digits(quantity, 8),
        "margin": "0.00000",
        "leverage": "0",
        "misc": "",
        "trade_id": first.number,
        "maker": first.is_maker,
    }


def ledger_rows(record: Trade | Entry) -> Iterable[tuple[str, dict[str, Any]]]:
    """One for each asset that moved, without the balance after it."""
    kind, subtype = ("trade", "tradespot") if isinstance(record, Trade) else _entry_type(record)
    for place, (asset, change) in enumerate(record.movements.items()):
        fee = record.fee if isinstance(record, Trade) and asset == record.fee_asset else ZERO
        yield (
            txid("L", 10 * record.serial + place),
            {
                "refid": txid("T" if kind == "trade" else "F", record.serial),
                "time": seconds(record.time_ms),
                "type": kind,
                "subtype": subtype,
                "aclass": "currency",
                "asset": asset_id(asset),
                "amount": digits(change + fee, 4),
                "fee": digits(fee, 4),
            },
        )


def _entry_type(entry: Entry) -> tuple[str, str]:
    arrives = sum(entry.movements.values()) > 0
    if entry.kind is ActivityKind.REWARD:
        return "staking", ""
    if entry.kind is ActivityKind.CONVERSION:
        return "earn", "allocation"
    if entry.notes.get("between_wallets"):
        return "transfer", "spotfromfutures" if arrives else "spottofutures"
    return "deposit" if arrives else "withdrawal", ""
