"""Holding the strategy's lease, so that a second copy of the bot is refused."""

import os
import secrets
import socket
import threading
import time
from contextlib import suppress

from madaiops_client.errors import MadaiOpsError, SecondInstance
from madaiops_client.steps import InBackground, Sleep, Steps, call, logger

HEARTBEAT_SECONDS = 1
TRUSTED_SECONDS = 4  # MadaiOps keeps a lease for five.
TAKEOVER_SECONDS = 15


class Lease:
    def __init__(self, strategy: str, name: str | None, cancel_after_seconds: int | None) -> None:
        # Two copies of a bot have the same settings, so a given name alone cannot tell them apart.
        run = f"pid {os.getpid()}, {secrets.token_hex(2)}"
        self.instance = f"{(name or socket.gethostname())[:100].strip()} ({run})"
        self._holder = {"strategy": strategy, "instance": self.instance}
        self._claim = {**self._holder, "cancel_after_seconds": cancel_after_seconds}
        self._trusted_until = 0.0
        self._beating = threading.Lock()

    def hold(self, retry_seconds: float) -> Steps[None]:
        """Waits out the lease of an instance that has stopped."""
        give_up_at = time.monotonic() + retry_seconds + TAKEOVER_SECONDS
        while time.monotonic() >= self._trusted_until:
            try:
                yield from self._renew(retry_seconds)
                break
            except SecondInstance as refusal:
                if refusal.code != "lease_held" or time.monotonic() > give_up_at:
                    raise
            yield Sleep(0.25)
        if self._beating.acquire(blocking=False):
            yield InBackground(self._beat())

    def release(self) -> Steps[None]:
        with suppress(MadaiOpsError):  # It runs out by itself.
            yield from call("POST", "/leases/release", 0, timeout=2, json=self._holder)

    def _renew(self, retry_seconds: float) -> Steps[None]:
        asked_at = time.monotonic()
        yield from call("POST", "/leases", retry_seconds, timeout=3, json=self._claim)
        self._trusted_until = asked_at + TRUSTED_SECONDS

    def _beat(self) -> Steps[None]:
        failing = False
        while True:
            yield Sleep(HEARTBEAT_SECONDS)
            try:
                yield from self._renew(0)
                failing = False
            except MadaiOpsError as error:
                if not failing:
                    logger.warning("The lease was not renewed: %s", error)
                failing = True
