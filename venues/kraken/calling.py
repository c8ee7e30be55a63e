"""How Kraken is called: errors inside a 200, nonces in order, deadlines, and a careful budget."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import ccxt
from redis import Redis

from venues import clock
from venues.budget import Budget
from venues.capabilities import RateLimit
from venues.endpoint import Endpoint
from venues.interface import REQUEST_LIFETIME, Connection, Throttled, VenueError
from venues.kraken import endpoints
from venues.kraken.capabilities import KRAKEN, PUBLIC_LIMIT
from venues.kraken.nonces import Turns
from venues.paging import Params
from venues.payload import from_seconds, rows, to_ms
from venues.refusals import Code, Refused
from venues.rest import RestVenue
from venues.transport import NotSent, Reply, Transport

# Kraken wants a deadline 2 s ahead, and tells the time only to the second.
DEADLINE_AHEAD = timedelta(seconds=3)
READ_PATIENCE_SECONDS = 2
CANCEL_PATIENCE_SECONDS = 5
# Lists are read in sets. A caller that came back as soon as one is paid for would never finish.
SEVERAL_LISTS_SECONDS = 13
# Requests with an unknown key get the whole address locked out, other accounts' cancels included.
UNKNOWN_KEY_PAUSE_SECONDS = 30
LIFTED = 1_000_000  # A limit that only the simulator has.

_BASE64 = re.compile(r"([\w+/]{4})*([\w+/]{2}==|[\w+/]{3}=)?", re.ASCII)
_send_by: ContextVar[datetime] = ContextVar("send_by")


class KrakenCalls(RestVenue):
    capabilities = KRAKEN
    signer_class = ccxt.kraken
    origin = "https://api.kraken.com"
    stream_origins = ("wss://ws-auth.kraken.com", "")
    errors = endpoints.ERRORS
    signs_of_new_rules = re.compile(endpoints.SIGNS_OF_NEW_RULES)
    side_limits = (PUBLIC_LIMIT,)

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        if all(each.amount >= LIFTED for each in self._limits):  # The public one is lifted too.
            self._budget = Budget(redis, self.budget_scope, connection.key, self._limits)
        # By the venue's clock: a step of ours must not use up the key's nonces.
        self._turns = Turns(
            redis, self.budget_scope, connection.key, lambda: to_ms(self._clock.now())
        )
        self._unknown_key: tuple[float, str] = 0, ""
        self._told_limits: Sequence[RateLimit] = KRAKEN.rate_limits

    def _ask_time(self) -> datetime:
        return self._read(endpoints.TIME, {}, lambda reply: from_seconds(reply["unixtime"]))

    def _is_error(self, payload: Any) -> bool:
        return bool(_errors_in(payload))

    def _result_in(self, payload: Any) -> Any:
        return payload["result"]

    def _error_in(self, payload: Any) -> tuple[Code, str]:
        errors = _errors_in(payload)
        return errors[0].partition(":")[0], "; ".join(errors)

    def _wait_in(self, reply: Reply) -> float:
        if until := re.search(rb"Throttled: ?(\d{10})\b", reply.body):
            return int(until[1]) - self._clock.now().timestamp()
        return super()._wait_in(reply)

    def _refusal(self, endpoint: Endpoint, reply: Reply) -> Refused:
        refusal = super()._refusal(endpoint, reply)
        if endpoints.UNKNOWN_KEY in str(refusal):
            self._unknown_key = clock.steady() + UNKNOWN_KEY_PAUSE_SECONDS, str(refusal)
        return refusal

    def _fetch(self, endpoint: Endpoint, params: Params) -> Reply:
        paused_until, refusal = self._unknown_key
        if endpoint.signed and refusal and clock.steady() < paused_until:
            raise VenueError(refusal)
        try:
            reply = super()._fetch(endpoint, params)
        except Throttled as error:
            if endpoint in endpoints.LISTS and "cl_ord_id" not in params:
                error.retry_after_seconds += SEVERAL_LISTS_SECONDS
            raise
        if endpoint is endpoints.PAIRS and self._connection.base_url:
            self._told_limits = [_as_simulated(each, reply) for each in KRAKEN.rate_limits]
        return reply

    def _send(
        self,
        endpoint: Endpoint,
        params: Params,
        signed_at: datetime | None,
        timeout_seconds: float,
        *,
        is_write: bool = True,
    ) -> Reply:
        if not (endpoint is endpoints.PLACE and signed_at):
            return super()._send(endpoint, params, signed_at, timeout_seconds, is_write=is_write)
        deadline = signed_at + REQUEST_LIFETIME
        stamp = deadline.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        with _send_by.set(deadline - DEADLINE_AHEAD):
            return super()._send(
                endpoint, {**params, "deadline": stamp}, signed_at, timeout_seconds
            )

    def _in_turn(self, endpoint: Endpoint) -> AbstractContextManager[int]:
        if not endpoint.signed:
            return nullcontext(0)
        if not _BASE64.fullmatch(self._connection.secret):
            raise NotSent("The secret is not base64, as Kraken's private keys are; copy it again")
        if endpoint.changes_nothing:
            return self._turns.take(READ_PATIENCE_SECONDS, is_cancel=False)
        if endpoint is not endpoints.PLACE:
            return self._turns.take(CANCEL_PATIENCE_SECONDS, is_cancel=True)
        left_seconds = (_send_by.get() - self._clock.now()).total_seconds()
        if left_seconds < 0:
            raise NotSent("The order was held up until its deadline was too near")
        return self._turns.take(min(left_seconds, READ_PATIENCE_SECONDS), is_cancel=False)


def _as_simulated(limit: RateLimit, reply: Reply) -> RateLimit:
    """Kraken tells no limits. The simulator does, since its own can be lifted."""
    told = reply.headers.get(f"x-simulator-{limit.name}", "")
    return replace(limit, amount=int(told)) if re.fullmatch(r"[1-9]\d{0,9}", told) else limit


def _errors_in(payload: Any) -> list[str]:
    """Those that begin with W are warnings."""
    return [each for each in rows(payload["error"]) if not each.startswith("W")]
