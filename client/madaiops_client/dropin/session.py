"""What all of a process's exchanges share for one strategy: above all, its lease."""

import atexit
import logging
import threading
from typing import Any

import ccxt

from madaiops_client.clients import AsyncClient, Client
from madaiops_client.dropin.chains import Chains
from madaiops_client.dropin.settings import Settings
from madaiops_client.operations import _folded
from madaiops_client.steps import InBackground, Steps, T

_sessions: dict[tuple[str | None, ...], "Session"] = {}
_opening = threading.Lock()


class Session:
    def __init__(self, settings: Settings) -> None:
        self._address = settings.url, settings.token
        try:
            self.client = Client(*self._address, strategy=settings.strategy)
        except ValueError as error:
            raise ccxt.AuthenticationError(str(error)) from None
        self.chains = Chains(self.client)
        self.account: dict[str, Any] = {}  # Read at the first call.
        self.leverages: dict[str, tuple[float, Any]] = {}  # By symbol, with when it was read.
        logging.getLogger("httpx2").addFilter(self._is_about_another_host)
        atexit.register(self.client.close)  # So that the next run need not wait out the lease.

    def new_carrier(self) -> AsyncClient:
        """Carries out the client's steps in one event loop. It has no lease of its own."""
        return AsyncClient(*self._address)

    def _is_about_another_host(self, record: logging.LogRecord) -> bool:
        """Or a line for every request and heartbeat would drown the bot's own log."""
        ours = self.client._http_options["base_url"] in record.getMessage()
        return not (ours and record.levelno == logging.INFO)

    def beating_in_a_thread(self, steps: Steps[T]) -> Steps[T]:
        """The lease must outlive the event loop, which a bot may run only now and then."""
        result = None
        while True:
            try:
                step = steps.send(result)
            except StopIteration as end:
                return end.value
            if isinstance(step, InBackground):
                result = self.client._run(_only(step))
            else:
                result = yield step


def session_for(settings: Settings) -> Session:
    name = settings.url, settings.token, _folded(settings.strategy)
    with _opening:
        if name not in _sessions:
            _sessions[name] = Session(settings)
        return _sessions[name]


def _only(step: InBackground) -> Steps[None]:
    yield step
