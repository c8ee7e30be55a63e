from typing import Any

from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from madaiops.access.models import User
from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.history import HistoryForm, page_of
from madaiops.dashboard.incidents.acknowledging import acknowledge_seen
from madaiops.dashboard.incidents.forms import AcknowledgeForm
from madaiops.dashboard.live import region
from madaiops.dashboard.submitting import read_or_404, serve
from madaiops.notifications.models import Channel
from orders.models import Order
from reconciliation.models import Alert, Finding

SHOWN = 100


@requires(Role.VIEWER, to_change=Role.OPERATOR)
def page(request: HttpRequest) -> HttpResponse:
    def acknowledge() -> str:
        given = read(AcknowledgeForm(request.POST))
        return acknowledge_seen(given["seen"], actor_of(request), given["note"])

    return serve(request, "incidents/alerts.html", {}, acknowledge)


@region("incidents/alerts.html#live", topics=["alerts"])
def needing_attention(user: User, typed: dict[str, str]) -> dict[str, Any]:
    found = list(most_urgent(_alerts())[: SHOWN + 1])
    breaks = Finding.objects.unresolved_breaks()
    doubts = Order.objects.in_doubt()
    return {
        "alerts": found[:SHOWN],
        "waiting": [
            f"{each.pk}:{each.revision}" for each in found[:SHOWN] if not each.acknowledged_at
        ],
        "failing_channels": Channel.objects.exclude(problem=""),
        "more": len(found) > SHOWN,
        "breaks": breaks.select_related("account").order_by("found_at")[:SHOWN],
        "doubts": doubts.select_related("account").order_by("doubt_since")[:SHOWN],
    }


@requires(Role.VIEWER)
@require_safe
def history(request: HttpRequest) -> HttpResponse:
    before = read_or_404(HistoryForm(request.GET))["before"] or 0
    return render(request, "incidents/alert_history.html", {"before": before})


@region("incidents/alert_history.html#live", topics=["alerts"])
def past_alerts(before: int) -> dict[str, Any]:
    return {"page": page_of(_alerts(), by="id", before=before)}


def most_urgent(among: QuerySet[Alert]) -> QuerySet[Alert]:
    unfinished = among.filter(Q(acknowledged_at=None) | Q(cleared_at=None))
    # No acknowledgement sorts first, and "critical" before "warning".
    return unfinished.order_by("-acknowledged_at", "severity", "-pk")


def _alerts() -> QuerySet[Alert]:
    first_breaks = Finding.objects.order_by("pk").only("alert", "kind")[:5]
    with_breaks = Prefetch("breaks", first_breaks, to_attr="first_breaks")
    return Alert.objects.select_related("account").prefetch_related(with_breaks)
