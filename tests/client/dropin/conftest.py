import pytest
from madaiops_client import ccxt
from madaiops_client.dropin import session

from tests.support.simulator import pointed_at


class Trader:
    """An account on the running installation, and drop-in exchanges for it."""

    def __init__(self, bot, simulator):
        self.bot, self.simulator = bot, simulator

    def exchange(self, kind=ccxt.binance, **settings):
        own = {"url": self.bot.installation.url, "token": self.bot.token, "strategy": "trend"}
        config = {"madaiops": {**own, "wait_seconds": 60, **settings}, "enableRateLimit": False}
        exchange = kind(config)
        exchange.urls["api"] = pointed_at(self.simulator.url, exchange.urls["api"])
        return exchange

    def at_venue(self, status=None):
        return [each for each in self.bot.ledger()["orders"] if status in (None, each["status"])]


@pytest.fixture(autouse=True)
def no_lease_is_left():
    yield
    while session._sessions:
        session._sessions.popitem()[1].client.close()


@pytest.fixture
def spot(bot, simulator):
    return Trader(bot, simulator)


@pytest.fixture
def trader_at(new_bot, simulator_for):
    def make(venue, **options):
        simulator = simulator_for(venue)
        return Trader(new_bot(simulator=simulator, **options).wait_until_live(), simulator)

    return make


@pytest.fixture
def futures(trader_at):
    return trader_at("binance-usdm")
