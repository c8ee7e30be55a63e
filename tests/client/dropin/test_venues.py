"""One round trip behind the drop-in, on each kind of market of each venue."""

import asyncio

import pytest
from madaiops_client import ccxt

from tests.support.waiting import wait_until
from venues.registry import CAPABILITIES

pytestmark = pytest.mark.production

BOTH = "BTC/USDT,BTC/USDT:USDT"
# The venue, the account's symbols, ccxt's symbol, and a size in the base asset.
MARKETS = [
    ("alpaca", "AAPL,MSFT", "AAPL/USD", 10),
    ("bitflyer", "BTC/JPY,ETH/JPY", "BTC/JPY", 0.02),
    ("kraken", "BTC/USD", "BTC/USD", 0.02),
    ("bybit", BOTH, "BTC/USDT", 0.02),
    ("bybit", BOTH, "BTC/USDT:USDT", 0.02),
    ("okx", BOTH, "BTC/USDT", 0.02),
    ("okx", BOTH, "BTC/USDT:USDT", 0.02),
]


@pytest.mark.parametrize(("venue", "followed", "symbol", "size"), MARKETS)
def test_a_bot_enters_protects_edits_and_leaves(trader_at, venue, followed, symbol, size):
    trader = trader_at(venue, symbols=followed)
    exchange = trader.exchange(getattr(ccxt, venue))
    before = exchange.fetch_balance()["total"]
    market = exchange.market(symbol)
    amount = size / (market["contractSize"] or 1)
    assert exchange.fetch_trading_fee(symbol)["taker"] is not None

    entry = exchange.create_order(symbol, "market", "buy", amount, None, {"clientOrderId": "in"})
    assert (entry["status"], entry["symbol"], entry["filled"]) == ("closed", symbol, amount)
    (trade,) = exchange.fetch_my_trades(symbol)
    assert (trade["order"], trade["cost"]) == (entry["id"], pytest.approx(size * entry["average"]))
    if market["contract"]:
        (position,) = exchange.fetch_positions()
        assert (position["symbol"], position["contracts"]) == (symbol, amount)
        assert position["leverage"] == exchange.fetch_leverage(symbol)["longLeverage"] > 1
    else:
        fee = sum(each["cost"] for each in entry["fees"] if each["currency"] == market["base"])
        gained = exchange.fetch_balance()["total"][market["base"]] - before.get(market["base"], 0)
        assert gained == pytest.approx(size - fee)

    half, price, reducing = amount / 2, entry["average"], {"reduceOnly": True}
    target = exchange.create_order(symbol, "limit", "sell", half, price * 1.02, reducing)
    edited = exchange.edit_order(target["id"], symbol, "limit", "sell", half, price * 1.03)
    assert (edited["id"], edited["price"]) == (target["id"], pytest.approx(price * 1.03))
    assert [each["id"] for each in exchange.fetch_open_orders(symbol)] == [target["id"]]
    assert [each["status"] for each in exchange.cancel_all_orders(symbol)] == ["canceled"]

    stop = (symbol, "market", "sell", half, None, {"stopLossPrice": price * 0.98})
    if CAPABILITIES[venue].has_stops:
        assert exchange.create_order(*stop)["status"] == "open"
    else:
        with pytest.raises(ccxt.InvalidOrder):
            exchange.create_order(*stop)
    left = exchange.create_order(symbol, "market", "sell", 2 * amount, None, reducing)
    assert left["filled"] == pytest.approx(amount, rel=0.01)
    wait_until(lambda: not trader.at_venue("open"), "the stop to end with its position")
    assert exchange.fetch_positions() == [] and trader.bot.status()["trading"] == "active"
    after = exchange.fetch_balance()["total"].get(market["base"], 0)
    assert after >= before.get(market["base"], 0) - 1e-9  # It has sold none but its own.


def test_alpacas_markets_need_no_key_with_asyncio_either(trader_at):
    async def held(exchange):
        async with exchange:
            await exchange.create_order("AAPL/USD", "market", "sell", 3)
            return await exchange.fetch_positions(), await exchange.fetch_balance()

    exchange = trader_at("alpaca", symbols="AAPL").exchange(ccxt.async_support.alpaca)
    (position,), balance = asyncio.run(held(exchange))
    assert (position["side"], position["contracts"], balance["total"]["AAPL"]) == ("short", 3, -3)


def ids(orders):
    return [each["id"] for each in orders]


def test_on_bybit_a_cancel_of_all_takes_what_it_would_at_the_venue(trader_at):
    trader = trader_at("bybit", symbols=BOTH, balances={"USDT": 10_000})
    exchange, perpetual = trader.exchange(ccxt.bybit), "BTC/USDT:USDT"
    exchange.create_order(perpetual, "market", "sell", 0.5)
    told = wait_until(lambda: exchange.fetch_position(perpetual)["liquidationPrice"], "its price")
    assert 60_000 < told < 70_000
    stop = exchange.create_stop_loss_order(perpetual, "market", "buy", 0.5, None, 51_000)
    quote = exchange.create_order(perpetual, "limit", "sell", 0.01, 52_000)
    on_spot = exchange.create_order("BTC/USDT", "limit", "buy", 0.01, 49_000)

    assert ids(exchange.fetch_open_orders(perpetual, params={"orderFilter": "StopOrder"})) == [
        stop["id"]
    ]
    assert ids(exchange.cancel_all_orders(perpetual, {"orderFilter": "Order"})) == [quote["id"]]
    assert ids(exchange.cancel_all_orders()) == [stop["id"]]
    assert ids(exchange.cancel_all_orders(params={"type": "spot"})) == [on_spot["id"]]


def test_on_okx_a_bot_finds_its_stop_by_the_venues_name_for_it(trader_at):
    exchange, perpetual = trader_at("okx", symbols=BOTH).exchange(ccxt.okx), "BTC/USDT:USDT"
    exchange.create_order(perpetual, "market", "buy", 2)
    stop = exchange.create_stop_loss_order(perpetual, "market", "sell", 2, None, 49_000)
    found = exchange.fetch_open_orders(perpetual, params={"ordType": "conditional,oco"})
    assert (ids(found), exchange.fetch_open_orders(perpetual)) == ([stop["id"]], [])


@pytest.mark.parametrize("venue", ["bybit", "okx"])
def test_a_bot_is_told_when_the_venue_has_another_leverage(trader_at, venue):
    exchange = trader_at(venue, symbols=BOTH, leverage=5).exchange(getattr(ccxt, venue))
    perpetual = "BTC/USDT:USDT"
    exchange.set_leverage(5, perpetual)
    exchange.set_margin_mode("cross", perpetual, {"leverage": 5})
    with pytest.raises(ccxt.OperationRejected, match="it is 5"):
        exchange.set_leverage(2, perpetual)
    with pytest.raises(ccxt.OperationRejected, match="it is 5"):
        exchange.set_margin_mode("cross", perpetual, {"leverage": 2})
