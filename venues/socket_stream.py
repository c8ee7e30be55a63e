"""A venue's WebSocket as a Stream of reports."""

import json
import math
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from venues.interface import VenueError
from venues.payload import Malformed, decode, understanding
from venues.transport import CONNECT_TIMEOUT_SECONDS, describe
from venues.types import StreamNews
from venues.unreadable import in_message

ANSWER_TIMEOUT_SECONDS = 5
PING_SECONDS = 10
MAX_BATCH = 1000


@dataclass(frozen=True, slots=True)
class Ping:
    """For a venue that wants a message of its own, beside the protocol's pings."""

    message: str
    every_seconds: float
    pong: str = ""  # An answer that is not JSON. Any other is parsed like an event.


@contextmanager
def _as_venue_error(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, WebSocketException) as error:
        raise VenueError(f"{what}: {describe(error)}") from None


class SocketStream:
    """A message that is Malformed is set aside. Any other VenueError ends the stream."""

    def __init__(
        self,
        url: str,
        parse_event: Callable[[str | bytes], Sequence[StreamNews]],
        ping: Ping | None = None,
    ) -> None:
        self._parse_event = parse_event
        self._ended: VenueError | None = None
        self._early: deque[str | bytes] = deque()  # What came while we waited for an answer.
        self._ping = ping
        self._ping_at = time.monotonic() + ping.every_seconds if ping else math.inf
        self._awaits_pong = False
        with _as_venue_error("Could not open the stream"), ExitStack() as stack:
            parts = urlsplit(url)
            address = parts.hostname, parts.port or (443 if parts.scheme == "wss" else 80)
            # With a socket of our own, no proxy or redirect leads to another host.
            sock = stack.enter_context(socket.create_connection(address, CONNECT_TIMEOUT_SECONDS))
            sock.settimeout(None)
            self._socket = stack.enter_context(
                connect(
                    url,
                    sock=sock,
                    compression=None,
                    open_timeout=ANSWER_TIMEOUT_SECONDS,
                    ping_interval=PING_SECONDS,
                    ping_timeout=PING_SECONDS,
                    close_timeout=1,
                    max_queue=10 * MAX_BATCH,
                )
            )
            self._cleanup = stack.pop_all()

    @contextmanager
    def logging_in(self) -> Iterator[Self]:
        """Around the steps of a log-in. If one fails, the socket is closed."""
        with ExitStack() as stack, understanding("The answer to our subscription"):
            stack.callback(self.close)
            yield self
            stack.pop_all()

    def ask(self, request: Any, is_answer: Callable[[Any], object] = lambda message: True) -> Any:
        """Send JSON and return the decoded answer. What overtakes it is kept for `receive`."""
        deadline = time.monotonic() + ANSWER_TIMEOUT_SECONDS
        with _as_venue_error("The stream did not confirm the subscription"):
            self._socket.send(json.dumps(request))
            while (left_seconds := deadline - time.monotonic()) > 0:
                message = self._socket.recv(left_seconds)
                with suppress(Malformed), understanding("A message"):
                    if is_answer(answer := decode(message)):
                        return answer
                self._early.append(message)
            raise TimeoutError

    def receive(self, timeout_seconds: float) -> Sequence[StreamNews]:
        """May return early with nothing, when a ping is due."""
        reports: list[StreamNews] = []
        if not self._ended:
            wait_seconds = max(0, min(timeout_seconds, self._ping_at - time.monotonic()))
            try:
                for count in range(MAX_BATCH):
                    if (message := self._next(0 if count else wait_seconds)) is None:
                        break
                    self._awaits_pong = False
                    reports += self._reports_in(message)
                self._keep_alive()
            except VenueError as error:
                self._ended = error
        if self._ended and not reports:
            raise self._ended
        return reports

    def close(self) -> None:
        self._cleanup.close()

    def _reports_in(self, message: str | bytes) -> Sequence[StreamNews]:
        if self._ping and message == self._ping.pong:
            return []
        return in_message(message, self._parse_event)

    def _keep_alive(self) -> None:
        if not self._ping or time.monotonic() < self._ping_at:
            return
        if self._awaits_pong:
            raise VenueError("The stream ended: the venue did not answer a ping")
        with _as_venue_error("The stream ended"):
            self._socket.send(self._ping.message)
        self._ping_at, self._awaits_pong = time.monotonic() + self._ping.every_seconds, True

    def _next(self, timeout_seconds: float) -> str | bytes | None:
        if self._early:
            return self._early.popleft()
        with _as_venue_error("The stream ended"):
            try:
                return self._socket.recv(timeout_seconds)
            except TimeoutError:
                return None
