from django.urls import URLPattern, URLResolver, include, path

from madaiops.monitoring.health import healthz

urlpatterns: list[URLPattern | URLResolver] = [
    path("healthz", healthz),
    path("", include("madaiops.access.urls")),
    path("", include("madaiops.dashboard.urls")),
    path("", include("madaiops.dashboard.incidents.urls")),
    path("", include("madaiops.dashboard.manage.urls")),
    path("", include("madaiops.dashboard.records.urls")),
]
