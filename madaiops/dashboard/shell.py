"""What is in sight on every page."""

from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse

from madaiops.access.roles import Role, requires
from madaiops.dashboard.live import region
from madaiops.dashboard.manage import readiness
from madaiops.reporting.desk import at_their_loss_limit
from orders.models import Account, Order, Pause
from reconciliation.incidents.resuming import outdated_by
from reconciliation.models import Alert, ResumeRequest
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
    asked = asked_to_resume(watched)
    unwatched = _unwatched(everything)
    at_loss_limit = at_their_loss_limit()
    doubts = Order.objects.in_doubt().count()
    alerts = Alert.objects.filter(acknowledged_at=None).aggregate(
        all=Count("pk"), critical=Count("pk", filter=Q(severity="critical"))
    )
    troubles = [
        stale and "stale",
        unsure and "verifying",
        unwatched and "switched off",
        pauses and "paused",
        at_loss_limit and "loss limit",
        asked and "approval wanted",
        doubts and f"{doubts} in doubt",
        alerts["all"] and f"{alerts['all']} unacknowledged",
    ]
    return {
        "accounts": [(each, FEED_TONES[each.feed]) for each in watched],
        "switched_off": len(everything) - len(watched),
        "unsure": unsure,
        "stale": stale,
        "pauses": pauses,
        "at_loss_limit": at_loss_limit,
        "asked": asked,
        "unwatched": unwatched,
        "doubts": doubts,
        "alerts": alerts,
        "gaps": len(readiness.gaps([each.account for each in watched])),
        "trouble": ", ".join(str(each) for each in troubles if each),
    }


def _alike_together(watched: list[Status]) -> list[tuple[Pause, list[str]]]:
    """Pausing everything is one banner, however many accounts there are. Pausing again
    replaces a person's banner; the resume page lists every pause."""
    groups: dict[tuple[str, ...], tuple[Pause, list[str]]] = {}
    for each in watched:
        latest = {(pause.actor, pause.strategy): pause for pause in each.pauses}
        for pause in latest.values():
            likeness = (pause.actor, pause.reason, pause.strategy, f"{pause.created_at:%F %R}")
            groups.setdefault(likeness, (pause, []))[1].append(each.account.name)
    return list(groups.values())


def asked_to_resume(watched: list[Status]) -> list[ResumeRequest]:
    if not (paused := {each.account.pk: each.pauses for each in watched if each.pauses}):
        return []
    waiting = ResumeRequest.objects.filter(account__in=paused, state=ResumeRequest.State.OPEN)
    return [
        asked
        for asked in waiting.select_related("account").order_by("pk")
        if not outdated_by(asked, paused[asked.account_id])
    ]


def _unwatched(everything: list[Status]) -> list[Account]:
    """Accounts that are switched off while orders of theirs are open at a real venue."""
    off = [each.account for each in everything if not (each.account.enabled or each.account.paper)]
    if not off:
        return []
    live = set(Order.objects.open().values_list("account", flat=True).distinct())
    return [each for each in off if each.pk in live]


@requires(Role.VIEWER)
def signed_in(request: HttpRequest) -> HttpResponse:
    """A page whose socket was refused asks here whether its login is the cause."""
    return HttpResponse(status=204)
