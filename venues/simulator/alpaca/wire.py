"""Alpaca's JSON for the simulator's records."""

import zlib
from datetime import timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from venues.alpaca.capabilities import CASH
from venues.payload import from_iso, from_ms, to_ms
from venues.simulator.alpaca.shares import AT_ONCE, WHOLE_ONLY
from venues.simulator.records import Change, Entry, Event, Market, Order, Trade, Wallet
from venues.simulator.routing import Params
from venues.types import ZERO, ActivityKind, Status, plain, position_key

NEW_YORK = ZoneInfo("America/New_York")
_ORDER, _EXECUTION, _EVENT, _SECOND_ROW = "0de40000", "e8ec0000", "e7e00000", "add00000"
_ASSET, _GROUP = "a55e7000", "0c000000"


def order_id(serial: int) -> str:
    return _uuid(_ORDER, serial)


def account_id(number: int) -> str:
    return f"acc00000-0000-4000-8000-{number:012x}"


def serial_of(text: str) -> int:
    """Zero for an id that was not given out."""
    is_ours = len(text) == 36 and text.startswith(order_id(0)[:24]) and text[24:].isdecimal()
    return int(text[24:]) if is_ours else 0


def _uuid(kind: str, serial: int) -> str:
    return f"{kind}-0000-4000-8000-{serial:012d}"


def stamp(time_ms: int) -> str:
    return f"{from_ms(time_ms):%Y-%m-%dT%H:%M:%S.%f}000Z"


def between(params: Params) -> tuple[int, int]:
    """Both ends of `after` and `until` are left out."""
    after, until = params.get("after", "1970-01-01"), params.get("until", "2999-01-01")
    return to_ms(from_iso(after)) + 1, to_ms(from_iso(until)) - 1


def clock(time_ms: int, is_open: bool) -> dict[str, Any]:
    """The market opens and closes when it is told to, whatever the usual hours say."""
    now = from_ms(time_ms).astimezone(NEW_YORK)

    def next_at(hour: int, minute: int) -> str:
        today = now.replace(hour=hour, minute=minute, second=0, microsecond=0)
        return (today + timedelta(days=today <= now)).isoformat()

    hours = {"next_open": next_at(9, 30), "next_close": next_at(16, 0)}
    return {"timestamp": now.isoformat(), "is_open": is_open, **hours}


def asset_id(symbol: str) -> str:
    return _uuid(_ASSET, zlib.crc32(symbol.encode()))


def activity_id(time_ms: int, serial: int, kind: str = _EXECUTION) -> str:
    local = from_ms(time_ms).astimezone(NEW_YORK)
    return f"{local:%Y%m%d%H%M%S}{time_ms % 1000:03d}::{_uuid(kind, serial)}"


def is_held(order: Order) -> bool:
    """An OCO's stop, which the broker keeps back until it triggers."""
    return "oco" in order.notes and order.awaits_trigger


def status(order: Order) -> str:
    if order.is_open:
        usual = "partially_filled" if order.executed else "held" if is_held(order) else "new"
        return order.notes.get("pending") or order.notes.get("waiting") or usual
    if order.notes.get("replaced_by") and order.status is Status.CANCELED:
        return "replaced"
    at_once = order.status is Status.EXPIRED and order.terms.time_in_force in AT_ONCE
    return "canceled" if at_once else str(order.status)


def order(order: Order) -> dict[str, Any]:
    terms, word, changed = order.terms, status(order), stamp(order.updated_ms)
    partner = order.notes.get("partner")
    return {
        "id": order_id(order.serial),
        "client_order_id": order.client_id,
        "created_at": stamp(order.created_ms),
        "submitted_at": stamp(order.created_ms),
        "updated_at": changed,
        **{
            f"{end}_at": changed if word == end else None
            for end in ("filled", "expired", "canceled", "replaced")
        },
        "failed_at": changed if word == "rejected" else None,
        "replaced_by": order.notes["replaced_by"] if word == "replaced" else None,
        "replaces": order.notes.get("replaces"),
        "asset_id": asset_id(terms.symbol),
        "symbol": terms.symbol,
        "asset_class": "us_equity",
        "notional": None,
        "qty": plain(terms.quantity),
        "filled_qty": plain(order.executed),
        "filled_avg_price": plain(round(order.value / order.executed, 6))
        if order.executed
        else None,
        "order_class": "oco" if "oco" in order.notes else "",
        **({"group_id": _uuid(_GROUP, min(order.serial, partner))} if partner else {}),
        "order_type": terms.type,
        "type": terms.type,
        "side": terms.side,
        "time_in_force": (terms.time_in_force or "day").lower(),
        "limit_price": terms.price and plain(terms.price),
        "stop_price": terms.stop_price and plain(terms.stop_price),
        "status": word,
        "extended_hours": False,
        "legs": None,
    }


def update(change: Change) -> list[Any]:
    if not change.order or change.event in (Event.TRIGGERED, Event.RESTATED):
        return []
    body = {"event": status(change.order), "order": order(change.order)}
    if trade := change.trade:
        body |= {
            "event": "partial_fill" if change.order.is_open else "fill",
            "execution_id": _uuid(_EVENT, trade.serial),  # Nothing says that REST has the same.
            "qty": plain(trade.quantity),
            "price": plain(trade.price),
            "position_qty": plain(change.account.wallet.totals[position_key(trade.symbol)]),
        }
    return [
        {"stream": "trade_updates", "data": {**body, "timestamp": stamp(change.order.updated_ms)}}
    ]


def asset(market: Market) -> dict[str, Any]:
    rules = market.rules
    return {
        "id": asset_id(rules.symbol),
        "class": "us_equity",
        "exchange": "NASDAQ",
        "symbol": rules.symbol,
        "name": rules.symbol,
        "status": "active" if market.listed else "inactive",
        "tradable": rules.trading,
        "marginable": True,
        "shortable": True,
        "easy_to_borrow": True,
        "fractionable": rules.symbol not in WHOLE_ONLY,
    }


def position(wallet: Wallet, market: Market) -> dict[str, Any]:
    symbol = market.rules.symbol
    size, entry = wallet.totals[position_key(symbol)], wallet.entry_prices.get(symbol, market.price)
    return {
        "asset_id": asset_id(symbol),
        "symbol": symbol,
        "exchange": "NASDAQ",
        "asset_class": "us_equity",
        "qty": plain(size),
        "qty_available": plain(wallet.free(position_key(symbol))),
        "side": "long" if size > 0 else "short",
        "avg_entry_price": plain(entry),
        "current_price": plain(market.price),
        "cost_basis": plain(size * entry),
        "market_value": plain(size * market.price),
    }


def fill(trade: Trade, order: Order, executed: Decimal) -> dict[str, Any]:
    left = max(order.terms.quantity - executed, ZERO)
    return {
        "id": activity_id(trade.time_ms, trade.serial),
        "activity_type": "FILL",
        "transaction_time": stamp(trade.time_ms),
        "type": "partial_fill" if left else "fill",
        "price": plain(trade.price),
        "qty": plain(trade.quantity),
        "side": "sell_short" if order.notes.get("short") else trade.side,
        "symbol": trade.symbol,
        "leaves_qty": plain(left),
        "cum_qty": plain(executed),
        "order_id": order_id(order.serial),
        "order_status": "partially_filled" if left else "filled",
    }


def entry_rows(entry: Entry) -> list[dict[str, Any]]:
    """A bust has none: it is only among the events."""
    if entry.kind is ActivityKind.BUST:
        return []
    cash = entry.movements.get(CASH, ZERO)
    row = {
        "id": activity_id(entry.time_ms, entry.serial),
        "activity_type": entry.notes.get("type") or _cash_type(entry, cash),
        "date": f"{from_ms(entry.time_ms).astimezone(NEW_YORK):%Y-%m-%d}",
        "created_at": stamp(entry.time_ms),
        "net_amount": plain(cash),
        "status": "executed",
        **({"symbol": entry.symbol} if entry.symbol else {}),
        **entry.notes.get("fields", {}),
    }
    if entry.kind is not ActivityKind.SPLIT:
        return [row]
    old, new = entry.notes["old"], entry.notes["new"]
    words = f"From QTY:{old}, To QTY:{new}"
    second_id = activity_id(entry.time_ms, entry.serial, _SECOND_ROW)
    return [
        {**row, "qty": plain(-Decimal(old)), "description": f"REMOVE, {words}"},
        {**row, "id": second_id, "qty": new, "description": f"ADD, {words}"},
    ]


def _cash_type(entry: Entry, cash: Decimal) -> str:
    if entry.kind is ActivityKind.REWARD:
        return "INT"
    if entry.notes.get("between_wallets"):
        return "JNLC"
    return "CSD" if cash > 0 else "CSW"


def trade_event(record: Trade | Entry, order: Order) -> dict[str, Any]:
    """A fill, or the entry that busts or corrects one."""
    if isinstance(record, Trade):
        kind, fields = "fill", {"qty": plain(record.quantity), "price": plain(record.price)}
    else:
        kind, fields = record.notes["type"], record.notes["fields"]
        fields = {**fields, "previous_id": _uuid(_EXECUTION, record.notes["previous"])}
    return {
        "at": stamp(record.time_ms),
        "executed_at": stamp(record.time_ms),
        "event_id": f"{record.serial:026d}",
        "ref_id": _uuid(_EXECUTION, record.serial),
        "activity_type": "TRD",
        "status": "executed",
        "currency": CASH,
        **fields,
        "details": {
            "execution_type": kind,
            "order_id": order_id(order.serial),
            "client_order_id": order.client_id,
            "symbol": order.terms.symbol,
            "side": order.terms.side,
        },
    }
