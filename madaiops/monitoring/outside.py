"""The heartbeat to an outside monitor, which raises its own alarm when the pings stop."""

import logging
from datetime import timedelta

import urllib3
from django.conf import settings
from django.utils import timezone

from madaiops.monitoring import parts
from madaiops.notifications.models import Channel, Notice
from reconciliation.incidents import alerts
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import AlertKind

logger = logging.getLogger(__name__)

PING_SECONDS = 30
TIMEOUT_SECONDS = 10
FAILURES_IN_A_BLIP = 2
LONGEST_WAIT = timedelta(minutes=2)  # Of a message for a channel that works.


class OutsideHeartbeat:
    def __init__(self) -> None:
        self._failures = 0

    def beat(self) -> None:
        problem = ""
        if settings.HEARTBEAT_URL:
            if reason := _reason_for_silence():
                logger.warning("The outside monitor is not pinged: %s", reason)
                return
            problem = _ping(settings.HEARTBEAT_URL)
        self._failures = self._failures + 1 if problem else 0
        if not problem:
            alerts.clear(Alert.objects.filter(kind=AlertKind.MONITOR_UNREACHED))
        elif self._failures > FAILURES_IN_A_BLIP:
            alerts.raise_for_all(AlertKind.MONITOR_UNREACHED, "", problem)


def _reason_for_silence() -> str:
    """A ping says that the service works, and that it could tell someone if it did not."""
    if dead := [part for part, alive in parts.look().items() if not alive]:
        return f"{', '.join(dead)} down"
    working = [each for each in Channel.objects.all() if not each.keeps_failing]
    if not working:
        return "there is no notification channel that works"
    if Notice.objects.filter(channel__in=working, due_at__lt=timezone.now() - LONGEST_WAIT):
        return "messages are not being sent"
    return ""


def _ping(url: str) -> str:
    """What went wrong, if anything. The URL is a secret, and urllib3's own words quote it."""
    try:
        reply = urllib3.request(
            "GET", url, retries=False, timeout=TIMEOUT_SECONDS, preload_content=False
        )
    except urllib3.exceptions.HTTPError as error:
        return f"The monitor could not be reached ({type(error).__name__})."
    reply.close()
    if 200 <= reply.status < 300:
        return ""
    return f"The monitor answered the heartbeat with HTTP status {reply.status}."
