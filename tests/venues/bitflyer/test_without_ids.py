"""A lost reply at a venue that knows no client id."""

import pytest

from reconciliation.in_doubt import doubts
from tests.support.world import OPERATOR

BID = "7400000"


@pytest.fixture
def world(either_way):
    return either_way


def sent(world):
    return world.venue.status()["requests"]["place"]


@pytest.mark.simulation
@pytest.mark.parametrize(
    "fault", ["lose_reply", "cut_after", "html_after", "backend_timeout", "land_late"]
)
@pytest.mark.parametrize(("price", "state"), [(None, "FILLED"), (BID, "WORKING")])
def test_the_one_match_is_adopted(world, fault, price, state):
    earlier = world.place("buy", "0.1", price)
    world.run_until(lambda: earlier.state == state)
    world.venue.fault(fault, seconds=15)

    order = world.place("buy", "0.1", price)
    world.run(60)

    assert (order.state, order.in_doubt, sent(world)) == (state, False, 2)
    ids = [each["venue_order_id"] for each in world.venue_orders]
    assert [earlier.venue_order_id, order.venue_order_id] == ids
    assert world.balances() == world.venue_balances()
    assert world.is_calm


@pytest.mark.simulation
@pytest.mark.parametrize("price", [None, BID])
def test_two_matches_go_to_an_operator(world, price):
    world.venue.fault("lose_reply")
    order = world.place("buy", "0.1", price)
    world.run()
    world.venue.trade("BTC/JPY", "buy", "0.1", price)
    world.run(45)

    mine, by_hand = (each["venue_order_id"] for each in world.venue_orders)
    assert (order.in_doubt, order.venue_order_id, sent(world)) == (True, "", 1)
    assert order.entries("looked_up")[-1].data["candidates"] == [mine, by_hand]
    assert [found.cause for found in world.breaks] == ["order_in_doubt"]

    doubts.link(order.row, mine, OPERATOR)
    world.run(130)

    assert (order.in_doubt, order.state) == (False, "WORKING" if price else "FILLED")
    assert world.account.orders.get(venue_order_id=by_hand).origin == "foreign"
    assert [found.cause for found in world.breaks] == ["order_in_doubt", "foreign_order"]
    assert world.balances() == world.venue_balances()


@pytest.mark.simulation
def test_no_match_is_never_resent_but_by_an_operator(world):
    world.venue.fault("cut_before")
    order = world.place("buy", "0.1")
    world.run(120)
    assert (order.state, order.in_doubt, sent(world)) == ("PENDING_NEW", True, 1)
    assert [found.cause for found in world.breaks] == ["order_in_doubt"]

    doubts.declare_absent(order.row, OPERATOR, resend=True)
    world.run_until(lambda: order.state == "FILLED")

    assert len(world.venue_orders) == 1


def test_an_order_by_hand_with_other_terms_is_no_match(world):
    world.venue.fault("cut_before")
    order = world.place("buy", "0.1", BID)
    world.run()

    world.venue.trade("BTC/JPY", "buy", "0.1", "7400001")
    world.run(10)

    assert (order.in_doubt, order.venue_order_id) == (True, "")
    assert [found.cause for found in world.breaks] == ["foreign_order"]


def test_only_one_like_order_is_in_flight(world):
    world.venue.fault("land_late", seconds=10)
    first, second = world.place("buy", "0.1", BID), world.place("buy", "0.1", BID)
    unlike = world.place("buy", "0.2", BID)

    world.run(8)
    assert (first.in_doubt, second.attempts, unlike.state) == (True, 0, "WORKING")
    assert "same terms" in second.held_reason
    world.run_until(lambda: second.state == "WORKING")

    ids = [each["venue_order_id"] for each in world.venue_orders]
    assert [unlike.venue_order_id, first.venue_order_id, second.venue_order_id] == ids
    assert world.is_calm


def test_an_order_in_doubt_is_cancelled_when_it_turns_up(world):
    world.venue.fault("land_late", seconds=10)
    order = world.place("buy", "0.1", BID)
    world.run(2)

    world.cancel(order)
    world.run_until(lambda: order.state == "CANCELED")

    assert [each["status"] for each in world.venue_orders] == ["canceled"]
