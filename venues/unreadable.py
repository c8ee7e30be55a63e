"""A row that cannot be read is set aside for a caller who asks for that. Else it fails its list."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from venues.payload import Malformed, decode, evidence, rows, understanding


@dataclass(frozen=True, slots=True)
class Unreadable:
    cause: str
    raw: Any


_set_aside: ContextVar[list[Unreadable] | None] = ContextVar("set_aside", default=None)


@contextmanager
def setting_aside() -> Iterator[list[Unreadable]]:
    """Lists that are read in here may lack rows, so they prove no order absent."""
    kept: list[Unreadable] = []
    with _set_aside.set(kept):
        yield kept


def each[T](listed: Any, parse: Callable[[Any], T | None]) -> list[T]:
    """The rows of a venue's list or stream message. `parse` gives None for one to leave out."""
    parsed = []
    for row in rows(listed):
        try:
            with understanding("A record"):
                parsed.append(parse(row))
        except Malformed as error:
            set_aside(error, row)
    return [one for one in parsed if one is not None]


def in_message[T](message: str | bytes, parse: Callable[[str | bytes], Sequence[T]]) -> Sequence[T]:
    try:
        return parse(message)
    except Malformed as error:
        raw: Any = message
        with suppress(Malformed), understanding("A message"):
            raw = decode(message)
        set_aside(error, raw)
        return []


def set_aside(error: Malformed, raw: Any) -> None:
    if (kept := _set_aside.get()) is None:
        raise error
    kept.append(Unreadable(str(error), evidence(raw)))
