"""What our rows say the venue has. A pass reads these without a lock, to find what is news."""

from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from orders.store import statements
from orders.store.conditions import COUNTS, IS_OPEN

_NAMED = "account_id = %s AND venue_order_id = ANY(%s) AND venue_order_id <> ''"


class KnownOrder(NamedTuple):
    symbol: str
    venue_order_id: str
    state: str
    executed: Decimal
    reason: str
    in_doubt: bool


class RestingOrder(NamedTuple):
    symbol: str
    venue_order_id: str
    id: int
    created_at: datetime
    oco_group: str
    is_stop: bool


class Activity(NamedTuple):
    """Of one symbol's live orders, and those that have just had a fill."""

    symbol: str
    quantity: Decimal
    both_sides: bool
    unsettled: bool
    in_doubt: bool
    buying: Decimal  # What may still be booked.
    selling: Decimal
    lowest_price: Decimal | None
    highest_price: Decimal | None


def known_orders(account_id: int, venue_ids: Collection[str]) -> list[KnownOrder]:
    found = statements.query(
        "SELECT symbol, venue_order_id, state, executed_quantity, reason, in_doubt "
        f"FROM orders_order WHERE {_NAMED}",
        *(account_id, list(venue_ids)),
    )
    return [KnownOrder(*row) for row in found]


def known_trades(account_id: int, venue_ids: Collection[str]) -> set[tuple[str, str, str]]:
    """Each as its symbol, its order's id at the venue, and its trade id."""
    found = statements.query(
        f"""SELECT known.symbol, known.venue_order_id, trade_id
        FROM (SELECT id, symbol, venue_order_id FROM orders_order WHERE {_NAMED}) known
        JOIN orders_fill ON order_id = known.id""",
        *(account_id, list(venue_ids)),
    )
    return set(found)


def resting_orders(
    account_id: int, symbols: Collection[str], since: datetime
) -> list[RestingOrder]:
    """Open at the venue, with no change since then and no question about them."""
    found = statements.query(
        f"""SELECT symbol, venue_order_id, id, created_at, oco_group, stop_price IS NOT NULL
        FROM orders_order
        WHERE account_id = %s AND {IS_OPEN} AND venue_order_id <> '' AND symbol = ANY(%s)
            AND next_query_at IS NULL AND updated_at <= %s
        ORDER BY id""",
        *(account_id, list(symbols), since),
    )
    return [RestingOrder(*row) for row in found]


def funds_tied_up(account_id: int) -> list[tuple[str, str, Decimal]]:
    """By symbol and side: in the quote asset for buys, and in the base asset for sells."""
    return statements.query(
        f"""SELECT symbol, side, sum((quantity - executed_quantity)
            * CASE WHEN side = 'buy' THEN coalesce(price, stop_price, 0) ELSE 1 END)
        FROM orders_order WHERE account_id = %s AND {IS_OPEN} AND venue_order_id <> '' AND {COUNTS}
        GROUP BY 1, 2""",
        account_id,
    )


def activity_by_symbol(account_id: int, filled_since: datetime) -> list[Activity]:
    unbooked = f"(CASE WHEN {IS_OPEN} THEN quantity ELSE executed_quantity END - booked_quantity)"
    found = statements.query(
        f"""SELECT symbol, sum(quantity), count(DISTINCT side) > 1,
            bool_or(next_query_at IS NOT NULL), bool_or(in_doubt AND NOT doubt_accepted),
            sum({unbooked} * (side = 'buy')::int), sum({unbooked} * (side = 'sell')::int),
            min(coalesce(price, stop_price)), max(coalesce(price, stop_price))
        FROM orders_order WHERE id IN (
            SELECT id FROM orders_order WHERE account_id = %s AND {IS_OPEN}
                AND (venue_order_id <> '' OR next_query_at IS NOT NULL)
            UNION SELECT id FROM orders_order WHERE account_id = %s AND next_query_at IS NOT NULL
            UNION SELECT order_id FROM orders_fill WHERE account_id = %s AND venue_time > %s
        ) GROUP BY 1""",
        *(account_id, account_id, account_id, filled_since),
    )
    return [Activity(*row) for row in found]
