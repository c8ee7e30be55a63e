"""The ways in which the simulator can be told to misbehave."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

EVERYONE = "*"  # In place of a key: every account, and requests that carry no key.
EVENTS = "events"
# What a request is for, named after the methods of `Venue`.
OPERATIONS = (
    *("place", "cancel", "look_up", "open_orders", "orders", "fills", "holdings", "activities"),
    *("subscribe", "time", "listing", "prices", "other"),
)


class Kind(StrEnum):
    # The request is not executed.
    LOSE_REQUEST = "lose_request"  # No reply ever comes.
    CUT_BEFORE = "cut_before"
    ERROR_BEFORE = "error_before"  # The venue's own 5xx.
    BACKEND_TIMEOUT_LOST = "backend_timeout_lost"
    THROTTLE = "throttle"  # 429, asking to wait `seconds`.
    BAN = "ban"  # Every request, for `seconds`.
    HANG = "hang"  # Every request is taken and never answered.
    OUTAGE = "outage"  # Every connection is cut, streams included.
    REPLY = "reply"  # With `status` and `body`.
    # The request is executed.
    LOSE_REPLY = "lose_reply"
    DELAY_REPLY = "delay_reply"
    CUT_AFTER = "cut_after"
    ERROR_AFTER = "error_after"
    HTML_AFTER = "html_after"  # 502 from a gateway.
    GARBAGE_AFTER = "garbage_after"  # 200 with a body that is no JSON.
    TRUNCATE_AFTER = "truncate_after"  # 200 with half of the body.
    REPLY_AFTER = "reply_after"
    OMIT = "omit"  # The reply lacks `fields`.
    # The request is executed after `seconds`.
    LAND_LATE = "land_late"  # The connection is cut at once; the deadline counts on landing.
    BACKEND_TIMEOUT = "backend_timeout"  # The deadline counts on arrival.
    # About one order.
    DENY_ORDER = "deny_order"  # "No such order", though there is.
    IGNORE_CANCEL = "ignore_cancel"  # Acknowledged, never done.
    FILL_BEFORE_CANCEL = "fill_before_cancel"  # `quantity`, or all that remains.
    # Stream events about orders.
    DROP_EVENTS = "drop_events"
    REPEAT_EVENTS = "repeat_events"
    REORDER_EVENTS = "reorder_events"  # Holds one back until the next has gone out.
    DELAY_EVENTS = "delay_events"
    MUTE = "mute"  # No event of any kind, on a socket that still answers pings.


_STREAM_KINDS = (Kind.DROP_EVENTS, Kind.REPEAT_EVENTS, Kind.REORDER_EVENTS, Kind.DELAY_EVENTS)
DEFAULT_TARGETS: dict[Kind, tuple[str, ...]] = {
    **dict.fromkeys(Kind, ("place",)),
    **dict.fromkeys((*_STREAM_KINDS, Kind.MUTE), (EVENTS,)),
    **dict.fromkeys((Kind.BAN, Kind.HANG, Kind.OUTAGE), OPERATIONS),
    **dict.fromkeys((Kind.IGNORE_CANCEL, Kind.FILL_BEFORE_CANCEL), ("cancel",)),
    Kind.DENY_ORDER: ("look_up", "cancel"),
    Kind.OMIT: ("holdings",),
}
LASTING = frozenset({Kind.BAN, Kind.HANG, Kind.OUTAGE, Kind.MUTE, Kind.IGNORE_CANCEL})


@dataclass(slots=True)
class Fault:
    kind: Kind
    on: tuple[str, ...]
    times: float  # How many more; may be infinite.
    until: float
    seconds: float = 0
    quantity: str | None = None
    fields: tuple[str, ...] = ()
    status: int = 500
    body: Any = None


class Faults:
    """Each request or event meets the first fault that is set for it."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[Fault]] = {}

    def add(self, key: str, fault: Fault) -> None:
        self._by_key.setdefault(key, []).append(fault)

    def pending(self, key: str, now: float) -> list[Fault]:
        if faults := self._by_key.get(key, []):
            faults[:] = [fault for fault in faults if fault.times > 0 and now < fault.until]
        return faults

    def is_set(self, key: str, kind: Kind, now: float) -> bool:
        faults = (*self.pending(key, now), *self.pending(EVERYONE, now))
        return any(fault.kind is kind for fault in faults)

    def take(self, key: str, target: str, now: float) -> Fault | None:
        for fault in (*self.pending(key, now), *self.pending(EVERYONE, now)):
            if target in fault.on:
                fault.times -= 1
                return fault
        return None

    def clear(self, key: str | None) -> None:
        if key is None:
            self._by_key.clear()
        else:
            self._by_key.pop(key, None)


def without(payload: Any, fields: tuple[str, ...]) -> Any:
    if isinstance(payload, dict):
        return {name: without(each, fields) for name, each in payload.items() if name not in fields}
    return [without(each, fields) for each in payload] if isinstance(payload, list) else payload
