"""The public data: instruments, tickers, funding, the book and candles."""

from typing import Any

from venues.simulator.dialect import Call
from venues.simulator.okx import wire
from venues.simulator.okx.gateway import Gateway, choice
from venues.simulator.okx.wire import Row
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
from venues.types import plain

MOST_CANDLES = 300
_BAR_MINUTES = {
    **{f"{count}m": count for count in (1, 3, 5, 15, 30)},
    **{f"{count}H": count * 60 for count in (1, 2, 4)},
    **{"6Hutc": 360, "12Hutc": 720, "1Dutc": 1440},
}


class MarketData:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._clock = gateway, gateway.clock

    def routes(self) -> dict[str, Route]:
        """Faults set on `prices` are meant for the service's reads, so a bot's count as `other`."""
        return {
            "GET public/time": ("time", lambda call, params: [{"ts": str(self._clock.now_ms())}]),
            "GET public/instruments": ("listing", self._instruments),
            "GET market/tickers": ("prices", self._tickers),
            "GET market/ticker": ("other", lambda _, p: [self._ticker(self._gateway.market(p))]),
            "GET market/books": ("other", self._book),
            "GET market/(history-)?candles": ("other", self._candles),
            "GET public/mark-price": ("other", self._mark_prices),
            "GET public/funding-rate": ("other", self._funding_rate),
            "GET public/funding-rate-history": ("other", self._funding_history),
        }

    def _listed(self, params: Params) -> list[Market]:
        choice(params, "instType", "SPOT", "MARGIN", "SWAP", "FUTURES", "OPTION")
        return [market for market in self._gateway.chosen(params) if market.listed]

    def _instruments(self, call: Call, params: Params) -> list[Row]:
        return [_instrument(market) for market in self._listed(params)]

    def _tickers(self, call: Call, params: Params) -> list[Row]:
        return [self._ticker(market) for market in self._listed(params)]

    def _mark_prices(self, call: Call, params: Params) -> list[Row]:
        return [
            {**wire.instrument(m.rules), "markPx": plain(m.price), "ts": str(self._clock.now_ms())}
            for m in self._listed({"instType": "SWAP", **params})
        ]

    def _ticker(self, market: Market) -> Row:
        day = last_day(self._gateway.exchange, market)
        volume, in_currency, _ = _volumes(market)
        return {
            **wire.instrument(market.rules),
            **dict.fromkeys(("last", "bidPx", "askPx"), plain(market.price)),
            **dict.fromkeys(("bidSz", "askSz"), _depth(market)),
            "open24h": plain(day.open),
            "high24h": plain(day.high),
            "low24h": plain(day.low),
            "vol24h": volume,
            "volCcy24h": in_currency,
            "ts": str(self._clock.now_ms()),
        }

    def _book(self, call: Call, params: Params) -> list[Row]:
        market = self._gateway.market(params)
        bids, asks = (
            [[plain(price), _depth(market), "0", "1"] for price in side]
            for side in book_prices(market, int(params.get("sz", 1)))
        )
        return [{"bids": bids, "asks": asks, "ts": str(self._clock.now_ms())}]

    def _candles(self, call: Call, params: Params) -> list[Any]:
        market, now_ms = self._gateway.market(params), self._clock.now_ms()
        length = _BAR_MINUTES[choice({"bar": "1m", **params}, "bar", *_BAR_MINUTES)] * MINUTE_MS
        starts = range(0, min(int(params.get("after", now_ms + 1)), now_ms + 1), length)
        starts = starts[int(params.get("before", -1)) // length + 1 :]
        starts = starts[-min(int(params.get("limit", 100)), MOST_CANDLES) :]
        candles = self._gateway.exchange.tapes[market.rules.symbol].candles(starts, market.price)
        return [
            [
                str(each.time_ms),
                *map(plain, (each.open, each.high, each.low, each.close)),
                *_volumes(market),
                "1" if each.time_ms + length <= now_ms else "0",
            ]
            for each in reversed(candles)
        ]

    def _funding_rate(self, call: Call, params: Params) -> list[Row]:
        """`fundingTime` moves on only once the round that is due has been settled."""
        market, now_ms = self._gateway.market(params), self._clock.now_ms()
        last = market.funding[-1] if market.funding else None
        began_ms = last.time_ms if last else 0
        is_settling = last and now_ms < last.published_ms
        rounds = 0 if is_settling else (now_ms - began_ms) // FUNDING_INTERVAL_MS + 1
        due_ms = began_ms + rounds * FUNDING_INTERVAL_MS
        rate = plain(last.rate) if last and rounds <= 1 else "0"
        row = {
            **wire.instrument(market.rules),
            "fundingTime": str(due_ms),
            "nextFundingTime": str(due_ms + FUNDING_INTERVAL_MS),
            "fundingRate": rate,
            "settFundingRate": rate,
            "settState": "processing" if is_settling else "settled",
            "ts": str(now_ms),
        }
        return [row]

    def _funding_history(self, call: Call, params: Params) -> list[Row]:
        market = self._gateway.market(params)
        return [
            {
                **wire.instrument(market.rules),
                **dict.fromkeys(("fundingRate", "realizedRate"), plain(each.rate)),
                "fundingTime": str(each.time_ms),
            }
            for each in published_funding(self._gateway.exchange, market)
        ]


def _instrument(market: Market) -> Row:
    """A swap leaves its base and quote asset empty, and counts its sizes in contracts."""
    rules, family = market.rules, f"{market.rules.base}-{market.rules.quote}"
    of_spot = {"baseCcy": rules.base, "quoteCcy": rules.quote}
    of_swap = {
        "ctType": "linear",
        "ctVal": plain(rules.contract_size),
        "ctMult": "1",
        "ctValCcy": rules.base,
        "settleCcy": rules.quote,
        "uly": family,
        "instFamily": family,
    }
    return {
        **wire.instrument(rules),
        **dict.fromkeys((*of_spot, *of_swap, "expTime", "maxMktSz"), ""),
        **(of_swap if rules.perpetual else of_spot),
        "state": "live" if rules.trading else "suspend",
        "lever": "100" if rules.perpetual else "",
        "tickSz": plain(rules.tick),
        "lotSz": wire.size(rules, rules.step),
        "minSz": wire.size(rules, rules.min_quantity),
        "maxLmtSz": "100000000",
    }


def _depth(market: Market) -> str:
    return wire.size(market.rules, shown_depth(market))


def _volumes(market: Market) -> tuple[str, str, str]:
    """In its own unit, in "currency" (the base asset, for a swap), and in the quote asset."""
    value = plain(NOMINAL_QUANTITY * market.price)
    in_currency = plain(NOMINAL_QUANTITY) if market.rules.perpetual else value
    return wire.size(market.rules, NOMINAL_QUANTITY), in_currency, value
