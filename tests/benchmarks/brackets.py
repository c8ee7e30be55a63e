"""From an entry's fill to its stop's arrival at the venue, against a plain POST's."""

import random
import time
from statistics import median

from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure
from tests.support.bots import Bot
from tests.support.waiting import wait_until

ROUNDS, SILENT_ROUNDS = 30, 8
# The symbol, the size, the entry's limit, the stop loss and the take profit.
TRADES = {
    "binance-spot": ("BTC/USDT", "0.01", "49000", "48000", "52000"),
    "binance-usdm": ("BTC/USDT", "0.01", "49000", "48000", "52000"),
    "alpaca": ("AAPL", "10", "196", "190", "210"),
}


def run():
    for venue, (symbol, *_) in TRADES.items():
        with running(("--still", "--no-limits"), venue) as bench:
            bot = Bot(bench.installation, bench.shell, bench.simulator, symbols=symbol)
            bot.wait_until_live()
            pairs = [(_plain_post(bot, venue), _fill_to_stop(bot, venue)) for _ in range(ROUNDS)]
            post, stop = (1000 * median(each) for each in zip(*pairs, strict=True))
            yield Figure(f"{venue}: fill to stop, median", stop, "ms", post, "a POST", at_most=2)
            bench.require_no_alarm()

        with running(("--still",), venue) as bench:
            bot = Bot(bench.installation, bench.shell, bench.simulator, symbols=symbol)
            bot.wait_until_live().fault("mute")
            slowest = max(_fill_to_stop(bot, venue, rest=2) for _ in range(SILENT_ROUNDS))
            yield Figure("  on a silent socket, real limits, slowest", slowest, "s", at_most=1.5)


def _plain_post(bot, venue):
    """Seconds from its POST to its arrival."""
    posted_at = time.time()
    order = bot.place(**_terms(venue))
    time.sleep(0.1)  # Polling for it would compete for the cores.
    bot.cancel(bot.wait_for(order, "WORKING"))
    return bot.ledger()["orders"][-1]["arrived_at"] - posted_at


def _fill_to_stop(bot, venue, rest=0.1):
    stop_loss, take_profit = TRADES[venue][3:]
    entry = bot.working(**_terms(venue), stop_loss=stop_loss, take_profit=take_profit)
    time.sleep(rest * random.uniform(1, 2))
    bot.fill(entry)
    time.sleep(0.1)
    stop = {"id": wait_until(lambda: bot.order(entry)["bracket"]["stop_order"], "the stop")}
    stop_id, ledger = bot.wait_for(stop, "WORKING")["venue_order_id"], bot.ledger()
    arrived = next(e["arrived_at"] for e in ledger["orders"] if e["venue_order_id"] == stop_id)
    bot.venue.fill(bot.key, stop_id)
    wait_until(lambda: not bot.get("/orders", open="true")["items"], "the bracket's end")
    return arrived - ledger["trades"][-1]["time_ms"] / 1000


def _terms(venue):
    return dict(zip(("symbol", "quantity", "price"), TRADES[venue], strict=False))
