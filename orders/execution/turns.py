"""Which other order of its position an order must wait for."""

from orders.models import Order
from orders.protection import bracket_exits
from orders.risk import gate
from orders.risk.exits import Exits
from orders.risk.families import Family
from orders.rules.terms import FEE_ALLOWANCE
from venues.types import Side

STANDING_BY = "Standing by"  # The ccxt drop-in knows by these words not to wait for it.


def obstacle(exits: Exits, order: Order, family: Family | None) -> str:
    """Why it cannot go yet, or an empty text. OverLimit or Invalid if it never can.

    `family` is given for a bracket's stop.
    """
    if not order.is_exit:
        return _old_stop_ahead(exits, order)
    if order.closes:
        gate.check_closes(exits.exposure, order.holder, order.terms)
    elif order.is_urgent:
        if not order.is_bracket_exit:  # Its bracket keeps that one to size.
            gate.check_reduces(exits.exposure, order.holder, order.terms)
    elif not _fits(exits, order):
        if ending := next((each for each in _fellows(exits, order) if each.is_ending), None):
            return f"Waiting for {ending} to end, as they would overshoot together."
        if order.has_right_of_way or exits.stands_by(order):
            return _behind_a_nearer_exit(exits, order)
        if order.is_bracket_exit:
            return "Waiting for room among the position's other exits."
        gate.check_reduces(exits.exposure, order.holder, order.terms)
    return _family_ahead(family, order) if family else ""


def resting_in_the_way(exits: Exits, order: Order) -> Order | None:
    """For an exit that trades at once, or is nearer the market: one that has what it needs."""
    if not (order.is_urgent or order.has_right_of_way or exits.stands_by(order)):
        return None
    if _fits(exits, order):
        return None
    resting = (e for e in _fellows(exits, order) if not (e.is_urgent or exits.stands_by(e)))
    return next(
        (each for each in resting if order.is_urgent or each.is_stop == order.is_stop), None
    )


def _behind_a_nearer_exit(exits: Exits, order: Order) -> str:
    """It overlaps others. Those that are farther from the market give way to it."""
    if exits.share_by_rank(order, order.quantity) < order.quantity:
        kind = "stop" if order.is_stop else "target"
        return (
            f"{STANDING_BY} until a nearer {kind} is cancelled, as they would overshoot together."
        )
    if not order.has_right_of_way:
        gate.check_trigger(exits.journal, order, order.stop_price)
    return ""


def _fits(exits: Exits, order: Order) -> bool:
    return exits.room(order.holder, order.terms, among=exits.live) >= order.quantity


def _fellows(exits: Exits, order: Order) -> list[Order]:
    return [each for each in exits.live if each.is_exit and each.holder == order.holder]


def _family_ahead(family: Family, stop: Order) -> str:
    capabilities, target = family.capabilities, family.target
    if capabilities.oco and target and not target.is_closed:
        if target is not family.partner:
            return f"Waiting for {target}, the target before it, to end."
        if target.is_ending or target.attempt_open or target.never_resend or target.venue_order_id:
            return f"Waiting for {target}, which goes with it."
    is_alone = not bracket_exits.goes_with_its_target(family, stop)
    if capabilities.refuses_wash_trades and is_alone and family.open_entries:
        return f"Waiting for {family.open_entries[0]} to end, or the venue would refuse it."
    return ""


def _old_stop_ahead(exits: Exits, order: Order) -> str:
    """A stop that is moved by cancel and place needs what the old one has set aside."""
    if not order.is_stop or exits.capabilities.enforces_reduce_only:
        return ""
    going = [
        old
        for old in exits.live
        if old.is_stop and old.strategy == order.strategy and old not in exits.wanted
    ]
    if going and exits.would_protect(order.strategy, order.terms, FEE_ALLOWANCE):
        return f"Waiting for the cancel of {going[0]}, the stop before it."
    return ""


def fill_ahead(exits: Exits, order: Order, unsettled: list[Order]) -> str:
    """Where no order may cross zero, the venue refuses an entry until the exit before it has
    filled, and an order on the other side of one that is open."""
    ahead = [each for each in unsettled if _fills_before(each, order)]
    opposite = [each for each in ahead if each.side != order.side and each.venue_order_id]
    if opposite and order.is_immediate:
        return f"Waiting for {opposite[0]} to fill, or the venue would refuse it."
    if alike := [each for each in ahead if each.side == order.side]:
        closable = -Side(order.side).sign * exits.position(None)
        if 0 < closable < order.quantity + sum(each.remaining_quantity for each in alike):
            return f"Waiting for {alike[0]} to close the position first."
    return ""


def _fills_before(other: Order, order: Order) -> bool:
    if other.pk >= order.pk or other.is_closed or other.awaits_sizing or other.is_stop:
        return False
    on_one_signal = order.signal_time is not None and other.signal_time == order.signal_time
    return other.is_immediate or on_one_signal
