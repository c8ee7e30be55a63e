"""The public data that bots read from both of Binance's engines: candles, the book and tickers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from venues.simulator.binance.engine import Engine, page_size
from venues.simulator.binance.gateway import Route, digits
from venues.simulator.binance.params import Params
from venues.simulator.dialect import Call
from venues.simulator.public_data import (
    NOMINAL_QUANTITY,
    book_prices,
    last_day,
    shown_depth,
)
from venues.simulator.records import Market
from venues.simulator.tape import DAY_MS, MINUTE_MS

INTERVAL_MINUTES = {
    **{f"{count}m": count for count in (1, 3, 5, 15, 30)},
    **{f"{count}h": count * 60 for count in (1, 2, 4, 6, 8, 12)},
    "1d": 1440,
}


class MarketData:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def routes(self, prefix: str, *more_candles: str) -> dict[str, Route]:
        """Faults set on `prices` are meant for the service's reads, so these count as `other`."""
        public = partial(Route, operation="other", weight=2, security="none")
        candles = public(self._candles, params="symbol interval startTime endTime limit")
        routes = {
            **dict.fromkeys(("klines", *more_candles), candles),
            "depth": public(self._book, params="symbol limit"),
            "ticker/24hr": public(partial(self._rows, self._day), params="symbol symbols"),
            "ticker/bookTicker": public(partial(self._rows, _best), params="symbol symbols"),
        }
        return {f"GET {prefix}/{path}": route for path, route in routes.items()}

    def _candles(self, call: Call, params: Params) -> Any:
        market, now_ms = self._engine.market(params.need("symbol")), self._engine.clock.now_ms()
        interval = params.choice("interval", INTERVAL_MINUTES, -1120, "Invalid interval.")
        length, first = INTERVAL_MINUTES[interval] * MINUTE_MS, params.integer("startTime")
        starts = range(0, min(params.integer("endTime") or now_ms, now_ms) + 1, length)
        size = page_size(params)
        starts = starts[-size:] if first is None else starts[-(-first // length) :][:size]
        return [
            [
                each.time_ms,
                *map(digits, (each.open, each.high, each.low, each.close, NOMINAL_QUANTITY)),
                each.time_ms + length - 1,
                digits(NOMINAL_QUANTITY * each.close),
                *(1, "0", "0", "0"),  # Trades, what takers bought in base and quote, and unused.
            ]
            for each in self._engine.exchange.tapes[market.rules.symbol].candles(
                starts, market.price
            )
        ]

    def _book(self, call: Call, params: Params) -> Any:
        market = self._engine.market(params.need("symbol"))
        bids, asks = (
            [[digits(price), _depth(market)] for price in side]
            for side in book_prices(market, page_size(params))
        )
        return {"lastUpdateId": self._engine.clock.now_ms(), "bids": bids, "asks": asks}

    def _rows(self, row: Callable[[Market], Any], call: Call, params: Params) -> Any:
        rows = [row(market) for market in self._engine.chosen(params)]
        return rows[0] if "symbol" in params else rows

    def _day(self, market: Market) -> dict[str, Any]:
        day = last_day(self._engine.exchange, market)
        return {
            **_best(market),
            "openPrice": digits(day.open),
            "highPrice": digits(day.high),
            "lowPrice": digits(day.low),
            "lastPrice": digits(day.close),
            "volume": digits(NOMINAL_QUANTITY),
            "quoteVolume": digits(NOMINAL_QUANTITY * day.close),
            "openTime": day.time_ms,
            "closeTime": day.time_ms + DAY_MS,
        }


def no_markets_at(*prefixes: str) -> dict[str, Route]:
    """ccxt loads the other products' markets too. There are none."""
    empty = Route(lambda *_: {"symbols": []}, "other", 0, security="none")
    return {f"GET {prefix}/exchangeInfo": empty for prefix in prefixes}


def _best(market: Market) -> dict[str, Any]:
    price, depth = digits(market.price), _depth(market)
    sides = {"bidPrice": price, "bidQty": depth, "askPrice": price, "askQty": depth}
    return {"symbol": market.rules.venue_symbol, **sides}


def _depth(market: Market) -> str:
    return digits(shown_depth(market))
