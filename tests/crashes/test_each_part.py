"""One load runs through all the trouble, and is audited once."""

import re
import signal
from contextlib import contextmanager

import pytest
import redis
from playwright.sync_api import expect

from tests.crashes.load import Load, doubles
from tests.support.bots import MARKET
from tests.support.browser import sign_in
from tests.support.installation import ROLES, SERVERS
from tests.support.waiting import wait_until

ADMISSIONS = {
    "web": "connection lost",
    "postgres": re.compile("PostgreSQL is down|connection lost"),
    "redis": "Redis is down",
}


@pytest.fixture(scope="module")
def page(browser, service):
    page = sign_in(browser, service, "admin", service.password)
    page.goto("/alerts/")  # The banners are on every page, and this one is cheap to draw.
    return page


@pytest.fixture(scope="module")
def load(trader, page):
    # Replies take a while, so that trouble always finds some request on its way.
    trader.fault("delay_reply", on=["place", "cancel"], times="always", seconds=0.2)
    with Load(trader) as running:
        running.wait_for_trading()
        yield running


@contextmanager
def killed(service, part):
    service.up.send_signal(signal.SIGSTOP)  # Or it would be back before anyone could look.
    try:
        service.kill(part)
        yield
    finally:
        service.up.send_signal(signal.SIGCONT)


@contextmanager
def frozen(service, part):
    service.freeze(part)
    try:
        yield
    finally:
        service.thaw(part)


def assert_recovers(service, load, page):
    service.wait_until_healthy()
    load.bot.wait_until_live()
    load.wait_for_trading()
    expect(page.locator("#link-banners")).to_be_empty()
    assert doubles(load.bot) == []


def assert_refuses_and_sends_nothing(bot):
    def places():
        return bot.venue.status(bot.key)["requests"]["place"]

    before = places()
    for _ in range(2):
        reply = bot.post(bot.decision())
        assert (reply.status, reply.json()["error"]["code"]) == (503, "unavailable")
    assert places() == before


@pytest.mark.parametrize("part", [*ROLES, *SERVERS])
@pytest.mark.parametrize("trouble", [killed, frozen])
def test_the_page_admits_it_and_the_service_recovers(service, load, page, trouble, part):
    with trouble(service, part):
        expect(page.locator("#link-banners")).to_contain_text(ADMISSIONS.get(part, part))
        if part != "web":
            wait_until(lambda: part in service.dead_parts())
        if part == "postgres":
            assert_refuses_and_sends_nothing(load.bot)
    assert_recovers(service, load, page)


def test_a_page_opened_without_postgres_says_so(service, load, page):
    with killed(service, "postgres"):
        reply = page.request.get("/")
    assert reply.status == 503 and "PostgreSQL is down" in reply.text()
    assert_recovers(service, load, page)


def test_emptying_redis_loses_nothing(service, load, page):
    for _ in range(5):
        redis.Redis.from_url(service.redis_url).flushall()
        load.wait_for_trading(orders=1)
    assert_recovers(service, load, page)


def test_after_all_that_our_books_equal_the_venues(load):
    load.__exit__()
    load.audit()


def test_an_order_whose_wake_up_was_emptied_is_sent_with_no_other_to_prompt_it(service, load):
    load.__exit__()
    with killed(service, "worker-submit"):
        order = load.bot.place(**MARKET)
        redis.Redis.from_url(service.redis_url).flushall()

    load.bot.wait_for(order, "FILLED")
    assert doubles(load.bot) == []
