"""Amending an order, through a review. As with a ticket, the key in the address makes it once."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.acting.forms import AmendForm
from madaiops.dashboard.blotter.lines import cells
from madaiops.dashboard.live import region
from madaiops.dashboard.story import latest_replacement
from orders.entry import amends
from orders.entry.decisions import SEND_WITHIN
from orders.errors import Refusal
from orders.models import Amend, Order
from orders.risk import gate
from orders.risk.exposure import Exposure
from orders.rules.terms import is_too_small
from orders.store.journal import Journal, open_journal
from venues.types import ZERO, Terms, plain


@dataclass(frozen=True)
class Outcome:
    """A column of the review: the order as it is, or as it would be."""

    total: Decimal
    resting: Decimal
    price: Decimal | None
    stop_price: Decimal | None
    value: Decimal | None
    position: Decimal  # The strategy's, once the order has filled.


@requires(Role.OPERATOR)
def new(request: HttpRequest, order_id: int) -> HttpResponse:
    return redirect("amend", order_id, uuid4())


@requires(Role.OPERATOR)
def amend(request: HttpRequest, order_id: int, key: UUID) -> HttpResponse:
    """Empty, or filled in from the address; with `review`, checked; on POST, sent."""
    order, sending = get_object_or_404(Order, pk=order_id), request.method == "POST"
    if sending or "review" in request.GET:
        form = AmendForm(request.POST if sending else request.GET)
    else:
        form = AmendForm(initial=request.GET.dict())
    if form.is_valid():
        try:
            return _review_or_send(request, order, f"console-{key}", form)
        except Refusal as refusal:
            form.refuse(refusal)
    context = {"form": form, "order": order}
    return render(request, "trading/amend.html", context, status=422 if form.errors else 200)


def _review_or_send(request: HttpRequest, order: Order, key: str, form: AmendForm) -> HttpResponse:
    actor, figures = actor_of(request), form.figures()
    # Under one lock, so that no fill or other amend comes between the comparison and the amend.
    with open_journal(order.account_id) as journal:
        used = Amend.objects.filter(account=order.account_id, idempotency_key=key)
        if earlier := used.values(*figures).first():
            if earlier != figures:
                return _review_afresh(
                    request, order, form, "that form had already amended the order"
                )
            messages.info(request, "That amend had already been made. Nothing new was sent.")
            return redirect("order", order.pk)
        plan = amends.preview(journal, order.pk, actor, **figures)
        if request.method == "POST":
            if form.cleaned_data["reviewed"] != _fingerprint(plan):
                why = "the order has filled or changed since you reviewed this amend"
                return _review_afresh(request, order, form, why)
            amends.amend(order.account_id, order.pk, key, actor, **figures)
            return redirect("order", order.pk)
        review = _review(journal, plan)
    return render(request, "trading/amend_review.html", {"order": order, **figures, **review})


def _fingerprint(plan: amends.Plan) -> str:
    """All that a review's figures follow from. An order's own terms never change."""
    figures = (plan.executed, plan.total, plan.rest.price or ZERO, plan.rest.stop_price or ZERO)
    return " ".join([str(plan.original.pk), *map(plain, figures)])


def _review_afresh(request: HttpRequest, order: Order, form: AmendForm, why: str) -> HttpResponse:
    messages.warning(request, f"Not done yet: {why}. This is how it stands now.")
    typed = {name: form[name].value() or "" for name in form.figures()} | {"review": ""}
    return redirect(reverse("amend", args=[order.pk, uuid4()], query=typed))


def _review(journal: Journal, plan: amends.Plan) -> dict[str, Any]:
    original, rest = plan.original, plan.rest
    instrument = journal.instruments[original.symbol]
    held = Exposure(journal).position(original.strategy, original.symbol)

    def outcome(terms: Terms, total: Decimal, resting: Decimal) -> Outcome:
        price = terms.price or terms.stop_price
        change = terms.side.sign * resting
        return Outcome(
            total, resting, terms.price, terms.stop_price, price and price * resting, held + change
        )

    dust = is_too_small(rest, instrument.rules, journal.account.capabilities_of(instrument.symbol))
    return {
        "plan": plan,
        "original": cells(original),
        "account": journal.account,
        "instrument": instrument,
        "before": outcome(
            original.terms, plan.executed + original.remaining_quantity, original.remaining_quantity
        ),
        "after": outcome(rest, plan.total, ZERO if dust else rest.quantity),
        "dust": dust,
        "reviewed": _fingerprint(plan),
        "waits": gate.staleness(journal, original.symbol),
        "send_within": SEND_WITHIN.seconds,
    }


@region("trading/amend.html#order", topics=["orders"])
def amended(order_id: int) -> dict[str, Any]:
    """The latest replacement, since that is the one an amend changes."""
    order = latest_replacement(Order.objects.select_related("account").get(pk=order_id))
    earlier = Amend.objects.filter(order=order.replaces_id or 0, result=Amend.Result.REPLACED)
    total = earlier.values_list("total", flat=True).first() or order.quantity
    return {
        **cells(order),
        "order": order,
        "account": order.account,
        "total": total,
        "executed_in_all": total - order.quantity + order.executed_quantity,
    }


@region("trading/amend_review.html#outdated", topics=["orders"])
def outdated(order_id: int, executed: str) -> dict[str, Any]:
    original = Order.objects.get(pk=order_id)
    return {"outdated": original.is_ending or original.executed_quantity != Decimal(executed)}
