"""Finding orders, fills and ledger entries at a cost that does not grow with history.

Open orders are few, and are filtered one by one. Closed ones are read newest first from each run
of an index that holds one account, strategy, symbol and state. Each scan has a start and a limit
but no other condition, which leaves the planner no way to walk the whole table.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from orders.errors import Invalid
from orders.models import Fill, LedgerEntry, Order, Strategy
from orders.rules.names import folded
from orders.rules.states import CLOSED_STATES
from orders.store import statements
from orders.store.conditions import IN_DOUBT, IS_CLOSED, IS_OPEN

LARGEST_ID = 2**63 - 1
MOST_MATCHES = 100
RECENT_ENTRIES = 500
MOST_SCANNED = 5000  # Fills or ledger entries, for one page.


# An account's ids rise with time, so a span of time is a span of ids.
_FIRST_SINCE = """(
    SELECT id FROM orders_order WHERE account_id = account.id AND created_at >= %s
    ORDER BY created_at, id LIMIT 1
)"""
_SPANS = f"""spans AS MATERIALIZED (
    SELECT id AS account_id, greatest(least({_FIRST_SINCE}, %s::bigint), %s) AS low,
        least({_FIRST_SINCE}, %s::bigint) AS high
    FROM orders_account account WHERE %s::bigint[] IS NULL OR id = ANY(%s::bigint[])
)"""
_RUNS = f"""runs AS (
    SELECT account_id, low, high, '' AS strategy, '' AS symbol, '' AS state FROM spans
    UNION ALL
    SELECT runs.account_id, low, high, strategy_, symbol_, state_ FROM runs, LATERAL (
        SELECT account_id, strategy, symbol, state FROM orders_order
        WHERE {IS_CLOSED} AND (account_id, strategy, symbol, state)
            > (runs.account_id, runs.strategy, runs.symbol, runs.state)
        ORDER BY account_id, strategy, symbol, state LIMIT 1
    ) next (account_, strategy_, symbol_, state_) WHERE account_ = runs.account_id
)"""


@dataclass(frozen=True)
class Filter:
    """What is left empty matches everything. A strategy matches in any case."""

    account_ids: tuple[int, ...] | None = None
    strategy: str = ""
    symbol: str = ""
    states: tuple[str, ...] = ()
    in_doubt: bool = False
    since: datetime | None = None
    until: datetime | None = None  # Not included.
    key: str = ""
    client_order_id: str = ""
    tag: str = ""

    def queryset(self) -> QuerySet[Order]:
        """For counting the matches. To read them, use `newest_ids` or `oldest_ids`."""
        spellings = Strategy.objects.filter(folded_name=folded(self.strategy)).values("name")
        wanted = {
            "account_id__in": self.account_ids,
            "strategy__in": spellings if self.strategy else None,
            "symbol": self.symbol or None,
            "state__in": self.states or None,
            "in_doubt": self.in_doubt or None,
            "created_at__gte": self.since,
            "created_at__lt": self.until,
            "idempotency_key": self.key or None,
            "client_order_id": self.client_order_id or None,
            "tag": self.tag or None,
        }
        return Order.objects.filter(**{k: v for k, v in wanted.items() if v is not None})

    def fills(self) -> QuerySet[Fill]:
        """For counting. The span of time is that of the trade, whenever its order was placed."""
        span = {"venue_time__gte": self.since, "venue_time__lt": self.until}
        traded = Fill.objects.filter(**{k: v for k, v in span.items() if v is not None})
        return traded.filter(order__in=self.at_any_time().queryset())

    def at_any_time(self) -> Filter:
        return replace(self, since=None, until=None)

    def kind_sql(self) -> tuple[str, list[Any]]:
        return _all_of(
            (
                "strategy IN (SELECT name FROM orders_strategy WHERE folded_name = %s)",
                folded(self.strategy) or None,
            ),
            ("symbol = %s", self.symbol or None),
            ("state = ANY(%s)", [str(state) for state in self.states] or None),
        )

    def sql(self) -> tuple[str, list[Any]]:
        kind, kind_values = self.kind_sql()
        rest, values = _all_of(
            ("account_id = ANY(%s::bigint[])", _listed(self.account_ids)),
            ("created_at >= %s", self.since),
            ("created_at < %s", self.until),
            ("in_doubt = %s", self.in_doubt or None),
            ("idempotency_key = %s", self.key or None),
            ("client_order_id = %s", self.client_order_id or None),
            ("tag = %s", self.tag or None),
        )
        return f"{kind} AND {rest}", [*kind_values, *values]


def _listed(ids: tuple[int, ...] | None) -> list[int] | None:
    return None if ids is None else list(ids)


def _all_of(*conditions: tuple[str, Any]) -> tuple[str, list[Any]]:
    given = [(sql, value) for sql, value in conditions if value is not None]
    return " AND ".join(["true", *(sql for sql, _ in given)]), [value for _, value in given]


def _ids(sql: str, *params: Any) -> list[int]:
    return [order_id for (order_id,) in statements.query(sql, *params)]


def newest_ids(wanted: Filter, before: int | None, limit: int) -> list[int]:
    # Open first: an order that closes in between is then found twice rather than never.
    found = {*open_ids(wanted, before, limit), *closed_ids(wanted, before, limit)}
    return sorted(found, reverse=True)[:limit]


def oldest_ids(wanted: Filter, after: int, limit: int) -> list[int]:
    page = (wanted, after + 1, LARGEST_ID, limit, "ASC")
    return sorted({*_open(*page), *_closed(*page)})[:limit]


def open_ids(wanted: Filter, before: int | None, limit: int) -> list[int]:
    """Newest first. When asked for those in doubt, closed ones too."""
    return _open(wanted, 0, before or LARGEST_ID, limit, "DESC")


def _open(wanted: Filter, low: int, high: int, limit: int, way: str) -> list[int]:
    where, values = wanted.sql()
    return _ids(
        "WITH few AS MATERIALIZED (SELECT id, account_id, strategy, symbol, state, in_doubt, "
        "created_at, idempotency_key, client_order_id, tag "
        f"FROM orders_order WHERE {IN_DOUBT if wanted.in_doubt else IS_OPEN}) "
        f"SELECT id FROM few WHERE {where} AND id >= %s AND id < %s ORDER BY id {way} LIMIT %s",
        *(*values, low, high, limit),
    )


def closed_ids(wanted: Filter, before: int | None, limit: int) -> list[int]:
    """Newest first."""
    return _closed(wanted, 0, before or LARGEST_ID, limit, "DESC")


def _closed(wanted: Filter, low: int, high: int, limit: int, way: str) -> list[int]:
    if wanted.in_doubt or (wanted.states and set(wanted.states).isdisjoint(CLOSED_STATES)):
        return []
    if wanted.key or wanted.client_order_id or wanted.tag:
        return _closed_by_name(wanted, low, high, limit, way)
    if wanted == Filter():
        first = f"{IS_CLOSED} AND id >= %s AND id < %s ORDER BY id {way} LIMIT %s"
        return _ids(f"SELECT id FROM orders_order WHERE {first}", low, high, limit)
    kind, values = wanted.kind_sql()
    source, key = "spans", ["account_id"]
    if values:
        source = f"(SELECT * FROM runs WHERE state <> '' AND {kind})"
        key += ["strategy", "symbol", "state"]
    ours, theirs = ", ".join(key), ", ".join(f"run.{name}" for name in key)
    start = f"< ({theirs}, run.high)" if way == "DESC" else f">= ({theirs}, run.low)"
    return _ids(
        f"""WITH RECURSIVE {_SPANS}, {_RUNS}
        SELECT id FROM {source} run, LATERAL (
            SELECT id, ({ours}) = ({theirs}) AS belongs FROM orders_order
            WHERE {IS_CLOSED} AND ({ours}, id) {start}
            ORDER BY {f" {way}, ".join(key)} {way}, id {way} LIMIT %s
        ) first WHERE belongs AND id >= low AND id < high ORDER BY id {way} LIMIT %s""",
        *_span_values(wanted, low, high),
        *values,
        limit,
        limit,
    )


def _closed_by_name(wanted: Filter, low: int, high: int, limit: int, way: str) -> list[int]:
    """Each of those names has an index of its own."""
    where, values = wanted.sql()
    return _ids(
        f"""WITH {_SPANS} SELECT id FROM spans, LATERAL (
            SELECT id FROM orders_order
            WHERE account_id = spans.account_id AND id >= low AND id < high
                AND {IS_CLOSED} AND {where}
            ORDER BY id {way} LIMIT %s
        ) first ORDER BY id {way} LIMIT %s""",
        *(*_span_values(wanted, low, high), *values, limit, limit),
    )


def _span_values(wanted: Filter, low: int, high: int) -> list[Any]:
    accounts = _listed(wanted.account_ids)
    since = [wanted.since, LARGEST_ID if wanted.since else 0]
    return [*since, low, wanted.until, high, accounts, accounts]


def just_closed_ids(wanted: Filter, limit: int) -> list[int]:
    """Closed orders that the latest log entries are about, however long ago they were placed."""
    where, values = wanted.sql()
    return _ids(
        f"""SELECT id FROM (
            SELECT DISTINCT order_id
            FROM (SELECT order_id FROM orders_logentry ORDER BY id DESC LIMIT %s) entries
        ) latest, LATERAL (SELECT * FROM orders_order WHERE id = order_id LIMIT 1) found
        WHERE {IS_CLOSED} AND {where} ORDER BY updated_at DESC, id DESC LIMIT %s""",
        RECENT_ENTRIES,
        *values,
        limit,
    )


def fill_batches(wanted: Filter, size: int) -> Iterator[list[int]]:
    """The ids of `wanted.fills()`, in the order of trading.

    Each statement reads the next `size` fills of the span, however few of them match, so that none
    takes long. A batch may therefore be empty.
    """
    of_order, values = wanted.at_any_time().sql()
    accounts = _listed(wanted.account_ids)
    last_time, last_id = wanted.since or datetime.min.replace(tzinfo=UTC), 0
    until = wanted.until or datetime.max.replace(tzinfo=UTC)
    while found := statements.query(
        f"""SELECT venue_time, id, (SELECT {of_order} FROM orders_order WHERE id = order_id)
        FROM (
            SELECT fill.* FROM orders_account account, LATERAL (
                SELECT venue_time, id, order_id FROM orders_fill
                WHERE account_id = account.id AND venue_time >= %s AND venue_time < %s
                    AND (venue_time > %s OR id > %s)
                ORDER BY venue_time, id LIMIT %s
            ) fill WHERE %s::bigint[] IS NULL OR account.id = ANY(%s::bigint[])
            ORDER BY venue_time, fill.id LIMIT %s
        ) batch ORDER BY venue_time, id""",
        *values,
        *(last_time, until, last_time, last_id, size),
        *(accounts, accounts, size),
    ):
        yield [fill_id for _, fill_id, matches in found if matches]
        last_time, last_id, _ = found[-1]


@dataclass(frozen=True)
class Stretch:
    """One page's part of an account's history, which is read newest first."""

    account_id: int
    since: datetime | None
    until: datetime | None  # Not included.
    cursor: int | None  # The last row that the page before has looked at.
    limit: int


class Found(NamedTuple):
    ids: list[int]
    cursor: int | None  # None at the end. A page that has few matches can be short before that.


def newest_fills(stretch: Stretch, of_orders: Filter) -> Found:
    where, values = of_orders.sql()
    matches = f"(SELECT {where} FROM orders_order WHERE id = order_id)" if values else "true"
    return _scan(Fill._meta.db_table, "venue_time", stretch, matches, values)


def newest_entries(
    stretch: Stretch, strategy: str, symbol: str, kind: str, assets: list[str]
) -> Found:
    """Those that move something. Others only correct a position's cost."""
    where, values = _all_of(
        ("strategy = %s", strategy or None),
        ("symbol = %s", symbol or None),
        ("kind = %s", kind or None),
        ("upper(asset) = ANY(%s)", [each.upper() for each in assets] or None),
    )
    return _scan(LedgerEntry._meta.db_table, "time", stretch, f"amount <> 0 AND {where}", values)


def _scan(table: str, time: str, stretch: Stretch, matches: str, values: list[Any]) -> Found:
    """Reads rows until the page is full, or `MOST_SCANNED` have been looked at."""
    before = stretch.until or datetime.max.replace(tzinfo=UTC), 0
    if stretch.cursor is not None:
        last = statements.query(
            f"SELECT {time}, id FROM {table} WHERE id = %s AND account_id = %s",
            *(stretch.cursor, stretch.account_id),
        )
        if not last:
            raise Invalid("must be the `next` of the page before", field="cursor")
        before = min(before, last[0])
    newest_first = f"ORDER BY {time} DESC, id DESC"
    rows = statements.query(
        f"""SELECT id, matches, place FROM (
            SELECT id, {time}, {matches} AS matches, row_number() OVER ({newest_first}) AS place
            FROM {table} WHERE account_id = %s AND {time} >= %s AND ({time}, id) < (%s, %s)
            {newest_first} LIMIT {MOST_SCANNED}
        ) scanned WHERE matches OR place = {MOST_SCANNED} {newest_first} LIMIT %s""",
        *(*values, stretch.account_id, stretch.since or datetime.min.replace(tzinfo=UTC)),
        *(*before, stretch.limit + 1),
    )
    page = rows[: stretch.limit]
    has_more = len(rows) > stretch.limit or any(place == MOST_SCANNED for *_, place in page)
    return Found([pk for pk, matched, _ in page if matched], page[-1][0] if has_more else None)


def named_by(text: str) -> list[int]:
    """Orders with this id of ours, the venue's, the caller's or one of their trades'."""
    if not text:
        return []
    named = (
        Q(client_order_id__in={text, text.lower()})
        | Q(venue_order_id=text)
        | Q(idempotency_key=text)
    )
    if (number := text.removeprefix("#")).isdecimal() and len(number) < len(str(LARGEST_ID)):
        named |= Q(pk=int(number))
    traded = Fill.objects.filter(trade_id=text).order_by().values_list("order_id", flat=True)
    found = {*Order.objects.filter(named).values_list("pk", flat=True), *traded}
    return sorted(found, reverse=True)[:MOST_MATCHES]
