"""A bracket's exits follow its fills, and one ends the other."""

from decimal import Decimal

import pytest

from orders.entry import cancels, kills
from orders.errors import Conflict, Invalid, OverLimit, Paused
from orders.models import Order
from orders.risk import pauses
from orders.store.journal import open_journal
from tests.support.world import BOT, OPERATOR, Live


def exits_for(desk, units, stop=98, target=104, side="sell"):
    levels = (desk.at(each) for each in (stop, target) if each)
    return sorted((side, units * desk.unit, level) for level in levels)


def bracketed(desk, units=10, **more):
    entry = desk.place("buy", units * desk.unit, **desk.levels, **more)
    desk.settle()
    return entry


def latest(role):
    return Live(Order.objects.filter(role=role).latest("pk").pk)


@pytest.mark.parametrize("socket", ["up", "silent"])
@pytest.mark.parametrize("first", [97, 105], ids=["stop", "target"])
def test_one_exit_ends_the_other(desk, first, socket):
    if socket == "silent":
        desk.venue.fault("mute")
    entry = bracketed(desk)
    assert desk.resting() == exits_for(desk, 10)
    desk.move_to(first)
    desk.settle()
    assert (desk.position(), desk.resting(), desk.told()) == (0, [], [])
    assert entry.bracket.ended_at


@pytest.mark.parametrize("venue", ["binance-usdm", "alpaca"])
def test_a_short_position_has_its_exits_the_other_way_round(make_desk, venue):
    desk = make_desk(venue)
    desk.place("sell", 10 * desk.unit, stop_loss=desk.at(102), take_profit=desk.at(96))
    desk.settle()
    assert desk.resting() == exits_for(desk, 10, stop=102, target=96, side="buy")
    desk.move_to(103)
    desk.settle()
    assert (desk.position(), desk.resting(), desk.is_calm) == (0, [], True)


def test_the_exits_grow_with_each_fill_and_a_stop_out_ends_the_entry(desk):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    for filled in (2, 4, 6):
        desk.venue.fill(entry.client_order_id, 2 * desk.unit)
        desk.settle()
        rest = ("buy", (10 - filled) * desk.unit, desk.at(99))
        assert desk.resting() == [rest, *exits_for(desk, filled)]
    desk.venue.fill(latest("stop_loss").venue_order_id)
    desk.settle()
    assert (entry.state, desk.position(), desk.resting(), desk.is_calm) == ("CANCELED", 0, [], True)


def test_the_exits_are_net_of_a_fee_in_the_coin(make_desk):
    desk = make_desk("binance-spot", fee_rate="0.001", balances={"USDT": 100_000})
    bracketed(desk, 50)
    assert desk.resting() == exits_for(desk, Decimal("49.95"))
    desk.move_to(97)
    desk.settle()
    assert (desk.position(), desk.is_calm) == (0, True)


@pytest.mark.parametrize("socket", ["up", "silent"])
def test_a_target_that_fills_in_part_leaves_a_stop_for_the_rest(desk, socket):
    bracketed(desk)
    if socket == "silent":
        desk.venue.fault("mute")
    desk.venue.fill(latest("take_profit").venue_order_id, 4 * desk.unit)
    desk.settle()
    assert (desk.resting(), desk.told()) == (exits_for(desk, 6), [])


def test_exits_are_cut_when_the_position_is_sold_in_part_and_do_not_come_back(desk):
    bracketed(desk)
    desk.filled("sell", 4 * desk.unit)
    desk.settle()
    assert desk.resting() == exits_for(desk, 6)
    desk.filled("buy", 4 * desk.unit)
    desk.settle()
    assert desk.resting() == exits_for(desk, 6)
    desk.filled("sell", 10 * desk.unit, reduce_only=True)
    desk.settle()
    assert (desk.position(), desk.resting(), desk.is_calm) == (0, [], True)


def test_exits_that_made_way_come_back_if_the_sale_is_refused(make_desk):
    desk = make_desk("binance-spot")
    bracketed(desk)
    desk.venue.fault("reply", on="place", status=400, body={"code": -2010, "msg": "No."})
    sale = desk.place("sell", 10 * desk.unit, reduce_only=True)
    desk.settle()
    assert (sale.state, desk.resting()) == ("REJECTED", exits_for(desk, 10))


def test_each_of_two_brackets_has_its_own_part(desk):
    bracketed(desk, 10)
    desk.place("buy", 5 * desk.unit, stop_loss=desk.at(95), take_profit=desk.at(110))
    desk.settle()
    desk.move_to(97)
    desk.settle()
    assert (desk.position(), desk.resting()) == (5 * desk.unit, exits_for(desk, 5, 95, 110))


@pytest.mark.simulation
@pytest.mark.parametrize("socket", ["up", "silent"])
@pytest.mark.parametrize("fault", ["lose_reply", "cut_after", "garbage_after", "land_late"])
def test_exits_whose_reply_is_lost_are_placed_once(desk, fault, socket):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    if socket == "silent":
        desk.venue.fault("mute")
    desk.venue.fault(fault, on="place", seconds=2)
    desk.venue.fill(entry.client_order_id)
    desk.settle()
    assert (desk.resting(), len(desk.venue_orders)) == (exits_for(desk, 10), 3)
    assert desk.told() == []


@pytest.mark.parametrize("fault", ["cut_before", "throttle"])
def test_an_oco_that_never_arrived_goes_again_as_one(make_desk, fault):
    desk = make_desk("binance-spot")
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    desk.venue.fault(fault, on="place", seconds=1)
    desk.venue.fill(entry.client_order_id)
    desk.settle()
    assert (desk.resting(), Order.objects.count()) == (exits_for(desk, 10), 3)


def test_a_fill_during_a_long_outage_gets_its_stop_afterwards(desk):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    desk.venue.fill(entry.client_order_id)
    desk.deliver_stream()
    desk.jump(600)
    desk.settle()
    assert desk.resting() == exits_for(desk, 10)


def test_a_trigger_that_is_passed_before_the_stop_rests_exits_at_the_market(desk):
    desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    pauses.pause(desk.account, OPERATOR, "A look around.")
    desk.move_to(97)
    desk.settle()
    assert (desk.position(), desk.resting(), desk.told()) == (0, [], [])
    assert (latest("stop_loss").type, latest("stop_loss").state) == ("market", "FILLED")


@pytest.mark.parametrize("socket", ["up", "silent"])
@pytest.mark.parametrize("how", ["cancel", "expire"])
def test_a_stop_that_the_venue_ends_is_an_alarm_and_is_not_placed_again(desk, how, socket):
    entry = bracketed(desk)
    if socket == "silent":
        desk.venue.fault("mute")
    getattr(desk.venue, how)(latest("stop_loss").venue_order_id)
    desk.settle()
    assert (desk.resting(), desk.told()) == ([], ["stop_lost"])
    assert entry.bracket.ended_at


def test_an_earlier_fill_of_its_target_does_not_explain_the_end_of_a_stop(make_desk):
    desk = make_desk("alpaca")
    bracketed(desk)
    desk.venue.fill(latest("take_profit").venue_order_id, 2)
    desk.settle()
    desk.venue.expire(latest("stop_loss").venue_order_id)
    desk.settle()
    assert (desk.resting(), desk.told()) == ([], ["stop_lost"])


def test_a_stop_that_the_venue_refuses_is_an_alarm_and_ends_the_entry(make_desk):
    desk = make_desk("binance-spot")
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    desk.venue.fault("reply", on="place", times=2, status=400, body={"code": -2010, "msg": "No."})
    desk.venue.fill(entry.client_order_id, 5 * desk.unit)
    desk.settle()
    assert (entry.state, desk.resting(), desk.told()) == ("CANCELED", [], ["unplaced"])


def test_a_stop_that_cannot_be_sent_is_an_alarm_until_it_is(make_desk):
    desk = make_desk("binance-usdm")
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), stop_loss=desk.at(98))
    desk.venue.fault("reply", on="place", for_seconds=15, status=400, body={"code": -1008})
    desk.venue.fill(entry.client_order_id)
    desk.run_until(lambda: desk.told() == ["stop_waiting"], seconds=13)
    desk.settle()
    desk.run(2)
    assert desk.alerts[0].cleared_at and desk.resting() == exits_for(desk, 10, target=None)


def test_with_a_second_holder_the_target_is_held_and_goes_on_a_fresh_price(make_desk):
    desk = make_desk("binance-usdm")
    entry = bracketed(desk)
    desk.filled("buy", 50 * desk.unit, strategy="other")
    desk.settle()
    assert entry.bracket.target_is_held and desk.resting() == exits_for(desk, 10, target=None)
    desk.move_to(104, depth=4 * desk.unit)
    desk.run_until(lambda: desk.position() == 6 * desk.unit, seconds=5)
    desk.move_to(103)
    desk.settle()
    assert desk.resting() == exits_for(desk, 6, target=None)
    desk.move_to(105)
    desk.run_until(lambda: desk.position() == 0, seconds=5)
    desk.move_to(97)
    desk.settle()
    assert (desk.position(), desk.position("other"), desk.is_calm) == (0, 50 * desk.unit, True)


def test_where_the_oco_is_refused_the_stop_goes_alone_and_makes_way_for_its_target(make_desk):
    desk = make_desk("binance-spot", balances={"USDT": 100_000})
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    desk.venue.fault("reply", on="place", status=400, body={"code": -2010, "msg": "No OCO."})
    desk.venue.fill(entry.client_order_id)
    desk.settle()
    assert entry.bracket.target_is_held and desk.resting() == exits_for(desk, 10, target=None)
    desk.move_to(104, depth=4 * desk.unit)
    desk.run_until(lambda: desk.position() == 6 * desk.unit, seconds=5)
    desk.move_to(103)
    desk.settle()
    assert (desk.resting(), desk.is_calm) == (exits_for(desk, 6, target=None), True)


def test_alpaca_takes_a_lone_stop_only_once_the_entry_has_ended(make_desk):
    desk = make_desk("alpaca")
    entry = desk.working("buy", 10, desk.at(99), stop_loss=desk.at(98))
    desk.venue.fill(entry.client_order_id, 4)
    desk.settle()
    assert (entry.state, desk.resting()) == ("CANCELED", exits_for(desk, 4, target=None))
    assert desk.is_calm


def test_a_held_position_is_protected_once(desk):
    desk.filled("buy", 10 * desk.unit)
    stop = desk.protect(**desk.levels, idempotency_key="guard")
    desk.settle()
    assert desk.resting() == exits_for(desk, 10)
    assert desk.protect(**desk.levels, idempotency_key="guard").pk == stop.pk
    with pytest.raises(Conflict, match="stop_loss was"):
        desk.protect(stop_loss=desk.at(97), idempotency_key="guard")
    with pytest.raises(OverLimit, match="0 is free of other orders; its bracket"):
        desk.protect(**desk.levels)


def test_a_target_alone_rests_and_can_be_given_a_stop(desk):
    entry = desk.place("buy", 10 * desk.unit, take_profit=desk.at(104))
    desk.settle()
    assert desk.resting() == exits_for(desk, 10, stop=None)
    desk.amend(entry, stop_loss=desk.at(98))
    desk.settle()
    assert (desk.resting(), desk.is_calm) == (exits_for(desk, 10), True)


def test_levels_are_moved_through_any_order_of_the_bracket(desk):
    entry = bracketed(desk)
    first_stop = latest("stop_loss")
    desk.amend(first_stop, stop_price=desk.at(97))
    desk.amend(first_stop, "trail", stop_price=desk.at(99))
    desk.settle()
    desk.amend(latest("take_profit"), price=desk.at(110))
    desk.amend(entry, take_profit=desk.at(106))
    desk.settle()
    desk.amend(first_stop, "trail", stop_price=desk.at(99))
    assert (desk.resting(), desk.is_calm) == (exits_for(desk, 10, 99, 106), True)
    with pytest.raises(Invalid, match="must be below the market"):
        desk.amend(entry, stop_loss=desk.at(101))
    with pytest.raises(Invalid, match="only the level"):
        desk.amend(first_stop, quantity=1)


def test_an_amended_entry_keeps_its_bracket(desk):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    with pytest.raises(Invalid, match="must be below the entry's price"):
        desk.amend(entry, price=desk.at(97))
    desk.amend(entry, price=desk.at(101))
    desk.settle()
    assert desk.resting() == exits_for(desk, 10)


def test_cancelling_the_target_keeps_the_stop_and_cancelling_the_stop_ends_all(desk):
    bracketed(desk)
    desk.cancel(latest("take_profit"))
    desk.settle()
    assert desk.resting() == exits_for(desk, 10, target=None)
    desk.amend(latest("stop_loss"), take_profit=desk.at(104))
    desk.settle()
    desk.cancel(latest("stop_loss"))
    desk.settle()
    assert (desk.resting(), desk.is_calm) == ([], True)


def test_a_dead_bot_and_a_kill_that_keeps_stops_spare_it_and_a_full_kill_does_not(desk):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    desk.venue.fill(entry.client_order_id, 4 * desk.unit)
    desk.settle()
    with open_journal(desk.account_id) as journal:
        cancels.cancel_all(journal, BOT, "Silent.", "trend", keep_stops=True)
    kills.kill(desk.account, OPERATOR, keep_stops=True)
    desk.settle()
    desk.run(5)
    assert desk.resting() == exits_for(desk, 4)
    killed = kills.kill(desk.account, OPERATOR)
    desk.settle()
    assert (desk.resting(), desk.told(), kills.tally(killed).confirmed) == ([], [], 2)


def test_it_goes_on_through_a_persons_pause(desk):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    pauses.pause(desk.account, OPERATOR, "A look around.")
    desk.venue.fill(entry.client_order_id)
    desk.settle()
    desk.amend(entry, stop_loss=desk.at(97))
    desk.settle()
    assert desk.resting() == exits_for(desk, 10, stop=97)
    with pytest.raises(Paused):
        desk.amend(entry, take_profit=desk.at(105))


@pytest.mark.parametrize("kind", ["stop", "limit"])
def test_a_plain_order_beside_a_bracket_never_takes_it_past_flat(desk, kind):
    bracketed(desk)
    terms = {"stop_price": desk.at(99)} if kind == "stop" else {"price": desk.at(101)}
    if desk.account.capabilities.oco:
        with pytest.raises(OverLimit, match="its bracket has the rest"):
            desk.place("sell", 10 * desk.unit, **terms)
    else:
        desk.working("sell", 10 * desk.unit, **terms)
    desk.move_to(97 if kind == "stop" else 105)
    desk.settle()
    assert (desk.position(), desk.resting(), desk.is_calm) == (0, [], True)


@pytest.mark.simulation
@pytest.mark.parametrize(("venue", "apart"), [("binance-spot", 0.2), ("alpaca", 0.5)])
def test_an_entry_that_fills_in_many_parts_keeps_within_the_real_limits(make_desk, venue, apart):
    desk = make_desk(venue, before=lambda world: world.control.set_rate_limits())
    entry = desk.working("buy", 100 * desk.unit, desk.at(99), **desk.levels)
    covered = []
    for filled in range(1, 81):
        desk.venue.fill(entry.client_order_id, desk.unit)
        desk.run(apart)
        stops = [size for _, size, level in desk.resting() if level == desk.at(98)]
        covered.append(sum(stops) / (filled * desk.unit))
    assert min(covered[5:]) >= 0.7
    desk.run_until(lambda: desk.resting()[1:] == exits_for(desk, 80), seconds=10)
    assert not (desk.told() or desk.status.pauses)


@pytest.mark.simulation
def test_on_a_silent_socket_a_fill_gets_its_stop_between_slow_passes(make_desk):
    desk = make_desk("alpaca", before=lambda world: world.control.set_rate_limits())
    desk.may_stride = False
    desk.venue.fault("mute")
    entry = desk.working("buy", 10, desk.at(99), **desk.levels)
    desk.run(30)
    for filled in (1, 2, 4, 8):
        desk.venue.fill(entry.client_order_id, filled - entry.executed_quantity)
        assert desk.run_until(lambda n=filled: desk.resting()[1:] == exits_for(desk, n)) < 2.5
        desk.run(7)
    assert desk.status.feed == "live"


def test_a_stop_in_doubt_is_an_alarm_of_its_own(make_desk):
    desk = make_desk("alpaca")
    entry = desk.working("buy", 10, desk.at(99), **desk.levels)
    desk.venue.fault("error_before")
    desk.venue.fill(entry.client_order_id)
    desk.run_until(lambda: desk.told() == ["stop_waiting"], seconds=12)


def test_later_orders_cannot_take_the_place_of_a_planned_stop(make_desk):
    desk = make_desk("alpaca")
    desk.working("buy", 10, desk.at(99), stop_loss=desk.at(98))
    with pytest.raises(Invalid, match="beside a lone sell stop"):
        desk.place("buy", 1, desk.at(90), strategy="other")


def test_a_position_that_a_plain_order_has_set_aside_cannot_be_protected(make_desk):
    desk = make_desk("alpaca")
    desk.filled("buy", 10)
    desk.working("sell", 10, desk.at(104))
    with pytest.raises(OverLimit, match="0 is free of other orders"):
        desk.protect(stop_loss=desk.at(98))


@pytest.mark.parametrize(
    ("venue", "order", "cause"),
    [
        ("binance-spot", {"stop_loss": 50_000}, "stop_loss: .* below the market, 50000"),
        ("binance-spot", {"price": 49_000, "stop_loss": 49_500}, "below the entry's price"),
        ("binance-spot", {"price": 51_000, "stop_loss": 50_500}, "below the market"),
        ("binance-spot", {"price": 49_000, "take_profit": 49_000}, "take_profit: .* above"),
        ("binance-spot", {"stop_loss": "49000.001"}, "stop_loss: .* not a multiple"),
        ("binance-spot", {"quantity": "0.0001", "stop_loss": 49_000}, "below the venue's minimum"),
        ("binance-usdm", {"reduce_only": True, "stop_loss": 49_000}, "opens nothing"),
        ("alpaca", {"quantity": "1.5", "stop_loss": 190}, "whole shares"),
        ("bitflyer", {"stop_loss": 1000}, "has no stop orders"),
    ],
)
def test_what_cannot_be_protected_is_refused_before_the_entry(make_world, venue, order, cause):
    world = make_world(venue)
    with pytest.raises(Invalid, match=cause):
        world.place("buy", **({"quantity": 1} | order))
    assert not (Order.objects.exists() or world.account.brackets.exists())


def test_a_bracket_beyond_the_venues_number_of_stops_is_refused(make_desk):
    desk = make_desk("binance-spot", before=lambda world: world.control.set_rate_limits())
    for _ in range(5):
        desk.place("buy", desk.unit, desk.at(99), **desk.levels)
    with pytest.raises(OverLimit, match="allows 5 stops"):
        desk.place("buy", desk.unit, desk.at(99), **desk.levels)
    with pytest.raises(OverLimit, match="allows 5 stops"):
        desk.place("sell", desk.unit, stop_price=desk.at(90), strategy="other")


@pytest.mark.parametrize("venue", ["binance-spot", "alpaca"])
def test_an_oco_placed_by_hand_counts_once(make_desk, venue):
    desk = make_desk(venue, **({"balances": {"USDT": 100_000}} if "spot" in venue else {}))
    type(desk.account).objects.update(shared=True)
    desk.filled("buy", 5 * desk.unit)
    desk.venue.trade(desk.symbols[0], "buy", 10 * desk.unit)
    desk.venue.trade_oco(desk.symbols[0], "sell", 10 * desk.unit, desk.at(104), desk.at(98))
    desk.settle()
    desk.filled("sell", 5 * desk.unit, reduce_only=True)
    assert desk.resting() == exits_for(desk, 10)
