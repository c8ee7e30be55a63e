"""Reading brackets and their orders, on the way from an entry's fill to its stop."""

from collections.abc import Collection
from decimal import Decimal

from orders.models import Bracket, Order
from orders.store import statements
from orders.store.conditions import IS_OPEN

_THEIRS = "bracket_id = ANY(%s) AND bracket_id IS NOT NULL"


def live(account_id: int, symbol: str) -> list[Bracket]:
    where = "account_id = %s AND symbol = %s AND ended_at IS NULL ORDER BY id"
    return statements.load(Bracket, where, account_id, symbol)


def live_in_account(account_id: int) -> list[Bracket]:
    return statements.load(Bracket, "account_id = %s AND ended_at IS NULL ORDER BY id", account_id)


def by_ids(ids: Collection[int]) -> list[Bracket]:
    return statements.load(Bracket, "id = ANY(%s)", list(ids))


def symbols_to_look_at(account_id: int) -> list[str]:
    """Where a bracket waits for a price or for time to pass."""
    found = statements.prepared(
        "SELECT DISTINCT symbol FROM orders_bracket "
        "WHERE account_id = %s AND ended_at IS NULL AND (target_is_held OR is_behind)",
        account_id,
    )
    return [symbol for (symbol,) in found]


def symbols_with_a_resting_entry(account_id: int) -> list[str]:
    found = statements.prepared(
        f"SELECT DISTINCT symbol FROM orders_order WHERE account_id = %s AND {IS_OPEN} "
        "AND role = 'entry' AND venue_order_id <> '' ORDER BY 1",
        account_id,
    )
    return [symbol for (symbol,) in found]


def orders_that_matter(bracket_ids: Collection[int]) -> list[Order]:
    """The live ones, those that traded, and the last in each role. A trailed stop leaves more."""
    last = f"SELECT max(id) FROM orders_order WHERE {_THEIRS} GROUP BY bracket_id, role"
    where = f"{_THEIRS} AND ({IS_OPEN} OR amending OR executed_quantity > 0 OR id IN ({last}))"
    return statements.load(Order, f"{where} ORDER BY id", *[list(bracket_ids)] * 2)


def latest_in_each_role(bracket_ids: Collection[int]) -> dict[tuple[int, str], int]:
    """The orders' ids, by bracket and role."""
    sql = f"SELECT bracket_id, role, max(id) FROM orders_order WHERE {_THEIRS} GROUP BY 1, 2"
    return {row[:2]: row[2] for row in statements.prepared(sql, list(bracket_ids))}


def position_changes(order_ids: Collection[int]) -> dict[int, Decimal]:
    """By order: what its booked fills come to, after any fee in the coin."""
    sql = "SELECT order_id, sum(position_change) FROM orders_fill WHERE order_id = ANY(%s)"
    return dict(statements.prepared(f"{sql} GROUP BY 1", list(order_ids)))
