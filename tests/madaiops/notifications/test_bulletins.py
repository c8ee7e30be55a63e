from datetime import timedelta

import pytest
from django.utils import timezone

from madaiops.notifications import bulletins, channels
from orders import audit
from orders.audit import SYSTEM, Actor
from orders.entry import kills
from orders.models import Account, AuditEntry
from orders.risk import pauses
from reconciliation.incidents import resuming
from tests.madaiops.notifications.sending import alert, deliver
from tests.support.cost import statements
from tests.support.world import OPERATOR

APPROVER = Actor("approver", is_person=True)


@pytest.fixture
def other(world):
    return Account.objects.create(name="other", venue="binance-spot")


def test_a_critical_only_channel_follows_a_pause_to_its_approval(world, inbox):
    channels.add("pager", inbox.url, True, OPERATOR)
    pauses.pause(world.account, OPERATOR, "News at noon")
    deliver(world)
    assert "Reason: News at noon" in inbox.last
    world.run_until(lambda: all(each.met for each in resuming.checklist(world.account)))
    for decide in (resuming.decline, resuming.approve):
        asked = resuming.request(world.account, OPERATOR, "It is over")
        deliver(world)
        assert inbox.last.endswith("/resume/main/")
        decide(asked, APPROVER)
        deliver(world)
    assert [title.removesuffix(" (main)") for title in inbox.titles] == [
        *("Paused", "Approval wanted", "Resume declined", "Approval wanted", "Resume approved")
    ]


def test_pausing_or_killing_everything_is_one_message(world, other, inbox, channel):
    world.working("buy", "0.01", "49000")
    pauses.pause(None, OPERATOR)
    deliver(world)
    entry = kills.kill(None, OPERATOR, "A runaway bot")
    for _ in range(3):
        deliver(world, after=100)
    assert inbox.titles == ["Paused (all accounts)", "Kill (all accounts)"]
    assert "Reason: A runaway bot\nCancels so far: 0 confirmed" in inbox.last
    assert inbox.last.endswith(f"/kill/{entry.pk}/")


def test_acts_that_come_together_are_each_told(world, other, inbox, channel):
    pauses.pause(other, OPERATOR)
    kills.kill(world.account, OPERATOR, strategy="Trend", keep_stops=True)
    deliver(world)
    assert inbox.titles == ["2 events"]
    assert "paused other." in inbox.last
    assert "killed strategy Trend on main. Positions stay, and so do their stops." in inbox.last


def test_who_hears(world, other, inbox, other_inbox):
    pauses.pause(other, OPERATOR, "Before there was a channel")
    world.jump(1)
    channels.add("desk", inbox.url, False, OPERATOR, accounts=[other])
    channels.add("manager", other_inbox.url, False, OPERATOR, escalation_minutes=5)
    pauses.pause(world.account, OPERATOR)
    pauses.pause(other, SYSTEM, "Its alert tells of it")
    audit.record(SYSTEM, bulletins.MONEY_LEFT, other, description="A withdrawal.", at_stake="9 BTC")
    deliver(world)
    assert (inbox.titles, other_inbox.titles) == (["Money left unannounced (other)"], [])
    assert inbox.last.startswith("A withdrawal.\nAt stake: 9 BTC.\nNext: ")


def test_a_withdrawal_that_nobody_announced_is_told_with_its_value(world, inbox, channel):
    world.venue.withdraw("USDT", "2500")
    world.run(10)
    deliver(world)
    assert inbox.titles == ["Money left unannounced (main)"]
    assert "At stake: 2500 USDT" in inbox.last


def test_neither_a_late_commit_nor_a_long_stop_loses_one(world, inbox, channel):
    deliver(world, after=600)
    earlier = timezone.now() - timedelta(seconds=30)
    AuditEntry.objects.create(at=earlier, actor="a", action="paused", account=world.account)
    deliver(world)
    pauses.pause(world.account, OPERATOR)
    deliver(world, after=86_400)
    assert inbox.titles == ["Paused (main)"] * 2


def test_a_storm_of_alerts_does_not_keep_a_kill_waiting(world, inbox, channel):
    kills.kill(None, OPERATOR)
    for number in range(3):
        alert(world, cause=str(number))
        deliver(world, after=1)
    assert "Kill (all accounts)" in inbox.titles


def test_a_channel_adds_nothing_to_the_work_of_a_kill(world, inbox):
    alone = statements(lambda: kills.kill(None, OPERATOR, "One"))
    channels.add("desk", inbox.url, False, OPERATOR)
    assert statements(lambda: kills.kill(None, OPERATOR, "Two")) == alone
