"""Waking Celery workers. The work itself is in PostgreSQL, so a lost wake-up only delays it."""

import logging
from enum import Enum
from functools import cache

from celery import current_app
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

logger = logging.getLogger(__name__)

# While one wake-up is queued, more are pointless. If it is lost, the timer's next one goes through.
QUEUED_MARK_MS = 1000


class Job(Enum):
    """A Celery task that takes an account's id, and its queue."""

    SUBMIT = "orders.tasks.submit", "submit"
    ASK = "reconciliation.tasks.ask", "reconcile"
    RECONCILE = "reconciliation.tasks.reconcile", "reconcile"


@cache
def redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1)


def _mark(job: Job, account_id: int) -> str:
    return f"queued:{job.name}:{account_id}"


def wake(job: Job, account_id: int) -> None:
    task, queue = job.value
    try:
        if redis().set(_mark(job, account_id), 1, nx=True, px=QUEUED_MARK_MS):
            current_app.send_task(task, (account_id,), queue=queue)
    except (RedisError, OperationalError) as error:
        logger.warning("Could not wake a worker, the timer will try again: %s", error)


def get_ready() -> None:
    """Have Celery load now what it would load for the first wake-up."""
    with current_app.producer_or_acquire():
        current_app.backend  # noqa: B018


def wake_after_commit(job: Job, account_id: int) -> None:
    transaction.on_commit(lambda: wake(job, account_id), robust=True)


def woke(job: Job, account_id: int) -> None:
    """A task calls this before it looks for work, so that later work wakes another."""
    redis().delete(_mark(job, account_id))
