"""From just before the POST to the order's arrival at the venue, at 20 orders/s."""

import asyncio
import time

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure, percentile
from tests.benchmarks.load import SMALL, Line, beats, place_with_ccxt

RATE, TURNS, SECONDS = 20, 5, 5  # The two take turns, so that both meet the same machine.
SPARSE_RATE, SPARSE_SECONDS = 1, 10


def run():
    with running() as bench:
        bot, exchange = bench.bot(), bench.plain_ccxt()

        async def plainly():
            return place_with_ccxt(exchange)["clientOrderId"]

        async def in_turns(rate, turns, seconds):
            posted, plain = {}, {}
            async with Line(bot) as line:

                async def place():
                    return (await line.place(**SMALL))["client_order_id"]

                for _ in range(turns):
                    posted |= await _timed(place, rate, seconds)
                    await asyncio.sleep(1 / rate)
                    plain |= await _timed(plainly, rate, seconds / 2)
            bench.wait_until_sent()
            plain_median = percentile(_delays(bench, exchange.apiKey, plain), 50)
            return posted, _delays(bench, bot.key, posted), plain_median

        asyncio.run(in_turns(RATE, 1, 2))  # Warms up.
        before = bench.cpu_seconds()
        posted, ours, plain = asyncio.run(in_turns(RATE, TURNS, SECONDS))
        median = percentile(ours, 50)
        yield Figure("POST to venue, median", median, "ms", plain, at_most=7)
        yield Figure("POST to venue, p99", percentile(ours, 99), "ms", median, "median", at_most=3)
        answers = [1000 * (answered - began) for began, answered in posted.values()]
        yield Figure("POST to its answer, median", percentile(answers, 50), "ms")
        yield bench.cpu_per_order(before, len(posted))
        _, ours, plain = asyncio.run(in_turns(SPARSE_RATE, 1, SPARSE_SECONDS))
        yield Figure("POST to venue at 1 order/s, median", percentile(ours, 50), "ms", plain)
        bench.require_no_alarm()


async def _timed(place, rate, seconds):
    """When each order was posted and answered, by its client id."""
    times = {}
    async for _ in beats(rate, seconds):
        began = time.time()
        client_id = await place()
        times[client_id] = began, time.time()
    return times


def _delays(bench, key, times):
    orders = bench.simulator.control.ledger(key)["orders"]
    arrived = {order["client_order_id"]: order["arrived_at"] for order in orders}
    assert len(arrived) == len(orders)
    return [1000 * (arrived[client_id] - began) for client_id, (began, _) in times.items()]
