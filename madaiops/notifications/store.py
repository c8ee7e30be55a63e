"""The queries that the timer runs every second, and so are written in SQL."""

from datetime import datetime

from madaiops.notifications.models import Channel
from orders.store import statements

_READY = """held_until <= %s AND retry_at <= %s AND EXISTS (
    SELECT FROM notifications_notice WHERE channel_id = notifications_channel.id AND due_at <= %s
)"""


def channels() -> list[Channel]:
    return statements.load(Channel, "true ORDER BY id")


def ready_channels(since: datetime) -> list[Channel]:
    """Those with something to send, which nobody is sending."""
    return statements.load(Channel, f"{_READY} ORDER BY id", *[since] * 3)


def hold_if_ready(channel_id: int, now: datetime, until: datetime) -> bool:
    where = f"id = %s AND {_READY}"
    return (
        statements.update_where(Channel, {"held_until": until}, where, channel_id, *[now] * 3) > 0
    )
