"""Kraken's public endpoints."""

from decimal import Decimal
from email.utils import formatdate
from typing import Any

from venues.payload import whole
from venues.simulator.dialect import Call, Dialect, json_reply
from venues.simulator.kraken import wire
from venues.simulator.kraken.gateway import Gateway, Params, Route
from venues.simulator.public_data import (
    NOMINAL_QUANTITY,
    book_prices,
    last_day,
    shown_depth,
)
from venues.simulator.records import Market
from venues.simulator.tape import MINUTE_MS
from venues.types import plain

VOLUME = wire.digits(NOMINAL_QUANTITY, 8)
CANDLES = 720
INTERVALS = (1, 5, 15, 30, 60, 240, 1440, 10080, 21600)


class MarketData:
    def __init__(self, dialect: Dialect, gateway: Gateway) -> None:
        self._gateway, self._exchange, self._clock = gateway, dialect.exchange, dialect.clock
        self._limits = dialect.simulator.limits

    def routes(self) -> dict[str, Route]:
        return {
            "Time": Route(self._time, "time"),
            "SystemStatus": Route(lambda *_: {"status": "online"}),
            "Assets": Route(self._assets),
            "AssetPairs": Route(self._pairs, "listing"),
            "Ticker": Route(self._tickers, "prices"),
            "Depth": Route(self._book),
            "OHLC": Route(self._candles),
        }

    def _time(self, call: Call, params: Params) -> Any:
        now = self._clock.now_ms() // 1000
        return {"unixtime": now, "rfc1123": formatdate(now)}

    def _assets(self, call: Call, params: Params) -> Any:
        pairs = [each.rules for each in self._exchange.markets.values()]
        usual = {"aclass": "currency", "decimals": 10, "display_decimals": 5, "status": "enabled"}
        return {
            wire.asset_id(asset): {"altname": wire.altname(asset), **usual}
            for rules in pairs
            for asset in (rules.base, rules.quote)
        }

    def _pairs(self, call: Call, params: Params) -> Any:
        """Kraken tells no limits. The header is ours, so that they can be changed or lifted."""
        pairs = {wire.pair_id(each.rules): _pair(each) for each in self._gateway.markets(params)}
        told = {f"x-simulator-{each.name}": str(each.amount) for each in self._limits.current}
        return json_reply({"error": [], "result": pairs}, headers=told)

    def _tickers(self, call: Call, params: Params) -> Any:
        return {wire.pair_id(e.rules): self._ticker(e) for e in self._gateway.markets(params)}

    def _ticker(self, market: Market) -> dict[str, Any]:
        day = last_day(self._exchange, market)
        price = wire.digits(market.price)
        return {
            **dict.fromkeys("ab", (price, "1", _depth(market))),
            "c": [price, "1.00000000"],
            "v": [VOLUME] * 2,
            "p": [price] * 2,
            "t": [1, 1],
            "l": [wire.digits(day.low)] * 2,
            "h": [wire.digits(day.high)] * 2,
            "o": wire.digits(day.open),
        }

    def _book(self, call: Call, params: Params) -> Any:
        market, now = self._gateway.market(params["pair"]), self._clock.now_ms() // 1000
        bids, asks = (
            [[wire.digits(price), _depth(market), now] for price in side]
            for side in book_prices(market, whole(params.get("count", 100)))
        )
        return {wire.pair_id(market.rules): {"asks": asks, "bids": bids}}

    def _candles(self, call: Call, params: Params) -> Any:
        market, minutes = self._gateway.market(params["pair"]), whole(params.get("interval", 1))
        if minutes not in INTERVALS:
            raise ValueError("interval")
        starts = range(0, self._clock.now_ms() + 1, minutes * MINUTE_MS)[-CANDLES:]
        rows = [
            [
                each.time_ms // 1000,
                *map(wire.digits, (each.open, each.high, each.low, each.close, each.close)),
                VOLUME,
                1,
            ]
            for each in self._exchange.tapes[market.rules.symbol].candles(starts, market.price)
            if each.time_ms // 1000 > whole(params.get("since", 0))
        ]
        return {wire.pair_id(market.rules): rows, "last": starts[-2] // 1000}


def _pair(market: Market) -> dict[str, Any]:
    rules = market.rules
    return {
        "altname": rules.venue_symbol,
        "wsname": f"{wire.altname(rules.base)}/{wire.altname(rules.quote)}",
        **dict.fromkeys(("aclass_base", "aclass_quote"), "currency"),
        "base": wire.asset_id(rules.base),
        "quote": wire.asset_id(rules.quote),
        "cost_decimals": 5,
        "pair_decimals": _decimals(rules.tick),
        "lot_decimals": _decimals(rules.step),
        "lot_multiplier": 1,
        **dict.fromkeys(("leverage_buy", "leverage_sell", "fees", "fees_maker"), ()),
        "fee_volume_currency": "ZUSD",
        "ordermin": plain(rules.min_quantity),
        "costmin": plain(rules.min_value),
        "tick_size": plain(rules.tick),
        "status": "online" if rules.trading else "cancel_only",
    }


def _decimals(step: Decimal) -> int:
    return len(plain(step).partition(".")[2])


def _depth(market: Market) -> str:
    return wire.digits(shown_depth(market), 8)
