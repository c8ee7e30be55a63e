from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from orders.models import Account


class Credential(models.Model):
    """A random secret for one account. Only its hash is kept, so it can be shown only once."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="%(class)ss")
    digest = models.TextField(unique=True)
    ending = models.TextField()  # The last characters, to recognise it by.
    created_by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Token(Credential):
    """Lets a bot trade and read one account."""

    name = models.TextField()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                "account", Lower("name"), name="token_name_unique", condition=Q(revoked_at=None)
            )
        ]

    def __str__(self) -> str:
        return self.name
