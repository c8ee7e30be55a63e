from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from madaiops.access.models import User
from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.live import region
from madaiops.dashboard.manage.forms import LimitsForm, StrategyForm
from madaiops.dashboard.submitting import account_named, read_or_404, serve
from madaiops.reporting.desk import at_their_loss_limit
from orders.errors import Invalid
from orders.models import Account, Limits
from orders.risk import limit_settings
from orders.risk.limit_settings import DESCRIPTIONS
from orders.risk.limit_use import LimitUse, limits_in_use
from orders.store import strategies

LABELS = {
    "max_order_value": "Order value",
    "max_position": "Position size",
    "max_position_value": "Position value",
    "max_daily_loss": "Daily loss",
    "max_open_orders": "Open orders",
    "max_orders_per_10s": "Orders in 10\N{NO-BREAK SPACE}s",
    "max_identical_per_10s": "Identical orders in 10\N{NO-BREAK SPACE}s",
    "collar_percent": "Collar, in percent",
    "max_distance_percent": "Distance from the market, in percent",
    "allowed_symbols": "Allowed symbols",
}
EXAMPLES = {"max_position": "BTC/USDT=0.5, ETH/USDT=10", "allowed_symbols": "BTC/USDT, ETH/USDT"}


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "manage/limits.html")


@region("manage/limits.html#live", topics=["status"])
def in_use(user: User) -> dict[str, Any]:
    accounts = []
    for account in Account.objects.filter(enabled=True):
        scopes: dict[str, list[tuple[str, LimitUse]]] = {"": []}
        for use in limits_in_use(account):
            scopes.setdefault(use.strategy, []).append((LABELS[use.name], use))
        accounts.append((account, list(scopes.items())))
    return {"accounts": accounts, "at_loss_limit": at_their_loss_limit()}


@requires(Role.ADMIN)
def edit(request: HttpRequest, account: str) -> HttpResponse:
    found = account_named(account)
    try:
        strategy = strategies.find(found.pk, read_or_404(StrategyForm(request.GET))["strategy"])
    except Invalid as invalid:
        raise BadRequest(invalid) from None
    form = LimitsForm(request.POST, found.limits.filter(strategy=strategy).first() or Limits())

    def save() -> HttpResponse:
        changes = form.changes()
        if changes:
            limit_settings.set_limits(found, strategy, changes, actor_of(request))
        messages.success(request, "The limits are saved." if changes else "Nothing was changed.")
        return redirect("limits")

    fields = [
        (name, LABELS[name], meaning, EXAMPLES.get(name), form.was(name), form.typed(name))
        for name, meaning in DESCRIPTIONS.items()
    ]
    context = {"account": found, "strategy": strategy, "fields": fields}
    return serve(request, "manage/edit_limits.html", context, save)
