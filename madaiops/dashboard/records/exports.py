"""Orders, fills and the audit trail as CSV, a batch at a time.

PostgreSQL writes the text, so an export takes little from the process that also takes orders.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import connection
from django.db.models import Max, QuerySet

from madaiops.dashboard.blotter.filters import FilterForm, filter_of
from madaiops.dashboard.records.trail import TrailForm
from orders import audit, search
from orders.audit import Actor
from orders.errors import Invalid
from orders.models.orders import AVERAGE_DECIMALS

BATCH = 2000
UTF8_MARK = "\ufeff"  # Without it, Excel reads the file in a local encoding.

# What a spreadsheet would run, also where it splits cells at semicolons or tabs.
_FORMULA = r"""(^|[;\t\r\n])([\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])"""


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


_ORDERS = "orders_order o JOIN orders_account a ON a.id = o.account_id"
_OF_ORDER = {
    "account": _text("a.name"),
    **{name: _text(f"o.{name}") for name in ("strategy", "symbol", "side")},
    **{name: _text(f"o.{name}") for name in ("client_order_id", "venue_order_id")},
}
TABLES = {
    "orders": Table(
        {
            "id": "o.id",
            "created_at": _time("o.created_at"),
            **_OF_ORDER,
            **{name: _text(name) for name in ("origin", "type", "time_in_force")},
            **{name: _amount(name) for name in ("quantity", "price", "stop_price")},
            **{name: _flag(name) for name in ("post_only", "reduce_only")},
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


class Export:
    """What matched when it began. No transaction stays open, so a slow reader holds up nothing."""

    def __init__(self, name: str, filters: Mapping[str, Any], actor: Actor) -> None:
        form = TrailForm(filters) if name == "audit" else FilterForm(filters)
        for field, problems in form.errors.items():
            raise Invalid(str(problems[0]), field=field)
        given = {field: str(each) for field, each in form.cleaned_data.items() if each}
        audit.record(actor, "exported", subject=name, filter=given)
        self.form, self.table = form, TABLES[name]
        self.matches: QuerySet[Any] = (
            form.entries() if isinstance(form, TrailForm) else form.orders()
        )
        self.newest = self.matches.model.objects.aggregate(id=Max("pk", default=0))["id"]
        self.done = 0

    @cached_property
    def total(self) -> int:
        return self.matches.filter(pk__lte=self.newest).count()

    def _ids_after(self, last: int) -> list[int]:
        if isinstance(self.form, FilterForm) and not self.form.cleaned_data["q"]:
            ids = search.oldest_ids(filter_of(**self.form.arguments()), last, BATCH)
        else:
            later = self.matches.filter(pk__gt=last).order_by("pk")
            ids = list(later.values_list("pk", flat=True)[:BATCH])
        return [each for each in ids if each <= self.newest]

    def chunks(self) -> Iterator[bytes]:
        columns, last = self.table.columns, 0
        yield f"{UTF8_MARK}{','.join(columns)}\n".encode()
        select = f"SELECT {', '.join(columns.values())} FROM {self.table.source}"
        while ids := self._ids_after(last):
            with (
                connection.cursor() as cursor,
                cursor.copy(f"COPY ({select}) TO STDOUT (FORMAT csv)", [ids]) as lines,
            ):
                chunk = b"".join(lines)
            last, self.done = ids[-1], self.done + len(ids)
            yield chunk
