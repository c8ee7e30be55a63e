from datetime import timedelta

import pytest
from django.utils import timezone

from orders.audit import SYSTEM
from orders.errors import OverLimit, Paused
from orders.risk import pauses
from orders.store import starts
from orders.store.wakeups import Job
from tests.support.world import OPERATOR


def test_a_pause_refuses_new_orders_but_answers_a_repeat(world):
    earlier = world.filled("buy", "0.1", idempotency_key="once")
    pauses.pause(world.account, OPERATOR, "lunch")

    with pytest.raises(Paused, match="paused by operator: lunch"):
        world.place("buy", "0.1")

    assert world.place("buy", "0.1", idempotency_key="once").pk == earlier.pk


def test_a_pause_holds_unsent_orders_until_send_by(world):
    order = world.place("buy", "0.1", send_by=timezone.now() + timedelta(seconds=5))
    pauses.pause(None, OPERATOR)

    world.run(4)
    assert order.state == "PENDING_NEW"
    world.run(2)

    assert (order.state, world.venue_orders) == ("EXPIRED", [])
    assert len(order.entries("held")) == 1


def test_reducing_orders_pass_a_pause_up_to_the_smallest_position(world):
    world.filled("buy", "0.5")
    pauses.pause(world.account, SYSTEM)

    world.working("sell", "0.3", "51000", reduce_only=True)
    with pytest.raises(OverLimit, match=r"at most 0\.1995 "):
        world.place("sell", "0.2", "51000", reduce_only=True)
    with pytest.raises(OverLimit, match=r"at most 0\.4995 "):  # A resting exit would make way.
        world.place("sell", "0.5", reduce_only=True)
    with pytest.raises(OverLimit):
        world.place("buy", "0.1", reduce_only=True)


def test_a_persons_pause_binds_bots_but_not_operators(world):
    world.filled("buy", "0.5")
    pauses.pause(world.account, OPERATOR)

    with pytest.raises(Paused):
        world.place("sell", "0.1", reduce_only=True)

    assert world.filled("sell", "0.1", reduce_only=True, actor=OPERATOR).origin == "operator"


def test_nothing_is_sent_before_the_first_pass_after_a_start(world):
    world.jump(1)
    starts.mark_start()
    order = world.place("buy", "0.1")

    assert world.claim() == []
    assert world.status.feed == "verifying"
    world.work(Job.RECONCILE)
    world.run(1)

    assert order.state == "FILLED"


def test_nothing_is_sent_on_a_symbol_that_has_gone_unchecked(world):
    world.venue.fault("error_before", on="holdings", for_seconds=40)
    world.run(31)

    order = world.place("buy", "0.1")
    world.run(5)

    assert (order.attempts, world.status.feed) == (0, "stale")
    assert "has not confirmed BTC/USDT" in order.held_reason
    world.run_until(lambda: order.state == "FILLED", 10)


def test_a_request_that_waited_out_a_frozen_database_is_too_old_to_send(world):
    order = world.place("buy", "0.1", received_at=timezone.now() - timedelta(seconds=61))
    world.run(2)
    assert (order.state, order.attempts) == ("EXPIRED", 0)


def test_a_spot_sale_never_takes_another_strategys_coins(make_world):
    world = make_world(balances={"USDT": "200000"}, fee_rate=0)
    world.filled("buy", "2", strategy="grid")
    world.filled("buy", "1")
    world.place("sell", "1")

    with pytest.raises(OverLimit, match="trend can sell 0 BTC/USDT, as other strategies hold 2"):
        world.place("sell", "1")

    world.filled("sell", "2", strategy="grid")
