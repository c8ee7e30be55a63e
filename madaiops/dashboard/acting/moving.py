"""Moving a bracket's levels, through a review. The key in the address makes it once."""

from dataclasses import asdict
from uuid import UUID, uuid4

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.acting.forms import LevelsForm
from orders.entry import amends, brackets
from orders.errors import Refusal
from orders.models import Order
from orders.store.journal import open_journal


@requires(Role.OPERATOR)
def new(request: HttpRequest, order_id: int) -> HttpResponse:
    return redirect("move", order_id, uuid4())


@requires(Role.OPERATOR)
def move(request: HttpRequest, order_id: int, key: UUID) -> HttpResponse:
    """Empty, or filled in from the address; with `review`, checked; on POST, sent."""
    order = get_object_or_404(Order, pk=order_id, bracket__isnull=False)
    actor, sending = actor_of(request), request.method == "POST"
    if sending or "review" in request.GET:
        form = LevelsForm(request.POST if sending else request.GET)
    else:
        form = LevelsForm(initial=request.GET.dict())
    if form.is_valid():
        try:
            if sending:
                amends.amend(
                    order.account_id, order.pk, f"console-{key}", actor, **asdict(form.levels)
                )
                return redirect("order", order.pk)
            with open_journal(order.account_id) as journal:
                brackets.check_move(journal, order, form.levels, actor)
        except Refusal as refusal:
            form.refuse(refusal)
    context = {
        "form": form,
        "order": order,
        "account": order.account,
        "instrument": order.account.instruments.get(symbol=order.symbol),
        "is_review": form.is_valid(),
    }
    return render(request, "trading/move.html", context, status=422 if form.errors else 200)
