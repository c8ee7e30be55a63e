import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.waiting import wait_until

EXPIRED = {"send_by": "2020-01-01T00:00:00Z"}  # Two events each, and no work for the venue.


def socket(bot, after="0"):
    url = f"{bot.installation.url.replace('http', 'ws')}/api/v1/events?after={after}"
    return connect(url, additional_headers={"Authorization": f"Bearer {bot.token}"})


def events_until(line, state):
    events = []
    while state not in [each["state"] for each in events]:
        events += json.loads(line.recv(60))["items"]
    return events


def test_the_socket_tells_an_orders_story_and_resumes_from_a_cursor(bot, new_bot):
    new_bot().place()
    with socket(bot) as line:
        order = bot.working(quantity="1")
        bot.fill(order, "0.3")
        before = events_until(line, "PARTIALLY_FILLED")
    bot.fill(order, "0.7")
    bot.wait_for(order, "FILLED", price_complete=True)
    with socket(bot, after=before[-1]["cursor"]) as line:
        events = before + events_until(line, "FILLED")
    assert events == bot.get("/events")["items"]
    assert {each["order_id"] for each in events} == {order["id"]}
    states = list(dict.fromkeys(each["state"] for each in events))
    assert states == ["PENDING_NEW", "WORKING", "PARTIALLY_FILLED", "FILLED"]
    assert [each["fill"] for each in events if each["type"] == "fill"] == bot.order(order)["fills"]


def test_a_reader_misses_nothing_while_two_processes_write(new_bot):
    bot = new_bot()
    bot.shell.cli("limits", "clear", bot.account)
    elsewhere = f"""
from datetime import UTC, datetime
from decimal import Decimal
from orders.connectivity import accounts
from orders.entry import intake
from orders.entry.decisions import Decision
from orders.audit import Actor
from venues.types import OrderType, Side, Terms
terms = Terms("BTC/USDT", Side.BUY, OrderType.MARKET, Decimal(1))
for n in range(100):
    decision = Decision("s", terms, Actor("x"), idempotency_key=str(n), send_by=datetime.now(UTC))
    intake.place(accounts.find("{bot.account}").pk, decision)
"""
    seen, cursor = [], "0"
    with ThreadPoolExecutor(9) as pool:
        writes = [pool.submit(bot.shell.python, elsewhere)]
        writes += [pool.submit(bot.place, **EXPIRED) for _ in range(150)]
        while not all(each.done() for each in writes) or bot.get("/events", after=cursor)["items"]:
            page = bot.get("/events", after=cursor)
            seen, cursor = seen + [int(each["cursor"]) for each in page["items"]], page["next"]
    logged = bot.installation.sql(
        "SELECT log.id FROM orders_logentry log JOIN orders_account account "
        "ON account.id = account_id WHERE name = %s ORDER BY 1",
        bot.account,
    )
    assert seen == [row["id"] for row in logged] and len(seen) == 500
    first = bot.get("/events")
    assert (len(first["items"]), first["next"]) == (200, str(seen[199]))


def test_a_long_poll_returns_the_next_event_and_a_repeat_is_none(new_bot):
    bot = new_bot()
    bot.post(repeated := bot.decision(**EXPIRED))
    start = bot.get("/events", after="now")
    assert start["items"] == []
    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(bot.get, "/events", after=start["next"], wait=30)
        bot.post(repeated)
        order = bot.place(**EXPIRED)
        assert [each["order_id"] for each in polling.result()["items"]] == [order["id"]] * 2


def test_a_cursor_from_the_future_is_refused(shared_bot):
    reply = shared_bot.request("GET", "/events?after=999999999")
    assert (reply.status, reply.json()["error"]["code"]) == (409, "unknown_cursor")


def test_revoking_a_token_closes_its_socket_and_keeps_it_out(new_bot):
    bot = new_bot()
    with socket(bot) as first:
        assert json.loads(first.recv(60)) == {"items": [], "next": "0"}
        bot.shell.cli("token", "revoke", "tester", "--account", bot.account)
        with socket(bot) as second:
            for line in (first, second):
                error = wait_until(lambda line=line: json.loads(line.recv(60)).get("error"))
                assert error["code"] == "unauthorized"
                with pytest.raises(ConnectionClosed) as closed:
                    line.recv(60)
                assert closed.value.rcvd.code == 4401


@pytest.mark.parametrize(("query", "field"), [("0&after=now", "after"), ("0&symbol=", "symbol")])
def test_the_socket_refuses_a_repeated_or_unknown_parameter(shared_bot, query, field):
    with socket(shared_bot, query) as line:
        assert json.loads(line.recv(60))["error"]["field"] == field
