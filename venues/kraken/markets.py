"""Kraken's public side: pairs, their rules and their prices."""

from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from typing import Any

from redis import Redis

from venues.endpoint import Endpoint
from venues.interface import Connection, Listing
from venues.kraken import endpoints, names, parsing
from venues.kraken.calling import KrakenCalls
from venues.refusals import Refused
from venues.symbols import meant_by
from venues.transport import Transport
from venues.types import (
    InstrumentSpec,
)
from venues.unreadable import each

MOST_PAIRS_NAMED = 100


class KrakenMarkets(KrakenCalls):
    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._rules_by_pair = {
            pair: rules
            for rules in connection.rules
            for pair in (rules.venue_symbol, *names.pair_names(rules.base, rules.quote))
        }

    def listing(self, symbols: Sequence[str]) -> Listing:
        def parse(reply: Any) -> list[InstrumentSpec]:
            named = dict(each(parsing.keyed(reply), lambda row: (parsing.names_of(row), row)))
            return [parsing.rules(named[one]) for one in meant_by(symbols, named)]

        # Only a followed symbol has a name to ask by.
        pairs = [self._rules[one].venue_symbol for one in symbols if one in self._rules]
        found = self._of_pairs(endpoints.PAIRS, pairs if len(pairs) == len(symbols) else [], parse)
        return Listing(found or [], self._told_limits)

    def prices(self) -> dict[str, Decimal]:
        if not (pairs := list(self._rules_by_venue_symbol)):
            return {}
        tickers = self._of_pairs(endpoints.PRICES, pairs, parsing.last_prices) or {}
        followed = self._rules_by_pair
        return {followed[pair].symbol: price for pair, price in tickers.items() if pair in followed}

    def _ask_usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        tickers = self._read(endpoints.ALL_PRICES, {}, parsing.last_prices)
        return {asset: price for asset in assets if (price := names.usd_price(asset, tickers))}

    def markets_of(self, coins: Sequence[str], quote: str) -> list[str]:
        tickers = self._read(endpoints.ALL_PRICES, {}, parsing.last_prices)
        return [f"{coin}/{quote}" for coin in coins if names.price_in(coin, quote, tickers)]

    def _of_pairs[T](
        self, endpoint: Endpoint, pairs: list[str], parse: Callable[[Any], T]
    ) -> T | None:
        """One unknown pair fails the request. Then all are read, unless it was the only one."""
        if 0 < len(pairs) <= MOST_PAIRS_NAMED:
            try:
                return self._read(endpoint, {"pair": ",".join(pairs)}, parse)
            except Refused as error:
                if not error.is_about_symbol:
                    raise
                if len(pairs) == 1:
                    return None
        return self._read(endpoint, {}, parse)
