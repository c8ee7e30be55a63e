import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.template.loader import render_to_string
from django.urls import path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "madaiops.settings")

pages = get_asgi_application()  # Loads the models, which the imports below need.

from madaiops.api import application as bots  # noqa: E402
from madaiops.api.errors import Busy, explain  # noqa: E402
from madaiops.api.feed import FeedSocket  # noqa: E402
from madaiops.dashboard.live.socket import PageSocket  # noqa: E402
from madaiops.web import admission  # noqa: E402
from orders.signals import DATABASE_ERRORS  # noqa: E402

_HTML = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}


async def http(scope: Any, receive: Any, send: Any) -> None:
    for_bots = scope["path"].startswith(bots.PREFIXES)
    await (serve_bot if for_bots else serve_page)(scope, receive, send)


async def serve_bot(scope: Any, receive: Any, send: Any) -> None:
    try:
        if await admission.is_known_bot(scope):
            await bots.application(scope, receive, send)
        else:
            await admission.UNKNOWN_BOTS.run(bots.application, scope, receive, send)
    except (Busy, *DATABASE_ERRORS) as error:
        await bots.respond(send, *explain(error))


async def serve_page(scope: Any, receive: Any, send: Any) -> None:
    try:
        queue = await admission.queue_for_page(scope)
    except DATABASE_ERRORS:
        page = render_to_string("500.html", {"database_is_down": True})
        await bots.respond(send, 503, _HTML, page.encode())
        return
    try:
        await queue.run(pages, scope, receive, send)
    except Busy:
        page = render_to_string("429.html")
        await bots.respond(send, 429, {**_HTML, "Retry-After": "5"}, page.encode())


sockets = [path("live", PageSocket.as_asgi()), path("api/v1/events", FeedSocket.as_asgi())]
application = ProtocolTypeRouter({"http": http, "websocket": URLRouter(sockets)})
