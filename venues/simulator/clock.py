"""The venue's clock, and what is due on it."""

import heapq
import itertools
from collections.abc import Callable


class Clock:
    def __init__(self, source: Callable[[], float]) -> None:
        self.skew_seconds = 0.0
        self._source = source
        self._timers: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._pinned: float | None = None

    def true_time(self) -> float:
        """Seconds since 1970, without the skew."""
        return self._source() if self._pinned is None else self._pinned

    def now_ms(self) -> int:
        return int((self.true_time() + self.skew_seconds) * 1000)

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._timers, (self.true_time() + seconds, next(self._order), action))

    def run_due(self) -> None:
        """Each action sees the time that it was due at, however far the source has jumped."""
        now = self._source()
        while self._timers and self._timers[0][0] <= now:
            self._pinned, _, action = heapq.heappop(self._timers)
            try:
                action()
            finally:
                self._pinned = None
