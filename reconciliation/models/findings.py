from decimal import Decimal
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orders.models import Account, Order
from orders.models.base import Amount, amounts_from_json, append_only
from orders.models.strategies import RefersToStrategy
from reconciliation.rules.alert_guides import GUIDES
from reconciliation.rules.alert_kinds import AlertKind, Guide


class Alert(models.Model):
    """Raised, acknowledged and cleared are separate. None of them resumes trading."""

    # With a constraint, an alert about a locked account would wait for the lock.
    account = models.ForeignKey(Account, models.PROTECT, related_name="alerts", db_constraint=False)
    kind = models.TextField()
    cause = models.TextField()  # Repeats of one cause are one alert.
    severity = models.TextField()
    message = models.TextField()  # With `at_stake`: the worst that is known.
    at_stake = models.TextField(default="")
    stake_usd = Amount(null=True)
    latest = models.TextField(db_default="", default="")  # What is new, if that is not the worst.
    revision = models.IntegerField(db_default=1, default=1)  # Each needs its own acknowledgement.
    renewed_at = models.DateTimeField(null=True)
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="alerts")
    count = models.IntegerField(default=1)
    raised_at = models.DateTimeField()
    last_seen_at = models.DateTimeField()
    acknowledged_by = models.TextField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    note = models.TextField(default="")
    cleared_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "account", "kind", "cause", name="one_alert_per_cause", condition=Q(cleared_at=None)
            )
        ]
        indexes = [
            models.Index(
                fields=["account"], name="alert_unacknowledged", condition=Q(acknowledged_at=None)
            )
        ]

    @property
    def guide(self) -> Guide:
        return GUIDES[AlertKind(self.kind)]

    @property
    def scope(self) -> str:
        return "all accounts" if self.guide.concerns_all else self.account.name

    def __str__(self) -> str:
        return f"alert {self.pk}"


class FindingQuerySet(models.QuerySet["Finding"]):
    def unresolved_breaks(self) -> Self:
        return self.filter(kind=Finding.Kind.BREAK, resolved_at=None)


class Finding(models.Model):
    """A difference between us and the venue, with both sides as they were."""

    class Kind(models.TextChoices):
        SETTLING = "settling"  # REST was only quicker than the stream.
        HEALED = "healed"
        EXPLAINED = "explained"
        UNEXPLAINED = "unexplained"  # Booked with no pause: a gain, or a small loss.
        UNREADABLE = "unreadable"
        BREAK = "break"

    account = models.ForeignKey(Account, models.PROTECT, related_name="findings", db_index=False)
    kind = models.TextField(choices=Kind)
    cause = models.TextField()  # For a break, an `AlertKind`.
    key = models.TextField(default="")  # A break is raised once per key.
    summary = models.TextField()
    at_stake = models.TextField(default="")
    stake_usd = Amount(null=True)
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="findings")
    ours = models.JSONField(default=dict)  # Text by name; for balances, by asset.
    theirs = models.JSONField(default=dict)
    found_at = models.DateTimeField(default=timezone.now)
    venue_time = models.DateTimeField(null=True)
    expected_on_stream = models.BooleanField(default=False)  # The stream looked healthy.
    alert = models.ForeignKey(Alert, models.PROTECT, null=True, related_name="breaks")
    resolved_at = models.DateTimeField(null=True)  # Of the resolution that stands.
    # By asset: what was booked on the balances' word alone, and has had no record since.
    suspense = models.JSONField(null=True)
    warn_at = models.DateTimeField(null=True)  # If there is still no record by then.

    objects = FindingQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint("account", "key", name="found_once", condition=~Q(key=""))
        ]
        indexes = [
            models.Index(fields=["account", "kind", "found_at"], name="finding_by_time"),
            models.Index(
                fields=["account"],
                name="break_unresolved",
                condition=Q(kind="break", resolved_at=None),
            ),
            models.Index(
                fields=["account", "found_at"],
                name="finding_in_suspense",
                condition=Q(suspense__isnull=False),
            ),
            models.Index(
                fields=["warn_at"], name="finding_to_warn_of", condition=Q(warn_at__isnull=False)
            ),
            models.Index(
                fields=["found_at"], name="finding_owed", condition=Q(expected_on_stream=True)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def awaited(self) -> dict[str, Decimal]:
        return amounts_from_json(self.suspense or {})


class Resolution(models.Model):
    """What someone decided about a break. It is never edited: a later entry reverses it."""

    class Verdict(models.TextChoices):
        MANUAL_TRADE = "manual_trade", "Manual trade"
        TRANSFER = "transfer"
        LIQUIDATION = "liquidation"
        OTHER = "other"
        ASSIGNED = "assigned", "Assigned to a strategy"
        SETTLED = "settled", "No longer in doubt"
        RECORDED = "recorded", "Explained by a late record"
        REVERSED = "reversed"

    finding = models.ForeignKey(Finding, models.PROTECT, related_name="resolutions")
    verdict = models.TextField(choices=Verdict)
    strategy = models.TextField(default="")
    previous_strategy = models.TextField(default="")
    note = models.TextField(default="")
    actor = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        triggers = append_only()


class ResumeRequest(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        APPROVED = "approved"
        DECLINED = "declined"
        VOID = "void"

    account = models.ForeignKey(Account, models.PROTECT, related_name="resume_requests")
    strategy = models.TextField(default="")  # Empty for the whole account.
    last_pause_id = models.BigIntegerField()  # It covers no later pause.
    requested_by = models.TextField()
    reason = models.TextField()
    requested_at = models.DateTimeField(default=timezone.now)
    state = models.TextField(choices=State, default=State.OPEN)
    decided_by = models.TextField(default="")
    decided_at = models.DateTimeField(null=True)
    decision_note = models.TextField(default="")
    self_approved = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "account", "strategy", name="one_open_request", condition=Q(state="open")
            ),
            RefersToStrategy(name="resume_request_strategy"),
        ]
