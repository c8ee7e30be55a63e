"""What a venue's error replies mean. Each adapter has a table; the first match counts."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from venues.interface import VenueError
from venues.types import Outcome, Result

type Code = int | str | None

CLIENT_ERRORS = frozenset(range(400, 500)) - {408}
REFUSING = CLIENT_ERRORS | {200}  # An error can come inside a success.
ANY_STATUS = range(100, 600)


class ErrorCategory(Enum):
    """What an error tells beyond the fate of its request."""

    BACKEND_TIMEOUT = auto()
    CLOCK_IS_OFF = auto()
    NO_SUCH_ORDER = auto()
    NO_SUCH_SYMBOL = auto()
    WOULD_TRIGGER = auto()
    TOO_MANY_ORDERS = auto()
    TOO_MANY_REQUESTS = auto()
    FIREWALL = auto()
    BANNED = auto()


@dataclass(frozen=True, slots=True)
class ErrorMapping:
    result: Result
    codes: Container[Code] | None = None  # None matches any.
    statuses: Container[int] = REFUSING
    words: str = ""  # In lower case; the message must contain them.
    category: ErrorCategory | None = None


UNLISTED = ErrorMapping(Result.UNKNOWN)


def mapping_for(
    table: Sequence[ErrorMapping], status: int, code: Code, message: str
) -> ErrorMapping:
    for mapping in table:
        if (
            status in mapping.statuses
            and (mapping.codes is None or code in mapping.codes)
            and mapping.words in message.lower()
        ):
            return mapping
    return UNLISTED


class Refused(VenueError):
    """The venue answered with an error."""

    def __init__(
        self,
        reason: str,
        status: int,
        code: Code,
        mapping: ErrorMapping,
        retry_after_seconds: float,
        raw: Any,
        doubts_rules: bool,
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.code = code
        self.category = mapping.category
        self.is_about_symbol = mapping.category is ErrorCategory.NO_SUCH_SYMBOL
        # Inside a 200, only the table can tell a failing server from a refusal.
        is_refusal = status in CLIENT_ERRORS or (status == 200 and mapping is UNLISTED)
        is_clear = is_refusal and code is not None
        timed_out = mapping.category is ErrorCategory.BACKEND_TIMEOUT
        self.outcome = Outcome(
            mapping.result,
            reason,
            retry_after_seconds=retry_after_seconds,
            backend_timeout=timed_out,
            declined=mapping.result is Result.UNKNOWN and is_clear and not timed_out,
            would_trigger=mapping.category is ErrorCategory.WOULD_TRIGGER,
            doubts_rules=doubts_rules or self.is_about_symbol,
            raw=raw,
        )
