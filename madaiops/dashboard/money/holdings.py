"""Positions and balances as of a past moment."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard.money.forms import HoldingsForm
from madaiops.reporting.statement import holdings
from orders.ledger import reports
from orders.rules.results import Books


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    form = HoldingsForm(request.GET or None)
    form.initial = {"as_of": timezone.localtime()}
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        account, as_of = form.cleaned_data["account"], form.cleaned_data["as_of"]
        currency = form.cleaned_data["currency"] or account.currency
        if account.opened_at and account.opened_at <= as_of:
            books = reports.books_as_of(account, as_of, currency)
            context |= {"account": account, "as_of": as_of, **_figures(books, currency)}
        else:
            form.add_error("as_of", f"{account} was not connected yet, so nothing is known.")
    return render(request, "money/holdings.html", context, status=400 if form.errors else 200)


def _figures(books: Books, currency: str) -> dict[str, Any]:
    return {
        "currency": currency,
        "equity": books.equity(currency),
        "stale": books.stale(currency),
        "holdings": holdings(books, currency),
        "positions": [
            (*key, held, books.exposure(*key, currency), books.unrealized(*key, currency))
            for key, held in books.positions.items()
            if held.quantity
        ],
    }
