"""Alerts about the disk under the embedded PostgreSQL, and the pause that saves its reserve."""

import logging

from django.conf import settings
from django.db import DatabaseError

from madaiops.launcher.reserve import MB, Disk, measure
from orders.audit import SYSTEM
from orders.models import Account, Pause
from orders.risk import pauses
from reconciliation import store
from reconciliation.incidents import alerts
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import AlertKind, Severity

logger = logging.getLogger(__name__)

# Two causes, so that acknowledging the warning does not silence the critical alert.
LOW, FULL = "low", "full"


def check() -> None:
    disk = measure(settings.DATA_DIR)
    _keep_alerts(disk)
    if disk.is_full:
        _pause_accounts()


def _keep_alerts(disk: Disk) -> None:
    causes = store.standing_causes(AlertKind.DISK_SPACE)
    slack = disk.warning_margin // 10  # A disk that hovers at a line is one alert.
    for cause, line in ((LOW, disk.warning_margin), (FULL, 0)):
        if cause in causes and disk.margin > line + slack:
            alerts.clear(Alert.objects.filter(kind=AlertKind.DISK_SPACE, cause=cause))
    where = f"The disk that holds {settings.DATA_DIR}"
    if disk.is_full and FULL not in causes:
        message = f"{where} is full. Every account is paused, and cancels run on the reserve."
        alerts.raise_for_all(AlertKind.DISK_SPACE, FULL, message, Severity.CRITICAL)
    elif 0 <= disk.margin < disk.warning_margin and not causes:
        message = (
            f"{where} has less than {disk.warning_margin // MB:,} MB to go "
            "before every account is paused."
        )
        alerts.raise_for_all(AlertKind.DISK_SPACE, LOW, message, Severity.WARNING)


def _pause_accounts() -> None:
    paused = Pause.objects.filter(lifted_at=None, strategy="").values("account")
    for account in Account.objects.filter(enabled=True).exclude(pk__in=paused):
        try:
            pauses.pause(account, SYSTEM, "the disk is full")
        except DatabaseError as error:  # One account's lock must not spare the others.
            logger.warning("Could not pause %s yet: %s", account, error)
