"""Memory over 30 minutes of steady trading, with a console open."""

import asyncio

from tests.benchmarks.bench import by_part, running
from tests.benchmarks.console import trade, watching
from tests.benchmarks.figures import Figure

MINUTES, STEP_MINUTES, RATE = 30, 5, 30  # Enough orders to fill PostgreSQL's buffers by halfway.


def run():
    with running() as bench:
        samples = asyncio.run(_soak(bench))
        for minute, sample in samples.items():
            yield by_part(f"memory after {minute} minutes", sample, "MB", at_most=1000)
        half, end = (sum(samples[minute].values()) for minute in (MINUTES // 2, MINUTES))
        yield Figure("memory at the end", end, "MB", half, "halfway", at_most=1.05)
        bench.require_no_alarm()


async def _soak(bench):
    bot, samples = bench.bot(), {}
    async with watching(bench.installation.url, bench.signed_in()):
        for minute in range(STEP_MINUTES, MINUTES + 1, STEP_MINUTES):
            await trade(bot, RATE, 60 * STEP_MINUTES)
            samples[minute] = bench.megabytes()
    return samples
