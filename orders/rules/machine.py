"""What one log entry does to an order. Live changes and `verify` both go through `apply`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from orders.rules.events import AnomalyKind, Event, Kind, OrderState, Source, Verdict
from orders.rules.states import CLOSED_STATES, TRANSITIONS, State, Trigger
from venues.types import ZERO, Status

MATCHING = timedelta(seconds=1)
_FINAL_TRIGGERS = {
    Status.FILLED: Trigger.FULL_FILL,
    Status.CANCELED: Trigger.CANCELED,
    Status.REJECTED: Trigger.REJECTED,
    Status.EXPIRED: Trigger.EXPIRED,
}


@dataclass(slots=True)
class Step:
    order: OrderState
    quantity: Decimal
    event: Event
    at: datetime
    verdict: Verdict = Verdict.APPLIED
    anomalies: list[AnomalyKind] = field(default_factory=list)

    @property
    def reason(self) -> str:
        return self.event.data.get("reason", "")

    def move(self, trigger: Trigger) -> bool:
        target = TRANSITIONS[State(self.order.state)].get(trigger)
        if target is None:
            return self.illegal()
        self.order.state = target
        return True

    def illegal(self) -> bool:
        self.verdict = Verdict.ILLEGAL
        self.anomalies.append(AnomalyKind.ILLEGAL_TRANSITION)
        return False

    def ignore(self) -> None:
        self.verdict = Verdict.IGNORED


def apply(order: OrderState, quantity: Decimal, event: Event, at: datetime) -> Step:
    """Advance `order` in place. `at` is when the entry was recorded."""
    step = Step(order, quantity, event, at)
    if handler := _HANDLERS.get(event.kind):
        handler(step)
    return step


def may_be_at_venue(order: OrderState) -> bool:
    return bool(order.venue_order_id) or order.attempt_open or order.earlier_attempt_open


def predates_correction(order: OrderState, time: datetime | None) -> bool:
    return bool(order.corrected_at and time and time <= order.corrected_at)


def _created(step: Step) -> None:
    step.order.strategy = step.event.data["strategy"]
    if send_by := step.event.data.get("send_by"):
        step.order.send_by = datetime.fromisoformat(send_by)


def _doubt(step: Step) -> None:
    order = step.order
    order.in_doubt, order.doubt_reason = True, step.reason
    order.doubt_since = order.doubt_since or step.at


def _end_doubt(order: OrderState) -> None:
    order.attempt_open = order.earlier_attempt_open = order.never_resend = False
    order.in_doubt = order.doubt_accepted = False
    order.doubt_reason, order.doubt_since = "", None


def _close_here(step: Step, trigger: Trigger, reason: str) -> None:
    if may_be_at_venue(step.order):
        step.illegal()
    elif step.move(trigger):
        step.order.closed_here, step.order.reason = True, reason


def _attempted(step: Step) -> None:
    order = step.order
    order.attempts += 1
    order.attempt_open, order.attempted_at = True, step.at
    order.deadline = datetime.fromisoformat(step.event.data["deadline"])
    order.unflagged = step.event.data.get("unflagged", False)


def _is_about_open_attempt(step: Step) -> bool:
    """False for an answer that a frozen worker brings after the attempt was settled."""
    if step.order.attempt_open and step.event.data["attempt"] == step.order.attempts:
        return True
    step.ignore()
    return False


def _nothing_was_placed(step: Step, refusal: str = "") -> None:
    _end_doubt(step.order)
    if refusal or step.event.kind == Kind.REFUSED:
        _close_here(step, Trigger.REFUSED, refusal or step.reason)
    elif step.order.state == State.CANCEL_REQUESTED:
        _close_here(step, Trigger.WITHDRAWN, "Cancelled; it never reached the venue.")


def _attempt_failed(step: Step) -> None:
    if not _is_about_open_attempt(step):
        return
    if not step.order.earlier_attempt_open:
        _nothing_was_placed(step)
        return
    # This says nothing of the earlier attempt, which may be why funds are short.
    step.order.attempt_open = False
    step.order.never_resend |= step.event.kind == Kind.REFUSED


def _unanswered(step: Step) -> None:
    order, never_resend = step.order, step.event.data.get("never_resend", False)
    if never_resend and not order.venue_order_id and order.state not in CLOSED_STATES:
        # However late we hear that the venue ran behind, "absent" no longer holds.
        order.never_resend = True
        order.earlier_attempt_open |= not order.attempt_open
        _doubt(step)
    elif step.event.data.get("declined") and _awaits_resend(order, step.event.data["attempt"]):
        # The reply was recorded only after its attempt had been settled.
        if order.earlier_attempt_open:
            order.never_resend = True
        else:
            _nothing_was_placed(step, refusal=step.reason)
    elif _is_about_open_attempt(step):
        _doubt(step)


def _awaits_resend(order: OrderState, attempt: int) -> bool:
    is_settled = attempt == order.attempts and not order.attempt_open
    return is_settled and order.state == State.PENDING_NEW and not order.resend_ordered


def _resend_allowed(step: Step) -> None:
    if _is_about_open_attempt(step):
        step.order.attempt_open, step.order.earlier_attempt_open = False, True


def _absent(step: Step) -> None:
    order = step.order
    if order.venue_order_id or not order.in_doubt or step.event.data["attempt"] != order.attempts:
        step.ignore()
        return
    if send_by := step.event.data.get("send_by"):
        order.send_by, order.resend_ordered = datetime.fromisoformat(send_by), True
    _nothing_was_placed(step, step.event.data.get("refusal", ""))


def _vanished(step: Step) -> None:
    if step.move(Trigger.CANCELED):
        _end_doubt(step.order)
        step.order.closed_here, step.order.reason = True, step.reason


def _id_reused(step: Step) -> None:
    step.order.venue_order_id = step.event.data["venue_order_id"]
    step.anomalies.append(AnomalyKind.ID_REUSED)
    if step.order.state not in CLOSED_STATES:
        _vanished(step)


def _merged(step: Step) -> None:
    order = step.order
    if order.state == State.FILLED:
        step.move(Trigger.BUSTED)
    elif order.state not in CLOSED_STATES:
        step.move(Trigger.CANCELED)
    _end_doubt(order)
    order.venue_order_id, order.executed_quantity = step.event.data["venue_order_id"], ZERO
    order.closed_here, order.reason = True, step.reason
    step.anomalies.append(AnomalyKind.MERGED)


def _clock_set_back(step: Step) -> None:
    """Its waits go on from now, and it is sent no later than it would have been."""
    order = step.order
    order.send_by = order.send_by and order.send_by + timedelta(seconds=step.event.data["seconds"])
    order.attempted_at = order.attempted_at and min(order.attempted_at, step.at)
    order.doubt_since = order.doubt_since and min(order.doubt_since, step.at)
    asked_at = order.cancel_requested_at
    order.cancel_requested_at = asked_at and min(asked_at, step.at)


def _restored(step: Step) -> None:
    # It may have been sent after the backup was taken, with a deadline that we no longer know.
    step.order.earlier_attempt_open = step.order.never_resend = True
    _doubt(step)


def _unreadable(step: Step) -> None:
    # The venue has mentioned the order, so "not found" can no longer prove it absent.
    step.order.never_resend |= not step.order.venue_order_id
    _doubt(step)


def _doubt_accepted(step: Step) -> None:
    step.order.doubt_accepted = step.order.in_doubt


def _cancel_asked(step: Step) -> None:
    step.move(Trigger.CANCEL_ASKED)
    step.order.cancel_requested_at = step.order.cancel_requested_at or step.at


def _reopened(step: Step) -> None:
    if step.move(Trigger.REOPENED):
        step.order.closed_here, step.order.reason = False, ""
        step.anomalies.append(AnomalyKind.REOPENED)
        if step.order.cancel_requested_at:
            step.move(Trigger.CANCEL_ASKED)


def _found_at_venue(step: Step) -> None:
    if not step.order.venue_order_id:
        step.order.venue_order_id = step.event.data["venue_order_id"]
        _end_doubt(step.order)


def _trigger_for(step: Step, executed: Decimal) -> Trigger:
    if 0 < step.quantity <= executed:
        return Trigger.FULL_FILL
    return Trigger.PART_FILL if executed else Trigger.OPEN


def _raise_executed(step: Step, executed: Decimal) -> None:
    order = step.order
    if executed <= order.executed_quantity:
        return
    order.executed_quantity = executed
    if 0 < step.quantity < executed:
        step.anomalies.append(AnomalyKind.OVERFILL)
    elif order.final_quantity is not None and executed > order.final_quantity:
        step.anomalies.append(AnomalyKind.FILL_AFTER_FINAL)


def _report(step: Step) -> None:
    order, time = step.order, step.event.venue_time
    status, executed = Status(step.event.data["status"]), Decimal(step.event.data["executed"])
    if predates_correction(order, time):
        return step.ignore()
    before = _as_reported(order)
    _found_at_venue(step)
    newer = bool(time and order.reported_at and time > order.reported_at)
    older = bool(time and order.reported_at and time < order.reported_at)
    ahead = executed > order.executed_quantity
    late = executed < order.executed_quantity or (older and not ahead)
    closed = order.state in CLOSED_STATES

    if status in _FINAL_TRIGGERS:
        # An ending is true whenever it arrives: nothing that we know can have come after it.
        if not _final_report(step, status, executed):
            return None
    elif closed and newer and not ahead and not _is_step_on_the_way(order, executed, time):
        step.illegal()
        return None
    elif late or (closed and not ahead):
        return step.ignore()
    elif step.move(_trigger_for(step, executed)):
        _raise_executed(step, executed)
        if status == Status.OPEN and order.state not in CLOSED_STATES:
            order.reason = step.reason  # Such as that it is queued until the market opens.
        if status == Status.UNKNOWN and order.state not in CLOSED_STATES:
            if order.doubt_reason != step.reason:
                step.anomalies.append(AnomalyKind.UNKNOWN_STATUS)
            _doubt(step)
        elif newer or ahead or step.event.source != Source.STREAM:
            _end_doubt(order)
    else:
        return None

    if time and not older:
        order.reported_at = time
    elif not time and not closed and order.state in CLOSED_STATES:
        order.reported_at = None  # With no time for its end, no report can be called later.
    if before == _as_reported(order):
        step.ignore()
    return None


def _as_reported(order: OrderState) -> tuple[object, ...]:
    words = order.reason, order.doubt_reason
    return order.state, order.executed_quantity, order.venue_order_id, words


def _is_step_on_the_way(order: OrderState, executed: Decimal, time: datetime | None) -> bool:
    """A reply is stamped when matching began, so the events of its own fills may look newer."""
    is_close = bool(time and order.reported_at and time - order.reported_at < MATCHING)
    return is_close and 0 < executed < order.executed_quantity


def _final_report(step: Step, status: Status, executed: Decimal) -> bool:
    order, state = step.order, step.order.state
    completes = _trigger_for(step, executed) == Trigger.FULL_FILL
    if not step.move(Trigger.FULL_FILL if completes else _FINAL_TRIGGERS[status]):
        return False
    _raise_executed(step, executed)
    _end_doubt(order)
    if state != order.state:
        order.reason = "" if order.state == State.FILLED else step.reason
    if order.final_quantity is None and state != State.FILLED:
        order.final_quantity = executed
        if executed < order.executed_quantity:
            step.anomalies.append(AnomalyKind.FILL_AFTER_FINAL)
    return True


def _fill(step: Step) -> None:
    """Money has moved, so a fill is booked whatever the state says."""
    order, quantity = step.order, Decimal(step.event.data["quantity"])
    _found_at_venue(step)
    order.booked_quantity += quantity
    order.booked_value += quantity * Decimal(step.event.data["price"])
    # A report from before this fill is late, even if no report has told of the fill.
    if order.reported_at and (time := step.event.venue_time):
        order.reported_at = max(order.reported_at, time)
    if order.booked_quantity <= order.executed_quantity:
        return
    _raise_executed(step, order.booked_quantity)
    if order.state != State.FILLED:
        step.move(_trigger_for(step, order.executed_quantity))
    if order.state == State.FILLED:
        order.reason = ""
        _end_doubt(order)


def _bust(step: Step) -> None:
    order, data = step.order, step.event.data
    quantity = Decimal(data["quantity"])
    taken_back = max(quantity - Decimal(data["replaced_quantity"]), ZERO)
    order.booked_quantity -= quantity
    order.booked_value -= quantity * Decimal(data["price"])
    order.executed_quantity -= taken_back
    order.final_quantity, order.corrected_at = None, step.event.venue_time
    if "merged_into" not in data:
        step.anomalies.append(AnomalyKind.BUST)
    if order.state == State.FILLED and taken_back and order.executed_quantity < step.quantity:
        step.move(Trigger.BUSTED)
        order.closed_here, order.reason = True, "The venue took back a fill."
    elif not order.executed_quantity:
        step.move(Trigger.BUSTED)


def _bound(step: Step) -> None:
    step.order.bound_to_position = True
    step.order.unflagged |= step.event.data.get("unflagged", False)


def _assigned(step: Step) -> None:
    step.order.strategy = step.event.data["strategy"]


def _reclaimed(step: Step) -> None:
    _assigned(step)
    step.anomalies.append(AnomalyKind.RECLAIMED)


_HANDLERS: dict[Kind, Callable[[Step], None]] = {
    Kind.DECIDED: _created,
    Kind.ADOPTED: _created,
    Kind.RECLAIMED: _reclaimed,
    Kind.MERGED: _merged,
    Kind.BOUND: _bound,
    Kind.ATTEMPTED: _attempted,
    Kind.NOT_EXECUTED: _attempt_failed,
    Kind.REFUSED: _attempt_failed,
    Kind.UNANSWERED: _unanswered,
    Kind.DENIED: _doubt,
    Kind.UNREADABLE: _unreadable,
    Kind.VANISHED: _vanished,
    Kind.RESEND_ALLOWED: _resend_allowed,
    Kind.ABSENT: _absent,
    Kind.DOUBT_ACCEPTED: _doubt_accepted,
    Kind.RESTORED: _restored,
    Kind.CLOCK_SET_BACK: _clock_set_back,
    Kind.TOO_OLD: lambda step: _close_here(step, Trigger.TOO_OLD, step.reason),
    Kind.BLOCKED: lambda step: _close_here(step, Trigger.REFUSED, step.reason),
    Kind.WITHDRAWN: lambda step: _close_here(step, Trigger.WITHDRAWN, step.reason),
    Kind.CANCEL_ASKED: _cancel_asked,
    Kind.REPORT: _report,
    Kind.FILL: _fill,
    Kind.BUST: _bust,
    Kind.REOPENED: _reopened,
    Kind.ID_REUSED: _id_reused,
    Kind.ASSIGNED: _assigned,
}
