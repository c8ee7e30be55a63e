"""What REST adapters share: the clock, the budget, sending once, and classing the outcome.

ccxt only knows the addresses and signs. Its retries, rounding, limiter and errors are not used.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, ClassVar
from urllib.parse import urlsplit

import ccxt
from redis import Redis

from venues import clock, keys
from venues.budget import EVERYTHING, Budget, Costs, Count, Counts, Tier
from venues.capabilities import RateLimit
from venues.dollars import DOLLARS
from venues.interface import BudgetUse, Connection, Throttled, Unsupported, Venue, VenueError
from venues.payload import Malformed, decode, evidence, text, understanding, whole
from venues.refusals import ErrorCategory, ErrorMapping, Refused, mapping_for
from venues.sightings import Sightings
from venues.transport import NoReply, NotSent, Reply, Request, Transport
from venues.types import ExecutionReport, InstrumentSpec, OrderRef, Outcome, Result

PLACE_TIMEOUT_SECONDS = 12  # Outlasts Binance's own 10 s, so that we hear of its time-out.
CANCEL_TIMEOUT_SECONDS = 5
READ_TIMEOUT_SECONDS = 4
MAX_RETRY_AFTER_SECONDS = 3 * 24 * 3600
# How long to stay away when the venue does not say.
DEFAULT_WAIT_SECONDS = {
    ErrorCategory.TOO_MANY_ORDERS: 1,
    ErrorCategory.TOO_MANY_REQUESTS: 5,
    # Its block may last minutes, but cancels wait too, so ask again sooner.
    ErrorCategory.FIREWALL: 30,
    ErrorCategory.BANNED: 120,
}


@dataclass(frozen=True, slots=True)
class Endpoint:
    api: tuple[str, ...]  # ccxt's name for the group of paths.
    method: str
    path: str
    costs: Costs
    tier: Tier = Tier.ROUTINE
    signed: bool = True
    lane: str = EVERYTHING  # What must wait when this endpoint answers "too many requests".
    opens_stream: bool = False  # It changes nothing in the account, whatever its method.


@dataclass(frozen=True, slots=True)
class Command:
    """A request that changes an order. `parse` reads a successful reply."""

    endpoint: Endpoint
    params: Mapping[str, Any]
    parse: Callable[[Any], ExecutionReport | None]


class RestVenue(Venue):
    signer_class: ClassVar[type[ccxt.Exchange]]
    origin: ClassVar[str]
    testnet_origin: ClassVar[str] = ""  # Empty where the venue has none.
    errors: ClassVar[Sequence[ErrorMapping]]
    # In an error's message, in lower case: the symbol may be halted or gone, or have new rules.
    signs_of_new_rules: ClassVar[re.Pattern[str]]
    side_limits: ClassVar[Sequence[RateLimit]] = ()  # Those that trading does not draw on.
    order_costs: ClassVar[Costs]
    cancel_costs: ClassVar[Costs]
    waived_on_success: ClassVar[frozenset[str]] = frozenset()
    takes_private_keys: ClassVar[bool] = False

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        if connection.testnet and not self.testnet_origin:
            raise Unsupported("This venue has no test environment. Practise on the simulator.")
        self._connection = connection
        self._transport = transport
        self._rules = {rules.symbol: rules for rules in connection.rules}
        self._rules_by_venue_symbol = {rules.venue_symbol: rules for rules in connection.rules}
        self._origin = connection.base_url.rstrip("/") or (
            self.testnet_origin if connection.testnet else self.origin
        )
        self.budget_scope = f"{self.capabilities.name}:{urlsplit(self._origin).netloc}"
        self._limits = connection.rate_limits or self.capabilities.rate_limits
        self._budget = Budget(
            redis, self.budget_scope, connection.key, self._limits, self.side_limits
        )
        self.sightings = Sightings(redis, self.budget_scope, connection.key)
        self._blind_spots: list[str] = []
        self._clock = clock.VenueClock()
        self._key_problem = secret = ""
        try:
            secret = keys.usable_secret(connection.key, connection.secret, self.takes_private_keys)
        except keys.Unusable as error:
            self._key_problem = str(error)
        self._signer = self.signer_class({"apiKey": connection.key, "secret": secret})
        self._signer.seconds = lambda: int(self._clock.now().timestamp())  # For ccxt's own stamps.

    # What each adapter fills in.

    @abstractmethod
    def _ask_time(self) -> datetime: ...

    @abstractmethod
    def _placing(self, order: OrderRef) -> Command: ...

    def _placing_oco(self, target: OrderRef, stop: OrderRef) -> Command:
        raise VenueError(f"{self.capabilities.title} has no OCO orders")

    @abstractmethod
    def _cancelling(self, order: OrderRef) -> Command: ...

    @abstractmethod
    def _error_in(self, payload: Any) -> tuple[int | None, str]:
        """The code and message of an error reply. May stumble over any other shape."""

    def _stamp(self, signed_at: datetime) -> Mapping[str, Any]:
        """The parameters that give a signed request its deadline."""
        return {}

    def _origin_of(self, endpoint: Endpoint) -> str:
        return self._origin

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        return {}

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

    # The clock and the budget.

    @property
    def clock_offset(self) -> timedelta:
        return self._clock.offset

    def now(self) -> datetime:
        if not self._clock.is_trusted:
            self.server_time()
        return self._clock.now()

    def server_time(self) -> datetime:
        asked_at = clock.steady()
        told = self._ask_time()
        self._clock.measure(told, asked_at, clock.steady())
        self._budget.set_clock_offset(self._clock.steady_offset_seconds)
        return told

    def _count_left(
        self, headers: Mapping[str, str], prefix: str, name: str, window_seconds: int
    ) -> Counts:
        """A limit's count, from headers that tell what remains of it and when it is reset."""
        with suppress(Malformed), understanding("A header"):
            left, reset = (whole(headers[f"{prefix}-{each}"]) for each in ("remaining", "reset"))
            for limit in self._limits:
                is_it = (limit.name, limit.window_seconds) == (name, window_seconds)
                if is_it and left <= limit.amount and reset > 0:
                    return {(name, window_seconds): Count(limit.amount - max(left, 0), reset)}
        return {}

    def reserve_orders(self, wanted: int) -> int:
        try:
            return self._budget.hold(self.order_costs, Tier.URGENT, wanted) if wanted > 0 else 0
        except Throttled:
            return 0

    def release_orders(self, unused: int) -> None:
        self._budget.settle(
            {name: cost * unused for name, cost in self.order_costs.items()}, {}, {}
        )

    def budget_use(self) -> BudgetUse:
        return self._budget.use()

    # Orders.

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

    # Requests.

    def _read[T](
        self, endpoint: Endpoint, params: Mapping[str, Any], parse: Callable[[Any], T]
    ) -> T:
        return self._parse(endpoint, self._fetch(endpoint, params), parse)

    def _fetch(self, endpoint: Endpoint, params: Mapping[str, Any]) -> Reply:
        """A successful reply, as it came."""
        signed_at = self.now() if endpoint.signed else None
        self._budget.spend(endpoint.costs, endpoint.tier)
        sent_at = clock.steady()
        reply = self._send(endpoint, params, signed_at, READ_TIMEOUT_SECONDS)
        self._budget.settle({}, {}, self._counts_in(endpoint, reply.headers), sent_at)
        if 200 <= reply.status < 300:
            return reply
        error = self._refusal(endpoint, reply)
        if error.category in DEFAULT_WAIT_SECONDS:
            raise Throttled(str(error), error.outcome.retry_after_seconds)
        raise error

    def _followed(self, symbol: str) -> InstrumentSpec:
        if symbol not in self._rules:
            raise VenueError(f"This account does not follow {symbol}")
        return self._rules[symbol]

    def _sight(self, venue_symbol: str) -> None:
        """The stream has told of an order on it."""
        if self._connection.read_only and venue_symbol not in self._rules_by_venue_symbol:
            self.sightings.add(venue_symbol)

    def _sign(
        self, endpoint: Endpoint, params: Mapping[str, Any], signed_at: datetime | None
    ) -> Mapping[str, Any]:
        stamp = self._stamp(signed_at) if signed_at else {}
        return self._signer.sign(endpoint.path, endpoint.api, endpoint.method, {**params, **stamp})

    def _send(
        self,
        endpoint: Endpoint,
        params: Mapping[str, Any],
        signed_at: datetime | None,
        timeout_seconds: float,
    ) -> Reply:
        # Every request passes here, so no caller can write to a watched account.
        if self._connection.read_only and endpoint.method != "GET" and not endpoint.opens_stream:
            raise NotSent("This account is only watched, so nothing is written to the venue")
        if self._key_problem:
            raise NotSent(self._key_problem)
        try:
            signed = self._sign(endpoint, params, signed_at)
        except Exception as error:  # ccxt and its crypto libraries share no base class.
            raise NotSent(f"Cannot sign with this key and secret: {type(error).__name__}") from None
        url = self._origin_of(endpoint) + "/" + signed["url"].split("/", 3)[3]
        body = signed["body"].encode() if signed["body"] else None
        request = Request(endpoint.method, url, signed["headers"] or {}, body, timeout_seconds)
        return self._transport.send(request)

    def _parse[T](self, endpoint: Endpoint, reply: Reply, parse: Callable[[Any], T]) -> T:
        if not 200 <= reply.status < 300:
            raise self._refusal(endpoint, reply)
        with understanding(f"The reply to {endpoint.method} {endpoint.path}"):
            return parse(decode(reply.body) if reply.body else None)

    def _refusal(self, endpoint: Endpoint, reply: Reply) -> Refused:
        """Class an error reply, and do what it asks of us."""
        raw = self._evidence(reply)
        code, message = None, ""
        with suppress(Malformed), understanding("The error"):
            code, message = self._error_in(raw["body"])
        mapping = mapping_for(self.errors, reply.status, code, message)
        wait_seconds = 0.0
        if mapping.category is ErrorCategory.CLOCK_IS_OFF:
            self._clock.distrust()
        elif mapping.category in DEFAULT_WAIT_SECONDS:
            wait_seconds = _retry_after(reply) or DEFAULT_WAIT_SECONDS[mapping.category]
            lanes = {ErrorCategory.TOO_MANY_ORDERS: "orders", ErrorCategory.BANNED: EVERYTHING}
            self._budget.block(lanes.get(mapping.category, endpoint.lane), wait_seconds)
        label = f"HTTP {reply.status}" + ("" if code is None else f", code {code}")
        reason = text(f"{message} ({label})" if message else f"The venue answered {label}")
        doubts_rules = bool(self.signs_of_new_rules.search(message.lower()))
        return Refused(reason, reply.status, code, mapping, wait_seconds, raw, doubts_rules)

    def _evidence(self, reply: Reply) -> dict[str, Any]:
        body: Any = reply.body[:65536].decode(errors="replace")
        # An error page may echo the request. Hiding a very short key would garble the words.
        for secret in (self._connection.key, self._connection.secret):
            if len(secret) >= 12:
                body = body.replace(secret, "[hidden]")
        with suppress(Malformed), understanding("The reply"):
            body = decode(body)
        return {"status": reply.status, "body": evidence(body)}


def _retry_after(reply: Reply) -> float:
    try:
        seconds = float(reply.headers.get("retry-after", ""))
    except ValueError:
        return 0
    return min(seconds, MAX_RETRY_AFTER_SECONDS) if seconds > 0 else 0
