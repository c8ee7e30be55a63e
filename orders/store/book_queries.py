"""Reading fills, positions and balances, and noting the venue's side of those."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from decimal import Decimal

import orjson

from orders.models import Fill
from orders.models.base import amounts_from_json
from orders.store import statements
from venues.types import ZERO, Holdings

type Amounts = dict[str, Decimal]


def fills_of(order_ids: Collection[int]) -> list[Fill]:
    return statements.load(Fill, "order_id = ANY(%s) ORDER BY id", list(order_ids))


def trade_ids_of(order_ids: Collection[int]) -> list[tuple[int, str]]:
    sql = "SELECT order_id, trade_id FROM orders_fill WHERE order_id = ANY(%s)"
    return statements.prepared(sql, list(order_ids))


def position_sizes(account_id: int) -> dict[tuple[str, str], Decimal]:
    """By strategy and symbol."""
    sql = "SELECT strategy, symbol, quantity FROM orders_position WHERE account_id = %s"
    return {row[:2]: row[2] for row in statements.prepared(sql, account_id)}


def held_assets(account_id: int) -> set[str]:
    """Now or at some time."""
    sql = "SELECT asset FROM orders_balance WHERE account_id = %s"
    return {asset for (asset,) in statements.prepared(sql, account_id)}


def booked_balance(account_id: int, asset: str) -> Decimal:
    sql = "SELECT ours FROM orders_balance WHERE account_id = %s AND asset = %s"
    return next((ours for (ours,) in statements.prepared(sql, account_id, asset)), ZERO)


def balances_and_moves(
    account_id: int, since: datetime, booked_since: datetime
) -> tuple[Amounts, list[tuple[datetime, Amounts]]]:
    """Our totals, and what has moved them since, newest first. One statement makes them agree."""
    found = statements.query(
        """
        SELECT NULL::timestamptz, 0::bigint, jsonb_object_agg(asset, ours::text)
        FROM orders_balance WHERE account_id = %s
        UNION ALL
        SELECT venue_time, id, movements FROM orders_fill
        WHERE account_id = %s AND venue_time > %s AND booked_at >= %s
        UNION ALL
        SELECT venue_time, id, movements FROM orders_adjustment
        WHERE account_id = %s AND venue_time > %s AND booked_at >= %s
        ORDER BY 1 DESC NULLS FIRST, 2 DESC
        """,
        *(account_id, *(account_id, since, booked_since) * 2),
    )
    moves = [(time, amounts_from_json(orjson.loads(text or "{}"))) for time, _, text in found]
    return moves[0][1], moves[1:]


def sum_of_all_moves(account_id: int) -> Amounts:
    totals: Amounts = defaultdict(Decimal)
    for table in ("orders_fill", "orders_adjustment"):
        for asset, total in statements.query(
            f"SELECT asset, sum(amount::numeric) FROM {table}, "
            "jsonb_each_text(movements) AS t(asset, amount) WHERE account_id = %s GROUP BY asset",
            account_id,
        ):
            totals[asset] += total
    return totals


def store_venue_balances(account_id: int, assets: Collection[str], holdings: Holdings) -> None:
    statements.prepared(
        """
        INSERT INTO orders_balance (account_id, asset, ours, theirs, locked)
        SELECT %s, asset, 0, theirs, locked
        FROM unnest(%s::text[], %s::numeric[], %s::numeric[]) AS t(asset, theirs, locked)
        ON CONFLICT (account_id, asset)
        DO UPDATE SET theirs = excluded.theirs, locked = excluded.locked
        """,
        account_id,
        list(assets),
        [holdings.totals.get(asset, ZERO) for asset in assets],
        [holdings.locked.get(asset, ZERO) for asset in assets],
    )
