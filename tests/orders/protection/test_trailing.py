"""Place, then cancel, on a perpetual that two strategies hold. The exits never overlap there."""

from decimal import Decimal

import pytest

from orders.errors import OverLimit
from tests.orders.protection.test_exits import alerts, stop_at

SIZE = Decimal("0.1")


@pytest.fixture
def shared(make_world):
    world = make_world("binance-usdm")
    world.filled("buy", "0.5", strategy="other")
    world.filled("buy", SIZE)
    return world


def run_without_overlap(world, condition):
    def checked():
        assert sum(size for _, size, _ in world.resting()) <= SIZE
        return condition()

    world.run_until(checked, seconds=5)


def exit_at(world, level):
    if level < 50_000:
        return world.place("sell", SIZE, **stop_at(level))
    return world.place("sell", SIZE, level, reduce_only=True)


@pytest.mark.parametrize(("first", "nearer"), [(49_000, 49_500), (52_000, 51_000)])
def test_a_nearer_exit_takes_the_place_of_the_old_one(shared, first, nearer):
    old = exit_at(shared, first)
    shared.settle()
    new = exit_at(shared, nearer)
    run_without_overlap(shared, lambda: new.state == "WORKING")
    shared.cancel(old)
    assert (old.state, shared.resting()) == ("CANCELED", [("sell", SIZE, nearer)])
    shared.cancel(new)
    shared.settle()
    assert shared.is_calm


@pytest.mark.parametrize("level", [49_000, 48_000])
def test_a_stop_that_is_no_nearer_stands_by_until_the_old_one_is_cancelled(shared, level):
    old = shared.working("sell", SIZE, **stop_at(49_000))
    new = exit_at(shared, level)
    shared.run(1)
    assert (old.state, new.attempts) == ("WORKING", 0) and "Standing by" in new.held_reason
    shared.filled("buy", "0.01")  # It holds up no entry.
    shared.cancel(old)
    run_without_overlap(shared, lambda: new.state == "WORKING")
    shared.control.set_price("BTC/USDT", 47_000)
    shared.settle()
    assert (shared.position(), shared.position("other")) == (Decimal("0.01"), Decimal("0.5"))
    assert shared.is_calm


def test_a_stop_that_stands_by_ends_with_its_position(shared):
    shared.working("sell", SIZE, **stop_at(49_000))
    new = exit_at(shared, 48_000)
    shared.control.set_price("BTC/USDT", 47_000)
    shared.settle()
    assert (new.state, shared.position(), alerts(shared)) == ("CANCELED", 0, [])


def test_the_old_stop_stays_if_the_new_one_would_trigger_at_once(shared):
    old = shared.working("sell", SIZE, **stop_at(49_000))
    new = shared.place("sell", SIZE, **stop_at(50_500))
    shared.settle()
    assert (old.state, new.state) == ("WORKING", "REJECTED") and "trigger at once" in new.reason


def test_an_exit_beyond_the_position_is_still_refused(shared):
    with pytest.raises(OverLimit):
        shared.place("sell", 2 * SIZE, **stop_at(49_000))
