"""A kill with 500 orders open at the venue and a queue of unsent ones behind them."""

import asyncio
import time

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure, percentile
from tests.benchmarks.load import SMALL, flood, place_with_ccxt

OPEN, QUEUED, ROUNDS = 500, 500, 3
KILL = """
from orders import accounts, audit, cancels
cancels.kill(accounts.find({name!r}), audit.SYSTEM)
"""


def run():
    with running() as bench:
        rounds = [(_ours(bench), _plain(bench)) for _ in range(ROUNDS)]
        ours, plain = (1000 * percentile(each, 50) for each in zip(*rounds, strict=True))
        yield Figure(f"{OPEN} open and {QUEUED} unsent, all ended", ours, "ms", plain, at_most=1)


def _plain(bench):
    exchange = bench.plain_ccxt()
    ids = [place_with_ccxt(exchange)["id"] for _ in range(OPEN)]
    began = time.perf_counter()
    for each in ids:
        exchange.cancel_order(each, "BTC/USDT")
    return time.perf_counter() - began


def _ours(bench):
    bot = bench.bot()
    asyncio.run(flood(bot, OPEN, **SMALL))
    bench.wait_until_sent()
    # The queue fills while the worker stands still. It goes on at the moment of the kill.
    bench.installation.freeze("worker-submit")
    asyncio.run(flood(bot, QUEUED, **SMALL))
    began = time.perf_counter()
    bench.installation.thaw("worker-submit")
    bench.shell.python(KILL.format(name=bot.account))
    ended = bench.wait_for(
        "NOT EXISTS (SELECT FROM orders_order "
        "WHERE state IN ('PENDING_NEW', 'WORKING', 'CANCEL_REQUESTED'))"
    )
    assert bot.venue.status(bot.key)["open_orders"] == 0
    bot.retire()
    return ended - began
