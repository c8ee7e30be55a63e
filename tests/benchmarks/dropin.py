"""The median of what the ccxt drop-in adds to the client's own calls. The two take turns."""

import asyncio
import inspect
import secrets
import time

from madaiops_client import AsyncClient, Client, ccxt

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure, percentile
from tests.support.simulator import pointed_at

TURNS, WARM_UP = 100, 10
SYMBOL, QUANTITY = "BTC/USDT", 0.001
PAUSE_SECONDS = 0.03  # So that no call waits behind the last one's order.


def run():
    with running() as bench:
        bot = bench.bot()
        for name, kind, client in (
            ("sync", ccxt.binance, Client),
            ("async", ccxt.pro.binance, AsyncClient),
        ):
            yield from asyncio.run(_compare(bench, bot, name, kind, client))
        bench.require_no_alarm()


async def _compare(bench, bot, name, kind, client_kind):
    address = {"url": bench.installation.url, "token": bot.token}

    def drop_in(**settings):
        exchange = kind({"madaiops": {**address, "strategy": f"drop-in-{name}", **settings}})
        exchange.urls["api"] = pointed_at(bench.simulator.url, exchange.urls["api"])
        return exchange

    client = client_kind(**address, strategy=f"client-{name}")
    waiting, hasty = drop_in(), drop_in(wait_seconds=0)

    def place():
        return client.place(SYMBOL, "buy", QUANTITY, key=secrets.token_hex(16))

    async def place_and_wait():
        return await _result(client.wait(await _result(place())))

    def create(exchange):
        return lambda: exchange.create_order(SYMBOL, "market", "buy", QUANTITY)

    own, theirs = await place_and_wait(), await _result(create(waiting)())
    figures = []
    for what, plain, ours in (
        ("create_order, no wait, over place", place, create(hasty)),
        ("create_order over place and wait", place_and_wait, create(waiting)),
        (
            "fetch_order over order",
            lambda: client.order(own),
            lambda: waiting.fetch_order(theirs["id"]),
        ),
    ):
        pairs = [(await _timed(plain), await _timed(ours)) for _ in range(WARM_UP + TURNS)]
        for clock, unit in enumerate(("", ", CPU")):
            added = percentile([b[clock] - a[clock] for a, b in pairs[WARM_UP:]], 50)
            figures.append(Figure(f"{name} {what}{unit}", added, "ms", at_most=1))
    for each in (client, waiting, hasty, waiting._desk.client):
        await _result(each.close())
    return figures


async def _timed(call):
    """By the clock, and in the thread's CPU time, which a busy machine disturbs less."""
    await asyncio.sleep(PAUSE_SECONDS)
    began, spent = time.perf_counter(), time.thread_time()
    await _result(call())
    return 1000 * (time.perf_counter() - began), 1000 * (time.thread_time() - spent)


async def _result(value):
    return await value if inspect.isawaitable(value) else value
