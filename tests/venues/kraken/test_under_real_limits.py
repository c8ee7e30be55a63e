"""The whole service, on Kraken's counters. Its passes are 15 s apart."""

from decimal import Decimal

import pytest

from orders.risk import limit_settings
from tests.support.world import OPERATOR
from tests.venues.kraken.test_limits import refusals
from venues.types import OrderType


@pytest.fixture
def world(make_world):
    world = make_world("kraken", before=lambda world: world.control.set_rate_limits())
    world.may_stride = False
    return world


def test_a_loss_limit_sees_a_move_within_two_seconds(world):
    limit_settings.set_limits(world.account, "", {"max_daily_loss": Decimal(1000)}, OPERATOR)
    world.filled("buy", "1")
    world.run(2)
    assert world.is_calm
    world.control.set_price("BTC/USD", 45_000)
    assert world.run_until(lambda: world.alerts, 2) <= 2


def test_a_held_target_does_not_wait_for_a_pass(world):
    world.filled("buy", "1", stop_loss=45_000, take_profit=55_000)
    world.run_until(lambda: world.resting() == [("sell", 1, 45_000)])
    world.control.set_price("BTC/USD", 55_000)
    world.run_until(lambda: world.position() == 0, 5)
    assert world.resting() == [] and world.is_calm


def test_an_entry_whose_reply_is_lost_gets_its_stop_at_once_on_a_dead_socket(world):
    world.run(2)
    world.venue.fault("mute")
    world.venue.fault("cut_after")
    world.place("buy", "1", stop_loss=45_000)
    world.run_until(lambda: world.resting() == [("sell", 1, 45_000)], 3)


@pytest.mark.simulation
def test_a_lost_order_is_proven_absent_in_time_beside_the_fullest_pass(world):
    refused = refusals(world.wire)
    world.run(45)
    world.venue.fault("cut_before")
    order = world.place("buy", "0.1")
    assert world.run_until(lambda: order.state == "FILLED") < 18
    assert (len(world.venue_orders), refused) == (1, [])
    assert world.is_calm


@pytest.mark.simulation
def test_several_lost_orders_are_proven_absent_in_turn_and_a_stop_first(world):
    world.run(30)
    world.venue.fault("cut_before", times=3)
    limits = [world.place("buy", "0.1", price) for price in ("49000", "48000")]
    stop = world.place("buy", "0.1", type=OrderType.STOP, stop_price=Decimal(51_000))

    world.run_until(lambda: world.resting(), 18)
    assert (stop.attempts, [each.attempts for each in limits]) == (2, [1, 1])
    world.run_until(lambda: len(world.resting()) == 2, 12)
    assert not world.status.paused
    world.run_until(lambda: not any(each.in_doubt for each in limits), 50)
    assert world.status.feed == "live"


@pytest.mark.simulation
def test_an_account_of_the_lowest_tier_stays_live(world):
    world.run(30)
    world.control.set_rate_limits(calls=13)  # As slow to decay as Starter, with less room.
    for _ in range(12):
        world.filled("buy", "0.01")
        world.run(10)
        assert world.status.feed == "live"
    assert world.is_calm


@pytest.mark.simulation
def test_borrowing_pauses_the_account(world):
    world.venue.configure(margin_positions=["XXBTZUSD"])
    world.run_until(lambda: world.status.pauses, 80)
    assert "Close or settle" in world.alerts[0].message
