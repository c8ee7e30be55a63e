"""Loading orders. To change those that come back, pass them through `Journal.track`."""

from collections.abc import Collection
from datetime import datetime
from decimal import Decimal

from orders.models import Order
from orders.rules.terms import FEE_ALLOWANCE
from orders.store import statements
from orders.store.conditions import IS_MANAGED, IS_OPEN, UNSENT


def by_ids(account_id: int, ids: Collection[int]) -> list[Order]:
    return _load(account_id, "id = ANY(%s)", list(ids))


def by_id(account_id: int, order_id: int) -> list[Order]:
    return _load(account_id, "id = %s", order_id)


def by_client_ids(account_id: int, ids: Collection[str]) -> list[Order]:
    return _load(account_id, "client_order_id = ANY(%s)", list(ids))


def by_venue_ids(account_id: int, ids: Collection[str]) -> list[Order]:
    return _load(account_id, "venue_order_id = ANY(%s) AND venue_order_id <> ''", list(ids))


def by_either_name(account_id: int, client_ids: list[str], keys: list[str]) -> list[Order]:
    named = "ARRAY(SELECT id FROM orders_order WHERE account_id = %s AND {})"
    by_id = named.format("client_order_id = ANY(%s)")
    by_key = named.format("idempotency_key = ANY(%s) AND idempotency_key <> ''")
    where = f"id = ANY({by_id} || {by_key})"
    return statements.load(Order, where, account_id, client_ids, account_id, keys)


def due_orders(account_id: int, now: datetime, *, cancels: int, others: int) -> list[Order]:
    """The longest due for a submit worker. Cancels and exits are counted apart, so that they never
    wait behind a full queue."""
    queues = (
        "state = 'CANCEL_REQUESTED'",
        "state <> 'CANCEL_REQUESTED'",
        f"state = 'PENDING_NEW' AND (reduce_only OR bound_to_position) AND {IS_MANAGED}",
    )
    first_due = (
        f"ARRAY(SELECT id FROM orders_order WHERE account_id = %s AND due_at <= %s AND {queue} "
        "ORDER BY due_at, id LIMIT %s)"
        for queue in queues
    )
    return _load(
        account_id,
        f"id = ANY({' || '.join(first_due)}) ORDER BY due_at, id",
        *(account_id, now, cancels),
        *(account_id, now, others) * 2,
    )


def first_in_turn(account_id: int, now: datetime, no_budget: str, limit: int) -> list[Order]:
    """Of the unsent orders that are due, or held only with the reason `no_budget`.

    Exits come first, then plain orders within their strategy's position, then the rest. In each
    class the strategies take turns, in an order drawn anew each time: the budget may come one order
    at a time.
    """
    found = statements.prepared(
        f"""WITH waiting AS (
            SELECT unsent.id, strategy, CASE
                WHEN reduce_only OR bound_to_position THEN 0
                WHEN sum(unsent.quantity) FILTER (WHERE NOT (reduce_only OR bound_to_position))
                    OVER (PARTITION BY strategy, symbol, side ORDER BY unsent.id)
                    <= held.quantity * CASE side WHEN 'sell' THEN 1 + %s ELSE -1 END THEN 1
                ELSE 2 END AS class
            FROM orders_order unsent
                LEFT JOIN orders_position held USING (account_id, strategy, symbol)
            WHERE account_id = %s AND {UNSENT} AND (due_at <= %s OR held_reason = %s)
        )
        SELECT id FROM waiting
        ORDER BY class, row_number() OVER (PARTITION BY class, strategy ORDER BY id),
            md5(strategy || %s)
        LIMIT %s""",
        *(FEE_ALLOWANCE, account_id, now, no_budget, now.isoformat(), limit),
    )
    places = {order_id: place for place, (order_id,) in enumerate(found)}
    return sorted(by_ids(account_id, places), key=lambda order: places[order.pk])


def due_for_status_query(account_id: int, now: datetime, limit: int) -> list[Order]:
    due = "next_query_at <= %s AND next_query_at IS NOT NULL ORDER BY next_query_at, id LIMIT %s"
    return _load(account_id, due, now, limit)


def cancellable(account_id: int) -> list[Order]:
    """The open ones, then the closed ones whose replacement is still to be placed."""
    return [
        *_load(account_id, f"{IS_OPEN} ORDER BY id"),
        *_load(
            account_id, f"due_at IS NOT NULL AND amending AND NOT {IS_OPEN} ORDER BY due_at, id"
        ),
    ]


def managed(account_id: int, symbol: str) -> list[Order]:
    """The live exits, stops and orders for a target position."""
    return _load(account_id, f"symbol = %s AND {IS_MANAGED} ORDER BY id", symbol)


def unsettled(account_id: int, strategy: str, symbol: str) -> list[Order]:
    """Those that may still move the strategy's position."""
    closed_with_work = "(due_at IS NOT NULL OR next_query_at IS NOT NULL)"
    return _load(
        account_id,
        f"""id = ANY(
            ARRAY(SELECT id FROM orders_order WHERE account_id = %s AND {IS_OPEN})
            || ARRAY(SELECT id FROM orders_order WHERE account_id = %s AND {closed_with_work})
        ) AND strategy = %s AND symbol = %s ORDER BY id""",
        *(account_id, account_id, strategy, symbol),
    )


def executed_in_chain(order_id: int) -> Decimal:
    """By that order and all that it replaced. A stop that is trailed all day has thousands."""
    return statements.prepared(
        """WITH RECURSIVE chain AS (
            SELECT replaces_id, executed_quantity FROM orders_order WHERE id = %s
            UNION ALL SELECT earlier.replaces_id, earlier.executed_quantity
            FROM chain JOIN orders_order earlier ON earlier.id = chain.replaces_id
        ) SELECT sum(executed_quantity) FROM chain""",
        order_id,
    )[0][0]


def in_oco_group(account_id: int, group: str) -> list[Order]:
    return _load(account_id, "oco_group = %s AND oco_group <> '' ORDER BY id", group)


def row_versions(ids: Collection[int]) -> dict[int, str]:
    """PostgreSQL gives a row a new `xmin` at every write, so no kind of change can be missed."""
    sql = "SELECT id, xmin::text FROM orders_order WHERE id = ANY(%s::bigint[])"
    return dict(statements.prepared(sql, _array(ids)))


def of_any_account(ids: Collection[int]) -> list[Order]:
    return statements.load(Order, "id = ANY(%s::bigint[])", _array(ids))


def next_slice(after_id: int, size: int) -> list[Order]:
    return statements.load(Order, "id > %s ORDER BY id LIMIT %s", after_id, size)


def skip_ids(count: int) -> None:
    statements.query(
        "SELECT setval(name, nextval(name) + %s) "
        "FROM pg_get_serial_sequence('orders_order', 'id') AS name",
        count,
    )


def _load(account_id: int, where: str, *params: object) -> list[Order]:
    return statements.load(Order, f"account_id = %s AND {where}", account_id, *params)


def _array(ids: Collection[int]) -> str:
    """As text, since psycopg takes longer over a list of hundreds than the query does."""
    return "{" + ",".join(map(str, ids)) + "}"
