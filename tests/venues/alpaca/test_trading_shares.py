"""Orders at a broker, through intake, sending and reconciliation."""

from decimal import Decimal

import pytest

from orders.errors import Invalid
from orders.rules.terms import look_alike
from reconciliation.in_doubt import doubts
from reconciliation.runs.reading import VenueReader
from tests.support.world import OPERATOR, START
from venues.types import OrderType, Terms, TimeInForce

GTC = {"time_in_force": TimeInForce.GTC}


@pytest.mark.simulation
def test_a_fractional_order_is_a_day_order_and_is_booked_exactly(world):
    order = world.filled("buy", "0.123456789")
    world.run(70)

    assert (order.time_in_force, order.average_price) == ("DAY", 200)
    assert world.position() == world.venue_balances()["position:AAPL"] == Decimal("0.123456789")
    assert world.is_calm


def test_a_fill_whose_quantity_the_stream_told_is_no_missed_update(world):
    order = world.working("buy", "10", "190")
    world.venue.fill(order.venue_order_id)
    world.deliver_stream()
    assert (order.state, order.price_complete) == ("FILLED", False)

    VenueReader(world.account, world.adapter, expected_on_stream=True).fills("AAPL", START)
    world.run(5)

    assert order.average_price == 190
    assert world.findings("healed") == [] and world.is_calm


@pytest.mark.parametrize(
    ("changes", "problem"),
    [(GTC, "fractional quantity only as DAY"), ({"symbol": "BRK.A"}, "not a multiple of 1")],
)
def test_a_fraction_that_the_broker_would_refuse_is_refused_at_once(world, changes, problem):
    with pytest.raises(Invalid, match=problem):
        world.place("buy", "1.5", "190", **changes)


def test_a_sub_penny_price_is_taken_only_below_a_dollar(world):
    assert world.working("buy", "10", "0.1234").price == Decimal("0.1234")
    with pytest.raises(Invalid, match=r"190\.12 and 190\.13"):
        world.place("buy", "10", "190.126")


@pytest.mark.simulation
def test_at_the_close_a_day_order_expires_and_a_gtc_order_is_only_done_for_the_day(world):
    day, gtc = world.working("buy", "10", "190"), world.working("buy", "10", "191", **GTC)
    world.venue.fill(day.venue_order_id, 4)

    world.control.close_market()
    world.run(70)
    assert (day.state, day.executed_quantity, day.price_complete) == ("EXPIRED", 4, True)
    assert gtc.state == "WORKING" and "Done for the day" in gtc.reason

    world.control.open_market()
    world.run(1)
    assert (gtc.state, gtc.reason) == ("WORKING", "")
    world.control.set_price("AAPL", 191)
    world.run_until(lambda: gtc.state == "FILLED" and gtc.price_complete)
    assert world.position() == 14
    assert world.is_calm


def test_polling_alone_also_learns_that_an_order_is_done_for_the_day(world):
    order = world.working("buy", "10", "190", **GTC)
    world.venue.fault("mute")

    world.control.close_market()

    world.run_until(lambda: "Done for the day" in order.reason, 10)


@pytest.mark.simulation
def test_an_order_outside_hours_is_queued_and_fills_at_the_open(world):
    world.control.close_market()
    order = world.working("buy", "5")
    world.run(120)
    assert (order.state, order.in_doubt, order.attempts) == ("WORKING", False, 1)
    assert "Queued" in order.reason

    world.control.set_price("AAPL", 203)
    world.control.open_market()
    world.run_until(lambda: order.state == "FILLED" and order.price_complete)

    assert (order.average_price, order.reason) == (203, "")
    assert world.is_calm


def test_an_accepted_order_can_still_be_rejected(world):
    order = world.working("buy", "5", "190")

    world.venue.reject(order.venue_order_id)
    world.run(1)

    assert order.state == "REJECTED" and "after the broker had accepted" in order.reason


def test_a_wash_trade_is_rejected_in_the_brokers_words(world):
    world.working("buy", "5", "190")
    stop = world.place("sell", "5", type=OrderType.STOP, stop_price=Decimal(180))

    world.run_until(lambda: stop.state == "REJECTED")

    assert "wash trade" in stop.reason


def test_an_accepted_cancel_is_not_done_and_a_fill_can_still_come(world):
    world.venue.configure(pending_seconds=8)
    order = world.working("buy", "10", "190")

    world.cancel(order)
    world.run(5)
    assert order.state == "CANCEL_REQUESTED" and "accepted, but not done" in order.reason
    world.venue.fill(order.venue_order_id, 3)
    world.run_until(lambda: order.state == "CANCELED" and order.price_complete)

    assert (order.executed_quantity, world.position(), order.reason) == (3, 3, "")
    assert world.is_calm


def test_an_amend_waits_for_the_cancel_and_places_only_the_rest(world):
    world.venue.configure(pending_seconds=5)
    order = world.working("buy", "10", "190")

    world.amend(order, price="191")
    world.run(3)
    assert len(world.venue_orders) == 1
    world.venue.fill(order.venue_order_id, 4)
    world.run_until(lambda: len(world.venue_orders) == 2)

    assert (world.venue_orders[1]["quantity"], world.venue_orders[1]["price"]) == ("6", "191")


@pytest.mark.parametrize(
    ("fills_first", "ours", "theirs"), [(0, "CANCELED", "WORKING"), (1, "FILLED", "REJECTED")]
)
def test_a_replace_by_hand_counts_only_once_it_is_done(world, fills_first, ours, theirs):
    world.venue.configure(pending_seconds=5)
    order = world.working("buy", "10", "190")

    new = world.venue.replace(order.venue_order_id, 191)
    world.run(3)
    assert order.state == "WORKING" and "replacement is accepted" in order.reason
    if fills_first:
        world.venue.fill(order.venue_order_id)
    world.run(10)

    adopted = world.account.orders.get(venue_order_id=new["venue_order_id"])
    assert (order.state, adopted.state) == (ours, theirs)
    assert [found.cause for found in world.breaks] == ["foreign_order"]


@pytest.mark.parametrize(
    "fault", ["lose_reply", "cut_after", "html_after", "backend_timeout", "land_late"]
)
def test_500_shares_not_1000(world, fault):
    world.venue.fault(fault, seconds=15)
    world.venue.fault("mute")
    decision = {"symbol": "KO", "idempotency_key": "open-position"}

    order = world.place("buy", "500", "92", **decision)
    world.run(2)
    assert world.place("buy", "500", "92", **decision).pk == order.pk
    world.run(60)

    assert (order.state, order.attempts, order.in_doubt) == ("FILLED", 1, False)
    assert world.position(symbol="KO") == world.venue_balances()["position:KO"] == 500
    assert not world.status.paused


@pytest.mark.simulation
def test_a_lost_request_is_sent_again_only_by_an_operator(world):
    world.venue.fault("cut_before")
    order = world.place("buy", "5")
    world.run(90)
    assert (order.in_doubt, order.attempts, world.venue_orders) == (True, 1, [])
    assert [found.cause for found in world.breaks] == ["order_in_doubt"]

    doubts.declare_absent(order.row, OPERATOR, resend=True)
    world.run_until(lambda: order.state == "FILLED")

    assert [each["client_order_id"] for each in world.venue_orders] == [order.client_order_id]


@pytest.mark.simulation
def test_ordinary_trading_inside_the_real_rate_limit_raises_no_alarm(make_world):
    world = make_world("alpaca", before=lambda world: world.control.set_rate_limits())
    world.may_stride = False
    for turn in range(20):
        world.control.set_price("AAPL", f"200.{turn:02}", depth=1)
        world.filled("buy", "2.337")
        resting = world.working("buy", "3", "150", symbol="MSFT")
        world.venue.fill(resting.venue_order_id, 1)
        world.cancel(resting)
        world.filled("sell", "1.111")
        world.run(5)
        assert world.status.feed == "live"
    world.control.close_market()
    world.run(70)

    assert world.is_calm
    assert world.position() == world.venue_balances()["position:AAPL"] == Decimal("24.52")
    assert abs(world.balances()["USD"] - world.venue_balances()["USD"]) < Decimal("0.25")


def test_a_short_sale_is_a_negative_position(world):
    world.filled("sell", "7")
    world.run(20)

    assert world.position() == world.balances()["position:AAPL"] == -7
    assert world.is_calm


def test_a_buy_stop_that_the_broker_gives_a_limit_is_no_break_and_shows_it(world):
    order = world.working("buy", "10", type=OrderType.STOP, stop_price=Decimal(210))
    world.run(3)
    assert order.reason == "The venue made it a stop-limit, with a limit of 215.25."
    world.control.set_price("AAPL", 211)
    world.run_until(lambda: order.state == "FILLED" and order.price_complete)

    assert world.is_calm


@pytest.mark.parametrize(
    ("side", "stop", "limit"),
    [("sell", 100, 102), ("buy", 101, 103), ("buy", 100, 99), ("buy", 100, 105)],
)
def test_any_other_limit_on_our_stop_is_a_difference(side, stop, limit):
    ours = Terms("AAPL", side, OrderType.STOP, Decimal(1), stop_price=Decimal(100))
    theirs = Terms("AAPL", side, OrderType.STOP_LIMIT, Decimal(1), Decimal(limit), Decimal(stop))
    assert not look_alike(ours, theirs)
