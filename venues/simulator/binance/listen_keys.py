"""Binance USD-M's listen keys, and the two ways to listen by one."""

from contextlib import suppress
from typing import Any

import orjson

from venues.simulator.binance.params import ApiError, Params
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.streams import Line

LIFE_SECONDS = 3600
# Binance's SDK opens all three. Only the last has any events here.
COMBINED = ("/market/stream", "/public/stream", "/private/stream")


class ListenKeys:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._leases: dict[str, tuple[str, float]] = {}  # By API key, with their ends.

    def renew(self, call: Call, params: Params) -> Any:
        token, clock = self._leases.get(call.key, ("", 0))[0], self._simulator.clock
        if not token and call.method == "PUT":
            raise ApiError(-1125, "This listenKey does not exist.")
        token = token or self._simulator.random.randbytes(32).hex()
        lease = self._leases[call.key] = token, clock.true_time() + LIFE_SECONDS

        def expire() -> None:
            if self._leases.get(call.key) is lease:
                self.expire(call.key, silently=False)

        clock.later(LIFE_SECONDS, expire)
        return {"listenKey": token}

    def expire(self, key: str, silently: bool) -> None:
        token, now_ms = self._leases.pop(key, ("", 0))[0], self._simulator.clock.now_ms()
        for line in self._simulator.streams.lines(key):
            if not silently:
                line.send({"e": "listenKeyExpired", "E": now_ms, "listenKey": token})
            self._simulator.streams.unsubscribe(key, line)

    def connect(self, line: Line) -> bool:
        """A key that is unknown, or not in the query, gets an open socket, and no events."""
        self._subscribe(line.path.removeprefix("/private/ws?listenKey="), line)
        return line.path.startswith(("/private/ws", *COMBINED))

    def receive(self, line: Line, message: str) -> None:
        with suppress(KeyError, TypeError, ValueError):
            request = orjson.loads(message)
            if request["method"] == "SUBSCRIBE" and line.path.startswith(COMBINED[-1]):
                for token in request["params"]:
                    self._subscribe(token, _Named(token, line))
            line.send({"result": None, "id": request["id"]})

    def _subscribe(self, given: str, line: Line) -> None:
        for key, (token, _) in self._leases.items():
            if token == given:
                self._simulator.streams.subscribe(key, line)


class _Named(Line):
    """One stream among those that share a connection."""

    def __init__(self, name: str, shared: Line) -> None:
        super().__init__(shared.path)
        self._name, self._shared = name, shared

    def send(self, message: Any) -> None:
        self._shared.send({"stream": self._name, "data": message})
        self.closed = self._shared.closed

    def close(self) -> None:
        super().close()
        self._shared.close()
