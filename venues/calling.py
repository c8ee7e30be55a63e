"""Calling a venue over HTTP: the clock, the budget, sending once, and classing an error.

ccxt only knows the addresses and signs. Its retries, rounding, limiter and errors are not used.
"""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import datetime, timedelta
from typing import Any, ClassVar
from urllib.parse import urlsplit

import ccxt
from redis import Redis

from venues import clock, paging
from venues.budget import EVERYTHING, Budget, Count, Counts
from venues.capabilities import RateLimit
from venues.endpoint import Endpoint
from venues.interface import BudgetUse, Connection, Throttled, Unsupported, Venue
from venues.paging import Params, Turn
from venues.payload import Malformed, decode, evidence, rows, text, understanding, whole
from venues.refusals import Code, ErrorCategory, ErrorMapping, Refused, mapping_for
from venues.signing import Signer
from venues.transport import NotSent, Reply, Request, Transport

READ_TIMEOUT_SECONDS = 4
LONGEST_PAUSE_SECONDS = 2
MAX_RETRY_AFTER_SECONDS = 3 * 24 * 3600
# How long to stay away when the venue does not say.
DEFAULT_WAIT_SECONDS = {
    ErrorCategory.TOO_MANY_ORDERS: 1,
    ErrorCategory.TOO_MANY_REQUESTS: 5,
    # Its block may last minutes, but cancels wait too, so ask again sooner.
    ErrorCategory.FIREWALL: 30,
    ErrorCategory.BANNED: 120,
}


class CallingVenue(Venue):
    signer_class: ClassVar[type[ccxt.Exchange]]
    origin: ClassVar[str]
    testnet_origin: ClassVar[str] = ""  # Empty where the venue has none.
    errors: ClassVar[Sequence[ErrorMapping]]
    # In an error's message, in lower case: the symbol may be halted or gone, or have new rules.
    signs_of_new_rules: ClassVar[re.Pattern[str]]
    side_limits: ClassVar[Sequence[RateLimit]] = ()  # Those that trading does not draw on.
    takes_private_keys: ClassVar[bool] = False

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        if connection.testnet and not self.testnet_origin:
            raise Unsupported("This venue has no test environment. Practise on the simulator.")
        self._connection = connection
        self._transport = transport
        self._origin = connection.base_url.rstrip("/") or (
            self.testnet_origin if connection.testnet else self.origin
        )
        self.budget_scope = f"{self.capabilities.name}:{urlsplit(self._origin).netloc}"
        self._limits = connection.rate_limits or self.capabilities.rate_limits
        self._budget = Budget(
            redis, self.budget_scope, connection.key, self._limits, self.side_limits
        )
        self._clock = clock.VenueClock()
        self._signer = Signer(
            self.signer_class,
            connection,
            takes_private_keys=self.takes_private_keys,
            needs_passphrase=self.capabilities.needs_passphrase,
        )

    # What each adapter fills in.

    @abstractmethod
    def _ask_time(self) -> datetime: ...

    @abstractmethod
    def _error_in(self, payload: Any) -> tuple[Code, str]:
        """The code and message of an error reply. May stumble over any other shape."""

    def _is_error(self, payload: Any) -> bool:
        """Whether a reply that HTTP calls a success is an error all the same."""
        return False

    def _result_in(self, payload: Any) -> Any:
        """What a successful reply has inside its envelope."""
        return payload

    def _stamp(self, signed_at: datetime) -> Params:
        """The parameters that give a signed request its deadline."""
        return {}

    def _headers(self, endpoint: Endpoint, signed_at: datetime | None) -> Mapping[str, str | None]:
        """Beside ccxt's. A None takes one of those away."""
        return {}

    def _in_turn(self, endpoint: Endpoint) -> AbstractContextManager[int]:
        """Gives a request its nonce, and is held until the reply. Entering may raise NotSent."""
        return nullcontext(0)

    def _origin_of(self, endpoint: Endpoint) -> str:
        return self._origin

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        return {}

    def _wait_in(self, reply: Reply) -> float:
        """The seconds for which a refusal tells us to stay away. May stumble if it does not."""
        return float(reply.headers["retry-after"])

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

    def budget_use(self) -> BudgetUse:
        return self._budget.use()

    # Reads.

    def _read[T](self, endpoint: Endpoint, params: Params, parse: Callable[[Any], T]) -> T:
        reply = self._fetch(endpoint, params)
        with _waits_as_throttled():
            return self._parse(endpoint, reply, parse)

    def _one[T](self, endpoint: Endpoint, params: Params, parse: Callable[[Any], T]) -> T | None:
        """None only if the venue says that there is no such order."""
        try:
            return self._read(endpoint, params, parse)
        except Refused as error:
            if error.category is ErrorCategory.NO_SUCH_ORDER:
                return None
            raise

    def _pages(
        self, endpoint: Endpoint, params: Params, turn: Turn, rows_in: Callable[[Any], Any] = rows
    ) -> Iterator[list[Any]]:
        def read(asked: Params) -> Any:
            return self._read(endpoint, asked, lambda reply: reply)

        return paging.pages(read, params, turn, rows_in)

    def _fetch(self, endpoint: Endpoint, params: Params) -> Reply:
        """A reply that HTTP calls a success, as it came."""
        if endpoint.signed:
            self.now()
        self._pay_for(endpoint)
        signed_at = self._clock.now() if endpoint.signed else None
        sent_at = clock.steady()
        is_write = endpoint.method != "GET" and not endpoint.changes_nothing
        reply = self._send(endpoint, params, signed_at, READ_TIMEOUT_SECONDS, is_write=is_write)
        self._budget.settle({}, {}, self._counts_in(endpoint, reply.headers), sent_at)
        if 200 <= reply.status < 300:
            return reply
        with _waits_as_throttled():
            raise self._refusal(endpoint, reply)

    def _pay_for(self, endpoint: Endpoint) -> None:
        try:
            self._budget.spend(endpoint.costs, endpoint.tier)
        except Throttled as error:
            if not endpoint.waits or error.retry_after_seconds > LONGEST_PAUSE_SECONDS:
                raise
            clock.pause(error.retry_after_seconds)
            self._budget.spend(endpoint.costs, endpoint.tier)

    # One request and its reply.

    def _send(
        self,
        endpoint: Endpoint,
        params: Params,
        signed_at: datetime | None,
        timeout_seconds: float,
        *,
        is_write: bool = True,
    ) -> Reply:
        # Every request passes here, so no caller can write to a watched account.
        if self._connection.read_only and is_write:
            raise NotSent("This account is only watched, so nothing is written to the venue")
        params = {**params, **self._stamp(signed_at)} if signed_at else params
        with self._in_turn(endpoint) as nonce:
            signed = self._signer.sign(endpoint, params, signed_at or self._clock.now(), nonce)
            url = self._origin_of(endpoint) + "/" + signed["url"].split("/", 3)[3]
            body = signed["body"].encode() if signed["body"] else None
            headers = {**(signed["headers"] or {}), **self._headers(endpoint, signed_at)}
            kept = {header: value for header, value in headers.items() if value is not None}
            return self._transport.send(Request(endpoint.method, url, kept, body, timeout_seconds))

    def _parse[T](self, endpoint: Endpoint, reply: Reply, parse: Callable[[Any], T]) -> T:
        if 200 <= reply.status < 300:
            what = f"The reply to {endpoint.method} {endpoint.path}"
            with understanding(what):
                payload = decode(reply.body) if reply.body else None
            try:
                with understanding(what):
                    if not self._is_error(payload):
                        return parse(self._result_in(payload))
            except Malformed as error:
                error.raw = self._evidence(reply)
                raise
        raise self._refusal(endpoint, reply)

    def _refusal(self, endpoint: Endpoint, reply: Reply) -> Refused:
        """Class an error reply, and do what it asks of us."""
        raw = self._evidence(reply)
        code: Code = None
        message = ""
        with suppress(Malformed), understanding("The error"):
            code, message = self._error_in(decode(reply.body))
        mapping = mapping_for(self.errors, reply.status, code, message)
        wait_seconds = 0.0
        if mapping.category is ErrorCategory.CLOCK_IS_OFF:
            self._clock.distrust()
        elif mapping.category in DEFAULT_WAIT_SECONDS:
            wait_seconds = DEFAULT_WAIT_SECONDS[mapping.category]
            with suppress(Malformed), understanding("A header"):
                if (told := self._wait_in(reply)) > 0:
                    wait_seconds = min(told, MAX_RETRY_AFTER_SECONDS)
            lanes = {ErrorCategory.TOO_MANY_ORDERS: "orders", ErrorCategory.BANNED: EVERYTHING}
            self._budget.block(lanes.get(mapping.category, endpoint.lane), wait_seconds)
        label = f"HTTP {reply.status}" + ("" if code is None else f", code {code}")
        words = f"{message} ({label})" if message else f"The venue answered {label}"
        reason = text(self._hidden(words))
        doubts_rules = bool(self.signs_of_new_rules.search(message.lower()))
        return Refused(reason, reply.status, code, mapping, wait_seconds, raw, doubts_rules)

    def _evidence(self, reply: Reply) -> dict[str, Any]:
        body: Any = self._hidden(reply.body[:65536].decode(errors="replace"))
        with suppress(Malformed), understanding("The reply"):
            body = decode(body)
        return {"status": reply.status, "body": evidence(body)}

    def _hidden(self, words: str) -> str:
        """An error page may echo the request. Hiding a very short key would garble the words."""
        keys = (self._connection.key, self._connection.secret)
        secrets = [*(each for each in keys if len(each) >= 12), self._connection.passphrase]
        for secret in filter(None, secrets):
            words = words.replace(secret, "[hidden]").replace(json.dumps(secret)[1:-1], "[hidden]")
        return words


@contextmanager
def _waits_as_throttled() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.category in DEFAULT_WAIT_SECONDS:
            raise Throttled(str(error), error.outcome.retry_after_seconds) from None
        raise
