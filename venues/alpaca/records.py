"""Alpaca's records of all that is not a fill, as activities. Pure functions."""

from collections import defaultdict
from collections.abc import Container
from datetime import datetime, timedelta
from typing import Any

from venues import unreadable
from venues.alpaca import parsing
from venues.alpaca.capabilities import CASH
from venues.payload import decode, evidence, from_iso, name, number, text
from venues.types import ZERO, Activity, ActivityKind, plain, position_key

_SPLITS = ("SPLIT", "SSP")
_FEES = ("FEE", "DIVFEE", "PTC", "PTR")
_TITLES = {
    ActivityKind.FEE: "Fee",
    ActivityKind.DIVIDEND: "Dividend",
    ActivityKind.FUNDING: "Interest",
    ActivityKind.TRANSFER: "Transfer",
}


def activities(found: list[Any], since: datetime) -> list[Activity]:
    """Shares that come or go other than by a split are left unexplained: a person must say
    whose they are."""
    splits = defaultdict[tuple[str, str], list[Any]](list)

    def unless_split(row: Any) -> Activity | None:
        if row["activity_type"] == "FILL" or row.get("status") == "canceled":
            return None
        moved = number(row.get("net_amount") or 0)
        in_shares = row.get("activity_sub_type") == "SDIV" and not moved
        if row["activity_type"] in _SPLITS or in_shares:
            splits[name(row["symbol"]), name(row["date"])].append(row)
            return None
        return _cash(row, since) if moved else None

    booked = unreadable.each(found, unless_split)
    groups = [group for group in splits.values() if _is_whole(group)]
    booked += unreadable.each(groups, lambda group: _split(group, since))
    return sorted(booked, key=lambda each: each.time)


def busts(followed: Container[str], replay: bytes) -> list[Activity]:
    """The busts and corrections in a replay of server-sent events."""
    events = []
    for line in replay.decode().splitlines():
        if line.startswith(":") and ("dropped" in line or "error" in line):
            raise ValueError(f"it is incomplete{line}")
        if line.startswith("data:") and "trade_" in line:
            events.append(decode(line.removeprefix("data:").strip()))

    def parse(event: Any) -> Activity | None:
        details = event["details"]
        is_bust = details.get("execution_type") in ("trade_bust", "trade_correct")
        return _bust(event, details) if is_bust and details["symbol"] in followed else None

    return unreadable.each(events, parse)


def _bust(event: Any, details: Any) -> Activity:
    own_id, time = name(event["ref_id"]), from_iso(event["at"])
    replacement, what = None, "took back a fill"
    if details["execution_type"] == "trade_correct":
        replacement = parsing.execution(own_id, time, {**event, **details})
        what = f"corrected a fill to {plain(replacement.quantity)} at {plain(replacement.price)}"
    return Activity(
        id=name(event["event_id"]),
        kind=ActivityKind.BUST,
        time=time,
        description=f"The broker {what}.",
        symbol=name(details["symbol"]),
        venue_order_id=name(details["order_id"]),
        trade_id=name(event["previous_id"]),
        replacement=replacement,
        raw=evidence(event),
    )


def _cash(row: Any, since: datetime) -> Activity:
    word, moved = name(row["activity_type"]), number(row["net_amount"])
    symbol = name(row["symbol"]) if row.get("symbol") else ""
    if word in _FEES:
        kind = ActivityKind.FEE
    elif word.startswith(("DIV", "CGD")):
        kind = ActivityKind.DIVIDEND
    else:
        kind = ActivityKind.FUNDING if word.startswith("INT") else ActivityKind.TRANSFER
    about = f" on {symbol}" if symbol else ""
    return Activity(
        id=name(row["id"]),
        kind=kind,
        time=_time(row, since),
        description=text(f"{_TITLES[kind]} ({word}){about}: {plain(moved)} {CASH}."),
        movements={CASH: moved},
        symbol=symbol,
        raw=evidence(row),
    )


def _is_whole(split: list[Any]) -> bool:
    """A split is posted as two rows: one removes the old shares, and one adds the new."""
    return len(split) > 1 or not str(split[0].get("description")).startswith(("REMOVE", "ADD"))


def _split(group: list[Any], since: datetime) -> Activity:
    symbol, day = name(group[0]["symbol"]), name(group[0]["date"])
    change = sum((number(row.get("qty") or 0) for row in group), ZERO)
    movements = {position_key(symbol): change}
    if paid := sum((number(row.get("net_amount") or 0) for row in group), ZERO):
        movements[CASH] = paid
    verb = "added" if change > 0 else "removed"
    return Activity(
        id=f"{symbol}:{day}",
        kind=ActivityKind.SPLIT,
        time=max(_time(row, since) for row in group),
        description=f"A split or stock dividend {verb} {plain(abs(change))} shares of {symbol}.",
        movements=movements,
        symbol=symbol,
        raw=evidence(group),
    )


def _time(row: Any, since: datetime) -> datetime:
    """A row may name only its day. The list is filtered by creation, so it came after `since`."""
    if row.get("created_at"):
        return from_iso(row["created_at"])
    return max(from_iso(row["date"]), since + timedelta(milliseconds=1))
