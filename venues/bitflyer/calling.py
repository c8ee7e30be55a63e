"""Calling bitFlyer: its signature, clock, errors, limits and pages."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import ccxt
import orjson

from venues.bitflyer.capabilities import BITFLYER
from venues.bitflyer.endpoints import CANCEL, CLOCK, PLACE
from venues.budget import Counts
from venues.paging import Page, Params, pages, readable
from venues.payload import from_iso, rows, understanding, whole
from venues.refusals import ANY_STATUS, REFUSING, ErrorCategory, ErrorMapping, Refused
from venues.rest import Endpoint, RestVenue
from venues.transport import Reply
from venues.types import (
    Result,
    plain,
)

PAGE = 100
OLD_ROWS = 10  # An old order that ended lately can stand among new ones, so one proves nothing.
WINDOW_SECONDS = 300
SECOND = timedelta(seconds=1)


class _Signer(ccxt.bitflyer):
    @staticmethod
    def json(data: Any, params: Any = None) -> str:
        """Sizes and prices are JSON numbers, and must not pass through a float."""
        return orjson.dumps(data, default=lambda each: orjson.Fragment(plain(each))).decode()


class Calling(RestVenue):
    capabilities = BITFLYER
    signer_class = _Signer
    origin = "https://api.bitflyer.com"
    # bitFlyer publishes no list of codes. -208, "not accepted, try again", promises nothing.
    errors = (
        ErrorMapping(Result.NOT_EXECUTED, {-2}, ANY_STATUS),
        ErrorMapping(Result.NOT_EXECUTED, None, ANY_STATUS, "market status is closed"),
        ErrorMapping(Result.NOT_EXECUTED, statuses={429}, category=ErrorCategory.TOO_MANY_REQUESTS),
        ErrorMapping(
            Result.NOT_EXECUTED, {-1}, REFUSING, "api limit", ErrorCategory.TOO_MANY_REQUESTS
        ),
        ErrorMapping(Result.NOT_EXECUTED, {-508}, REFUSING, category=ErrorCategory.TOO_MANY_ORDERS),
        ErrorMapping(Result.NOT_EXECUTED, {-500}, REFUSING),
        ErrorMapping(Result.NOT_EXECUTED, statuses={401}),
        ErrorMapping(
            Result.REJECTED, None, REFUSING, "invalid product", ErrorCategory.NO_SUCH_SYMBOL
        ),
        ErrorMapping(Result.REJECTED, {*range(-200, -99), -205}, REFUSING),
        ErrorMapping(Result.UNKNOWN, statuses={403}, category=ErrorCategory.FIREWALL),
    )
    signs_of_new_rules = re.compile("maintenance|market stat|order size|invalid (price|size)")
    order_costs = {**PLACE.costs, "orders": 1}
    cancel_costs = CANCEL.costs

    def _ask_time(self) -> datetime:
        """Only the Date header tells the time, in whole seconds. Ours is finer, if it agrees."""
        asked_at = self._clock.now()
        date = self._fetch(CLOCK, {}).headers.get("date")
        now = self._clock.now()
        with understanding("The reply's date"):
            told = parsedate_to_datetime(date) if date else now
            return now if asked_at - 2 * SECOND < told <= now else told.astimezone(UTC)

    def _error_in(self, payload: Any) -> tuple[int | None, str]:
        return whole(payload["status"]), str(payload["error_message"])

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        """The same headers tell of the key's limit or of the address's, as the call was signed."""
        name = "private" if endpoint.signed else "requests"
        return {
            **self._count_left(headers, "x-ratelimit", name, WINDOW_SECONDS),
            **self._count_left(headers, "x-orderrequest-ratelimit", "orders", WINDOW_SECONDS),
        }

    def _is_error(self, payload: Any) -> bool:
        return isinstance(payload, dict) and payload.get("status", 0) < 0

    def _refusal(self, endpoint: Endpoint, reply: Reply) -> Refused:
        error = super()._refusal(endpoint, reply)
        if not error.category and (notice := BITFLYER.closure_notice(self._clock.now())):
            error.args = (f"{error}. {notice}",)
            error.outcome = replace(error.outcome, reason=str(error))
        return error

    def _product(self, symbol: str) -> dict[str, Any]:
        return {"product_code": self._followed(symbol).venue_symbol}

    def _back_to(
        self,
        since: datetime,
        time_field: str,
        endpoint: Endpoint,
        params: Mapping[str, Any],
        first_page: list[Any] | None = None,
    ) -> list[Any]:
        """Rows, newest first, to somewhat before `since`. No list can be filtered by time."""

        def turn(page: Page) -> Params | None:
            ended = readable(page.rows, lambda row: (whole(row["id"]), from_iso(row[time_field])))
            ended = [(number, time) for number, time in ended if number]
            if len(page.rows) < PAGE or (ended and all(t < since for _, t in ended[-OLD_ROWS:])):
                return None
            return {"before": min(ended)[0], "count": PAGE}

        first = {**params, "count": PAGE}

        def read(asked: Params) -> Any:
            is_known = asked is first and first_page is not None
            return first_page if is_known else self._read(endpoint, asked, rows)

        return [row for page in pages(read, first, turn, rows) for row in page]
