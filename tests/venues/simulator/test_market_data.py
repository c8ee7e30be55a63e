"""The public data, as stock ccxt reads it."""

import json
from urllib.parse import urlsplit

import ccxt
import pytest

from venues.simulator.control import Control
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call

NOON = 1_800_014_400


class Venue:
    def __init__(self, name, symbol):
        self.now, self.symbol = NOON, symbol
        self.simulator = Simulator(name, clock=lambda: self.now)
        self.control = Control(self.simulator)
        self.exchange = ccxt.binance({"enableRateLimit": False})
        self.exchange.fetch = self.fetch

    def fetch(self, url, method, headers, body):
        parts = urlsplit(url)
        reply = self.simulator.handle(Call(method, parts.path, parts.query, {}, b"")).reply
        assert reply.status == 200, (url, reply.body)
        return json.loads(reply.body)

    def move(self, seconds, price, depth=None):
        self.now = NOON + seconds
        self.control.set_price("BTC/USDT", price, depth)


@pytest.fixture(params=[("binance-spot", "BTC/USDT"), ("binance-usdm", "BTC/USDT:USDT")])
def venue(request):
    return Venue(*request.param)


def test_candles_follow_the_price_and_are_flat_where_it_stood_still(venue):
    for seconds, price in ((1, 50_300), (2, 49_900), (3, 50_100), (125, 51_000)):
        venue.move(seconds, price)
    candles = venue.exchange.fetch_ohlcv(venue.symbol, "1m", limit=4)
    assert [[each[0] // 1000 - NOON, *each[1:5]] for each in candles] == [
        [-60, 50_000, 50_000, 50_000, 50_000],
        [0, 50_000, 50_300, 49_900, 50_100],
        [60, 50_100, 50_100, 50_100, 50_100],
        [120, 50_100, 51_000, 50_100, 51_000],
    ]
    (hour,) = venue.exchange.fetch_ohlcv(venue.symbol, "1h", since=NOON * 1000 - 1)
    assert hour[:5] == [NOON * 1000, 50_000, 51_000, 49_900, 51_000]


def test_the_book_and_the_ticker_show_what_an_order_would_meet(venue):
    venue.move(0, 51_000, depth="0.5")
    book = venue.exchange.fetch_order_book(venue.symbol, 5)
    assert book["asks"][:2] == [[51_000, 0.5], [51_000.01, 0.5]]
    assert book["bids"][:2] == [[51_000, 0.5], [50_999.99, 0.5]]
    ticker = venue.exchange.fetch_ticker(venue.symbol)
    assert (ticker["open"], ticker["last"], ticker["ask"]) == (50_000, 51_000, 51_000)
    assert venue.exchange.fetch_bids_asks([venue.symbol])[venue.symbol]["bid"] == 51_000
