"""What is in sight on every page."""

from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse

from madaiops.access.roles import Role, requires
from madaiops.dashboard.live import region
from orders import search
from orders.models import Pause
from reconciliation.models import Alert
from reconciliation.rules.feed import Feed
from reconciliation.status import Status, statuses

FEED_TONES = {Feed.LIVE: "ok", Feed.RECONNECTING: "warn", Feed.VERIFYING: "warn", Feed.STALE: "bad"}


@region("shell/status.html", topics=["status", "alerts", "orders"])
def status(can_act: bool) -> dict[str, Any]:
    everything = statuses()
    watched = [each for each in everything if each.account.enabled]
    unsure = [each for each in watched if each.feed in (Feed.RECONNECTING, Feed.VERIFYING)]
    stale = [each for each in watched if each.feed == Feed.STALE]
    pauses = _alike_together(watched)
    doubts = search.count_in_doubt()
    alerts = Alert.objects.filter(acknowledged_at=None).aggregate(
        all=Count("pk"), critical=Count("pk", filter=Q(severity="critical"))
    )
    troubles = [
        stale and "stale",
        unsure and "verifying",
        pauses and "paused",
        doubts and f"{doubts} in doubt",
        alerts["all"] and f"{alerts['all']} unacknowledged",
    ]
    return {
        "accounts": [(each, FEED_TONES[each.feed]) for each in watched],
        "switched_off": len(everything) - len(watched),
        "unsure": unsure,
        "stale": stale,
        "pauses": pauses,
        "doubts": doubts,
        "alerts": alerts,
        "trouble": ", ".join(str(each) for each in troubles if each),
    }


def _alike_together(watched: list[Status]) -> list[tuple[Pause, list[str]]]:
    """Pausing everything is one banner, however many accounts there are."""
    groups: dict[tuple[str, ...], tuple[Pause, list[str]]] = {}
    for each in watched:
        for pause in each.pauses:
            likeness = (pause.actor, pause.reason, pause.strategy, f"{pause.created_at:%F %R}")
            groups.setdefault(likeness, (pause, []))[1].append(each.account.name)
    return list(groups.values())


@requires(Role.VIEWER)
def signed_in(request: HttpRequest) -> HttpResponse:
    """A page whose socket was refused asks here whether its login is the cause."""
    return HttpResponse(status=204)
