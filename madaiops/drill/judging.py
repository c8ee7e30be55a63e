"""Watching one order after a fault, and saying whether the promises held."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from itertools import groupby
from typing import Protocol

from orders.rules.states import CLOSED_STATES, State
from reconciliation.rules.balances import SETTLING
from venues.interface import REQUEST_LIFETIME
from venues.types import ZERO, Status, plain

# A wrong resend would come once the request has expired and settled, so watch beyond that.
WATCH_SECONDS = (REQUEST_LIFETIME + SETTLING).seconds + 2
PATIENCE_SECONDS = 90
POLL_SECONDS = 0.25
TITLES = {
    "delayed_reply": "A reply is delayed past the timeout",
    "hard_kill": "A hard kill between sending and saving",
    "duplicate": "The same order twice, and 20 times at once",
    "cut_connection": "A connection is cut mid-request",
    "late_request": "A request lands late",
    "fill_races_cancel": "A fill races a cancel",
    "stream_gap": "A fill during a stream gap",
    "bracket_crash": "A hard kill while a bracket's stop is being placed",
}
_STATUSES = {
    State.WORKING: Status.OPEN,
    State.FILLED: Status.FILLED,
    State.CANCELED: Status.CANCELED,
}


class DrillError(Exception):
    """A fault could not be forced."""


@dataclass(frozen=True)
class Shown:
    state: str
    executed: Decimal = ZERO
    in_doubt: bool = False

    def __str__(self) -> str:
        executed = f", {plain(self.executed)} executed" if self.executed else ""
        return f"{self.state}{executed}{', in doubt' if self.in_doubt else ''}"


@dataclass(frozen=True)
class VenueOrder:
    id: str
    status: str
    executed: Decimal

    def __str__(self) -> str:
        return f"id {self.id}, {self.status}, {plain(self.executed)} executed"


class Witness(Protocol):
    """Both sides' word on one order."""

    def shown(self) -> list[tuple[datetime, Shown]]: ...

    def at_venue(self) -> list[VenueOrder]: ...

    def other_problems(self) -> list[str]: ...


@dataclass(frozen=True)
class Trial:
    witness: Witness
    struck_at: datetime
    expected: Shown


@dataclass
class Result:
    name: str
    venue_orders: list[VenueOrder] = field(default_factory=list)
    shown: list[tuple[float, Shown]] = field(default_factory=list)  # In seconds from the fault.
    seconds_to_truth: float | None = None  # None if we still say that we do not know.
    problems: list[str] = field(default_factory=list)
    symbol: str = ""


def now() -> datetime:
    return datetime.now(UTC)


def wait(condition: Callable[[], object], seconds: float | None = None) -> bool:
    deadline = time.monotonic() + (seconds or PATIENCE_SECONDS)
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def require(condition: Callable[[], object], what: str) -> None:
    if not wait(condition):
        raise DrillError(f"Waited {PATIENCE_SECONDS} s for {what}")


def judge(name: str, trial: Trial) -> Result:
    witness, expected = trial.witness, trial.expected
    time.sleep(max(WATCH_SECONDS - (now() - trial.struck_at).total_seconds(), 0))
    wait(lambda: witness.shown()[-1][1] == expected and not witness.other_problems())
    changes = [next(run) for _, run in groupby(witness.shown(), key=lambda entry: entry[1])]
    result = Result(
        name,
        venue_orders=witness.at_venue(),
        shown=[((at - trial.struck_at).total_seconds(), shown) for at, shown in changes],
    )
    result.problems = [*compare(result, expected), *witness.other_problems()]
    if not (result.problems or expected.in_doubt):
        result.seconds_to_truth = max(result.shown[-1][0], 0)
    return result


def compare(result: Result, expected: Shown) -> list[str]:
    problems, last = [], result.shown[-1][1]
    wanted = 0 if expected.in_doubt else 1
    if len(result.venue_orders) != wanted:
        problems.append(f"The venue has {len(result.venue_orders)} orders, not {wanted}.")
    if last != expected:
        problems.append(f"We show {last}, not {expected}.")
    problems += [
        f"We show {last}, but the venue has {each}."
        for each in result.venue_orders
        if (each.status, each.executed) != (_STATUSES.get(State(last.state)), last.executed)
    ]
    problems += [
        f"We showed {shown}, which was never true."
        for _, shown in result.shown[:-1]
        if shown.executed > expected.executed
        or (shown.state in CLOSED_STATES and shown.state != expected.state)
    ]
    return problems
