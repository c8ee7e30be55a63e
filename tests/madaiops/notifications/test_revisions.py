"""An alert that grows or recurs, and one that nobody answers."""

from decimal import Decimal
from unittest import mock

import pytest

from madaiops.notifications import carrier, channels, queue
from reconciliation.incidents import alerts
from reconciliation.incidents.stakes import Stake
from reconciliation.rules.alert_kinds import AlertKind, Severity
from tests.madaiops.notifications.sending import alert, deliver
from tests.support.world import OPERATOR

GATHER = queue.GATHER_FOR.total_seconds()


def lose(world, what, usd):
    stake = Stake(what, Decimal(usd))
    return alert(world, AlertKind.BALANCE_MISMATCH, message=f"{what} is missing.", stake=stake)


@pytest.fixture
def further(world, other_inbox):
    channels.add("manager", other_inbox.url, False, OPERATOR, escalation_minutes=10)
    return other_inbox


def test_the_worst_is_told_at_once_and_leads_what_follows(world, inbox, channel):
    first = lose(world, "5 USDT", 5)
    deliver(world)
    alerts.acknowledge([first.pk], OPERATOR)
    lose(world, "9 BTC", 450_000)
    deliver(world)
    assert inbox.titles[1].startswith("Update: A balance")
    assert inbox.last.startswith("New: 9 BTC is missing.\nAt stake: 9 BTC.")

    lose(world, "1 USDT", 1)
    deliver(world, after=GATHER - 1)
    assert len(inbox.messages) == 2
    deliver(world, after=1)
    assert inbox.last.startswith("9 BTC is missing.\nNew: 1 USDT is missing.\nAt stake: 9 BTC.")


def test_a_storm_of_repeats_is_a_message_a_minute_and_its_last_is_not_lost(world, inbox, channel):
    for number in range(15):
        for cause in "ab":
            alert(world, AlertKind.DUST, cause, f"Dust {number}.")
        deliver(world, after=10)
    assert len(inbox.messages) == 3
    deliver(world, after=GATHER)
    assert inbox.last.count("New: Dust 14.") == 2


@pytest.mark.parametrize(("usd", "wait"), [(900, 0), (1, GATHER)], ids=["worse", "no worse"])
def test_a_revision_that_comes_while_sending_is_sent_too(world, inbox, channel, usd, wait):
    def send(*arguments):
        lose(world, "More", usd)
        return ""

    lose(world, "5 USDT", 5)
    world.jump(1)
    with mock.patch.object(carrier, "send", send):
        deliver(world)
    deliver(world)
    assert len(inbox.messages) == (not wait)
    deliver(world, after=wait)
    assert "New: More is missing." in inbox.last


def test_a_critical_alert_escalates_however_often_it_recurs(world, further):
    alert(world, AlertKind.DUST)
    for _ in range(9):
        alert(world)
        deliver(world, after=60)
    assert further.messages == []
    deliver(world, after=60)
    (title,) = further.titles
    assert title.startswith("Escalated, as nobody has acknowledged: An exit")


def test_an_acknowledgement_stops_the_escalation_and_a_recurrence_waits_anew(world, further):
    raised = alert(world)
    deliver(world, after=500)
    alerts.acknowledge([raised.pk], OPERATOR)
    alert(world)
    deliver(world, after=599)
    assert further.messages == []
    alerts.acknowledge([raised.pk], OPERATOR)
    deliver(world, after=1)
    assert further.messages == []
    alert(world)
    deliver(world, after=600)
    assert len(further.messages) == 1


def test_the_wait_starts_when_a_warning_turns_critical(world, further):
    alert(world, AlertKind.OUTAGE, severity=Severity.WARNING)
    world.jump(3600)
    alert(world, AlertKind.OUTAGE)
    deliver(world, after=599)
    assert further.messages == []
    deliver(world, after=1)
    assert len(further.messages) == 1
