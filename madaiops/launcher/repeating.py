"""Steps that a process runs again and again, whatever fails in between."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from django.db import connection
from kombu.exceptions import OperationalError as BrokerError
from psycopg.errors import LockNotAvailable, QueryCanceled
from redis import RedisError

from madaiops.monitoring.logs import without_secrets
from orders.signals import is_outage
from reconciliation.incidents import alerts
from reconciliation.rules.alert_kinds import AlertKind

logger = logging.getLogger(__name__)

BLIP_SECONDS = 15

type Step = Callable[[], object]


def repeat(step: Step, seconds: float, stop: threading.Event) -> None:
    """Run `step` until stopped. One that fails for longer than a blip raises an alert."""
    failing_since = None
    while not stop.is_set():
        fault, now = attempt(step), time.monotonic()
        failing_since = (failing_since or now) if fault else None
        if fault and failing_since and now - failing_since >= BLIP_SECONDS:
            attempt(partial(_raise_alert, step, fault))
            failing_since = now
        stop.wait(seconds)


def repeat_in_background(step: Step, seconds: float) -> None:
    threading.Thread(target=repeat, args=(step, seconds, threading.Event()), daemon=True).start()


def attempt(step: Step) -> Exception | None:
    """Returns the step's own fault. A server that is down is none, and has its own alarm."""
    try:
        step()
    except Exception as error:
        if not (is_outage(error) or isinstance(error, RedisError | BrokerError)):
            logger.exception("A repeated step failed")
            return error
        logger.warning("A server is unreachable: %s", error)
        if isinstance(error.__cause__, LockNotAvailable | QueryCanceled):
            return error
    finally:
        connection.close()
    return None


def _raise_alert(step: Step, fault: Exception) -> None:
    """`monitoring.parts` clears it once it is no longer renewed."""
    function = step.func if isinstance(step, partial) else step
    name = f"{function.__module__}.{function.__qualname__}"
    cause = without_secrets(f"{type(fault).__name__}: {fault}")[:300]
    alerts.raise_for_all(AlertKind.PART_DOWN, name, f"The step {name} keeps failing. {cause}")
