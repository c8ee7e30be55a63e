from django.urls import path

from madaiops.dashboard.records import downloads, trail

urlpatterns = [
    path("audit/", trail.page, name="audit"),
    path("export/<slug:name>.csv", downloads.download, name="export"),
]
