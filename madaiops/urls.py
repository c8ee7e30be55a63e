from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("madaiops.access.urls")),
    path("", include("madaiops.dashboard.urls")),
    path("", include("madaiops.dashboard.incidents.urls")),
    path("", include("madaiops.dashboard.manage.urls")),
    path("", include("madaiops.dashboard.records.urls")),
]
