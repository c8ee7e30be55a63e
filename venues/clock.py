"""The venue's time, carried forward on a clock that no step of the host's wall clock moves."""

import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

NOTICED_STEP = timedelta(seconds=1)


def steady() -> float:
    """Seconds from an arbitrary start. Tests that control time replace this function."""
    return time.monotonic()


def pause(seconds: float) -> None:
    """Tests that control time replace this one too."""
    time.sleep(seconds)


@cache
def steady_name() -> str:
    """The same for processes whose steady clocks are known to have the same start."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return uuid.uuid4().hex


class VenueClock:
    """Our estimate of a venue's clock. Until it is measured, that is the host's."""

    def __init__(self) -> None:
        self._start = self._host_start = _host_start()  # The times at which `steady` was zero.
        self._is_measured = False

    def now(self) -> datetime:
        return self._start + timedelta(seconds=steady())

    @property
    def offset(self) -> timedelta:
        """The venue's clock minus the host's wall clock, as that stands now."""
        return self._start - _host_start()

    @property
    def steady_offset_seconds(self) -> float:
        return self._start.timestamp()

    @property
    def is_trusted(self) -> bool:
        # The steady clock stands still while the host sleeps, which looks like a step forward.
        return self._is_measured and _host_start() - self._host_start < NOTICED_STEP

    def distrust(self) -> None:
        self._is_measured = False

    def measure(self, told: datetime, asked_at: float, answered_at: float) -> None:
        """The venue's clock showed `told` between these two readings of `steady`."""
        least = told - timedelta(seconds=answered_at)
        most = told - timedelta(seconds=asked_at) + timedelta(milliseconds=1)
        if not (self._is_measured and least <= self._start <= most):
            # After a slow reply, rather be behind the venue: it refuses stamps from its future.
            self._start = least + min((most - least) / 2, timedelta(seconds=0.25))
        self._host_start, self._is_measured = _host_start(), True


def _host_start() -> datetime:
    return datetime.now(UTC) - timedelta(seconds=steady())
