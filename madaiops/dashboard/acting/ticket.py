"""The ticket. Its key is in its address, so a double click, a reload or Back sends once."""

from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.acting.close_warnings import consequences, left_out
from madaiops.dashboard.acting.forms import DecisionForm, TicketForm
from madaiops.dashboard.live import region
from orders.entry import intake
from orders.entry.decisions import SEND_WITHIN, Decision, HeldPosition, Target
from orders.errors import Refusal
from orders.models import Instrument, Order
from orders.risk import gate
from orders.risk.exposure import Exposure
from orders.store import strategies
from orders.store.journal import open_journal
from venues.types import ZERO, Terms


def new_address(query: str = "", page: str = "ticket") -> str:
    return reverse(page, args=[uuid4()]) + (f"?{query}" if query else "")


@requires(Role.OPERATOR)
def new(request: HttpRequest, page: str = "ticket") -> HttpResponse:
    return redirect(new_address(request.GET.urlencode(), page))


@requires(Role.OPERATOR)
def ticket(request: HttpRequest, key: UUID, kind: type[DecisionForm] = TicketForm) -> HttpResponse:
    """Empty, or filled in from the address; with `review`, checked; on POST, sent."""
    idempotency_key, sending = f"ticket-{key}", request.method == "POST"
    if sent := Order.objects.filter(idempotency_key=idempotency_key).first():
        return _already_sent(request, sent)
    if not (sending or "review" in request.GET):
        return _blank(request, kind(initial=request.GET.dict()))
    form = kind(request.POST if sending else request.GET)
    if form.is_valid():
        account_id = form.cleaned_data["account"].pk
        try:
            decision = form.decision(actor_of(request), idempotency_key)
            if sending:
                return redirect("order", intake.place(account_id, decision).order.pk)
            review = _review(account_id, decision)
            return render(request, "trading/review.html", {"form": form, **review})
        except Refusal as refusal:
            form.refuse(refusal)
    return _blank(request, form)


def _already_sent(request: HttpRequest, order: Order) -> HttpResponse:
    if request.method != "POST":
        return render(request, "trading/sent.html", {"order": order})
    messages.info(request, "That ticket had already made this order. Nothing new was sent.")
    return redirect("order", order.pk)


def _blank(request: HttpRequest, form: DecisionForm) -> HttpResponse:
    context = {
        "form": form,
        "symbols": Instrument.objects.values_list("symbol", flat=True).distinct(),
        "strategies": sorted({each.name for each in strategies.trading()}),
    }
    return render(request, "trading/ticket.html", context, status=422 if form.errors else 200)


def _review(account_id: int, decision: Decision) -> dict[str, Any]:
    strategy, closes = strategies.find(account_id, decision.strategy), decision.closes
    holder = None if closes == Order.Closes.ACCOUNT else strategy
    with open_journal(account_id) as journal:
        checked, exposure = intake.preview(journal, decision), Exposure(journal)
        terms, first = checked.terms, checked.sizing and checked.sizing.first
        change = terms.side.sign * (terms.quantity + (first.quantity if first else ZERO))
        position = exposure.position(strategy, terms.symbol)
        holding = exposure.holding(terms.symbol)
        instrument = journal.instruments[terms.symbol]
        price = terms.price or terms.stop_price or instrument.price
        is_held = isinstance(decision.terms, HeldPosition)
        return {
            "account": journal.account,
            "strategy": strategy,
            "terms": terms,
            "type": terms.type.replace("_", " "),
            "instrument": instrument,
            "checks": checked.admission.checks,
            "value": price and price * terms.quantity,
            "position": holder and (position, position + change),
            "warnings": closes
            and [*consequences(journal, holder, terms), *left_out(journal, holder, terms)],
            "holding": (holding, holding + change),
            "waits": gate.staleness(journal, terms.symbol),
            "send_within": SEND_WITHIN.seconds,
            "sizing": checked.sizing,
            "is_held": is_held,
            "levels": _results(decision, terms, instrument.price if is_held else price),
        }


def _results(decision: Decision, terms: Terms, price: Decimal | None) -> list[dict[str, Any]]:
    """Each level of its bracket, with the result if the position goes there from `price`."""
    size = terms.side.sign * terms.quantity
    if isinstance(decision.terms, Target):
        size = decision.terms.position
    elif isinstance(decision.terms, HeldPosition):
        size = -size
    levels = {"Stop loss": decision.levels.stop_loss, "Take profit": decision.levels.take_profit}
    return [
        {"name": name, "price": level, "result": price and size * (level - price)}
        for name, level in levels.items()
        if level and size
    ]


@region("trading/distance.html")
def distance(instrument_id: int, price: str, column: str = "") -> dict[str, Any]:
    """`column` tells two regions of one page apart, where both have the same price."""
    instrument = Instrument.objects.get(pk=instrument_id)
    if not instrument.price:
        return {}
    above = (Decimal(price) / instrument.price - 1) * 100
    return {"percent": abs(above), "way": "above" if above > 0 else "below" if above else "at"}


@region("trading/market_price.html")
def market_price(instrument_id: int) -> dict[str, Any]:
    return {"instrument": Instrument.objects.get(pk=instrument_id)}
