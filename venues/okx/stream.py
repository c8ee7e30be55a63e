"""OKX tells of orders on one socket and of stops on another. This is the two as one stream."""

import time
from collections.abc import Sequence

from venues.interface import Stream
from venues.types import StreamNews

STOPS_WAIT_SECONDS = 0.1  # At most. News of an order does not wait.


class PairedStream:
    """It ends when either socket does."""

    def __init__(self, orders: Stream, stops: Stream) -> None:
        self._orders, self._stops = orders, stops

    def receive(self, timeout_seconds: float) -> Sequence[StreamNews]:
        deadline = time.monotonic() + timeout_seconds
        while True:
            left_seconds = max(deadline - time.monotonic(), 0)
            reports = self._stops.receive(0) or self._orders.receive(
                min(left_seconds, STOPS_WAIT_SECONDS)
            )
            if reports or left_seconds <= STOPS_WAIT_SECONDS:
                return reports

    def close(self) -> None:
        try:
            self._orders.close()
        finally:
            self._stops.close()
