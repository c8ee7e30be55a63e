"""Tells the channels when PostgreSQL takes no writes, which no alert can: alerts are rows in it.

`probe` and `tell` run on separate threads, as a frozen server holds a probe until it wakes.
"""

import logging
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import connection
from redis import RedisError

from madaiops.launcher.database import connect_directly
from madaiops.monitoring.heartbeats import client
from madaiops.notifications import carrier, wording
from madaiops.notifications.delivery import HOLD
from madaiops.notifications.queue import REPEAT_AFTER

logger = logging.getLogger(__name__)

PROBE_SECONDS = 3
BLIP_SECONDS = 15
RETRY_SECONDS = 5


class OutageWatch:
    def __init__(self) -> None:
        self._channels: dict[int, str] = {}  # Their sealed URLs, as last read.
        # Counted in calls of `tell`, so that the time for which we were frozen is no outage.
        self._silent_seconds = 0
        self._is_down = False
        self._due: dict[int, float] = {}  # By channel, on the monotonic clock.

    def probe(self) -> None:
        with connect_directly() as database, connection.wrap_database_errors:
            found = database.execute("SELECT id, sealed_url FROM notifications_channel")
            self._channels = dict(found.fetchall())
            # A new file fails on a full disk and on a standby. Committing the table would cost
            # PostgreSQL a tenth more CPU on every order, so the commit is of a message.
            with database.transaction(force_rollback=True):
                database.execute("CREATE TEMPORARY TABLE probe AS SELECT 1")
            database.execute("SELECT pg_logical_emit_message(true, 'madaiops', 'probe')")
        self._silent_seconds = 0

    def tell(self) -> None:
        """Call once a second."""
        self._silent_seconds += 1
        is_down, channels = self._silent_seconds > BLIP_SECONDS, self._channels
        if is_down != self._is_down:
            self._is_down, self._due = is_down, dict.fromkeys(channels, 0)
        due = [pk for pk, at in self._due.items() if at <= time.monotonic() and pk in channels]
        with ThreadPoolExecutor() as threads:  # A channel that hangs must not hold up the others.
            list(threads.map(self._tell_channel, due, [channels[pk] for pk in due]))

    def _tell_channel(self, channel_id: int, sealed_url: str) -> None:
        """Of several timers, the one that sets the key in Redis sends. Without Redis, all do."""
        down, back = (f"madaiops:told:{channel_id}:postgres-{news}" for news in ("down", "back"))
        key, outdated = (down, back) if self._is_down else (back, down)
        wait: float = RETRY_SECONDS
        if _claim(key):
            message = wording.postgres_down if self._is_down else wording.postgres_back
            if problem := carrier.send(sealed_url, message(socket.gethostname())):
                logger.warning("Channel %s was not told about PostgreSQL: %s", channel_id, problem)
                with suppress(RedisError):
                    client().delete(key)
                self._due[channel_id] = time.monotonic() + RETRY_SECONDS
                return
            with suppress(RedisError):
                client().expire(key, REPEAT_AFTER)
                client().delete(outdated)
            wait = REPEAT_AFTER.total_seconds()
        if self._is_down:
            self._due[channel_id] = time.monotonic() + wait
        else:
            del self._due[channel_id]


def _claim(key: str) -> bool:
    try:
        return bool(client().set(key, 1, nx=True, ex=HOLD))
    except RedisError:
        return True
