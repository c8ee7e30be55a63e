"""How soon the truth is known when the venue does not tell it, under each venue's real limits."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from decimal import Decimal
from queue import SimpleQueue
from statistics import mean

from tests.benchmarks.allowance import Allowance
from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure
from tests.support.bots import MARKET, Bot
from tests.support.waiting import wait_until
from venues.registry import CAPABILITIES
from venues.simulator.core import first_markets

ROUNDS, SLOW_ROUNDS, PAUSES = 10, 2, 3
BINANCE = "binance-spot"
MANY_SYMBOLS = 40
QUIET_SECONDS = 11
START_SECONDS = 6  # Between two installations, since starting one takes both cores.
RESUME = """
from orders.audit import Actor
from orders.models import Account
from reconciliation.incidents import alerts
from reconciliation.incidents import breaks
from reconciliation.incidents import resuming

account, operator = Account.objects.get(), Actor("operator", is_person=True)
alerts.acknowledge(account.alerts.values_list("pk", flat=True), operator)
for found in account.findings.filter(kind="break", resolved_at=None):
    breaks.resolve(found, "other", operator)
if all(check.met for check in resuming.checklist(account)):
    asked = resuming.request(account, operator, "Planted.")
    resuming.approve(asked, Actor("approver", is_person=True))
    print("resumed")
"""


def run():
    """Side by side, each venue with an installation of its own. They mostly wait."""
    runs = {venue: _on(venue) for venue in reversed(CAPABILITIES)}  # The slowest first.
    runs[f"{BINANCE}, {MANY_SYMBOLS} symbols"] = _with_many_symbols()
    told = SimpleQueue()

    def tell(title, figures):
        try:
            for figure in figures:
                told.put(f"{title}: {figure}")
        finally:
            told.put(None)

    with ThreadPoolExecutor(len(runs)) as threads:
        started = []
        for title, figures in runs.items():
            started.append(threads.submit(tell, title, figures))
            time.sleep(START_SECONDS)
        for _ in runs:
            yield from iter(told.get, None)
        for each in started:
            each.result()


def _on(venue):
    with (
        running(("--still",), venue) as bench,
        Allowance(bench.simulator) if venue == BINANCE else nullcontext() as allowance,
    ):
        bot, began = _muted_bot(bench), time.monotonic()
        silent = [_silent_fill(bench, bot) for _ in range(ROUNDS)]
        yield Figure("fill on a silent socket, mean", mean(silent), "s", at_most=1.2)
        cut = [_spoiled(bench, bot, "cut_after") for _ in range(ROUNDS)]
        yield Figure("connection cut after landing, slowest", max(cut), "s", at_most=0.5)
        if CAPABILITIES[venue].may_resend:
            lost = [_spoiled(bench, bot, "lose_request") for _ in range(SLOW_ROUNDS)]
            yield Figure("request lost, placed once, slowest", max(lost), "s", at_most=17)
        assert bot.status()["trading"] == "active"
        for what, act in {"manual trade": _trade_by_hand, "missing money": _take_money}.items():
            slowest = max(_until_paused(bench, bot, act) for _ in range(PAUSES))
            yield Figure(f"{what}, paused and alerted, slowest", slowest, "s", at_most=3)
        requests = sum(bot.venue.status(bot.key)["requests"].values())
        yield Figure("requests", 60 * requests / (time.monotonic() - began), "/min")
        yield from allowance.figures() if allowance else ()


def _with_many_symbols():
    with running(("--still",)) as bench, Allowance(bench.simulator) as allowance:
        symbols = [f"COIN{number}/USDT" for number in range(MANY_SYMBOLS - 1)]
        for symbol in symbols:
            bench.simulator.control.add_symbol(symbol, "10")
        bot = _muted_bot(bench, *symbols)
        silent = [_silent_fill(bench, bot) for _ in range(ROUNDS)]
        yield Figure("fill on a silent socket, mean", mean(silent), "s")
        yield from allowance.figures()


def _muted_bot(bench, *more_symbols):
    markets = first_markets(bench.simulator.venue)
    symbols = ",".join([*(each.rules.symbol for each in markets), *more_symbols])
    bot = Bot(bench.installation, bench.shell, bench.simulator, symbols=symbols).wait_until_live()
    bot.fault("mute")
    bot.market = markets[0]
    bot.size = "0.01" if "/" in bot.market.rules.symbol else "2"  # Of a bitcoin, or shares.
    return bot


def _terms(bot):
    price = round(bot.market.price * 98 / 100)
    return {"symbol": bot.market.rules.symbol, "quantity": bot.size, "price": str(price)}


def _at_any_moment():
    """Or each case would begin at the same point between two passes."""
    time.sleep(random.uniform(0.5, 2.5))
    return time.perf_counter()


def _filled(bench, order):
    return bench.wait_for(
        "SELECT state = 'FILLED' AND NOT in_doubt AND booked_quantity = quantity"
        f" FROM orders_order WHERE client_order_id = '{order['client_order_id']}'"
    )


def _silent_fill(bench, bot):
    order = bot.working(**_terms(bot))
    began = _at_any_moment()
    bot.venue.fill(bot.key, order["venue_order_id"])
    return _filled(bench, order) - began


def _spoiled(bench, bot, fault):
    bot.fault(fault)
    before = bot.venue.status(bot.key)["orders"]
    began = _at_any_moment()
    order = bot.place(**_terms(bot) | MARKET)
    took = _filled(bench, order) - began
    assert bot.venue.status(bot.key)["orders"] == before + 1
    return took


def _trade_by_hand(bot):
    bot.venue.trade(bot.key, bot.market.rules.symbol, "sell", bot.size)


def _take_money(bot):
    """As much as an order is worth, which is past the tolerance."""
    amount = round(bot.market.price * Decimal(bot.size))
    bot.venue.withdraw(bot.key, bot.market.rules.quote, str(amount), record=False)


def _until_paused(bench, bot, act):
    time.sleep(QUIET_SECONDS)  # Until no order of ours could explain it.
    began = _at_any_moment()
    act(bot)
    paused = bench.wait_for(
        "EXISTS (SELECT FROM orders_pause WHERE lifted_at IS NULL) AND EXISTS"
        " (SELECT FROM reconciliation_alert WHERE severity = 'critical' AND cleared_at IS NULL)"
    )
    wait_until(lambda: bench.shell.python(RESUME) == "resumed")
    return paused - began
