from django.urls import URLPattern, URLResolver, path

from madaiops.monitoring.health import healthz

urlpatterns: list[URLPattern | URLResolver] = [
    path("healthz", healthz),
]
