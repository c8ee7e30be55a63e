"""Sums over live and recent orders, for the gate, the limits and the Positions page."""

from collections import Counter
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from orders.store import statements
from orders.store.conditions import COUNTS, IS_OPEN, UNBOOKED

_CLOSES_ITS_STRATEGY = "(bound_to_position OR (reduce_only AND origin = 'bot'))"
_FOLLOWS_A_FILL = f"""EXISTS (
    SELECT FROM orders_order older
    WHERE older.account_id = orders_order.account_id AND older.{IS_OPEN}
        AND older.id < orders_order.id
        AND older.strategy = orders_order.strategy AND older.symbol = orders_order.symbol
        AND (older.type = 'market' OR older.time_in_force IN ('IOC', 'FOK')
            OR older.signal_time = orders_order.signal_time)
)"""


class Pending(NamedTuple):
    """Live orders. Those that are unsent, in doubt or being cancelled count in full."""

    strategy: str
    symbol: str
    side: str
    is_exit: bool  # Of its strategy's position.
    orders: int
    quantity: Decimal


class Unbooked(NamedTuple):
    """What live orders on one side may yet add to a position, by how far they have got."""

    account_id: int
    strategy: str
    symbol: str
    side: str
    on_order: Decimal
    unsure: Decimal  # May have executed already, without our books showing it.
    sent: Decimal  # All of this is unsure while the feed is not live.


class Unacknowledged(NamedTuple):
    first_id: int
    is_stuck: bool  # One of them is in doubt or held, so no answer is on its way.
    follows_a_fill: bool  # An older order of the strategy in the symbol may be about to fill.


class Likeness(NamedTuple):
    """Orders that are equal in these are identical, for the throttle."""

    strategy: str
    symbol: str
    side: str
    quantity: Decimal
    price: Decimal | None
    stop_price: Decimal | None


def pending(account_id: int) -> list[Pending]:
    """A running amend counts for what its replacement may add."""
    found = statements.prepared(
        f"""
        SELECT strategy, symbol, side, {_CLOSES_ITS_STRATEGY}, count(*), sum({UNBOOKED})
        FROM orders_order WHERE account_id = %s AND {IS_OPEN} AND NOT awaits_sizing AND {COUNTS}
        GROUP BY 1, 2, 3, 4
        UNION ALL
        SELECT strategy, symbol, side, false, 0, {UNBOOKED} FROM orders_order
        WHERE account_id = %s AND next_query_at IS NOT NULL AND NOT {IS_OPEN}
        UNION ALL
        SELECT strategy, symbol, side, {_CLOSES_ITS_STRATEGY}, (NOT {IS_OPEN})::int, greatest(
            total - CASE WHEN {IS_OPEN} THEN original.quantity ELSE executed_quantity END, 0
        )
        FROM orders_amend amend JOIN orders_order original ON original.id = order_id
        WHERE amend.account_id = %s AND result = 'running'
        """,
        *[account_id] * 3,
    )
    return [Pending(*row) for row in found]


def fills_on_their_way(account_id: int, symbol: str) -> dict[str, Decimal]:
    """By strategy and signed: reported as executed, but not booked yet. An open exit's are left
    out, since they count in its own size."""
    found = statements.prepared(
        f"""
        SELECT strategy, sum((executed_quantity - booked_quantity)
            * CASE side WHEN 'buy' THEN 1 ELSE -1 END)
        FROM orders_order WHERE account_id = %s AND next_query_at IS NOT NULL AND symbol = %s
            AND executed_quantity > booked_quantity
            AND NOT ({IS_OPEN} AND (reduce_only OR bound_to_position))
        GROUP BY 1
        """,
        *(account_id, symbol),
    )
    return dict(found)


def unbooked() -> list[Unbooked]:
    found = statements.query(
        f"""
        SELECT account_id, strategy, symbol, side, sum(rest),
            sum(CASE WHEN in_doubt OR attempt_open OR earlier_attempt_open
                OR state = 'CANCEL_REQUESTED' THEN rest ELSE reported END),
            sum(CASE WHEN attempts > 0 OR venue_order_id <> '' THEN rest ELSE 0 END)
        FROM (
            SELECT *, {UNBOOKED} AS rest,
                greatest(executed_quantity - booked_quantity, 0) AS reported
            FROM orders_order WHERE ({IS_OPEN} OR next_query_at IS NOT NULL) AND {COUNTS}
        ) live GROUP BY 1, 2, 3, 4
        """
    )
    return [Unbooked(*row) for row in found]


def unacknowledged(
    account_id: int, minding_fills: bool
) -> dict[tuple[str, str, str], Unacknowledged]:
    """Orders that the venue has not named yet, by strategy, symbol and side."""
    found = statements.prepared(
        f"""
        SELECT strategy, symbol, side, min(id), bool_or(in_doubt OR held_reason <> ''),
            {f"bool_or({_FOLLOWS_A_FILL})" if minding_fills else "false"}
        FROM orders_order
        WHERE account_id = %s AND (due_at IS NOT NULL OR next_query_at IS NOT NULL)
            AND {IS_OPEN} AND venue_order_id = '' AND NOT doubt_accepted
        GROUP BY 1, 2, 3
        """,
        account_id,
    )
    return {row[:3]: Unacknowledged(*row[3:]) for row in found}


def stops_on_the_move(account_id: int) -> int:
    """Those whose cancel has gone out, and whose replacement is still to come."""
    return statements.prepared(
        "SELECT count(*) FROM orders_amend amend JOIN orders_order stop ON stop.id = order_id "
        "WHERE amend.account_id = %s AND result = 'running' "
        "AND stop.stop_price IS NOT NULL AND cancel_attempts > 0",
        account_id,
    )[0][0]


def placed_by_strategy(account_id: int, since: datetime, until: datetime) -> Counter[str]:
    found = _count_placed("strategy", account_id, since, until)
    return Counter({strategy: count for count, strategy in found})


def placed_by_likeness(account_id: int, since: datetime, until: datetime) -> Counter[Likeness]:
    found = _count_placed(", ".join(Likeness._fields), account_id, since, until)
    return Counter({Likeness(*likeness): count for count, *likeness in found})


def _count_placed(columns: str, account_id: int, since: datetime, until: datetime) -> list[tuple]:
    return statements.prepared(
        f"SELECT count(*), {columns} FROM orders_order WHERE account_id = %s "
        f"AND created_at > %s AND created_at < %s AND origin IN ('bot', 'operator') "
        f"GROUP BY {columns}",
        *(account_id, since, until),
    )
