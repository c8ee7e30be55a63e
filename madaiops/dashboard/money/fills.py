"""Fills, newest first by the time of their trade."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard.blotter.filters import filter_of
from madaiops.dashboard.history import PAGE_SIZE
from madaiops.dashboard.live import region
from madaiops.dashboard.money.forms import FillsForm
from orders.models import Account, Fill
from orders.rules.names import folded
from orders.store import search

# No index leads from a strategy or a symbol to its fills, so one page looks through only so many.
MOST_SEARCHED = 1000


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    form = FillsForm(request.GET)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        given = {name: each for name, each in form.cleaned_data.items() if each}
        before = given.pop("before", None)
        context |= {"chosen": form.arguments(), "before": before, "query": urlencode(given)}
    return render(request, "money/fills.html", context, status=400 if form.errors else 200)


@region("money/fills.html#live", topics=["orders"], gap_seconds=0.5)
def table(chosen: dict[str, Any], before: int | None, query: str) -> dict[str, Any]:
    wanted = filter_of(**chosen)
    size = MOST_SEARCHED if wanted.strategy or wanted.symbol else PAGE_SIZE
    newest = _newest(wanted, before, size + 1)
    ids = [
        pk
        for _, pk, strategy, symbol in newest[:size]
        if wanted.symbol in ("", symbol) and folded(wanted.strategy) in ("", folded(strategy))
    ]
    older, searched_to = None, None
    if len(ids) > PAGE_SIZE:
        older = ids[PAGE_SIZE - 1]
    elif len(newest) > size:
        searched_to, older = newest[size - 1][:2]
    fills = Fill.objects.filter(pk__in=ids[:PAGE_SIZE]).select_related("order__account")
    return {
        "fills": list(fills.order_by("-venue_time", "-pk")),
        "page": {"older": older},
        "searched_to": searched_to if len(ids) < PAGE_SIZE else None,
    }


def _newest(wanted: search.Filter, before: int | None, size: int) -> list[tuple[Any, ...]]:
    """Account by account, so that each follows its index."""
    span = {"venue_time__gte": wanted.since, "venue_time__lt": wanted.until}
    fills = Fill.objects.filter(**{name: each for name, each in span.items() if each})
    if before and (edge := Fill.objects.filter(pk=before).first()):
        fills = fills.filter(venue_time__lte=edge.venue_time)
        fills = fills.exclude(venue_time=edge.venue_time, pk__gte=before)
    rows = fills.order_by("-venue_time", "-pk").values_list(
        "venue_time", "pk", "order__strategy", "order__symbol"
    )
    accounts = wanted.account_ids or Account.objects.values_list("pk", flat=True)
    found = [row for each in accounts for row in rows.filter(account=each)[:size]]
    return sorted(found, reverse=True)[:size]
