"""Real processes are frozen, and the channels hear of it without them."""

import pytest

from tests.support.bots import Bot
from tests.support.installation import Installation
from tests.support.shell import Shell
from tests.support.waiting import wait_until

STANDING = "SELECT cause FROM reconciliation_alert WHERE kind = 'part_down' AND cleared_at IS NULL"


@pytest.mark.production
def test_the_channels_hear_of_frozen_parts_and_of_a_kill_meanwhile(
    tmp_path, simulator, inbox, other_inbox
):
    def is_told(*words):
        return all(each in str(inbox.messages) for each in words)

    env = {"MADAIOPS_HEARTBEAT_URL": other_inbox.ping_url}
    with Installation(tmp_path, env=env) as service, Shell(service) as shell:
        shell.python(
            "from madaiops.notifications import channels; from orders.audit import SYSTEM;"
            f"channels.add('phone', {inbox.url!r}, True, SYSTEM)"
        )
        Bot(service, shell, simulator).wait_until_live()
        wait_until(lambda: other_inbox.pings, "a ping")

        frozen = ("timer", "worker-reconcile", "worker-submit", "web")
        for part in frozen:
            service.freeze(part)
        tally = shell.cli("kill").stdout.partition("Its tally: ")[2].split()[0]
        assert tally.startswith(f"{service.url}/kill/")
        wait_until(lambda: is_told(tally), "the kill")
        wait_until(lambda: is_told("timer is dead", "reconcile is", "submit is", "web process is"))
        for part in frozen:
            service.thaw(part)
        wait_until(lambda: not service.sql(STANDING), "the alerts to clear")

        service.freeze("streams")
        wait_until(lambda: is_told("streams process is"))
        service.freeze("redis")
        wait_until(lambda: is_told("Redis does not answer"))
        service.thaw("redis"), service.thaw("streams")
        wait_until(lambda: not service.sql(STANDING), "the alerts to clear")
