from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from madaiops.access.roles import Role, actor_of, requires
from madaiops.dashboard.fields import read
from madaiops.dashboard.live import region
from madaiops.dashboard.manage.forms import ChannelChoicesForm, ChannelForm, ChosenChannelForm
from madaiops.dashboard.submitting import leave_for, serve
from madaiops.notifications import channels
from madaiops.notifications.models import Channel
from orders.models import Account


@requires(Role.ADMIN)
def page(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)

    def chosen() -> Channel:
        return read(ChosenChannelForm(request.POST))["channel"]

    def add() -> str:
        channel = channels.add(**read(ChannelForm(request.POST)), actor=actor)
        return f"{channel} is added. Send it a test."

    def test() -> str:
        channels.send_test(chosen(), actor)
        return "A test is on its way. The list shows how it went."

    def remove() -> str:
        channels.remove(chosen(), actor)
        return "The channel is removed."

    context = {"accounts": Account.objects.all()}
    return serve(request, "manage/channels.html", context, add, test, remove)


@requires(Role.ADMIN)
def edit(request: HttpRequest, channel_id: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=channel_id)

    def save() -> HttpResponse:
        channels.change(channel, **read(ChannelChoicesForm(request.POST)), actor=actor_of(request))
        messages.success(request, f"{channel} is saved.")
        return leave_for(request, reverse("channels"))

    context = {"channel": channel, "accounts": Account.objects.all()}
    return serve(request, "manage/channel.html", context, save)


@region("manage/channels.html#live", topics=["alerts"])
def deliveries() -> dict[str, Any]:
    names = dict(Account.objects.values_list("pk", "name"))
    return {
        "channels": [
            (each, [names[pk] for pk in each.account_ids], each.due_notices().count())
            for each in Channel.objects.all()
        ]
    }
