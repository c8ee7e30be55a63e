"""What follows whenever a position or an exit changes, in the same transaction.

1. Share out a trade that closed the account's position as a whole.
2. Go on with what waited for the change: amends of exits, and target positions.
3. Cut or cancel each exit that no longer fits, give each bracket the exits that it should have,
   and grow those that are for a whole position.
4. Tell a person where a position has lost its stop, or an exit has taken it past flat.
"""

from typing import Any

from django.dispatch import receiver

from orders.entry import replacing, targets
from orders.ledger import sharing_out
from orders.protection import alarms, cutting, growing
from orders.protection.following import Follower
from orders.risk.exits import Exits
from orders.risk.exposure import Exposure
from orders.risk.families import Role
from orders.signals import Changes, positions_changed
from orders.store import bracket_queries
from orders.store.journal import Journal, open_journal


@receiver(positions_changed)
def review(journal: Journal, changes: Changes, **kwargs: Any) -> None:
    sharing_out.follow(journal, changes)
    for symbol in sorted(changes.symbols):
        exits = Exits(Exposure(journal), symbol)
        _carry_on(exits)
        followed = {family.bracket.pk for family in exits.families}
        holders = {each.holder for each in exits.wanted if each.is_exit}
        holders.update(family.bracket.strategy for family in exits.families)
        for holder in sorted(holders, key=str):
            _fit(exits, holder, changes)
        _wake(exits)
        for stop in changes.lost_stops:
            if stop.symbol == symbol and not (stop.is_bracket_exit and stop.bracket_id in followed):
                alarms.report_lost_stop(exits, stop)
        for order in changes.booked:
            if order.symbol == symbol and order.is_exit:
                alarms.report_overshoot(exits, order)
                alarms.report_left_behind(exits, order)
            elif (order.symbol, order.role) == (
                symbol,
                Role.ENTRY,
            ) and order.bracket_id not in followed:
                alarms.report_late_entry(exits, order)


def look_at_brackets(account_id: int) -> None:
    """For what no order sets off: a held target's price, or an exit's turn to grow."""
    if symbols := bracket_queries.symbols_to_look_at(account_id):
        with open_journal(account_id) as journal:
            journal.to_review.symbols.update(symbols)


def _carry_on(exits: Exits) -> None:
    for order in exits.live:
        if order.amending and order.is_exit:
            replacing.carry_on(exits.journal, order)
    for order in exits.managed:
        if order.awaits_sizing:
            exits.journal.flush()
            targets.carry_on(exits.journal, order)
    exits.journal.flush()


def _fit(exits: Exits, holder: str | None, changes: Changes) -> None:
    families = [each for each in exits.families if each.bracket.strategy == holder]
    if holder and families:
        sizes = exits.covered_by_brackets(holder)
        for family in families:  # What has left by other ways is no longer theirs to cover.
            bracket = family.bracket
            bracket.change(carried=bracket.carried + sizes[bracket.pk] - family.size)
    growing.fit_unsent(exits, holder)
    cutting.leave_room_for_fees(exits, holder)
    allowed = exits.allowed(holder)
    cutting.cut_to_fit(exits, holder, allowed, changes)
    for family in families:
        Follower(exits, family, room=allowed[-family.bracket.pk]).follow(changes)
    growing.grow(exits, holder)


def _wake(exits: Exits) -> None:
    """An exit that was waiting for another to end need not sit out its hold."""
    journal = exits.journal
    for order in exits.live:
        is_untried = not (order.cancel_attempts if order.cancel_requested_at else order.attempts)
        if is_untried and order.due_at and order.due_at > journal.now:
            order.due_at = journal.now
            journal.touch(order)
