"""What stands before both of Binance's engines: routes, weights, keys, signatures, deadlines."""

import hmac
import math
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar

from venues.capabilities import RateLimit
from venues.simulator.binance.params import ApiError, Params, missing
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call, Dialect, json_reply
from venues.simulator.faults import Kind
from venues.simulator.records import Account
from venues.transport import Reply

BAN_SECONDS = 120
REFUSALS_BEFORE_BAN = 20
_SIGNATURE = re.compile(r"&?signature=[^&]*")
_UNITS = (("DAY", 86_400), ("MINUTE", 60), ("SECOND", 1))
_LIMIT_TYPES = {"weight": "REQUEST_WEIGHT", "orders": "ORDERS", "requests": "RAW_REQUESTS"}
BAD_KEY = (-2015, "Invalid API-key, IP, or permissions for action.", 401)


@dataclass(frozen=True)
class Route:
    handler: Callable[[Call, Params], Any]
    operation: str
    weight: int | Callable[[Params], int]
    params: str = ""  # The names that it reads.
    security: str = "signed"  # Or "key", or "none".


class Gateway(Dialect):
    waived_on_success: ClassVar[tuple[str, ...]] = ()  # Operations that then weigh nothing.

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self.limits = simulator.limits
        self._routes = self.routes()
        self._refusals = 0

    @abstractmethod
    def routes(self) -> Mapping[str, Route]:
        """By method and path, as in "GET /api/v3/time"."""

    def identify(self, call: Call) -> tuple[str, str]:
        route = self._routes.get(f"{call.method} {call.path}")
        return call.headers.get("x-mbx-apikey", ""), route.operation if route else "other"

    def answer(self, call: Call) -> Reply:
        if not (route := self._routes.get(f"{call.method} {call.path}")):
            return Reply(404, {"content-type": "text/html"}, b"<html><h1>404 Not Found</h1></html>")
        try:
            payload = self._run(route, call)
        except ApiError as error:
            return _error_reply(error, self._counts(call.key, "weight"))
        headers = self._counts(call.key, "weight")
        if route.operation == "place":
            headers |= self._counts(call.key, "orders")
        return json_reply(payload, headers=headers)

    def trouble(self, kind: Kind, seconds: float) -> Reply:
        return _error_reply(self.error_for(kind, seconds), {})

    def error_for(self, kind: Kind, seconds: float) -> ApiError:
        wait = max(1, math.ceil(seconds))
        if kind is Kind.BAN:
            until = self.clock.now_ms() + wait * 1000
            message = f"Way too much request weight used; IP banned until {until}."
            return ApiError(-1003, message, 418, wait)
        if kind is Kind.THROTTLE:
            return ApiError(-1003, "Too much request weight used.", 429, wait)
        if kind is Kind.BACKEND_TIMEOUT:
            message = "Timeout waiting for response from backend server."
            return ApiError(-1007, f"{message} Send status unknown; execution status unknown.", 504)
        return ApiError(-1000, "An unknown error occurred while processing the request.", 503)

    def _run(self, route: Route, call: Call) -> Any:
        body = "" if call.method == "GET" else call.body.decode(errors="replace")
        is_form = call.headers.get("content-type", "").startswith("application/x-www-form")
        params = Params.parse(call.query, body if is_form else "")
        weight = route.weight(params) if callable(route.weight) else route.weight
        self.charge(weight)
        names = route.params.split()
        if route.security != "none":
            account = self.account_of(call.key)
            if route.security == "signed":
                signed = "".join(_SIGNATURE.sub("", part) for part in (call.query, body))
                self.verify(account.secret_of(call.given_key), params, signed, call.arrived_ms)
            if route.operation in ("place", "cancel") and not account.settings["can_trade"]:
                raise ApiError(*BAD_KEY)
            names += ["timestamp", "recvWindow", "signature"]
        params.allow(names)
        payload = route.handler(call, params)
        if route.operation in self.waived_on_success:
            self.limits.add("weight", "", -weight)
        return payload

    def charge(self, weight: int) -> None:
        """Count a request against the address. Whoever keeps on after a 429 is banned."""
        limits, now_ms = self.limits, self.clock.now_ms()
        if now_ms < limits.banned_until_ms:
            raise self.error_for(Kind.BAN, (limits.banned_until_ms - now_ms) / 1000)
        if limit := limits.exceeded("weight", "", weight) or limits.exceeded("requests", "", 1):
            self._refusals += 1
            if self._refusals > REFUSALS_BEFORE_BAN:
                limits.banned_until_ms = now_ms + BAN_SECONDS * 1000
                raise self.error_for(Kind.BAN, BAN_SECONDS)
            raise self.error_for(Kind.THROTTLE, limits.seconds_left(limit))
        self._refusals = 0
        limits.add("weight", "", weight)
        limits.add("requests", "", 1)

    def count_order(self, key: str, orders: int = 1) -> None:
        if limit := self.limits.exceeded("orders", key, orders):
            count, unit = _interval(limit)
            message = f"current limit is {limit.amount} orders per {count} {unit}."
            raise ApiError(
                -1015, f"Too many new orders; {message}", 429, self.limits.seconds_left(limit)
            )
        self.limits.add("orders", key, orders)

    def account_of(self, key: str) -> Account:
        if not key:
            raise ApiError(-2014, "API-key format invalid.", 401)
        account = self.exchange.accounts.get(self.exchange.first_key(key))
        if account is None or account.settings["revoked"]:
            raise ApiError(*BAD_KEY)
        return account

    def verify(self, secret: str, params: Params, signed: str, arrived_ms: int) -> None:
        if (timestamp := params.integer("timestamp")) is None:
            raise missing("timestamp")
        expected = hmac.digest(secret.encode(), signed.encode(), "sha256").hex()
        if params.need("signature").lower() != expected:
            raise ApiError(-1022, "Signature for this request is not valid.")
        window = params.decimal("recvWindow") or 5000
        if window > 60_000:
            raise ApiError(-1131, "recvWindow must be less than 60000.")
        if timestamp >= arrived_ms + 1000:
            message = "Timestamp for this request was 1000ms ahead of the server's time."
            raise ApiError(-1021, message)
        if arrived_ms - timestamp > window:
            raise ApiError(-1021, "Timestamp for this request is outside of the recvWindow.")

    def _counts(self, key: str, name: str) -> dict[str, str]:
        header = "x-mbx-used-weight" if name == "weight" else "x-mbx-order-count"
        counts = {}
        for limit in self.limits.named(name):
            count, unit = _interval(limit)
            counts[f"{header}-{count}{unit[0].lower()}"] = str(self.limits.used(limit, key))
        return counts

    def weight_rows(self) -> list[dict[str, Any]]:
        """As the WebSocket API tells with each answer."""
        limits = self.limits.named("weight")
        return [{**_limit_row(each), "count": self.limits.used(each, "")} for each in limits]

    def server_time(self, call: Call, params: Params) -> Any:
        return {"serverTime": self.clock.now_ms()}

    def exchange_header(self) -> dict[str, Any]:
        return {
            "timezone": "UTC",
            "serverTime": self.clock.now_ms(),
            "rateLimits": list(map(_limit_row, self.limits.current)),
            "exchangeFilters": [],
        }


def digits(number: Decimal | None) -> str:
    return format(number or 0, ".8f")


def _interval(limit: RateLimit) -> tuple[int, str]:
    unit, seconds = next(each for each in _UNITS if limit.window_seconds % each[1] == 0)
    return limit.window_seconds // seconds, unit


def _limit_row(limit: RateLimit) -> dict[str, Any]:
    count, unit = _interval(limit)
    kind = _LIMIT_TYPES[limit.name]
    return {"rateLimitType": kind, "interval": unit, "intervalNum": count, "limit": limit.amount}


def _error_reply(error: ApiError, headers: dict[str, str]) -> Reply:
    if error.wait_seconds:
        headers["retry-after"] = str(error.wait_seconds)
    return json_reply(error.payload, error.status, headers)
