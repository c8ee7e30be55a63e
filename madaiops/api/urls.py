"""The API's own URL table, and its OpenAPI description at /api/v1/docs."""

import sys
from typing import Any

from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.urls import path, re_path
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer

from madaiops.api import callers, queries
from madaiops.api.endpoints import accounts, bots, hooks, money, orders
from madaiops.api.responses import refuse
from madaiops.parsing import reading
from orders.errors import Invalid, NotFound, Refusal


class BotToken(HttpBearer):
    async def __call__(self, request: HttpRequest) -> callers.Caller:
        return await self.authenticate(request, request.headers.get("Authorization", ""))

    async def authenticate(self, request: HttpRequest, token: str) -> callers.Caller:
        return await callers.authenticate(token)


class ExactJson(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        return reading.parse_json(request.body)


api = NinjaAPI(
    title="MadaiOps",
    version="1",
    description="Place each order exactly once, and read its true state.",
    auth=BotToken(),
    parser=ExactJson(),
    docs=Swagger(settings={"validatorUrl": None}),
)
api.add_decorator(queries.checked)
for endpoints in (orders, accounts, money, bots):
    api.add_router("", endpoints.router)


def _refuse(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error, ValidationError):
        error = reading.invalid(error.errors)
    elif isinstance(error, TooManyFieldsSent):
        error = Invalid("has too many parameters", field="query")
    elif isinstance(error.__cause__, Refusal):  # Ninja wraps whatever the parser raises.
        error = error.__cause__
    return refuse(request, error)


for kind in (Exception, HttpError, ValidationError):
    api.add_exception_handler(kind, _refuse)

urlpatterns = [
    path("api/v1/", api.urls),
    re_path(r"^hooks/(?P<secret>[^/]+)/?$", hooks.receive_signal),
]


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, Invalid("the request is malformed"))


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refuse(request, NotFound("there is no such address; /api/v1/docs lists them"))


def handler500(request: HttpRequest) -> HttpResponse:
    return refuse(request, sys.exception())
