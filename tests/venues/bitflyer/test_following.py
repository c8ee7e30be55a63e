"""Following orders at a venue that forgets those that end without a fill."""

from decimal import Decimal

import pytest

from orders.execution import sending
from venues.types import TimeInForce

BID = "7400000"


@pytest.fixture
def world(either_way):
    return either_way


def requests(world):
    return sum(world.venue.status()["requests"].values())


@pytest.fixture
def resting(world):
    order = world.working("buy", "0.1", BID)
    world.run(2)
    return order


def test_a_new_order_is_looked_up_without_waiting_for_a_pass(world):
    market, limit = world.place("buy", "0.1"), world.working("buy", "0.1", BID)
    assert "not yet seen on the book" in limit.reason

    world.run(1)
    assert (market.state, market.price_complete, limit.reason) == ("FILLED", True, "")

    world.cancel(limit)
    world.run_until(lambda: limit.state == "CANCELED", 4)


def test_a_fill_is_found_with_its_fee_in_the_base_currency(world, resting):
    world.venue.fill(resting.venue_order_id, "0.04")

    world.run_until(lambda: resting.state == "PARTIALLY_FILLED" and resting.price_complete, 8)

    fill = resting.fills.get()
    assert (fill.price, fill.fee, fill.fee_asset) == (Decimal(BID), Decimal("0.00006"), "BTC")
    assert world.position() == Decimal("0.03994")


def test_a_cancel_is_confirmed_by_the_order_being_forgotten(world, resting):
    before = requests(world)

    world.cancel(resting)
    world.run_until(lambda: resting.state == "CANCELED", 4)

    assert requests(world) - before <= 12
    world.run(70)
    assert resting.state == "CANCELED" and world.is_calm


def test_the_wait_for_a_forgotten_order_raises_no_alert_but_a_stuck_cancel_does(world):
    world.venue.lag(2)
    order = world.working("buy", "0.1", BID)
    world.cancel(order)
    world.run_until(lambda: order.state == "CANCELED")
    assert not world.account.alerts.exists()

    world.venue.fault("ignore_cancel", times="always")
    world.cancel(world.working("buy", "0.2", BID))
    world.run(23)
    assert [each.kind for each in world.alerts] == ["cancel_unconfirmed"]


def test_an_acknowledgement_from_a_frozen_worker_does_not_reopen_a_forgotten_order(world):
    order = world.place("buy", "0.1", BID)
    (request,) = world.claim()
    outcome, _ = world.perform(request)
    world.run_until(lambda: order.state == "WORKING")
    world.cancel(order)
    world.run_until(lambda: order.state == "CANCELED")

    sending.record(world.account_id, [(request, outcome)])

    assert order.state == "CANCELED" and world.is_calm


def test_a_cancel_keeps_what_was_filled(world, resting):
    world.venue.fault("fill_before_cancel", quantity="0.04")

    world.cancel(resting)
    world.run_until(lambda: resting.state == "CANCELED" and resting.price_complete)

    assert resting.executed_quantity == Decimal("0.04")


def test_a_fill_that_the_order_list_hides_is_not_taken_for_a_cancel(world, resting):
    world.venue.fault("fill_before_cancel")
    world.venue.fault("deny_order", on="look_up", times="always")
    world.venue.lag(8, on="fills")

    world.cancel(resting)
    world.run(30)

    assert resting.state == "FILLED" and "CANCELED" not in resting.states


@pytest.mark.parametrize("fault", ["ignore_cancel", "deny_order"])
def test_an_empty_success_does_not_prove_a_cancel(world, resting, fault):
    world.venue.fault(fault, times="always")

    world.cancel(resting)
    world.run(20)
    assert resting.state == "CANCEL_REQUESTED"

    world.venue.reset_faults()
    world.run_until(lambda: resting.state == "CANCELED")
    assert world.venue_orders[0]["status"] == "canceled"


@pytest.mark.simulation
def test_a_cancel_that_overtakes_its_order_does_not_close_it_early(world):
    world.venue.lag(6)
    world.venue.fault("ignore_cancel", for_seconds=6)
    order = world.working("buy", "0.1", BID)

    world.cancel(order)
    world.run_until(lambda: order.state == "CANCELED")

    assert world.venue_orders[0]["status"] == "canceled"
    world.run(70)
    assert world.breaks == []


def test_an_amend_places_the_rest_once_the_old_order_is_gone(world, resting):
    world.amend(resting, price="7410000")
    world.run(15)

    at_venue = [(each["status"], each["quantity"], each["price"]) for each in world.venue_orders]
    assert at_venue == [("canceled", "0.1", BID), ("open", "0.1", "7410000")]
    assert world.is_calm


def test_a_cancel_by_hand_is_noticed(world, resting):
    world.venue.cancel(resting.venue_order_id)

    world.run_until(lambda: resting.state == "CANCELED", 25)

    assert world.is_calm


@pytest.mark.parametrize("time_in_force", [TimeInForce.IOC, TimeInForce.FOK])
def test_an_immediate_order_that_finds_nothing_ends_without_an_alarm(world, time_in_force):
    order = world.place("buy", "0.1", BID, time_in_force=time_in_force)

    world.run_until(lambda: order.state == "CANCELED", 20)
    world.run(40)

    assert world.is_calm and not order.entries("denied")


def test_an_order_that_is_denied_from_the_start_is_in_doubt_and_not_closed(world):
    world.venue.fault("mute")
    order = world.working("buy", "0.1", BID)
    world.venue.expire(order.venue_order_id)

    world.run(25)

    assert (order.state, order.in_doubt) == ("WORKING", True)


def test_transfers_are_explained_also_in_a_currency_that_is_not_traded(world):
    world.venue.deposit("XRP", 50)
    world.run(20)
    world.venue.withdraw("JPY", 10_000)
    world.run(20)

    found = [each.summary for each in world.findings("explained")]
    assert found == ["Deposit: 50 XRP.", "Withdraw: -10000 JPY."]
    assert world.is_calm


@pytest.mark.simulation
def test_ordinary_trading_inside_the_real_rate_limit_raises_no_alarm(make_world):
    world = make_world("bitflyer", before=lambda world: world.control.set_rate_limits())
    world.may_stride = False
    for turn in range(22):
        world.control.set_price("BTC/JPY", 7_500_001 + turn, depth="0.00700003")
        resting = world.working("buy", "0.5", "440000", symbol="ETH/JPY")
        world.place("buy", "0.01234567")
        world.run(7)
        world.cancel(resting)
        world.place("sell", "0.00765432")
        world.run(8)
        assert world.status.feed == "live"
    world.run(20)

    assert world.is_calm
    assert world.venue.status()["requests"]["cancel"] == 22
    assert {order.state for order in world.account.orders.all()} == {"FILLED", "CANCELED"}
    assert world.balances()["BTC"] == world.venue_balances()["BTC"]
    assert abs(world.balances()["JPY"] - world.venue_balances()["JPY"]) < 50
