"""BTC starts at 50,000, and a spot fee is 0.1%. Figures that need a clock are read in a `world`."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import transaction
from django.utils import timezone

from madaiops.api import history, holdings, pnl
from madaiops.api.inputs import HistoryFilters, LedgerFilters, PnlFilters
from madaiops.parsing import moments
from orders.errors import Invalid
from orders.models import Price
from orders.store import search
from tests.support.bots import MARKET

CASH = {"USDT": "100000"}
NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def move_to(world, price):
    world.control.set_price("BTC/USDT", price)
    world.run_until(lambda: world.account.instruments.get(symbol="BTC/USDT").price == price)


def report(world, strategy="", **filters):
    shown = pnl.report(world.account, strategy, PnlFilters(**filters))
    return json.loads(shown.model_dump_json(exclude_unset=True))


def picked(items, *names):
    return [tuple(each[name] for name in names) for each in items]


def test_results_and_the_past_over_two_days(make_world):
    world = make_world(balances=CASH)
    world.filled("buy", "1")  # The fee is 0.001 BTC, so 50 USDT, and 0.999 is held.
    move_to(world, 52000)
    world.jump(86_400)
    world.run(5)
    world.filled("sell", "0.5")  # The fee is 26 USDT.
    move_to(world, 51000)

    whole = report(world)
    terms = ("currency", "opening_equity", "transfers", "net", "closing_equity", "missing")
    assert picked([whole], *terms) == [("USDT", "100000", "0", "1423", "101423", [])]
    assert whole["items"] == [
        {"strategy": "trend", "realized": "1000", "unrealized": "499", "fees": "-76"}
        | {"funding": "0", "net": "1423", "slippage": "0", "dividends": "0", "adjustments": "0"}
    ]
    days = report(world, group_by="Symbol, day")["items"]
    assert picked(days, "day", "symbol", "net") == [
        ("2027-01-05", "BTC/USDT", "1948"),
        ("2027-01-06", "BTC/USDT", "-525"),
    ]
    assert "strategy" not in days[0]
    assert report(world, until="2027-01-05")["net"] == "1948"
    assert report(world, since="2027-01-06", until="2999-12-31")["net"] == "-525"
    assert report(world, currency="btc")["opening_equity"] == "2"
    assert picked([report(world, "TREND")], "net", "closing_equity") == [("1423", None)]
    with pytest.raises(Invalid, match="no strategy grid"), transaction.atomic():
        report(world, "grid")

    (now,), (then,) = (holdings.positions(world.account, e) for e in (None, date(2027, 1, 5)))
    assert (now.last_price, now.unrealized, now.price_stale) == (51000, 499, False)
    assert (then.quantity, then.last_price, then.unrealized) == (Decimal("0.999"), 52000, 1998)
    balances = holdings.balances(world.account, "", date(2027, 1, 5))
    assert {each.asset: each.total for each in balances} == {"BTC": then.quantity, "USDT": 50000}
    with pytest.raises(Invalid, match="as_of: the books of main begin at 2027-01-05"):
        holdings.balances(world.account, "", date(2027, 1, 4))

    world.jump(600)
    for as_of in (None, timezone.now()):
        (held,) = holdings.positions(world.account, as_of)
        assert held.price_stale and 600 <= held.price_age_seconds < 630
    assert report(world)["stale"] == ["BTC"]


def test_a_figure_that_lacks_a_price_is_null(make_world):
    world = make_world(balances=CASH)
    world.filled("buy", "1")
    Price.objects.filter(asset="BTC").delete()
    world.account.instruments.update(price=None, priced_at=None)

    whole = report(world)
    assert picked([whole], "net", "closing_equity", "missing") == [(None, None, ["BTC"])]
    assert picked(whole["items"], "unrealized", "fees", "net") == [(None, "-50", None)]
    for as_of in (None, timezone.now()):
        (held,) = holdings.positions(world.account, as_of)
        assert (held.last_price, held.unrealized, held.price_stale) == (None, None, True)


def test_pages_miss_nothing_however_few_rows_each_may_look_at(make_world, monkeypatch):
    world = make_world("binance-usdm", balances=CASH)
    orders = [world.filled("buy", "0.01", strategy=name).pk for name in "abbbbaab"]
    monkeypatch.setattr(search, "MOST_SCANNED", 3)

    def all_of(read, shape, strategy, **filters):
        pages = [read(world.account, strategy, shape(**filters))]
        while cursor := pages[-1].next:
            pages.append(read(world.account, strategy, shape(**filters, cursor=cursor)))
        return [each for page in pages for each in page.items]

    for limit in (1, 2, 3, 100):
        fills = all_of(history.fills, HistoryFilters, "A", limit=limit)
        assert [each.order_id for each in fills] == [orders[6], orders[5], orders[0]]
    span = {"since": fills[2].time.isoformat(), "until": fills[0].time.isoformat()}
    assert all_of(history.fills, HistoryFilters, "a", **span) == fills[1:]
    sizes = all_of(history.entries, LedgerFilters, "A", asset="btc/usdt")
    assert [(e.fill_id, e.amount) for e in sizes] == [(e.id, e.quantity) for e in fills]
    assert len(all_of(history.entries, LedgerFilters, "", kind="FEE", symbol="BTCUSDT")) == 8
    cash = all_of(history.entries, LedgerFilters, "", asset="USDT")
    assert sum(each.amount for each in cash) == world.venue_balances()["USDT"]


@pytest.mark.parametrize(
    "typed",
    [
        "2027-01-04T12:00:00Z",
        " 2027-01-04t12:00z ",
        "2027-01-04T21:00:00+09:00",
        "2027-01-04T21:00:00 09:00",
        "2027-01-04 21:00:00.000 0900",
        "2027-01-04 07:00-05:00",
    ],
)
def test_a_time_as_people_type_it(typed):
    assert moments.day_or_instant(typed) == NOON


def test_a_day_runs_in_the_desks_zone_and_is_included(settings):
    settings.TIME_ZONE = "America/New_York"
    since, until = moments.span(day := moments.day_or_instant("2027-03-14"), day)
    assert (since, until - since) == (datetime(2027, 3, 14, 5, tzinfo=UTC), timedelta(hours=23))


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("since=2027-01-04T15:30:00", "since: has no time zone"),
        ("since=2027-01-04+15:30", "since: has no time zone"),
        ("since=yesterday", "since: must be a day such as"),
        ("since=1799076600", "since: must be a day such as"),
        ("since=", "since: must be a day such as"),
        ("until=2027-02-30", "until: "),
        ("until=9999-12-31", "until: must be in the years"),
        ("since=0001-01-01T00:00%2B14:00", "since: must be in the years"),
        ("since=2027-01-05&until=2027-01-04", "until: must not be before since"),
        ("from=2027-01-04", "from: is not a known query parameter"),
        ("strategy=%00", "strategy: "),
    ],
)
def test_a_span_that_cannot_be_read_is_refused(shared_bot, query, words):
    account = f"/accounts/{shared_bot.account}"
    for path in ("/orders", f"{account}/fills", f"{account}/ledger", f"{account}/pnl"):
        reply = shared_bot.request("GET", f"{path}?{query}")
        assert (reply.status, words in reply.json()["error"]["message"]) == (422, True), reply.data


def test_a_trade_shows_at_every_address(shared_bot):
    bot, account = shared_bot.wait_until_live(), f"/accounts/{shared_bot.account}"
    order = bot.wait_for(bot.place(**MARKET, tag="one"), "FILLED", price_complete=True)
    assert picked([order], "decision_price", "slippage", "tag") == [("50000", "0", "one")]
    markets = bot.get(f"{account}/markets", symbol="btcusdt")["items"]
    assert picked(markets, "symbol", "status", "tick", "last_price", "tick_below_one") == [
        ("BTC/USDT", "trading", "0.01", "50000", None)
    ]
    assert 0 <= markets[0]["price_age_seconds"] < 60
    ever = {"since": "1970-01-01", "until": "2999-12-31"}
    fills = bot.get(f"{account}/fills", **ever)["items"]
    assert picked(fills, "order_id", "side", "quantity", "tag") == [
        (order["id"], "buy", "0.01", "one")
    ]
    entries = bot.get(f"{account}/ledger", strategy="trend", **ever)["items"]
    assert sorted(picked(entries, "kind", "asset", "amount", "value")) == [
        ("fee", "BTC", "-0.00001", "-0.5"),
        ("fill", "BTC", "0.01", "500"),
        ("fill", "USDT", "-500", "-500"),
    ]
    assert bot.get(f"{account}/pnl", **ever)["net"] == "-0.5"
    assert bot.request("GET", f"{account}/pnl", fields={"until": "1970-01-01"}).status == 422
    later = bot.get(f"{account}/positions", as_of="2999-12-31")["items"]
    assert picked(later, "quantity", "unrealized") == [("0.00999", "0")]
    for path in ("pnl?currency=XYZ", "pnl?group_by=week", "ledger?kind=x", "fills?cursor=0"):
        assert bot.request("GET", f"{account}/{path}").status == 422
