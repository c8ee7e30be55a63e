"""Which channel hears of what, also when one fails."""

from unittest import mock

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from madaiops.access.roles import Role
from madaiops.notifications import carrier, channels, wording
from madaiops.notifications.models import Channel
from orders.models import Account, AuditEntry
from reconciliation.incidents import alerts
from reconciliation.rules.alert_kinds import AlertKind
from tests.madaiops.dashboard.pages import do
from tests.madaiops.notifications.sending import alert, deliver
from tests.support.inbox import SECRET
from tests.support.people import signed_in
from tests.support.world import OPERATOR


def keep_trying(world):
    for _ in range(6):
        deliver(world, after=16)


def test_a_channel_hears_its_own_accounts_and_what_concerns_all(world, inbox):
    other = Account.objects.create(name="other", venue="binance-spot")
    channels.add("desk", inbox.url, False, OPERATOR, accounts=[other])
    alert(world, message="Of main.")
    alert(world, message="Of other.", account=other)
    alerts.raise_for_all(AlertKind.PART_DOWN, "redis", "Of all.")
    deliver(world)
    assert inbox.titles == ["2 alerts"]
    assert "Of other." in inbox.last and "(all accounts, critical)\nOf all." in inbox.last


def test_a_changed_channel_drops_what_it_no_longer_covers_and_catches_up(world, inbox):
    other, admin = Account.objects.create(name="other", venue="binance-spot"), signed_in(Role.ADMIN)
    do(admin, "/manage/channels/", "add", name="desk", url=inbox.url, accounts=other.pk)
    alert(world, message="Of main."), alert(world, message="Of other.", account=other)
    page = f"/manage/channels/{Channel.objects.get().pk}/"
    assert "escalation minutes: Ensure" in do(admin, page, "save", escalation_minutes=0)
    listed = do(admin, page, "save", accounts=world.account_id, critical_only="on")
    assert "critical alerts, of main" in listed
    deliver(world)
    assert inbox.titles[0].endswith("(main, critical)")
    assert AuditEntry.objects.get(action="channel changed").detail["accounts"] == ["main"]


def test_a_channel_that_keeps_failing_is_told_on_any_other(world, inbox, other_inbox, channel):
    channels.add("manager", other_inbox.url, True, OPERATOR, escalation_minutes=60)
    inbox.status = 403
    alert(world, AlertKind.DUST)
    deliver(world), deliver(world, after=2)
    assert len(world.alerts) == 1
    keep_trying(world)
    assert "not reaching desk. The service answered with HTTP status 403." in other_inbox.last
    assert len(other_inbox.messages) == 1

    inbox.status = 200
    keep_trying(world)
    assert "No stop." in inbox.messages[0]["message"]
    assert world.account.alerts.get(kind=AlertKind.CHANNEL_FAILING).cleared_at


def test_a_fault_of_our_own_raises_the_same_alert_until_the_channel_goes(world, channel, caplog):
    alert(world)
    with mock.patch.object(wording, "of_alerts", side_effect=KeyError(SECRET)):
        keep_trying(world)
    failing = world.account.alerts.filter(kind=AlertKind.CHANNEL_FAILING, cleared_at=None)
    assert "(KeyError)" in failing.get().message
    assert SECRET not in failing.get().message + caplog.text
    channels.remove(channel, OPERATOR)
    deliver(world)
    assert not failing.exists()


@pytest.mark.production
def test_a_stored_channel_keeps_its_meaning_across_the_migration(world, inbox):
    first = [("notifications", "0001_initial")]
    latest = MigrationExecutor(connection).loader.graph.leaf_nodes("notifications")
    connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
    stored = MigrationExecutor(connection).migrate(first).apps.get_model("notifications.Channel")
    service, sealed_url = carrier.seal(inbox.url)
    stored.objects.create(name="pager", service=service, sealed_url=sealed_url, critical_only=True)
    MigrationExecutor(connection).migrate(latest)
    alert(world), alert(world, AlertKind.DUST)
    deliver(world)
    assert [title[-16:] for title in inbox.titles] == ["(main, critical)"]
