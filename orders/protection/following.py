"""Bringing one bracket's orders to what `rules.brackets` says that they should be."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from orders.audit import SYSTEM
from orders.entry import cancels, replacing
from orders.models import Order
from orders.protection import bracket_exits
from orders.protection.alarms import flag
from orders.protection.bracket_exits import FRESH_PRICE
from orders.risk.exits import Exits
from orders.risk.families import Family, Role
from orders.rules import brackets as bracket_rules
from orders.rules import machine
from orders.rules.brackets import Situation, WantedExits
from orders.rules.clock import is_recent
from orders.rules.events import AnomalyKind, Event, Kind, Source
from orders.rules.states import State
from orders.rules.terms import placeable
from orders.signals import Changes
from venues.types import OrderType, Terms, TimeInForce, plain

SMALL_GROWTH = Decimal("0.25")
ORDERS_BETWEEN_RESIZES = 10  # For a small growth, an exit waits until the venue has earned these.


class Follower:
    def __init__(self, exits: Exits, family: Family, room: Decimal) -> None:
        self.exits, self.family, self.room = exits, family, room
        self.journal, self.bracket = exits.journal, family.bracket
        self.instrument = self.journal.instruments[exits.symbol]
        self.capabilities = exits.capabilities
        self.is_behind = False

    def follow(self, changes: Changes) -> None:
        family = self.family
        if any(
            each.is_bracket_exit and each in changes.booked for each in family.orders if each.pk
        ):
            self._end_entries("An exit of its bracket has filled.")
        self._judge_target()
        if self._target_fills_the_last_dust() or self._end_if_done() or not self._stop_stands():
            return
        may_rest = self._target_may_rest()
        self.bracket.change(target_is_held=bool(self.bracket.take_profit) and not may_rest)
        passed, reached = self._trigger_is_passed(), self._target_is_reached()
        wanted = self._wanted(Situation(family.size, self.room, passed, may_rest, reached))
        self._keep_stop(wanted)
        self._keep_target(wanted)
        self.bracket.change(is_behind=self.is_behind)

    def _wanted(self, situation: Situation) -> WantedExits:
        side, levels, rules = self.family.side, self.bracket.levels, self.instrument.rules
        return bracket_rules.wanted_exits(side, levels, situation, rules, self.capabilities)

    # What has become of its orders.

    def _judge_target(self) -> None:
        """One that the venue will not keep is held here. If it will not trade, it is given up."""
        stop, target = self.family.stop, self.family.target
        if stop and stop.oco_group and stop.state == State.REJECTED:
            self.bracket.change(target_was_refused=True)
        if not (target and target.ended_unasked and target.price == self.bracket.take_profit):
            return
        if not target.is_immediate:
            is_news = not self.bracket.target_was_refused
            self.bracket.change(target_was_refused=True)
            if is_news and stop and target is self.family.partner and not stop.is_closed:
                stop.next_query_at = self.journal.now  # It has either triggered or ended too.
                self.journal.touch(stop)
        elif target.state == State.REJECTED and target.attempts:
            self.bracket.change(take_profit=None)
            why = f"The bracket has given up its target. {target.reason}"
            flag(self.journal, AnomalyKind.UNPLACED, target, why)

    def _target_fills_the_last_dust(self) -> bool:
        """No new order could close what is left of it, so it is let be."""
        target = self.family.target
        if not target or target.is_ending or not target.executed_quantity:
            return False
        return target.unbooked_quantity <= self.room and not self._can_be_protected()

    def _can_be_protected(self) -> bool:
        wanted = self._wanted(Situation(self.family.size, self.family.size))
        return bool(wanted.stop or wanted.target)

    def _end_if_done(self) -> bool:
        family, size = self.family, self.family.size
        may_grow = family.open_entries or not all(e.price_complete for e in family.entries)
        if (may_grow and self.bracket.levels) or self._can_be_protected():
            return False
        why = "Nothing is left to protect."
        if self.bracket.stop_loss and self.exits.is_worth_closing(size):
            why = f"No stop can be placed for as little as {plain(size)}."
            flag(self.journal, AnomalyKind.STOP_LOST, family.stop or family.orders[-1], why)
        cancels.end_bracket(family, SYSTEM, why)
        return True

    def _stop_stands(self) -> bool:
        """False if the stop was lost, which ends the bracket, or while that cannot be told."""
        stop, partner = self.family.stop, self.family.partner
        if stop and stop.is_closed and partner:
            cancels.ask_cancel(self.journal, partner, SYSTEM, f"Its stop, {stop}, has ended.")
        if not (stop and stop.ended_unasked) or stop.amending:
            return True
        if stop.state == State.REJECTED:
            if stop.oco_group or self._trigger_is_passed():  # Next it goes alone, or at the market.
                return True
        elif self.family.stop_is_spent or self.family.open_partner:
            return self.family.stop_is_spent
        self._give_up(stop)
        return False

    def _give_up(self, stop: Order) -> None:
        why = f"Its stop, {stop}, is {stop.state}."
        older = self.journal.order(stop.replaces_id) if stop.replaces_id else None
        cancels.end_bracket(self.family, SYSTEM, why, sparing=older)
        if self.exits.is_worth_closing(size := self.family.size):
            kind = AnomalyKind.STOP_LOST if stop.venue_order_id else AnomalyKind.UNPLACED
            told = f"It is {stop.state}, which nobody here asked for, with {plain(size)} to cover."
            flag(self.journal, kind, stop, f"{told} Its bracket has ended. {stop.reason}".strip())

    def _trigger_is_passed(self) -> bool:
        stop = self.family.stop
        if not stop or stop.type == OrderType.MARKET:
            return bool(stop and not stop.is_closed)
        if stop.state != State.REJECTED or stop.stop_price != self.bracket.stop_loss:
            return False
        if stop.log.filter(kind=Kind.REFUSED, data__would_trigger=True).exists():
            return True
        price = self._fresh_price()  # For a refusal in words that we do not know.
        return bool(
            price and stop.stop_price and self.family.side.sign * (price - stop.stop_price) >= 0
        )

    # Where its target is kept.

    def _target_may_rest(self) -> bool:
        bracket, target = self.bracket, self.family.target
        if bracket.target_was_refused or not bracket.take_profit:
            return False
        if not bracket.stop_loss:
            return True
        if not self.capabilities.oco:
            return self.exits.is_sole_holder(bracket.strategy)
        is_there = target and not target.is_immediate and not target.is_ending
        price = self._fresh_price()  # The venue refuses an OCO whose target would trade at once.
        is_passed = price and bracket_rules.is_reached(self.family.side, bracket.take_profit, price)
        return bool(is_there or not is_passed)

    def _target_is_reached(self) -> bool:
        """By a price that is newer than the last try."""
        price, level, last = self._fresh_price(), self.bracket.take_profit, self.family.target
        if not (price and level and self.instrument.priced_at):
            return False
        is_new = not (last and last.is_immediate and last.is_closed) or (
            self.instrument.priced_at > last.updated_at
        )
        return is_new and bracket_rules.is_reached(self.family.side, level, price)

    def _fresh_price(self) -> Decimal | None:
        is_fresh = is_recent(self.instrument.priced_at, self.journal.now, FRESH_PRICE)
        return self.instrument.price if is_fresh else None

    # Changing its orders.

    def _keep_stop(self, wanted: WantedExits) -> None:
        stop = self.family.stop
        paired_price = wanted.target.price if wanted.target and self._is_oco(wanted) else None
        if wanted.stop and not paired_price and self.capabilities.refuses_wash_trades:
            why = f"{self.capabilities.title} refuses its bracket's stop while it is open."
            self._end_entries(why, resting_only=True)
        if not (stop and stop.attempts and self.capabilities.oco):
            return self._keep(Role.STOP_LOSS, wanted.stop)
        live = self.family.open_partner
        is_outdated = self.family.stop_is_spent or (live and live.price) != paired_price
        return self._keep(Role.STOP_LOSS, wanted.stop, is_outdated, sized_as=live)

    def _keep_target(self, wanted: WantedExits) -> None:
        if self.family.open_partner:
            return  # It comes and goes with its stop.
        self._keep(Role.TAKE_PROFIT, None if self._is_oco(wanted) else wanted.target)

    def _is_oco(self, wanted: WantedExits) -> bool:
        rests = wanted.target and wanted.target.time_in_force != TimeInForce.IOC
        return bool(self.capabilities.oco and wanted.stop and rests)

    def _keep(
        self,
        role: str,
        wanted: Terms | None,
        is_outdated: bool = False,
        sized_as: Order | None = None,
    ) -> None:
        journal, order = self.journal, self.family.latest(role)
        is_moving = any(each.amending for each in self.family.orders if each.role == role)
        if not order or (order.is_closed and not is_moving):
            if wanted:
                bracket_exits.add(self.family, role, wanted)
        elif order.is_urgent:
            self._keep_urgent(order)
        elif not wanted or (wanted.type, wanted.time_in_force) != _kind_of(order):
            for each in self.family.orders:
                if each.role == role:
                    cancels.end_order(journal, each, SYSTEM, self._why_cancelled())
        elif not (is_moving or order.is_ending or (order.is_stop and order.executed_quantity)):
            size = (sized_as or order).unbooked_quantity
            as_it_is = replace(order.terms_in_force, quantity=size)
            if not is_outdated and self._can_grow_later(order, as_it_is, wanted):
                self.is_behind = True
            elif is_outdated or wanted != as_it_is:
                self._change(order, wanted, grows=wanted.quantity >= size)

    def _can_grow_later(self, order: Order, as_it_is: Terms, wanted: Terms) -> bool:
        """An entry that fills in a hundred parts must not spend the request budget on its exits."""
        growth = wanted.quantity / as_it_is.quantity - 1 if as_it_is.quantity else SMALL_GROWTH
        is_small = 0 < growth < SMALL_GROWTH and wanted == replace(
            as_it_is, quantity=wanted.quantity
        )
        pace = ORDERS_BETWEEN_RESIZES * self.capabilities.seconds_per_order
        is_new = is_recent(order.attempted_at, self.journal.now, timedelta(seconds=pace))
        return is_small and is_new and bool(self.family.open_entries)

    def _keep_urgent(self, order: Order) -> None:
        """Once it is sent, it is beyond recall."""
        if order.attempts or order.is_ending:
            return
        rules, size = self.instrument.rules, self.family.size
        if not (terms := placeable(order.terms, size, rules, self.capabilities)):
            cancels.ask_cancel(self.journal, order, SYSTEM, "Nothing is left for it to close.")
        elif terms != order.terms:
            self._change(order, terms, grows=False)

    def _change(self, order: Order, wanted: Terms, grows: bool) -> None:
        why = f"Its bracket now covers {plain(wanted.quantity)}, at these levels."
        if not order.attempts and order.parent_id:  # A decision's own order keeps its terms.
            self.journal.restate(
                order, wanted, Event(Kind.RESTATED, Source.SYSTEM, {"reason": why})
            )
        elif order.venue_order_id or not (grows and machine.may_be_at_venue(order.order_state)):
            replacing.replace_with(self.journal, order, wanted, why)

    def _why_cancelled(self) -> str:
        if self.room < self.family.size:
            return "To make way for an order that closes the position."
        if self.bracket.target_is_held and self._can_be_protected():
            return "MadaiOps holds the target for now."
        return f"Its bracket now covers {plain(self.family.size)}."

    def _end_entries(self, why: str, resting_only: bool = False) -> None:
        for entry in self.family.open_entries:
            if not (resting_only and entry.is_immediate):
                cancels.end_order(self.journal, entry, SYSTEM, why)


def _kind_of(order: Order) -> tuple[OrderType, TimeInForce | None]:
    return order.terms.type, order.terms.time_in_force
