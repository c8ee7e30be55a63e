"""The one table of states. A pair that is not in it is an illegal transition."""

from enum import StrEnum


class State(StrEnum):
    PENDING_NEW = "PENDING_NEW"
    WORKING = "WORKING"
    PARTIALLY_FILLED = "PARTIALLY_FILLED"
    FILLED = "FILLED"
    CANCEL_REQUESTED = "CANCEL_REQUESTED"
    CANCELED = "CANCELED"
    REJECTED = "REJECTED"
    EXPIRED = "EXPIRED"


class Trigger(StrEnum):
    # The venue's word on an order that it holds.
    OPEN = "open"
    PART_FILL = "part_fill"
    FULL_FILL = "full_fill"
    CANCELED = "canceled"
    REJECTED = "rejected"
    EXPIRED = "expired"
    BUSTED = "busted"
    # Ours, for an order that surely is not at the venue.
    WITHDRAWN = "withdrawn"
    REFUSED = "refused"
    TOO_OLD = "too_old"
    # Ours, for any order.
    CANCEL_ASKED = "cancel_asked"
    REOPENED = "reopened"


OPEN_STATES = (State.PENDING_NEW, State.WORKING, State.PARTIALLY_FILLED, State.CANCEL_REQUESTED)
CLOSED_STATES = (State.FILLED, State.CANCELED, State.REJECTED, State.EXPIRED)

_ENDINGS = {
    Trigger.FULL_FILL: State.FILLED,
    Trigger.CANCELED: State.CANCELED,
    Trigger.EXPIRED: State.EXPIRED,
    Trigger.CANCEL_ASKED: State.CANCEL_REQUESTED,
}

TRANSITIONS: dict[State, dict[Trigger, State]] = {
    State.PENDING_NEW: {
        **_ENDINGS,
        Trigger.OPEN: State.WORKING,
        Trigger.PART_FILL: State.PARTIALLY_FILLED,
        Trigger.REJECTED: State.REJECTED,
        Trigger.WITHDRAWN: State.CANCELED,
        Trigger.REFUSED: State.REJECTED,
        Trigger.TOO_OLD: State.EXPIRED,
    },
    State.WORKING: {
        **_ENDINGS,
        Trigger.OPEN: State.WORKING,
        Trigger.PART_FILL: State.PARTIALLY_FILLED,
        Trigger.REJECTED: State.REJECTED,  # Some venues accept first and reject afterwards.
    },
    State.PARTIALLY_FILLED: {
        **_ENDINGS,
        Trigger.PART_FILL: State.PARTIALLY_FILLED,
        Trigger.BUSTED: State.WORKING,
    },
    State.CANCEL_REQUESTED: {
        **_ENDINGS,
        # The cancel stands until the venue says how the order ended.
        Trigger.OPEN: State.CANCEL_REQUESTED,
        Trigger.PART_FILL: State.CANCEL_REQUESTED,
        Trigger.BUSTED: State.CANCEL_REQUESTED,
        Trigger.REJECTED: State.REJECTED,
        Trigger.WITHDRAWN: State.CANCELED,
        Trigger.REFUSED: State.REJECTED,
    },
    State.FILLED: {
        Trigger.FULL_FILL: State.FILLED,
        Trigger.CANCELED: State.FILLED,  # A cancel that lost the race.
        Trigger.EXPIRED: State.FILLED,
        Trigger.CANCEL_ASKED: State.FILLED,
        Trigger.BUSTED: State.CANCELED,  # No longer complete, and not known to be working.
    },
    State.CANCELED: {
        Trigger.CANCELED: State.CANCELED,
        Trigger.PART_FILL: State.CANCELED,  # The notice overtook a fill.
        Trigger.FULL_FILL: State.FILLED,
        Trigger.BUSTED: State.CANCELED,
        Trigger.CANCEL_ASKED: State.CANCELED,
        Trigger.REOPENED: State.PENDING_NEW,
    },
    State.EXPIRED: {
        Trigger.EXPIRED: State.EXPIRED,
        Trigger.PART_FILL: State.EXPIRED,
        Trigger.FULL_FILL: State.FILLED,
        Trigger.BUSTED: State.EXPIRED,
        Trigger.CANCEL_ASKED: State.EXPIRED,
        Trigger.REOPENED: State.PENDING_NEW,
    },
    State.REJECTED: {
        Trigger.REJECTED: State.REJECTED,
        Trigger.CANCEL_ASKED: State.REJECTED,
        Trigger.REOPENED: State.PENDING_NEW,
    },
}


def diagram() -> str:
    """The table's moves as a Mermaid diagram, for the docs."""
    lines = ["stateDiagram-v2", f"    [*] --> {State.PENDING_NEW}"]
    for state, moves in TRANSITIONS.items():
        for target in State:
            triggers = [trigger for trigger, to in moves.items() if to == target != state]
            if triggers:
                lines.append(f"    {state} --> {target}: {', '.join(triggers)}")
    return "\n".join(lines)
