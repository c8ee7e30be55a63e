"""What an account holds and what its live orders may add: the range that a position can be in."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

from orders.models import Bracket, Order
from orders.store import book_queries, bracket_queries, risk_queries
from orders.store.journal import Journal
from orders.store.risk_queries import Pending
from venues.types import ZERO, Side, Terms


def covers(scope: str | None, strategy: str) -> bool:
    return scope in (None, strategy)


def as_pending(order: Order, sign: int = 1) -> Pending:
    """With a sign of -1, what takes the order out of the count."""
    sign *= not order.awaits_sizing
    is_exit, quantity = bool(order.is_exit and order.holder), order.remaining_quantity
    return Pending(order.strategy, order.symbol, order.side, is_exit, sign, sign * quantity)


class Exposure:
    """Read under the account's lock, when first needed. A `strategy` of None means all of them.

    Orders added to the journal since count too; `leaving` is one that is about to give way, and
    `assumed` is whatever else is about to come or go.
    """

    def __init__(
        self, journal: Journal, leaving: Order | None = None, assumed: Sequence[Pending] = ()
    ) -> None:
        self.journal, self.leaving, self.assumed = journal, leaving, assumed
        self._holdings: dict[str, Decimal] = {}

    @cached_property
    def _stored(self) -> list[Pending]:
        return risk_queries.pending(self.journal.account.pk)

    @cached_property
    def _positions(self) -> dict[tuple[str, str], Decimal]:
        return book_queries.position_sizes(self.journal.account.pk)

    @cached_property
    def brackets(self) -> list[Bracket]:
        """Those that have not ended."""
        return bracket_queries.live_in_account(self.journal.account.pk)

    def has_bracket(self, strategy: str, terms: Terms) -> bool:
        """On the position that these terms would reduce."""
        wanted = (strategy, terms.symbol, terms.side)
        return any((each.strategy, each.symbol, each.side) == wanted for each in self.brackets)

    def _live(self, strategy: str | None) -> list[Pending]:
        added = (as_pending(order) for order in self.journal.added if not order.is_closed)
        live = [*self._stored, *added, *self.assumed]
        if self.leaving:
            live.append(as_pending(self.leaving, -1))
        return [each for each in live if covers(strategy, each.strategy)]

    def open_orders(self, strategy: str | None) -> int:
        return sum(each.orders for each in self._live(strategy))

    def on_order(self, strategy: str | None, symbol: str, side: str) -> Decimal:
        live = self._live(strategy)
        return sum((e.quantity for e in live if (e.symbol, e.side) == (symbol, side)), ZERO)

    def position(self, strategy: str | None, symbol: str) -> Decimal:
        held = self._positions.items()
        sizes = (size for (owner, of), size in held if of == symbol and covers(strategy, owner))
        return sum(sizes, ZERO)

    def held_by_others(self, strategy: str, symbol: str) -> Decimal:
        """Their long positions. The unallocated rest is nobody's."""
        held = self._positions.items()
        others = (n for (owner, of), n in held if of == symbol and owner not in ("", strategy))
        return sum((size for size in others if size > 0), ZERO)

    def reach(self, strategy: str | None, symbol: str, side: str) -> Decimal:
        """How long (buy) or short (sell) the position is if every order on that side fills.
        A strategy's exits stop at flat, however much they add up to."""
        sign = Side(side).sign
        live = [each for each in self._live(strategy) if (each.symbol, each.side) == (symbol, side)]
        reach = sign * self.position(strategy, symbol) + sum(each.quantity for each in live)
        for owner in {each.strategy for each in live if each.is_exit}:
            closable = max(-sign * self.position(owner, symbol), ZERO)
            reach -= max(self.exiting(owner, symbol, side) - closable, ZERO)
        return reach

    def exiting(self, strategy: str, symbol: str, side: str) -> Decimal:
        exits = (each for each in self._live(strategy) if each.is_exit)
        return sum((e.quantity for e in exits if (e.symbol, e.side) == (symbol, side)), ZERO)

    def holding(self, symbol: str) -> Decimal:
        """All that the account has, whoever bought it and whenever."""
        account = self.journal.account
        key = account.holding_key(self.journal.instruments[symbol])
        if key not in self._holdings:
            self._holdings[key] = book_queries.booked_balance(account.pk, key)
        return self._holdings[key]

    def on_order_by_strategy(self, symbol: str, side: str) -> dict[str, Decimal]:
        owners = {each.strategy for each in self._live(None) if each.symbol == symbol}
        return {owner: self.on_order(owner, symbol, side) for owner in owners}

    def reducible(
        self, strategy: str | None, symbol: str, side: str, freed: Decimal = ZERO
    ) -> Decimal:
        """How much an order on this side can take off the smallest that the position can be, once
        live orders for `freed` have made way."""
        sizes = {
            strategy: self.holding(symbol) if strategy is None else self.position(strategy, symbol)
        }
        if side == Side.SELL and not self.journal.account.capabilities_of(symbol).keeps_positions:
            sizes[None] = self.holding(symbol)  # Nobody can sell more than the account has.
        room = min(
            -Side(side).sign * size - self.on_order(owner, symbol, side)
            for owner, size in sizes.items()
        )
        return max(room + freed, ZERO)

    def surely_reduces(self, strategy: str | None, terms: Terms) -> bool:
        return terms.quantity <= self.reducible(strategy, terms.symbol, terms.side)
