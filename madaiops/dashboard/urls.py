from django.urls import path

from madaiops.dashboard import blotter, shell, stopping

urlpatterns = [
    path("", blotter.page, name="blotter"),
    path("live/signed-in", shell.signed_in),
    path("pause/", stopping.pause, name="pause"),
]
