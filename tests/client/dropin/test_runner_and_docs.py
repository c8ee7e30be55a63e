import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.test_example_and_docs import blocks
from tests.support.tools import CHECKOUT, UV

OLDEST_CCXT = "ccxt==4.5.0"
RUN = [Path(sys.executable).with_name("madaiops-run"), "--strategy", "trend", "--"]
# Stands before a program, so that its ccxt knows no address but the simulator's.
ON_THE_SIMULATOR = """
import re, ccxt
def moved(urls):
    if isinstance(urls, dict):
        return {name: moved(each) for name, each in urls.items()}
    return re.sub(r"^\\w+://[^/]+", %r, urls)
stock = ccxt.Exchange.after_construct
def after_construct(self, *arguments):
    self.urls["api"] = moved(self.urls["api"])
    stock(self, *arguments)
ccxt.Exchange.__mro__[-2].after_construct = after_construct
"""
OLD_BOT = """
from ccxt.binance import binance

class Careful(binance):
    def create_order(self, symbol, type, side, amount, price=None, params={}):
        return super().create_order(symbol, type, side, amount / 2, price, params)

print(Careful(%r).createMarketBuyOrder("BTC/USDT", 0.02)["filled"])
raise SystemExit(7)
"""


def run(*command, token="a-token", url="", **env):
    env = {"PATH": os.environ["PATH"], "MADAIOPS_TOKEN": token, "MADAIOPS_URL": url, **env}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def run_for(spot, *command):
    *start, code = command
    code = ON_THE_SIMULATOR % spot.simulator.url + code
    return run(*start, "-c", code, token=spot.bot.token, url=spot.bot.installation.url)


@pytest.fixture(scope="session", params=["ours", "the oldest"])
def bots_python(request, tmp_path_factory):
    """Ours, and the oldest Python and ccxt that the client takes."""
    if request.param == "ours":
        return sys.executable
    python = tmp_path_factory.mktemp("oldest") / "bin" / "python"
    subprocess.run([UV, "venv", "-q", "--no-project", "-p", "3.11", python.parents[1]], check=True)
    packages = [f"{CHECKOUT / 'client'}[ccxt]", OLDEST_CCXT]
    subprocess.run([UV, "pip", "install", "-q", "--no-config", "-p", python, *packages], check=True)
    return python


@pytest.mark.production
def test_an_unchanged_bot_trades_through_madaiops_though_it_has_a_key(spot, bots_python):
    keys = {"apiKey": spot.bot.key, "secret": spot.bot.secret}
    done = run_for(spot, *RUN, bots_python, OLD_BOT % keys)
    assert (done.returncode, done.stdout) == (7, "0.01\n"), done.stderr
    (order,) = spot.bot.get("/orders")["items"]
    assert (order["strategy"], order["origin"], len(spot.at_venue())) == ("trend", "bot", 1)


@pytest.mark.production
def test_the_examples_in_the_docs_run(spot, bots_python):
    buy, watch = blocks("ccxt.md", "python")
    runs = [run_for(spot, bots_python, code) for code in (buy, buy, watch)]
    assert [each.stdout + each.stderr for each in runs] == [
        *["closed 0.01 50000.0\n"] * 2,
        "bought 0.1 at 3000.0\n",
    ]
    assert len(spot.at_venue()) == 2


@pytest.mark.parametrize(
    ("command", "token", "complaint"),
    [
        ((sys.executable, "-X", "utf8", "-uI", "-c", "print(1)"), "a-token", "-I would let"),
        ((sys.executable, "-c", "print(1)"), "", "MADAIOPS_TOKEN"),
        (("no-such-bot",), "a-token", "no program no-such-bot"),
    ],
)
def test_a_bot_that_would_not_be_covered_is_not_started(command, token, complaint):
    done = run(*RUN, *command, token=token)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


def test_a_python_without_the_client_stops_at_ccxt_and_keeps_its_own_sitecustomize(tmp_path):
    (tmp_path / "ccxt.py").write_text("")
    (tmp_path / "sitecustomize.py").write_text("print('its own')")
    (tmp_path / "madaiops_client.py").write_text("raise ImportError('it is not installed')")
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import ccxt; print('trading')"
    start = f'PYTHONPATH="$PYTHONPATH:{tmp_path}" exec "$0" -c "$1"'
    done = run(*RUN, "sh", "-c", start, sys.executable, code)
    assert (done.returncode, done.stdout) == (1, "its own\n")
    assert "Install the MadaiOps client" in done.stderr
