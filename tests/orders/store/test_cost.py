"""What each step of an order's life costs the database, which history must not raise."""

from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone

from orders.execution import sending
from orders.models import Fill
from orders.risk import limit_settings
from orders.store import positions, statistics
from orders.store.wakeups import Job
from reconciliation import store
from reconciliation.housekeeping import watchdog
from tests.madaiops.dashboard.history import add_history
from tests.support.cost import rows_read, statements
from tests.support.incidents import PAST
from tests.support.world import OPERATOR, World

LIMITS = {"max_position_value": Decimal(10**9), "max_open_orders": 99, "max_orders_per_10s": 99}
FILLS = """
    INSERT INTO orders_fill (account_id, order_id, trade_id, reverses, quantity, price, fee,
        fee_asset, position_change, movements, source, venue_time, booked_at)
    SELECT account_id, id, id, '', 1, 1, 0, '', 1, '{}', 'rest', created_at, created_at
    FROM orders_order WHERE id > %s ORDER BY id
"""


@pytest.fixture
def world(db, redis_url):
    """Without the final replay of every log, since bulk history has none."""
    for table in statistics.GROWING:  # Drops the pages that earlier tests left behind.
        connection.cursor().execute(f"CLUSTER {table} USING {table}_pkey")
    with World() as running:
        limit_settings.set_limits(running.account, "", LIMITS, OPERATOR)
        yield running


def life(world, measure, orders=1):
    """What `measure` says of each step, from the decision to the pass that confirms its fill."""
    world.run(2)
    placed, requests = [world.place("buy", "0.01", "49000") for _ in range(orders - 1)], []
    costs = {"intake": measure(lambda: placed.append(world.place("buy", "0.01", "49000")))}
    costs["claim"] = measure(lambda: requests.extend(world.claim()))
    answers = [(request, world.perform(request)[0]) for request in requests]
    costs["record"] = measure(lambda: sending.record(world.account_id, answers))
    costs["acknowledgement"] = measure(world.deliver_stream)
    for order in placed:
        world.venue.fill(order.client_order_id)
    costs["fill"] = measure(world.deliver_stream)
    assert {order.state for order in placed} == {"FILLED"}
    world.jump(1.1)
    costs["pass"] = measure(lambda: world.work(Job.RECONCILE))
    costs["timer"] = measure(lambda: store.due_jobs(timezone.now()))
    costs["watchdog"] = measure(watchdog.look_around)
    return costs


@pytest.mark.parametrize("orders", [1, 30])
def test_statements_per_step_for_a_batch_of_any_size(world, orders, monkeypatch):
    monkeypatch.setattr(positions, "CHECKPOINT_EVERY", 2**62)
    life(world, statements)
    costs = life(world, statements, orders)
    assert costs.pop("pass") <= 30  # It varies with the chores that are due.
    assert costs == {
        "intake": 12,
        "claim": 8 + (orders > 16),  # Near the end of its budget, it asks what stops need of it.
        "record": 5,
        "acknowledgement": 5,
        "fill": 12,
        "timer": 1,
        "watchdog": 5,
    }


@pytest.mark.simulation
def test_plans_made_on_empty_tables_do_not_outlast_them(world):
    connection.cursor().execute(f"ANALYZE {', '.join(statistics.GROWING)}")
    for _ in range(3):
        life(world, rows_read)
    model = world.filled("buy", "0.01").pk
    add_history(model, 20_000, created_at="created_at - interval '1 day'")
    connection.cursor().execute(FILLS, [model])
    connection.cursor().execute(
        "CREATE TEMP VIEW past AS SELECT id AS n, created_at - interval '1 day' AS at "
        "FROM orders_order"
    )
    connection.cursor().execute(PAST, {"account": world.account_id})

    statistics.refresh()

    assert {step: read for step, read in life(world, rows_read).items() if read > 50} == {}


def test_a_rebuild_reads_back_to_a_checkpoint_and_no_further(world):
    model = world.filled("buy", "0.01")
    add_history(model.pk, 20_000)
    connection.cursor().execute(FILLS, [model.pk])
    connection.cursor().execute("ANALYZE orders_order, orders_fill")
    position, last = (world.account, "trend", model.symbol), Fill.objects.last().pk
    positions.rebuild(*position, 0)

    assert rows_read(lambda: positions.rebuild(*position, last)) < 5 * positions.CHECKPOINT_EVERY
    assert int(world.position()) == 20_000
