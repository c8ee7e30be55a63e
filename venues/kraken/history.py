"""Reading Kraken's lists of the past on a small budget.

Each list is of the whole account, and a few pages spend all that may be asked at once. So what has
been read is kept: a reading that the budget cuts short goes on where it stopped.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from venues import clock
from venues.interface import Throttled
from venues.paging import readable
from venues.payload import from_seconds

type Span = tuple[float, float]  # In seconds. As at Kraken, the end is included and the start not.

SETTLED_AFTER_SECONDS = 90  # No row is taken to appear later than this.
REUSED_FOR_SECONDS = 2
MOST_ROWS = 10_000
LONGEST_WAIT_SECONDS = 2  # For another thread's reading.


class Reuse:
    """A pass asks symbol by symbol. One reading serves each of them once, for a moment."""

    def __init__(self) -> None:
        self._served: set[str] = set()
        self._until = -math.inf
        self._endings = 0

    def serves(self, asker: str) -> bool:
        is_fresh = 0 <= self._until - clock.steady() <= REUSED_FOR_SECONDS
        if may := bool(asker) and is_fresh and asker not in self._served:
            self._served.add(asker)
        return may

    @contextmanager
    def reading(self, asker: str) -> Iterator[None]:
        endings, until = self._endings, clock.steady() + REUSED_FOR_SECONDS
        yield
        if endings == self._endings:
            self._served, self._until = {asker}, until

    def end(self) -> None:
        """Something may have changed that no reading begun so far would show."""
        self._endings, self._until = self._endings + 1, -math.inf


class History:
    """`pages` reads a span, newest first; an end of zero is the present. Each row has an `id`."""

    def __init__(self, pages: Callable[[int, int], Iterator[list[Any]]], time_field: str) -> None:
        self._pages, self._time_field = pages, time_field
        self._rows: dict[str, tuple[float, Any]] = {}
        self._settled: list[Span] = []  # Where no row is missing, nor will be.
        self._latest_from = math.inf  # The last reading went from there to the present.
        self._lock = threading.RLock()
        self.reuse = Reuse()

    def since(self, since: datetime, now: datetime, asker: str = "") -> list[Any]:
        """The raw rows from then on, oldest first."""
        if not self._lock.acquire(timeout=LONGEST_WAIT_SECONDS):
            raise Throttled("A long list is still being read", LONGEST_WAIT_SECONDS)
        try:
            return self._since(since, now, asker)
        finally:
            self._lock.release()

    def _since(self, since: datetime, now: datetime, asker: str) -> list[Any]:
        start = math.ceil(since.timestamp()) - 1
        if self.reuse.serves(asker):
            self._read(start, self._latest_from, now)
        else:
            with self.reuse.reading(asker):
                self._read(start, math.inf, now)
                self._latest_from = start
        found = [each for each in self._rows.values() if each[0] >= since.timestamp()]
        self._trim(start)
        found.reverse()  # Of two with one time, the later was listed first.
        return [row for _, row in sorted(found, key=lambda each: each[0])]

    def _read(self, start: float, end: float, now: datetime) -> None:
        """The present comes last, so that it is as fresh as can be."""
        for low, high in _gaps((start, end), self._settled):
            settled = min(high, math.floor(now.timestamp()) - SETTLED_AFTER_SECONDS)
            for page in self._pages(int(low), int(high) if high < math.inf else 0):
                times = [readable([row], self._time_of) for row in page]
                for row, told in zip(page, times, strict=True):
                    # One without a time goes with this reading, to be found unreadable.
                    self._rows[row["id"]] = told[0] if told else min(high, now.timestamp()), row
                if any(times):
                    self._settle(math.ceil(min(filter(None, times))[0]), settled)
            self._settle(low, settled)

    def _time_of(self, row: Any) -> float:
        return from_seconds(row[self._time_field]).timestamp()

    def _settle(self, start: float, end: float) -> None:
        if start < end:
            touching = [(a, b) for a, b in self._settled if a <= end and start <= b]
            ends = [start, end, *(each for span in touching for each in span)]
            self._settled = sorted({*self._settled} - {*touching} | {(min(ends), max(ends))})

    def _trim(self, start: float) -> None:
        if len(self._rows) > MOST_ROWS:
            self._rows = {key: each for key, each in self._rows.items() if each[0] > start}
            self._settled = [(max(a, start), b) for a, b in self._settled if b > start]
            self.reuse.end()


def _gaps(wanted: Span, known: list[Span]) -> list[Span]:
    """Oldest first, as `known` is."""
    (start, end), gaps = wanted, []
    for low, high in known:
        gaps.append((start, min(low, end)))
        start = max(start, high)
    return [(low, high) for low, high in (*gaps, (start, end)) if low < high]
