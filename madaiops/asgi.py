import os

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "madaiops.settings")

http = get_asgi_application()  # Loads the models, which the sockets import.

from madaiops.dashboard.live.socket import PageSocket  # noqa: E402

sockets = [path("live", PageSocket.as_asgi())]
application = ProtocolTypeRouter({"http": http, "websocket": URLRouter(sockets)})
