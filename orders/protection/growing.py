"""Keeping an exit with `close_position` as large as its position."""

from dataclasses import replace
from decimal import Decimal

from orders.entry import replacing
from orders.models import Amend, Order
from orders.risk.exits import Exits
from orders.rules import terms as terms_rules
from orders.rules.events import Event, Kind, Source
from venues.types import Side, Terms, plain


def fit_unsent(exits: Exits, holder: str | None) -> None:
    """To what nearer exits leave. If they leave nothing, it stands by at its full size."""
    for order in filter(exits.stands_by, _for_the_whole(exits, holder)):
        whole = exits.closable(holder, Side(order.side))
        terms = _sized(exits, order, exits.share_by_rank(order, whole) or whole)
        if terms and terms.quantity != order.quantity:
            why = {"reason": f"It has {plain(terms.quantity)} to close."}
            exits.journal.restate(order, terms, Event(Kind.RESTATED, Source.SYSTEM, why))


def grow(exits: Exits, holder: str | None) -> None:
    """One amend at a time: the end of each brings another review."""
    for order in _for_the_whole(exits, holder):
        is_moving = order.amending or any(each.pk == order.replaces_id for each in exits.live)
        if is_moving or not order.is_resting or (order.is_stop and order.executed_quantity):
            continue
        whole = replace(order.terms, quantity=exits.closable(holder, Side(order.side)))
        room = exits.room(holder, whole, among=(e for e in exits.live if e is not order))
        terms = _sized(exits, order, room)
        if terms and terms.quantity > order.unbooked_quantity and not _was_refused(order, terms):
            why = f"The position is now {plain(exits.position(holder))}."
            replacing.replace_with(exits.journal, order, terms, why)


def _for_the_whole(exits: Exits, holder: str | None) -> list[Order]:
    return [each for each in exits.wanted if each.close_position and each.holder == holder]


def _sized(exits: Exits, order: Order, size: Decimal) -> Terms | None:
    rules, terms = exits.journal.instruments[exits.symbol].rules, order.terms_in_force
    size = min(size, terms_rules.largest(terms, rules) or size)
    return terms_rules.placeable(terms, size, rules, exits.capabilities)


def _was_refused(order: Order, terms: Terms) -> bool:
    """That has raised an alert, and to try again at once would never end."""
    return order.amends.filter(result=Amend.Result.ABANDONED, total=terms.quantity).exists()
