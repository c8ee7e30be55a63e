"""Each followed symbol's price, rules and status."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard.live import region
from orders.models import Account


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "money/markets.html")


@region("money/markets.html#live")
@region("money/markets.html#prices")
def followed() -> dict[str, Any]:
    return {"accounts": Account.objects.filter(enabled=True).prefetch_related("instruments")}
