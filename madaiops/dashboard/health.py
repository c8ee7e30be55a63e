"""How each account's link to its venue is doing, and what that venue promises."""

from datetime import datetime, timedelta
from statistics import median
from typing import Any

from django.db.models import Count, F, OuterRef, Subquery
from django.db.models.functions import Extract, Floor
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard import plots
from madaiops.dashboard.live import region
from madaiops.dashboard.shell import FEED_TONES
from orders.models import Account
from orders.store import log_queries
from reconciliation.models import Finding, Pass
from reconciliation.status import statuses
from venues.capabilities import DuplicateRule, VenueCapabilities

ORDERS_PLOTTED = 60
HOURS_PLOTTED = 24

_DUPLICATES = {
    DuplicateRule.REFUSED_FOR_GOOD: "It refuses a used order id for good.",
    DuplicateRule.REFUSED_WHILE_OPEN: "It refuses a used order id only while that order is open.",
    DuplicateRule.UNDOCUMENTED: "It does not say what it does with a used order id.",
    DuplicateRule.NO_CLIENT_ID: "It takes no id of ours, so orders are matched by their terms.",
}


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "trading/health.html")


@region("trading/health_of_accounts.html")
def health() -> dict[str, Any]:
    everything = statuses()
    times = log_queries.acknowledgement_milliseconds(ORDERS_PLOTTED)
    healed = _healed_by_hour([status.account.pk for status in everything], timezone.now())
    newest = Pass.objects.filter(account=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    last_ids = Account.objects.order_by().values_list(Subquery(newest))
    passes = {each.account_id: each for each in Pass.objects.filter(pk__in=last_ids)}
    return {
        "accounts": [
            {
                "status": status,
                "tone": FEED_TONES[status.feed],
                "pass": passes.get(status.account.pk),
                "blocked": (status.sync.blocked_until or status.now) > status.now,
                "offset_ms": _milliseconds(status.sync.clock_offset_seconds),
                "acknowledgements": _acknowledgement_plot(times[status.account.pk]),
                "healed": _healed_plot(healed[status.account.pk]),
                "guarantees": guarantees(status.account.capabilities),
            }
            for status in everything
        ],
    }


def _milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)


def _healed_by_hour(account_ids: list[int], now: datetime) -> dict[int, list[int]]:
    start = now - timedelta(hours=HOURS_PLOTTED)
    counts = {account_id: [0] * HOURS_PLOTTED for account_id in account_ids}
    healed = Finding.objects.filter(
        account__in=account_ids, kind=Finding.Kind.HEALED, found_at__gte=start
    )
    hours = Floor(Extract(F("found_at") - start, "epoch") / 3600)
    for account_id, hour, count in healed.values_list("account", hours).annotate(Count("pk")):
        counts[account_id][min(int(hour), HOURS_PLOTTED - 1)] += count
    return counts


def _acknowledgement_plot(times: list[float]) -> plots.Plot:
    label = "No order has been acknowledged lately."
    if times:
        label = f"Last {len(times)}: median {median(times):,.0f} ms, slowest {max(times):,.0f} ms"
    return plots.bars(times, ORDERS_PLOTTED, label)


def _healed_plot(counts: list[int]) -> plots.Plot:
    label = f"{sum(counts) or 'None'} in {HOURS_PLOTTED} h"
    return plots.bars(counts, HOURS_PLOTTED, label)


def _reduce_only(capabilities: VenueCapabilities) -> str:
    if capabilities.enforces_reduce_only:
        return "It enforces reduce-only itself."
    if capabilities.perpetuals and capabilities.perpetuals.enforces_reduce_only:
        return "It enforces reduce-only itself on perpetuals. On spot, MadaiOps does."
    return "Reduce-only is enforced by MadaiOps, not by the venue."


def guarantees(capabilities: VenueCapabilities) -> list[str]:
    rule = capabilities.duplicate_rule
    if rule == DuplicateRule.REFUSED_FOR_GOOD:
        lost = "A lost order is sent again under the same id."
    elif capabilities.can_prove_absence:
        lost = "A lost order is sent again only once its request has expired and it is not there."
    else:
        lost = "An order that cannot be found is never sent again unless an operator says so."
    stops = "A stop's request does not expire, so only an operator sends a lost stop again."
    forgets = "It forgets an order that ends unfilled, so such an end is inferred from its absence."
    return [
        _DUPLICATES[rule],
        "It refuses a request that arrives after its signed deadline."
        if capabilities.requests_expire
        else "Requests do not expire, so a late one can still execute.",
        lost,
        *([] if capabilities.stops_expire else [stops]),
        "Fills come over a stream, and are checked over REST.",
        _reduce_only(capabilities),
        *([forgets] if capabilities.forgets_unfilled_orders else []),
    ]
