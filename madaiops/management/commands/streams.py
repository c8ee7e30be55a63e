from typing import Any

from madaiops.launcher.roles import Role, stop_on_signals
from madaiops.monitoring.heartbeats import beat
from reconciliation.streams import hold_streams


class Command(Role):
    help = "Run one role: the process that holds each account's stream from its venue."

    def handle(self, **options: Any) -> None:
        hold_streams(stop_on_signals(), lambda: beat.run("streams"))
