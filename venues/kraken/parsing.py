"""Kraken's REST replies as our types. Pure functions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any, Unpack

from venues.fills import Trade, fill_with
from venues.kraken import names
from venues.payload import amount, evidence, from_seconds, name, number, optional, text, whole
from venues.types import (
    ExecutionReport,
    Fill,
    Holdings,
    InstrumentSpec,
    OrderType,
    Side,
    Status,
    Terms,
    TimeInForce,
)
from venues.unreadable import each

ORDER_TYPES = {
    "market": OrderType.MARKET,
    "limit": OrderType.LIMIT,
    "stop-loss": OrderType.STOP,
    "stop-loss-limit": OrderType.STOP_LIMIT,
}
# Those that only an owner places count as the nearest of ours.
_ALL_TYPES = {
    **ORDER_TYPES,
    "settle-position": OrderType.MARKET,
    "iceberg": OrderType.LIMIT,
    **dict.fromkeys(("take-profit", "trailing-stop"), OrderType.STOP),
    **dict.fromkeys(("take-profit-limit", "trailing-stop-limit"), OrderType.STOP_LIMIT),
}
_STATUSES = {
    **dict.fromkeys(("pending", "open"), Status.OPEN),
    **dict.fromkeys(("pending_new", "new", "triggered", "partially_filled"), Status.OPEN),
    **dict.fromkeys(("closed", "filled"), Status.FILLED),
    "canceled": Status.CANCELED,
    "expired": Status.EXPIRED,
}
_IMMEDIATE = (TimeInForce.IOC, TimeInForce.FOK)
# In the last two some orders are refused, but a position can still be left.
_TRADING = ("online", "limit_only", "post_only")


def keyed(mapping: Any) -> list[Any]:
    """Kraken's lists are objects, with each row under its id."""
    return [
        {**(row if isinstance(row, dict) else {"row": row}), "id": key}
        for key, row in mapping.items()
    ]


def names_of(row: Any) -> InstrumentSpec:
    base, quote = (names.asset(name(row[field])) for field in ("base", "quote"))
    return InstrumentSpec(f"{base}/{quote}", name(row["altname"]), base, quote)


def rules(row: Any) -> InstrumentSpec:
    return replace(
        names_of(row),
        trading=row["status"] in _TRADING,
        tick=amount(row["tick_size"]),
        step=Decimal(10) ** -whole(row["lot_decimals"]),
        min_quantity=amount(row["ordermin"]),
        min_value=amount(row["costmin"]),
    )


def last_prices(tickers: Any) -> dict[str, Decimal]:
    """By the pair's long name. One that has never traded has none."""
    return _nonzero(each(keyed(tickers), lambda row: (row["id"], amount(row["c"][0]))))


def holdings(balances: Any) -> Holdings:
    totals, locked = defaultdict[str, Decimal](Decimal), defaultdict[str, Decimal](Decimal)
    for theirs, row in balances.items():
        totals[names.asset(name(theirs))] += number(row["balance"])
        locked[names.asset(theirs)] += number(row["hold_trade"])
    return Holdings(_nonzero(totals.items()), _nonzero(locked.items()))


def on_credit(balances: Any) -> list[str]:
    return [names.asset(key) for key, row in balances.items() if number(row.get("credit_used", 0))]


def terms(
    symbol: str,
    side: str,
    their_type: str,
    quantity: Decimal,
    price: Decimal | None,
    stop_price: Decimal | None,
    time_in_force: str | None,
    post_only: bool,
) -> Terms:
    """Leaves out what the type does not have."""
    kind = _ALL_TYPES[their_type]
    if kind is OrderType.STOP_LIMIT and not price:  # A trailing one has none until it triggers.
        kind = OrderType.STOP
    has_limit = kind in (OrderType.LIMIT, OrderType.STOP_LIMIT)
    lasts = next((e for e in _IMMEDIATE if e == (time_in_force or "").upper()), TimeInForce.GTC)
    return Terms(
        symbol,
        Side(side),
        kind,
        quantity,
        price if has_limit else None,
        stop_price if kind in (OrderType.STOP, OrderType.STOP_LIMIT) else None,
        lasts if has_limit else None,
        post_only,
    )


def status(word: str, reason: Any, terms: Terms, executed: Decimal) -> tuple[Status, str]:
    """With the reason. Kraken calls nearly every end "canceled"."""
    found, reason = _STATUSES.get(word), text(reason or "")
    if found is None:
        return Status.UNKNOWN, text(f"Kraken calls it {word}")
    if executed >= terms.quantity > 0:  # The stream calls even the last fill a partial one.
        return Status.FILLED, ""
    if found is Status.FILLED:
        return Status.EXPIRED, reason or "Kraken closed it before all of it had filled"
    if found is Status.CANCELED and reason != "User requested":
        if terms.post_only and not executed and "post only" in reason.lower():
            return Status.REJECTED, reason
        if terms.time_in_force in _IMMEDIATE:
            return Status.EXPIRED, reason
    return found, "" if found is Status.OPEN else reason


def is_on_margin(row: Any) -> bool:
    """An order or a trade. It exchanges no assets, so it is no part of our books."""
    if "descr" in row:
        return row["descr"].get("leverage", "none") != "none" or row.get("margin") is True
    return bool(number(row.get("margin", 0))) or "closing" in row.get("misc", "")


def order(rules: InstrumentSpec, row: Any) -> ExecutionReport:
    described, flags = row["descr"], row["oflags"].split(",")
    their_type, executed = described["ordertype"], amount(row["vol_exec"])
    first, second = _absolute(described["price"]), _absolute(described["price2"])
    is_trailing, trigger = their_type.startswith("trailing"), _absolute(row["stopprice"])
    asked = terms(
        rules.symbol,
        described["type"],
        their_type,
        # With viqc the volume is a sum of money, and the quantity is what that has bought.
        executed if "viqc" in flags and executed else amount(row["vol"]),
        second if their_type.endswith("-limit") else first,
        trigger if is_trailing else first or trigger,
        row.get("time_in_force"),
        "post" in flags,
    )
    found, reason = status(row["status"], row.get("reason"), asked, executed)
    created_at, closed_at = from_seconds(row["opentm"]), optional(from_seconds, row.get("closetm"))
    return ExecutionReport(
        asked,
        name(row["id"]),
        optional(name, row.get("cl_ord_id")) or "",
        found,
        executed,
        closed_at or (None if executed else created_at),
        created_at,
        reason,
        raw=evidence(row),
    )


def trade(rules: InstrumentSpec, row: Any) -> Fill:
    return fill(
        rules,
        row,
        venue_order_id=name(row["ordertxid"]),
        trade_id=name(row["id"]),
        side=Side(row["type"]),
        quantity=amount(row["vol"]),
        price=amount(row["price"]),
        fee=number(row["fee"]),
        fee_asset=rules.quote,
        time=from_seconds(row["time"]),
    )


def fill(rules: InstrumentSpec, row: Any, **trade: Unpack[Trade]) -> Fill:
    """The price may be a rounded average, so the money moves by the row's `cost`."""
    sign = trade["side"].sign
    movements = {rules.base: sign * trade["quantity"], rules.quote: -sign * amount(row["cost"])}
    return fill_with(rules.symbol, movements, row, trade)


def _absolute(price: Any) -> Decimal | None:
    """None for no price, and for one that is relative, such as "+5%"."""
    return None if str(price)[:1] in "+-#" else amount(price) or None


def _nonzero(amounts: Iterable[tuple[str, Decimal]]) -> dict[str, Decimal]:
    return {key: value for key, value in amounts if value}
