"""Giving a holding to a strategy, and the list of such entries."""

from uuid import uuid4

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.acting.forms import (
    AllocationForm,
    CloseForm,
    OrderAllocationForm,
    ReversalForm,
)
from madaiops.dashboard.fields import read
from madaiops.dashboard.submitting import read_or_404, serve
from orders.ledger import allocations
from orders.models import Allocation, Instrument
from orders.rules.terms import describe
from orders.store.journal import Journal
from venues.types import plain

SHOWN = 50


@requires(Role.VIEWER, to_change=Role.OPERATOR)
def page(request: HttpRequest, instrument_id: int) -> HttpResponse:
    instrument = get_object_or_404(Instrument, pk=instrument_id)
    account, symbol, actor = instrument.account, instrument.symbol, actor_of(request)

    def allocate() -> str:
        given = read(AllocationForm(request.POST))
        made = allocations.allocate(account.pk, symbol, actor=actor, **given)
        owner = made.target or "no strategy"
        return f"{plain(made.quantity)} {symbol} now belongs to {owner}. Nothing was traded."

    def reverse() -> str:
        allocations.reverse(read(ReversalForm(request.POST))["allocation"], actor)
        return "The allocation is reversed."

    def allocate_order() -> str:
        given = read(OrderAllocationForm(request.POST))
        order = allocations.allocate_order(account.pk, given["order"].pk, given["owner"], actor)
        return f"Order {order.pk} now belongs to {order.strategy or 'no strategy'}."

    unfilled = account.orders.open().filter(symbol=symbol, executed_quantity=0).order_by("pk")
    reversals = Allocation.objects.filter(reverses=OuterRef("pk"))
    entries = account.allocations.filter(symbol=symbol).annotate(is_reversed=Exists(reversals))
    context = {
        "account": account,
        "instrument": instrument,
        "holders": sorted(allocations.holders(Journal(account), symbol).items()),
        "source": read_or_404(CloseForm(request.GET))["strategy"],
        "strategies": account.strategies.exclude(name=""),
        "entries": entries.order_by("-pk")[:SHOWN],
        "orders": [
            (each, describe(each.terms))
            for each in unfilled[:SHOWN]
            if not each.is_tied_to_a_position
        ],
        "key": uuid4(),
    }
    return serve(request, "trading/allocate.html", context, allocate, allocate_order, reverse)
