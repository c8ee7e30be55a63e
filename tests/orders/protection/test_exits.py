"""An exit never outlives or overshoots its position, and a stop is never lost in silence."""

from dataclasses import replace
from decimal import Decimal

import pytest

from orders.entry import kills
from orders.errors import Invalid, OverLimit, Paused
from orders.risk import limit_settings, pauses
from reconciliation.streams import holding
from tests.orders.protection.conftest import WITH_STOPS
from tests.support.world import OPERATOR, Live

BTC = "BTC/USDT"


def stop_at(price, **more):
    return {"stop_price": Decimal(price), "reduce_only": True, **more}


def live_orders(world, strategy="trend"):
    return [Live(each.pk) for each in world.account.orders.open().filter(strategy=strategy)]


def alerts(world):
    return [(each.kind, each.severity) for each in world.alerts]


@pytest.fixture(params=WITH_STOPS)
def long(request, make_world):
    """`trend` holds 10 units, on an account that holds more. `long.below` is under the market."""
    world = make_world(request.param, **({} if request.param == "alpaca" else {"fee_rate": 0}))
    price = Decimal(world.control.prices()[world.symbols[0]])
    world.unit = Decimal(1) if request.param == "alpaca" else Decimal("0.01")
    world.below = round(price * Decimal("0.98"))
    world.filled("buy", 20 * world.unit, strategy="other")
    world.filled("buy", 10 * world.unit)
    return world


@pytest.fixture
def perpetual(make_world):
    return make_world("binance-usdm")


@pytest.mark.parametrize("socket", ["up", "silent"])
def test_a_stop_ends_with_its_position_and_sells_nobody_elses(long, socket):
    stop = long.working("sell", 10 * long.unit, **stop_at(long.below))
    if socket == "silent":
        long.venue.fault("mute")
    long.filled("sell", 10 * long.unit)
    long.run_until(lambda: stop.state == "CANCELED")
    long.control.set_price(long.symbols[0], long.below - 1)
    long.settle()
    assert (long.position(), long.position("other")) == (0, 20 * long.unit)
    assert not long.breaks and ("stop_lost", "critical") not in alerts(long)


def test_a_stop_is_cut_as_its_position_shrinks_even_twice_at_once(long):
    long.working("sell", 10 * long.unit, **stop_at(long.below))
    long.venue.fault("error_before", on="cancel", times=2)
    long.filled("sell", 3 * long.unit)
    long.filled("sell", 2 * long.unit)
    long.settle()
    (stop,) = live_orders(long)
    assert (stop.quantity, stop.stop_price, stop.state) == (5 * long.unit, long.below, "WORKING")
    long.control.set_price(long.symbols[0], long.below - 1)
    long.run_until(lambda: long.position() == 0)
    assert long.is_calm


def test_a_sell_that_is_booked_ahead_of_an_earlier_buy_costs_no_stop(perpetual):
    perpetual.filled("buy", "0.1")
    stop = perpetual.working("sell", "0.1", **stop_at(49_000))
    buy, sell = perpetual.working("buy", "0.1", 49_900), perpetual.working("sell", "0.1", 50_100)
    for order in (buy, sell):
        perpetual.venue.fill(order.client_order_id)
    bought, sold = [
        each for m in perpetual.line.take() for each in perpetual.adapter.parse_event(m)
    ]
    holding.apply(perpetual.account_id, [replace(bought, fills=()), sold])
    assert (perpetual.position(), stop.state) == (0, "WORKING")
    perpetual.settle()
    assert (perpetual.position(), stop.state) == (Decimal("0.1"), "WORKING")


def test_of_two_stops_the_nearer_is_kept(long):
    older = long.working("sell", 5 * long.unit, **stop_at(long.below))
    long.working("sell", 5 * long.unit, **stop_at(long.below - 1))
    long.filled("sell", 3 * long.unit)
    long.settle()
    assert [
        (each.pk == older.pk, each.quantity)
        for each in sorted(live_orders(long), key=lambda e: e.pk)
    ] == [
        (True, 5 * long.unit),
        (False, 2 * long.unit),
    ]


def test_a_stop_and_a_target_leave_one_of_two_holders_flat(perpetual):
    perpetual.filled("buy", "0.5", strategy="other")
    perpetual.filled("buy", "0.1")
    stop = perpetual.working("sell", "0.1", **stop_at(49_000))
    target = perpetual.working("sell", "0.1", 51_000, reduce_only=True)
    perpetual.control.set_price(BTC, 51_100)
    perpetual.run_until(lambda: (target.state, stop.state) == ("FILLED", "CANCELED"))
    perpetual.control.set_price(BTC, 48_900)
    perpetual.settle()
    assert (perpetual.position(), perpetual.position("other")) == (0, Decimal("0.5"))
    assert perpetual.is_calm


def test_a_race_that_reverses_the_strategy_is_a_critical_alert(perpetual):
    perpetual.filled("buy", "0.5", strategy="other")
    perpetual.filled("buy", "0.1")
    perpetual.working("sell", "0.1", **stop_at(49_000))
    perpetual.working("sell", "0.1", 51_000, reduce_only=True)
    for price in (51_100, 48_900):
        perpetual.control.set_price(BTC, price)
    perpetual.settle()
    assert perpetual.position() == Decimal("-0.1")
    assert set(alerts(perpetual)) == {("overshot", "critical")}


def test_a_flagged_stop_is_replaced_before_another_strategy_sells_the_account_flat(perpetual):
    perpetual.filled("buy", "0.1")
    flagged = perpetual.working("sell", "0.1", **stop_at(49_000))
    short = perpetual.filled("sell", "0.1", strategy="other")
    perpetual.settle()
    assert flagged.updated_at <= short.attempted_at
    perpetual.control.set_price(BTC, 48_900)
    perpetual.run_until(lambda: perpetual.position() == 0)
    assert perpetual.venue_balances()[f"position:{BTC}"] == Decimal("-0.1")
    assert perpetual.is_calm


def test_strategies_on_opposite_sides_can_each_get_out(perpetual):
    perpetual.filled("buy", "0.1")
    perpetual.filled("sell", "0.1", strategy="other")
    perpetual.filled("sell", "0.1", reduce_only=True)
    perpetual.filled("buy", "0.1", strategy="other", reduce_only=True)
    assert (perpetual.position(), perpetual.position("other")) == (0, 0)


@pytest.mark.parametrize(("held", "expected"), [("0.04", []), ("0.1", [("stop_lost", "critical")])])
def test_the_venues_cut_of_a_stop_is_adopted(perpetual, held, expected):
    perpetual.filled("buy", "0.1")
    decision = {"idempotency_key": "stop", **stop_at(49_000)}
    stop = perpetual.working("sell", "0.1", **decision)
    (report,) = perpetual.adapter.open_orders([BTC])
    if sold := Decimal("0.1") - Decimal(held):
        perpetual.venue.fault("error_before", on="cancel", times="always")
        perpetual.filled("sell", sold)
    cut = replace(report, terms=replace(report.terms, quantity=Decimal("0.04")))
    holding.apply(perpetual.account_id, [cut, report])
    assert stop.quantity == Decimal("0.04")
    assert perpetual.place("sell", "0.1", **decision).pk == stop.pk
    assert (alerts(perpetual), perpetual.breaks) == (expected, [])


def test_a_stop_that_the_venue_ends_is_a_critical_alert_and_is_not_placed_again(long):
    stop = long.working("sell", 10 * long.unit, stop_price=Decimal(long.below))
    long.venue.expire(stop.client_order_id)
    long.run_until(lambda: long.alerts)
    long.settle()
    assert (alerts(long), live_orders(long)) == ([("stop_lost", "critical")], [])


def test_the_end_of_a_stop_that_protects_nothing_is_no_alert(perpetual):
    entry = perpetual.working("buy", "0.1", stop_price=Decimal(51_000))
    perpetual.venue.expire(entry.client_order_id)
    perpetual.run_until(lambda: entry.state == "EXPIRED")
    assert perpetual.is_calm


@pytest.mark.parametrize("reduce_only", [True, False])
def test_a_bot_trails_its_stop_through_a_persons_pause(long, reduce_only):
    size = 10 * long.unit
    old = long.working("sell", size, **stop_at(long.below, reduce_only=reduce_only))
    pauses.pause(long.account, OPERATOR)
    long.cancel(old)
    new = long.working("sell", size, **stop_at(long.below + 1, reduce_only=reduce_only))
    assert new.is_exit
    with pytest.raises(Paused):
        long.place("sell", long.unit, stop_price=Decimal(long.below))  # It would go past flat.
    with pytest.raises(Paused):
        long.place("sell", long.unit, reduce_only=True)

    long.amend(new, stop_price=long.below + 2)
    long.settle()
    assert [(each.stop_price, each.is_exit) for each in live_orders(long)] == [
        (long.below + 2, True)
    ]


def test_a_stop_that_was_made_reduce_only_is_still_its_decision(long):
    pauses.pause(long.account, OPERATOR)
    decision = {"stop_price": Decimal(long.below), "idempotency_key": "once"}
    stop = long.working("sell", long.unit, **decision)
    assert long.place("sell", long.unit, **decision).pk == stop.pk


def test_no_limit_on_size_keeps_a_position_from_closing(long):
    limits = {
        "max_order_value": Decimal(1),
        "allowed_symbols": long.symbols[1:],
        "max_open_orders": 1,
    }
    limit_settings.set_limits(long.account, "", limits, OPERATOR)
    long.working("sell", 5 * long.unit, stop_price=Decimal(long.below))
    long.filled("sell", 5 * long.unit, reduce_only=True)
    with pytest.raises(OverLimit):
        long.place("buy", long.unit)
    limit_settings.set_limits(long.account, "", {"max_orders_per_10s": 1}, OPERATOR)
    with pytest.raises(OverLimit, match="max_orders_per_10s"):
        long.place("sell", long.unit, strategy="other", reduce_only=True)


def test_an_exit_below_the_minimum_value_can_be_repriced_where_the_venue_takes_it(perpetual):
    perpetual.filled("buy", "0.003")
    perpetual.filled("sell", "0.002")
    stop = perpetual.working("sell", "0.001", 49_000, **stop_at(49_000))
    perpetual.amend(stop, price=49_100, stop_price=49_100)
    perpetual.settle()
    assert [(each.price, each.state) for each in live_orders(perpetual)] == [(49_100, "WORKING")]
    assert perpetual.is_calm


def test_a_kill_can_spare_the_stops_that_protect_and_no_others(long):
    spared = long.working("sell", 10 * long.unit, stop_price=Decimal(long.below))
    surplus = long.working("sell", 5 * long.unit, stop_price=Decimal(long.below - 1))
    entry = kills.kill(long.account, OPERATOR, keep_stops=True)
    long.settle()
    assert (spared.state, spared.is_exit, surplus.state) == ("WORKING", True, "CANCELED")
    assert kills.tally(entry).is_done

    kills.kill(long.account, OPERATOR)
    long.run_until(lambda: spared.state == "CANCELED")
    with pytest.raises(Paused):
        long.place("sell", long.unit, **stop_at(long.below))
    assert long.alerts == []


def test_a_spared_stop_is_cut_to_what_the_fee_left(world):
    world.filled("buy", "0.5")
    world.working("sell", "0.5", stop_price=Decimal(49_000))
    kills.kill(world.account, OPERATOR, keep_stops=True)
    world.settle()
    assert [each.quantity for each in live_orders(world)] == [Decimal("0.4995")]


def test_an_operators_stop_on_what_the_account_came_with_stays(world):
    stop = world.working("sell", "0.5", actor=OPERATOR, strategy="manual", **stop_at(49_000))
    world.filled("buy", "0.1")
    world.settle()
    assert stop.state == "WORKING"


@pytest.mark.parametrize(
    ("moved_to", "expected"), [(49_500, []), (48_000, [("stop_lost", "critical")])]
)
def test_of_overlapping_stops_the_nearer_outlasts_a_second_holder(perpetual, moved_to, expected):
    perpetual.filled("buy", "0.1")
    for price in (49_000, moved_to):
        perpetual.working("sell", "0.1", **stop_at(price))
    perpetual.filled("buy", "0.1", strategy="other")
    perpetual.settle()
    assert [each.stop_price for each in live_orders(perpetual)] == [max(49_000, moved_to)]
    assert alerts(perpetual) == expected


@pytest.mark.parametrize(("sold", "left"), [(5, [(True, 5)]), (3, [(False, 2), (True, 5)])])
def test_a_target_is_cut_before_a_stop_that_came_later(long, sold, left):
    long.working("sell", 5 * long.unit, round(long.below * 1.1), reduce_only=True)
    long.working("sell", 5 * long.unit, **stop_at(long.below))
    long.filled("sell", sold * long.unit)
    long.settle()
    if long.account.capabilities.enforces_reduce_only:
        left = [(False, 5), (True, 5)]
    assert sorted((each.is_stop, each.quantity / long.unit) for each in live_orders(long)) == left


def test_a_stop_is_not_cancelled_for_a_trigger_that_the_market_has_passed(long):
    stop = long.working("sell", long.unit, **stop_at(long.below))
    with pytest.raises(Invalid, match="would trigger at once"):
        long.amend(stop, stop_price=round(long.below * 1.03))
    long.settle()
    assert stop.state == "WORKING"


def test_a_target_that_is_cut_during_a_persons_pause_rests_again(long):
    long.working("sell", 10 * long.unit, round(long.below * 1.1), reduce_only=True)
    sale = long.working("sell", 3 * long.unit, round(long.below * 1.05))
    pauses.pause(long.account, OPERATOR)
    long.venue.fill(sale.client_order_id)
    long.settle()
    assert [(e.quantity, e.state) for e in live_orders(long)] == [(7 * long.unit, "WORKING")]


@pytest.mark.parametrize("way", ["amend", "cancel and place"])
def test_a_stop_that_ignores_the_fee_is_trailed_through_a_pause(world, way):
    world.filled("buy", "0.5")
    old = world.working("sell", "0.5", stop_price=Decimal(49_000))
    pauses.pause(world.account, OPERATOR)
    if way == "amend":
        world.amend(old, stop_price=49_500)
    else:
        world.cancel(old)
        world.place("sell", "0.5", stop_price=Decimal(49_500))
    world.settle()
    (stop,) = live_orders(world)
    assert (stop.quantity, stop.stop_price, world.alerts) == (Decimal("0.4995"), 49_500, [])


def test_a_target_gives_way_to_a_stop_that_is_trailed_through_a_pause(make_world):
    world = make_world(fee_rate=0)
    world.filled("buy", "0.1")
    world.working("sell", "0.1", 54_000, reduce_only=True)
    old = world.working("sell", "0.1", stop_price=Decimal(49_000))
    pauses.pause(world.account, OPERATOR)
    world.amend(old, stop_price=49_500)
    world.settle()
    assert [(e.quantity, e.stop_price) for e in live_orders(world)] == [(Decimal("0.1"), 49_500)]


def test_a_flagged_target_outlasts_another_strategys_short(perpetual):
    perpetual.filled("buy", "0.1")
    perpetual.working("sell", "0.1", 51_000, reduce_only=True)
    perpetual.filled("sell", "0.1", strategy="other")
    perpetual.settle()
    perpetual.control.set_price(BTC, 51_100)
    perpetual.run_until(lambda: perpetual.position() == 0)
    assert perpetual.is_calm


def test_a_plain_stop_waits_for_the_shares_that_the_one_before_it_holds(make_world):
    world = make_world("alpaca", pending_seconds=1)
    below = round(Decimal(world.control.prices()[world.symbols[0]]) * Decimal("0.98"))
    world.filled("buy", 10)
    world.cancel(world.working("sell", 10, stop_price=Decimal(below)))
    world.working("sell", 10, stop_price=Decimal(below + 1))
    assert world.alerts == []


def test_an_operators_reduce_only_order_does_not_reverse_its_strategy(long):
    with pytest.raises(OverLimit, match="more than reduce"):
        long.place("sell", 15 * long.unit, actor=OPERATOR, reduce_only=True)


def test_an_entry_that_fills_as_a_full_kill_ends_its_bracket_is_an_alarm(desk):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)

    kills.kill(desk.account, OPERATOR)
    desk.venue.fill(entry.client_order_id)
    desk.settle()

    assert (desk.resting(), desk.told()) == ([], ["stop_lost"])
