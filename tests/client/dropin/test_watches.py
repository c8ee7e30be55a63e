import asyncio

import pytest
from madaiops_client import ccxt

BTC, PERPETUAL = "BTC/USDT", "BTC/USDT:USDT"


def run(trader, scenario):
    async def with_exchange():
        async with asyncio.timeout(120), trader.exchange(ccxt.pro.binance) as exchange:
            await scenario(exchange)

    asyncio.run(with_exchange())


def test_watches_tell_of_own_orders_and_trades_once(spot):
    async def scenario(exchange):
        orders = asyncio.create_task(exchange.watch_orders(BTC))
        trades = asyncio.create_task(exchange.watch_my_trades())
        bought = await exchange.create_market_buy_order(BTC, 0.5)
        assert [(each["order"], each["amount"]) for each in await trades] == [(bought["id"], 0.5)]
        heard = await orders
        # A blocking exchange shares the lease, and another strategy's order is no news.
        spot.exchange(strategy="grid").create_market_buy_order(BTC, 0.1)
        last = spot.exchange().create_limit_buy_order(BTC, 0.1, 49_000)
        while heard[-1]["id"] != last["id"]:
            heard += await exchange.watchOrders(BTC)
        assert {each["id"] for each in heard} == {bought["id"], last["id"]}
        assert [each["filled"] for each in heard if each["status"] == "closed"] == [0.5]

    run(spot, scenario)


@pytest.mark.production
def test_a_watch_that_is_given_up_loses_nothing_and_a_close_ends_it(spot):
    async def scenario(exchange):
        assert (await exchange.watch_balance())["total"]["BTC"] == 10
        given_up = asyncio.create_task(exchange.watch_my_trades())
        await exchange.fetch_open_orders()  # It waits for the watch to have started.
        given_up.cancel()
        await exchange.create_order_ws(BTC, "market", "sell", 1)
        assert [each["amount"] for each in await exchange.watch_my_trades()] == [1]
        assert (await exchange.watch_balance())["total"]["BTC"] == 9
        waiting = asyncio.create_task(exchange.watch_my_trades())
        await exchange.fetch_open_orders()
        await exchange.close()
        with pytest.raises(ccxt.ExchangeClosedByUser):
            await waiting

    run(spot, scenario)


@pytest.mark.production
def test_positions_are_watched_until_flat(futures):
    async def scenario(exchange):
        assert await exchange.watch_positions([PERPETUAL]) == []
        for side, held in (("sell", ("short", 0.2)), ("buy", (None, 0))):
            await exchange.create_market_order(PERPETUAL, side, 0.2)
            (position,) = await exchange.watch_positions([PERPETUAL])
            assert (position["side"], position["contracts"]) == held

    run(futures, scenario)
