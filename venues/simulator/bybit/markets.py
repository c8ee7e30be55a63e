"""The markets, and the public data that the service and bots read."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from venues.simulator.bybit.gateway import Declined
from venues.simulator.dialect import Call
from venues.simulator.exchange import PRICE_LEVELS, Exchange
from venues.simulator.public_data import (
    FUNDING_INTERVAL_MS,
    NOMINAL_QUANTITY,
    book_prices,
    last_day,
    published_funding,
    shown_depth,
)
from venues.simulator.records import Market
from venues.simulator.routing import Params, Route
from venues.simulator.tape import MINUTE_MS
from venues.types import InstrumentSpec, plain

_INTERVAL_MINUTES = {str(n): n for n in (1, 3, 5, 15, 30, 60, 120, 240, 360, 720)} | {"D": 1440}


def _market(base: str, price: int, tick: str, step: str, perpetual: bool = False) -> Market:
    rules = InstrumentSpec(
        symbol=f"{base}/USDT:USDT" if perpetual else f"{base}/USDT",
        venue_symbol=f"{base}USDT",
        base=base,
        quote="USDT",
        tick=Decimal(tick),
        step=Decimal(step),
        min_quantity=Decimal(step),
        max_quantity=Decimal(100_000),
        max_market_quantity=Decimal(10_000),
        min_value=Decimal(5),
        perpetual=perpetual,
    )
    return Market(rules, Decimal(price))


MARKETS = (
    _market("BTC", 50_000, "0.1", "0.000001"),
    _market("ETH", 3000, "0.01", "0.00001"),
    _market("BTC", 50_000, "0.1", "0.001", perpetual=True),
    _market("ETH", 3000, "0.01", "0.01", perpetual=True),
)


def category_of(symbol: str) -> str:
    return "linear" if ":" in symbol else "spot"


def chosen(exchange: Exchange, params: Params) -> list[Market]:
    """Those that a request is about. Spot and perpetuals share their names."""
    category, symbol = params["category"], params.get("symbol")
    if category not in ("spot", "linear", "inverse", "option"):
        raise Declined(10001, "Illegal category")
    found = [
        market
        for market in exchange.markets.values()
        if market.listed
        and category_of(market.rules.symbol) == category
        and symbol in (None, market.rules.venue_symbol)
        and params.get("baseCoin") in (None, market.rules.base)
        and params.get("settleCoin") in (None, market.rules.quote)
    ]
    if symbol is not None and not found:
        if category == "spot":
            raise Declined(170121, "Invalid symbol.")
        raise Declined(10001, "params error: symbol invalid")
    return found


def named(exchange: Exchange, params: Params) -> Market:
    return chosen(exchange, {"category": params["category"], "symbol": str(params["symbol"])})[0]


def page_size(params: Params, usual: int, most: int) -> int:
    return max(1, min(int(params.get("limit", usual)), most))


class MarketData:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._clock = exchange.clock

    def routes(self) -> Mapping[str, Route]:
        return {
            "GET /v5/market/time": ("time", self._time),
            "GET /v5/market/instruments-info": ("listing", self._instruments),
            "GET /v5/market/tickers": ("prices", self._tickers),
            "GET /v5/market/funding/history": ("prices", self._funding),
            "GET /v5/market/(mark-price-)?kline": ("other", self._candles),
            "GET /v5/market/orderbook": ("other", self._book),
            "GET /v5/asset/coin/query-info": ("other", self._coins),
        }

    def _time(self, call: Call, params: Params) -> Any:
        now_ms = self._clock.now_ms()
        return {"timeSecond": str(now_ms // 1000), "timeNano": f"{now_ms}000000"}

    def _instruments(self, call: Call, params: Params) -> Any:
        category = params["category"]
        listed = [_instrument(market.rules) for market in chosen(self._exchange, params)]
        listed = [row for row in listed if params.get("status") in (None, row["status"])]
        if category == "spot":  # It has no pages.
            return {"category": category, "list": listed}
        start = int(params.get("cursor") or 0)
        end = start + page_size(params, 500, 1000)
        cursor = str(end) if end < len(listed) else ""
        return {"category": category, "list": listed[start:end], "nextPageCursor": cursor}

    def _tickers(self, call: Call, params: Params) -> Any:
        listed = [self._ticker(market) for market in chosen(self._exchange, params)]
        return {"category": params["category"], "list": listed}

    def _ticker(self, market: Market) -> dict[str, Any]:
        now_ms, day = self._clock.now_ms(), last_day(self._exchange, market)
        price, depth = plain(market.price), plain(shown_depth(market))
        row = {
            "symbol": market.rules.venue_symbol,
            **dict.fromkeys(("lastPrice", "bid1Price", "ask1Price"), price),
            **dict.fromkeys(("bid1Size", "ask1Size"), depth),
            "prevPrice24h": plain(day.open),
            "highPrice24h": plain(day.high),
            "lowPrice24h": plain(day.low),
            "volume24h": plain(NOMINAL_QUANTITY),
            "turnover24h": plain(NOMINAL_QUANTITY * market.price),
        }
        if not market.rules.perpetual:
            return row
        # Funding falls due only when told, so the schedule follows the last time that it did.
        last = market.funding[-1] if market.funding else None
        return row | {
            "markPrice": price,
            "indexPrice": price,
            "fundingRate": plain(last.rate) if last else "0",
            "nextFundingTime": str((last.time_ms if last else now_ms) + FUNDING_INTERVAL_MS),
            "fundingIntervalHour": "8",
        }

    def _funding(self, call: Call, params: Params) -> Any:
        market = named(self._exchange, params)
        listed = [
            {
                "symbol": market.rules.venue_symbol,
                "fundingRate": plain(each.rate),
                "fundingRateTimestamp": str(each.time_ms),
            }
            for each in published_funding(self._exchange, market)
        ]
        return {"category": params["category"], "list": listed[: page_size(params, 200, 200)]}

    def _candles(self, call: Call, params: Params) -> Any:
        params = {"category": "linear", **params}
        market, now_ms = named(self._exchange, params), self._clock.now_ms()
        length = _INTERVAL_MINUTES[params["interval"]] * MINUTE_MS
        starts = range(0, min(int(params.get("end", now_ms)), now_ms) + 1, length)
        starts, size = starts[int(params.get("start", 0)) // length :], page_size(params, 200, 1000)
        starts = starts[:size] if "start" in params and "end" not in params else starts[-size:]
        candles = self._exchange.tapes[market.rules.symbol].candles(starts, market.price)
        listed = [
            [
                str(each.time_ms),
                *map(plain, (each.open, each.high, each.low, each.close)),
                *map(plain, (NOMINAL_QUANTITY, NOMINAL_QUANTITY * each.close)),
            ]
            for each in reversed(candles)
        ]
        return {"category": params["category"], "symbol": params["symbol"], "list": listed}

    def _book(self, call: Call, params: Params) -> Any:
        market, now_ms = named(self._exchange, params), self._clock.now_ms()
        levels = page_size(params, 25 if market.rules.perpetual else 1, PRICE_LEVELS)
        depth = plain(shown_depth(market))
        bids, asks = ([[plain(x), depth] for x in side] for side in book_prices(market, levels))
        return {
            "s": market.rules.venue_symbol,
            "b": bids,
            "a": asks,
            **dict.fromkeys(("ts", "cts", "u", "seq"), now_ms),
        }

    def _coins(self, call: Call, params: Params) -> Any:
        """ccxt asks for these as it loads the markets with a key."""
        pairs = ((each.rules.base, each.rules.quote) for each in self._exchange.markets.values())
        coins = sorted({coin for pair in pairs for coin in pair})
        return {"rows": [{"name": coin, "coin": coin, "chains": []} for coin in coins]}


def _instrument(rules: InstrumentSpec) -> dict[str, Any]:
    row = {
        "symbol": rules.venue_symbol,
        "baseCoin": rules.base,
        "quoteCoin": rules.quote,
        "status": "Trading" if rules.trading else "PendingOpen",
        "priceFilter": {"tickSize": plain(rules.tick)},
    }
    sizes = {"minOrderQty": plain(rules.min_quantity), "maxOrderQty": plain(rules.max_quantity)}
    if not rules.perpetual:
        sizes |= {
            "basePrecision": plain(rules.step),
            "quotePrecision": plain(rules.step * rules.tick),
            "minOrderAmt": plain(rules.min_value),
            "maxLimitOrderQty": plain(rules.max_quantity),
            "maxMarketOrderQty": plain(rules.max_market_quantity),
        }
        return row | {"marginTrading": "utaOnly", "lotSizeFilter": sizes}
    sizes |= {
        "qtyStep": plain(rules.step),
        "minNotionalValue": plain(rules.min_value),
        "maxMktOrderQty": plain(rules.max_market_quantity),
    }
    return row | {
        "contractType": "LinearPerpetual",
        "settleCoin": rules.quote,
        "deliveryTime": "0",
        "fundingInterval": FUNDING_INTERVAL_MS // MINUTE_MS,
        "leverageFilter": {"minLeverage": "1", "maxLeverage": "100.00", "leverageStep": "0.01"},
        "lotSizeFilter": sizes,
    }
