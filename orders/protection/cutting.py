"""Cutting the exits that are not a bracket's, and taking the venue's flag off any exit."""

from dataclasses import replace
from decimal import Decimal

from orders.audit import SYSTEM
from orders.entry import cancels, replacing
from orders.models import Order
from orders.protection.alarms import flag
from orders.risk.exits import Exits
from orders.rules import terms as terms_rules
from orders.rules.events import AnomalyKind, Event, Kind, Source
from orders.signals import Changes
from venues.types import ZERO, Side, plain


def leave_room_for_fees(exits: Exits, holder: str | None) -> None:
    """Where a sale pays its fee in the coin, an exit for all that is held is too large by that fee.
    To refuse it would leave the position open, so it is made smaller before it is sent."""
    if not exits.capabilities.sale_fee_in_base:
        return
    journal, why = exits.journal, "The rest of the position pays the sale's fee."
    rules = journal.instruments[exits.symbol].rules
    own = [each for each in exits.wanted if each.is_exit and each.holder == holder]
    for place, order in enumerate(own):
        ahead = (each for each in own[:place] if each.is_urgent or not order.is_urgent)
        taken = sum((each.unbooked_quantity for each in ahead), ZERO)
        size = exits.tradable(holder) - taken
        if order.attempts or not size < order.quantity <= exits.position(holder) - taken:
            continue
        if terms := terms_rules.placeable(order.terms, size, rules, exits.capabilities):
            journal.restate(order, terms, Event(Kind.RESTATED, Source.SYSTEM, {"reason": why}))
        else:
            cancels.end_order(journal, order, SYSTEM, f"{why} No sale so small can be placed.")


def cut_to_fit(
    exits: Exits, holder: str | None, allowed: dict[int, Decimal], changes: Changes
) -> None:
    journal = exits.journal
    rules, capabilities = journal.instruments[exits.symbol].rules, exits.capabilities
    for order in exits.wanted:
        size = allowed.get(order.pk, order.unbooked_quantity)
        # A replacement is fitted as it is made, and a market order as it is sent.
        if size == order.unbooked_quantity or (order.amending and size) or order.is_urgent:
            continue
        why = f"The position is now {plain(exits.position(holder))}."
        if first := next(
            (e for e in exits.wanted if e.has_right_of_way and e.holder == holder), None
        ):
            why = f"To make way for {first}."
        elif _is_latest_stop_of_a_bystander(exits, order, changes):
            why = "Another strategy now holds the symbol, so overlapping stops could overshoot."
            flag(journal, AnomalyKind.STOP_LOST, order, f"{why} Those nearer the market stay.")
        if rest := terms_rules.placeable(order.terms_in_force, size, rules, capabilities):
            replacing.replace_with(journal, order, rest, why)
            continue
        cancels.end_order(journal, order, SYSTEM, why)
        if order.is_stop and exits.is_worth_closing(size):
            flag(journal, AnomalyKind.STOP_LOST, order, f"{why} No stop so small can be placed.")


def replace_flagged_exits(exits: Exits, order: Order) -> list[Order]:
    """Others' exits that the venue would cut once `order` fills are placed again, without its flag.
    Returns those that still carry it."""
    side = Side(order.side)
    flagged = [
        each
        for each in exits.wanted
        if each.is_flagged
        and not each.is_urgent
        and each.side == side
        and each.strategy != order.strategy
        and each.attempts
        and not each.is_closed
    ]
    rules = exits.journal.instruments[exits.symbol].rules
    at_risk = [
        each
        for each in flagged
        if not exits.venue_flag_holds(each.holder, side, each.unbooked_quantity)
        # Without the flag, the venue would refuse one that is so small.
        and not terms_rules.is_dust(each.remaining_quantity, each.price or each.stop_price, rules)
    ]
    for each in at_risk:
        if not each.amending:
            why = "Another strategy's order would make the venue cut it."
            same = replace(each.terms, quantity=each.unbooked_quantity)
            replacing.replace_with(exits.journal, each, same, why)
    return at_risk


def _is_latest_stop_of_a_bystander(exits: Exits, order: Order, changes: Changes) -> bool:
    """Only others' fills have made it too much, and its bot may be about to cancel an older one."""
    traded = [each for each in changes.booked if each.symbol == exits.symbol]
    if not (traded and order.is_stop and order.is_flagged and order.holder):
        return False
    if any(each.strategy == order.holder or each.is_shared_out for each in traded):
        return False
    stops = [each for each in exits.wanted if each.is_stop and each.holder == order.holder]
    return exits.capabilities.enforces_reduce_only and order is stops[-1]
