"""OKX's instruments: spot pairs, and swaps that settle in their quote asset. Pure functions."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.payload import amount, name
from venues.symbols import as_pairs
from venues.types import InstrumentSpec

MOST_STOPS = 100
_NAME = re.compile(r"([^\W_]+)-([^\W_]+)(-SWAP)?")
_PERPETUAL_SPELLING = re.compile(r"(\.P|PERP|SWAP|USDTUSDT|USDCUSDC)$")


def kind_of(rules: InstrumentSpec) -> str:
    return "SWAP" if rules.perpetual else "SPOT"


def naming(rules: InstrumentSpec) -> dict[str, str]:
    return {"instType": kind_of(rules), "instId": rules.venue_symbol}


def kinds_meant_by(spellings: Iterable[str]) -> list[str]:
    readings = (as_pairs([each]) for each in spellings)
    return sorted({"SWAP" if any(map(_PERPETUAL_SPELLING.search, r)) else "SPOT" for r in readings})


def named(venue_symbol: Any) -> InstrumentSpec | None:
    """Without its rules. None for a kind that we do not trade, such as the inverse BTC-USD-SWAP."""
    match = _NAME.fullmatch(name(venue_symbol))
    if not match or (match[3] and match[2] == "USD"):
        return None
    base, quote, perpetual = match[1], match[2], bool(match[3])
    symbol = f"{base}/{quote}:{quote}" if perpetual else f"{base}/{quote}"
    return InstrumentSpec(symbol, venue_symbol, base, quote, perpetual=perpetual)


def rules_in(row: Any) -> InstrumentSpec | None:
    """With sizes in the base asset. One that is only announced has no rules yet."""
    if not ((rules := named(row["instId"])) and row["tickSz"]):
        return None
    size = Decimal(1)
    if rules.perpetual:
        if (row["ctType"], row["ctValCcy"], row["settleCcy"]) != (
            "linear",
            rules.base,
            rules.quote,
        ):
            return None
        if not (size := amount(row["ctVal"]) * amount(row.get("ctMult") or 1)):
            raise ValueError("a contract has no size")

    def quantity(field: str) -> Decimal:
        return amount(row.get(field) or 0) * size

    return replace(
        rules,
        trading=row["state"] == "live",
        tick=amount(row["tickSz"]),
        step=amount(row["lotSz"]) * size,
        min_quantity=quantity("minSz"),
        max_quantity=quantity("maxLmtSz"),
        # On spot, that field is a value in USDT.
        max_market_quantity=quantity("maxMktSz") if rules.perpetual else Decimal(0),
        max_stops=MOST_STOPS,
        contract_size=size,
    )
