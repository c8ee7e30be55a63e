from decimal import Decimal
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from madaiops.access.models import User
from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard import formats
from madaiops.dashboard.fields import read
from madaiops.dashboard.incidents.acknowledging import acknowledge_seen
from madaiops.dashboard.incidents.forms import AcknowledgeForm, AssignForm, NoteForm, ResolveForm
from madaiops.dashboard.live import region
from madaiops.dashboard.submitting import serve
from reconciliation.incidents import breaks
from reconciliation.models import Finding
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.runs import scheduling
from reconciliation.status import status_of


@requires(Role.VIEWER, to_change=Role.OPERATOR)
def page(request: HttpRequest, finding_id: int) -> HttpResponse:
    finding = get_object_or_404(Finding, pk=finding_id, kind=Finding.Kind.BREAK)
    actor, note = actor_of(request), read(NoteForm(request.POST))["note"]

    def acknowledge() -> str:
        return acknowledge_seen(read(AcknowledgeForm(request.POST))["seen"], actor, note)

    def check() -> str:
        scheduling.check_now(finding.account, actor)
        return "A full check is on its way."

    def resolve() -> str:
        breaks.resolve(finding, actor=actor, **read(ResolveForm(request.POST)))
        return "The break is resolved."

    def assign() -> str:
        breaks.assign(finding, actor=actor, **read(AssignForm(request.POST)))
        return "The break is assigned, and counts in that strategy's position."

    def reverse() -> str:
        breaks.reverse(finding, actor, note)
        return "The resolution is reversed. The break is open and the account paused."

    actions = (acknowledge, check, resolve, assign, reverse)
    return serve(request, "incidents/break.html", {"finding": finding}, *actions)


@region("incidents/break.html#live", topics=["alerts", "status"])
def one_break(finding_id: int, user: User, typed: dict[str, str]) -> dict[str, Any]:
    finding = Finding.objects.select_related("account", "alert", "order").get(pk=finding_id)
    resolutions = list(finding.resolutions.all())
    strategies = finding.account.strategies.exclude(name="")
    return {
        "finding": finding,
        "guide": GUIDES[AlertKind(finding.cause)],
        "sides": side_by_side(finding),
        "status": status_of(finding.account),
        "resolutions": resolutions,
        "classes": breaks.CLASSES,
        "live_doubt": breaks.is_live_doubt(finding),
        "can_assign": breaks.can_assign(finding),
        "can_reverse": breaks.can_reverse(finding),
        "strategies": strategies[:100],
    }


def side_by_side(finding: Finding) -> list[tuple[str, ...]]:
    """A name, our value, the venue's, and for balances the difference."""
    ours, theirs = finding.ours, finding.theirs
    if finding.cause == AlertKind.BALANCE_MISMATCH:
        return [
            (
                asset,
                formats.amount(ours[asset]),
                formats.amount(amount),
                formats.signed(Decimal(amount) - Decimal(ours[asset])),
            )
            for asset, amount in sorted(theirs.items())
        ]
    ours, theirs = _flat(ours), _flat(theirs)
    return [
        (name.replace("_", " "), *(side.get(name, formats.NOTHING) for side in (ours, theirs)), "")
        for name in {**ours, **theirs}
    ]


def _flat(values: dict[str, Any]) -> dict[str, str]:
    flat = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat.update(_flat(value))
        elif value not in (None, "") and value is not False:
            flat[name] = str(value)
    return flat
