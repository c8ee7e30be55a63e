"""The alert that stands for as long as a channel keeps failing."""

from madaiops.notifications.models import Channel
from reconciliation.incidents import alerts
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import AlertKind


def keep_alerts() -> None:
    failing = {str(each.pk): each for each in Channel.objects.all() if each.keeps_failing}
    standing = Alert.objects.filter(kind=AlertKind.CHANNEL_FAILING, cleared_at=None)
    said = dict(standing.values_list("cause", "message"))
    for cause, channel in failing.items():
        message = f"Messages are not reaching {channel}. {channel.problem}"
        if said.get(cause) != message:
            alerts.raise_for_all(AlertKind.CHANNEL_FAILING, cause, message)
    if mended := said.keys() - failing.keys():
        alerts.clear(standing.filter(cause__in=mended))
