"""A stream of single steps, which name no client id and no total; and the prices on it."""

import json
from contextlib import closing
from decimal import Decimal

import pytest

from orders.risk import limit_settings
from tests.support.waiting import wait_until
from tests.support.world import OPERATOR
from venues.interface import VenueError
from venues.simulator.bitflyer import wire
from venues.types import Status

BID = "7400000"


def asked(world, *operations):
    requests = world.venue.status()["requests"]
    return sum(requests[each] for each in operations)


def sources(order):
    return {each.source for each in order.entries("report")}


@pytest.fixture
def resting(world):
    order = world.working("buy", "0.1", BID)
    world.run(2)
    return order


def test_a_fill_shows_at_once_and_takes_one_request(world, resting):
    before = asked(world, "look_up", "fills")
    world.venue.fill(resting.venue_order_id, "0.04")
    world.deliver_stream()
    assert (resting.state, resting.executed_quantity) == ("PARTIALLY_FILLED", Decimal("0.04"))

    world.run_until(lambda: resting.price_complete, 1)

    assert asked(world, "look_up", "fills") - before == 1
    assert world.position() == Decimal("0.03994")


def test_events_that_overtake_the_reply_wait_for_it(world):
    world.venue.fault("delay_reply", seconds=0.3)
    order = world.place("buy", "0.1")

    world.run(0.45)

    assert order.state == "FILLED" and "stream" in sources(order)
    world.run(10)
    assert world.account.orders.count() == 1 and world.is_calm


@pytest.mark.parametrize("reply_seconds", [0, 0.3])
def test_an_order_that_fails_after_its_reply_is_rejected_with_the_reason(world, reply_seconds):
    world.venue.configure(fails_orders_with="INSUFFICIENT_FUNDS")
    world.venue.fault("delay_reply", seconds=reply_seconds)

    order = world.place("buy", "0.1", BID)
    world.run(1)

    assert order.state == "REJECTED" and "INSUFFICIENT_FUNDS" in order.reason
    world.run(40)
    assert world.is_calm


def test_a_cancel_by_hand_is_confirmed_as_quickly_as_one_of_ours(world, resting):
    world.venue.cancel(resting.venue_order_id)
    world.run_until(lambda: resting.state == "CANCELED", 3)
    assert world.is_calm


def test_an_amend_does_not_believe_an_end_whose_fill_the_stream_lost(world, resting):
    world.venue.lag(5)
    world.venue.fault("drop_events")
    world.venue.fill(resting.venue_order_id, "0.04")

    world.amend(resting, price="7410000")
    world.run(25)

    assert [each["quantity"] for each in world.venue_orders] == ["0.1", "0.06"]
    assert not world.breaks


def test_being_heard_on_the_stream_is_not_being_listed(world):
    world.venue.lag(6)
    world.venue.fault("ignore_cancel", for_seconds=5)
    order = world.working("buy", "0.1", BID)

    world.cancel(order)
    world.run(4.5)

    assert order.state == "CANCEL_REQUESTED"


@pytest.mark.parametrize("more", [{"outstanding_size": 0}, {}])
def test_a_trade_that_does_not_add_up_has_its_order_looked_up(world, resting, more):
    world.venue.fault("drop_events")
    world.venue.fill(resting.venue_order_id, "0.04")
    event = {
        "product_code": "BTC_JPY",
        "child_order_acceptance_id": resting.venue_order_id,
        "event_date": wire.fine_stamp(world.simulator.clock.now_ms()),
        "event_type": "EXECUTION",
        "size": 0.04,
    }
    world.venue.send_event(wire.on_channel("child_order_events", [event | more]))

    world.run(0.5)

    assert (resting.state, resting.booked_quantity) == ("PARTIALLY_FILLED", Decimal("0.04"))


def test_an_order_by_hand_is_followed_with_no_look_up(world):
    placed = world.venue.trade("BTC/JPY", "buy", "0.1", BID)
    world.deliver_stream()
    order = world.account.orders.get()
    assert (order.origin, order.state, world.status.paused) == ("foreign", "WORKING", True)

    world.venue.cancel(placed["venue_order_id"])
    world.run(5)

    assert (world.account.orders.get().state, asked(world, "look_up")) == ("CANCELED", 0)


def test_a_loss_limit_alerts_within_2_s_inside_the_real_limits(make_world):
    world = make_world("bitflyer", before=lambda world: world.control.set_rate_limits())
    world.may_stride = False
    world.filled("buy", "1")
    limit_settings.set_limits(world.account, "", {"max_daily_loss": Decimal(1_000_000)}, OPERATOR)
    world.run(4)
    before = asked(world, "prices")

    world.control.set_price("BTC/JPY", 7_000_000)
    world.run_until(lambda: world.alerts, 2)

    assert [each.kind for each in world.alerts] == ["daily_loss"]
    assert asked(world, "prices") == before


def test_slippage_is_against_a_streamed_price_and_a_quiet_symbol_is_no_failure(make_world):
    world = make_world("bitflyer", before=lambda world: world.control.set_rate_limits())
    for step in range(14):
        world.control.set_price("BTC/JPY", 7_500_001 + step)
        world.run(4.5)
        assert world.account.instruments.get(symbol="BTC/JPY").price == 7_500_001 + step

    assert world.filled("buy", "0.1").decision_price == 7_500_014
    assert world.is_calm


def test_a_ticker_that_trails_a_trade_does_not_set_the_price_back(local_desk, clock):
    desk = local_desk("bitflyer")
    before = desk.venue.now().isoformat()
    clock.shift(1)
    trade = {"price": 7_000_000, "exec_date": desk.venue.now().isoformat()}
    for channel, message in (
        ("lightning_executions_BTC_JPY", [trade]),
        ("lightning_ticker_BTC_JPY", {"ltp": 7_100_000, "timestamp": before}),
    ):
        assert desk.venue.parse_event(json.dumps(wire.on_channel(channel, message))) == []
    assert desk.venue.prices() == {"BTC/JPY": 7_000_000}

    clock.shift(6)
    assert desk.venue.prices() == {}
    clock.shift(20)
    assert desk.venue.prices() == {"BTC/JPY": desk.price}


def test_one_socket_brings_an_orders_steps_and_the_price(open_desk):
    desk, events = open_desk("bitflyer"), []
    with closing(desk.venue.subscribe()) as stream:
        desk.control.set_price(desk.symbol, desk.away(1))
        order = desk.rest(quantity=3)
        desk.control.fill(desk.key, order.venue_order_id, 1)
        desk.venue.cancel(order)
        wait_until(lambda: events.extend(stream.receive(0.1)) or len(events) == 3)

    assert {each.venue_order_id for each in events} == {order.venue_order_id}
    placed, traded, ended = events
    assert (placed.terms.quantity, placed.terms.price) == (3, order.terms.price)
    assert (traded.traded, traded.remaining, ended.status) == (1, 2, Status.CANCELED)
    assert desk.venue.prices() == {desk.symbol: desk.away(1)}
    assert desk.control.status(desk.key)["requests"]["prices"] == 0


def test_a_key_without_the_permission_is_told_so_and_not_tried_again_at_once(open_desk):
    desk = open_desk("bitflyer", can_stream=False)
    for _ in range(2):
        with pytest.raises(VenueError, match=r"Permission denied.*Receive order events"):
            desk.venue.subscribe()
    assert desk.control.status(desk.key)["requests"]["subscribe"] == 1
