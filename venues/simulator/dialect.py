"""What a venue's wire protocol must supply to run on the simulator."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

import orjson

from venues.capabilities import VenueCapabilities
from venues.simulator.clearing import Clearing
from venues.simulator.faults import Fault, Kind
from venues.simulator.records import Account, Change, Market, Order
from venues.simulator.streams import Line
from venues.simulator.views import View
from venues.transport import Reply
from venues.types import InstrumentSpec, Status, Terms

if TYPE_CHECKING:
    from venues.simulator.core import Simulator


@dataclass(slots=True)
class Call:
    """One HTTP request. Header names are in lower case; the query is as it was sent."""

    method: str
    path: str
    query: str
    headers: Mapping[str, str]
    body: bytes
    # Filled in by the simulator:
    given_key: str = ""
    key: str = ""  # The first key of that account.
    operation: str = "other"
    arrived_ms: int = 0  # What the request's deadline is checked against.
    fault: Fault | None = None

    def meets(self, kind: Kind) -> bool:
        return self.fault is not None and self.fault.kind is kind


class Dialect(ABC):
    capabilities: ClassVar[VenueCapabilities]
    clearing: ClassVar[type[Clearing]]
    markets: ClassVar[Sequence[Market]]
    opening_balances: ClassVar[Mapping[str, str]]
    account_settings: ClassVar[Mapping[str, Any]]  # Each with its default.

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.exchange = simulator.exchange
        self.clock = simulator.clock

    @abstractmethod
    def identify(self, call: Call) -> tuple[str, str]:
        """The key that a request names, or "", and which of `faults.OPERATIONS` it is."""

    @abstractmethod
    def answer(self, call: Call) -> Reply:
        """Check and execute a request."""

    @abstractmethod
    def trouble(self, kind: Kind, seconds: float) -> Reply:
        """The venue's words for THROTTLE, BAN and BACKEND_TIMEOUT; else for a server error."""

    def order_id(self, order: Order) -> str:
        """The `venue_order_id` under which the adapter knows an order."""
        return str(order.number)

    def placed_as(self, order: Order) -> str:
        """The `client_order_id` under which the adapter knows an order."""
        return order.client_id

    def venue_symbol(self, model: InstrumentSpec, base: str, quote: str) -> str:
        """The venue's name for a new market of the same kind as `model`."""
        return base + model.venue_symbol.removeprefix(model.base).replace(model.quote, quote)

    def place_by_hand(self, account: Account, terms: Terms, client_id: str) -> Order:
        return self.exchange.place(account, terms, client_id, "hand")

    def cancel_by_hand(self, order: Order) -> Order:
        return self.exchange.close(order, Status.CANCELED)

    def commands(self) -> object:
        """An object whose public methods join the control API."""
        return None

    def observe(self, change: Change) -> None:  # noqa: B027
        """Told of every change, whether or not a stream is listening."""

    def events(self, change: Change) -> list[Any]:
        """The stream messages for a change."""
        return []

    def connect(self, line: Line) -> bool:
        """Whether there is a stream at the line's path."""
        return False

    def receive(self, line: Line, message: str) -> None:  # noqa: B027
        """A client has sent a message on its stream."""

    # For the dialects' use.

    def view(self, call: Call) -> View:
        """The caller's account, with any lag that is set for this operation."""
        return self.simulator.view(call.key, call.operation)

    def race(self, call: Call, order: Order) -> Order:
        """Call before cancelling: the order, after any fill that is to get there first."""
        if call.fault and call.meets(Kind.FILL_BEFORE_CANCEL) and order.is_open:
            quantity = min(Decimal(call.fault.quantity or order.remaining), order.remaining)
            price = order.terms.price or self.exchange.markets[order.terms.symbol].price
            return self.exchange.fill(order, quantity, price, is_maker=True)
        return order


def json_reply(payload: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Reply:
    return Reply(
        status, {"content-type": "application/json", **(headers or {})}, orjson.dumps(payload)
    )
