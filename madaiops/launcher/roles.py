"""What the long-running commands have in common."""

import gc
import logging
import signal
import threading
import warnings
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import connection

from madaiops.launcher.repeating import repeat, repeat_in_background
from madaiops.monitoring.health import postgres_answers
from madaiops.monitoring.logs import log_crashes
from madaiops.monitoring.watching import stand_by
from orders.store.starts import mark_start

__all__ = [
    "Role",
    "count_as_start",
    "repeat",
    "repeat_in_background",
    "settle_in",
    "stop_on_signals",
]

COLLECT_EVERY = 20_000  # Objects. Those of a batch of orders are then gone before a collection.


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread: the handler may have interrupted `stop.wait` while it holds the lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def count_as_start() -> None:
    """An account that is locked must not keep the process from working for the others."""
    locked, done = mark_start(), threading.Event()
    connection.close()

    def try_again() -> None:
        locked.intersection_update(mark_start(locked))
        if not locked:
            done.set()

    if locked:
        threading.Thread(target=repeat, args=(try_again, 0.1, done), daemon=True).start()


def settle_in() -> None:
    """Call once all is imported. The collector then skips those objects, and pauses no order."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(COLLECT_EVERY)


class Role(BaseCommand):
    def execute(self, *args: Any, **options: Any) -> None:
        logging.captureWarnings(True)
        log_crashes()
        # WhiteNoise hands Django an ordinary file, which is fine for files this small.
        warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous")
        # Finds dead connections after a restart, and spares every query a check of its own.
        repeat_in_background(postgres_answers, seconds=1)
        if settings.ROLE == "streams":
            stand_by()
        super().execute(*args, **options)
