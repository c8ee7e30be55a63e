"""An order with its replacements, which a bot sees as one order under the first one's id.

MadaiOps replaces an order to amend it, and also unasked, to cut an exit to its position. A bot that
saw its stop as cancelled would place a second one.
"""

from dataclasses import dataclass
from decimal import Decimal

from madaiops_client.clients import Client
from madaiops_client.dropin.recent import Recent
from madaiops_client.errors import NotFound
from madaiops_client.operations import _folded
from madaiops_client.records import Order
from madaiops_client.steps import Steps

TAKE_PROFIT = "ccxt take-profit"  # The tag of a limit order that the bot knows as a trigger order.


@dataclass(frozen=True)
class Chain:
    first: Order
    last: Order
    traded: tuple[Order, ...] = ()  # Those before the last that executed anything.

    @property
    def id(self) -> int:
        return self.first.id

    @property
    def is_open(self) -> bool:
        return bool(self.last.replaced_by) or not self.last.is_final

    @property
    def filled(self) -> Decimal:
        return sum((each.executed_quantity for each in self.traded), self.last.executed_quantity)

    @property
    def quantity(self) -> Decimal:
        return sum((each.executed_quantity for each in self.traded), self.last.quantity)

    @property
    def is_take_profit(self) -> bool:
        """The bot has placed it with a trigger, and it rests as a limit order."""
        return self.last.tag == TAKE_PROFIT and not self.last.stop_price and bool(self.last.price)

    @property
    def trigger(self) -> Decimal | None:
        return self.last.price if self.is_take_profit else self.last.stop_price

    @property
    def is_conditional(self) -> bool:
        return bool(self.trigger) or self.last.role == "take_profit"

    def followed_by(self, order: Order) -> "Chain":
        traded = (*self.traded, self.last) if self.last.executed_quantity else self.traded
        return Chain(self.first, order, traded)


class Chains:
    """Remembers what has ended, so that a much amended order still costs one request."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._ended = Recent()  # Chains up to an order that was replaced, by that order's id.
        self._seen = Recent()  # Each chain as it last was, by its id.

    def is_own(self, strategy: str | None) -> bool:
        return _folded(strategy) == _folded(self._client.strategy)

    def last_seen(self, order_id: int) -> Chain | None:
        return self._seen.get(order_id)

    def read(self, order_id: int) -> Steps[Chain]:
        known = self.last_seen(order_id)
        order = yield from self._client._order(known.last.id if known else order_id)
        if not self.is_own(order.strategy):
            raise NotFound(f"order {order_id} is not one of {self._client.strategy}")
        return (yield from self.around(order))

    def having(self, order_id: int) -> Steps[Chain]:
        """Perhaps out of date, for callers that need only what never changes."""
        known = self.last_seen(order_id) or self._ended.get(order_id)
        return known or (yield from self.read(order_id))

    def around(self, order: Order) -> Steps[Chain]:
        while order.replaced_by:
            order = yield from self._client._order(order.replaced_by)
        orders = [order]
        while (earlier := orders[-1].replaces) and earlier not in self._ended:
            orders.append((yield from self._client._order(earlier)))
        chain, has_ended = self._ended.get(earlier), True
        for each in reversed(orders):
            chain = chain.followed_by(each) if chain else Chain(each, each)
            # A stop may rest until its replacement does.
            if has_ended := has_ended and each.is_final and each is not order:
                self._ended[each.id] = chain
        assert chain
        self._seen[chain.id] = chain
        return chain
