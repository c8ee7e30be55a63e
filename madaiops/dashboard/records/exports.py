"""An export of what a filter matches, a batch at a time."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from django.db.models import Max, QuerySet

from madaiops.dashboard.blotter.filters import FilterForm, filter_of, span_of
from madaiops.dashboard.fields import read
from madaiops.dashboard.money.forms import LedgerForm, StatementForm
from madaiops.dashboard.records.trail import TrailForm
from madaiops.reporting.csv_files import LedgerFile, heading
from madaiops.reporting.statement import Statement, statement
from orders import audit
from orders.audit import Actor
from orders.models import Order
from orders.store import search
from orders.store.csv_tables import FILLS_BY_TIME, TABLES

BATCH = 2000


def export(name: str, filters: Mapping[str, Any], actor: Actor) -> Export | LedgerFile:
    if name != "ledger":
        return Export(name, filters, actor)
    chosen = read(LedgerForm(filters))
    _record(name, chosen, actor)
    span = span_of(*(str(chosen[end] or "") for end in ("since", "until")))
    return LedgerFile(chosen["account"], *span)


def export_statement(filters: Mapping[str, Any], actor: Actor) -> Statement:
    chosen = read(StatementForm(filters))
    made = statement(chosen["account"], chosen["since"], chosen["until"], chosen["currency"])
    _record("statement", chosen, actor)
    return made


def _record(name: str, chosen: Mapping[str, Any], actor: Actor) -> None:
    given = {field: str(each) for field, each in chosen.items() if each}
    audit.record(actor, "exported", subject=name, filter=given)


class Export:
    """What matched when it began. No transaction stays open, so a slow reader holds up nothing."""

    def __init__(self, name: str, filters: Mapping[str, Any], actor: Actor) -> None:
        form = TrailForm(filters) if name == "audit" else FilterForm(filters)
        _record(name, read(form), actor)
        self.table = TABLES[name]
        self.matches: QuerySet[Any]
        if isinstance(form, TrailForm):
            self.unit, self.matches = "entries", form.entries()
            self.batches = self._batches(self._ids_after)
        elif form.cleaned_data["q"]:
            named = search.named_by(form.cleaned_data["q"])
            self.unit, self.matches = "orders", Order.objects.filter(pk__in=named)
            self.batches = self._batches(self._ids_after)
        elif name == "fills" and (form.cleaned_data["since"] or form.cleaned_data["until"]):
            wanted, self.table = filter_of(**form.arguments()), FILLS_BY_TIME
            self.unit, self.matches = "fills", wanted.fills()
            self.batches = search.fill_batches(wanted, BATCH)
        else:
            wanted = filter_of(**form.arguments())
            self.unit, self.matches = "orders", wanted.queryset()
            self.batches = self._batches(lambda last: search.oldest_ids(wanted, last, BATCH))
        self.newest = self.matches.model.objects.aggregate(id=Max("pk", default=0))["id"]
        self.done = 0

    @cached_property
    def total(self) -> int:
        return self.matches.filter(pk__lte=self.newest).count()

    def _ids_after(self, last: int) -> list[int]:
        later = self.matches.filter(pk__gt=last).order_by("pk")
        return list(later.values_list("pk", flat=True)[:BATCH])

    def chunks(self) -> Iterator[bytes]:
        yield heading(self.table)
        for batch in self.batches:
            ids = [each for each in batch if each <= self.newest]
            chunk = self.table.lines(ids)
            self.done += len(ids)
            yield chunk

    def _batches(self, ids_after: Callable[[int], list[int]]) -> Iterator[list[int]]:
        last = 0
        while last < self.newest and (ids := ids_after(last)):
            yield ids
            last = ids[-1]
