"""Filters, paging and search give the right orders, at a cost that history does not raise."""

import itertools
from datetime import timedelta

import pytest
from django.db import connection

from madaiops.dashboard.blotter.filters import filter_of
from orders.models import Account
from orders.store import search
from tests.madaiops.dashboard.history import add_history, rows_read
from tests.madaiops.dashboard.pages import ids, older, text
from tests.support import cost
from tests.support.world import START, World

STATES = "ARRAY['FILLED', 'CANCELED', 'FILLED', 'REJECTED', 'FILLED', 'EXPIRED', 'WORKING']"


@pytest.fixture
def world(db, redis_url):
    """Without the final replay of every log, since bulk history has none."""
    with World() as running:
        yield running


def mixed_history(world, count):
    other = Account.objects.create(name="other", venue="binance-spot")
    add_history(
        world.filled("buy", "0.01").pk,
        count,
        account_id=f"CASE WHEN n % 5 = 0 THEN {other.pk} ELSE account_id END",
        strategy="(ARRAY['trend', 'Grid', ''])[n % 3 + 1]",
        symbol="(ARRAY['BTC/USDT', 'ETH/USDT'])[n % 2 + 1]",
        state=f"({STATES})[n % 7 + 1]",
        created_at="created_at + n * interval '10 minutes'",
    )
    return other


def test_every_filter_finds_what_a_plain_query_finds(world):
    other = mixed_history(world, 600)
    day = timedelta(days=1)
    for choice in itertools.product(
        [None, (other.pk,), ()],
        ["", "grid", "nobody"],
        ["", "ETH/USDT"],
        [(), ("CANCELED",), ("WORKING", "FILLED")],
        [False],
        [None, START + day, START + 99 * day],
        [None, START + 3 * day],
    ):
        wanted = search.Filter(*choice)
        expected = list(wanted.queryset().order_by("-pk").values_list("pk", flat=True))
        assert search.newest_ids(wanted, None, 20) == expected[:20], wanted
        assert search.oldest_ids(wanted, 0, 20) == expected[::-1][:20], wanted
        if len(expected) > 20:
            assert search.oldest_ids(wanted, expected[-20], 20) == expected[::-1][20:40], wanted
            assert search.newest_ids(wanted, expected[19], 20) == expected[20:40], wanted


@pytest.mark.parametrize("query", ["", "strategy=GRID", "account=Main&since=2027-01-06"])
def test_paging_reaches_every_match(world, operator, query):
    mixed_history(world, 700)
    first = operator.get(f"/?{query}")
    seen, address = ids(first), older(first)
    assert address
    while address:
        page = operator.get(address)
        seen, address = seen + ids(page), older(page)
    wanted = filter_of(**first.context["form"].arguments())
    assert set(seen) == set(wanted.queryset().values_list("pk", flat=True))


def test_the_last_day_of_a_span_is_included(world, operator):
    order = world.filled("buy", "0.01")
    assert ids(operator.get("/?since=2027-01-05&until=2027-01-05")) == [order.pk]
    assert ids(operator.get("/?since=0001-01-01&until=9999-12-31")) == [order.pk]
    assert ids(operator.get("/?until=2027-01-04")) == []


def test_an_old_order_that_just_filled_leads_the_closed_ones(world, operator):
    old = world.working("buy", "0.01", "49000")
    add_history(world.filled("buy", "0.01").pk, 300)
    world.run(1)
    world.venue.fill(old.client_order_id)
    world.run_until(lambda: old.state == "FILLED")
    assert ids(operator.get("/"))[0] == old.pk


def test_search_finds_an_order_by_any_id(world, operator):
    world.filled("buy", "0.01")
    order = world.filled("buy", "0.01", idempotency_key="my key")
    trade_id = order.fills.get().trade_id
    names = [order.pk, f"#{order.pk}", f" {order.client_order_id.upper()} ", "my key", trade_id]
    for name in [*names, order.venue_order_id]:
        assert order.pk in ids(operator.get("/", {"q": name, "state": "WORKING"})), name
    assert "No order or trade has this id" in text(operator.get("/", {"q": "9" * 40}))


@pytest.mark.parametrize(
    "query",
    ["account=nobody", "state=DONE", "since=5/1/27", "before=x", "q=%00", "before=" + "9" * 30],
)
def test_a_bad_filter_shows_no_orders_rather_than_the_wrong_ones(world, operator, query):
    world.filled("buy", "0.01")
    page = operator.get(f"/?{query}")
    assert (page.status_code, ids(page)) == (400, [])


@pytest.mark.simulation
def test_no_page_reads_more_as_history_grows(world, operator):
    world.working("buy", "0.01", "49000", strategy="rare")
    model = world.filled("buy", "0.01").pk
    quiet = Account.objects.create(name="quiet", venue="binance-spot")
    add_history(model, 3, account_id=str(quiet.pk), strategy="'rare'", state="'REJECTED'")
    add_history(model, 50_000, created_at="created_at + n * interval '1 second'")
    connection.cursor().execute("ANALYZE orders_order")
    filters = ["", "account=quiet", "strategy=rare", "strategy=trend", "state=REJECTED"]
    filters += ["symbol=ETH/USDT", "state=in_doubt", "until=2027-01-01", "since=2027-02-01"]
    filters += ["q=17", "q=unknown", f"before={model + 9000}", "strategy=trend&state=EXPIRED"]
    pages = ["/positions/", "/health/", "/kill/", f"/orders/{model}/"]
    for address in [*(f"/?{each}" for each in filters), *pages]:
        assert rows_read(operator, address) < 1000, address


@pytest.mark.parametrize(
    ("address", "count"), [("/", 22), ("/positions/", 21), ("/health/", 18), ("/kill/", 16)]
)
def test_query_counts(world, operator, address, count):
    for strategy in "abc":
        world.filled("buy", "0.01", strategy=strategy)
        world.working("buy", "0.01", "49000", strategy=strategy)
    Account.objects.create(name="other", venue="binance-spot")
    assert cost.statements(lambda: operator.get(address)) == count
