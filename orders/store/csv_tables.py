"""Orders, fills, the ledger and the audit trail as CSV.

PostgreSQL writes the text, so an export takes little from the process that also takes orders.
"""

import re
from dataclasses import dataclass

from django.db import connection

from orders.models.orders import AVERAGE_DECIMALS
from orders.rules.terms import MOST_DECIMALS

# What a spreadsheet would run, also where it splits cells at semicolons or tabs.
_FORMULA = r"""(^|[;\t\r\n])([\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])"""


def as_text(text: str) -> str:
    """For a cell that Python writes."""
    return re.sub(_FORMULA, r"\1'\2", text)


def _text(column: str) -> str:
    return rf"nullif(regexp_replace({column}, '{_FORMULA}', '\1''\2', 'g'), '')"


def _amount(column: str) -> str:
    return f"trim_scale({column})"


def _time(column: str) -> str:
    return f"""to_char({column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')"""


def _flag(column: str) -> str:
    return f"({column})::text"


@dataclass(frozen=True)
class Table:
    columns: dict[str, str]
    source: str  # Given a batch of the ids that the filter matches.

    def lines(self, ids: list[int]) -> bytes:
        select = f"SELECT {', '.join(self.columns.values())} FROM {self.source}"
        with (
            connection.cursor() as cursor,
            cursor.copy(f"COPY ({select}) TO STDOUT (FORMAT csv)", [ids]) as lines,
        ):
            return b"".join(lines)


_ORDERS = "orders_order o JOIN orders_account a ON a.id = o.account_id"
_OF_ORDER = {
    "account": _text("a.name"),
    **{name: _text(f"o.{name}") for name in ("strategy", "symbol", "side")},
    **{name: _text(f"o.{name}") for name in ("client_order_id", "venue_order_id")},
}
_OF_ENTRY = {
    "time": _time("e.time"),
    "account": _text("a.name"),
    **{name: _text(f"e.{name}") for name in ("kind", "strategy", "symbol", "asset")},
    "amount": _amount("e.amount"),
    "value": _amount(f"round(e.value, {MOST_DECIMALS})"),
    "currency": _text("a.currency"),
    "price": _amount("coalesce(f.price, j.price)"),
    "order_id": "f.order_id",
    "trade_id": _text("f.trade_id"),
    "note": _text("j.description"),
}
_ENTRIES = """orders_ledgerentry e JOIN orders_account a ON a.id = e.account_id
    LEFT JOIN LATERAL (SELECT * FROM orders_fill WHERE id = e.fill_id OFFSET 0) f ON true
    LEFT JOIN LATERAL (SELECT * FROM orders_adjustment WHERE id = e.adjustment_id OFFSET 0) j
    ON true WHERE e.id = ANY(%s) ORDER BY e.time, e.id"""
TABLES = {
    "orders": Table(
        {
            "id": "o.id",
            "created_at": _time("o.created_at"),
            **_OF_ORDER,
            **{name: _text(name) for name in ("origin", "type", "time_in_force")},
            **{name: _amount(name) for name in ("quantity", "price", "stop_price")},
            "post_only": _flag("post_only"),
            "reduce_only": _flag("reduce_only OR bound_to_position"),
            "state": "state",
            "in_doubt": _flag("in_doubt"),
            "reason": _text("reason"),
            "executed_quantity": _amount("executed_quantity"),
            "remaining_quantity": _amount("greatest(quantity - executed_quantity, 0)"),
            "average_price": _amount(
                f"round(round(booked_value, 40) / nullif(booked_quantity, 0), {AVERAGE_DECIMALS})"
            ),
            "price_complete": _flag("booked_quantity >= executed_quantity"),
            "idempotency_key": _text("idempotency_key"),
            "signal_time": _time("signal_time"),
            "sequence": "sequence",
            "replaces": "replaces_id",
            "replaced_by": "replaced_by_id",
            "confirmed_at": _time("confirmed_at"),
        },
        f"{_ORDERS} WHERE o.id = ANY(%s) ORDER BY o.id",
    ),
    "fills": Table(
        {
            "order_id": "o.id",
            "trade_id": _text("trade_id"),
            "venue_time": _time("venue_time"),
            **_OF_ORDER,
            **{name: _amount(f"f.{name}") for name in ("quantity", "price", "fee")},
            **{name: _text(name) for name in ("fee_asset", "reverses", "source")},
            "booked_at": _time("booked_at"),
        },
        # OFFSET keeps the planner from reading all fills for every batch.
        f"{_ORDERS}, LATERAL (SELECT * FROM orders_fill WHERE order_id = o.id OFFSET 0) f "
        "WHERE o.id = ANY(%s) ORDER BY o.id, f.id",
    ),
    "ledger": Table(_OF_ENTRY, _ENTRIES),
    "audit": Table(
        {
            "id": "e.id",
            "at": _time("at"),
            **{name: _text(name) for name in ("actor", "action")},
            "account": _text("a.name"),
            "subject": _text("subject"),
            "detail": _text("detail::text"),
        },
        "orders_auditentry e LEFT JOIN orders_account a ON a.id = e.account_id "
        "WHERE e.id = ANY(%s) ORDER BY e.id",
    ),
}

STATEMENT = Table({"section": "'entries'", **_OF_ENTRY}, _ENTRIES)

# With days, the batches are of fills, since a fill belongs to the day on which it traded.
FILLS_BY_TIME = Table(
    TABLES["fills"].columns,
    "orders_fill f, LATERAL (SELECT * FROM orders_order WHERE id = f.order_id OFFSET 0) o "
    "JOIN orders_account a ON a.id = o.account_id WHERE f.id = ANY(%s) ORDER BY f.venue_time, f.id",
)
