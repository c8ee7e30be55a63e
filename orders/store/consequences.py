"""What a change to one order means for the position behind it."""

from orders.models import Order
from orders.rules.events import AnomalyKind, OrderState
from orders.rules.states import CLOSED_STATES, State


def needs_review(order: Order, before: OrderState) -> bool:
    """Other orders may be waiting for this one to rest, trade or end."""
    if not (order.is_stop or order.is_tied_to_a_position):
        return False
    was = (before.state in CLOSED_STATES, before.executed_quantity, before.venue_order_id)
    return was != (order.is_closed, order.executed_quantity, order.venue_order_id)


def is_lost_stop(order: Order, before: OrderState) -> bool:
    """One that was never placed is unplaced."""
    ended = order.state in (State.CANCELED, State.EXPIRED) and before.state not in CLOSED_STATES
    was_placed = order.is_ours and order.is_stop and bool(order.venue_order_id)
    return ended and was_placed and order.ended_unasked and not order.amending


def anomalies_of(order: Order, before: OrderState) -> list[AnomalyKind]:
    """Someone counts on a stop, a replacement, a Close or a target position. A bracket judges its
    own exits, since it may have another way to get them done."""
    if not (order.is_ours and order.is_closed) or before.state == order.state:
        return []
    if order.is_bracket_exit:
        return []
    failed = order.ended_unasked and (order.closed_here or order.state == State.REJECTED)
    failed &= order.state != State.CANCELED
    counted_on = order.replaces_id or order.is_stop or order.closes
    # However these end, the position's stops have already made way for them.
    had_its_way = order.attempts if order.closes else order.has_right_of_way
    was_blocked = order.state == State.REJECTED and not order.attempts  # Its position has gone.
    fell_short = had_its_way and order.state != State.FILLED and not was_blocked
    if (failed and counted_on) or fell_short:
        return [AnomalyKind.UNPLACED]
    return [AnomalyKind.TARGET_MISSED] if failed and order.target_position is not None else []


def is_turned_away(order: Order, before: OrderState) -> bool:
    """A bot's order that has ended without ever resting or trading."""
    has_ended = before.state not in CLOSED_STATES and order.state in (State.REJECTED, State.EXPIRED)
    is_a_bots = order.origin == Order.Origin.BOT and not order.is_exit
    was_placed = order.state == State.EXPIRED and bool(order.venue_order_id)
    return has_ended and is_a_bots and not was_placed and order.target_position is None


def is_unfilled_signal(order: Order, before: OrderState) -> bool:
    """A signal's order has ended short of its quantity, and no anomaly says so."""
    if not (order.signal_time and order.is_closed) or before.state in CLOSED_STATES:
        return False
    if order.state == State.FILLED or order.amending or order.is_bracket_exit:
        return False
    is_told = anomalies_of(order, before) or is_lost_stop(order, before)
    return (order.ended_unasked or not order.attempts) and not is_told


def suggests_a_halt(order: Order, before: OrderState) -> bool:
    """A venue that stops trading a symbol may end its resting orders."""
    ended = order.state in (State.CANCELED, State.EXPIRED) and before.state not in CLOSED_STATES
    rested = bool(order.venue_order_id) and not (order.is_immediate or order.oco_group)
    return ended and rested and order.is_ours and order.ended_unasked
