from typing import Self

from django.db import models
from django.utils import timezone

from orders.models import Account
from orders.models.base import Amount
from venues.types import plain


class AnnouncementQuerySet(models.QuerySet["Announcement"]):
    def open(self) -> Self:
        return self.filter(used_at=None, withdrawn_at=None, expires_at__gt=timezone.now())


class Announcement(models.Model):
    """A person's word that a transfer is coming. It explains one change of the balance."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="announcements")
    asset = models.TextField()
    amount = Amount()  # Negative if it leaves.
    expires_at = models.DateTimeField()
    actor = models.TextField()
    note = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)

    objects = AnnouncementQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{plain(abs(self.amount))} {self.asset} {'in' if self.amount > 0 else 'out'}"
