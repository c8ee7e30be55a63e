"""Each background role proves that it works by renewing a key that soon expires."""

import time
from contextlib import suppress
from functools import cache
from typing import Any

import redis
from django.conf import settings

from madaiops.celery import THREADS_BY_QUEUE, app

ROLES = [*(f"worker-{queue}" for queue in THREADS_BY_QUEUE), "timer", "streams"]
EXPIRY_MS = 5000
STARTED = time.monotonic()


@cache
def client() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1)


def key(role: str) -> str:
    return f"madaiops:alive:{role}"


@app.task(name="madaiops.beat")
def beat(role: str) -> None:
    with suppress(redis.RedisError):  # The health check reports Redis itself.
        client().set(key(role), 1, px=EXPIRY_MS)


def living_roles() -> set[str]:
    """Beats from before this process started may be an earlier run's, and do not count."""
    uptime_ms = (time.monotonic() - STARTED) * 1000
    pipeline = client().pipeline(transaction=False)
    for role in ROLES:
        pipeline.pttl(key(role))
    remaining_ms: list[Any] = pipeline.execute()
    return {
        role
        for role, left in zip(ROLES, remaining_ms, strict=True)
        if left > 0 and EXPIRY_MS - left < uptime_ms
    }
