import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "madaiops.settings")

pages = get_asgi_application()  # Loads the models, which the imports below need.

from madaiops.api import application as bots  # noqa: E402
from madaiops.api.feed import FeedSocket  # noqa: E402
from madaiops.dashboard.live.socket import PageSocket  # noqa: E402


async def http(scope: Any, receive: Any, send: Any) -> None:
    for_bots = scope["path"].startswith(bots.PREFIXES)
    await (bots.application if for_bots else pages)(scope, receive, send)


sockets = [path("live", PageSocket.as_asgi()), path("api/v1/events", FeedSocket.as_asgi())]
application = ProtocolTypeRouter({"http": http, "websocket": URLRouter(sockets)})
