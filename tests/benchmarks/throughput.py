"""Orders per second on one account, until the last one's stream events are booked."""

import asyncio
import time

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure
from tests.benchmarks.load import KINDS, flood, place_with_ccxt

ORDERS, PLAIN_ORDERS = 6000, 3000
LAST_WORD = {"resting": "open", "market": "filled"}


def run():
    with running() as bench:
        for kind, changes in KINDS.items():
            exchange, bot = bench.plain_ccxt(), bench.bot()
            began = time.perf_counter()
            for _ in range(PLAIN_ORDERS):
                place_with_ccxt(exchange, kind)
            plain = PLAIN_ORDERS / (time.perf_counter() - began)

            before, began = bench.cpu_seconds(), time.perf_counter()
            asyncio.run(flood(bot, ORDERS, **changes))
            bench.wait_until_sent()
            ended = bench.wait_for(
                f"SELECT count(DISTINCT order_id) = {ORDERS} FROM orders_logentry "
                f"WHERE source = 'stream' AND data ->> 'status' = '{LAST_WORD[kind]}'"
            )
            yield Figure(f"{kind} orders", ORDERS / (ended - began), "/s", plain, at_least=0.25)
            yield bench.cpu_per_order(before, ORDERS)
            assert bot.venue.status(bot.key)["orders"] == ORDERS
            bench.require_no_alarm()
            bot.retire()
