"""An exit with `close_position` is for all that its strategy holds, and for nothing more."""

from decimal import Decimal

import pytest

from madaiops.parsing.order_terms import TermsInput
from orders.errors import Conflict, Invalid
from orders.risk import pauses
from tests.orders.protection.test_exits import alerts, stop_at
from tests.support.world import OPERATOR

STOP = {"type": "stop", "stop_price": "49000"}
TARGET = {"type": "limit", "price": "52000"}


def closing(world, key=None, **fields):
    asked = TermsInput(symbol=world.symbols[0], side="sell", close_position=True, **fields)
    return world.decide(asked.terms, **({"idempotency_key": key} if key else {}))


def sizes(world):
    world.settle()
    return {level: float(size) for _, size, level in world.resting()}


@pytest.fixture(params=[0, Decimal("0.5")], ids=["alone", "shared"])
def long(request, make_world):
    world = make_world("binance-usdm")
    if request.param:
        world.filled("buy", request.param, strategy="other")
    world.theirs = request.param
    world.filled("buy", "0.1")
    return world


def test_it_follows_the_position_up_and_down_and_closes_all_of_it(long):
    stop = closing(long, "out", **STOP)
    closing(long, **TARGET)
    assert sizes(long) == {49_000: 0.1, 52_000: 0.1}
    for _ in range(3):
        long.place("buy", "0.1")
    assert sizes(long) == {49_000: 0.4, 52_000: 0.4}
    long.filled("sell", "0.25")
    assert sizes(long) == {49_000: 0.15, 52_000: 0.15}
    long.filled("buy", "0.05")
    assert sizes(long) == {49_000: 0.2, 52_000: 0.2}
    assert closing(long, "out", **STOP).pk == stop.pk
    with pytest.raises(Conflict, match="close_position was True"):
        long.place("sell", "0.1", **stop_at(49_000), idempotency_key="out")
    long.control.set_price("BTC/USDT", 48_000)
    assert sizes(long) == {}
    assert (long.position(), long.position("other")) == (0, long.theirs) and long.is_calm


@pytest.mark.simulation
def test_it_grows_during_a_pause_and_after_it_has_been_moved(long):
    stop, entry = closing(long, **STOP), long.working("buy", "0.3", "49900")
    long.amend(stop, stop_price=49_100)
    long.settle()
    with pytest.raises(Invalid, match="follows the position"):
        long.amend(stop, quantity="0.05")
    pauses.pause(long.account, OPERATOR, "A look")
    long.venue.fill(entry.venue_order_id)
    assert sizes(long) == {49_100: 0.4}


@pytest.mark.simulation
def test_beside_a_nearer_stop_it_covers_the_rest(long):
    partial = long.working("sell", "0.03", **stop_at(49_500))
    closing(long, **STOP)
    assert sizes(long) == {49_500: 0.03, 49_000: 0.07 if long.theirs else 0.1}
    long.cancel(partial)
    assert sizes(long) == {49_000: 0.1} and long.is_calm


@pytest.mark.simulation
def test_one_that_fills_before_it_could_grow_is_a_critical_alert(long):
    closing(long, **STOP)
    long.working("buy", "0.3", "49500")
    long.settle()
    long.control.set_price("BTC/USDT", 48_000)
    long.settle()
    assert long.position() == Decimal("0.3") and ("stop_lost", "critical") in alerts(long)


@pytest.mark.simulation
def test_a_growth_that_the_venue_refuses_is_told_and_not_tried_for_ever(make_world):
    world = make_world("binance-usdm")
    world.filled("buy", "0.1")
    closing(world, **STOP)
    entry = world.working("buy", "0.1", "49900")
    world.settle()
    world.venue.fault(
        "reply", on="place", times="always", status=400, body={"code": -4045, "msg": "No."}
    )
    world.venue.fill(entry.venue_order_id)
    assert sizes(world) == {49_000: 0.1}
    assert world.account.orders.filter(state="REJECTED").count() == 1
    assert ("unplaced", "critical") in alerts(world)


@pytest.mark.parametrize(
    ("venue", "words"), [("binance-usdm", "has no BTC/USDT left"), ("binance-spot", "perpetuals")]
)
def test_it_needs_a_position_in_a_perpetual(make_world, venue, words):
    with pytest.raises(Invalid, match=words):
        closing(make_world(venue), **STOP)
