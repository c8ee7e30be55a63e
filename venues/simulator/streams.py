"""Stream connections without sockets, and the faults on the way to them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from venues.simulator.clock import Clock
from venues.simulator.faults import EVENTS, EVERYONE, Faults, Kind

MAX_BACKLOG = 200_000  # A reader that falls further behind is cut off.


class Line:
    """One stream connection, as the venue sees it."""

    def __init__(self, path: str = "") -> None:
        self.path = path  # With its query.
        self.closed = False
        self.is_binary = False  # The kind of frame that its messages go out in.
        self.notes: dict[str, Any] = {}  # The dialect's own.
        self.wake: Callable[[], None] = lambda: None
        self.wants: Callable[[Any], bool] = lambda message: True  # Of the account's events.
        self._outbox: list[str] = []

    def send(self, message: Any) -> None:
        self.send_text(orjson.dumps(message).decode())

    def send_text(self, text: str) -> None:
        if not self.closed:
            self._outbox.append(text)
            self.closed = len(self._outbox) > MAX_BACKLOG
            self.wake()

    def take(self) -> list[str]:
        """The messages sent since the last call."""
        messages, self._outbox = self._outbox, []
        return messages

    def close(self) -> None:
        self.closed = True
        self.wake()


class Streams:
    def __init__(self, clock: Clock, faults: Faults) -> None:
        self._clock = clock
        self._faults = faults
        self._lines: defaultdict[str, list[Line]] = defaultdict(list)
        self._held: defaultdict[str, list[Any]] = defaultdict(list)

    def subscribe(self, key: str, line: Line) -> None:
        self._lines[key] = [*self.lines(key), line]

    def unsubscribe(self, key: str, line: Line) -> None:
        """The line stays open, and hears nothing more."""
        self._lines[key] = [each for each in self.lines(key) if each is not line]

    def lines(self, key: str) -> list[Line]:
        groups = self._lines.values() if key == EVERYONE else [self._lines.get(key, [])]
        return [line for group in groups for line in group if not line.closed]

    def publish(self, key: str, messages: Sequence[Any], about_order: bool) -> None:
        """Send the messages of one event. Only events about orders use up faults."""
        now = self._clock.true_time()
        if not messages or self._faults.is_set(key, Kind.MUTE, now):
            return
        if not about_order:
            return self._send(key, messages)
        fault = self._faults.take(key, EVENTS, now)
        if fault is None:
            self._send(key, messages)
            self.release(key)
        elif fault.kind is Kind.REPEAT_EVENTS:
            self._send(key, [*messages, *messages])
        elif fault.kind is Kind.REORDER_EVENTS:
            self._held[key][:0] = messages
        elif fault.kind is Kind.DELAY_EVENTS:
            self._clock.later(fault.seconds, lambda: self._send(key, messages))

    def release(self, key: str | None) -> None:
        """Send what was held back, newest first."""
        for each in list(self._held) if key is None else [key]:
            self._send(each, self._held.pop(each, []))

    def _send(self, key: str, messages: Sequence[Any]) -> None:
        for line in self.lines(key):
            for message in filter(line.wants, messages):
                line.send(message)
