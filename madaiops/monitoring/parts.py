"""Alerts about Redis and the roles. PostgreSQL holds the alerts, so `outage` tells of that."""

from collections import Counter
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from redis import RedisError

from madaiops.bots.models import Hearing
from madaiops.monitoring import heartbeats
from reconciliation import store
from reconciliation.incidents import alerts
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import AlertKind

BLIP_SECONDS = 15
START_SECONDS = 60  # For a part that has not been seen yet.
RENEW_SECONDS = 3
# Another host may still miss the part, and then goes on renewing the alert.
MENDED_AFTER = timedelta(seconds=10)
STEP_MENDED_AFTER = timedelta(minutes=1)  # Of `launcher.repeating`, whose slowest takes 30 s.
MESSAGES = {
    "redis": "Redis does not answer. Orders and cancels are recorded but wait, and no venue is "
    "being checked.",
    "web": "The web process is dead or frozen. Bots cannot place or cancel, and the console is "
    "down. `madaiops kill` works from a shell.",
    "worker-submit": "worker-submit is dead or frozen. Orders and cancels are recorded, but none "
    "is sent.",
    "worker-reconcile": "worker-reconcile is dead or frozen. No venue is being checked, so new "
    "orders wait.",
    "timer": "The timer is dead or frozen. Checks, retries and the watch over bots have stopped.",
    "streams": "The streams process is dead or frozen. Fills are found only by polling.",
}


def look() -> dict[str, bool]:
    """Which parts work. Without Redis nothing can be said of the roles that beat there."""
    lately = timezone.now() - timedelta(milliseconds=heartbeats.EXPIRY_MS)
    web = Hearing.objects.filter(until__gt=lately).exists()
    try:
        living = heartbeats.living_roles()
    except RedisError:
        return {"web": web, "redis": False}
    return {"web": web, "redis": True, **{role: role in living for role in heartbeats.ROLES}}


class PartsWatch:
    def __init__(self) -> None:
        # Counted in calls of `check`, so that the time for which we were frozen is no outage.
        self._missed: Counter[str] = Counter()
        self._seen: set[str] = set()

    def check(self) -> None:
        """Call once a second."""
        alive = look()
        working = {part for part in alive if alive[part]}
        self._seen |= working
        self._missed = Counter({part: self._missed[part] + 1 for part in alive.keys() - working})
        for part, seconds in self._missed.items():
            overdue = seconds - (BLIP_SECONDS if part in self._seen else START_SECONDS)
            if overdue >= 0 and overdue % RENEW_SECONDS == 0:
                alerts.raise_for_all(AlertKind.PART_DOWN, part, MESSAGES[part])
        _clear_mended(working)


def _clear_mended(working: set[str]) -> None:
    if not store.standing_causes(AlertKind.PART_DOWN):
        return
    now = timezone.now()
    parts = Q(cause__in=working, last_seen_at__lt=now - MENDED_AFTER)
    steps = ~Q(cause__in=MESSAGES) & Q(last_seen_at__lt=now - STEP_MENDED_AFTER)
    alerts.clear(Alert.objects.filter(parts | steps, kind=AlertKind.PART_DOWN))
