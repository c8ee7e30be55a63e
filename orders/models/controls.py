"""Stopping an account, and telling of it, must work while its row is locked. So those tables name
it with no constraint in the database, whose check would wait for the lock."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orders.models.accounts import Account
from orders.models.base import Amount, append_only
from orders.models.strategies import RefersToStrategy


class Pause(models.Model):
    """Pausing everything makes one of these per account, so it is lifted account by account."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="pauses", db_constraint=False)
    strategy = models.TextField(default="")  # Empty for the whole account.
    everything = models.BooleanField(default=False)
    refuses_stops = models.BooleanField(default=False)  # That of a kill which took them too.
    actor = models.TextField()
    by_person = models.BooleanField()
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    lifted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [RefersToStrategy(name="pause_strategy")]
        indexes = [
            models.Index(fields=["account"], name="pause_active", condition=Q(lifted_at=None))
        ]


class Limits(models.Model):
    """Pre-trade limits of an account or one of its strategies. None or empty is "no limit"."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="limits", db_index=False)
    strategy = models.TextField(default="")  # Empty for the whole account.
    max_order_value = Amount(null=True)  # In the symbol's quote asset.
    max_position = models.JSONField(default=dict)  # Quantity by symbol, long or short.
    max_position_value = Amount(null=True)  # Of each symbol, in its quote asset.
    max_daily_loss = Amount(null=True)  # In the account's currency.
    loss_reached_until = models.DateTimeField(null=True)  # The end of the day on which it was.
    max_open_orders = models.IntegerField(null=True)
    max_orders_per_10s = models.IntegerField(null=True)
    max_identical_per_10s = models.IntegerField(null=True)
    collar_percent = Amount(null=True)  # How far a price may reach through the market.
    max_distance_percent = Amount(null=True)  # How far it may lie from the market, either way.
    allowed_symbols = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint("account", "strategy", name="limits_unique"),
            RefersToStrategy(name="limits_strategy"),
        ]

    @property
    def is_at_its_loss_limit(self) -> bool:
        return bool(self.loss_reached_until and timezone.now() < self.loss_reached_until)


class AuditEntry(models.Model):
    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.TextField()
    action = models.TextField()
    account = models.ForeignKey(
        Account, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False
    )
    subject = models.TextField(default="")
    detail = models.JSONField(default=dict)

    class Meta:
        triggers = append_only()
        indexes = [
            models.Index(fields=[column, "at"], name=f"audit_by_{column}")
            for column in ("account", "actor", "action")
        ]


class Kill(models.Model):
    """One account's part of a kill. The audit entry says who asked, and for which strategy."""

    entry = models.ForeignKey(AuditEntry, models.PROTECT, related_name="+")
    account = models.ForeignKey(
        Account, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    by_person = models.BooleanField()
    keeps_stops = models.BooleanField(default=False)
    reached_at = models.DateTimeField(null=True)  # When its cancels were asked for.
    order_ids = models.JSONField(default=list)

    class Meta:
        indexes = [
            models.Index(fields=["account"], name="kill_unreached", condition=Q(reached_at=None))
        ]
