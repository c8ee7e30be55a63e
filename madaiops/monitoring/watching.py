"""The watch over what the service itself stands on. It needs neither Redis nor a worker.

The timer keeps it. The streams process stands in while no timer is known to work.
"""

import threading
from collections.abc import Callable
from datetime import timedelta
from functools import partial, wraps

from django.conf import settings
from django.utils import timezone
from redis import RedisError

from madaiops.launcher.repeating import attempt, repeat_in_background
from madaiops.monitoring import disk, heartbeats
from madaiops.monitoring.outside import PING_SECONDS, OutsideHeartbeat
from madaiops.monitoring.parts import PartsWatch
from madaiops.notifications import bulletins, delivery, failing, store
from madaiops.notifications.outage import PROBE_SECONDS, OutageWatch

WORKERS_TURN = timedelta(seconds=5)


def keep_watch() -> None:
    outage = OutageWatch()
    repeat_in_background(outage.probe, seconds=PROBE_SECONDS)
    repeat_in_background(outage.tell, seconds=1)
    if settings.EMBEDDED_POSTGRES:
        repeat_in_background(disk.check, seconds=1)
    repeat_in_background(OutsideHeartbeat().beat, seconds=PING_SECONDS)
    for step in (PartsWatch().check, bulletins.collect, failing.keep_alerts, send_overdue):
        repeat_in_background(step, seconds=1)


def stand_by() -> None:
    # Also beside a timer: it must have seen the timer work, and see it come back.
    repeat_in_background(PartsWatch().check, seconds=1)
    for step in (bulletins.collect, send_overdue):
        repeat_in_background(_without_a_timer(step), seconds=1)


def send_overdue() -> None:
    """What no worker has taken, whatever the cause. A channel that hangs holds up no other."""
    for channel in store.ready_channels(timezone.now() - WORKERS_TURN):
        sending = partial(delivery.deliver, channel.pk)
        threading.Thread(target=attempt, args=[sending], daemon=True).start()


def _without_a_timer(step: Callable[[], None]) -> Callable[[], None]:
    @wraps(step)
    def stand_in() -> None:
        try:
            has_timer = "timer" in heartbeats.living_roles()
        except RedisError:
            has_timer = False
        if not has_timer:
            step()

    return stand_in
