from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.utils import timezone

from orders.models import AuditEntry
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import AlertKind, Severity

FAILURES_IN_A_BLIP = 4  # With the backoff, the next try comes 26 s after the first.


class Channel(models.Model):
    """One place that messages go to."""

    name = models.TextField()
    service = models.TextField()
    sealed_url = models.TextField()  # The URL holds the service's secret, so it is encrypted.
    critical_only = models.BooleanField(default=False)
    account_ids = models.JSONField(default=list)  # Empty for all, also those that are added later.
    # If set, it gets only the critical alerts that nobody has acknowledged for so long.
    escalation_minutes = models.IntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    read_until = models.DateTimeField(default=timezone.now)  # The audit trail, for bulletins.
    held_until = models.DateTimeField(default=timezone.now)  # By the process that is sending.
    retry_at = models.DateTimeField(default=timezone.now)
    failures = models.IntegerField(default=0)  # In a row.
    problem = models.TextField(default="")
    tried_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(Lower("name"), name="channel_name_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def keeps_failing(self) -> bool:
        return self.failures > FAILURES_IN_A_BLIP

    @property
    def takes_routine_news(self) -> bool:
        """Warnings, and the daily summary, which must not wake anybody at midnight."""
        return not (self.critical_only or self.escalation_minutes)

    def covers(self, account_id: int | None) -> bool:
        """None stands for the whole service."""
        return account_id is None or not self.account_ids or account_id in self.account_ids

    def hears_first(self, account_id: int | None) -> bool:
        return self.covers(account_id) and not self.escalation_minutes

    def hears(self, alert: Alert) -> bool:
        if alert.kind == AlertKind.CHANNEL_FAILING:  # This may be the only one that is left.
            return True
        return (self.takes_routine_news or alert.severity == Severity.CRITICAL) and self.covers(
            None if alert.guide.concerns_all else alert.account_id
        )

    def minutes_before(self, alert: Alert) -> int:
        """How long the alert must go unacknowledged before this channel hears of it."""
        return 0 if alert.kind == AlertKind.CHANNEL_FAILING else self.escalation_minutes or 0

    def due_notices(self) -> QuerySet[Notice]:
        return self.notices.filter(due_at__lte=timezone.now())


class Notice(models.Model):
    """One alert, audit entry or day's summary for one channel, or with none of them a test. An
    alert's reminders and revisions reuse its row."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notices", db_index=False)
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="+", db_index=False)
    entry = models.ForeignKey(
        AuditEntry, models.CASCADE, null=True, related_name="+", db_index=False
    )
    day = models.DateField(null=True)
    revision = models.IntegerField(default=1)  # The alert's latest.
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True)
    is_repeat = models.BooleanField(default=False)  # That revision has been sent.
    sent_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["channel", "alert"], name="one_notice_per_alert"),
            models.UniqueConstraint(fields=["channel", "entry"], name="one_notice_per_entry"),
            models.UniqueConstraint(fields=["channel", "day"], name="one_notice_per_day"),
        ]
        indexes = [
            models.Index(
                fields=["channel", "due_at"], name="notice_due", condition=Q(due_at__isnull=False)
            )
        ]
