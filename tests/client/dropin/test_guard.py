"""No private call reaches the venue, whatever key the bot still has."""

import asyncio

import ccxt as stock
import pytest
from ccxt.base.types import Entry
from madaiops_client import ccxt

KEYS = {"apiKey": "a-real-key", "secret": "a-real-secret", "password": "a-real-passphrase"}


def offline(kind, **config):
    """With one market. `sent` has what would have gone to the venue."""
    exchange = kind({**KEYS, "enableRateLimit": False, **config})
    market = {"id": "BTCUSDT", "symbol": "BTC/USDT:USDT", "base": "BTC", "quote": "USDT"}
    market |= {"settle": "USDT", "type": "swap", "swap": True, "contract": True, "linear": True}
    exchange.set_markets([exchange.safe_market_structure({**market, "taker": 0.0005})])
    exchange.sent = []
    exchange.fetch = lambda *request: exchange.sent.append(request)
    return exchange


@pytest.mark.parametrize("name", ["binance", "bybit", "okx", "kraken", "bitflyer", "alpaca"])
def test_no_endpoint_sends_what_stock_ccxt_would_sign(name):
    plain, ours = offline(getattr(stock, name)), offline(getattr(ccxt, name))
    plain.secret = "c2VjcmV0"  # Kraken's is base64.
    endpoints = {
        each.unbound_method: each
        for parent in type(plain).__mro__
        for each in vars(parent).values()
        if isinstance(each, Entry)
    }
    private = 0
    for call in endpoints:
        plain.sent.clear()
        try:
            call(plain)
        except stock.BaseError:
            continue
        if KEYS["apiKey"] in str(plain.sent):
            private += 1
            with pytest.raises(stock.NotSupported):
                call(ours)
    assert private > 10 and ours.sent == []


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("withdraw", ("BTC", 1, "an-address")),
        ("fetchDeposits", ()),
        ("fetch_borrow_interest", ()),
        ("create_trailing_percent_order", ("BTC/USDT:USDT", "market", "sell", 1)),
        ("fapiPrivatePostOrder", ({"symbol": "BTCUSDT"},)),
        ("sapi_get_capital_config_getall", ()),
        ("add_margin", ("BTC/USDT:USDT", 5)),
    ],
)
def test_a_call_that_is_not_covered_is_refused_by_name(call, arguments):
    async def later():
        async with offline(ccxt.pro.binance) as exchange:
            await getattr(exchange, call)(*arguments)

    with pytest.raises(stock.NotSupported, match=call):
        getattr(offline(ccxt.binance), call)(*arguments)
    with pytest.raises(stock.NotSupported, match=call):
        asyncio.run(later())


def test_it_is_ccxt_but_keeps_no_key():
    exchange = offline(ccxt.binance)
    exchange.secret = "set later"
    assert isinstance(exchange, stock.binance) and ccxt.NetworkError is stock.NetworkError
    assert (exchange.apiKey, exchange.secret) == ("", "")
    assert exchange.check_required_credentials() and not exchange.has["withdraw"]
    assert stock.binance(KEYS).secret == KEYS["secret"]


def test_hedge_mode_is_refused():
    with pytest.raises(stock.NotSupported, match="hedge"):
        offline(ccxt.binance).set_position_mode(True)


@pytest.mark.parametrize(
    ("name", "value"), [("stratgy", "trend"), ("leverage", 0), ("margin_mode", "hedged")]
)
def test_a_bad_setting_is_refused(name, value):
    with pytest.raises(stock.BadRequest, match=name):
        ccxt.binance({"madaiops": {name: value}})
