from decimal import Decimal

import pytest

from orders.entry import kills
from orders.errors import Invalid
from orders.models import AuditEntry
from reconciliation.in_doubt import doubts
from tests.support.world import OPERATOR

pytestmark = pytest.mark.simulation

VENUES = ["binance-spot", "binance-usdm", "alpaca", "bitflyer"]


def status(world):
    return world.account.instruments.get(symbol=world.symbols[0]).status


def bid(world):
    price = Decimal(world.control.prices()[world.symbols[0]]) * Decimal("0.98") // 1
    return "buy", "1" if price < 1000 else "0.1", price


@pytest.mark.parametrize("venue", VENUES)
def test_a_halt_is_noticed_at_the_first_refusal_and_its_end_within_ten_seconds(make_world, venue):
    world = make_world(venue)
    world.control.halt(world.symbols[0])
    world.place(*bid(world))

    assert world.run_until(lambda: status(world) == "halted") < 10
    with pytest.raises(Invalid, match="not trading"):
        world.place(*bid(world))
    world.run(30)
    world.control.reopen(world.symbols[0])

    assert world.run_until(lambda: status(world) == "trading") < 10
    world.working(*bid(world))
    (alert,) = world.account.alerts.filter(kind="symbol_halted")
    assert alert.severity == "warning" and alert.cleared_at and not world.status.paused


def test_a_halt_that_traps_a_position_is_critical(world):
    world.filled("buy", "1")
    world.control.halt("BTC/USDT")
    world.place("sell", "0.5")

    world.run_until(lambda: world.alerts)

    assert (world.alerts[0].severity, world.alerts[0].at_stake[:9]) == ("critical", "0.999 BTC")
    assert "cannot close their positions: trend" in world.alerts[0].message


@pytest.mark.parametrize(("tick", "price"), [("0.001", "49000.005"), ("1", "49000.5")])
def test_a_refusal_here_or_at_the_venue_has_the_rules_read_again(world, tick, price):
    world.control.set_rules("BTC/USDT", tick=tick)
    try:
        world.place("buy", "0.1", price)
    except Invalid:
        assert tick == "0.001"

    changes = AuditEntry.objects.filter(action="instrument changed")
    assert world.run_until(changes.exists) < 3
    assert changes.get().detail["description"] == f"BTC/USDT has new rules: tick {tick}, from 0.01."


@pytest.mark.parametrize("venue", VENUES)
@pytest.mark.parametrize("remove", [True, False])
def test_a_kill_ends_on_a_symbol_that_is_delisted_unheard(make_world, venue, remove):
    world = make_world(venue)
    order = world.working(*bid(world))
    world.venue.fault("mute")
    world.control.delist(world.symbols[0], remove=remove)

    entry = kills.kill(world.account, OPERATOR)

    assert world.run_until(lambda: kills.tally(entry).is_done) < 30
    assert order.state == "CANCELED" and not world.breaks


def test_a_delisting_is_noticed_and_its_order_ends_with_nobody_asking(world):
    order = world.working(*bid(world))
    world.venue.fault("mute")

    world.control.delist("BTC/USDT")

    assert world.run_until(lambda: status(world) == "delisted") < 6
    world.run_until(lambda: order.state == "CANCELED", 30)
    world.working("buy", "1", "2900", symbol="ETH/USDT")
    assert not world.status.paused


def test_an_order_that_filled_just_before_a_delisting_stays_in_doubt_until_dropped(world):
    order = world.working(*bid(world))
    world.venue.fault("mute")
    world.venue.fill(order.client_order_id, "0.05")
    world.control.delist("BTC/USDT")

    world.run_until(lambda: world.breaks)
    assert order.in_doubt and not order.is_closed
    doubts.declare_absent(order.row, OPERATOR, resend=False)

    assert order.state == "CANCELED"
    world.run_until(lambda: world.balances() == world.venue_balances())
    assert "balance_mismatch" in [each.cause for each in world.breaks]


def test_orders_go_within_ten_seconds_of_a_relisting(world):
    world.working(*bid(world))
    world.venue.fault("mute")
    world.control.delist("BTC/USDT")
    world.run(60)

    world.control.reopen("BTC/USDT")
    world.run(6)
    order = world.place("sell", "0.1")

    assert world.run_until(lambda: order.state == "FILLED") < 4


def test_a_halt_under_a_position_is_noticed_with_no_sign(world):
    world.filled("buy", "1")

    world.control.halt("BTC/USDT")

    assert world.run_until(lambda: status(world) == "halted") < 65
