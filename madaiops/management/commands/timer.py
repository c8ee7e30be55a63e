from typing import Any

from madaiops.launcher.roles import Role, repeat, stop_on_signals
from madaiops.monitoring.heartbeats import beat
from reconciliation.timer import TICK_SECONDS, tick


class Command(Role):
    help = "Run one role: the timer, which finds due work and wakes the workers."

    def handle(self, **options: Any) -> None:
        def step() -> None:
            tick()
            beat.run("timer")

        repeat(step, TICK_SECONDS, stop_on_signals())
