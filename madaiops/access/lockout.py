"""What django-axes asks of us. It locks one name at one address, which spares everyone else."""

from ipaddress import IPv6Network, ip_address
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from madaiops.access.models.users import fold


def client_address(request: HttpRequest) -> str | None:
    address = request.META.get("REMOTE_ADDR", "")
    if settings.PUBLIC_URL:
        # Our proxy wrote the last entry. The caller may have made up any before it.
        address = request.headers.get("X-Forwarded-For", address).rpartition(",")[2]
    try:
        parsed = ip_address(address.strip())
    except ValueError:
        return None
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    # One IPv6 subscriber has a whole /64 to choose from.
    return str(parsed if parsed.version == 4 else IPv6Network((int(parsed), 64), strict=False)[0])


def attempted_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    return fold((credentials or request.POST).get("username") or "")[:255]


def locked_out(request: HttpRequest, *ignored: object) -> HttpResponse:
    minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
    return render(request, "access/locked_out.html", {"minutes": minutes}, status=429)


def locked_names() -> set[str | None]:
    """The folded names that are locked out at some address."""
    since = timezone.now() - settings.AXES_COOLOFF_TIME
    return set(
        AccessAttempt.objects.filter(attempt_time__gte=since)
        .values("username", "ip_address")
        .annotate(failures=Sum("failures_since_start"))
        .filter(failures__gte=settings.AXES_FAILURE_LIMIT)
        .values_list("username", flat=True)
    )
