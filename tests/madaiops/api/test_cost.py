"""What a request costs the database does not grow with history or with the size of a batch."""

import pytest

from madaiops.access import tokens
from madaiops.api import callers, feed, history, trading
from madaiops.api.inputs import HistoryFilters, LedgerFilters, NewOrder
from orders.audit import SYSTEM
from orders.entry.decisions import Decision
from orders.models import Account, Fill, LedgerEntry, LogEntry
from orders.store import search
from orders.store import statements as sql
from tests.support.bots import RESTING
from tests.support.cost import statements
from tests.support.world import World


@pytest.fixture
def world(db, redis_url):
    with World() as running:
        yield running


@pytest.fixture
def caller(world):
    token = tokens.issue("bot", Account.objects.get(), SYSTEM)
    return callers._look_up.__wrapped__(tokens.digest(token))


def rows_read(table):
    counted = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = %s"
    return sql.query(counted, table)[0][0]


def test_the_feed_reads_a_page_however_long_this_or_another_accounts_log_is(world, caller):
    model = LogEntry.objects.filter(order=world.filled("buy", "0.01").pk).first()
    columns = ", ".join(f.column for f in LogEntry._meta.fields if f.name not in ("id", "account"))
    for account_id in (caller.account_id, caller.account_id + 1):
        sql.query(
            f"INSERT INTO orders_logentry (account_id, {columns}) SELECT %s, {columns} "
            "FROM orders_logentry, generate_series(1, 20000) WHERE id = %s",
            *(account_id, model.pk),
        )
    sql.query("ANALYZE orders_logentry")
    end = int(feed._read.__wrapped__(caller, "now")[0].next)
    for after, expected in ((0, 200), (end - 10_000, 200), (end - 3, 3), (end, 0), ("now", 0)):
        before = rows_read("orders_logentry")
        assert len(feed._read.__wrapped__(caller, after)[0].items) == expected
        assert rows_read("orders_logentry") - before <= expected + 10


def multiply(row, **changed):
    """10,000 copies, in which `n` counts up."""
    table = row._meta.db_table
    columns = {f.column: changed.get(f.column, f.column) for f in row._meta.fields[1:]}
    sql.query(
        f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(columns.values())} "
        f"FROM {table}, generate_series(1, 10000) n WHERE id = %s",
        row.pk,
    )
    sql.query(f"ANALYZE {table}")


def test_fills_entries_and_named_orders_are_found_without_reading_history(world, monkeypatch):
    order, account = world.filled("buy", "0.01"), world.account
    multiply(Fill.objects.get(), trade_id="'t' || n", venue_time="venue_time + n * interval '1s'")
    multiply(LedgerEntry.objects.latest("pk"), time="time + n * interval '1s'")
    names = dict.fromkeys(("client_order_id", "venue_order_id", "idempotency_key"), "'n' || n")
    multiply(order.row, **names, tag="CASE WHEN n < 3 THEN 'rare' ELSE 'usual' END")
    monkeypatch.setattr(search, "MOST_SCANNED", 500)

    for table, read, shape in (
        ("orders_fill", history.fills, HistoryFilters),
        ("orders_ledgerentry", history.entries, LedgerFilters),
    ):
        for strategy, expected, most in (("", 100, 250), ("nobody", 0, 550)):
            cursor = read(account, strategy, shape()).next
            before = rows_read(table)
            assert len(read(account, strategy, shape(cursor=cursor)).items) == expected
            assert rows_read(table) - before <= most
    for name, expected in (
        ({"tag": "rare"}, 2),
        ({"tag": "usual"}, 100),
        ({"key": "n1"}, 1),
        ({"client_order_id": "n1"}, 1),
    ):
        before = rows_read("orders_order")
        assert len(search.newest_ids(search.Filter((account.pk,), **name), None, 100)) == expected
        assert rows_read("orders_order") - before <= expected + 10, name


@pytest.mark.parametrize("size", [1, 30])
def test_a_batch_of_any_size_takes_the_same_few_statements(world, caller, size):
    world.place("buy", "0.01", "48000", strategy="s")  # The very first order makes its row.
    terms = NewOrder(strategy="s", **RESTING).terms
    decisions = [Decision("s", terms, caller.actor, idempotency_key=f"k{n}") for n in range(size)]
    requests, results = [trading._Request(caller, each, "") for each in decisions], []
    count = statements(lambda: results.extend(trading._place_all(caller.account_id, requests)))
    assert [status for status, _ in results] == [201] * size
    assert count <= 11
