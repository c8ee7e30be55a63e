"""Which alerts are due on which channel, and when."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from madaiops.notifications.models import Channel, Notice
from reconciliation.housekeeping.clock_steps import no_later_than, set_back
from reconciliation.incidents import alerts
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import Life, Severity

REPEAT_AFTER = timedelta(minutes=5)
# A revision that is no worse waits so long after the channel's last message, with any others.
GATHER_FOR = timedelta(minutes=1)


@receiver(alerts.alert_raised)
def tell_every_channel(alert: Alert, is_worse: bool, **kwargs: Any) -> None:
    """In the alert's own transaction. The lock keeps a channel's removal from failing it."""
    for channel in Channel.objects.raw(
        "SELECT * FROM notifications_channel ORDER BY id FOR KEY SHARE"
    ):
        if channel.hears(alert):
            _enqueue(channel, alert, at_once=is_worse)


@receiver(set_back)
def move_back_schedules(**kwargs: Any) -> None:
    """A reminder may come early, which is better than a new alert that comes late."""
    now = timezone.now()
    stamps = ("held_until", "retry_at", "tried_at", "created_at", "read_until")
    no_later_than(Channel.objects.all(), now, *stamps)
    no_later_than(Notice.objects.all(), now, "due_at", "created_at")
    Notice.objects.filter(day__gte=timezone.localdate()).delete()  # It has not ended after all.


def catch_up(channel: Channel) -> None:
    """A new or changed channel hears of the critical alerts that are waiting for someone."""
    for alert in Alert.objects.filter(acknowledged_at=None, severity=Severity.CRITICAL):
        told = channel.notices.filter(alert=alert, is_repeat=True, due_at__isnull=False)
        if wants_repeating(alert) and channel.hears(alert) and not told.exists():
            _enqueue(channel, alert, at_once=True)


def wants_repeating(alert: Alert) -> bool:
    """An outage that has ended need not wake anybody. A stop that was never placed must."""
    over = alert.cleared_at and alert.guide.life == Life.CONDITION
    return alert.severity == Severity.CRITICAL and not alert.acknowledged_at and not over


@transaction.atomic
def _enqueue(channel: Channel, alert: Alert, at_once: bool) -> None:
    now = timezone.now()
    notice, _ = Notice.objects.select_for_update().get_or_create(channel=channel, alert=alert)
    due_at = now
    if not at_once:
        if channel.tried_at:
            due_at = max(now, channel.tried_at + GATHER_FOR)
        due_at = min(due_at, notice.due_at or due_at)
    if minutes := channel.minutes_before(alert):
        due_at = max(due_at, _unanswered_since(notice, alert) + timedelta(minutes=minutes))
    notice.revision, notice.due_at, notice.is_repeat = alert.revision, due_at, False
    notice.save()


def _unanswered_since(notice: Notice, alert: Alert) -> datetime:
    """Only an acknowledgement starts the wait again, so a storm cannot put off its escalation."""
    since = (notice.created_at, timezone.now())
    renewal = alerts.story(alert).filter(action=alerts.RENEWED, at__range=since).last()
    return renewal.at if renewal else notice.created_at
