"""The base of every adapter: placing and cancelling once, classing the outcome, and the stream."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, ClassVar

from redis import Redis

from venues import clock
from venues.budget import Costs, Tier
from venues.calling import CallingVenue
from venues.dollars import DOLLARS
from venues.endpoint import Command, Endpoint
from venues.interface import Connection, Throttled, VenueError
from venues.payload import Malformed, decode, understanding
from venues.refusals import Refused
from venues.sightings import Sightings
from venues.socket_stream import Ping, SocketStream
from venues.transport import NoReply, Reply, Transport
from venues.types import InstrumentSpec, OrderRef, Outcome, Result, StreamNews
from venues.unreadable import each

__all__ = ["Command", "Endpoint", "RestVenue"]

PLACE_TIMEOUT_SECONDS = 12  # Outlasts Binance's own 10 s, so that we hear of its time-out.
CANCEL_TIMEOUT_SECONDS = 5


class RestVenue(CallingVenue):
    order_costs: ClassVar[Costs]
    cancel_costs: ClassVar[Costs]
    waived_on_success: ClassVar[frozenset[str]] = frozenset()
    stream_origins: ClassVar[tuple[str, str]]  # Live, and for testing.

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._rules = {rules.symbol: rules for rules in connection.rules}
        self._rules_by_venue_symbol = {rules.venue_symbol: rules for rules in connection.rules}
        self.sightings = Sightings(redis, self.budget_scope, connection.key)
        self._blind_spots: list[str] = []

    # What each adapter fills in, beside that of `CallingVenue`.

    @abstractmethod
    def _placing(self, order: OrderRef) -> Command: ...

    def _placing_oco(self, target: OrderRef, stop: OrderRef) -> Command:
        raise VenueError(f"{self.capabilities.title} has no OCO orders")

    @abstractmethod
    def _cancelling(self, order: OrderRef) -> Command: ...

    @abstractmethod
    def _reports_in(self, event: Any) -> Sequence[StreamNews]:
        """Of one decoded stream message. A VenueError other than Malformed ends the stream."""

    def _ask_usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        """Of assets that are not dollars."""
        return {}

    # Money.

    def usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        others = [asset for asset in assets if asset not in DOLLARS]
        asked = self._ask_usd_prices(others) if others else {}
        return asked | {asset: Decimal(1) for asset in assets if asset in DOLLARS}

    def blind_spots(self) -> list[str]:
        return self._blind_spots

    # Orders.

    def reserve_orders(self, wanted: int) -> int:
        try:
            return self._budget.hold(self.order_costs, Tier.URGENT, wanted) if wanted > 0 else 0
        except Throttled:
            return 0

    def release_orders(self, unused: int) -> None:
        self._budget.settle(
            {name: cost * unused for name, cost in self.order_costs.items()}, {}, {}
        )

    def place(self, order: OrderRef, signed_at: datetime) -> Outcome:
        return self._execute(
            self._placing, order, signed_at, self.order_costs, PLACE_TIMEOUT_SECONDS
        )

    def place_oco(self, target: OrderRef, stop: OrderRef, signed_at: datetime) -> Outcome:
        build = partial(self._placing_oco, stop=stop)
        held = {name: 2 * cost for name, cost in self.order_costs.items()}
        return self._execute(build, target, signed_at, held, PLACE_TIMEOUT_SECONDS)

    def cancel(self, order: OrderRef) -> Outcome:
        if not order.venue_order_id:
            return Outcome(Result.NOT_EXECUTED, "The venue has not named this order yet")
        held: Costs = {}
        try:
            self._budget.hold(self.cancel_costs, Tier.CANCEL)
            held = self.cancel_costs
        except Throttled as error:
            wait_seconds = error.retry_after_seconds
            return Outcome(Result.NOT_EXECUTED, str(error), retry_after_seconds=wait_seconds)
        except VenueError:
            pass  # A cancel goes even while Redis is down.
        with suppress(VenueError):  # It also goes on the last estimate of the clock.
            self.now()
        signed_at = self._clock.now()
        return self._execute(self._cancelling, order, signed_at, held, CANCEL_TIMEOUT_SECONDS)

    def _execute(
        self,
        build: Callable[[OrderRef], Command],
        order: OrderRef,
        signed_at: datetime,
        held: Costs,
        timeout_seconds: float,
    ) -> Outcome:
        sent_at = clock.steady()
        try:
            command = build(order)
            reply = self._send(command.endpoint, command.params, signed_at, timeout_seconds)
        except NoReply as error:
            self._budget.settle(held, held, {})
            return Outcome(Result.UNKNOWN, str(error))
        except VenueError as error:
            self._budget.settle(held, {}, {})
            return Outcome(Result.NOT_EXECUTED, str(error))
        outcome = self._outcome(command, reply)
        free = {Result.ACCEPTED: self.waived_on_success, Result.UNKNOWN: ()}.get(
            outcome.result, ("orders",)
        )
        spent = {name: cost for name, cost in held.items() if name not in free}
        as_of = outcome.report.time.timestamp() if outcome.report and outcome.report.time else 0
        told = self._counts_in(command.endpoint, reply.headers)
        self._budget.settle(held, spent, told, sent_at, as_of)
        return outcome

    def _outcome(self, command: Command, reply: Reply) -> Outcome:
        try:
            report = self._parse(command.endpoint, reply, command.parse)
        except Refused as error:
            return error.outcome
        except Malformed as error:
            return Outcome(Result.UNKNOWN, str(error), raw=self._evidence(reply))
        raw = report.raw if report else self._evidence(reply)
        return Outcome(Result.ACCEPTED, report=report, raw=raw)

    def _followed(self, symbol: str) -> InstrumentSpec:
        if symbol not in self._rules:
            raise VenueError(f"This account does not follow {symbol}")
        return self._rules[symbol]

    # The stream.

    def parse_event(self, message: str | bytes) -> Sequence[StreamNews]:
        with understanding("A stream event"):
            event = decode(message)
        return [report for reports in each([event], self._reports_in) for report in reports]

    def _logging_in(
        self, path: str, ping: Ping | None = None
    ) -> AbstractContextManager[SocketStream]:
        self._signer.check()
        return SocketStream(self._stream_url(path), self.parse_event, ping).logging_in()

    def _stream_url(self, path: str) -> str:
        if self._connection.base_url:
            return "ws" + self._origin.removeprefix("http") + path
        return self.stream_origins[self._connection.testnet] + path

    def _sight(self, venue_symbol: str) -> None:
        """The stream has told of an order on it."""
        if self._connection.read_only and venue_symbol not in self._rules_by_venue_symbol:
            self.sightings.add(venue_symbol)
