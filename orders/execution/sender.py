"""Deciding, for each order that is due, to send it, hold it or close it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from orders.entry import closing, replacing
from orders.entry.intake import TOO_OLD
from orders.errors import Invalid, OverLimit, Paused
from orders.execution import turns
from orders.models import Order
from orders.protection import bracket_exits, cutting
from orders.risk import families, gate
from orders.risk.exits import Exits, bind
from orders.risk.exposure import Exposure
from orders.risk.families import Family, Role
from orders.rules.events import Event, Kind, Source
from orders.rules.states import State
from orders.rules.terms import look_alike
from orders.store import order_queries, risk_queries
from orders.store.journal import Journal
from venues.capabilities import DuplicateRule
from venues.interface import REQUEST_LIFETIME, Venue
from venues.types import OrderRef, Side, Terms

HOLD = timedelta(milliseconds=400)
LONGEST_BACKOFF_SECONDS = 15
AMPLE_BUDGET = 16  # With this many orders to spare, no stop's replacement will go short.
NO_BUDGET = "Waiting for the venue's rate limit."
SPARE_TURNS = 16  # Orders ranked beyond the budget, in case some must wait.
PAIR = 2  # What an OCO takes of the budget.


@dataclass(frozen=True)
class Request:
    order_id: int
    ref: OrderRef
    attempt: int
    claimed_at: datetime
    signed_at: datetime | None = None  # None for a cancel.
    stop: Request | None = None  # It goes with this target, as one OCO.


def backoff(tries: int, first_seconds: float, at_least_seconds: float = 0) -> timedelta:
    seconds = min(first_seconds * 2 ** min(tries - 1, 10), LONGEST_BACKOFF_SECONDS)
    return timedelta(seconds=max(seconds, at_least_seconds))


class Sender:
    """`budget` is for how many orders it has been taken, and `obstacle` why none can go."""

    def __init__(self, journal: Journal, venue: Venue, budget: int, obstacle: str) -> None:
        self.journal, self.venue, self.budget, self.obstacle = journal, venue, budget, obstacle
        self.capabilities = journal.account.capabilities
        self.requests: list[Request] = []
        self.budget_used = 0
        self.has_cancelled = False
        self._moving_now = 0  # Stops whose cancel goes in this batch, to be replaced.
        self._exits: dict[str, Exits] = {}
        self._unsettled: dict[tuple[str, str], list[Order]] = {}  # By strategy and symbol.

    def cancel(self, orders: Sequence[Order]) -> list[Request]:
        return [self._claim_cancel(order) for order in orders if self._may_cancel(order)]

    def send(self, orders: Sequence[Order]) -> list[Request]:
        account_id, minding_fills = self.journal.account.pk, not self.capabilities.crosses_zero
        self.unacknowledged = (
            risk_queries.unacknowledged(account_id, minding_fills) if orders else {}
        )
        for order in self._in_turn(orders):
            if order.state == State.PENDING_NEW and not order.attempt_open:
                self._consider(order)
        return self.requests

    def _in_turn(self, due: Sequence[Order]) -> list[Order]:
        """Exits have the first call on the budget. Only when orders compete for it is the whole
        queue ranked, which takes two statements."""
        in_order = sorted(due, key=lambda each: (not each.is_exit, each.pk))
        is_short = len(due) > self.budget and len(self.unacknowledged) > 1
        if not (
            self.budget and (is_short or any(e.is_stuck for e in self.unacknowledged.values()))
        ):
            return in_order
        account_id, now = self.journal.account.pk, self.journal.now
        first = order_queries.first_in_turn(account_id, now, NO_BUDGET, self.budget + SPARE_TURNS)
        return list(dict.fromkeys([*self.journal.track(first), *in_order]))

    def _may_cancel(self, order: Order) -> bool:
        """A stop is cancelled for an amend only once its replacement could go."""
        if order.cancel_attempts:
            return True
        if order.oco_group and not order.is_stop and self._its_stop_is_being_cancelled(order):
            order.due_at = self.journal.now + HOLD
            self.journal.touch(order)
            return False
        if not (order.amending and order.is_stop and order.is_exit):
            return True
        if obstacle := gate.staleness(self.journal, order.symbol) or self.obstacle:
            self._hold(order, f"It stays until its replacement can go. {obstacle}")
            return False
        is_short = self.budget < PAIR * (self._stops_on_the_move + self._moving_now + 1)
        if is_short and self.budget < AMPLE_BUDGET:
            return False
        self._moving_now += 1
        return True

    def _its_stop_is_being_cancelled(self, target: Order) -> bool:
        """The venue then cancels both."""
        group = self.journal.track(order_queries.in_oco_group(target.account_id, target.oco_group))
        stops = (each for each in group if each.is_stop and each.is_ours and each.venue_order_id)
        return any(each.state == State.CANCEL_REQUESTED for each in stops)

    @cached_property
    def _stops_on_the_move(self) -> int:
        return risk_queries.stops_on_the_move(self.journal.account.pk)

    def _claim_cancel(self, order: Order) -> Request:
        # Due again by itself: if this worker dies, or no answer ends the order, it is repeated.
        order.cancel_attempts += 1
        order.due_at = self.journal.now + backoff(order.cancel_attempts, 1)
        self.journal.hold(order, order.held_reason if order.cancel_attempts > 1 else "")
        return Request(order.pk, order.ref, order.cancel_attempts, self.journal.now)

    def _consider(self, order: Order) -> None:
        journal = self.journal
        if order.send_by and order.send_by <= journal.now:
            held = f" It was held: {order.held_reason}" if order.held_reason else ""
            return self._give_up(order, Kind.TOO_OLD, TOO_OLD + held)
        if order.awaits_sizing:
            journal.to_review.symbols.add(order.symbol)
            return self._hold(order, order.held_reason)
        if order.oco_group and not order.is_stop:
            return self._hold(order, "Waiting to go with its stop.")
        exits = Exits(Exposure(journal, leaving=order), order.symbol)
        family = self._family_of_stop(order)
        try:
            self._pass_pauses(exits, order)
            waits = turns.obstacle(exits, order, family)
        except Paused as pause:
            return self._hold(order, f"{str(pause).rstrip('.')}.")
        except (OverLimit, Invalid) as refusal:
            return self._give_up(order, Kind.BLOCKED, f"Not sent: {refusal}.")
        obstacle = (
            gate.staleness(journal, order.symbol)
            or self.obstacle
            or waits
            or self._fill_ahead(order)
            or self._look_alike_ahead(order)
            or self._flagged_exit_ahead(order)
        )
        if obstacle:
            return self._hold(order, obstacle)
        is_pair = bool(family and bracket_exits.goes_with_its_target(family, order))
        if self._must_follow(order) or not self._has_budget(order, PAIR if is_pair else 1):
            return None
        if other := self._make_way(exits, order):
            return self._hold(order, f"Waiting for the cancel of {other}.")
        request = self._attempt(order, exits)
        if family and is_pair:
            target = self._attempt(bracket_exits.partner_for(family, order), exits)
            request = replace(target, stop=request)
        self.requests.append(request)
        return None

    def _family_of_stop(self, order: Order) -> Family | None:
        if order.role == Role.STOP_LOSS and order.bracket_id:
            return families.by_id(self.journal, order.bracket_id)
        return None

    def _exits_in(self, symbol: str) -> Exits:
        if symbol not in self._exits:
            self._exits[symbol] = Exits(Exposure(self.journal), symbol)
        return self._exits[symbol]

    def _pass_pauses(self, exits: Exits, order: Order) -> None:
        def check(terms: Terms) -> None:
            by_person = order.origin == Order.Origin.OPERATOR
            ordered = order.resend_ordered
            gate.check_pause(self.journal, order.strategy, terms, by_person, resend_ordered=ordered)

        try:
            check(order.terms_in_force)
        except Paused:
            is_under_way = order.is_bracket_exit or order.has_right_of_way
            if self.journal.account.enabled and (
                is_under_way or replacing.is_own_replacement(order)
            ):
                return
            if order.is_exit or not exits.would_protect(order.strategy, order.terms):
                raise
            check(replace(order.terms, reduce_only=True))
            bind(self.journal, order, "It passed a pause as a protective stop.")

    def _make_way(self, exits: Exits, order: Order) -> Order | None:
        """Only now that the order could go, so that no stop is gone for longer than it must be.
        Returns an order that has yet to end."""
        if order.closes:
            blocking = closing.make_way(self.journal, order)
            self.has_cancelled |= bool(blocking)
            return next(iter(blocking), None)
        other = turns.resting_in_the_way(exits, order) if order.is_exit else None
        if other and not order.has_right_of_way:
            order.has_right_of_way = True
            self.journal.to_review.symbols.add(order.symbol)
        return other

    def _has_budget(self, order: Order, needed: int) -> bool:
        spare = self.budget - self.budget_used - needed
        if order.is_exit or spare < 0 or spare >= AMPLE_BUDGET:
            return spare >= 0
        return spare >= PAIR * (self._stops_on_the_move + self._moving_now)

    def _flagged_exit_ahead(self, order: Order) -> str:
        if not self.journal.account.capabilities_of(order.symbol).enforces_reduce_only:
            return ""
        for other in cutting.replace_flagged_exits(self._exits_in(order.symbol), order):
            self.has_cancelled = True
            return f"Waiting for {other}, an exit that the venue would cut, to be placed anew."
        return ""

    def _fill_ahead(self, order: Order) -> str:
        """An order with nothing ahead of it costs no further query, and a batch only one."""
        own = self.unacknowledged.get((order.strategy, order.symbol, order.side))
        if not (own and own.follows_a_fill) or order.is_exit or order.is_stop:
            return ""
        return turns.fill_ahead(self._exits_in(order.symbol), order, self._unsettled_beside(order))

    def _unsettled_beside(self, order: Order) -> list[Order]:
        if (key := (order.strategy, order.symbol)) not in self._unsettled:
            self._unsettled[key] = self.journal.track(
                order_queries.unsettled(order.account_id, *key)
            )
        return self._unsettled[key]

    def _must_follow(self, order: Order) -> bool:
        opposite = (order.strategy, order.symbol, Side(order.side).opposite)
        first_id, stuck, _ = self.unacknowledged.get(opposite, (order.pk, False, False))
        if first_id >= order.pk:
            return False
        if not stuck:
            return True  # Its answer is due at any moment, and brings the next claim.
        exposure = Exposure(self.journal, order)
        if order.is_exit or exposure.surely_reduces(order.strategy, order.terms):
            return False
        if self._only_standbys_are_ahead(order, first_id):
            return False
        self._hold(order, f"Waiting for order {first_id}, which came first on the other side.")
        return True

    def _only_standbys_are_ahead(self, order: Order, first_id: int) -> bool:
        """One of those may never go, so it holds up no entry."""
        if not self.journal.order(first_id).held_reason.startswith(turns.STANDING_BY):
            return False
        return all(
            each.held_reason.startswith(turns.STANDING_BY) or each.venue_order_id or each.is_closed
            for each in self._unsettled_beside(order)
            if each.side != order.side and each.pk < order.pk
        )

    def _look_alike_ahead(self, order: Order) -> str:
        """Without client ids, two like orders in flight could not be told apart."""
        if self.capabilities.duplicate_rule != DuplicateRule.NO_CLIENT_ID:
            return ""
        unanswered = self.journal.track(self.journal.account.orders.unanswered())
        unanswered += [self.journal.order(request.order_id) for request in self.requests]
        alike = (o for o in unanswered if o is not order and look_alike(o.terms, order.terms))
        return next((f"Waiting for {other}, which has the same terms." for other in alike), "")

    def _attempt(self, order: Order, exits: Exits) -> Request:
        journal = self.journal
        signed_at = journal.now + self.venue.clock_offset
        data: dict[str, object] = {"deadline": (signed_at + REQUEST_LIFETIME).isoformat()}
        if exits.capabilities.enforces_reduce_only:
            side, size = Side(order.side), order.quantity
            if order.is_exit and not exits.venue_flag_holds(order.holder, side, size):
                data["unflagged"] = True
            targets = (e for e in self._exits_in(order.symbol).wanted if e.role == Role.TAKE_PROFIT)
            if any(each.strategy != order.strategy for each in targets):
                journal.to_review.symbols.add(order.symbol)  # Their holder is no longer alone.
        if order.has_right_of_way and not order.is_urgent:
            order.has_right_of_way = False  # From here on it rests like any other.
        journal.log(order, Event(Kind.ATTEMPTED, Source.SYSTEM, data, signed_at))
        self.budget_used += 1
        return Request(order.pk, order.ref, order.attempts, journal.now, signed_at)

    def _hold(self, order: Order, reason: str) -> None:
        order.due_at = self.journal.now + HOLD
        self.journal.hold(order, reason)

    def _give_up(self, order: Order, kind: Kind, reason: str) -> None:
        if order.earlier_attempt_open:  # It may be at the venue, so all that ends is resending.
            kind = Kind.UNANSWERED
            reason = f"An attempt had no answer, and it cannot be sent again. {reason}"
        order.awaits_sizing = False
        data = {"reason": reason, "attempt": order.attempts, "never_resend": True}
        self.journal.log(order, Event(kind, Source.SYSTEM, data))
