"""How soon the truth is known when the venue does not tell it, under Binance's own limits."""

import random
import time
from statistics import mean

from tests.benchmarks.allowance import Allowance
from tests.benchmarks.bench import running
from tests.benchmarks.figures import Figure
from tests.support.bots import MARKET, Bot
from tests.support.waiting import wait_until

ROUNDS, SLOW_ROUNDS, PAUSES = 20, 3, 8
MANY_SYMBOLS = 40
QUIET_SECONDS = 11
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
    with running(("--still",)) as bench, Allowance(bench.simulator) as allowance:
        bot = _muted_bot(bench)
        silent = [_silent_fill(bench, bot) for _ in range(ROUNDS)]
        yield Figure("fill on a silent socket, mean", mean(silent), "s", at_most=1.2)
        cut = [_spoiled(bench, bot, "cut_after") for _ in range(ROUNDS)]
        yield Figure("connection cut after landing, slowest", max(cut), "s", at_most=0.5)
        lost = [_spoiled(bench, bot, "lose_request") for _ in range(SLOW_ROUNDS)]
        yield Figure("request lost, placed once, slowest", max(lost), "s", at_most=17)
        assert bot.status()["trading"] == "active"
        for what, act in {"manual trade": _trade_by_hand, "missing money": _take_money}.items():
            slowest = max(_until_paused(bench, bot, act) for _ in range(PAUSES))
            yield Figure(f"{what}, paused and alerted, slowest", slowest, "s", at_most=3)
        yield from allowance.figures()

    with running(("--still",)) as bench, Allowance(bench.simulator) as allowance:
        symbols = [f"COIN{number}/USDT" for number in range(MANY_SYMBOLS - 1)]
        for symbol in symbols:
            bench.simulator.control.add_symbol(symbol, "10")
        bot = _muted_bot(bench, symbols=",".join(["BTC/USDT", *symbols]))
        silent = [_silent_fill(bench, bot) for _ in range(ROUNDS)]
        yield Figure(f"fill on a silent socket, {MANY_SYMBOLS} symbols, mean", mean(silent), "s")
        yield from allowance.figures()


def _muted_bot(bench, **options):
    bot = Bot(bench.installation, bench.shell, bench.simulator, **options).wait_until_live()
    bot.fault("mute")
    return bot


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
    order = bot.working()
    began = _at_any_moment()
    bot.fill(order)
    return _filled(bench, order) - began


def _spoiled(bench, bot, fault):
    bot.fault(fault)
    began = _at_any_moment()
    order = bot.place(**MARKET)
    took = _filled(bench, order) - began
    placed = [each["client_order_id"] for each in bot.ledger()["orders"]]
    assert placed.count(order["client_order_id"]) == 1
    return took


def _trade_by_hand(bot):
    bot.venue.trade(bot.key, "BTC/USDT", "sell", "0.02")


def _take_money(bot):
    bot.venue.withdraw(bot.key, "USDT", "250", record=False)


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
