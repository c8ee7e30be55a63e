import asyncio

import ccxt
import ccxt.pro
import pytest

from tests.support.simulator import stock_ccxt
from tests.support.waiting import wait_until


def test_ccxt_trades_with_its_default_options(simulator):
    exchange = stock_ccxt(ccxt.binance, simulator, simulator.control.add_account())
    bought = exchange.create_order("BTC/USDT", "market", "buy", 0.5)
    assert (bought["status"], bought["filled"]) == ("closed", 0.5)
    resting = exchange.create_order("BTC/USDT", "limit", "sell", 0.25, 60_000)
    assert exchange.fetch_balance()["BTC"] == {"free": 10.2495, "used": 0.25, "total": 10.4995}
    assert [order["id"] for order in exchange.fetch_open_orders("BTC/USDT")] == [resting["id"]]
    exchange.cancel_order(resting["id"], "BTC/USDT")
    assert exchange.fetch_order(resting["id"], "BTC/USDT")["status"] == "canceled"
    assert len(exchange.fetch_orders("BTC/USDT")) == 2
    assert exchange.fetch_my_trades("BTC/USDT")[0]["fee"] == {"currency": "BTC", "cost": 0.0005}
    with pytest.raises(ccxt.InsufficientFunds):
        exchange.create_order("BTC/USDT", "market", "sell", 11)


def test_ccxt_hears_the_user_stream(simulator):
    account = simulator.control.add_account()

    def trade_once_subscribed():
        wait_until(lambda: simulator.control.status(account["key"])["streams"])
        simulator.control.trade(account["key"], "BTC/USDT", "buy", "0.5")

    async def watch():
        async with stock_ccxt(ccxt.pro.binance, simulator, account) as exchange:
            heard = exchange.watch_my_trades("BTC/USDT")
            both = asyncio.gather(heard, asyncio.to_thread(trade_once_subscribed))
            return (await asyncio.wait_for(both, 60))[0]

    assert [trade["amount"] for trade in asyncio.run(watch())] == [0.5]
