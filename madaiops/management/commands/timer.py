from typing import Any

from django.db import connection

from madaiops.launcher import statistics
from madaiops.launcher.roles import Role, repeat, repeat_in_background, stop_on_signals
from madaiops.monitoring.heartbeats import beat
from orders.gate import mark_start
from reconciliation.timer import TICK_SECONDS, do_chores, tick


class Command(Role):
    help = "Run one role: the timer, which finds due work and wakes the workers."

    def handle(self, **options: Any) -> None:
        def step() -> None:
            tick()
            beat.run("timer")

        mark_start()  # Or the time for which we were not running would count as an outage.
        connection.close()
        repeat_in_background(do_chores, seconds=1)
        repeat_in_background(statistics.refresh, seconds=1)
        repeat(step, TICK_SECONDS, stop_on_signals())
