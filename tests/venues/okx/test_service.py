"""The whole service on OKX, where the venue differs from the others."""

from decimal import Decimal

import pytest

from orders.errors import OverLimit
from venues.types import OrderType

SPOT, SWAP = "BTC/USDT", "BTC/USDT:USDT"


@pytest.fixture
def world(make_world):
    return make_world("okx", [SPOT, SWAP])


def test_a_lost_order_is_sent_again_but_a_lost_stop_waits_for_an_operator(world):
    world.venue.fault("cut_before", times=2)
    order = world.place("buy", "0.1")
    stop = world.place("buy", "0.2", type=OrderType.STOP, stop_price=Decimal(51_000))
    world.run(45)
    order.refresh_from_db(), stop.refresh_from_db()
    assert (order.state, order.attempts) == ("FILLED", 2)
    assert (stop.in_doubt, stop.attempts, world.status.paused) == (True, 1, True)


@pytest.mark.parametrize("symbol", [SPOT, SWAP])
@pytest.mark.parametrize("price", [48_000, 53_000], ids=["stop", "target"])
def test_a_bracket_closes_its_position_on_a_silent_stream(world, symbol, price):
    world.venue.fault("mute")
    world.place("buy", "0.1", symbol=symbol, stop_loss="49000", take_profit="52000")
    world.run_until(world.resting)
    world.control.set_price(symbol, price)
    world.run_until(lambda: not world.position(symbol=symbol) and not world.resting())
    world.settle()
    assert not world.breaks and not world.status.paused


@pytest.mark.simulation
def test_a_mode_that_is_switched_on_later_pauses_the_account(world):
    world.venue.configure(account_level=3)
    world.run_until(lambda: world.status.paused, 65)
    assert "Choose Futures mode" in world.alerts[0].message


@pytest.mark.simulation
def test_a_gap_on_many_symbols_is_caught_up_within_the_real_limits(make_world):
    symbols = [f"C{number}/USDT" for number in range(20)]

    def add_symbols(world):
        for symbol in symbols:
            world.control.add_symbol(symbol, 10)

    world = make_world("okx", symbols, before=add_symbols)
    world.may_stride = False
    world.control.set_rate_limits()
    world.jump(60)
    assert world.run_until(lambda: world.status.feed == "live") < 15
    assert not world.breaks


@pytest.mark.parametrize("is_stop", [False, True])
def test_an_order_that_was_cancelled_and_forgotten_during_a_long_gap_is_closed(world, is_stop):
    more = {"type": OrderType.STOP_LIMIT, "stop_price": Decimal(51_000)} if is_stop else {}
    order = world.working("buy", "0.1", "51000" if is_stop else "49000", **more)
    world.venue.fault("mute")
    world.control.set_price(SPOT, 52_000)
    world.venue.cancel(order.venue_order_id)
    world.jump(3 * 3600)
    world.run_until(lambda: order.refresh_from_db() or order.is_closed, 30)
    assert order.state == "CANCELED" and not world.breaks


def test_a_stop_for_more_coins_than_are_held_is_cut_or_refused_and_not_left_to_fail(make_world):
    world = make_world("okx", [SPOT], balances={"USDT": "100000"})
    world.filled("buy", "0.1")
    stop = {"type": OrderType.STOP, "stop_price": Decimal(49_000)}
    with pytest.raises(OverLimit, match=r"the account has 0\.0999 "):
        world.place("sell", "0.2", **stop)
    world.place("sell", "0.1", **stop)
    world.run_until(world.resting)
    assert world.resting() == [("sell", Decimal("0.0999"), 49_000)]
    world.control.set_price(SPOT, 48_000)
    world.run_until(lambda: not world.position())
