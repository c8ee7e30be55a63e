"""The simulator as a process of its own, on a free loopback port."""

import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from venues.simulator.control import Control


class SimulatorProcess:
    """Prices stand still and rate limits are lifted, unless `options` say otherwise."""

    def __init__(self, venue="binance-spot", state=None, options=("--still", "--no-limits")):
        self.venue = venue
        self.port = 0
        self._options = [*options, *(["--state", str(state)] if state else [])]

    def start(self):
        """Starts it, and after a `kill` on the same port again."""
        command = [sys.executable, "-m", "venues.simulator", "--venue", self.venue, *self._options]
        self.process = subprocess.Popen(
            [*command, "--port", str(self.port)], stdout=subprocess.PIPE, text=True
        )
        with self.process.stdout as output:
            self.url = output.readline().strip()
        assert self.url, "The simulator did not start"
        self.port = int(self.url.rpartition(":")[2])
        self.control = Control(self.url)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()


def pointed_at(url, urls):
    """ccxt's addresses, every one of them moved to the simulator."""
    if isinstance(urls, dict):
        return {name: pointed_at(url, each) for name, each in urls.items()}
    origin = url.replace("http", "ws") if urls.startswith("ws") else url
    return re.sub(r"^\w+://[^/]+", origin, urls)


def stock_ccxt(kind, simulator, account):
    exchange = kind({"apiKey": account["key"], "secret": account["secret"]})
    exchange.urls["api"] = pointed_at(simulator.url, exchange.urls["api"])
    return exchange


@pytest.fixture(scope="session")
def simulator_for():
    """Gives the shared simulator of a venue, started on first use."""
    running = {}
    with ExitStack() as stack:

        def get(venue):
            if venue not in running:
                running[venue] = stack.enter_context(SimulatorProcess(venue))
            return running[venue]

        yield get


@pytest.fixture(scope="session")
def simulator(simulator_for):
    """The shared Binance Spot simulator. Add an account of your own to it."""
    return simulator_for("binance-spot")
