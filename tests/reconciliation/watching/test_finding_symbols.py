from dataclasses import replace
from decimal import Decimal

import pytest

from orders.ledger import reports
from reconciliation.runs import discovering
from tests.orders.ledger.conftest import ties
from tests.orders.unified.conftest import VENUES as UNIFIED
from tests.reconciliation.watching.conftest import writes
from venues.registry import CAPABILITIES

SLOW = pytest.mark.simulation
every_venue = pytest.mark.parametrize("venue", CAPABILITIES)
either_way = pytest.mark.parametrize("has_stream", [True, False], ids=["stream", "polling"])


def followed(world):
    return set(world.account.instruments.values_list("symbol", flat=True))


def orders(world):
    found = world.account.orders.order_by("pk")
    return [(each.symbol, each.side, each.state, each.booked_quantity) for each in found]


def is_ordinary(world):
    """A stream that a test has stopped is the only alert allowed."""
    alerts = [each for each in world.alerts if world.stream_is_up or each.kind != "outage"]
    findings = world.account.findings.exclude(kind__in=["healed", "settling"])
    return not (alerts or findings or world.status.pauses)


def test_a_trade_on_a_new_symbol_is_booked_as_its_order(watch):
    world = watch()
    assert followed(world) == {"BTC/USDT", "ETH/USDT"}
    world.venue.trade(world.new, "buy", "5")
    world.run_until(lambda: orders(world) == [(world.new, "buy", "FILLED", 5)], 5)
    assert world.balances() == world.venue_balances()
    assert is_ordinary(world)


@SLOW
@every_venue
def test_what_it_holds_and_has_on_order_is_found_at_connecting(watch, venue):
    def before(world):
        world.venue.trade(world.symbols[0], "buy", "1")
        world.venue.trade(world.new, "buy", "5", "90")
        world.jump(2)

    world = watch(venue, before)
    assert followed(world) >= {world.symbols[0], world.new}
    assert world.account.currency == CAPABILITIES[venue].cash[0]
    assert orders(world) == [(world.new, "buy", "WORKING", 0)]
    assert world.position("") == CAPABILITIES[venue].keeps_positions
    assert is_ordinary(world)


@SLOW
@every_venue
@either_way
def test_trades_on_a_new_symbol_give_its_results(watch, venue, has_stream):
    world = watch(venue)
    if not has_stream:
        world.kill_stream_process()
    world.venue.trade(world.new, "buy", "10")
    world.control.set_price(world.new, "110")
    world.venue.trade(world.new, "sell", "4")
    expected = [(world.new, "buy", "FILLED", 10), (world.new, "sell", "FILLED", 4)]
    patience = 60 if venue == "bitflyer" else 30  # Its passes are slow.
    world.run_until(lambda: sorted(orders(world)) == expected, patience)
    world.run(70)

    period = reports.period(world.account)
    assert ties(period)
    assert abs(period.total.realized.exact - 40) < 1
    assert abs(period.total.unrealized.exact - 60) < 1
    assert abs(world.position("", world.new) - 6) < Decimal("0.03")  # Fees may be in the coin.
    assert is_ordinary(world)
    assert not writes(world)


@SLOW
@every_venue
@either_way
def test_a_resting_order_on_a_new_symbol_is_followed_to_its_end(watch, venue, has_stream):
    world = watch(venue)
    if not has_stream:
        world.kill_stream_process()
    world.venue.trade(world.new, "buy", "5", "90")
    unwanted = world.venue.trade(world.new, "buy", "5", "80")
    at_next_pass = 30 if venue == "bitflyer" else 15  # Its passes are slow.
    world.run_until(lambda: len(orders(world)) == 2, at_next_pass if has_stream else 70)
    world.venue.cancel(unwanted["venue_order_id"])
    world.control.set_price(world.new, "89")
    ended = [(world.new, "buy", "CANCELED", 0), (world.new, "buy", "FILLED", 5)]
    world.run_until(lambda: sorted(orders(world)) == ended)
    world.run(15)
    assert is_ordinary(world)


@SLOW
@pytest.mark.parametrize("venue", ["binance-usdm", "alpaca", "bitflyer"])
def test_a_round_trip_while_nothing_ran_is_found(watch, venue):
    world = watch(venue)
    world.kill_stream_process()
    world.jump(300)
    world.venue.trade(world.new, "buy", "10")
    world.control.set_price(world.new, "90")
    world.venue.trade(world.new, "sell", "9.9" if venue == "bitflyer" else "10")
    world.jump(300)
    world.stream_is_up = True
    world.run_until(lambda: [each[2] for each in orders(world)] == ["FILLED"] * 2, 40)
    world.run(70)
    assert abs(reports.period(world.account).total.realized.exact + 100) < 2
    assert not (world.breaks or world.status.pauses)


@SLOW
@every_venue
def test_lists_that_trail_the_balances_make_no_break(watch, venue):
    world = watch(venue)
    world.kill_stream_process()
    world.venue.lag(25, on=["orders", "fills", "look_up"])
    world.venue.trade(world.new, "buy", "10")
    world.run_until(lambda: orders(world) == [(world.new, "buy", "FILLED", 10)], 60)
    world.run(70)
    assert is_ordinary(world)


@SLOW
@every_venue
def test_missing_money_still_alerts(watch, venue):
    world = watch(venue)
    world.venue.withdraw(world.account.currency, "100000", record=False)
    world.run_until(lambda: world.alerts, 40 if venue == "bitflyer" else 15)
    assert [each.kind for each in world.alerts] == ["balance_mismatch"]


@SLOW
def test_a_liquidation_on_a_new_symbol_still_alerts(watch):
    world = watch("binance-usdm")
    world.venue.trade(world.new, "buy", "10")
    world.venue.liquidate(world.new)
    world.run_until(lambda: world.alerts, 5)
    assert [each.kind for each in world.alerts] == ["liquidation"]


@SLOW
@either_way
def test_an_order_that_its_bot_amends_in_place_shows_its_new_terms(watch, has_stream):
    world = watch("binance-usdm", lambda world: world.venue.trade(world.new, "buy", "5", "90"))
    if not has_stream:
        world.kill_stream_process()
        world.run_until(lambda: world.status.stream_down_since)
    venue_id = world.account.orders.get().venue_order_id
    (there,) = world.simulator.exchange.archives[world.key].open_orders()
    there.terms = replace(there.terms, quantity=Decimal(8), price=Decimal(95))
    if has_stream:
        world.venue.fill(venue_id, "6")
        world.deliver_stream()
    else:
        world.run(3)
    order = world.account.orders.get()
    assert (order.quantity, order.price) == (8, 95)
    world.venue.fill(venue_id)
    world.run(5)
    assert orders(world) == [(world.new, "buy", "FILLED", 8)]
    assert is_ordinary(world)


@SLOW
def test_a_symbol_past_the_most_is_an_alert(watch, monkeypatch):
    world = watch()
    monkeypatch.setattr(discovering, "MOST_SYMBOLS", 2)
    world.venue.trade(world.new, "buy", "5", "90")
    world.run_until(lambda: world.alerts, 30)
    assert "at most 2, so not NEWUSDT" in world.alerts[0].message
    assert len(followed(world)) == 2


@SLOW
def test_the_currency_is_the_cash_that_it_holds_and_dust_is_left_out(watch):
    def before(world):
        world.control.add_symbol("BTC/USDC", "50000")
        world.control.add_symbol("ETH/USDC", "3000")

    world = watch(before=before, balances={"USDC": 900, "USDT": 5, "BTC": 1, "ETH": "0.00001"})
    assert (world.account.currency, followed(world)) == ("USDC", {"BTC/USDC"})


@SLOW
@every_venue
def test_many_new_symbols_are_found_within_the_allowance(watch, venue):
    world = watch(venue)
    world.control.set_rate_limits()
    world.may_stride = False
    names = [world.new.replace("NEW", f"NE{letter}") for letter in "ABCDEF"]
    for symbol in names:
        world.control.add_symbol(symbol, "100")
        world.venue.trade(symbol, "buy", "5")
        world.run(5)
    world.run_until(lambda: sorted(orders(world)) == [(n, "buy", "FILLED", 5) for n in names])
    if any(each.decays for each in world.account.capabilities.rate_limits):
        world.run(30)  # One pass can fill half of such a counter, so see that it drains again.
    assert world.adapter.budget_use().fullest_share < 0.6
    assert is_ordinary(world)


@SLOW
@either_way
@pytest.mark.parametrize("venue", UNIFIED)
@pytest.mark.parametrize("first", [0, 1], ids=["spot", "perpetual"])
def test_a_coin_and_its_perpetual_are_found_apart(watch, venue, has_stream, first):
    world = watch(venue)
    markets = [world.new, f"{world.new}:USDT"]
    world.control.add_symbol(markets[1], "100")
    if not has_stream:
        world.kill_stream_process()
    for symbol in (markets[first], markets[1 - first]):
        assert symbol not in followed(world)
        world.venue.trade(symbol, "buy", "5")
        world.run_until(lambda s=symbol: (s, "buy", "FILLED", 5) in orders(world), 30)
    assert world.balances() == world.venue_balances()
    assert is_ordinary(world)
