from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from madaiops.monitoring.health import healthz
from madaiops.monitoring.metrics import metrics

VIEWS = {"/healthz": healthz, "/metrics": metrics}


class MonitorsMiddleware(MiddlewareMixin):
    """Monitors ask each host by its own address and without TLS, so they are answered ahead of
    the checks that hold browsers to the public address."""

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        view = VIEWS.get(request.path)
        return view(request) if view else None
