"""One request with its retries, written without any I/O.

An operation is a generator. It yields steps, and is sent each one's result. The blocking and the
asynchronous client differ only in how they carry out a step.
"""

import logging
import random
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2

from madaiops_client.errors import BY_CODE, OutcomeUnknown, Refused, Unreachable

logger = logging.getLogger("madaiops_client")

REPLY_SECONDS = 10.0
LONGEST_BACKOFF_SECONDS = 2
# These depend on the request alone, so an earlier try of it has fared no better.
_LASTING = ("invalid", "too_large", "conflict", "not_found")


@dataclass(frozen=True)
class Request:
    """Its result is the response, or the error that took its place."""

    options: dict[str, Any]


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class InBackground:
    steps: "Steps[None]"


T = TypeVar("T")
Steps = Generator[Request | Sleep | InBackground, Any, T]


def call(
    method: str,
    path: str,
    retry_seconds: float,
    *,
    trades: bool = False,
    timeout: float = REPLY_SECONDS,
    **options: Any,
) -> Steps[Any]:
    """The reply's JSON."""
    sending = keep_trying(method, path, retry_seconds, trades=trades, timeout=timeout, **options)
    return (yield from sending)[0]


def keep_trying(
    method: str,
    path: str,
    retry_seconds: float,
    *,
    trades: bool = False,
    timeout: float = REPLY_SECONDS,
    **options: Any,
) -> Steps[tuple[Any, bool]]:
    """Every request is safe to repeat, so it is, until one is answered. Returns that reply's JSON,
    and whether an earlier try may have arrived."""
    give_up_at, backoff = time.monotonic() + retry_seconds, 0.05
    may_have_arrived = False
    while True:
        reply = yield Request({"method": method, "url": path, "timeout": timeout, **options})
        answer = _answer(reply)
        if isinstance(answer, dict):
            return answer, may_have_arrived
        if isinstance(answer, Refused):
            raise judged(answer, trades and may_have_arrived)
        may_have_arrived |= not isinstance(reply, httpx2.ConnectError | httpx2.ConnectTimeout)
        if time.monotonic() >= give_up_at:
            raise (OutcomeUnknown if trades else Unreachable)(f"MadaiOps did not answer: {answer}")
        yield Sleep(backoff * random.uniform(0.5, 1))
        if backoff < LONGEST_BACKOFF_SECONDS <= backoff * 2:
            logger.warning("Still trying %s %s: %s", method, path, answer)
        backoff = min(backoff * 2, LONGEST_BACKOFF_SECONDS)


def judged(refused: Refused, may_have_arrived: bool) -> Refused | OutcomeUnknown:
    """An unanswered try may have come first, or may still be on its way."""
    if not may_have_arrived or refused.code in _LASTING:
        return refused
    unknown = OutcomeUnknown(f"one try had no answer, and the next: {refused}")
    unknown.__cause__ = refused
    return unknown


def refusal(error: dict[str, Any]) -> Refused:
    return BY_CODE.get(error["code"], Refused)(error["message"], error["code"], error["field"])


def _answer(reply: httpx2.Response | Exception) -> dict[str, Any] | Refused | str:
    """A result, a refusal, or why this was neither. A proxy's page is no word from MadaiOps."""
    if isinstance(reply, Exception):
        return repr(reply)
    with suppress(ValueError, KeyError, TypeError):
        body = reply.json()
        if reply.is_success and isinstance(body, dict):
            return body
        refused = refusal(body["error"])
        return refused if reply.is_client_error and refused.code != "busy" else str(refused)
    return f"HTTP {reply.status_code}, not in the API's format"
