from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from madaiops.access.models.tokens import Credential
from orders.models import Account, Order
from orders.models.base import Amount
from orders.models.strategies import RefersToStrategy


class Lease(models.Model):
    """Which running instance of a bot trades a strategy."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="leases", db_index=False)
    strategy = models.TextField()
    instance = models.TextField()
    renewed_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    cancel_at = models.DateTimeField(null=True)  # If the bot has asked for that on silence.
    cancel_after = models.DurationField(null=True)
    rivals = models.JSONField(default=dict)  # When each other instance first asked.

    class Meta:
        ordering = ["strategy"]
        constraints = [
            models.UniqueConstraint("account", "strategy", name="lease_unique"),
            RefersToStrategy(name="lease_strategy"),
        ]

    @property
    def is_live(self) -> bool:
        return self.expires_at > timezone.now()


class Hearing(models.Model):
    """One row: until when some web process was listening for heartbeats."""

    until = models.DateTimeField(default=timezone.now)


class Webhook(Credential):
    """An address that turns signals into orders of one strategy."""

    strategy = models.TextField()  # As typed, like that of any decision.

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                "account", Lower("strategy"), name="webhook_unique", condition=Q(revoked_at=None)
            )
        ]

    def __str__(self) -> str:
        return self.strategy


class TakenSignal(models.Model):
    """What a signal said. Its order may differ, since it is fitted to the position."""

    order = models.OneToOneField(Order, models.PROTECT, primary_key=True, related_name="+")
    fired_at = models.DateTimeField()
    change = Amount(null=True)  # What the script traded, with a minus for a sale.
    position = Amount(null=True)  # What it held then.
    terms = models.JSONField()


class RefusedSignal(models.Model):
    webhook = models.ForeignKey(Webhook, models.PROTECT, related_name="refused")
    received_at = models.DateTimeField(default=timezone.now)
    cause = models.TextField()
    body = models.TextField()  # Its beginning.

    class Meta:
        ordering = ["-id"]
