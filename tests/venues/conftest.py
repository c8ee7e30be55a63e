import time
from datetime import UTC, datetime

import pytest
import time_machine
from redis import Redis

from tests.venues.desk import Desk
from venues.simulator.control import Control
from venues.simulator.core import Simulator
from venues.simulator.in_process import InProcess


@pytest.fixture
def redis(redis_url):
    """The request budget is forgotten afterwards, since a ban would stop the next test."""
    with Redis.from_url(redis_url) as client:
        yield client
        for key in client.keys("budget:*"):
            client.delete(key)


@pytest.fixture
def open_desk(simulator_for, redis):
    controls = []

    def open_(name, **settings):
        simulator = simulator_for(name)
        controls.append(simulator.control)
        return Desk(name, simulator.control, simulator.url, redis, **settings)

    yield open_
    for control in controls:
        control.reset_faults()
        control.reset_markets()
        control.set_clock_skew(0)
        control.set_rate_limits(lifted=True)


@pytest.fixture
def clock(monkeypatch):
    """Stands still until it is shifted."""
    monkeypatch.setattr("venues.clock.steady", lambda: time.time())
    with time_machine.travel(datetime(2027, 1, 4, 15, 0, 1, tzinfo=UTC), tick=False) as traveller:
        monkeypatch.setattr("venues.clock.pause", traveller.shift)
        yield traveller


@pytest.fixture
def local_desk(redis, clock):
    """Opens a desk on a simulator of its own in this process, with the venue's rate limits."""

    def open_(name="binance-spot", **settings):
        simulator = Simulator(name)
        transport = InProcess(simulator, wait=clock.shift)
        return Desk(name, Control(simulator), "http://127.0.0.1:1", redis, transport, **settings)

    return open_
