"""Ten minutes of busy trading with stream faults and lagging look-ups. Nothing may pause."""

import random
import time
from collections import Counter
from decimal import Decimal

from tests.benchmarks.allowance import Allowance
from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure
from tests.support.bots import MARKET, Bot

SECONDS, ORDERS_PER_SECOND = 600, 3
SIZES = {"BTC/USDT": Decimal("0.001"), "ETH/USDT": Decimal("0.01")}
READS = ["look_up", "open_orders", "orders", "fills", "holdings"]


def run():
    with running(simulator_options=()) as bench, Allowance(bench.simulator) as allowance:
        bot = Bot(bench.installation, bench.shell, bench.simulator).wait_until_live()
        resting, faults, end = [], Counter(), time.monotonic() + SECONDS
        while time.monotonic() < end and bot.status()["trading"] == "active":
            resting.append(_trade(bot))
            if len(resting) > 15:
                bot.cancel(resting.pop(0))
            if random.random() < 0.1:
                faults[_misbehave(bot)] += 1
            time.sleep(random.expovariate(ORDERS_PER_SECOND))
        bot.venue.reset_faults(bot.key)
        bench.wait_until_sent()
        yield Figure("orders", bench.count("orders_order"), "")
        yield Figure("fills", bench.count("orders_fill"), "")
        yield Figure("faults", faults.total(), "")
        yield Figure("pauses", bench.count("orders_pause"), "", at_most=0)
        yield from allowance.figures()


def _trade(bot):
    symbol, side = random.choice(list(SIZES)), random.choice(["buy", "sell"])
    terms = {"symbol": symbol, "side": side, "quantity": str(SIZES[symbol] * random.randint(1, 20))}
    if random.random() < 0.4:
        return bot.place(**terms, **MARKET)
    near = Decimal(bot.venue.prices()[symbol]) * (1 + Decimal(random.randint(-5, 5)) / 10_000)
    return bot.place(**terms, price=f"{near:.2f}")


def _misbehave(bot):
    kind = random.choice(["drop", "repeat", "reorder", "delay", "mute", "cut", "lag"])
    if kind == "mute":
        bot.fault("mute", for_seconds=random.uniform(1, 15))
    elif kind == "cut":
        bot.venue.cut_streams(bot.key)
    elif kind == "lag":
        bot.venue.lag(bot.key, random.uniform(0, 5), on=random.sample(READS, random.randint(1, 5)))
    else:
        bot.fault(f"{kind}_events", times=random.randint(1, 6), seconds=random.uniform(0.1, 5))
    return kind
