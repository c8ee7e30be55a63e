"""The alert that stands for as long as a channel keeps failing."""

from madaiops.notifications import store
from reconciliation.incidents import alerts
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.store import standing_causes


def keep_alerts() -> None:
    failing = {str(each.pk): each for each in store.channels() if each.keeps_failing}
    said = standing_causes(AlertKind.CHANNEL_FAILING)
    for cause, channel in failing.items():
        message = f"Messages are not reaching {channel}. {channel.problem}"
        if said.get(cause) != message:
            alerts.raise_for_all(AlertKind.CHANNEL_FAILING, cause, message)
    if mended := said.keys() - failing.keys():
        alerts.clear(Alert.objects.filter(kind=AlertKind.CHANNEL_FAILING, cause__in=mended))
