"""Kraken's ledger as activities. It has one entry for each asset that a change moves."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import partial
from typing import Any

from venues.kraken import names
from venues.payload import evidence, from_seconds, name, number, text
from venues.types import Activity, ActivityKind, InstrumentSpec
from venues.unreadable import each

_KINDS = {
    **dict.fromkeys(
        ("deposit", "withdrawal", "transfer", "custodytransfer"), ActivityKind.TRANSFER
    ),
    **dict.fromkeys(("staking", "reward", "earn", "nftrebate"), ActivityKind.REWARD),
    **dict.fromkeys(("margin", "rollover"), ActivityKind.FEE),
    "credit": ActivityKind.TRANSFER,
    "dividend": ActivityKind.DIVIDEND,
}
# Between an asset and its staked form.
_STAKING_MOVES = ("allocat", "migration", "staking")


def activities(rows: list[Any], followed: Iterable[InstrumentSpec]) -> list[Activity]:
    trades = defaultdict[str, dict[str, Any]](dict)

    def activity(row: Any) -> Activity | None:
        if row["type"] != "trade":
            return _entry(row)
        trades[name(row["refid"])][names.asset(row["asset"])] = row
        return None

    found = each(rows, activity)
    pairs = {frozenset((rules.base, rules.quote)): rules for rules in followed}
    found += each(list(trades.values()), partial(_fee_in_base, pairs))
    return sorted(found, key=lambda one: one.time)


def _entry(row: Any) -> Activity | None:
    """A type that we do not know, like `spend` and `receive`, is one side of an exchange."""
    kind, subtype = _KINDS.get(row["type"], ActivityKind.CONVERSION), row.get("subtype") or ""
    if any(each in subtype for each in _STAKING_MOVES):
        kind = ActivityKind.CONVERSION
    asset, change = names.asset(name(row["asset"])), number(row["amount"]) - number(row["fee"])
    if kind is ActivityKind.REWARD and change < 0:
        kind = ActivityKind.CONVERSION
    if not change:
        return None
    words = f"{row['type']}, {subtype}" if subtype else row["type"]
    return _activity(row, kind, f"Ledger entry: {words}", {asset: change})


def _fee_in_base(pairs: dict[frozenset[str], InstrumentSpec], sides: Any) -> Activity | None:
    """A fill always tells its fee in the quote asset. Only here does it show that it was not."""
    if not (rules := pairs.get(frozenset(sides))):
        return None
    base, quote = sides[rules.base], sides[rules.quote]
    if not (fee := number(base["fee"])):
        return None
    told = round(fee * abs(number(quote["amount"]) / number(base["amount"])), 10)
    words = f"The fee of trade {base['refid']} was taken in {rules.base}"
    return _activity(base, ActivityKind.CONVERSION, words, {rules.base: -fee, rules.quote: told})


def _activity(row: Any, kind: ActivityKind, words: str, movements: dict[str, Decimal]) -> Activity:
    time = from_seconds(row["time"])
    return Activity(name(row["id"]), kind, time, text(words), movements, raw=evidence(row))
