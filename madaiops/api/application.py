"""The ASGI application for everything that bots call.

Django's request cycle costs several times more than recording an order. So a well-formed order
or cancel, under a token that has been seen before, goes straight to `trading`. Everything else
takes the endpoints, which call the same functions.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import set_urlconf

from madaiops.api import callers, outputs, trading
from madaiops.api.errors import TooLarge, WrongMethod, explain
from madaiops.api.inputs import NewOrder
from madaiops.api.responses import JSON, refuse
from madaiops.parsing import reading
from orders.errors import Refusal

PREFIXES = ("/api/", "/hooks/")
LARGEST_BODY = 16 * 1024
LARGER_BODIES = {"/api/v1/orders/batch": 128 * 1024}
_CANCEL = re.compile(r"/api/v1/orders/([0-9]{1,18})/cancel")

type Receive = Callable[[], Awaitable[Any]]
type Send = Callable[[Any], Awaitable[None]]


class Endpoints(ASGIHandler):
    """Django without the middleware, which is all about browsers."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware = self._template_response_middleware = []  # type: ignore[var-annotated]
        self._exception_middleware = []  # type: ignore[var-annotated]
        self._respond = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        request.urlconf = "madaiops.api.urls"
        set_urlconf("madaiops.api.urls")
        response = await self._respond(request)  # type: ignore[misc]
        if response.status_code == 405:
            allowed = response["Allow"]
            response = refuse(request, WrongMethod(f"this address takes {allowed}"))
            response["Allow"] = allowed
        response["Content-Length"] = len(response.content)
        return response


_endpoints = Endpoints()


async def application(scope: Any, receive: Receive, send: Send) -> None:
    try:
        body = await _read_body(receive, LARGER_BODIES.get(scope["path"], LARGEST_BODY))
        direct = await _directly(scope, body)
    except ConnectionAbortedError:
        return
    except Exception as error:
        await respond(send, *explain(error))
        return
    if direct:
        await respond(send, direct[0], {}, direct[1].model_dump_json().encode())
        return
    unread = [{"type": "http.request", "body": body}]

    async def receive_again() -> Any:
        return unread.pop() if unread else await receive()

    await _endpoints(scope, receive_again, send)


async def _read_body(receive: Receive, most: int) -> bytes:
    body = b""
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise ConnectionAbortedError
        body += message.get("body", b"")
        if len(body) > most:
            raise TooLarge(f"must be at most {most} bytes", field="body")
        if not message.get("more_body"):
            return body


async def _directly(scope: Any, body: bytes) -> tuple[int, outputs.Order] | None:
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    caller = callers.seen_before(headers.get(b"authorization", ""))
    if scope["method"] != "POST" or not caller or len(headers) < len(scope["headers"]):
        return None
    if scope["query_string"]:
        return None
    if cancel := _CANCEL.fullmatch(scope["path"]):
        return 200, await trading.cancel(caller, int(cancel[1]))
    if scope["path"] != "/api/v1/orders":
        return None
    try:
        new = reading.validate(NewOrder, reading.parse_json(body))
        caller.require_account(new.account)
    except Refusal:
        return None  # The endpoint says what is wrong, once it knows that the token is valid.
    return await trading.place(caller, new, headers.get(b"idempotency-key", ""))


async def respond(send: Send, status: int, headers: dict[str, str], body: bytes) -> None:
    headers = {"Content-Type": JSON, "Content-Length": str(len(body)), **headers}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})
