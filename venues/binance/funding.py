"""Which funding of a perpetual fell due last. Pure functions.

The history of rates has the answer, but gets each moment some seconds late, when the balance has
already moved. Until then the running rate of the premium index stands in for the final one.
"""

from datetime import datetime, timedelta
from typing import Any

from venues.payload import amount, from_ms, number, rows
from venues.types import Funding

LONGEST_LAG = timedelta(minutes=5)


def latest(index: Any, history: Any, now: datetime, asset: str) -> Funding | None:
    mark_price, coming = amount(index["markPrice"]), _moment(index["nextFundingTime"])
    listed = {_moment(row["fundingTime"]): row for row in rows(history)}
    past = sorted(moment for moment in listed if moment <= now)
    if unlisted := _unlisted_moment(past, coming, now):
        return Funding(number(index["lastFundingRate"]), unlisted, mark_price, asset)
    if not past:
        return None
    row = listed[past[-1]]
    mark_price = amount(row.get("markPrice") or mark_price)
    return Funding(number(row["fundingRate"]), past[-1], mark_price, asset)


def _unlisted_moment(past: list[datetime], coming: datetime, now: datetime) -> datetime | None:
    if now - LONGEST_LAG < coming <= now:  # The index has not moved on either.
        return None if coming in past else coming
    if len(past) < 2:
        return None
    expected = past[-1] + (past[-1] - past[-2])  # Funding falls on the hour, at even intervals.
    is_on_the_hour = expected.minute == expected.second == 0
    return expected if is_on_the_hour and now - LONGEST_LAG < expected <= now else None


def _moment(value: Any) -> datetime:
    """The history's times are a few milliseconds past the hour."""
    return from_ms(value).replace(microsecond=0)
