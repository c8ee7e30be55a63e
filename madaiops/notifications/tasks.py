from contextlib import suppress
from typing import Any

from celery import shared_task
from django.dispatch import receiver
from django.utils import timezone
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from madaiops.notifications import delivery, store, summaries
from reconciliation.housekeeping.timer import every_second


@shared_task
def deliver(channel_id: int) -> None:
    delivery.deliver(channel_id)


@receiver(every_second)
def queue_summaries(**kwargs: Any) -> None:
    summaries.collect()


@receiver(every_second)
def wake_workers(**kwargs: Any) -> None:
    for channel in store.ready_channels(timezone.now()):
        # The timer sends what a broken Redis leaves waiting, and raises the alert about it.
        with suppress(BrokerError, RedisError):
            deliver.apply_async([channel.pk], queue="reconcile")
