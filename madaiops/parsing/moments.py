"""A day or a time in a query. A day runs in the desk's time zone."""

import re
from datetime import date, datetime, timedelta
from typing import Annotated, Any

from django.utils import timezone
from pydantic import PlainValidator, WithJsonSchema

from madaiops.parsing import reading
from orders.errors import Invalid
from orders.rules import days

_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
# In an address, a `+` that is not escaped arrives as a space.
_LOST_PLUS = re.compile(r"(.+[Tt ][0-9]{2}:[0-9:.]+) +([0-9]{2}:?[0-9]{2})")


def day_or_instant(value: Any) -> date | datetime:
    text = str(value).strip()[:100]
    if _DAY.fullmatch(text):
        return reading.instant(f"{date.fromisoformat(text)}T00:00Z").date()
    if not _DAY.match(text):
        raise ValueError("must be a day such as 2027-01-04, or a time such as 2027-01-04T15:30:00Z")
    if parts := _LOST_PLUS.fullmatch(text):
        text = f"{parts[1]}+{parts[2]}"
    return reading.instant(text)


def span(since: date | None, until: date | None) -> tuple[datetime | None, datetime | None]:
    """From the first up to but without the second, so a day as `until` is included."""
    start = _first_moment(since) if since else None
    if start and until and last_moment(until) < start:
        raise Invalid("must not be before since", field="until")
    return start, _just_after(until) if until else None


def last_moment(when: date) -> datetime:
    return when if isinstance(when, datetime) else _just_after(when) - timedelta(microseconds=1)


def _first_moment(when: date) -> datetime:
    zone = timezone.get_default_timezone()
    return when if isinstance(when, datetime) else days.start_of(when, zone)


def _just_after(when: date) -> datetime:
    zone = timezone.get_default_timezone()
    return when if isinstance(when, datetime) else days.end_of(when, zone)


Moment = Annotated[
    date,
    PlainValidator(day_or_instant),
    WithJsonSchema({"type": "string", "examples": ["2027-01-04", "2027-01-04T15:30:00Z"]}),
]
