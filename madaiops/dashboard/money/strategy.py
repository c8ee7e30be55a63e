"""One strategy: its positions, orders, limits, bot, curve and results."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from madaiops.access import tokens
from madaiops.access.roles import Role, requires
from madaiops.bots.models import Lease, Webhook
from madaiops.dashboard import positions
from madaiops.dashboard.blotter.lines import cells
from madaiops.dashboard.live import region
from madaiops.dashboard.manage.limits import LABELS
from madaiops.dashboard.money.forms import StrategyResultsForm, this_month
from madaiops.dashboard.money.parts import parts_of
from madaiops.dashboard.money.results import sections
from madaiops.reporting import curves, desk
from orders.ledger import reports
from orders.models import Order, Strategy
from orders.risk.limit_use import limits_in_use, net_of
from orders.store import search
from orders.store.snapshots import one_snapshot
from reconciliation.status import status_of

MOST_OPEN, MOST_CLOSED = 50, 10


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest, strategy_id: int) -> HttpResponse:
    named = Strategy.objects.exclude(name="").select_related("account")
    strategy = get_object_or_404(named, pk=strategy_id)
    account, form = strategy.account, StrategyResultsForm(this_month(request.GET))
    context: dict[str, Any] = {
        "form": form,
        "strategy": strategy,
        "account": account,
        "currency": account.currency,
        "spans": curves.SPANS,
        "query": urlencode({"account": account.name, "strategy": strategy.name}),
        "read_at": timezone.now(),
    }
    if form.is_valid():
        context["currency"] = form.cleaned_data["currency"] or account.currency
        chosen = form.cleaned_data | {"currency": context["currency"], "strategy": strategy.name}
        context["sections"] = sections(form, [account], chosen)
    return render(request, "money/strategy.html", context, status=400 if form.errors else 200)


@region("money/strategy.html#figures", topics=["status"], gap_seconds=1)
@one_snapshot()
def figures(strategy_id: int, currency: str) -> dict[str, Any]:
    strategy = Strategy.objects.select_related("account").get(pk=strategy_id)
    account, name = strategy.account, strategy.name
    if not account.opened_at:
        return {}
    today = reports.period(account, *reports.today(), currency)
    books = reports.books_as_of(account, None, currency)
    net, exposure = net_of(today, name), desk.exposure(books, name, currency)
    return {
        "today": net,
        "exposure": exposure,
        "missing": (net + exposure).missing,
        "stale": today.stale,
        "paused": any(each.strategy in ("", name) for each in status_of(account).pauses),
    }


@region("money/strategy.html#live", topics=["orders", "status"], gap_seconds=1)
def trading(strategy_id: int, query: str) -> dict[str, Any]:
    strategy = Strategy.objects.select_related("account").get(pk=strategy_id)
    account, name = strategy.account, strategy.name
    parts = parts_of(positions.holdings(can_act=False)["accounts"])
    wanted = search.Filter(account_ids=(account.pk,), strategy=name)
    live = search.open_ids(wanted, None, MOST_OPEN + 1)
    ids = [*live[:MOST_OPEN], *search.closed_ids(wanted, None, MOST_CLOSED)]
    orders = Order.objects.filter(pk__in=ids).select_related("account").order_by("-pk")
    return {
        "account": account,
        "parts": [each for each in parts if (each.account, each.strategy) == (account, name)],
        "orders": [(e, cells(e)) for e in sorted(orders, key=lambda each: each.pk not in live)],
        "has_more_open": len(live) > MOST_OPEN,
    }


@region("money/strategy.html#controls", topics=["status"], gap_seconds=1)
def controls(strategy_id: int) -> dict[str, Any]:
    strategy = Strategy.objects.select_related("account").get(pk=strategy_id)
    account, name = strategy.account, strategy.name
    uses = limits_in_use(account)
    return {
        "account": account,
        "scopes": [
            (scope, [(LABELS[each.name], each) for each in uses if each.strategy == scope])
            for scope in (name, "")
        ],
        "at_loss_limit": desk.at_their_loss_limit(),
        "lease": Lease.objects.filter(account=account, strategy=name).first(),
        "has_webhook": tokens.live(Webhook).filter(account=account, strategy__iexact=name).exists(),
    }
