"""The one rule for which symbol a spelling means, on a venue's list or an account's.

    BTC/USDT         btc-usdt  BTC_USDT  BTCUSDT  BINANCE:BTCUSDT
    its perpetual    BTC/USDT:USDT  BTCUSDT.P  BTCUSDT-PERP  BTC-USDT-SWAP
    BRK.B            brk-b  BRK/B  NYSE:BRK.B

A perpetual's spelling never means spot, nor another country's ticker a US share. A spot spelling
means the perpetual only on a venue that has no spot, where the perpetual is named BTC/USDT.
"""

import re
import unicodedata
from collections.abc import Iterable

from venues.types import InstrumentSpec

_SEPARATORS = re.compile(r"[\s/_:\N{HYPHEN}-\N{HORIZONTAL BAR}-]+")
_ANY_EXCHANGE = re.compile(r"\w+")
_US_EXCHANGE = re.compile(r"(NASDAQ|NYSE\w*?|AMEX|ARCA|BATS|CBOE|IEX|OTC|BOATS|ALPACA)(_DLY?)?")
_PERPETUAL_MARKS = (".P", "PERP", "SWAP")


def meant_by(typed: Iterable[str], listed: Iterable[InstrumentSpec]) -> list[InstrumentSpec]:
    """All of `listed` that any of these spellings could mean."""
    typed = list(typed)
    pairs, tickers = as_pairs(typed), as_tickers(typed)
    return [
        rules
        for rules in listed
        if (pairs & _pair_names(rules) if "/" in rules.symbol else rules.symbol in tickers)
    ]


def has_settlement_asset(symbol: str) -> bool:
    """As in BTC/USDT:USDT, which is how a perpetual is named beside spot."""
    return ":" in symbol


def as_pairs(typed: Iterable[str]) -> set[str]:
    """Each way to read these as pairs, in the form BTCUSDT."""
    return {_SEPARATORS.sub("", each) for each in _readings(typed, _ANY_EXCHANGE)} - {""}


def as_tickers(typed: Iterable[str]) -> set[str]:
    """Each way to read these as shares. A separator counts: BF-B is BF.B, and not BFB."""
    readings = {each for each in _readings(typed, _US_EXCHANGE) if ":" not in each}
    return readings | {_SEPARATORS.sub(".", each) for each in readings}


def _readings(typed: Iterable[str], exchanges: re.Pattern[str]) -> set[str]:
    """As typed, and without a chart's exchange in front."""
    readings = set()
    for each in typed:
        text = unicodedata.normalize("NFKC", each).strip().upper()
        exchange, _, rest = text.partition(":")
        readings |= {text, rest} if rest and exchanges.fullmatch(exchange) else {text}
    return readings


def _pair_names(rules: InstrumentSpec) -> set[str]:
    pair = rules.symbol.partition(":")[0]
    # ccxt marks a perpetual with the asset that it settles in.
    marks = ("", rules.quote, *_PERPETUAL_MARKS) if rules.perpetual else ("",)
    names = {name + mark for name in as_pairs([pair, rules.venue_symbol]) for mark in marks}
    return names - as_pairs([pair]) if has_settlement_asset(rules.symbol) else names
