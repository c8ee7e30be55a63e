from dataclasses import replace
from decimal import Decimal
from unittest.mock import Mock

import pytest

from reconciliation.models import Pass
from venues.binance import spot_parsing
from venues.interface import VenueError


def test_what_is_there_at_first_is_the_opening_state(make_world):
    def trade_by_hand(world):
        world.venue.trade("BTC/USDT", "buy", "1")
        resting = world.venue.trade("BTC/USDT", "buy", "1", "49000")
        world.venue.fill(resting["client_order_id"], "0.25")
        world.jump(1)

    world = make_world(before=trade_by_hand)
    world.run(5)
    (adopted,) = world.account.orders.all()
    world.venue.fill(adopted.client_order_id)
    world.run(15)

    adopted.refresh_from_db()
    assert (adopted.origin, adopted.state, adopted.booked_quantity) == ("opening", "FILLED", 1)
    position, since = world.account.positions.get(), adopted.fills.get(quantity="0.75")
    assert (adopted.fills.count(), Decimal(position.fees["BTC"])) == (2, since.fee)
    assert world.balances() == world.venue_balances() and world.is_calm


@pytest.mark.parametrize(
    ("side", "fee_asset", "held"),
    [("buy", "BTC", "0.999"), ("sell", "USDT", "-1"), ("buy", "BNB", "1")],
)
def test_a_fee_in_any_asset_is_no_break(make_world, side, fee_asset, held):
    fees = {"fee_asset": fee_asset} if fee_asset == "BNB" else {}
    world = make_world(balances={"USDT": "100000", "BTC": "1", "BNB": "10"}, **fees)

    order = world.filled(side, "1")
    world.run(15)

    assert order.fills.get().fee_asset == fee_asset
    assert (order.executed_quantity, world.position()) == (1, Decimal(held))
    assert world.balances() == world.venue_balances() and world.is_calm


@pytest.mark.parametrize(("asset", "lost"), [("USDT", 51), ("BTC", 5)])
def test_missing_money_pauses_within_three_seconds_and_only_once(world, asset, lost):
    world.working("buy", "0.1", "49000")
    before = world.balances()[asset]

    world.venue.withdraw(asset, lost, record=False)
    assert world.run_until(lambda: world.status.paused) < 3
    world.run(70)

    (found,) = world.breaks
    assert (Decimal(found.ours[asset]), Decimal(found.theirs[asset])) == (before, before - lost)
    assert found.summary == f"The venue shows {lost} {asset} less than our books."
    assert [each.kind for each in world.alerts] == ["balance_mismatch"]
    assert world.balances() == world.venue_balances()


def test_missing_money_is_found_on_an_account_that_never_stops_trading(world):
    world.venue.fault("mute")
    world.venue.lag(0.7, on="holdings")

    for step in range(60):
        if step == 30:
            assert world.breaks == []
            world.venue.withdraw("USDT", "5000", record=False)
        world.place("buy" if step % 3 else "sell", "0.01")
        world.run(0.2)
        if world.status.paused:
            break

    (found,) = world.breaks
    assert found.summary == "The venue shows 5000 USDT less than our books."


def test_a_trade_on_a_symbol_that_is_not_followed_shows_in_the_balances(world):
    world.venue.trade("SOL/USDT", "buy", "10")

    assert world.run_until(lambda: world.status.paused) < 5

    (found,) = world.breaks
    assert set(found.theirs) == {"SOL", "USDT"}


@pytest.mark.parametrize("move", ["deposit", "withdraw"])
def test_a_transfer_in_the_venues_records_is_explained(world, move):
    getattr(world.venue, move)("USDT", "500")

    world.run(70)

    assert [each.cause for each in world.findings("explained")] == ["transfer"]
    assert world.balances() == world.venue_balances() and world.is_calm


@pytest.mark.simulation
def test_balances_that_trail_our_fills_are_explained(world):
    world.venue.lag(25, on="holdings")

    for _ in range(10):
        world.filled("buy", "0.01")
        world.run(4)

    assert world.is_calm


def test_a_reply_without_the_balances_is_could_not_check_and_never_empty(world):
    before = world.balances()
    world.venue.fault("omit", fields="balances", for_seconds=20)

    world.run(15)

    assert Pass.objects.latest("pk").result == "could_not_check"
    assert {each.asset: each.theirs for each in world.account.balances.all()} == before
    assert world.is_calm


def test_a_deposit_is_no_break_while_its_record_waits_behind_a_rate_limit(world):
    world.venue.fault("throttle", on="activities", seconds=2, for_seconds=20, times="always")
    world.venue.deposit("USDT", "280")
    world.run_until(lambda: world.findings("explained"))
    assert not world.breaks


@pytest.mark.simulation
def test_the_venues_rounding_of_each_fill_never_adds_up_to_a_break(world):
    for _ in range(12):
        world.filled("buy", "0.01")
        world.venue.withdraw("USDT", "0.00000025", record=False)
        world.run(2)
    world.run(15)
    assert world.is_calm

    world.venue.withdraw("BTC", "0.00001", record=False)
    assert world.run_until(lambda: world.findings("unexplained")) < 5


@pytest.fixture
def unlocked(world, monkeypatch):
    """A resting order for which the venue has long shown no locked funds."""
    holdings = spot_parsing.holdings
    monkeypatch.setattr(spot_parsing, "holdings", lambda reply: replace(holdings(reply), locked={}))
    world.venue.fault("mute")
    order = world.working("buy", "1", "49000")
    world.run(15)
    return order


def test_the_end_of_an_order_that_locks_nothing_is_noticed_at_once(world, unlocked):
    world.venue.cancel(unlocked.client_order_id)

    assert world.run_until(lambda: unlocked.state == "CANCELED") < 3


@pytest.mark.simulation
def test_an_order_that_locked_nothing_does_not_hold_up_a_later_resend(world, unlocked):
    world.cancel(unlocked)
    world.run(1)
    world.venue.fault("lose_request")

    order = world.place("buy", "0.5", "49000")

    assert world.run_until(lambda: order.state == "WORKING") < 17
    assert (len(world.venue_orders), world.breaks) == (2, [])


@pytest.mark.simulation
def test_an_old_match_of_the_balances_is_no_ground_for_a_resend(world, monkeypatch):
    world.venue.fault("mute")
    world.venue.lag(19, on="holdings")
    for read in ("look_up", "orders", "fills"):
        world.venue.lag(40, on=read)
    world.venue.fault("lose_reply")
    order = world.place("buy", "0.1")
    with monkeypatch.context() as patch:
        patch.setattr(world.adapter, "look_up", Mock(side_effect=VenueError("No answer")))
        world.run(24)

    world.run_until(lambda: order.state == "FILLED")

    assert (order.entries("absent"), len(world.venue_orders)) == ([], 1)


@pytest.mark.simulation
def test_lost_requests_on_a_busy_account_with_lagging_lists_pause_nothing(make_world):
    world = make_world(before=lambda world: world.control.set_rate_limits(lifted=False))
    world.may_stride = False
    world.venue.fault("mute")
    world.venue.lag(2.5, on=["look_up", "open_orders", "orders", "fills"])
    resting = world.working("buy", "1", "49000")
    lost = []

    for step in range(80):
        if step < 8:
            world.venue.fault("cut_before")
            lost.append(world.place("buy", "0.01"))
        world.venue.fill(resting.client_order_id, "0.01")
        world.run(0.4)

    assert world.breaks == []
    assert [order.state for order in lost] == ["FILLED"] * 8
    assert len(world.venue_orders) == 9
    assert not [e for order in lost for e in order.entries("looked_up") if "budget" in str(e.data)]
