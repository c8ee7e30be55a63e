"""An alert's own page, to which its messages link."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import pluralize

from madaiops.access.models import User
from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.incidents.acknowledging import acknowledge_seen
from madaiops.dashboard.incidents.forms import (
    AcknowledgeForm,
    AssignTogetherForm,
    NoteForm,
    ResolveTogetherForm,
)
from madaiops.dashboard.live import region
from madaiops.dashboard.submitting import leave_for, serve
from reconciliation.incidents import alerts, breaks
from reconciliation.models import Alert

SHOWN = 100
RESOLVED_SHOWN = 10
# Its story is looked for only from its own time on, and the clock may have been set back since.
CLOCK_SLACK = timedelta(days=1)


@requires(Role.VIEWER, to_change=Role.OPERATOR)
def page(request: HttpRequest, alert_id: int) -> HttpResponse:
    alert, actor = get_object_or_404(Alert, pk=alert_id), actor_of(request)

    def acknowledge() -> str:
        given = read(AcknowledgeForm(request.POST))
        return acknowledge_seen(given["seen"], actor, given["note"])

    def note() -> str:
        alerts.add_note(alert, actor, read(NoteForm(request.POST))["note"])
        return "Your note is added."

    def resolve() -> str | HttpResponse:
        given = read(ResolveTogetherForm(request.POST, alert.account))
        breaks.resolve_together(given["breaks"], given["verdict"], actor, given["note"])
        return done("Resolved", len(given["breaks"]))

    def assign() -> str | HttpResponse:
        given = read(AssignTogetherForm(request.POST, alert.account))
        breaks.assign_together(given["breaks"], given["strategy"], actor, given["note"])
        return done("Assigned", len(given["breaks"]))

    def done(verb: str, count: int) -> str | HttpResponse:
        """With the last break the form goes, and the way on is at the top of the page."""
        told = f"{verb} {count} break{pluralize(count)}."
        if alert.breaks.unresolved_breaks().exists():
            return told
        messages.success(request, told)
        return leave_for(request, request.path)

    actions = (acknowledge, note, resolve, assign)
    return serve(request, "incidents/alert.html", {"alert": alert}, *actions)


@region("incidents/alert.html#live", topics=["alerts", "status"])
def one_alert(alert_id: int, opened: int, user: User, typed: dict[str, str]) -> dict[str, Any]:
    """`opened` is the revision that the page first showed."""
    alert = Alert.objects.select_related("account").get(pk=alert_id)
    account = alert.account
    unresolved = account.findings.unresolved_breaks().select_related("order").order_by("pk")
    own = list(unresolved.filter(alert=alert)[: SHOWN + 1])
    # One cause can make breaks of several kinds, such as a trade and the transfer that paid for it.
    others = list(unresolved.exclude(alert=alert)[:SHOWN]) if own else []
    listed = [(each, breaks.is_live_doubt(each)) for each in (*own[:SHOWN], *others)]
    ready = [each for each, in_doubt in listed if not in_doubt]
    story = alerts.story(alert).filter(at__gte=alert.raised_at - CLOCK_SLACK)
    return {
        "alert": alert,
        "breaks": listed,
        "more": len(own) > SHOWN,
        "ready": ready,
        "own": [each.pk for each in ready if each.alert_id == alert.pk],
        "can_assign": any(breaks.can_assign(each) for each in ready),
        "resolved": alert.breaks.exclude(resolved_at=None).order_by("-pk")[:RESOLVED_SHOWN],
        "classes": breaks.CLASSES,
        "strategies": account.strategies.exclude(name="")[:SHOWN],
        "story": list(story.reverse()[:SHOWN])[::-1],
        "is_paused": account.pauses.filter(lifted_at=None).exists(),
    }
