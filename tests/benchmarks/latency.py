"""From just before the POST to the order's arrival at the venue, at 20 orders/s."""

import asyncio
import time

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure, percentile
from tests.benchmarks.load import SMALL, Line, beats, place_with_ccxt

RATE, SECONDS, WARM_UP = 20, 25, 40


def run():
    with running() as bench:
        bot, exchange = bench.bot(), bench.plain_ccxt()

        async def plainly():
            return place_with_ccxt(exchange)["clientOrderId"]

        async def through_the_service():
            async with Line(bot) as line:

                async def place():
                    return (await line.place(**SMALL))["client_order_id"]

                return await _timed(place, SECONDS)

        plain = _delays(bench, exchange.apiKey, asyncio.run(_timed(plainly, SECONDS / 3)))
        before = bench.cpu_seconds()
        posted = asyncio.run(through_the_service())
        bench.wait_until_sent()
        ours = _delays(bench, bot.key, posted)
        median = percentile(ours, 50)
        yield Figure("POST to venue, median", median, "ms", percentile(plain, 50), at_most=7)
        yield Figure("POST to venue, p99", percentile(ours, 99), "ms", median, "median", at_most=3)
        answers = [1000 * (answered - began) for began, answered in posted.values()]
        yield Figure("POST to its answer, median", percentile(answers, 50), "ms")
        yield bench.cpu_per_order(before, len(posted))
        bench.require_no_alarm()


async def _timed(place, seconds):
    """When each order was posted and answered, by its client id."""
    times = {}
    async for _ in beats(RATE, seconds):
        began = time.time()
        client_id = await place()
        times[client_id] = began, time.time()
    return times


def _delays(bench, key, times):
    orders = bench.simulator.control.ledger(key)["orders"]
    assert len(orders) == len(times)
    return [1000 * (o["arrived_at"] - times[o["client_order_id"]][0]) for o in orders[WARM_UP:]]
