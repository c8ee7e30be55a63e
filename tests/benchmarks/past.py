"""A long past for an account: a few real orders, copied with their logs and fills.

The copies pass `verify`. They lack only the venue's raw messages.
"""

import psycopg

from tests.benchmarks.load import SMALL
from tests.support.bots import MARKET
from tests.support.incidents import PAST

DAYS, STRATEGIES, RARE, BATCH = 100, 7, 20, 50_000
ROOM = 2_000_000  # Of order ids, kept free below the real ones. Each has 10 for entries and fills.
TABLES = ("orders_order", "orders_logentry", "orders_fill")
_COPIES = """(
    SELECT n, (ARRAY{models})[1 + mod(n, {kinds})] AS model,
        interval '1 hour' + interval '{days} days' * (1 - n / {count}.0) AS age,
        CASE WHEN n <= {rare} THEN 'rare' ELSE 'strategy-' || mod(n, {strategies}) END AS owner
    FROM generate_series({first}, {last}) n
) copies"""
_DATA = """data || CASE WHEN data ? 'strategy' THEN jsonb_build_object('strategy', owner)
    WHEN data ? 'venue_order_id' THEN jsonb_build_object('venue_order_id', 'old-' || n)
    ELSE '{}' END"""
_CHANGED = {
    "orders_order": {
        "id": "n",
        "strategy": "owner",
        "client_order_id": "md5(n::text)",
        "venue_order_id": "'old-' || n",
    },
    "orders_logentry": {"id": "10 * n + place", "order_id": "n", "data": _DATA, "raw": "NULL"},
    "orders_fill": {"id": "n", "order_id": "n", "trade_id": "'trade-' || n"},
}
_LINE = "account_id, symbol, kind, asset, amount, value, cost, realized, realized_value, slippage"
_LEDGER = f"""
    INSERT INTO orders_ledgerentry ({_LINE}, strategy, time, fill_id)
    SELECT {_LINE}, owner, time - age, n FROM {{copies}} JOIN (
        SELECT entry.*, order_id FROM orders_ledgerentry entry
        JOIN orders_fill fill ON fill.id = fill_id WHERE fill_id > {ROOM} AND entry.id < 100
    ) real ON order_id = model ORDER BY n, real.id
"""
_OPENED_LONG_AGO = f"""
    UPDATE orders_account SET opened_at = opened_at - interval '{DAYS + 1} days';
    UPDATE orders_ledgerentry SET time = time - interval '{DAYS + 1} days' WHERE kind = 'opening';
    DELETE FROM orders_ledgertotal;
    INSERT INTO orders_price (account_id, asset, price, at, confirmed_at)
    SELECT 1, asset, price, at, at
    FROM (SELECT DISTINCT ON (asset) asset, price FROM orders_price) known,
        generate_series(now() - interval '{DAYS + 2} days', now() - interval '1 hour', '1 hour') at
"""
_STRATEGY = """
    INSERT INTO orders_strategy (account_id, name, folded_name, has_traded) VALUES (1, %s, %s, true)
"""
_UNSHIFTED = ("send_by", "deadline")  # The log has these as text.
# The venue never saw the copies, so an entry takes back what they did to the balances.
_BOOKS = """
from django.db import transaction
from orders.ledger import reports
from orders.models import Account, Fill, LedgerEntry
from orders.store import ledger_queries, positions, posting, statements
account = Account.objects.get()
moved = statements.query(
    "SELECT asset, -sum(amount::numeric) FROM orders_fill, jsonb_each_text(movements) "
    "AS t(asset, amount) WHERE id <= {count} GROUP BY 1"
)
movements = {{asset: str(amount) for asset, amount in moved}}
past = account.adjustments.create(key="past", kind="opening", movements=movements)
nothing = dict.fromkeys(["value", "cost", "realized", "realized_value", "slippage"], 0)
for asset, amount in moved:
    LedgerEntry.objects.create(
        account=account, kind="opening", asset=asset, amount=amount, adjustment=past, **nothing,
        time=account.opened_at - reports.INSTANT,
    )
while True:
    with transaction.atomic():
        if not ledger_queries.fold(account.pk):
            break
entered, last = reports.books_as_of(account).positions, Fill.objects.get(pk=1)
for strategy, symbol in set(account.orders.values_list("strategy", "symbol").distinct()):
    positions.rebuild(account, strategy, symbol, 0)
    if held := entered.get((strategy, symbol)):
        cost = account.positions.get(strategy=strategy, symbol=symbol).cost - held.cost
        posting.restate(account, account.instruments.get(symbol=symbol), strategy, cost, last)
"""


def bot_with_a_past(bench, count):
    for table, room in zip(TABLES, (ROOM, 10 * ROOM, ROOM), strict=True):
        bench.installation.sql(f"SELECT setval('{table}_id_seq', {room})")
    bot = bench.bot()
    models = _real_orders(bot)
    sizes = {"count": count, "days": DAYS, "strategies": STRATEGIES, "rare": RARE}
    with bench.installation.connect() as connection:
        connection.execute("SET session_replication_role = replica")  # No checks of foreign keys.
        for name in ("rare", *(f"strategy-{n}" for n in range(STRATEGIES))):
            connection.execute(_STRATEGY, (name, name))
        psycopg.ClientCursor(connection).execute(_OPENED_LONG_AGO)
        for first in range(1, count + 1, BATCH):
            span = {"first": first, "last": min(first + BATCH - 1, count)}
            copies = _COPIES.format(models=models, kinds=len(models), **sizes, **span)
            for table in TABLES:
                _copy(connection, table, copies)
            connection.execute(_LEDGER.format(copies=copies))
        connection.execute(
            f"CREATE TEMP VIEW past AS SELECT n, now() - interval '{DAYS} days' * "
            f"(1.01 - n * 10.0 / {count}) AS at FROM generate_series(1, {count // 10}) n"
        )
        psycopg.ClientCursor(connection).execute(PAST, {"account": 1})
        connection.execute("VACUUM ANALYZE")  # As autovacuum would have in all those days.
        connection.execute("CHECKPOINT")
    bench.shell.python(_BOOKS.format(count=count))
    return bot


def _real_orders(bot):
    """Four that filled, and one that was cancelled."""
    filled = [
        bot.place(**MARKET, symbol=symbol, side=side, quantity=quantity)
        for symbol in ("BTC/USDT", "ETH/USDT")
        for side, quantity in (("buy", "0.02"), ("sell", "0.01"))
    ]
    for order in filled:
        bot.wait_for(order, "FILLED", price_complete=True)
    cancelled = bot.wait_for(bot.cancel(bot.working(**SMALL)), "CANCELED")
    return [order["id"] for order in (*filled, cancelled)]


def _copy(connection, table, copies):
    values = {}
    for column in connection.execute(f"SELECT * FROM {table} LIMIT 0").description:
        shifted = column.type_display == "timestamptz" and column.name not in _UNSHIFTED
        values[column.name] = f"{column.name} - age" if shifted else column.name
    values |= _CHANGED[table]
    key = "id" if table == "orders_order" else "order_id"
    connection.execute(
        f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
        f"FROM {copies} JOIN (SELECT *, rank() OVER (PARTITION BY {key} ORDER BY id) - 1 AS place "
        f"FROM {table} WHERE {key} > {ROOM}) real ON real.{key} = model ORDER BY n, place"
    )
