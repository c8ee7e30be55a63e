"""The simulator as a Transport: no sockets, and no real waiting."""

from collections.abc import Callable
from urllib.parse import urlsplit

from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.streams import Line
from venues.transport import NoReply, NotSent, Reply, Request


class InProcess:
    """`wait` is told how long each request would have taken, and may move a controlled clock."""

    def __init__(
        self, simulator: Simulator, wait: Callable[[float], object] = lambda seconds: None
    ) -> None:
        self._simulator = simulator
        self._wait = wait

    def send(self, request: Request) -> Reply:
        url = urlsplit(request.url)
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.method, url.path, url.query, headers, request.body or b"")
        answer = self._simulator.handle(call)
        if call.meets(Kind.OUTAGE):
            raise NotSent("Could not connect: the simulated venue is down")
        if answer.delay_seconds:
            self._wait(min(answer.delay_seconds, request.timeout_seconds))
        if answer.delay_seconds >= request.timeout_seconds:
            raise NoReply("No reply from the venue: timed out")
        if answer.reply is None:
            raise NoReply("No reply from the venue: the connection was closed")
        return answer.reply

    def subscribe(self, key: str) -> Line:
        """A subscribed stream. Give what its `take` returns to `Venue.parse_event`."""
        line = Line()
        self._simulator.streams.subscribe(self._simulator.exchange.first_key(key), line)
        return line
