from itertools import chain, islice
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_GET, require_safe

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.money.forms import StatementForm, this_month
from madaiops.dashboard.records import downloads
from madaiops.dashboard.records.exports import export_statement
from madaiops.reporting.csv_files import statement_chunks
from madaiops.reporting.statement import MOVEMENTS, OTHER, Statement, heading_of, statement
from orders.errors import Invalid
from orders.models import Fill, LedgerEntry
from orders.rules.postings import EntryKind
from reconciliation.status import status_of

MOST_ENTRIES = 3000  # On the page. The CSV has them all.


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    given = this_month(request.GET)
    form = StatementForm(given if request.GET else None)
    form.initial = given.dict()
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        chosen = form.cleaned_data
        try:
            made = statement(*(chosen[name] for name in ("account", "since", "until", "currency")))
        except Invalid as invalid:
            form.add_error(invalid.field, invalid.cause)
        else:
            context |= {
                "statement": made,
                "account": made.account,
                "checked_at": status_of(made.account).reconciled_at,
                "period": made.period,
                "currency": made.period.currency,
                "movements": MOVEMENTS,
                "query": urlencode({name: chosen[name] for name in ("account", "since", "until")}),
                **_first_entries(made),
            }
    return render(request, "money/statement.html", context, status=400 if form.errors else 200)


def _first_entries(made: Statement) -> dict[str, Any]:
    """A trade is one line with its fee. Every other entry stands under its heading."""
    ids = list(islice(chain.from_iterable(made.entries.batches()), MOST_ENTRIES + 1))
    entries = LedgerEntry.objects.filter(pk__in=ids[:MOST_ENTRIES]).order_by("time", "pk")
    lists: dict[str, list[LedgerEntry]] = {"funding": [], "transfers": [], OTHER: []}
    fill_ids, last = set(), None
    for last in entries.select_related("adjustment"):
        if last.fill_id and last.kind in (EntryKind.FILL, EntryKind.FEE):
            fill_ids.add(last.fill_id)
        else:
            lists.get(heading_of(last.kind), lists[OTHER]).append(last)
    fills = Fill.objects.filter(pk__in=fill_ids).select_related("order")
    return {
        "fills": fills.order_by("venue_time", "pk"),
        "lists": lists,
        "cut_at": last.time if last and len(ids) > MOST_ENTRIES else None,
    }


@requires(Role.VIEWER)
@require_GET
def download(request: HttpRequest) -> HttpResponseBase:
    try:
        made = export_statement(request.GET, actor_of(request))
    except Invalid as invalid:
        return downloads.refusal(invalid)
    name = f"statement-{made.account}-{made.first_day}-{made.last_day}"
    return downloads.csv_file(name, statement_chunks(made))
