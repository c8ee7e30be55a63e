"""A fresh installation with default settings, and a simulator for it to trade on."""

import re
import tempfile
import time
from contextlib import ExitStack, contextmanager
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import ccxt
import psutil

from tests.benchmarks.figures import Figure
from tests.support.bots import Bot
from tests.support.installation import Installation
from tests.support.shell import Shell
from tests.support.simulator import SimulatorProcess, stock_ccxt
from tests.support.waiting import wait_until

USER, PASSWORD = "bench", "a long enough password"
FUNDS = {"USDT": "1000000000", "BTC": "10000"}
# Every limit is evaluated, and none is reached.
LIMITS = {
    "--max-order-value": 1_000_000,
    "--max-position": "BTC/USDT=1000000",
    "--max-position-value": 10**11,
    "--max-open-orders": 1_000_000,
    "--max-orders-per-10s": 1_000_000,
    "--max-identical-per-10s": 1_000_000,
    "--collar-percent": 10,
    "--max-distance-percent": 50,
    "--allowed-symbols": "BTC/USDT,ETH/USDT",
}


@contextmanager
def running(simulator_options=("--still", "--no-limits"), venue="binance-spot"):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="madaiops-bench-"))
        simulator = stack.enter_context(SimulatorProcess(venue, options=simulator_options))
        installation = stack.enter_context(Installation(Path(folder) / "data"))
        yield Bench(installation, stack.enter_context(Shell(installation)), simulator)


class Bench:
    def __init__(self, installation, shell, simulator):
        self.installation, self.shell, self.simulator = installation, shell, simulator
        shell.cli("user", "add", USER, "--role", "admin", env={"MADAIOPS_PASSWORD": PASSWORD})

    def bots(self, count):
        """Each on an account of its own, ready to trade."""
        made = [
            Bot(self.installation, self.shell, self.simulator, balances=FUNDS) for _ in range(count)
        ]
        for bot in made:
            bot.limits(*(part for pair in LIMITS.items() for part in pair))
            bot.wait_until_live()
        return made

    def bot(self):
        return self.bots(1)[0]

    def plain_ccxt(self):
        """On an account of its own, with its markets loaded and its rate limiter off."""
        account = self.simulator.control.add_account(balances=FUNDS)
        exchange = stock_ccxt(ccxt.binance, self.simulator, account)
        exchange.enableRateLimit = False
        exchange.session.trust_env = False
        exchange.load_markets()
        return exchange

    def count(self, rows):
        """`rows` is what follows FROM."""
        return self.installation.sql(f"SELECT count(*) FROM {rows}")[0]["count"]

    def wait_for(self, question, seconds=300):
        """Returns the `perf_counter` at which the SQL first answered true."""
        deadline = time.monotonic() + seconds
        with self.installation.connect() as connection:
            while not connection.execute(f"SELECT ({question}) AS yes").fetchone()["yes"]:
                assert time.monotonic() < deadline, f"Waited {seconds} s for {question}"
                time.sleep(0.025)
        return time.perf_counter()

    def wait_until_sent(self):
        return self.wait_for(
            "NOT EXISTS (SELECT FROM orders_order WHERE due_at IS NOT NULL)"
            " AND NOT EXISTS (SELECT FROM orders_order WHERE next_query_at IS NOT NULL)"
        )

    def require_no_alarm(self):
        alerts = self.installation.sql("SELECT kind, message FROM reconciliation_alert")
        assert not alerts, alerts

    def signed_in(self):
        """The Cookie header of a new session."""
        jar, url = CookieJar(), f"{self.installation.url}/login/"
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(jar))
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.open(url).read().decode())
        form = {"username": USER, "password": PASSWORD, "csrfmiddlewaretoken": token[1]}
        browser.open(url, urlencode(form).encode()).close()
        return "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)

    def processes(self):
        """The whole service, by part. The simulator is no part of it."""
        parts = {"up": [psutil.Process(self.installation.up.pid)]}
        for name in sorted(self.installation.running_parts()):
            first = psutil.Process(wait_until(lambda part=name: self.installation.pid(part)))
            parts[name] = [first, *first.children()]
        return parts

    def cpu_seconds(self):
        """User and system time, with that of children that have ended."""
        return self._measure(lambda process: sum(process.cpu_times()[:4]))

    def megabytes(self):
        """Proportional set size, so that memory which processes share counts once."""
        return self._measure(lambda process: process.memory_full_info().pss / 1e6)

    def _measure(self, read):
        def or_nothing(process):
            try:
                return read(process)
            except psutil.NoSuchProcess:
                return 0

        return {name: sum(map(or_nothing, each)) for name, each in self.processes().items()}

    def cpu_per_order(self, before, orders):
        """Where the time has gone since `before = cpu_seconds()`."""
        spent = {
            name: 1000 * (now - before[name]) / orders for name, now in self.cpu_seconds().items()
        }
        return by_part("CPU per order", spent, "ms")


def by_part(what, amounts, unit, **goal):
    parts = ", ".join(f"{name} {amount:.3g}" for name, amount in amounts.items())
    return f"{Figure(what, sum(amounts.values()), unit, **goal)}\n      ({parts})"
