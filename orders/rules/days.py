"""The desk's days. One may have 23 or 25 hours."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo


def start_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def end_of(day: date, zone: tzinfo) -> datetime:
    return start_of(day + timedelta(days=1), zone)


def midnights(since: datetime, until: datetime, zone: tzinfo) -> list[datetime]:
    """Those that lie between the two."""
    found = []
    while (since := end_of(since.astimezone(zone).date(), zone)) < until:
        found.append(since)
    return found
