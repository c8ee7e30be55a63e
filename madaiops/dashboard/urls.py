from django.urls import path

from madaiops.dashboard import demo, health, positions, shell, story
from madaiops.dashboard.acting import (
    allocating,
    amending,
    cancelling,
    closing,
    moving,
    stopping,
    ticket,
)
from madaiops.dashboard.acting.forms import ProtectionForm
from madaiops.dashboard.blotter import views as blotter

urlpatterns = [
    path("", blotter.page, name="blotter"),
    path("live/signed-in", shell.signed_in),
    path("orders/<int:order_id>/", story.page, name="order"),
    path("orders/<int:order_id>/after/<int:after>/", story.page, name="order"),
    path("orders/<int:order_id>/cancel/", cancelling.cancel, name="cancel"),
    path("orders/<int:order_id>/amend/", amending.new, name="new-amend"),
    path("orders/<int:order_id>/amend/<uuid:key>/", amending.amend, name="amend"),
    path("orders/<int:order_id>/move/", moving.new, name="new-move"),
    path("orders/<int:order_id>/move/<uuid:key>/", moving.move, name="move"),
    path("ticket/", ticket.new, name="new-ticket"),
    path("ticket/<uuid:key>/", ticket.ticket, name="ticket"),
    path("protect/", ticket.new, {"page": "protect"}, name="new-protect"),
    path("protect/<uuid:key>/", ticket.ticket, {"kind": ProtectionForm}, name="protect"),
    path("pause/", stopping.pause, name="pause"),
    path("kill/", stopping.kill, name="kill"),
    path("kill/<int:entry_id>/", stopping.tally_page, name="tally"),
    path("positions/", positions.page, name="positions"),
    path("positions/<int:instrument_id>/close/", closing.close, name="close"),
    path("positions/<int:instrument_id>/allocate/", allocating.page, name="allocate"),
    path("flatten/<str:account>/", closing.new_flatten, name="new-flatten"),
    path("flatten/<str:account>/<uuid:key>/", closing.flatten, name="flatten"),
    path("demo/", demo.cause, name="demo"),
    path("health/", health.page, name="health"),
]
