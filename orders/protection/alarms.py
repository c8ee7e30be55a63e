"""Telling a person that a position is not as its exits should have left it."""

from orders.models import Bracket, Order
from orders.risk.exits import Exits
from orders.rules.events import AnomalyKind, Event, Kind, Source
from orders.rules.states import State
from orders.store.journal import Journal
from venues.types import ZERO, Side, plain


def report_lost_stop(exits: Exits, stop: Order) -> None:
    side, holder = Side(stop.side), stop.holder if stop.is_exit else stop.strategy or None
    still_covered = ZERO if stop.is_closed else stop.unbooked_quantity
    left = -side.sign * exits.position(holder) - still_covered
    if exits.is_worth_closing(left):
        what = stop.state if stop.is_closed else "smaller"
        why = f"It is now {what}, which nobody here asked for, with {plain(left)} still to cover."
        flag(exits.journal, AnomalyKind.STOP_LOST, stop, f"{why} {stop.reason}".strip())


def report_late_entry(exits: Exits, entry: Order) -> None:
    """Its bracket has ended, as by a kill, and the entry filled before its cancel arrived."""
    bracket = Bracket.objects.get(pk=entry.bracket_id or 0)
    held = Side(entry.side).sign * exits.position(entry.strategy)
    if bracket.ended_at and bracket.stop_loss and exits.is_worth_closing(held):
        why = f"It filled after its bracket had ended, so that fill has no stop. {bracket.reason}"
        flag(exits.journal, AnomalyKind.STOP_LOST, entry, why)


def report_overshoot(exits: Exits, order: Order) -> None:
    position = exits.position(order.holder)
    if order.holder and exits.is_worth_closing(Side(order.side).sign * position):
        why = f"It filled before it could be cut, and {order.holder} now holds {plain(position)}."
        flag(exits.journal, AnomalyKind.OVERSHOT, order, why)


def report_left_behind(exits: Exits, stop: Order) -> None:
    """A stop for the whole position may fill before we have heard that the position grew."""
    if not (stop.close_position and stop.is_stop and stop.state == State.FILLED):
        return
    others = (e for e in exits.wanted if e.is_stop and e.is_exit and e.holder == stop.holder)
    covered = sum(each.unbooked_quantity for each in others if each.side == stop.side)
    left = exits.closable(stop.holder, Side(stop.side)) - covered
    if stop.price_complete and exits.is_worth_closing(left):
        why = f"It filled before it could grow with the position, and {plain(left)} has no stop."
        flag(exits.journal, AnomalyKind.STOP_LOST, stop, why)


def flag(journal: Journal, kind: AnomalyKind, order: Order, why: str) -> None:
    event = Event(Kind.FLAGGED, Source.SYSTEM, {"reason": why})
    journal.log(order, event)
    journal.flag(kind, order, event, {})
