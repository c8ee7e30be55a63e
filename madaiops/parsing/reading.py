"""Reading what bots send. A number never passes through a float, and nothing is guessed."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from decimal import ROUND_DOWN, Decimal
from typing import Annotated, Any
from urllib.parse import parse_qsl

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
)

from orders.errors import Invalid
from orders.rules.names import clean_name
from orders.rules.terms import MOST_DECIMALS, MOST_WHOLE_DIGITS, check_size
from venues import types
from venues.decimals import MOST_DIGITS, OUT_OF_RANGE, bounded

LARGEST_INTEGER = 2**63 - 1
DEEPEST_NESTING = 20
# Possessive, or text that nearly matches would take quadratic time.
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?", re.ASCII)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]')
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}
_EXAMPLE_TIME = "2027-01-04T15:30:00Z"
_PLAINER = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "model_type": "must be a JSON object",
    "model_attributes_type": "must be a JSON object",
}


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


def parse_json(body: bytes) -> dict[str, Any]:
    try:
        text = body.decode(json.detect_encoding(body))
        _check_nesting(text)
        data = json.loads(
            text,
            parse_int=lambda digits: int(digits) if len(digits) <= MOST_DIGITS else Decimal(digits),
            parse_float=Decimal,
            parse_constant=Decimal,
            object_pairs_hook=_without_repeats,
        )
    except ArithmeticError:
        raise Invalid(f"has a number that {OUT_OF_RANGE}", field="body") from None
    except ValueError as error:
        raise Invalid(f"is not valid JSON: {error}", field="body") from None
    if not isinstance(data, dict):
        raise Invalid("must be a JSON object", field="body")
    for name, value in data.items():
        _check_numbers(name, value)
    return data


def _check_nesting(text: str) -> None:
    depth = 0
    for token in _STRING_OR_BRACKET.findall(text):
        depth += _NESTING.get(token, 0)
        if depth > DEEPEST_NESTING:
            raise Invalid(f"is nested too deeply: at most {DEEPEST_NESTING} levels", field="body")


def _check_numbers(field: str, value: Any) -> None:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _check_numbers(field, each)
    elif isinstance(value, Decimal):
        try:
            bounded(value)
        except ValueError as error:
            raise Invalid(str(error), field=field[:40]) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise Invalid("is given twice", field=name[:40])
    return data


def parse_query(query: str, known: Collection[str]) -> dict[str, str]:
    """A mistyped filter must not pass for no filter."""
    pairs = parse_qsl(query, keep_blank_values=True)
    for name, _ in pairs:
        if name not in known:
            takes = ", ".join(sorted(known)) or "none"
            cause = f"is not a known query parameter; this address takes {takes}"
            raise Invalid(cause, field=name[:40] or "query")
    return _without_repeats(pairs)


def validate[M: BaseModel](model: type[M], data: dict[str, Any]) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise invalid(error.errors()) from None


def invalid(errors: Sequence[Mapping[str, Any]]) -> Invalid:
    """Pydantic's first few complaints as one refusal."""
    (field, cause), *others = [_complaint(error) for error in errors[:5]]
    return Invalid("; ".join([cause, *(f"{f}: {c}" for f, c in others)]), field=field)


def _complaint(error: Mapping[str, Any]) -> tuple[str, str]:
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return str((error["loc"] or ["body"])[-1])[:40], _PLAINER.get(error["type"], cause)


def amount(value: Any, any_decimals: bool = False) -> Decimal:
    """`any_decimals` is for one that is going to be rounded."""
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        try:
            value = Decimal(value)
        except ArithmeticError:
            raise ValueError(OUT_OF_RANGE) from None
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        raise ValueError(f"{str(value)[:40]!r} is not a number such as 1234.5")
    number = Decimal(value)
    if any_decimals and number.is_finite() and number.adjusted() < MOST_WHOLE_DIGITS:
        number = number.quantize(Decimal(1).scaleb(-MOST_DECIMALS), ROUND_DOWN) or number
    try:
        check_size("", number)
    except Invalid as refusal:
        raise ValueError(str(refusal)) from None
    return Decimal(types.plain(bounded(value)))


def position(value: Any, any_decimals: bool = False) -> Decimal:
    """An amount that may be zero, or negative for a short position."""
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if isinstance(value, bool) or not _NUMBER.fullmatch(text):
        raise ValueError(f"{text[:40]!r} is not a number such as -1234.5")
    if not re.search("[1-9]", text.lower().partition("e")[0]):
        return types.ZERO
    size = amount(text.removeprefix("-"), any_decimals)
    return size.copy_negate() if text.startswith("-") else size


def instant(value: Any) -> datetime:
    try:
        time = datetime.fromisoformat(value.strip().upper())
    except AttributeError, ValueError:
        raise ValueError(f"must be an RFC 3339 time, such as {_EXAMPLE_TIME}") from None
    if time.tzinfo is None:
        raise ValueError(f"has no time zone; add Z or an offset, as in {_EXAMPLE_TIME}")
    if not 1970 <= time.year < 3000:
        raise ValueError("must be in the years 1970 to 2999")
    return time.astimezone(UTC)


def _name(value: str) -> str:
    try:
        return clean_name(value, "")
    except Invalid as refusal:
        raise ValueError(str(refusal)) from None


def comma_separated(text: str) -> list[str]:
    return text.replace(",", " ").split()


def lower(value: Any) -> Any:
    return re.sub("[ -]", "_", value.strip().lower()) if isinstance(value, str) else value


def upper(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


def in_range(value: Any) -> Any:
    """For a number that Pydantic reads from text."""
    if isinstance(value, str):
        bounded(value)
    return value


def _whole(value: Any) -> Any:
    if isinstance(value, bool) or (isinstance(value, Decimal) and value.adjusted() > 19):
        raise ValueError("must be a whole number")
    return in_range(value)


Amount = Annotated[
    Decimal,
    PlainValidator(lambda value: amount(value)),
    WithJsonSchema({"type": ["string", "number"], "examples": ["0.5"]}),
]
# For a model whose field `round` comes before them. Floats have more decimals than any venue takes.
RoundableAmount = Annotated[
    Decimal,
    PlainValidator(lambda value, info: amount(value, info.data.get("round", False))),
    WithJsonSchema({"type": ["string", "number"], "examples": ["0.5"]}),
]
RoundablePosition = Annotated[
    Decimal,
    PlainValidator(lambda value, info: position(value, info.data.get("round", False))),
    WithJsonSchema({"type": ["string", "number"], "examples": ["-0.5"]}),
]
Instant = Annotated[
    datetime, PlainValidator(instant), WithJsonSchema({"type": "string", "format": "date-time"})
]
Name = Annotated[str, AfterValidator(_name)]
Whole = Annotated[int, Field(ge=0, le=LARGEST_INTEGER), BeforeValidator(_whole)]
Side = Annotated[types.Side, BeforeValidator(lower)]
OrderType = Annotated[types.OrderType, BeforeValidator(lower)]
TimeInForce = Annotated[types.TimeInForce, BeforeValidator(upper)]
