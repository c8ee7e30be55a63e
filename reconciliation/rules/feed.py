"""An account's feed, derived from timestamps so that a dead process cannot leave it green."""

from datetime import datetime, timedelta
from enum import StrEnum


class Feed(StrEnum):
    LIVE = "live"
    RECONNECTING = "reconnecting"
    VERIFYING = "verifying"
    STALE = "stale"


def feed(
    *,
    unconfirmed_for: timedelta,
    freshness: timedelta,
    stream_is_down: bool,
    verified_at: datetime | None,
    in_question_since: datetime,
) -> Feed:
    if unconfirmed_for > freshness:
        return Feed.STALE
    if stream_is_down:
        return Feed.RECONNECTING
    if verified_at is None or verified_at < in_question_since:
        return Feed.VERIFYING
    return Feed.LIVE
