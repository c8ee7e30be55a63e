"""A target position says where a strategy should be, and is worked out once."""

from datetime import timedelta
from decimal import Decimal

import pytest

from orders.audit import SYSTEM
from orders.entry import closing
from orders.errors import Conflict, Invalid, OverLimit
from orders.models import Order
from orders.risk import limit_settings, pauses
from orders.store.journal import open_journal
from tests.support.world import OPERATOR, START


def reach(desk, units, **more):
    order = desk.aim(units * desk.unit, **more)
    desk.settle()
    return order


def test_it_goes_up_down_and_flat_and_sends_nothing_when_there(desk):
    for units in (10, 15, 4, 4, 0, 0):
        order = reach(desk, units)
        assert desk.position() == units * desk.unit
    assert (len(desk.venue_orders), order.state, order.quantity) == (4, "CANCELED", 0)
    assert desk.is_calm


@pytest.mark.parametrize(("venue", "orders"), [("binance-usdm", 3), ("alpaca", 5)])
def test_it_reverses_within_a_position_limit(make_desk, venue, orders):
    desk = make_desk(venue)
    most = {"max_position": {desk.symbols[0]: 10 * desk.unit}}
    limit_settings.set_limits(desk.account, "", most, OPERATOR)
    for units in (10, -10, 10):
        assert reach(desk, units).state == "FILLED"
        assert desk.position() == units * desk.unit
    assert (len(desk.venue_orders), desk.is_calm) == (orders, True)
    with pytest.raises(OverLimit, match="max_position"):
        desk.aim(-11 * desk.unit)


def test_alpaca_is_taken_through_the_accounts_zero_too(make_desk):
    desk = make_desk("alpaca")
    desk.filled("buy", 5, strategy="other")
    reach(desk, 10)
    reach(desk, -10)
    sells = [each["quantity"] for each in desk.venue_orders if each["side"] == "sell"]
    assert (desk.position(), sells) == (-10, ["10", "5", "5"])


def test_the_opening_half_is_not_sent_if_the_closing_half_fails(make_desk):
    desk = make_desk("alpaca")
    reach(desk, 10)
    desk.venue.fault("reply", on="place", status=422, body={"code": 42210000, "message": "No."})
    order = reach(desk, -10)
    assert (order.state, desk.position(), desk.told()) == ("REJECTED", 10, ["target_missed"])


@pytest.mark.parametrize("fee_asset", ["", "BNB"])
def test_on_spot_it_gets_to_flat_whatever_the_fee_is_taken_in(make_desk, fee_asset):
    funds = {"USDT": 100_000, "BNB": 10}
    desk = make_desk("binance-spot", fee_rate="0.001", fee_asset=fee_asset, balances=funds)
    reach(desk, 50)
    assert reach(desk, 50).quantity == 0
    reach(desk, 0)
    assert (desk.position(), "BTC" in desk.venue_balances()) == (0, False)


def test_targets_that_come_at_once_end_at_the_last(make_desk):
    desk = make_desk("binance-spot", fee_rate="0.001", balances={"USDT": 100_000})
    desk.aim("0.5")
    desk.submit()
    desk.aim("0.8")
    desk.aim(0)
    desk.settle()
    assert (desk.position(), len(desk.venue_orders), desk.is_calm) == (0, 2, True)


def test_what_is_left_of_an_earlier_target_is_cancelled_and_a_racing_fill_counts(desk):
    earlier = reach(desk, 10, price=desk.at(99))
    desk.venue.fault("fill_before_cancel", quantity=7 * desk.unit)
    later = reach(desk, 4)
    assert (earlier.state, later.side, later.quantity) == ("CANCELED", "sell", 3 * desk.unit)
    assert desk.position() == 4 * desk.unit


def test_live_orders_count_but_never_make_it_open_the_other_side(make_desk):
    desk = make_desk("binance-usdm")
    desk.working("buy", 5 * desk.unit, desk.at(99))
    assert reach(desk, 15).quantity == 10 * desk.unit
    reach(desk, 0)
    assert desk.position() == 0


def test_a_repeat_is_not_worked_out_again_and_an_older_signal_is_refused(desk):
    first = reach(desk, 10, signal_time=START)
    reach(desk, 4, signal_time=START + timedelta(seconds=2))
    assert reach(desk, 10, signal_time=START).pk == first.pk
    with pytest.raises(Conflict, match="target_position was"):
        reach(desk, 11, signal_time=START)
    with pytest.raises(Conflict, match="a later signal"):
        reach(desk, 20, signal_time=START + timedelta(seconds=1))
    assert desk.position() == 4 * desk.unit


@pytest.mark.parametrize("how", ["stop", "close"])
def test_after_a_stop_out_or_a_close_an_unchanged_target_only_warns(desk, how):
    reach(desk, 10, **desk.levels)
    if how == "stop":
        desk.move_to(97)
        desk.move_to(100)
    else:
        with open_journal(desk.account_id) as journal:
            plan = closing.plan_to_flatten(journal, "trend")
            closing.flatten(journal, "trend", plan, OPERATOR, "flatten")
    desk.settle()
    for _ in range(2):
        reach(desk, 10, **desk.levels)
    assert (desk.position(), desk.resting(), desk.told()) == (0, [], ["target_missed"])
    reach(desk, 11)
    assert desk.position() == 11 * desk.unit


def test_its_levels_cover_all_of_the_position_and_an_unchanged_stop_is_not_touched(desk):
    desk.filled("buy", 4 * desk.unit)
    for units in (4, 10, 6):
        reach(desk, units, **desk.levels)
        size = units * desk.unit
        assert desk.resting() == [("sell", size, desk.at(98)), ("sell", size, desk.at(104))]
    sent = len(desk.venue_orders)
    reach(desk, 6, **desk.levels)
    assert len(desk.venue_orders) == sent
    reach(desk, 0)
    assert (desk.resting(), desk.is_calm) == ([], True)


@pytest.mark.parametrize("venue", ["binance-usdm", "alpaca"])
def test_a_reversal_takes_the_old_stop_away_and_gets_a_new_one(make_desk, venue):
    desk = make_desk(venue)
    reach(desk, 10, stop_loss=desk.at(98))
    reach(desk, -10, stop_loss=desk.at(102))
    assert desk.position() == -10 * desk.unit
    assert (desk.resting(), desk.is_calm) == ([("buy", 10 * desk.unit, desk.at(102))], True)


def test_a_plain_stop_does_not_count_as_an_order_and_ends_with_the_position(desk):
    desk.filled("buy", 10 * desk.unit)
    desk.working("sell", 10 * desk.unit, stop_price=desk.at(98))
    reach(desk, 0)
    assert (desk.position(), desk.resting(), desk.is_calm) == (0, [], True)


def test_a_level_that_is_left_out_stays(desk):
    reach(desk, 10, **desk.levels)
    reach(desk, 10, take_profit=desk.at(105))
    assert [level for _, _, level in desk.resting()] == [desk.at(98), desk.at(105)]


def test_its_bracket_and_an_older_plain_stop_close_the_position_once(desk):
    desk.filled("buy", 10 * desk.unit)
    desk.working("sell", 10 * desk.unit, stop_price=desk.at(92))
    reach(desk, 10, **desk.levels)
    for percent in (97, 91):
        desk.move_to(percent)
        desk.settle()
    assert (desk.position(), desk.resting(), desk.is_calm) == (0, [], True)


def test_a_target_that_reduces_passes_our_own_pause_and_a_size_limit(desk):
    reach(desk, 10)
    limit_settings.set_limits(desk.account, "", {"max_order_value": Decimal(1)}, OPERATOR)
    pauses.pause(desk.account, SYSTEM, "a break")
    reach(desk, 0)
    assert desk.position() == 0


@pytest.mark.parametrize(
    ("position", "cause"),
    [("-1", "no short positions"), ("0.123456", "not a multiple"), ("0.00001", "minimum")],
)
def test_a_target_that_cannot_be_reached_is_refused(world, position, cause):
    with pytest.raises(Invalid, match=f"target_position: .*{cause}"):
        world.aim(position)
    assert not Order.objects.exists()
