from decimal import Decimal

import pytest

from orders.connectivity import accounts
from orders.errors import Conflict, Invalid, Paused
from reconciliation.incidents import alerts, breaks
from tests.support.world import APPROVER, OPERATOR


@pytest.mark.parametrize("muted", [False, True])
@pytest.mark.parametrize("price", [None, "49000"])
def test_an_order_by_hand_pauses_and_is_in_no_strategys_position(world, muted, price):
    world.filled("buy", "0.1")
    if muted:
        world.venue.fault("mute")

    world.venue.trade("BTC/USDT", "buy", "0.5", price)
    assert world.run_until(lambda: world.status.paused) < 1.3
    world.run(70)

    (found,) = world.breaks
    assert (found.cause, found.order.origin, found.order.strategy) == (
        "foreign_order",
        "foreign",
        "",
    )
    assert found.theirs["quantity"] == "0.5" and found.venue_time
    assert found.alert.at_stake.startswith("0.5 BTC")
    assert world.position() == Decimal("0.0999")
    assert len(world.venue_orders) == 2
    with pytest.raises(Paused):
        world.place("buy", "0.1")


@pytest.mark.simulation
def test_an_order_by_hand_that_came_and_went_unseen_is_found_in_the_history(world):
    world.venue.fault("mute")
    world.venue.cancel(world.venue.trade("ETH/USDT", "buy", "1", "2900")["client_order_id"])

    world.run_until(lambda: world.breaks, 125)

    assert world.breaks[0].order.state == "CANCELED"


def test_a_shared_account_records_and_alerts_without_pausing(world):
    accounts.switch(world.account, "shared", True, OPERATOR)

    for _ in range(3):
        world.venue.trade("BTC/USDT", "buy", "0.5")
    world.run(15)

    (alert,) = world.alerts
    assert (alert.kind, alert.count, world.status.paused) == ("shared_activity", 3, False)
    assert world.account.orders.filter(origin="foreign").count() == 3


def test_our_prefix_without_a_record_is_a_break_even_on_a_shared_account(world):
    accounts.switch(world.account, "shared", True, OPERATOR)

    world.venue.trade("BTC/USDT", "buy", "0.5", client_order_id=world.account.id_prefix + "lost")
    world.run(1)

    assert [each.cause for each in world.breaks] == ["unrecorded_order"]


def test_a_second_venue_order_under_one_id_is_booked_and_a_break(world):
    order = world.filled("buy", "0.1")

    world.venue.trade("BTC/USDT", "buy", "0.1", client_order_id=order.client_order_id)
    world.run(15)

    assert [each.cause for each in world.breaks] == ["twin_order"]
    assert world.position() == Decimal("0.1998")


def test_an_order_that_we_closed_and_the_venue_shows_is_reopened(world):
    world.venue.fault("reply_after", status=400, body={"code": -2010, "msg": "Market is closed."})
    world.kill_stream_process()

    order = world.working("buy", "0.1", "49000")

    assert order.states == ["PENDING_NEW", "REJECTED", "PENDING_NEW", "WORKING"]
    assert [each.cause for each in world.breaks] == ["reopened"]


def test_a_further_break_needs_a_new_acknowledgement_and_all_are_resolved_together(world):
    for _ in range(3):
        world.venue.trade("BTC/USDT", "buy", "0.1")
    world.run()
    alerts.acknowledge([world.alerts[0].pk], OPERATOR, "mine")

    world.venue.trade("BTC/USDT", "buy", "0.1")
    world.run()

    (alert,) = world.alerts
    assert (alert.count, alert.acknowledged_by) == (4, None)
    assert [each.action for each in alerts.story(alert)] == ["alert acknowledged", "alert renewed"]
    first, *others = world.breaks
    breaks.resolve(first, "manual_trade", OPERATOR)
    with pytest.raises(Conflict, match="already resolved"):
        breaks.resolve_together([*others, first], "other", OPERATOR)
    assert not any(each.resolved_at for each in world.breaks[1:])
    assert not world.alerts[0].cleared_at
    breaks.resolve_together(others, "manual_trade", OPERATOR)
    assert world.alerts[0].cleared_at and world.status.paused


@pytest.mark.parametrize("how", ["trade", "loss"])
def test_assigning_to_a_strategy_can_be_reversed_but_not_repeated(world, how):
    world.filled("buy", "1")
    if how == "trade":
        world.venue.trade("BTC/USDT", "buy", "1")
    else:
        world.venue.withdraw("BTC", "0.5", record=False)
    world.run_until(lambda: world.breaks)
    (found,) = world.breaks

    breaks.assign(found, " Trend ", OPERATOR)
    assert world.position() == Decimal("1.998" if how == "trade" else "0.499")
    with pytest.raises(Conflict, match="operator has already resolved"):
        breaks.resolve(found, "other", APPROVER)
    world.jump(1)
    breaks.reverse(found, APPROVER, "It was not the bot's.")

    assert (world.position(), world.position("")) == (
        Decimal("0.999"),
        Decimal("0.999") * (how == "trade"),
    )
    entries = [(each.verdict, each.actor) for each in found.resolutions.all()]
    assert entries == [("assigned", "operator"), ("reversed", "approver")]
    assert not found.resolved_at and not world.alerts[-1].cleared_at


def test_cash_cannot_be_assigned_to_a_strategy(world):
    world.venue.withdraw("USDT", "500", record=False)
    world.run_until(lambda: world.breaks)

    with pytest.raises(Invalid, match="no order or position"):
        breaks.assign(world.breaks[0], "trend", OPERATOR)
