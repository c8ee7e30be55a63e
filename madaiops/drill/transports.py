"""Network faults for one request to a real venue. Each lets the request arrive in the end, so
no doubt is left that would pause the account."""

import threading
from contextlib import suppress

from venues.interface import VenueError
from venues.transport import HttpTransport, NoReply, Reply, Request

LATE_SECONDS = 2


class Faulty(HttpTransport):
    """Spoils the first request after it is armed."""

    def __init__(self, stopped: threading.Event) -> None:
        super().__init__()
        self.armed, self.stopped = False, stopped

    def send(self, request: Request) -> Reply:
        if not self.armed:
            return super().send(request)
        self.armed = False
        return self.spoil(request)

    def spoil(self, request: Request) -> Reply:
        return self.send(request)


class DelayedReply(Faulty):
    def spoil(self, request: Request) -> Reply:
        self.send(request)
        self.stopped.wait(request.timeout_seconds)
        raise NoReply("No reply from the venue: timed out (drill)")


class CutConnection(Faulty):
    def spoil(self, request: Request) -> Reply:
        self.send(request)
        raise NoReply("No reply from the venue: the connection was closed (drill)")


class LateRequest(Faulty):
    def spoil(self, request: Request) -> Reply:
        def land() -> None:
            with suppress(VenueError):
                self.send(request)

        timer = threading.Timer(LATE_SECONDS, land)
        timer.daemon = False  # It must land even if the drill is stopped meanwhile.
        timer.start()
        raise NoReply("No reply from the venue: the connection was closed (drill)")
