"""Calling Alpaca: its hosts, clock, errors and limits."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import ccxt

from venues.alpaca.capabilities import ALPACA
from venues.alpaca.endpoints import (
    CANCEL,
    CLOCK,
    PRICES,
)
from venues.budget import Counts
from venues.payload import from_iso, whole
from venues.refusals import ErrorCategory, ErrorMapping
from venues.rest import Endpoint, RestVenue
from venues.types import (
    Result,
)

DATA_ORIGIN = "https://data.alpaca.markets"
SECOND = timedelta(seconds=1)


class Calling(RestVenue):
    capabilities = ALPACA
    signer_class = ccxt.alpaca
    origin = "https://api.alpaca.markets"
    testnet_origin = "https://paper-api.alpaca.markets"
    stream_origins = ("wss://api.alpaca.markets", "wss://paper-api.alpaca.markets")
    errors = (
        ErrorMapping(Result.UNKNOWN, statuses={504}, category=ErrorCategory.BACKEND_TIMEOUT),
        ErrorMapping(Result.NOT_EXECUTED, statuses={429}, category=ErrorCategory.TOO_MANY_REQUESTS),
        ErrorMapping(Result.NOT_EXECUTED, statuses={401}),
        ErrorMapping(Result.NOT_EXECUTED, {40110000}),
        ErrorMapping(Result.DUPLICATE, words="unique"),
        ErrorMapping(Result.DUPLICATE, words="duplicate"),
        ErrorMapping(Result.UNKNOWN, statuses={404}, words="endpoint"),  # It shares the next code.
        ErrorMapping(Result.UNKNOWN, None, {404}, "asset not found", ErrorCategory.NO_SUCH_SYMBOL),
        ErrorMapping(Result.UNKNOWN, {40410000}, {404}, category=ErrorCategory.NO_SUCH_ORDER),
        ErrorMapping(
            Result.UNKNOWN,
            statuses={404},
            words="order not found",
            category=ErrorCategory.NO_SUCH_ORDER,
        ),
        ErrorMapping(
            Result.REJECTED,
            statuses={422},
            words="than current price",
            category=ErrorCategory.WOULD_TRIGGER,
        ),
        ErrorMapping(Result.REJECTED, range(40010000, 42300000), {400, 403, 422}),
        ErrorMapping(Result.REJECTED, statuses={422}),
        ErrorMapping(Result.REJECTED, statuses={403}, words="sufficient"),
        ErrorMapping(Result.NOT_EXECUTED, {None}, {403}),  # A bad key, turned away at the gateway.
    )
    signs_of_new_rules = re.compile(
        "asset .*not (found|active)|not (tradable|fractionable)|trading halt|increment"
    )
    order_costs = {"requests": 1, "orders": 1}
    cancel_costs = CANCEL.costs

    def _ask_time(self) -> datetime:
        return self._read(CLOCK, {}, lambda clock: from_iso(clock["timestamp"]))

    def _error_in(self, payload: Any) -> tuple[int | None, str]:
        code = payload.get("code")
        return None if code is None else whole(code), str(payload["message"])

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        return self._count_left(headers, "x-ratelimit", endpoint.lane, 60)

    def _origin_of(self, endpoint: Endpoint) -> str:
        return DATA_ORIGIN if endpoint is PRICES and not self._connection.base_url else self._origin


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def span(since: datetime, until: datetime) -> dict[str, str]:
    """Alpaca takes whole seconds, and leaves out both ends."""
    return {"after": stamp(since - SECOND), "until": stamp(until + SECOND)}
