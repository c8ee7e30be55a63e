"""Pausing, which takes one click, and the kill with its tally."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.acting.forms import EVERYTHING, StopForm
from madaiops.dashboard.live import region
from madaiops.dashboard.submitting import answer, read_or_404
from orders.entry import kills
from orders.errors import Refusal
from orders.models import Account, AuditEntry, Order
from orders.risk import pauses
from orders.rules.terms import STOP_TYPES
from orders.store import strategies

KILLS_SHOWN = 3


@requires(Role.OPERATOR)
@require_POST
def pause(request: HttpRequest) -> HttpResponse:
    given = read_or_404(StopForm(request.POST))
    account, strategy = given["scope"]
    reason = given["reason"].strip() or "stopped from the console"
    try:
        pauses.pause(account, actor_of(request), reason, strategy)
    except Refusal as refusal:
        messages.error(request, f"Nothing was paused: {refusal}")
    else:
        # The banner says it too, but not on a page that has lost its socket.
        what = f"strategy {strategy} on {account}" if strategy else account or "everything"
        messages.info(
            request, f"You paused {what} at {timezone.localtime():%T %Z}. Open orders stay."
        )
    return answer(request, "/")


@requires(Role.OPERATOR)
def kill(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        earlier = AuditEntry.objects.filter(action=kills.ACTION).select_related("account")
        latest = earlier.order_by("-at")[:KILLS_SHOWN]
        return render(request, "trading/kill.html", {"kills": latest})
    given = read_or_404(StopForm(request.POST))
    account, strategy = given["scope"]
    try:
        entry = kills.kill(
            account,
            actor_of(request),
            given["reason"].strip(),
            strategy,
            keep_stops=given["keep_stops"],
        )
    except Refusal as refusal:
        messages.error(request, f"Nothing was killed: {refusal}")
        return redirect("kill")
    return redirect("tally", entry.pk)


@region("trading/scopes.html")
def scopes() -> dict[str, Any]:
    """Everything, each account and each strategy, with what a kill would cancel."""
    counts = (
        Order.objects.open()
        .filter(account__watched=False)
        .values_list("account_id", "strategy")
        .annotate(Count("state"), stops=Count("type", filter=Q(type__in=STOP_TYPES)))
    )
    orders: Counter[str] = Counter()
    stops: Counter[str] = Counter()
    for account_id, strategy, order_count, stop_count in counts:
        for scope in (EVERYTHING, str(account_id), f"{account_id}:{strategy}"):
            orders[scope] += order_count
            stops[scope] += stop_count
    traded = list(strategies.trading().values_list("account", "name"))
    listed: list[tuple[str, str, int, Account | None]] = [(EVERYTHING, "Everything", 0, None)]
    for account in Account.objects.all():
        listed.append((str(account.pk), account.name, 1, account))
        listed += [(f"{pk}:{name}", name, 2, None) for pk, name in traded if pk == account.pk]
    return {"scopes": [(*s, orders[s[0]], stops[s[0]]) for s in listed]}


@requires(Role.VIEWER)
@require_safe
def tally_page(request: HttpRequest, entry_id: int) -> HttpResponse:
    entry = get_object_or_404(AuditEntry, pk=entry_id, action=kills.ACTION)
    return render(request, "trading/killed.html", {"kill": entry})


@region("trading/tally.html", topics=["orders"])
def tally(entry_id: int) -> dict[str, Any]:
    return {"tally": kills.tally(AuditEntry.objects.get(pk=entry_id))}
