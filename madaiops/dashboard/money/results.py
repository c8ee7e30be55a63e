from collections.abc import Iterable, Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard.money.forms import MoneyForm, ResultsForm, this_month
from madaiops.reporting import desk
from madaiops.reporting.breakdown import Breakdown, break_down
from orders.errors import Invalid
from orders.ledger import reports
from orders.models import Account, Strategy
from orders.rules.names import folded
from orders.store.snapshots import one_snapshot


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    form = ResultsForm(this_month(request.GET))
    context: dict[str, Any] = {"form": form, "read_at": timezone.now()}
    if form.is_valid():
        chosen = form.cleaned_data
        # As on the overview. One that is switched off may be another's former self.
        watched = [each for each in form.accounts.values() if each.enabled]
        accounts = [chosen["account"]] if chosen["account"] else watched
        named = Strategy.objects.filter(folded_name=folded(chosen["strategy"]))
        if chosen["strategy"] and not named.filter(account__in=accounts).exists():
            form.add_error("strategy", "There is no such strategy here.")
        else:
            context |= {**chosen, "sections": sections(form, accounts, chosen)}
        if not chosen["account"]:
            off = (each for each in form.accounts.values() if not (each.enabled or each.paper))
            context["switched_off"] = list(off)
    return render(request, "money/results.html", context, status=400 if form.errors else 200)


@one_snapshot(patient=True)
def sections(
    form: MoneyForm, accounts: Iterable[Account], chosen: Mapping[str, Any]
) -> list[tuple[desk.Total, Breakdown]]:
    """One for each mode. A refusal becomes the form's error."""
    span = reports.bounds(chosen["since"], chosen["until"])
    try:
        totals = desk.totals(accounts, *span, chosen["currency"])
        return [(each, break_down(each, *span, chosen["strategy"])) for each in totals]
    except Invalid as invalid:
        form.add_error(None, invalid.cause)
        return []
