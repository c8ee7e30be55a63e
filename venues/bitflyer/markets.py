"""bitFlyer's markets: their rules and prices, and which of them an account trades."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from redis import Redis

from venues import clock
from venues.bitflyer import parsing
from venues.bitflyer.calling import Calling
from venues.bitflyer.capabilities import BITFLYER
from venues.bitflyer.endpoints import (
    EXECUTIONS,
    HOME_MARKETS,
    MARKETS,
    ORDERS,
    TICKER,
)
from venues.interface import Connection, Listing, Unsupported
from venues.payload import from_iso, rows, understanding
from venues.quotes import Quotes
from venues.refusals import Refused
from venues.rest import Endpoint
from venues.symbols import as_pairs, meant_by
from venues.transport import Transport
from venues.types import (
    InstrumentSpec,
    Result,
)

PRICE_SECONDS = 25  # Each price that the stream has not brought costs a request.


class Markets(Calling):
    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._quotes = Quotes(redis, self.budget_scope, connection.key)
        self._priced_at: dict[str, float] = {}

    def listing(self, symbols: Sequence[str]) -> Listing:
        """Only its ticker tells whether a market runs. It also tells if a followed one is gone."""
        if all(symbol in self._rules for symbol in symbols):
            markets = [parsing.rules(self._rules[symbol].venue_symbol) for symbol in symbols]
        else:
            markets = self._markets(symbols)
        found = []
        for rules in markets:
            try:
                params = {"product_code": rules.venue_symbol}
                is_running = self._read(TICKER, params, parsing.is_running)
                found.append(replace(rules, trading=is_running or self._is_only_closed(rules)))
            except Refused as error:
                if not error.is_about_symbol:
                    raise
        return Listing(found, BITFLYER.rate_limits)

    def _is_only_closed(self, rules: InstrumentSpec) -> bool:
        """The daily closure is no halt. Nor does it end one."""
        known = self._rules.get(rules.symbol, rules)
        return known.trading and bool(BITFLYER.closure_notice(self._clock.now()))

    def _markets(self, symbols: Sequence[str]) -> list[InstrumentSpec]:
        pairs = as_pairs(symbols)
        if "FXBTCJPY" in pairs:
            raise Unsupported("Only spot markets can be followed, not the CFD.")
        found = self._read(HOME_MARKETS, {}, parsing.markets)
        for currency, endpoint in MARKETS.items():
            if any(pair.endswith(currency) for pair in pairs):
                found += self._read(endpoint, {}, parsing.markets)
        return list({r.symbol: r for r in meant_by(symbols, found)}.values())

    def prices(self) -> dict[str, Decimal]:
        """From the stream. Where that is quiet, a symbol is left out until it is due for asking."""
        trading = {symbol: rules for symbol, rules in self._rules.items() if rules.trading}
        prices = self._quotes.fresh(trading, self.now())
        for symbol in sorted(trading.keys() - prices.keys()):
            is_due = clock.steady() - self._priced_at.get(symbol, -math.inf) >= PRICE_SECONDS
            if is_due and (price := self._last_price(trading[symbol].venue_symbol)):
                prices[symbol] = price
        self._priced_at.update(dict.fromkeys(prices, clock.steady()))
        return prices

    def _ask_usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        """Bitcoin is the one coin that trades against both yen and dollars."""
        if not (bitcoin := self._last_price("BTC_USD")):
            return {}
        prices = {"BTC": bitcoin}
        if set(assets) != {"BTC"} and (bitcoin_in_yen := self._last_price("BTC_JPY")):
            prices["JPY"] = bitcoin / bitcoin_in_yen
        for asset in sorted(set(assets) - {"BTC", "JPY"}):
            for quote in ("JPY", "BTC"):
                if quote in prices and (price := self._last_price(f"{asset}_{quote}")):
                    prices[asset] = price * prices[quote]
                    break
        return {asset: prices[asset] for asset in assets if asset in prices}

    def _last_price(self, code: str) -> Decimal | None:
        try:
            return self._read(TICKER, {"product_code": code}, parsing.last_price)
        except Refused as error:
            if error.outcome.result is not Result.REJECTED:
                raise
            return None

    # Finding symbols. Every list is by market, and there are only a few markets.

    def markets_of(self, coins: Sequence[str], quote: str) -> list[str]:
        listed = {each.symbol for each in self._unfollowed([quote])}
        return [symbol for coin in coins if (symbol := f"{coin}/{quote}") in listed]

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        return set(self._newest_rows(locked, ORDERS, child_order_state="ACTIVE"))

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        latest = self._newest_rows(moved, EXECUTIONS)
        with understanding("The list of fills"):
            return {symbol for symbol, row in latest.items() if from_iso(row["exec_date"]) >= since}

    def _unfollowed(self, assets: Collection[str]) -> list[InstrumentSpec]:
        """The markets that trade one of these."""
        lists = [HOME_MARKETS, *(MARKETS[each] for each in MARKETS if each in assets)]
        found = {r.symbol: r for each in lists for r in self._read(each, {}, parsing.markets)}
        new = (rules for symbol, rules in found.items() if symbol not in self._rules)
        return [rules for rules in new if rules.base in assets or rules.quote in assets]

    def _newest_rows(
        self, assets: Collection[str], endpoint: Endpoint, **filters: str
    ) -> dict[str, Any]:
        """By symbol, where the list has any."""
        found = {}
        for rules in self._unfollowed(assets) if assets else ():
            params = {"product_code": rules.venue_symbol, "count": 1, **filters}
            try:
                if listed := self._read(endpoint, params, rows):
                    found[rules.symbol] = listed[0]
            except Refused as error:
                if not error.is_about_symbol:  # Such as a market of another region.
                    raise
        return found
