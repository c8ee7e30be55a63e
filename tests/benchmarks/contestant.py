"""One side of `against`. It runs in the checkout that it measures, on that one's own helpers."""

import asyncio
import statistics
import subprocess
import sys
import time
from functools import cached_property

from tests.benchmarks import kill, latency
from tests.benchmarks.bench import running
from tests.benchmarks.load import KINDS, SMALL, Line, flood
from tests.benchmarks.past import bot_with_a_past
from tests.benchmarks.throughput import LAST_WORD

FLOOD, PAST, IDLE_SECONDS = 600, 100_000, 6


class Turns:
    """Each takes one turn, and says how many milliseconds it took."""

    def __init__(self, bench):
        self.bench = bench

    @cached_property
    def bot(self):
        return self.bench.bot()

    def latency(self):
        async def post():
            async with Line(self.bot) as line:

                async def place():
                    return (await line.place(**SMALL))["client_order_id"]

                return await latency._timed(place, latency.RATE, 1)

        posted = asyncio.run(post())
        self.bench.wait_until_sent()
        return statistics.median(latency._delays(self.bench, self.bot.key, posted))

    def resting(self):
        return self._flood("resting")

    def market(self):
        return self._flood("market")

    def idle(self):
        """Of CPU, in each second."""
        self.bot.wait_until_live()
        before = self.bench.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        after = self.bench.cpu_seconds()
        return 1000 * (sum(after.values()) - sum(before.values())) / IDLE_SECONDS

    def kill(self):
        return 1000 * kill._ours(self.bench, 0)[0]

    def verify(self):
        command, began = self._verify_command, time.perf_counter()
        subprocess.run(command, env=self.bench.installation.env, capture_output=True, check=True)
        return 1000 * (time.perf_counter() - began)

    @cached_property
    def _verify_command(self):
        bot_with_a_past(self.bench, PAST)
        return [*self.bench.installation.command, "verify"]

    def _flood(self, kind):
        bot = self.bot
        last = self.bench.installation.sql("SELECT max(id) FROM orders_logentry")[0]["max"] or 0
        began = time.perf_counter()
        asyncio.run(flood(bot, FLOOD, **KINDS[kind]))
        self.bench.wait_until_sent()
        ended = self.bench.wait_for(
            f"SELECT count(DISTINCT order_id) >= {FLOOD} FROM orders_logentry WHERE id > {last} "
            f"AND source = 'stream' AND data ->> 'status' = '{LAST_WORD[kind]}'"
        )
        return 1000 * (ended - began) / FLOOD


if __name__ == "__main__":
    with running() as bench:
        turns = Turns(bench)
        for name in sys.stdin:
            print(getattr(turns, name.strip())(), flush=True)
