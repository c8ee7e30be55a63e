"""On bitFlyer a sale pays its fee in the coin, on top of what it sells."""

from decimal import Decimal

import pytest

from orders.errors import OverLimit

STEP = Decimal("1e-8")


@pytest.fixture
def shared(make_world):
    world = make_world("bitflyer")
    world.filled("buy", "0.05", strategy="other")
    world.filled("buy", "0.02")
    return world


@pytest.mark.parametrize("rests", [False, True])
def test_an_exit_for_the_whole_position_stops_at_flat(shared, rests):
    held, price = shared.position(), shared.control.prices()[shared.symbols[0]]
    asked = "sell", held, 2 * Decimal(price) if rests else None
    exit = shared.place(*asked, reduce_only=True, idempotency_key="out")
    if rests:
        shared.run_until(lambda: exit.state == "WORKING")
        shared.venue.fill(exit.venue_order_id)
    shared.run_until(lambda: exit.state == "FILLED" and exit.price_complete)
    assert 0 <= shared.position() <= 2 * STEP and shared.is_calm
    assert shared.place(*asked, reduce_only=True, idempotency_key="out").pk == exit.pk


def test_two_halves_stop_at_flat_too(shared):
    exits = [shared.place("sell", shared.position() / 2, reduce_only=True) for _ in range(2)]
    shared.run_until(lambda: all(each.state == "FILLED" and each.price_complete for each in exits))
    assert 0 <= shared.position() <= 2 * STEP


def test_a_resting_exit_is_cut_to_what_leaves_its_fee(shared):
    price = 2 * Decimal(shared.control.prices()[shared.symbols[0]])
    shared.working("sell", "0.015", price, reduce_only=True)
    shared.filled("sell", "0.01", reduce_only=True)
    shared.settle()
    ((_, size, _),) = shared.resting()
    assert 0 <= shared.position() - size * Decimal("1.0015") <= 2 * STEP


def test_a_plain_sale_cannot_pay_its_fee_with_anothers_coins(shared):
    spare = shared.balances()["BTC"] - shared.position("other")
    with pytest.raises(OverLimit, match="insufficient coins"):
        shared.place("sell", spare)
