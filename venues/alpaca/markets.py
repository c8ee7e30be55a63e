"""Alpaca's shares: their rules and prices."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from venues.alpaca import parsing
from venues.alpaca.calling import Calling
from venues.alpaca.capabilities import rate_limits
from venues.alpaca.endpoints import (
    ASSET,
    ASSETS,
    PRICES,
)
from venues.capabilities import RateLimit
from venues.interface import Listing, Unsupported
from venues.payload import amount, rows, text
from venues.refusals import Refused
from venues.symbols import as_tickers
from venues.transport import Reply
from venues.types import (
    InstrumentSpec,
)

MOST_SINGLE_ASSETS = 20  # Beyond that, the list of all assets is the cheaper way.
TICKER = re.compile(r"[A-Z0-9][A-Z0-9.-]{0,19}")
_PAIR = re.compile("/.{3}")  # A class of shares, as in BRK/B, is shorter.


class Markets(Calling):
    def listing(self, symbols: Sequence[str]) -> Listing:
        if pairs := [symbol for symbol in symbols if _PAIR.search(symbol)]:
            raise Unsupported(f"Name US shares by their ticker, as in AAPL, not {text(pairs[0])}.")
        wanted = [symbol for symbol in sorted(as_tickers(symbols)) if TICKER.fullmatch(symbol)]

        def parse(assets: Any) -> list[InstrumentSpec]:
            return [
                parsing.rules(asset)
                for asset in rows(assets)
                if asset["symbol"] in wanted
                and asset["status"] == "active"
                and asset.get("class", "us_equity") == "us_equity"
            ]

        found: list[InstrumentSpec] = []
        reply, is_answered = None, not wanted
        for symbol in wanted if len(wanted) <= MOST_SINGLE_ASSETS else ():
            try:
                reply = self._fetch(ASSET, {"symbol": symbol})
            except Refused as error:
                if error.status not in (404, 422):
                    raise
                is_answered |= error.is_about_symbol
            else:
                found += self._parse(ASSET, reply, lambda asset: parse([asset]))
                is_answered = True
        if not is_answered:
            reply = self._fetch(ASSETS, {"status": "active", "asset_class": "us_equity"})
            found = self._parse(ASSETS, reply, parse)
        return Listing(found, self._limits_in(reply))

    def _limits_in(self, reply: Reply | None) -> Sequence[RateLimit]:
        told = reply.headers.get("x-ratelimit-limit", "") if reply else ""
        is_usable = told.isdecimal() and len(told) < 12 and int(told) > 1
        return rate_limits(int(told)) if is_usable else self._limits

    def prices(self) -> dict[str, Decimal]:
        def parse(reply: Any) -> dict[str, Decimal]:
            trades = reply["trades"].items()
            return {symbol: amount(last["p"]) for symbol, last in trades if symbol in self._rules}

        return self._read(PRICES, {"symbols": ",".join(self._rules)}, parse) if self._rules else {}
