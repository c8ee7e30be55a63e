from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from madaiops.access.models import User
from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.incidents.forms import AbsentForm, DoubtForm, LinkForm
from madaiops.dashboard.live import region
from madaiops.dashboard.submitting import serve
from orders.models import Order
from orders.risk.exposure import Exposure
from orders.rules.events import Kind
from orders.rules.states import State
from orders.rules.terms import describe
from orders.store.journal import Journal
from reconciliation.in_doubt import doubts
from reconciliation.incidents import stakes
from venues.types import Side

SHOWN = 100
EVIDENCE = {
    Kind.ATTEMPTED: "sent",
    Kind.UNANSWERED: "no answer",
    Kind.NOT_EXECUTED: "not executed",
    Kind.REFUSED: "refused",
    Kind.LOOKED_UP: "looked up",
    Kind.DENIED: "denied by the venue",
    Kind.UNREADABLE: "unreadable",
    Kind.RESEND_ALLOWED: "safe to resend",
    Kind.ABSENT: "absent",
    Kind.DOUBT_ACCEPTED: "doubt accepted",
    Kind.RESTORED: "restored from a backup",
    Kind.REPORT: "reported by the venue",
    Kind.CANCEL_ANSWERED: "cancel answered",
}


@requires(Role.VIEWER, to_change=Role.OPERATOR)
def page(request: HttpRequest, order_id: int) -> HttpResponse:
    order = get_object_or_404(Order, pk=order_id)
    actor = actor_of(request)

    def decision(form: type[DoubtForm]) -> Mapping[str, Any]:
        given = read(form(request.POST))
        order.attempts = given["attempts"] or 0
        return given

    def check() -> str:
        decision(DoubtForm)
        doubts.check_again(order, actor)
        return "The venue is being asked again."

    def link() -> str:
        given = decision(LinkForm)
        doubts.link(order, given["venue_order_id"], actor, given["note"])
        return "The order is linked."

    def accept() -> str:
        doubts.accept(order, actor, decision(DoubtForm)["note"])
        return "The doubt is accepted. The order counts in full, and asking goes on."

    def absent() -> str:
        given = decision(AbsentForm)
        resend = given["then"] == "resend"
        doubts.declare_absent(order, actor, resend=resend, note=given["note"])
        return f"The order is declared absent and {'sent again' if resend else 'dropped'}."

    actions = (check, link, accept, absent)
    return serve(request, "incidents/doubt.html", {"order_id": order_id}, *actions)


@region("incidents/doubt.html#live", topics=["orders"])
def one_doubt(order_id: int, user: User, typed: dict[str, str]) -> dict[str, Any]:
    order = Order.objects.select_related("account").get(pk=order_id)
    journal = Journal(order.account)
    exposure, holder, symbol = Exposure(journal), order.strategy or None, order.symbol
    position, sign = exposure.position(holder, symbol), Side(order.side).sign
    entries = list(order.log.filter(kind__in=EVIDENCE).order_by("-pk")[: SHOWN + 1])
    return {
        "order": order,
        "terms": describe(order.terms),
        "at_stake": stakes.of_order(order, journal.instruments[symbol]),
        "position": position,
        "position_if_filled": position + sign * (order.quantity - order.booked_quantity),
        "evidence": [(EVIDENCE[Kind(entry.kind)], entry) for entry in entries[:SHOWN]],
        "more": len(entries) > SHOWN,
        "patience": doubts.PATIENCE.seconds,
        "can_resend": not order.venue_order_id and order.state != State.CANCEL_REQUESTED,
    }
