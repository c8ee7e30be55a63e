from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from orders.errors import OverLimit
from orders.ledger import reports
from orders.risk import limit_settings
from tests.support.world import OPERATOR

pytestmark = pytest.mark.simulation


def limit(world, most, strategy=""):
    limit_settings.set_limits(world.account, strategy, {"max_daily_loss": Decimal(most)}, OPERATOR)


def at_the_limit(world, strategy=""):
    limit(world, 1000, strategy)
    world.filled("buy", "1")
    world.control.set_price("BTC/USDT", 49200)
    world.run(3)
    assert world.is_calm
    world.control.set_price("BTC/USDT", 49000)
    return world.run_until(lambda: world.alerts)


@pytest.mark.parametrize("venue", ["binance-spot", "binance-usdm"])
@pytest.mark.parametrize("strategy", ["", "trend"])
def test_an_unrealized_loss_alerts_within_two_seconds_and_only_exits_pass(
    make_world, venue, strategy
):
    world = make_world(venue, balances={"USDT": "200000"})

    assert at_the_limit(world, strategy) < 2

    (alert,) = world.alerts
    assert alert.severity == "critical" and "today, and its limit is 1000." in alert.message
    assert (len(world.venue_orders), world.status.paused) == (1, False)
    for side, quantity in (("buy", "0.01"), ("sell", "1.5")):
        with pytest.raises(OverLimit, match="only exits pass"):
            world.place(side, quantity)
    if strategy:
        world.filled("buy", "0.01", strategy="grid")
    world.working("sell", "0.499", stop_price=Decimal(40000))
    assert world.place("sell", "0.999").state == "PENDING_NEW"


@pytest.mark.parametrize("how", ["midnight", "raised"])
def test_it_stays_reached_until_the_day_ends_or_it_is_raised(make_world, how):
    world = make_world(balances={"USDT": "200000"})
    at_the_limit(world)
    world.control.set_price("BTC/USDT", 49900)
    world.run(5)
    with pytest.raises(OverLimit):
        world.place("buy", "0.01")

    if how == "raised":
        limit(world, 2000)
    else:
        world.jump((reports.today()[1] - timezone.now() + timedelta(seconds=1)).total_seconds())
    world.run(5)

    world.filled("buy", "0.01")
    assert world.alerts[0].cleared_at


@pytest.mark.parametrize("late", [0, 30])
def test_a_split_is_no_loss(make_world, late):
    world = make_world("alpaca")
    limit(world, 300, "trend")
    world.filled("buy", "10")
    world.venue.lag(late, on="activities")

    world.control.split(world.symbols[0], 2)
    world.run_until(lambda: world.position() == 20)
    world.run(3)

    assert "strategy_daily_loss" not in [each.kind for each in world.alerts]
    assert reports.period(world.account).total.net.exact == 0


@pytest.mark.parametrize(("ratio", "has_limit"), [(2, False), (2, True), ("0.1", False)])
def test_the_result_stands_still_through_a_split(make_world, ratio, has_limit):
    world = make_world("alpaca")
    if has_limit:  # Prices are then also read between passes.
        limit(world, 300, "trend")
    world.filled("buy", "10")
    world.run(2)

    world.control.split(world.symbols[0], ratio)

    for _ in range(10):
        world.run(0.5)
        assert reports.period(world.account).total.net.exact == 0
    assert world.position() == 10 * Decimal(ratio) and not world.breaks


def test_a_withdrawal_is_no_loss(world):
    limit(world, 1000)

    world.venue.withdraw("USDT", "5000")
    world.run(5)

    world.filled("buy", "0.01")
