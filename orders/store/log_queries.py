"""Reading the orders' logs and the audit trail, at a cost that does not grow with history."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import orjson

from orders.rules.events import Event, Kind, Source
from orders.store import statements

# Calling an enum takes ten times as long, which counts over millions of entries.
_KINDS = {each.value: each for each in Kind}
_SOURCES = {each.value: each for each in Source}


class News(NamedTuple):
    """A log entry that a bot should hear of, with its order."""

    id: int
    kind: str
    data: dict[str, Any]
    order_id: int
    state: str
    in_doubt: bool
    executed_quantity: Decimal
    recorded_at: datetime
    client_order_id: str
    strategy: str
    symbol: str
    side: str


class Logged(NamedTuple):
    event: Event
    version: int
    recorded_at: datetime


def last_entry_id(account_id: int) -> int:
    # With `account_id = ...`, the planner may walk the primary key through other accounts' entries.
    found = statements.query(
        "SELECT id FROM orders_logentry WHERE account_id BETWEEN %s AND %s "
        "ORDER BY account_id DESC, id DESC LIMIT 1",
        *(account_id, account_id),
    )
    return found[0][0] if found else 0


def news(account_id: int, after_id: int, last_id: int, limit: int) -> list[News]:
    found = statements.query(
        f"""SELECT {", ".join(News._fields)} FROM (
            SELECT * FROM orders_logentry
            WHERE (account_id, id) > (%s, %s) AND (account_id, id) <= (%s, %s) AND news
            ORDER BY account_id, id LIMIT %s
        ) entry, LATERAL (
            SELECT client_order_id, strategy, symbol, side FROM orders_order
            WHERE id = order_id LIMIT 1
        ) its_order ORDER BY id""",
        *(account_id, after_id, account_id, last_id, limit),
    )
    return [News(pk, kind, orjson.loads(data), *rest) for pk, kind, data, *rest in found]


def logs(first_order_id: int, last_order_id: int) -> dict[int, list[Logged]]:
    """By order, without the venue's raw messages."""
    found = defaultdict(list)
    for order_id, kind, source, data, venue_time, version, recorded_at in statements.prepared(
        "SELECT order_id, kind, source, data, venue_time, version, recorded_at "
        "FROM orders_logentry WHERE order_id BETWEEN %s AND %s ORDER BY order_id, id",
        *(first_order_id, last_order_id),
    ):
        event = Event(_KINDS[kind], _SOURCES[source], orjson.loads(data), venue_time)
        found[order_id].append(Logged(event, version, recorded_at))
    return found


def acknowledgement_milliseconds(latest_orders: int) -> dict[int, list[float]]:
    """By account: from sending each of its latest orders to the venue's first word on it."""
    times = defaultdict(list)
    for account_id, milliseconds in statements.query(
        """SELECT account.id, extract(epoch FROM first.recorded_at - attempted_at)::float * 1000
        FROM orders_account account, LATERAL (
            SELECT id, account_id, attempted_at FROM orders_order WHERE account_id <= account.id
            ORDER BY account_id DESC, id DESC LIMIT %s
        ) latest, LATERAL (
            SELECT recorded_at FROM orders_logentry
            WHERE order_id = latest.id AND kind IN ('report', 'fill')
                AND recorded_at >= attempted_at
            ORDER BY recorded_at LIMIT 1
        ) first WHERE account_id = account.id ORDER BY latest.id""",
        latest_orders,
    ):
        times[account_id].append(milliseconds)
    return times


def distinct_in_audit_trail(column: Literal["actor", "action"], limit: int) -> list[str]:
    """Hops through the column's index from value to value, where DISTINCT would read all of it."""
    found = statements.query(
        f"""WITH RECURSIVE hops AS (
            SELECT min({column}) AS value FROM orders_auditentry
            UNION ALL
            SELECT (SELECT min({column}) FROM orders_auditentry WHERE {column} > value)
            FROM hops WHERE value IS NOT NULL
        ) SELECT value FROM hops WHERE value IS NOT NULL LIMIT %s""",
        limit,
    )
    return [value for (value,) in found]
