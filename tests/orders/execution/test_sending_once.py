"""One decision makes one order at the venue, whatever happens to its request."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from orders.connectivity import accounts
from orders.execution import sending
from tests.support.world import OPERATOR


@pytest.fixture(params=["stream up", pytest.param("stream muted", marks=pytest.mark.simulation)])
def any_stream(request, world):
    if request.param == "stream muted":
        world.venue.fault("mute")
    return world


def test_a_market_order_fills_with_its_price_and_fee(world):
    order = world.filled("buy", "0.1")

    (trade,) = world.venue.ledger()["trades"]
    (fill,) = order.fills.all()
    assert (fill.quantity, fill.price) == (Decimal("0.1"), Decimal(trade["price"]))
    assert (fill.fee, fill.fee_asset) == (Decimal("0.0001"), "BTC")
    assert order.states == ["PENDING_NEW", "FILLED"]


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        ("lose_reply", 0),
        ("delay_reply", 20),
        ("cut_after", 0),
        ("error_after", 0),
        ("html_after", 0),
        ("garbage_after", 0),
        ("truncate_after", 0),
        ("land_late", 4),
    ],
)
def test_an_order_that_executed_without_a_clear_reply_is_found(any_stream, fault, seconds):
    world = any_stream
    world.venue.fault(fault, seconds=seconds)

    order = world.filled("buy", "0.1")
    world.run(20)

    assert set(order.states) <= {"PENDING_NEW", "WORKING", "FILLED"}
    assert (order.attempts, order.in_doubt, len(world.venue_orders)) == (1, False, 1)
    assert not world.status.paused


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("fault", "seconds"),
    [("lose_request", 0), ("cut_before", 0), ("error_before", 0), ("land_late", 8)],
)
def test_a_request_that_never_executed_is_sent_again_once_that_is_proven(
    any_stream, fault, seconds
):
    world = any_stream
    world.venue.fault(fault, seconds=seconds)

    order = world.place("buy", "0.1")
    world.run(14.5)
    assert (order.state, order.in_doubt, world.venue_orders) == ("PENDING_NEW", True, [])
    world.run(2)

    assert (order.state, order.attempts, len(world.venue_orders)) == ("FILLED", 2, 1)
    assert not world.status.paused


@pytest.mark.simulation
def test_lagging_look_ups_do_not_cause_a_resend(world):
    world.venue.fault("mute")
    world.venue.lag(25, on=["look_up", "open_orders", "orders", "fills"])
    world.venue.fault("cut_after", times=2)

    orders = [world.place("buy", "0.1"), world.place("buy", "1", "2900", symbol="ETH/USDT")]
    world.run(29)

    assert [each.state for each in orders] == ["FILLED", "WORKING"]
    assert len(world.venue_orders) == 2


@pytest.mark.simulation
def test_locked_funds_keep_a_hidden_resting_order_from_being_sent_again(world):
    world.venue.fault("mute")
    world.venue.lag(25, on=["look_up", "open_orders", "orders", "fills"])
    world.venue.fault("cut_after")

    order = world.working("buy", "0.1", "49000")

    assert order.attempts == 1
    assert any("funds are locked" in each.data["reason"] for each in order.entries("looked_up"))


def test_a_failed_look_up_is_never_taken_for_not_found(world):
    world.venue.fault("cut_before")
    world.venue.fault("error_before", on="look_up", for_seconds=25)

    order = world.place("buy", "0.1")
    world.run(24)

    assert (order.attempts, order.in_doubt) == (1, True)
    assert {each.data["result"] for each in order.entries("looked_up")} == {"failed"}
    world.run_until(lambda: order.state == "FILLED", 10)


def test_a_back_end_timeout_is_never_followed_by_a_resend(any_stream):
    world = any_stream
    world.venue.fault("backend_timeout", seconds=20)

    order = world.filled("buy", "0.1")

    assert (order.attempts, len(world.venue_orders)) == (1, 1)


def test_a_worker_that_dies_between_sending_and_saving_loses_nothing(any_stream):
    world = any_stream
    order = world.place("buy", "0.1")
    world.perform(*world.claim())

    world.run(20)

    assert (order.state, order.attempts, len(world.venue_orders)) == ("FILLED", 1, 1)


def test_a_worker_that_freezes_before_sending_cannot_place_the_order_later(world):
    order = world.place("buy", "0.1")
    (frozen,) = world.claim()
    world.run_until(lambda: order.state == "FILLED")

    outcome, _ = world.perform(frozen)
    sending.record(world.account_id, [(frozen, outcome)])

    assert (order.state, len(world.venue_orders)) == ("FILLED", 1)
    assert world.is_calm


def test_a_refusal_is_final_and_gives_the_venues_reason(world):
    order = world.place("buy", "100")
    world.run(5)

    assert (order.state, order.attempts) == ("REJECTED", 1)
    assert "insufficient balance" in order.reason


def test_a_rate_limit_is_waited_out(world):
    world.venue.fault("throttle", seconds=3)

    order = world.filled("buy", "0.1")

    first, second = order.entries("attempted")
    assert second.recorded_at - first.recorded_at >= timedelta(seconds=3)


def test_a_refused_timestamp_resyncs_the_clock(world):
    world.control.set_clock_skew(8)

    order = world.filled("buy", "0.1")

    assert (order.attempts, len(world.venue_orders)) == (2, 1)


@pytest.mark.simulation
def test_an_old_signal_does_not_fire_after_an_outage(world):
    world.venue.fault("outage", for_seconds=70)

    order = world.place("buy", "0.1")
    world.run(80)

    assert (order.state, world.venue_orders) == ("EXPIRED", [])
    assert "send_by" in order.reason


def test_send_by_does_not_close_an_order_whose_attempt_may_have_landed(world):
    world.venue.fault("cut_before")
    order = world.place("buy", "0.1", send_by=timezone.now() + timedelta(seconds=2))

    world.run(10)
    assert (order.state, order.in_doubt) == ("PENDING_NEW", True)
    world.run(7)

    assert (order.state, order.in_doubt, world.venue_orders) == ("EXPIRED", False, [])


@pytest.mark.simulation
def test_accepted_orders_stay_tracked_through_minutes_without_a_network(world):
    sells = [world.working("sell", "0.1", 51000 + step) for step in range(6)]
    world.venue.fault("outage", for_seconds=150)
    world.run(1)
    world.venue.fill(sells[0].client_order_id)

    world.run(140)
    assert {each.state for each in sells} == {"WORKING"}
    assert world.status.feed == "stale"
    world.run(15)

    assert [each.state for each in sells] == ["FILLED"] + ["WORKING"] * 5
    (outage,) = world.alerts
    assert (outage.kind, outage.severity, outage.count) == ("outage", "critical", 1)
    assert outage.cleared_at and world.status.feed == "live"


def test_an_order_that_the_venue_denies_just_after_naming_it_stays_live(world):
    world.venue.lag(6, on=["look_up", "open_orders", "orders"])
    order = world.working("buy", "0.1", "49000")
    world.venue.cut_streams()

    world.run(20)

    assert order.entries("looked_up")[0].data["result"] == "denied"
    assert order.states == ["PENDING_NEW", "WORKING"]
    assert len(world.venue_orders) == 1 and world.is_calm


@pytest.mark.simulation
def test_a_ban_is_waited_out_and_says_that_cancels_are_blocked(world):
    order = world.working("buy", "0.1", "49000")
    world.venue.fault("ban", seconds=120)
    world.run(2)
    asked, world.may_stride = world.venue.status()["requests"], False
    world.cancel(order)

    world.run(60)
    assert world.venue.status()["requests"] == asked
    told = {each.kind: each.message for each in world.alerts}
    assert told.keys() == {"outage", "cancel_unconfirmed"}
    assert "cancels are blocked" in told["outage"]
    assert order.state == "CANCEL_REQUESTED"

    world.run_until(lambda: order.state == "CANCELED" and world.status.feed == "live", 80)


def test_the_alert_about_a_ban_lasts_as_long_as_the_ban(world):
    world.venue.fault("ban", seconds=14)

    world.run(12)

    assert [(each.kind, each.cleared_at) for each in world.alerts] == [("outage", None)]


@pytest.mark.simulation
def test_an_exit_does_not_overtake_an_entry_that_is_in_doubt(world):
    world.venue.fault("cut_before")
    entry, leave = world.place("buy", "0.1"), world.place("sell", "0.1")
    other = world.place("sell", "0.1", strategy="other")

    world.run(5)
    assert (entry.in_doubt, leave.attempts, other.state) == (True, 0, "FILLED")
    world.run_until(lambda: leave.state == "FILLED")

    assert [each["side"] for each in world.venue_orders] == ["sell", "buy", "sell"]


def test_an_order_that_only_reduces_a_confirmed_position_may_overtake(world):
    world.filled("buy", "0.2")
    world.venue.fault("cut_before")
    entry = world.place("buy", "0.1")
    world.run(1)

    world.filled("sell", "0.1")

    assert entry.in_doubt


def test_nothing_is_claimed_for_an_adapter_that_the_account_has_outgrown(world):
    order, outdated, started = world.place("buy", "0.1"), world.adapter, []
    accounts.move(world.account, "http://elsewhere.invalid", OPERATOR)

    claim = sending.claim(world.account_id, outdated, 1, 1, started.append)

    assert (started, order.attempts, claim.more) == ([], 0, True)
    world.run_until(lambda: order.state == "FILLED")
    assert len(world.venue_orders) == 1
