"""How OKX is called: its envelope, its headers and its lists."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

import ccxt

from venues import paging
from venues.endpoint import Endpoint
from venues.interface import REQUEST_LIFETIME
from venues.okx.capabilities import OKX, SIDE_LIMITS, WINDOW_SECONDS
from venues.okx.endpoints import CANCEL, CANCEL_STOP, ERRORS, PLACE, TIME, History
from venues.paging import Params
from venues.payload import from_ms, name, rows, to_ms, whole
from venues.refusals import Code
from venues.rest import RestVenue
from venues.transport import Reply

PAGE_SIZE = 100
ARCHIVE_OVERLAP = timedelta(hours=1)


class _Signer(ccxt.okx):
    def sign(self, path: str, api: Any, method: str, params: Any) -> Any:
        """Stops are cancelled only in batches."""
        return super().sign(path, api, method, [params] if path == CANCEL_STOP.path else params)


def only(listed: Any) -> Any:
    (row,) = rows(listed)
    return row


class OkxApi(RestVenue):
    capabilities = OKX
    signer_class = _Signer
    origin = testnet_origin = "https://www.okx.com"  # A header asks for demo trading.
    stream_origins = ("wss://ws.okx.com:8443", "wss://wspap.okx.com:8443")
    errors = ERRORS
    signs_of_new_rules = re.compile(
        "suspended|not yet listed|contract (expired|under|is being)|listing canceled|not tradable"
        "|lot size|minimum order|precision|parameter (px|sz|sl)"
    )
    side_limits = SIDE_LIMITS
    order_costs = PLACE.costs
    cancel_costs = CANCEL.costs

    def _ask_time(self) -> datetime:
        return self._row(TIME, {}, lambda row: from_ms(row["ts"]))

    def _headers(self, endpoint: Endpoint, signed_at: datetime | None) -> Mapping[str, str]:
        headers = {"x-simulated-trading": "1"} if self._connection.testnet else {}
        if endpoint is PLACE and signed_at:
            headers["expTime"] = str(to_ms(signed_at + REQUEST_LIFETIME))
        return headers

    def _error_in(self, payload: Any) -> tuple[Code, str]:
        """An order's own code counts, whatever the envelope's says."""
        listed = payload.get("data")
        if listed and isinstance(listed, list) and listed[0].get("sCode", "0") != "0":
            code, message = listed[0]["sCode"], listed[0].get("sMsg", "")
        else:
            code, message = payload["code"], payload.get("msg", "")
        return whole(name(code).partition("_")[0]), str(message)  # As in 51008_1000.

    def _is_error(self, payload: Any) -> bool:
        listed = rows(payload["data"]) if payload["code"] == "0" else None
        return listed is None or any(
            isinstance(row, dict) and row.get("sCode", "0") != "0" for row in listed
        )

    def _result_in(self, payload: Any) -> Any:
        return payload["data"]

    def _wait_in(self, reply: Reply) -> float:
        return WINDOW_SECONDS if reply.status != 403 else 0

    def _row[T](self, endpoint: Endpoint, params: Params, parse: Callable[[Any], T]) -> T:
        return self._read(endpoint, params, lambda listed: parse(only(listed)))

    def _list(self, endpoint: Endpoint, params: Params, id_field: str) -> Iterator[list[Any]]:
        """Its pages, newest first."""
        turn = paging.by_last_row("after", PAGE_SIZE, lambda row: name(row[id_field]))
        return self._pages(endpoint, {**params, "limit": PAGE_SIZE}, turn)

    def _history(
        self, history: History, params: Params, since: datetime, until: datetime
    ) -> Iterator[list[Any]]:
        """Its pages, newest first. OKX does not say whether a span includes its ends."""
        span = {"begin": to_ms(since) - 1, "end": to_ms(until) + 1}
        yield from self._list(history.recent, {**params, **span}, history.id_field)
        if since < (edge := self.now() - history.recent_for + ARCHIVE_OVERLAP):
            span["end"] = min(span["end"], to_ms(edge))
            yield from self._list(history.archive, {**params, **span}, history.id_field)
