"""What Bybit's quirks mean for a position, with the real services."""

from decimal import Decimal

import pytest

from venues.types import OrderType

PERPETUAL = "BTC/USDT:USDT"


@pytest.fixture
def world(make_world):
    return make_world("bybit")


@pytest.mark.parametrize("reply_is_late", [False, True])
def test_a_post_only_order_that_would_trade_ends_as_rejected(world, reply_is_late):
    if reply_is_late:
        world.venue.fault("delay_reply", seconds=2)
    order = world.place("buy", "0.1", "50100", post_only=True)
    world.run(5)
    assert (order.state, world.is_calm) == ("REJECTED", True)
    assert "post-only" in order.reason


def test_a_spot_position_is_closed_if_its_stop_is_passed_before_it_is_placed(world):
    entry = world.working("buy", "1", "49000", stop_loss="48000")
    world.control.set_price("BTC/USDT", 47_000)
    world.run_until(lambda: entry.state == "FILLED" and world.position() == 0, 10)
    assert world.resting() == []


def test_a_stop_that_spot_took_as_a_take_profit_pauses(world):
    world.filled("buy", "1")
    world.control.fault("*", "error_before", on="prices", for_seconds=3)
    world.control.set_price("BTC/USDT", 48_000)
    world.place("sell", "0.5", type=OrderType.STOP, stop_price=Decimal(49_000))
    world.run_until(lambda: world.status.pauses, 5)
    assert [each.cause for each in world.breaks] == ["terms_differ"]


def test_a_result_is_booked_with_no_stream(world):
    world.kill_stream_process()
    world.filled("buy", "1", symbol=PERPETUAL)
    world.control.set_price(PERPETUAL, 51_000)
    world.filled("sell", "1", symbol=PERPETUAL)
    assert world.balances()["USDT"] == 1_000_000 + 1000 - 50 - 51
    assert world.balances() == world.venue_balances()


@pytest.mark.simulation
def test_borrowing_that_begins_later_pauses(world):
    world.venue.configure(borrowed="25")
    world.run_until(lambda: world.status.pauses, 120)
    assert "borrowed 25 USDT" in world.breaks[0].summary
