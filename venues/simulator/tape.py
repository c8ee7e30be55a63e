"""The prices that a market has had, as candles. A restart forgets them."""

from collections import deque
from dataclasses import dataclass
from decimal import Decimal

MINUTE_MS = 60_000
DAY_MS = 1440 * MINUTE_MS
MINUTES_KEPT = 1440


@dataclass(slots=True)
class Candle:
    time_ms: int
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal

    def reach(self, low: Decimal, high: Decimal, close: Decimal) -> None:
        self.low, self.high, self.close = min(self.low, low), max(self.high, high), close


class Tape:
    def __init__(self) -> None:
        self._minutes: deque[Candle] = deque(maxlen=MINUTES_KEPT)  # Those in which it moved.

    def note(self, time_ms: int, before: Decimal, price: Decimal) -> None:
        minute = time_ms - time_ms % MINUTE_MS
        if not self._minutes or self._minutes[-1].time_ms < minute:
            self._minutes.append(Candle(minute, before, before, before, before))
        self._minutes[-1].reach(price, price, price)

    def candles(self, starts_ms: range, present_price: Decimal) -> list[Candle]:
        """Each is as long as the range's step. Before the first move, they are flat."""
        minutes, candles = self._minutes.copy(), []
        for start in starts_ms:
            while minutes and minutes[0].time_ms < start:
                minutes.popleft()
            price = minutes[0].open if minutes else present_price
            candles.append(Candle(start, price, price, price, price))
            while minutes and minutes[0].time_ms < start + starts_ms.step:
                minute = minutes.popleft()
                candles[-1].reach(minute.low, minute.high, minute.close)
        return candles
