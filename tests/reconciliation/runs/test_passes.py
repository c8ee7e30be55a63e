"""When passes run, what they cost, and what the feed then says."""

import pytest
from django.apps import apps

from orders.connectivity import accounts
from orders.store import starts
from orders.store.wakeups import Job
from reconciliation.models import Pass
from reconciliation.runs import passes, scheduling
from reconciliation.streams import holding
from tests.support.world import OPERATOR


def requests(world, *operations):
    made = world.venue.status()["requests"]
    return sum(made[name] for name in operations)


def row_counts():
    return {model: model.objects.count() for model in apps.get_models()}


def test_after_a_reconnect_the_feed_is_live_only_once_a_snapshot_follows(world):
    world.venue.cut_streams()
    world.deliver_stream()
    assert world.status.feed == "reconnecting"

    world.jump(0.1)
    world.tend_stream()
    assert world.status.feed == "verifying"
    world.work(Job.RECONCILE)

    assert world.status.feed == "live"


def test_a_symbol_that_fails_after_a_reconnect_keeps_the_feed_verifying(world):
    world.venue.fault("error_before", on="fills", times=3)
    world.venue.cut_streams()

    world.run(2.5)
    assert world.status.feed == "verifying"

    world.run_until(lambda: world.status.feed == "live", 5)


def test_a_dead_stream_process_cannot_leave_the_feed_green(world):
    world.kill_stream_process()

    assert world.run_until(lambda: world.status.feed == "reconnecting") < 5
    world.run(15)
    assert [(each.kind, each.severity) for each in world.alerts] == [("outage", "warning")]
    world.stream_is_up = True

    world.run_until(lambda: world.alerts[0].cleared_at, 5)


def test_a_stream_has_one_holder_until_its_lease_runs_out(world):
    second = holding.StreamHolder(world.account_id)
    assert not second.claim()

    world.jump(holding.LEASE.total_seconds() + 1)

    assert second.claim() and not world.holder.renew(world.account)


@pytest.mark.simulation
def test_the_feed_is_stale_without_rest_however_healthy_the_socket(world):
    world.venue.fault("error_before", on="holdings", times="always")

    assert 29 < world.run_until(lambda: world.status.feed == "stale") < 31
    assert world.status.stream_down_since is None


@pytest.mark.simulation
def test_an_idle_account_costs_one_call_a_pass_and_does_not_grow_the_database(world):
    world.may_stride = False
    world.working("buy", "0.1", "49000")
    world.run(5)
    rows, before = row_counts(), requests(world, "open_orders", "orders", "fills", "look_up")

    world.run(130)

    assert row_counts() == rows
    assert requests(world, "open_orders", "orders", "fills", "look_up") - before == 6
    assert Pass.objects.latest("pk").count > 100


def test_checking_on_demand_runs_a_full_pass_at_once(world):
    world.run(2)

    scheduling.check_now(world.account, OPERATOR)
    world.work(Job.RECONCILE)

    assert Pass.objects.latest("pk").full


@pytest.mark.simulation
def test_only_the_latest_passes_are_kept(world, monkeypatch):
    monkeypatch.setattr(passes, "KEPT_PASSES", 5)

    for _ in range(6):
        scheduling.check_now(world.account, OPERATOR)
        world.run(2)

    assert Pass.objects.count() == 5


@pytest.mark.simulation
def test_many_busy_symbols_slow_the_passes_down_inside_the_budget(make_world):
    symbols = [f"C{number}X/USDT" for number in range(40)]

    def list_symbols(world):
        world.control.set_rate_limits(orders=1000)
        for symbol in symbols:
            world.control.add_symbol(symbol, 100)

    world = make_world(symbols=symbols, before=list_symbols)
    world.may_stride = False
    world.kill_stream_process()
    resting = [world.working("buy", "100", "99", symbol=symbol) for symbol in symbols]
    spent, intervals = [], []

    for second in range(120):
        for order in resting[second % 8 :: 8]:
            world.venue.fill(order.client_order_id, "1")
        world.run(1)
        spent.append(world.adapter.budget_use().spent_seconds)
        intervals.append(world.status.sync.interval_seconds)

    assert max(late - early for early, late in zip(spent, spent[60:], strict=False)) <= 0.4 * 60
    assert max(intervals) > 3
    world.run_until(lambda: world.balances() == world.venue_balances())
    assert world.breaks == []


@pytest.mark.simulation
def test_a_delisted_symbol_affects_no_other(world):
    world.filled("buy", "1", symbol="ETH/USDT")
    world.control.delist("ETH/USDT")

    starts.mark_start()
    world.run(45)

    assert world.status.feed == "live" and not world.status.paused
    assert world.filled("buy", "0.1").attempts == 1
    assert [(each.kind, each.cause) for each in world.alerts] == [("symbol_halted", "ETH/USDT")]
    assert not world.account.instruments.get(symbol="ETH/USDT").rules.trading


@pytest.mark.simulation
def test_a_symbol_that_is_followed_later_starts_from_its_own_opening_state(world):
    world.venue.trade("SOL/USDT", "buy", "1", "90")
    world.run(20)

    accounts.follow(world.account, ["sol/usdt"], OPERATOR)
    world.filled("buy", "1", symbol="SOL/USDT")
    world.run(15)

    assert sorted(world.account.orders.values_list("origin", flat=True)) == ["bot", "opening"]
    assert world.is_calm
