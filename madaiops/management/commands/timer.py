from functools import partial
from typing import Any

from madaiops.launcher.roles import (
    Role,
    count_as_start,
    repeat,
    repeat_in_background,
    stop_on_signals,
)
from madaiops.monitoring.heartbeats import beat
from madaiops.monitoring.watching import keep_watch
from orders.store import statistics
from reconciliation.housekeeping.clock_steps import ClockWatcher
from reconciliation.housekeeping.timer import TICK_SECONDS, do_chores, tick


class Command(Role):
    help = "Run one role: the timer, which finds due work and wakes the workers."

    def handle(self, **options: Any) -> None:
        def step() -> None:
            tick()
            beat.run("timer")

        count_as_start()  # Or the time for which we were not running would count as an outage.
        repeat_in_background(partial(do_chores, ClockWatcher()), seconds=1)
        repeat_in_background(statistics.refresh, seconds=1)
        keep_watch()
        repeat(step, TICK_SECONDS, stop_on_signals())
