"""The entries of an order's log, and what they add up to."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from orders.rules.states import State
from venues.types import ZERO


class Source(StrEnum):
    CALLER = "caller"
    REST = "rest"
    STREAM = "stream"
    OPERATOR = "operator"
    SYSTEM = "system"


class Kind(StrEnum):
    """Each kind with the keys of its `data`. Any may have a `reason` in plain words."""

    DECIDED = "decided"  # terms, strategy, send_by, checks
    ADOPTED = "adopted"  # terms, strategy
    RECLAIMED = "reclaimed"  # terms, strategy: those of the decision, which came again
    MERGED = "merged"  # merged_into, and the venue_order_id which it goes by from now on
    BOUND = "bound"  # From now on it only reduces its strategy's position.
    RESIZED = "resized"  # terms, with the quantity to which the venue has cut it
    RESTATED = "restated"  # terms, as MadaiOps has worked them out again before any attempt
    BRACKET_MOVED = "bracket_moved"  # stop_loss, take_profit
    REPEATED = "repeated"
    HELD = "held"
    ATTEMPTED = "attempted"  # deadline, and unflagged for an exit without the venue's flag
    NOT_EXECUTED = "not_executed"  # attempt
    REFUSED = "refused"  # attempt, and would_trigger if that is why
    UNANSWERED = "unanswered"  # attempt, never_resend, and declined if it reads as a refusal
    LOOKED_UP = "looked_up"  # result, candidates
    HEARD = "heard"  # status: a step that the stream told of, and that a look-up must confirm
    DENIED = "denied"  # The venue keeps saying that it has no order under the id that it gave.
    UNREADABLE = "unreadable"  # The venue said something of it that we could not read.
    VANISHED = "vanished"  # That denial is taken as its end.
    RESEND_ALLOWED = "resend_allowed"  # attempt
    ABSENT = "absent"  # attempt; send_by if an operator orders a resend; refusal if it was declined
    DOUBT_ACCEPTED = "doubt_accepted"
    RESTORED = "restored"
    CLOCK_SET_BACK = "clock_set_back"  # seconds, which are negative
    TOO_OLD = "too_old"
    BLOCKED = "blocked"
    WITHDRAWN = "withdrawn"
    CANCEL_ASKED = "cancel_asked"
    CANCEL_ANSWERED = "cancel_answered"  # result
    AMEND_ASKED = "amend_asked"  # quantity, price, stop_price
    AMEND_ENDED = "amend_ended"  # result
    REPORT = "report"  # venue_order_id, status, executed
    FILL = "fill"  # venue_order_id, trade_id, quantity, price, fee, fee_asset
    BUST = "bust"  # as a fill, replaced_quantity, and merged_into if it only moves
    REOPENED = "reopened"
    ID_REUSED = "id_reused"  # venue_order_id, which it goes by from now on
    ASSIGNED = "assigned"  # strategy
    FLAGGED = "flagged"


class Verdict(StrEnum):
    APPLIED = "applied"
    IGNORED = "ignored"  # Late or repeated.
    ILLEGAL = "illegal"


class AnomalyKind(StrEnum):
    """What `orders` finds wrong. `reconciliation` decides which of these pause an account."""

    ILLEGAL_TRANSITION = "illegal_transition"
    UNKNOWN_STATUS = "unknown_status"
    REOPENED = "reopened"
    OVERFILL = "overfill"
    FILL_AFTER_FINAL = "fill_after_final"
    BUST = "bust"
    TERMS_DIFFER = "terms_differ"
    DUPLICATE_ORDER = "twin_order"
    ID_REUSED = "id_reused"
    UNRECORDED_ORDER = "unrecorded_order"
    FOREIGN_ORDER = "foreign_order"
    MERGED = "merged"
    RECLAIMED = "reclaimed"
    LIQUIDATION = "liquidation"
    UNPLACED = "unplaced"
    STOP_LOST = "stop_lost"
    OVERSHOT = "overshot"
    TARGET_MISSED = "target_missed"
    DUST = "dust"
    THROTTLED = "throttled"


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    source: Source
    data: dict[str, Any] = field(default_factory=dict)  # JSON values only, so replay sees the same.
    venue_time: datetime | None = None
    raw: Any = None
    actor: str = ""


@dataclass(slots=True)
class OrderState:
    """The part of an order's row that its log determines."""

    state: str = State.PENDING_NEW
    reason: str = ""
    strategy: str = ""
    send_by: datetime | None = None
    venue_order_id: str = ""
    executed_quantity: Decimal = ZERO
    booked_quantity: Decimal = ZERO
    booked_value: Decimal = ZERO
    final_quantity: Decimal | None = None
    reported_at: datetime | None = None
    corrected_at: datetime | None = None
    closed_here: bool = False
    cancel_requested_at: datetime | None = None
    attempts: int = 0
    attempted_at: datetime | None = None
    deadline: datetime | None = None
    attempt_open: bool = False
    earlier_attempt_open: bool = False
    never_resend: bool = False
    resend_ordered: bool = False
    in_doubt: bool = False
    doubt_reason: str = ""
    doubt_since: datetime | None = None
    doubt_accepted: bool = False
    bound_to_position: bool = False
    unflagged: bool = False


ORDER_STATE_FIELDS = tuple(each.name for each in fields(OrderState))
