"""Announcing a transfer beforehand, so that it pauses nothing."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from madaiops.access.models import User
from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.incidents.forms import LIFETIMES, AnnounceForm, WithdrawForm
from madaiops.dashboard.live import region
from madaiops.dashboard.submitting import serve
from orders.models import Account
from reconciliation.incidents import announcements
from reconciliation.models import Announcement

ENDED_SHOWN = 20


@requires(Role.VIEWER, to_change=Role.OPERATOR)
def page(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)

    def announce() -> str:
        given = read(AnnounceForm(request.POST))
        made = announcements.announce(
            given["account"],
            given["asset"],
            given["amount"] if given["direction"] == "in" else -given["amount"],
            timezone.now() + given["expiry"],
            actor,
            given["note"],
        )
        until = timezone.localtime(made.expires_at)
        return f"Announced for {made.account}: {made}, until {until:%F %R %Z}."

    def withdraw() -> str:
        announcements.withdraw(read(WithdrawForm(request.POST))["announcement"], actor)
        return "The announcement is withdrawn."

    context = {"accounts": Account.objects.filter(enabled=True), "lifetimes": LIFETIMES}
    return serve(request, "incidents/transfers.html", context, announce, withdraw)


@region("incidents/transfers.html#live", topics=["alerts"])
def announced(user: User) -> dict[str, Any]:
    waiting = list(Announcement.objects.open().select_related("account"))
    ended = Announcement.objects.exclude(pk__in=[each.pk for each in waiting])
    return {
        "waiting": waiting,
        "ended": ended.select_related("account").order_by("-pk")[:ENDED_SHOWN],
    }
