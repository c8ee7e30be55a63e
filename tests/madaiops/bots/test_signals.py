"""The other cases of each kind in `test_field_cases.py`."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from orders.audit import SYSTEM, Actor
from orders.entry import cancels
from orders.errors import Conflict, Invalid, Paused
from orders.risk import limit_settings, pauses
from tests.support.world import OPERATOR, START
from venues.types import OrderType

pytestmark = pytest.mark.simulation
SPARE_COINS = {"USDT": 200_000, "BTC": 10}
REFUSAL = {"on": "place", "status": 400, "body": {"code": -2019, "msg": "Margin is insufficient."}}


def test_exits_in_parts_end_flat_and_sell_no_spare_coins(make_script, form):
    script = make_script(form, balances=SPARE_COINS)
    positions = [script.trade(each) for each in ("0.5", "0.5", "-0.99", "-0.01")]
    assert 0 <= positions[-1] < Decimal("0.00001")  # Less than a step.
    assert (script.world.venue_balances()["BTC"] - positions[-1], script.alerts) == (10, [])


def test_an_exit_that_comes_before_its_entrys_fill_ends_flat(make_script, form):
    script = make_script(form)
    script.send("0.5")
    script.world.submit()
    assert script.trade("-0.5") == 0
    assert (len(script.world.venue_orders), script.alerts) == (2, [])


def test_a_limit_exit_is_for_what_is_held(make_script, form):
    script = make_script(form)
    script.trade("0.5")
    script.trade("-0.5", type="limit", price="51000")
    assert script.world.resting() == [("sell", Decimal("0.4995"), 51000)]


def test_an_exit_leaves_a_resting_entry_out_of_its_count(make_script):
    script = make_script("released")
    script.trade("0.5")
    script.trade("0.2", type="limit", price="49000")
    assert (script.trade("-0.5"), script.alerts) == (0, [])


def test_on_bitflyer_an_exit_leaves_room_for_its_own_fee(make_script, form):
    script = make_script(form, "bitflyer")
    for change in ("0.01", "-0.01"):
        order = script.send(change)
        script.world.run_until(lambda order=order: order.is_closed and order.booked_quantity, 20)
    assert 0 <= script.world.position() < Decimal("0.00001")
    assert not script.alerts


def test_on_spot_a_reversal_closes_and_warns(make_script, form):
    script = make_script(form)
    script.trade("0.5")
    assert script.trade(-1) == 0
    assert "only closes BTC/USDT" in script.told


def test_a_sale_of_coins_that_the_account_came_with_still_works(make_script):
    assert make_script("released", balances=SPARE_COINS).trade(-1) == -1


@pytest.mark.parametrize("venue", ["alpaca", "binance-usdm"])
@pytest.mark.parametrize("changes", [(1, -2, 2), (1, -1, -1, 1, 1), (2, -1, -3, 1), (-1, 2, 1)])
def test_signals_in_a_burst_end_where_the_script_is(make_script, form, slow_fills, venue, changes):
    script = make_script(form, venue)
    if venue == "alpaca":
        slow_fills(script.world, seconds=3)
    for change in changes:
        script.send(change)
        script.world.step()
    script.world.settle()
    assert script.world.position() == script.holds
    assert all("Nothing to send" in each.message for each in script.alerts)  # Two may cancel out.


@pytest.mark.parametrize(
    ("venue", "cause"), [("alpaca", "max_position"), ("binance-usdm", "paused")]
)
def test_a_reversal_that_is_refused_still_leaves_the_old_position(make_script, form, venue, cause):
    script = make_script(form, venue)
    world = script.world
    script.trade(1)
    if cause == "paused":
        pauses.pause(world.account, SYSTEM, "a break")
    else:
        most = {cause: {world.symbols[0]: Decimal(1)}}
        limit_settings.set_limits(world.account, "", most, OPERATOR)
    assert script.trade(-3) == 0
    assert "only closes" in script.told and cause in script.told


def test_a_sale_passes_through_the_accounts_zero(make_script, form):
    script = make_script(form, "alpaca")
    script.world.filled("buy", 5, strategy="other")
    assert (script.trade(-10), script.alerts) == (-10, [])


@pytest.mark.parametrize("kind", [OrderType.MARKET, OrderType.LIMIT])
def test_a_bots_entry_waits_for_the_exit_of_its_signal(make_world, slow_fills, kind):
    world = make_world("alpaca")
    world.filled("buy", 10)
    slow_fills(world)
    price = Decimal(world.control.prices()[world.symbols[0]]) if kind == OrderType.LIMIT else None
    world.place("sell", 10, price, signal_time=START)
    entry = world.place("sell", 10, signal_time=START, sequence=1)
    world.settle()
    assert (entry.state, world.position()) == ("FILLED", -10)


def test_the_same_reversal_after_a_stop_out_is_a_new_one(make_script):
    script = make_script("released", "alpaca")
    world = script.world
    price = Decimal(world.control.prices()[world.symbols[0]])
    script.trade(10)
    script.trade(-20, stop_loss=str(price + 2))
    world.control.set_price(world.symbols[0], price + 3)
    world.run_until(lambda: world.position() == 0)
    assert [script.trade(each) for each in (10, -20)] == [10, -10]


@pytest.mark.parametrize(
    "said",
    [{"id": "Close entry(s) order Long"}, {"market_position": "long"}, {"reduce_only": True}],
)
def test_what_says_that_it_is_an_exit_opens_nothing(make_script, said):
    script = make_script("released", "binance-usdm")
    with pytest.raises(Invalid):
        script.send("-0.2", **said)
    assert "its entry never came" in script.told
    script.trade("0.1")
    assert script.trade("-0.2", **said) == 0


def test_two_fills_of_one_id_in_one_second_are_told_apart_by_the_position(make_script):
    script = make_script("new", "binance-usdm")
    script.trade("0.2")
    for body in [script.fire("-0.1", "Take profit") for _ in range(2)]:
        script.deliver(body)
    script.world.settle()
    assert (script.world.position(), script.alerts) == (0, [])


@pytest.mark.parametrize(("gap", "second"), [(2, "-0.1"), (0, "-0.1"), (0, "0.1")])
def test_a_signal_that_was_overtaken_does_not_undo_the_later_one(make_script, gap, second):
    script = make_script("new", "binance-usdm")
    script.trade("0.1")
    script.world.jump(1)
    exit = script.fire("-0.1", "Exit")
    script.world.jump(gap)
    script.deliver(script.fire(second))
    with pytest.raises(Conflict, match="a later signal"):
        script.deliver(exit)
    script.world.settle()
    assert script.world.position() == script.holds
    assert [each.kind for each in script.alerts] == ["signal_refused"]


def test_a_repeat_finds_its_order_however_late_and_whatever_is_held(make_script, form):
    script = make_script(form)
    script.trade("0.5")
    order = script.deliver(exit := script.fire("-0.5"))
    script.world.settle()
    script.trade("0.5")
    script.world.jump(120)
    assert (script.deliver(exit).pk, order.repeats, script.alerts) == (order.pk, 1, [])


@pytest.mark.parametrize("said", [{}, {"position_size": "0.1"}])
@pytest.mark.parametrize("clock_ahead", [0, 2])
def test_a_decision_of_the_first_release_keeps_its_id(make_script, said, clock_ahead):
    script = make_script("released", "binance-usdm")
    world, now = script.world, timezone.now()
    fired = now.replace(microsecond=0) + timedelta(seconds=clock_ahead)
    stored = {"signal_time": START, "tag": "Long", "actor": Actor("webhook trend")}
    order = world.filled("buy", "0.1", send_by=min(fired, now) + timedelta(seconds=60), **stored)
    assert script.deliver(script.fire("0.1", fired_at=fired.isoformat(), **said)).pk == order.pk
    world.run(61 if clock_ahead else 1)
    assert (script.trade("0.1"), script.alerts) == (Decimal("0.2"), [])


def test_the_new_text_fits_a_size_from_equity_to_the_step(make_script):
    script = make_script("new", "binance-usdm")
    assert [script.trade(each) for each in ("0.123456", "-0.123456")] == [Decimal("0.123"), 0]


@pytest.mark.parametrize(
    ("change", "said"), [("0.1", {}), ("-0.1", {"reduce_only": True}), ("-0.2", {})]
)
def test_the_venues_refusal_alerts(make_script, form, change, said):
    script = make_script(form, "binance-usdm")
    script.trade("0.2")
    script.world.venue.fault("reply", **REFUSAL)
    assert script.trade(change, **said) == Decimal("0.2")
    assert [each.count for each in script.alerts if "Margin is" in each.message] == [1]


def test_a_pause_alerts_whether_it_comes_before_the_signal_or_after(make_script, form):
    script = make_script(form)
    order = script.send("0.1")
    pauses.pause(script.world.account, SYSTEM, "a break")
    script.world.run_until(lambda: order.is_closed)
    assert "a break" in script.told
    with pytest.raises(Paused):
        script.send("0.1")
    assert "was refused: main was paused" in script.told


def test_an_order_that_is_cancelled_unsent_or_fills_nothing_alerts(make_script, form):
    script = make_script(form)
    cancels.cancel(script.world.account_id, script.send("0.1").pk, OPERATOR)
    assert "Cancelled before it was sent" in script.told
    script.trade("0.1", type="limit", price="49000", time_in_force="IOC")
    assert [each.count for each in script.alerts] == [2]


def test_a_target_that_is_only_said_again_and_a_cancel_of_a_resting_order_are_calm(make_script):
    script = make_script("new", "binance-usdm")
    script.trade("0.1")
    script.trade(0, side=None, quantity=None)
    order = script.send("0.1", type="limit", price="49000")
    script.world.settle()
    script.world.cancel(order, OPERATOR)
    script.world.settle()
    assert (script.world.position(), script.alerts) == (Decimal("0.1"), [])
