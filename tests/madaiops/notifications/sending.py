"""The timer's and the workers' part in sending, for tests in a `world`."""

from django.utils import timezone

from madaiops.notifications import bulletins, delivery, failing, store
from reconciliation.incidents import alerts
from reconciliation.rules.alert_kinds import AlertKind


def alert(world, kind=AlertKind.UNPLACED, cause="1", message="No stop.", account=None, **more):
    return alerts.raise_alert(account or world.account, kind, cause, message, **more)


def deliver(world, after=0):
    world.jump(after)
    bulletins.collect()
    failing.keep_alerts()
    for ready in store.ready_channels(timezone.now()):
        delivery.deliver(ready.pk)
