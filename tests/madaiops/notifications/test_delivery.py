import logging
from datetime import timedelta
from unittest import mock

import pytest
from django.db import transaction

from madaiops.access.roles import Role
from madaiops.launcher import address
from madaiops.notifications import carrier, channels, delivery, queue
from madaiops.notifications.models import Channel, Notice
from orders.errors import Invalid
from orders.models import AuditEntry
from reconciliation.housekeeping import clock_steps
from reconciliation.incidents import alerts
from reconciliation.incidents.stakes import Stake
from reconciliation.rules.alert_kinds import AlertKind, Severity
from tests.madaiops.notifications.sending import alert, deliver
from tests.support.inbox import SECRET
from tests.support.people import signed_in
from tests.support.world import OPERATOR

REPEAT = queue.REPEAT_AFTER.total_seconds()


def test_an_alert_arrives_once_with_its_stake_advice_and_page(world, inbox, channel):
    raised = alert(world, AlertKind.DUST, stake=Stake("0.5 BTC"))
    deliver(world)
    deliver(world, after=REPEAT)
    assert inbox.titles == [f"{raised.guide.title} (main, warning)"]
    assert f"No stop.\nAt stake: 0.5 BTC.\nNext: {raised.guide.advice}" in inbox.last
    assert inbox.last.endswith(f"/alerts/{raised.pk}/")


def test_a_link_names_the_public_address_or_else_the_consoles_own(settings, monkeypatch, tmp_path):
    monkeypatch.setenv("MADAIOPS_DATA_DIR", str(tmp_path))
    assert address.link("/alerts/") == "http://127.0.0.1:8000/alerts/"
    address.remember("::1", 8123)
    assert address.link("/alerts/") == "http://[::1]:8123/alerts/"
    settings.PUBLIC_URL = "https://ops.example.com"
    assert address.link("/alerts/") == "https://ops.example.com/alerts/"


def test_a_clock_that_is_set_back_holds_up_no_message(world, inbox, channel):
    alert(world)
    world.step_clock(-300)
    clock_steps.carry_on(world.account_id, timedelta(seconds=-300))
    deliver(world)
    (message,) = inbox.messages
    assert "No stop." in message["message"] and "The clock went back" in message["message"]


def test_an_alert_that_is_rolled_back_tells_nobody(world, channel):
    with transaction.atomic():
        alert(world)
        transaction.set_rollback(True)
    assert not Notice.objects.exists()


def test_a_failure_is_retried_with_backoff_and_never_marked_sent(world, inbox, channel):
    inbox.status = 503
    alert(world, AlertKind.DUST)
    deliver(world)
    assert Notice.objects.get().sent_at is None
    warning = "not reaching <b>desk</b>. The service answered with HTTP status 503"
    assert warning in signed_in(Role.VIEWER).get("/alerts/").text

    inbox.status = 200
    deliver(world)
    assert inbox.messages == []
    deliver(world, after=2)
    assert len(inbox.messages) == 1
    assert Notice.objects.get().sent_at
    assert Channel.objects.get().problem == ""


def test_a_worker_that_dies_while_sending_loses_nothing(world, inbox, channel):
    alert(world)
    with mock.patch.object(carrier, "send", side_effect=SystemExit), pytest.raises(SystemExit):
        deliver(world)
    delivery.deliver(channel.pk)
    assert inbox.messages == []  # For all that the next worker knows, the first is still at it.
    deliver(world, after=delivery.HOLD.total_seconds())
    assert len(inbox.messages) == 1


def test_a_critical_alert_is_repeated_until_it_is_acknowledged(world, inbox, channel):
    raised = alert(world)
    deliver(world)
    deliver(world, after=REPEAT - 1)
    assert len(inbox.messages) == 1
    alerts.clear(world.account.alerts.all())  # The stop is still missing.
    deliver(world, after=1)
    assert "Still not acknowledged" in inbox.messages[1]["title"]
    alerts.acknowledge([raised.pk], OPERATOR)
    deliver(world, after=REPEAT)
    assert len(inbox.messages) == 2
    assert not Notice.objects.exclude(due_at=None).exists()


def test_an_outage_that_has_ended_is_not_repeated(world, inbox, channel):
    alert(world, AlertKind.OUTAGE)
    deliver(world)
    alerts.clear(world.account.alerts.all())
    deliver(world, after=REPEAT)
    assert len(inbox.messages) == 1


def test_a_critical_only_channel_hears_when_a_warning_becomes_critical(world, inbox):
    channels.add("pager", inbox.url, True, OPERATOR)
    alert(world, AlertKind.OUTAGE, severity=Severity.WARNING)
    deliver(world)
    assert inbox.messages == []
    alert(world, AlertKind.OUTAGE)
    deliver(world)
    assert [each["type"] for each in inbox.messages] == ["failure"]


def test_a_new_channel_hears_of_critical_alerts_that_wait(world, inbox):
    alert(world), alert(world, AlertKind.DUST)
    channels.add("desk", inbox.url, False, OPERATOR)
    deliver(world)
    assert [each["title"][-9:] for each in inbox.messages] == ["critical)"]


def test_a_storm_comes_in_few_messages_with_the_critical_first(world, inbox, channel):
    for number in range(14):
        alert(world, AlertKind.DUST, str(number), f"Dust {number}.")
    alert(world)
    deliver(world), deliver(world)
    assert [each["title"] for each in inbox.messages] == [
        "MadaiOps: 10 alerts",
        "MadaiOps: 5 alerts",
    ]
    assert inbox.messages[0]["message"].startswith("An exit or a replacement")


def test_a_strangers_text_stays_text(world, inbox):
    channels.add("mail", f"{inbox.url}?format=html", False, OPERATOR)
    alert(world, message="<a href=x>Click</a> @everyone")
    deliver(world)
    assert "&lt;a" in inbox.messages[0]["message"]
    assert "@everyone" not in inbox.messages[0]["message"]


def test_the_url_is_never_stored_shown_or_logged(world, inbox, caplog):
    caplog.set_level(logging.INFO)
    admin, page = signed_in(Role.ADMIN), "/manage/channels/"
    seen = [
        admin.post(page, {"do": "add", "name": "desk", "url": url}, follow=True).text
        for url in (f"nothing://{SECRET}", inbox.url)
    ]
    inbox.status = 404
    admin.post(page, {"do": "test", "channel": Channel.objects.get().pk})
    deliver(world)
    seen += [admin.get(page).text, caplog.text]
    seen += [str(list(model.objects.values())) for model in (Channel, AuditEntry)]
    assert "HTTP status 404" in seen[2]
    assert [each for each in seen if SECRET in each] == []


@pytest.mark.parametrize("url", ["", "words", "https://", "json://a\0b"])
def test_a_url_that_apprise_cannot_use_is_refused(db, url):
    with pytest.raises(Invalid, match="url: Apprise cannot use it"):
        channels.add("desk", url, False, OPERATOR)
