"""Activities from a list that also has every trade, and so is too long to read again each time."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from venues.types import Activity


class Backlog:
    """`overlap` is how late a record may appear in the list."""

    def __init__(self, overlap: timedelta) -> None:
        self._overlap = overlap
        self._read: tuple[datetime, datetime, dict[str, Activity]] | None = None

    def unread_from(self, since: datetime) -> datetime:
        read = self._read
        return max(since, read[1] - self._overlap) if read and read[0] <= since else since

    def extend(self, since: datetime, until: datetime, found: Iterable[Activity]) -> list[Activity]:
        """Note that the list has been read up to `until`. Returns all from `since` on."""
        known: dict[str, Activity] = {}
        if (read := self._read) and read[0] <= since:
            until, known = max(until, read[1]), read[2]
        known = {each.id: each for each in (*known.values(), *found) if each.time >= since}
        self._read = since, until, known
        return sorted(known.values(), key=lambda each: each.time)
