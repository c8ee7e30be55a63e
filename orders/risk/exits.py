"""One symbol's exits and stops, against the positions that they close."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from orders.ledger import allocations
from orders.models import Order
from orders.risk import families
from orders.risk.exposure import Exposure
from orders.risk.families import Family
from orders.rules.events import Event, Kind, Source
from orders.rules.exits import Exit, Sharing, allowed_sizes, by_priority
from orders.rules.states import State
from orders.rules.terms import STOP_TYPES, is_dust, is_immediate
from orders.store import bracket_queries, order_queries, risk_queries
from orders.store.journal import Journal
from orders.store.search import LARGEST_ID
from venues.types import ZERO, OrderType, Side, Terms


class Exits:
    """A `holder` is a strategy, or None for the account as a whole."""

    def __init__(self, exposure: Exposure, symbol: str) -> None:
        self.exposure, self.journal, self.symbol = exposure, exposure.journal, symbol
        self.capabilities = self.journal.account.capabilities_of(symbol)

    @cached_property
    def _stored(self) -> list[Order]:
        return self.journal.track(order_queries.managed(self.journal.account.pk, self.symbol))

    @property
    def managed(self) -> list[Order]:
        """Live exits, stops and orders for a target position, oldest first."""
        new = (each for each in self.journal.created if each.symbol == self.symbol)
        found = (*self._stored, *(each for each in new if each not in self._stored))
        return [each for each in found if each.amending or not each.is_closed]

    @cached_property
    def families(self) -> list[Family]:
        """Of the brackets that have not ended."""
        brackets = bracket_queries.live(self.journal.account.pk, self.symbol)
        return families.load(self.journal, brackets)

    def brackets_of(self, strategy: str, side: Side) -> list[Family]:
        """Those whose exits are on that side."""
        return [e for e in self.families if (e.bracket.strategy, e.side) == (strategy, side)]

    @property
    def live(self) -> list[Order]:
        """Exits and stops, oldest first, with those that are being replaced or cancelled."""
        leaving = self.exposure.leaving
        return [
            each
            for each in self.managed
            if (each.is_exit or each.is_stop)
            and not (each.awaits_sizing or each is leaving)
            and not (leaving and leaving.oco_group and leaving.oco_group == each.oco_group)
        ]

    @property
    def wanted(self) -> list[Order]:
        """Without those that are being cancelled for good."""
        return [each for each in self.live if each.amending or each.state != State.CANCEL_REQUESTED]

    @cached_property
    def _on_their_way(self) -> dict[str, Decimal]:
        return risk_queries.fills_on_their_way(self.journal.account.pk, self.symbol)

    def position(self, holder: str | None) -> Decimal:
        """With what the venue has reported, or a sell that is booked ahead of an earlier buy would
        cost the position its stop."""
        holding = self.exposure.holding(self.symbol) + sum(self._on_their_way.values())
        if holder is None:
            return holding
        held = self.exposure.position(holder, self.symbol) + self._on_their_way.get(holder, ZERO)
        # Where a position is a balance, nobody can sell more than the account has.
        return held if self.capabilities.keeps_positions else min(held, holding)

    def tradable(self, holder: str | None) -> Decimal:
        """The position, less what its sale would pay as a fee in the coin."""
        held, rate = self.position(holder), self.capabilities.sale_fee_in_base
        return held / (1 + rate) if rate and held > 0 else held

    def closable(self, holder: str | None, side: Side) -> Decimal:
        return max(-side.sign * self.position(holder), ZERO)

    def may_stand_by(self, terms: Terms) -> bool:
        """Such a venue lets a bot place an exit before it cancels the old one, so bots do."""
        return self.capabilities.enforces_reduce_only and not is_immediate(terms)

    def stands_by(self, order: Order) -> bool:
        """A new exit takes no room from those that rest until it is let go."""
        is_new = not (order.attempts or order.has_right_of_way or order.replaces_id or order.role)
        return is_new and bool(order.holder) and self.may_stand_by(order.terms)

    def share_by_rank(self, order: Order, size: Decimal) -> Decimal:
        """How much of `size` is left for it by the exits that the market would reach first."""
        others = (e for e in self._exits_of(order.holder) if e is not order)
        rivals = as_exits([each for each in others if not self.stands_by(each)])
        own = Exit(order.pk, Side(order.side), size, order.is_stop, order.stop_price or order.price)
        position, sharing = self.tradable(order.holder), self.sharing(order.holder)
        return allowed_sizes(position, by_priority([*rivals, own]), sharing)[order.pk]

    def covered_by_brackets(self, holder: str) -> dict[int, Decimal]:
        """How much of the position each of its brackets has to cover, by the bracket's id."""
        resting = [each for each in self._exits_of(holder) if not each.is_urgent]
        allowed = self._share_out(holder, resting)
        return {-key: size for key, size in allowed.items() if key < 0}

    def allowed(self, holder: str | None) -> dict[int, Decimal]:
        """The size that each of the holder's exits may have now, by order id. A bracket has one
        size for all its resting exits, under its id with a minus."""
        return self._share_out(holder, self._exits_of(holder))

    def _share_out(self, holder: str | None, own: list[Order]) -> dict[int, Decimal]:
        brackets = [each for each in self.families if each.bracket.strategy == holder]
        followed = {each.bracket.pk for each in brackets}
        apart = [
            each
            for each in own
            if each.is_urgent or not (each.is_bracket_exit and each.bracket_id in followed)
        ]
        position, claims = self.tradable(holder), [self._claim(each, own) for each in brackets]
        waiting = [each for each in apart if self.stands_by(each)]
        ranked = by_priority([*as_exits([e for e in apart if e not in waiting]), *claims])
        allowed = allowed_sizes(position, ranked, self.sharing(holder))
        allowed |= allowed_sizes(position, as_exits(waiting), Sharing.NONE)
        # Where the venue lets stops overlap, brackets still each have a part of their own.
        claims = [replace(each, size=allowed[each.id]) for each in by_priority(claims)]
        return allowed | allowed_sizes(position, claims, Sharing.ALL)

    def _claim(self, family: Family, own: list[Order]) -> Exit:
        bracket, size = family.bracket, family.size
        if not self.capabilities.enforces_reduce_only:
            its_own = [e for e in own if e.bracket_id == bracket.pk and e.is_bracket_exit]
            size -= sum(each.size for each in as_exits(its_own) if each.goes_first)
        level = bracket.stop_loss or bracket.take_profit
        return Exit(-bracket.pk, family.side, max(size, ZERO), bool(bracket.stop_loss), level)

    def room(self, holder: str | None, terms: Terms, *, among: Iterable[Order]) -> Decimal:
        """How much of a further exit fits in."""
        own = [e for e in among if e.is_exit and e.holder == holder and not self.stands_by(e)]
        new = Exit(LARGEST_ID, terms.side, terms.quantity, terms.type in STOP_TYPES)
        exits = [*as_exits(own), new]
        return allowed_sizes(self.tradable(holder), exits, self.sharing(holder))[new.id]

    def size_with_plain_stops(self, strategy: str, side: str) -> Decimal:
        """Of a strategy's exits and other stops, none of which stands in the way of closing."""
        plain_stops = (
            each.remaining_quantity
            for each in self.live
            if (each.strategy, each.side) == (strategy, side) and each.is_stop and not each.is_exit
        )
        return sum(plain_stops, self.exposure.exiting(strategy, self.symbol, side))

    def urgent_size(self, holder: str, side: Side) -> Decimal:
        urgent = (e for e in self._exits_of(holder) if e.is_urgent and e.side == side)
        return sum((each.unbooked_quantity for each in urgent), ZERO)

    def left_to_close(self, holder: str | None, side: Side) -> Decimal:
        """Resting orders give way to a Close, so only market orders count against it."""
        on_their_way = self.journal.account.orders.open().filter(
            symbol=self.symbol, side=side, type=OrderType.MARKET
        )
        closing = (
            each.unbooked_quantity if each.is_exit else each.remaining_quantity
            for each in self.journal.track(on_their_way)
            if each is not self.exposure.leaving and holder in (None, each.strategy)
        )
        return max(-side.sign * self.position(holder) - sum(closing, ZERO), ZERO)

    def would_protect(self, strategy: str, terms: Terms, allowance: Decimal = ZERO) -> bool:
        """Whether it is a stop that, with the older ones, is within the strategy's position."""
        if terms.type not in STOP_TYPES:
            return False
        new = Exit(LARGEST_ID, terms.side, terms.quantity, is_stop=True)
        stops = [*as_exits(self._stops_of(strategy)), new]
        covered = allowed_sizes(self.position(strategy), stops, Sharing.ALL)[new.id]
        return covered >= terms.quantity * (1 - allowance)

    def protective_stops(self) -> list[Order]:
        """Each stop that covers some of a position which no older one covers."""
        protective = []
        for owner in {each.owner for each in self.wanted if each.is_stop}:
            stops = self._stops_of(owner)
            position = (
                self.position(owner)
                if owner
                else allocations.holders(self.journal, self.symbol)[owner]
            )
            covering = allowed_sizes(position, as_exits(stops), Sharing.ALL)
            protective += [each for each in stops if covering.get(each.pk)]
        return protective

    def venue_flag_holds(self, holder: str | None, side: Side, size: Decimal) -> bool:
        """The venue judges reduce-only by the account, which other strategies' orders move too."""
        if holder is None:
            return True
        left = -side.sign * self.position(None)
        for other, on_order in self.exposure.on_order_by_strategy(self.symbol, side).items():
            if other != holder:
                own = (e for e in self.live if e.is_exit and (e.strategy, e.side) == (other, side))
                exiting = sum((each.unbooked_quantity for each in own), ZERO)
                held = max(-side.sign * self.exposure.position(other, self.symbol), ZERO)
                left -= max(on_order - exiting, ZERO) + min(exiting, held)
        return left >= size

    def is_sole_holder(self, strategy: str) -> bool:
        """Nobody else holds the symbol or has an order in it, so the venue's reduce-only flag is
        the strategy's own."""
        others = (
            size
            for side in Side
            for owner, size in self.exposure.on_order_by_strategy(self.symbol, side).items()
            if owner != strategy
        )
        return self.sharing(strategy) is Sharing.NONE and not any(others)

    def sharing(self, holder: str | None) -> Sharing:
        if not self.capabilities.enforces_reduce_only:
            return Sharing.ALL
        is_alone = self.position(holder) == self.position(None)
        all_flagged = not any(e.unflagged for e in self.live if e.is_exit and e.holder == holder)
        return Sharing.NONE if is_alone and all_flagged else Sharing.BY_KIND

    def is_worth_closing(self, size: Decimal) -> bool:
        instrument = self.journal.instruments[self.symbol]
        return size > 0 and not is_dust(size, instrument.price, instrument.rules)

    def _exits_of(self, holder: str | None) -> list[Order]:
        return [each for each in self.wanted if each.is_exit and each.holder == holder]

    def _stops_of(self, owner: str) -> list[Order]:
        return [each for each in self.wanted if each.is_stop and each.owner == owner]


def as_exits(orders: list[Order]) -> list[Exit]:
    """Each that takes room: not an OCO's target beside its stop, nor a stop beside its replacement,
    nor a market order that has yet to be let go."""
    paired = {each.oco_group for each in orders if each.is_stop and each.oco_group}
    replaced = {each.replaces_id for each in orders if each.replaces_id}
    return [
        Exit(
            each.pk or LARGEST_ID - len(orders) + place,  # One that has no id yet is the youngest.
            Side(each.side),
            each.unbooked_quantity,
            each.is_stop,
            each.stop_price or each.price,
            goes_first=each.is_urgent,
        )
        for place, each in enumerate(orders)
        if (each.is_stop or each.oco_group not in paired)
        and each.pk not in replaced
        and (each.attempts or each.has_right_of_way or not each.is_urgent)
    ]


def bind(journal: Journal, order: Order, why: str) -> None:
    """Make it reduce-only for its strategy, from now on."""
    if not order.bound_to_position:
        data = {"reason": why, "unflagged": order.attempts > 0 and not order.reduce_only}
        journal.log(order, Event(Kind.BOUND, Source.SYSTEM, data))
        journal.to_review.symbols.add(order.symbol)
