"""Over real sockets, where requests can overtake each other."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import parse_qs

import pytest
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.waiting import wait_until
from venues import registry, rest
from venues.kraken import nonces
from venues.types import Result

READER = """
import sys
from concurrent.futures import ThreadPoolExecutor
from redis import Redis
from venues.interface import Connection
from venues.kraken.adapter import Kraken
from venues.transport import HttpTransport
key, secret, url, redis_url = sys.argv[1:]
def connect(**more):
    return Kraken(Connection(key, secret, url, **more), Redis.from_url(redis_url), HttpTransport())
venue = connect(rate_limits=connect().listing(["BTC/USD"]).rate_limits)
print("ready", flush=True)
input()
list(ThreadPoolExecutor(4).map(lambda _: venue.holdings(), range(60)))
"""


@pytest.fixture
def wired(open_desk):
    return open_desk("kraken")


def test_threads_of_several_adapters_never_overtake_each_other(wired):
    venues = [wired.following(wired.symbol) for _ in range(3)]
    orders = [wired.rest() for _ in range(6)]
    with ThreadPoolExecutor(12) as pool:
        reads = [pool.submit(venues[count % 3].holdings) for count in range(30)]
        cancels = list(pool.map(wired.venue.cancel, orders))
    assert [each.exception() for each in reads] == [None] * 30
    assert {each.result for each in cancels} == {Result.ACCEPTED}


@pytest.mark.simulation
def test_processes_never_overtake_each_other(wired, redis_url):
    account = wired.connection
    command = [sys.executable, "-c", READER, account.key, account.secret, account.base_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([*command, redis_url], **pipes) as first,
        subprocess.Popen([*command, redis_url], **pipes) as second,
    ):
        assert [each.stdout.readline() for each in (first, second)] == ["ready\n"] * 2
        for each in (first, second):
            print(file=each.stdin, flush=True)
        assert [each.wait(60) for each in (first, second)] == [0, 0]
    assert wired.control.status(wired.key)["requests"]["holdings"] == 120


def test_a_hung_order_does_not_keep_a_cancel_from_being_tried(wired, monkeypatch):
    monkeypatch.setattr(rest, "PLACE_TIMEOUT_SECONDS", 2)
    monkeypatch.setattr(nonces, "TURN_SECONDS", 0.2)
    order = wired.rest()
    wired.fault("lose_request")
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(wired.send, wired.order())
        wait_until(lambda: wired.control.status(wired.key)["requests"]["place"] == 2)
        assert wired.venue.cancel(order).result is Result.ACCEPTED
        assert not hung.done()


def test_cancels_go_while_redis_is_down(wired):
    orders = [wired.rest() for _ in range(5)]
    down = Redis(unix_socket_path="/nonexistent/redis", retry=Retry(NoBackoff(), 0))
    venue = registry.connect("kraken", wired.connection, down)
    with ThreadPoolExecutor() as pool:
        assert {each.result for each in pool.map(venue.cancel, orders)} == {Result.ACCEPTED}


def test_a_cancel_goes_before_requests_that_have_waited_longer(redis):
    turns, served = nonces.Turns(redis, "test", str(time.time()), lambda: 1), []

    def take(name):
        with turns.take(5, is_cancel=name == "cancel") as nonce:
            served.append((name, nonce))

    with ThreadPoolExecutor() as pool, turns.take(1, is_cancel=False):
        for name in ("read", "read", "cancel"):
            pool.submit(take, name)
        wait_until(lambda: redis.keys("budget:test:*:cancel"))
    assert served == [("cancel", 2), ("read", 3), ("read", 4)]


def test_nonces_are_the_venues_milliseconds_and_survive_an_emptied_redis(desk, redis):
    requests = desk.tamper(lambda request, reply: reply)
    desk.venue.holdings()
    redis.delete(*redis.keys("budget:*:nonce:*"))
    desk.venue.holdings()
    first, second = (int(parse_qs(each.body)[b"nonce"][0]) for each in requests)
    assert first + 1 == second
    assert abs(first - time.time() * 1000) < 1000


def test_a_request_that_another_program_overtakes_is_not_executed(desk, redis):
    connection = replace(desk.connection, base_url="http://127.0.0.1:2")  # Shares no turns with us.
    other = registry.connect("kraken", connection, redis, desk.transport)
    other.holdings()
    outcome = desk.send(desk.order())
    assert (outcome.result, desk.ledger()["orders"]) == (Result.NOT_EXECUTED, [])
    assert "Invalid nonce" in outcome.reason
    assert desk.send(desk.order()).result is Result.ACCEPTED
