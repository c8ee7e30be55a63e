"""A bracket with its orders, and how much of the position it covers."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from orders.models import Bracket, Order
from orders.rules.states import State
from orders.store import bracket_queries
from orders.store.journal import Journal
from venues.capabilities import Oco, VenueCapabilities
from venues.types import ZERO, Side

Role = Order.Role


@dataclass(frozen=True)
class Family:
    journal: Journal
    bracket: Bracket
    stored: list[Order]
    fees_in_coin: Decimal  # Of its entries. They leave less than was bought.

    @property
    def capabilities(self) -> VenueCapabilities:
        return self.journal.account.capabilities_of(self.bracket.symbol)

    @property
    def side(self) -> Side:
        """Of its exits."""
        return Side(self.bracket.side)

    @property
    def orders(self) -> list[Order]:
        """Oldest first."""
        new = (each for each in self.journal.created if each.bracket_id == self.bracket.pk)
        return [*self.stored, *(each for each in new if each not in self.stored)]

    @property
    def entries(self) -> list[Order]:
        return [each for each in self.orders if each.side != self.side]

    @property
    def open_entries(self) -> list[Order]:
        return [each for each in self.entries if each.amending or not each.is_closed]

    @property
    def stop(self) -> Order | None:
        return self.latest(Role.STOP_LOSS)

    @property
    def target(self) -> Order | None:
        return self.latest(Role.TAKE_PROFIT)

    @property
    def partner(self) -> Order | None:
        """The target, if it went to the venue in one OCO with the stop."""
        stop, target = self.stop, self.target
        is_paired = stop and target and stop.oco_group and stop.oco_group == target.oco_group
        return target if is_paired else None

    @property
    def open_partner(self) -> Order | None:
        partner = self.partner
        return partner if partner and not partner.is_closed else None

    @property
    def stop_is_spent(self) -> bool:
        """A fill of its target has ended it, as an OCO should."""
        partner = self.partner
        if self.capabilities.oco is Oco.ENDS_STOP:
            return bool(partner and partner.executed_quantity)
        return bool(partner and partner.state == State.FILLED)

    def latest(self, role: str) -> Order | None:
        return next((each for each in reversed(self.orders) if each.role == role), None)

    @property
    def size(self) -> Decimal:
        """As in `Exits.position`, an open exit's fills count only once they are booked. So do an
        entry's where a fee may come out of them."""
        as_reported = self.capabilities.keeps_positions
        entered = (e.executed_quantity if as_reported else e.booked_quantity for e in self.entries)
        exited = (
            each.executed_quantity if each.is_closed else each.booked_quantity
            for each in self.orders
            if each.is_bracket_exit
        )
        return self.bracket.carried + sum(entered, ZERO) - self.fees_in_coin - sum(exited, ZERO)


def load(journal: Journal, brackets: Collection[Bracket]) -> list[Family]:
    if not brackets:
        return []
    orders = journal.track(bracket_queries.orders_that_matter([each.pk for each in brackets]))
    entered = (each for each in orders if each.role == Role.ENTRY and each.booked_quantity)
    traded = [e for e in entered if not journal.account.capabilities_of(e.symbol).keeps_positions]
    fees = {}
    if traded:
        changes = bracket_queries.position_changes([each.pk for each in traded])
        fees = {e.pk: e.booked_quantity - abs(changes.get(e.pk, ZERO)) for e in traded}
    families = []
    for bracket in brackets:
        own = [each for each in orders if each.bracket_id == bracket.pk]
        paid = (fees.get(each.pk, ZERO) for each in own if each.side != bracket.side)
        families.append(Family(journal, bracket, own, sum(paid, ZERO)))
    return families


def by_id(journal: Journal, bracket_id: int) -> Family:
    return load(journal, bracket_queries.by_ids([bracket_id]))[0]
