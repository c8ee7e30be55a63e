"""Stock Freqtrade, started by `madaiops-run`, meets the drill's faults on the simulator.

Each of its pairs gets one fault with its entry. Afterwards Freqtrade's own database must hold the
positions that the venue holds, each with one stop, and selling them all must leave nothing.
"""

import json
import os
import secrets
import shlex
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path

import ccxt.pro
import pytest
import urllib3

from madaiops.drill.scenarios import LATE_SECONDS
from madaiops.launcher.ports import free_port
from tests.client.test_example_and_docs import blocks
from tests.support.bots import Bot
from tests.support.simulator import SimulatorProcess, pointed_at
from tests.support.tools import CHECKOUT, UV
from tests.support.waiting import wait_until
from venues.rest import PLACE_TIMEOUT_SECONDS

pytestmark = pytest.mark.simulation

FREQTRADE = "freqtrade==2026.11"
PATIENCE_SECONDS = 300
PRICE, STEP = 100, Decimal("0.001")
# One pair for each, by the drill's names. A duplicate is the drop-in's own repeat, in test_faults.
FAULTS = {
    "DELAY": ("delay_reply", PLACE_TIMEOUT_SECONDS + 2),
    "CUT": ("cut_before", 0),
    "LATE": ("land_late", LATE_SECONDS),
    "KILL": ("lose_reply", 0),
}
COINS = (*FAULTS, "RACE", "GAP", "STOP")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """The `bin` of an environment with Freqtrade, the client and nothing else of ours."""
    folder = tmp_path_factory.mktemp("freqtrade")
    subprocess.run([UV, "venv", "-q", "--no-project", "-p", sys.executable, folder], check=True)
    packages = [FREQTRADE, f"ccxt=={ccxt.__version__}", f"{CHECKOUT / 'client'}[ccxt]"]
    install = [UV, "pip", "install", "-q", "--no-config", "-p", folder / "bin/python", *packages]
    subprocess.run(install, check=True)
    return folder / "bin"


def without_dust(sizes):
    """A fee in the coin leaves less than a step, which nobody can sell."""
    whole = {coin: Decimal(str(size)) // STEP * STEP for coin, size in sizes.items()}
    return {coin: float(size) for coin, size in whole.items() if size}


class Freqtrade:
    def __init__(self, bot, simulator, folder):
        self.bot, self.folder, self.port = bot, folder, free_port()
        self.is_futures = simulator.venue == "binance-usdm"
        self.database, self.log = folder / "trades.sqlite", folder / "log"
        urls = {"api": pointed_at(simulator.url, ccxt.pro.binance().urls["api"])}
        pricing = {"price_side": "other", "use_order_book": True, "order_book_top": 1}
        self.config = {
            "dry_run": False,
            "initial_state": "running",
            "strategy": "Idle",
            "strategy_path": str(Path(__file__).parent / "strategies"),
            "user_data_dir": str(folder),
            "db_url": f"sqlite:///{self.database}",
            "trading_mode": "futures" if self.is_futures else "spot",
            "margin_mode": "cross" if self.is_futures else "",
            "stake_currency": "USDT",
            "stake_amount": 1000,
            "max_open_trades": len(COINS),
            "force_entry_enable": True,
            "entry_pricing": pricing,
            "exit_pricing": pricing,
            "order_types": {
                **dict.fromkeys(("entry", "exit", "stoploss"), "market"),
                "stoploss_on_exchange": True,
            },
            "internals": {"process_throttle_secs": 1},
            "pairlists": [{"method": "StaticPairList"}],
            "exchange": {
                "name": "binance",
                "pair_whitelist": [self.pair(coin) for coin in COINS],
                "enable_ws": False,  # The simulator has no market streams.
                "ccxt_config": {"urls": urls, "enableRateLimit": False},
            },
            "api_server": {
                "enabled": True,
                "listen_ip_address": "127.0.0.1",
                "listen_port": self.port,
                "username": "tester",
                "password": "only-for-this-test",
                "jwt_secret_key": "a secret that is only for this one test",
            },
        }

    def pair(self, coin):
        return f"{coin}/USDT:USDT" if self.is_futures else f"{coin}/USDT"

    @contextmanager
    def running(self, programs):
        (self.folder / "config.json").write_text(json.dumps(self.config))
        env = {"MADAIOPS_URL": self.bot.installation.url, "MADAIOPS_TOKEN": self.bot.token}
        env["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        _, command = map(shlex.split, blocks("ccxt.md", "sh")[0].splitlines())
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=env, stderr=log)
        try:
            self.wait_until(self.is_up, "Freqtrade to start")
            yield
        except BaseException as error:
            error.add_note(self.log.read_text()[-8000:])
            raise
        finally:
            self.process.kill()
            self.process.wait()

    def is_up(self):
        try:
            return self.ask("GET", "health")["last_process"]
        except urllib3.exceptions.HTTPError:
            return False

    def ask(self, method, path, **body):
        server = self.config["api_server"]
        headers = urllib3.make_headers(basic_auth=f"{server['username']}:{server['password']}")
        url = f"http://127.0.0.1:{self.port}/api/v1/{path}"
        options = {"retries": False, "timeout": PATIENCE_SECONDS}
        reply = urllib3.request(method, url, json=body or None, headers=headers, **options)
        assert reply.status == 200, reply.data
        return reply.json()

    def enter(self, coin, **terms):
        side = "short" if self.is_futures and coin == "LATE" else "long"
        return self.ask("POST", "forceenter", pair=self.pair(coin), side=side, **terms)

    def wait_until(self, condition, what):
        def checked():
            assert self.process.poll() is None, "Freqtrade has ended"
            return condition()

        return wait_until(checked, what, PATIENCE_SECONDS)

    def sql(self, query):
        with closing(sqlite3.connect(self.database, timeout=60)) as connection:
            return connection.execute(query).fetchall()

    def believes(self):
        rows = self.sql("SELECT base_currency, amount, is_short FROM trades WHERE is_open")
        return without_dust({coin: -size if short else size for coin, size, short in rows})

    def really_holds(self):
        totals = dict.fromkeys(COINS, Decimal(0))
        for trade in self.bot.ledger()["trades"]:
            coin, size = trade["symbol"].partition("/")[0], Decimal(trade["quantity"])
            totals[coin] += size if trade["side"] == "buy" else -size
            totals[coin] -= Decimal(trade["fee"]) if trade["fee_asset"] == coin else 0
        return without_dust(totals)

    def resting(self):
        """The coin, quantity and whether it is a stop, for each order on the venue's book."""
        return sorted(
            (each["symbol"].partition("/")[0], float(each["quantity"]), bool(each["stop_price"]))
            for each in self.bot.ledger()["orders"]
            if each["status"] == "open"
        )

    def wait_until_it_holds(self, *coins):
        """By its own books and the venue's, with a stop for each position and no other order."""

        def agree():
            held = self.really_holds()
            stops = sorted((coin, abs(size), True) for coin, size in held.items())
            known = self.sql("SELECT ft_order_side FROM orders WHERE ft_is_open")
            is_protected = self.resting() == stops and known == [("stoploss",)] * len(stops)
            return held.keys() == set(coins) and self.believes() == held and is_protected

        self.wait_until(agree, f"Freqtrade and the venue to agree on {coins}")


@pytest.fixture(params=["binance-spot", "binance-usdm"])
def freqtrade(request, installation, shell, tmp_path):
    with SimulatorProcess(request.param) as simulator:
        for coin in COINS:
            simulator.control.add_symbol(f"{coin}/USDT", PRICE, tick="0.01", step=str(STEP))
        symbols = ",".join(f"{coin}/USDT" for coin in COINS)
        # Every simulator would make the same first key, and an account is connected only once.
        at_venue = {"key": secrets.token_hex(32), "balances": {"USDT": "100000"}}
        if request.param == "binance-usdm":
            at_venue["leverage"] = 1  # As its strategy asks.
        bot = Bot(installation, shell, simulator, symbols=symbols, **at_venue)
        try:
            yield Freqtrade(bot.wait_until_live(), simulator, tmp_path)
        finally:
            bot.retire()


def test_freqtrade_knows_what_it_holds_through_the_drills_faults(freqtrade, programs):
    bot, venue, held = freqtrade.bot, freqtrade.bot.venue, []

    def agree_on(coin):
        held.append(coin)
        freqtrade.wait_until_it_holds(*held)

    def has_struck():
        return not venue.status(bot.key)["faults"]

    def resting_entry(coin):
        freqtrade.enter(coin, ordertype="limit", price=PRICE - 1)
        return freqtrade.wait_until(
            lambda: [e for e in bot.ledger()["orders"] if e["symbol"] == f"{coin}/USDT"], coin
        )[0]

    with freqtrade.running(programs):
        for coin, (fault, seconds) in FAULTS.items():
            if coin == "KILL":
                bot.fault("mute")  # Or the stream would have told all before the kill.
            bot.fault(fault, seconds=seconds)
            with ThreadPoolExecutor() as pool:
                entering = pool.submit(freqtrade.enter, coin)
                if coin == "KILL":
                    freqtrade.wait_until(lambda: "KILL" in freqtrade.really_holds(), "the fill")
                    bot.installation.kill("worker-submit")
                    venue.reset_faults(bot.key)
                    bot.installation.wait_until_healthy()
                entering.result()
            agree_on(coin)
            assert has_struck()

        resting_entry("RACE")
        bot.fault("fill_before_cancel", quantity="4")
        ((trade,),) = freqtrade.sql("SELECT id FROM trades WHERE base_currency = 'RACE'")
        freqtrade.ask("DELETE", f"trades/{trade}/open-order")
        agree_on("RACE")

        entry = resting_entry("GAP")
        bot.fault("cut_before", on="subscribe", times="always")
        venue.cut_streams(bot.key)
        freqtrade.wait_until(lambda: bot.status()["feed"] != "live", "the gap")
        venue.fill(bot.key, entry["venue_order_id"])
        venue.reset_faults(bot.key)
        agree_on("GAP")

        entry = resting_entry("STOP")
        bot.fault("lose_reply")  # The reply to its stop.
        venue.fill(bot.key, entry["venue_order_id"])
        agree_on("STOP")

    # Freqtrade has been killed, and a stop fills while it is gone.
    venue.set_price("STOP/USDT", 94)
    held.remove("STOP")
    with freqtrade.running(programs):
        freqtrade.wait_until_it_holds(*held)
        freqtrade.ask("POST", "forceexit", tradeid="all")
        freqtrade.wait_until_it_holds()
        freqtrade.process.send_signal(signal.SIGTERM)
        freqtrade.process.wait(PATIENCE_SECONDS)

    assert len(freqtrade.sql("SELECT id FROM trades")) == len(COINS)
    assert len(bot.ledger()["trades"]) == 2 * len(COINS)
    assert bot.status()["trading"] == "active"
    assert "NotSupported" not in freqtrade.log.read_text()
