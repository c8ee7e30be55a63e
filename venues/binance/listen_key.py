"""A stream that lives by a listen key. When the key expires, the socket stays open and silent."""

import time
from collections.abc import Callable, Sequence
from urllib.parse import quote

from venues.interface import VenueError
from venues.socket_stream import SocketStream
from venues.types import StreamNews

RENEW_SECONDS = 60  # The key lasts an hour, but renewing is also how a lost one is noticed.
MOST_FAILED_RENEWALS = 5


class ListenKeyStream(SocketStream):
    """`renew` extends the account's key and returns it; a new one, if it had expired."""

    def __init__(
        self,
        url: str,
        renew: Callable[[], str],
        parse_event: Callable[[str | bytes], Sequence[StreamNews]],
    ) -> None:
        self._renew = renew
        self._key = renew()
        self._renewed_at = time.monotonic()
        self._failed_renewals = 0
        super().__init__(url + quote(self._key, safe=""), parse_event)

    def receive(self, timeout_seconds: float) -> Sequence[StreamNews]:
        if time.monotonic() - self._renewed_at >= RENEW_SECONDS:
            self._renewed_at = time.monotonic()
            try:
                if self._renew() != self._key:
                    self._ended = VenueError("The stream's listen key has expired")
                self._failed_renewals = 0
            except VenueError as error:
                # The socket may well be alive, but it will fall silent if this goes on.
                self._failed_renewals += 1
                if self._failed_renewals >= MOST_FAILED_RENEWALS:
                    self._ended = VenueError(f"The stream's listen key cannot be renewed: {error}")
        return super().receive(timeout_seconds)
