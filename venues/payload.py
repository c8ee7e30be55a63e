"""Reading a venue's JSON strictly, and keeping it as evidence."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from venues.decimals import bounded
from venues.interface import VenueError

MAX_TEXT_LENGTH = 500
MAX_EVIDENCE_VALUES = 200
MAX_EVIDENCE_DEPTH = 6
MAX_NAME_LENGTH = 128
LARGEST_WHOLE = 2**63 - 1
LAST_YEAR = 2999

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_SECRET_FIELDS = frozenset({"apikey", "signature", "secret", "listenkey", "passphrase", "token"})
_SIGNATURE = re.compile(r"(signature\W{1,3})[\w%+/=]{16,}", re.IGNORECASE)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal)


class Malformed(VenueError):
    """The venue answered, but not with what its documents describe."""

    raw: Any = None  # The reply as evidence, if it was whole JSON and so no accident on the way.


@contextmanager
def understanding(what: str) -> Iterator[None]:
    """Turns any stumble over a payload's shape into Malformed."""
    try:
        yield
    except KeyError as error:
        raise Malformed(f"{what} lacks or does not know {text(error)}") from None
    except (
        ArithmeticError,
        AttributeError,
        IndexError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise Malformed(f"{what} is malformed: {text(error)}") from None


def decode(body: str | bytes) -> Any:
    return _DECODER.decode(body if isinstance(body, str) else body.decode())


def rows(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError("a list was expected")
    return value


def number(value: Any) -> Decimal:
    if type(value) not in (str, int, Decimal):
        raise TypeError("a number was expected")
    result = bounded(value)
    if not result.is_finite() or abs(result.adjusted()) > 30:
        raise ValueError("a number is out of range")
    return result


def amount(value: Any) -> Decimal:
    """A number that cannot be negative."""
    if (result := number(value)) < 0:
        raise ValueError("an amount is negative")
    return result


def whole(value: Any) -> int:
    """A code, a count or the like."""
    if abs(result := int(number(value))) > LARGEST_WHOLE:
        raise ValueError("a whole number is out of range")
    return result


def name(value: Any) -> str:
    """An id, an asset or the like."""
    if type(value) not in (str, int):
        raise TypeError("an id was expected")
    result = str(value)
    if not 0 < len(result) <= MAX_NAME_LENGTH or not result.isprintable():
        raise ValueError("an id is empty, too long or unprintable")
    return result


def optional[T](parse: Callable[[Any], T], value: Any) -> T | None:
    """For a price or a time that a venue leaves out, leaves empty or sets to zero."""
    return None if value in (None, "", 0, "0") else parse(value) or None


def renamed(row: Any, fields: Mapping[str, str]) -> dict[str, Any]:
    """A stream's row under the names that REST uses, so that one parser serves both."""
    return {field: row[short] for short, field in fields.items() if short in row}


def from_seconds(value: Any) -> datetime:
    return _in_range(_EPOCH + timedelta(microseconds=whole(number(value) * 1_000_000)))


def from_ms(value: Any) -> datetime:
    return _in_range(_EPOCH + whole(value) * _MILLISECOND)


def from_iso(value: Any) -> datetime:
    """A time without a zone is in UTC."""
    moment = datetime.fromisoformat(value)
    return _in_range(moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC))


def _in_range(moment: datetime) -> datetime:
    if moment.year > LAST_YEAR:
        raise ValueError("a time is out of range")
    return moment


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def text(value: object) -> str:
    """A venue's words, short and fit for the database."""
    words = str(value)
    if len(words) > 24:
        words = _SIGNATURE.sub(r"\1[hidden]", words[: 2 * MAX_TEXT_LENGTH])[:MAX_TEXT_LENGTH]
    return words if words.isprintable() else _UNSTORABLE.sub("\ufffd", words)


def evidence(payload: Any) -> Any:
    """A bounded copy in plain JSON types, without secrets."""
    room = MAX_EVIDENCE_VALUES

    def copy(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 1
        if type(value) is str:
            return text(value)
        if value is None or (isinstance(value, int) and abs(value) <= LARGEST_WHOLE):
            return value
        if not isinstance(value, (dict, list)):
            return text(value)
        if depth == MAX_EVIDENCE_DEPTH:
            return "..."
        if isinstance(value, list):
            return [copy(item, depth + 1) for item in value if room > 0]
        return {
            text(key): copy(item, depth + 1)
            for key, item in value.items()
            if room > 0 and key.lower() not in _SECRET_FIELDS
        }

    return copy(payload, 0)
