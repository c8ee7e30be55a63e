"""Faults, lags and limits between the venue and its caller."""

import math
from collections.abc import Sequence
from typing import Any

from venues.simulator.commands import Amount, CommandGroup, positive
from venues.simulator.faults import (
    DEFAULT_TARGETS,
    EVENTS,
    EVERYONE,
    LASTING,
    OPERATIONS,
    Fault,
    Kind,
)
from venues.simulator.views import Lag

Names = str | Sequence[str]
READS = ("look_up", "open_orders", "orders", "fills", "holdings", "activities")


class Mischief(CommandGroup):
    def fault(
        self,
        key: str,
        kind: str,
        on: Names = (),
        times: int | str | None = None,
        seconds: float = 0,
        for_seconds: float = math.inf,
        quantity: Amount | None = None,
        fields: Names = (),
        status: int = 500,
        body: Any = None,
    ) -> None:
        """Set one of `faults.Kind` for an account, or for "*".

        It strikes the operations in `on` ("*" is all), `times` times or "always", and for at most
        `for_seconds`. By default it strikes the next new order, once.
        """
        which = Kind(kind)
        targets = OPERATIONS if on == "*" else _names(on) or DEFAULT_TARGETS[which]
        if unknown := set(targets) - {*OPERATIONS, EVENTS}:
            raise ValueError(f"{', '.join(unknown)} is not one of: {', '.join(OPERATIONS)}")
        if which is Kind.BAN:
            for_seconds = min(for_seconds, seconds or 120)
        if times is None:
            times = "always" if which in LASTING or for_seconds < math.inf else 1
        fault = Fault(
            which,
            targets,
            times=math.inf if times == "always" else int(times),
            until=self._simulator.clock.true_time() + for_seconds,
            seconds=float(seconds),
            quantity=None if quantity is None else str(positive(quantity)),
            fields=_names(fields),
            status=int(status),
            body=body,
        )
        self._simulator.faults.add(key if key == EVERYONE else self._account(key).key, fault)
        if which is Kind.OUTAGE:
            self.cut_streams(key)

    def lag(self, key: str, seconds: float, on: Names = READS) -> None:
        """These reads show each change from now on only `seconds` after it was made."""
        if unknown := set(_names(on)) - set(READS):
            raise ValueError(f"{', '.join(unknown)} is not one of: {', '.join(READS)}")
        lags = {name: Lag(float(seconds), self._account(key).wallet) for name in _names(on)}
        self._simulator.lags.setdefault(key, {}).update(lags)

    def cut_streams(self, key: str) -> None:
        for line in self._simulator.streams.lines(key):
            line.close()

    def send_event(self, key: str, message: Any) -> None:
        """Put any message on the account's streams."""
        for line in self._simulator.streams.lines(key):
            line.send(message)

    def reset_faults(self, key: str | None = None) -> None:
        """End the faults and lags of one account, or all. Late requests still land."""
        simulator = self._simulator
        simulator.faults.clear(key)
        simulator.lags = {
            each: lags for each, lags in simulator.lags.items() if key not in (None, each)
        }
        simulator.streams.release(key)

    def set_rate_limits(self, lifted: bool = False, **amounts: int) -> None:
        """The documented limits, or none; `amounts` replaces some, as in `orders=5`."""
        self._simulator.limits.set(lifted, **amounts)

    def set_rate_phase(self, seconds: int) -> None:
        """The windows of the rate limits turn this long after the clock's round times."""
        self._simulator.limits.phase_seconds = int(seconds)

    def set_latency(self, seconds: float) -> None:
        """Every reply waits this long."""
        self._simulator.latency_seconds = float(seconds)

    def set_clock_skew(self, seconds: float) -> None:
        self._simulator.clock.skew_seconds = float(seconds)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
