from django.urls import path

from madaiops.dashboard.incidents import (
    alerts,
    breaks,
    doubts,
    handover,
    one_alert,
    passes,
    resuming,
    transfers,
)

urlpatterns = [
    path("alerts/", alerts.page, name="alerts"),
    path("alerts/history/", alerts.history, name="alert-history"),
    path("alerts/<int:alert_id>/", one_alert.page, name="alert"),
    path("handover/", handover.page, name="handover"),
    path("transfers/", transfers.page, name="transfers"),
    path("breaks/<int:finding_id>/", breaks.page, name="break"),
    path("doubts/<int:order_id>/", doubts.page, name="doubt"),
    path("reconciliation/", passes.page, name="reconciliation"),
    path("resume/", resuming.page, name="resume"),
    path("resume/<str:account>/", resuming.page, name="resume"),
    path("resume-requests/<int:request_id>/approve/", resuming.approve, name="approve"),
]
