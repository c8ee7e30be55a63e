import re
from decimal import Decimal
from unittest.mock import patch

import pytest
from django.db import OperationalError

from madaiops.access.roles import Role
from madaiops.dashboard import formats, story
from orders.connectivity import accounts
from orders.models import Account
from orders.risk import pauses
from orders.rules.events import Kind
from reconciliation.models import SyncState
from tests.madaiops.dashboard.pages import ids, rows, text
from tests.support.people import signed_in
from tests.support.world import OPERATOR

VERIFYING = "reconnecting, verifying orders"


def in_doubt(world, side, quantity):
    world.venue.fault("lose_request")
    order = world.place(side, quantity)
    world.run_until(lambda: order.in_doubt)
    return order


def cancel_requested(world, *terms, **options):
    order = world.working(*terms, **options)
    world.venue.fault("error_before", on="cancel", times="always")
    world.cancel(order)
    return order


def test_banners_follow_the_feed(world, operator):
    assert VERIFYING not in text(operator.get("/health/"))
    world.kill_stream_process()
    world.run_until(lambda: world.status.feed == "reconnecting")
    assert VERIFYING in text(operator.get("/health/"))
    world.jump(31)
    assert "stale The venue has not confirmed main" in text(operator.get("/health/"))


def test_the_pause_banner_says_who_and_why(world, operator):
    pauses.pause(world.account, OPERATOR, "<b>odd</b> fills", strategy="trend")
    page = operator.get("/positions/")
    assert "paused main / trend by operator" in text(page)
    assert "&lt;b&gt;odd&lt;/b&gt; fills" in page.text


def test_doubt_comes_first_and_an_unconfirmed_cancel_is_not_called_cancelled(world, operator):
    doubted = in_doubt(world, "buy", "0.01")
    cancelling = cancel_requested(world, "buy", "0.01", "49000")
    page = operator.get("/")
    assert rows(page) == [(doubted.pk, "PENDING_NEW"), (cancelling.pk, "CANCEL_REQUESTED")]
    assert "1 in doubt" in text(page)
    assert ids(operator.get("/?state=in_doubt")) == [doubted.pk]
    assert f'href="/doubts/{doubted.pk}/"' in operator.get(f"/orders/{doubted.pk}/").text
    assert "Not cancelled yet" in text(operator.get(f"/orders/{cancelling.pk}/"))


def test_a_viewer_gets_no_controls_from_an_operators_cached_row(world, operator):
    world.working("buy", "0.01", "49000")
    assert "/cancel/" in operator.get("/").text
    page = signed_in(Role.VIEWER).get("/").text
    assert "/cancel/" not in page
    assert "/pause/" not in page


def test_a_strategys_name_stays_text(world, operator):
    order = world.filled("buy", "0.01", strategy='"><img src=x>{0}')
    for address in ("/", f"/orders/{order.pk}/", "/positions/", "/kill/"):
        page = operator.get(address).text
        assert "&quot;&gt;&lt;img src=x&gt;{0}" in page
        assert "<img" not in page


def test_the_story_tells_of_a_lost_request_from_decision_to_fill(world, operator):
    order = in_doubt(world, "buy", "0.01")
    world.place("buy", "0.01", idempotency_key=order.idempotency_key)
    world.run_until(lambda: order.state == "FILLED" and order.price_complete)
    told = text(operator.get(f"/orders/{order.pk}/")).partition("Timeline")[2]
    for step in (
        "Checks passed",
        "Sent to",
        "Looked up",
        "is not at the venue",
        "Sent to",
        "Fill of 0.01",
    ):
        _, found, told = told.partition(step)
        assert found, step
    assert "The same decision came again" in text(operator.get(f"/orders/{order.pk}/"))


def test_every_kind_of_entry_has_words():
    assert set(story.HEADLINES) == set(Kind)


def test_the_range_counts_doubt_and_unconfirmed_cancels_but_not_resting_orders(
    make_world, operator
):
    world = make_world(fee_rate="0")
    world.filled("buy", "0.5")
    world.working("buy", "0.3", "49000")
    cancel_requested(world, "sell", "0.2", "51000")
    in_doubt(world, "buy", "0.1")
    page = text(operator.get("/positions/"))
    assert "10.3 to 10.6 +0.4 / -0.2" in page
    assert "0.5 0.3 to 0.6" in page
    world.jump(31)  # With a stale feed, the resting order may have filled too.
    assert "0.5 0.3 to 0.9" in text(operator.get("/positions/"))


def test_results_by_average_cost(make_world, operator):
    world = make_world(fee_rate="0")
    for side, quantity, price in (("buy", "0.5", "49000"), ("sell", "0.2", "51000")):
        order = world.working(side, quantity, price)
        world.venue.fill(order.client_order_id)
        world.run(1)
    assert "trend 49,000.00 0.3 as shown \N{EN DASH} +400.00 +300.00" in text(
        operator.get("/positions/")
    )


def test_margin_and_the_distance_to_liquidation(world, operator):
    details = {"mark_price": "50000", "liquidation_price": "46000", "margin": "2500"}
    SyncState.objects.update(position_details={"BTC/USDT": {**details, "entry_price": None}})
    page = text(operator.get("/positions/"))
    assert "Margin 2,500.00 USDT Mark price 50,000.00 Liquidation at 46,000.00 8.0% away" in page


@pytest.mark.parametrize("venue", ["bybit", "okx"])
def test_a_perpetual_shows_its_leverage_and_spot_has_none(make_world, operator, venue):
    world = make_world(venue, leverage=7)
    spot, perpetual = world.symbols
    world.filled("buy", "0.1", symbol=perpetual)
    world.run_until(lambda: world.status.sync.position_details)

    assert "Leverage 7x" in text(operator.get("/positions/"))
    assert world.adapter.leverage(spot) is None


def test_the_tally_tells_each_outcome_apart(world, operator):
    spared = world.working("buy", "0.01", "49000", strategy="other")
    filling, _ = (world.working("buy", "0.01", "49000") for _ in range(2))
    world.venue.fill(filling.client_order_id)  # We have not heard of it yet.
    tally = operator.post("/kill/", {"scope": f"{world.account_id}:trend"}).url
    assert "2 of 2 can still fill" in text(operator.get(tally))
    world.run(3)
    page = operator.get(tally)
    assert 'id="confirmed">1<' in page.text
    assert 'id="filled">1<' in page.text
    assert spared.state == "WORKING"


def test_health_shows_the_link_and_what_was_not_checked(world, operator):
    world.filled("buy", "0.01")
    world.run(3)
    page = text(operator.get("/health/"))
    for words in ("connected for", "weight per 60 s", "Last 1: median", "only while that order is"):
        assert words in page
    assert "not against the live venue" in page


def test_every_venue_s_guarantees_are_told_before_an_account_is_added(admin):
    assert "no account yet. Add one" in text(admin.get("/"))
    page = text(admin.get("/manage/"))
    assert "not against the live venue" in page
    assert "Binance Spot It refuses a used order id only while that order is open" in page
    assert "bitFlyer It takes no id of ours" in page.replace(" Lightning", "")


def test_a_failure_does_not_claim_that_nothing_was_done(world, operator):
    operator.raise_request_exception = False
    with patch.object(pauses, "pause", side_effect=OperationalError):
        reply = operator.post("/pause/", {"scope": "all"})
    assert reply.status_code == 503
    assert "may or may not have been recorded" in reply.text
    assert "nothing at this address" in operator.get("/orders/987654/").text


@pytest.mark.parametrize(
    ("show", "number", "shown"),
    [
        (formats.amount, "1E-8", "0.00000001"),
        (formats.amount, "1234567.500", "1,234,567.5"),
        (formats.signed, "0.000", "0"),
        (formats.signed, "0.01", "+0.01"),
        (formats.price, "49000.5", "49,000.50"),
        (formats.price, "4.9E+4", "49,000.00"),
        (formats.price, "0.000012345678912", "0.000012345678912"),
        (formats.average, "0.000012345678912", "0.000012345679"),
        (formats.average, "50000.123456", "50,000.123"),
        (formats.money, "-0.0001234", "-0.000123"),
    ],
)
def test_figures(show, number, shown):
    assert show(Decimal(number)) == shown


def test_pausing_everything_is_one_click_and_one_banner(world, operator):
    Account.objects.create(name="other", venue="binance-spot")
    reply = operator.post("/pause/", {"scope": "all"}, headers={"HX-Request": "true"})
    assert text(reply).startswith("You paused everything at 15:00:")
    assert "paused main, other by trader" in text(operator.get("/"))


def test_open_orders_of_a_switched_off_account_are_not_passed_off_as_current(world, operator):
    order = world.working("buy", "0.01", "49000")
    accounts.switch(world.account, "enabled", False, OPERATOR)
    page = text(operator.get("/positions/"))
    assert "switched off The open orders of main are not being checked" in page
    assert "switched off, so not checked" in page
    world.cancel(order)
    world.run_until(lambda: order.state == "CANCELED")
    assert "are not being checked" not in text(operator.get("/"))


def test_a_tally_can_be_found_again(world, operator):
    tally = operator.post("/kill/", {"scope": "all"}).url
    for address in ("/kill/", "/audit/"):
        assert f'href="{tally}"' in operator.get(address).text


def test_a_search_tells_an_order_s_number_from_another_s_trade_id(world, operator):
    numbered, traded = (world.working("buy", "0.01", "49000") for _ in range(2))
    world.venue.fill(traded.client_order_id, trade_id=numbered.pk)
    world.run(2)
    page = operator.get(f"/?q={numbered.pk}&state=REJECTED")
    assert ids(page) == [numbered.pk, traded.pk]
    assert "a search ignores the filters" in text(page)


def test_pausing_again_and_again_stays_one_banner(world, operator):
    for reason in ("first look", "second look"):
        operator.post("/pause/", {"scope": world.account.pk, "reason": reason})

    assert re.findall(r"\w+ look", text(operator.get("/"))) == ["second look"]
    assert "first look" in text(operator.get("/resume/main/"))
