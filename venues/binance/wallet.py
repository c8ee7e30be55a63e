"""Reading all that the wallet API knows of changes to the spot wallet.

Every list is read every time. A gap's sign cannot rule one out: a gain of 50 may be a deposit of
150 and a withdrawal of 100, and the deposit alone would leave a loss.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from venues import clock, unreadable
from venues.binance.wallet_lists import LISTS, Paging, WalletList
from venues.interface import VenueError
from venues.paging import Params, by_number, by_offset, pages
from venues.payload import rows, to_ms, understanding
from venues.refusals import CLIENT_ERRORS, Refused
from venues.rest import Endpoint
from venues.types import Activity

PATIENCE_SECONDS = 10  # How long an optional list may fail before the others go on without it.
MOST_PAGES = 100
NOT_SERVED = (404, 405, 501)

type Read = Callable[[Endpoint, Mapping[str, Any], Callable[[Any], Any]], Any]


@dataclass(frozen=True, slots=True)
class Reading:
    activities: list[Activity]
    blind_spots: list[str]


class Wallet:
    """A stand-in at a base URL may lack any list, and then has no such records."""

    def __init__(self, read: Read, *, side_by_side: bool, is_stand_in: bool) -> None:
        self._read = read
        self._side_by_side = side_by_side
        self._is_stand_in = is_stand_in
        self._failing_since: dict[int, float] = {}  # By the list's place in LISTS.

    def read(self, since: datetime, until: datetime) -> Reading:
        since = since.replace(microsecond=0)  # Withdrawals are timed in whole seconds.
        read_list, places = partial(self._read_list, since, until), range(len(LISTS))
        if self._side_by_side:
            with ThreadPoolExecutor(len(LISTS), "wallet") as pool:
                # With the caller's context, in which rows may be set aside.
                jobs = [pool.submit(copy_context().run, read_list, place) for place in places]
                readings = [job.result() for job in jobs]
        else:
            readings = list(map(read_list, places))
        found = (each for reading in readings for each in reading.activities)
        recent = {(each.kind, each.id): each for each in found if each.time >= since}
        return Reading(
            sorted(recent.values(), key=lambda each: each.time),
            sorted({spot for reading in readings for spot in reading.blind_spots}),
        )

    def _read_list(self, since: datetime, until: datetime, place: int) -> Reading:
        source = LISTS[place]
        try:
            with understanding(f"The reply to GET {source.endpoint.path}"):
                listed = self._rows(source, since, until)
                found = unreadable.each(listed, source.parse_row)
        except VenueError as error:
            if self._is_stand_in and isinstance(error, Refused) and error.status in NOT_SERVED:
                return Reading([], [])
            # After a blip, an answer without this list would pass a transfer off as a loss.
            failing_since = self._failing_since.setdefault(place, now := clock.steady())
            is_lasting = _is_denial(error) or now - failing_since >= PATIENCE_SECONDS
            if not (source.is_optional and is_lasting):
                raise
            return Reading([], [f"{source.title} cannot be read: {error}"])
        self._failing_since.pop(place, None)
        return Reading(found, [])

    def _rows(self, source: WalletList, since: datetime, until: datetime) -> list[Any]:
        start, found = since - source.look_back, []
        if source.kept_for:
            start = max(start, until - source.kept_for)
        while start < until:
            end = min(start + source.longest_span, until)
            found += self._span(source, to_ms(start), to_ms(end))
            start = end
        return found

    def _span(self, source: WalletList, start_ms: int, end_ms: int) -> list[Any]:
        params = {**source.params, "startTime": start_ms, "endTime": end_ms}
        read = partial(self._reply, source)
        rows_in, size = partial(_rows_in, source.rows_field), source.page_size
        if source.paging is Paging.NONE:
            return _by_halving(lambda span: rows_in(read(params | span)), size, start_ms, end_ms)
        turn = by_offset("offset", size)
        if source.paging is Paging.NUMBERED:
            params, turn = params | {"current": 1, "size": size}, by_number("current", size)
        return [row for page in pages(read, params, turn, rows_in) for row in page]

    def _reply(self, source: WalletList, params: Params) -> Any:
        return self._read(source.endpoint, params, lambda reply: reply)


def _by_halving(
    read: Callable[[dict[str, int]], list[Any]], size: int, start_ms: int, end_ms: int
) -> list[Any]:
    found, spans = [], [(start_ms, end_ms)]
    for _ in range(MOST_PAGES):
        start_ms, end_ms = spans.pop()
        page = read({"startTime": start_ms, "endTime": end_ms})
        if len(page) >= size and start_ms < end_ms:
            middle_ms = (start_ms + end_ms) // 2
            spans += (start_ms, middle_ms), (middle_ms + 1, end_ms)
        else:
            found += page
        if not spans:
            return found
    raise ValueError("its pages do not end")


def _rows_in(field: str, reply: Any) -> list[Any]:
    """An empty list may come as a total alone."""
    if not field:
        return rows(reply)
    return rows((reply.get(field) or []) if "total" in reply else reply[field])


def _is_denial(error: VenueError) -> bool:
    """The key may not read the list, or the account has no such wallet."""
    return isinstance(error, Refused) and error.status in CLIENT_ERRORS and not error.category
