import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern, URLResolver, include, path

from orders.signals import is_outage

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("madaiops.access.urls")),
    path("", include("madaiops.dashboard.urls")),
    path("", include("madaiops.dashboard.incidents.urls")),
    path("", include("madaiops.dashboard.manage.urls")),
    path("", include("madaiops.dashboard.money.urls")),
    path("", include("madaiops.dashboard.records.urls")),
]


def handler500(request: HttpRequest) -> HttpResponse:
    """Drawn without the request, as looking up its user needs the database."""
    is_down = is_outage(sys.exception())
    page = render_to_string("500.html", {"database_is_down": is_down})
    return HttpResponse(page, status=503 if is_down else 500)
