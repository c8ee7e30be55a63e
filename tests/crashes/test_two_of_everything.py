import subprocess
from contextlib import ExitStack

from django.utils import timezone

from madaiops.launcher.ports import free_port
from madaiops.management.commands.up import is_healthy, role_commands
from tests.crashes.load import Load
from tests.support.installation import ROLES
from tests.support.waiting import wait_until

UNANSWERED = """
    SELECT 1 FROM orders_order WHERE attempt_open AND attempted_at < %s AND account_id =
        (SELECT max(id) FROM orders_account)
"""


def test_two_of_every_process_double_nothing_also_when_half_freeze_and_wake(
    service, trader, tmp_path
):
    port = free_port()
    with ExitStack() as stack:
        for name, arguments in role_commands(port).items():
            log = stack.enter_context((tmp_path / name).open("w"))
            twin = subprocess.Popen([*service.command, *arguments], env=service.env, stderr=log)
            stack.callback(twin.wait)
            stack.callback(twin.kill)
        second_url = f"http://127.0.0.1:{port}"
        wait_until(lambda: is_healthy(second_url), "the second web process", 120)
        wait_until(lambda: (tmp_path / "worker-submit").read_text(), "the second worker")
        trader.fault("cut_after", times=10)
        trader.fault("delay_reply", on=["place", "cancel"], times="always", seconds=0.2)

        with Load(trader, [service.url, second_url], patience_seconds=1) as load:
            load.wait_for_trading(orders=60)
            for role in ROLES:
                service.freeze(role)
            try:
                frozen_at = timezone.now()
                load.wait_for_trading()
                wait_until(lambda: not service.sql(UNANSWERED, frozen_at), "the twins to step in")
            finally:
                for role in ROLES:
                    service.thaw(role)
            load.wait_for_trading(orders=20)

        load.audit()
        assert load.statuses[201] and load.statuses[200]
        wait_until(lambda: trader.venue.status(trader.key)["streams"] == 1, "a single stream")
