"""Who gets the order budget when there is too little of it."""

from decimal import Decimal

import pytest

from orders.entry import intake
from orders.entry.decisions import Decision
from orders.models import Order
from tests.support.world import BOT
from venues.types import OrderType, Side, Terms

WINDOW_SECONDS = 10  # Of Binance Spot's limit on orders.


@pytest.fixture
def limited(make_world):
    world = make_world(fee_rate=0, before=lambda world: world.control.set_rate_limits())
    world.filled("buy", "0.1")
    return world


def batch(world, strategy, count):
    terms = Terms("ETH/USDT", Side.BUY, OrderType.LIMIT, Decimal("0.01"), Decimal(2900))
    decisions = [
        Decision(strategy, terms, BOT, idempotency_key=f"{strategy}{n}") for n in range(count)
    ]
    intake.place_many(world.account_id, decisions)


def sent(strategy):
    return Order.objects.filter(strategy=strategy, attempts__gt=0).count()


@pytest.mark.parametrize("backlog_of", ["grid", "trend"])
def test_a_plain_exit_goes_before_a_backlog(limited, backlog_of):
    batch(limited, backlog_of, 60)
    exit = limited.place("sell", "0.1")
    assert limited.claim()[0].order_id == exit.pk


@pytest.mark.simulation
def test_when_the_budget_returns_exits_go_first_and_strategies_take_turns(limited):
    batch(limited, "grid", 300)
    limited.run(1)
    before = sent("grid")
    batch(limited, "scalp", 10)
    exit, beyond = limited.place("sell", "0.1"), limited.place("sell", "0.1")
    limited.run_until(lambda: exit.attempts, seconds=WINDOW_SECONDS)
    first = Order.objects.filter(symbol="ETH/USDT", attempts__gt=0).order_by("attempted_at", "pk")
    assert exit.attempted_at <= first[before].attempted_at
    assert (sent("scalp"), beyond.attempts) == (10, 1)
    assert before < sent("grid") < 300
    in_order = Order.objects.filter(strategy="grid").order_by("pk")[: sent("grid")]
    assert all(each.attempts for each in in_order)
