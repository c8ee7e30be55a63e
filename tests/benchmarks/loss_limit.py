"""From a move of the price to the daily loss limit's committed alert, under real rate limits."""

import random
import time
from decimal import Decimal
from pkgutil import resolve_name
from statistics import mean

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure
from tests.support.bots import MARKET, Bot
from venues.registry import CAPABILITIES
from venues.simulator.core import DIALECTS

ROUNDS = 10
STANDING = (
    "EXISTS (SELECT FROM reconciliation_alert WHERE kind = 'daily_loss' AND cleared_at IS NULL)"
)


def run(venues=CAPABILITIES):
    for venue in venues:
        with running(("--still",), venue) as bench:
            took = list(_rounds(bench, resolve_name(DIALECTS[venue]).markets[:2]))
        yield Figure(f"{venue}, mean", mean(took), "s")
        yield Figure(f"{venue}, slowest", max(took), "s", at_most=2)


def _rounds(bench, markets):
    """One unit is held. Each round, the price falls by 1% and past a limit half as far off."""
    rules, price = markets[0].rules, markets[0].price
    symbols, cash = ",".join(each.rules.symbol for each in markets), {rules.quote: str(3 * price)}
    bot = Bot(bench.installation, bench.shell, bench.simulator, symbols=symbols, balances=cash)
    bot.wait_until_live().place(**{"symbol": rules.symbol, "quantity": "1"} | MARKET)
    bench.wait_for("SELECT booked_quantity = 1 FROM orders_order")
    for percent in range(1, ROUNDS + 1):
        bot.limits("--max-daily-loss", price * (percent - Decimal("0.5")) / 100)
        bench.wait_for(f"NOT {STANDING}")
        time.sleep(random.uniform(1, 2))  # To any point between two readings.
        began = time.perf_counter()
        bot.venue.set_price(rules.symbol, price * (100 - percent) / 100)
        yield bench.wait_for(STANDING) - began
