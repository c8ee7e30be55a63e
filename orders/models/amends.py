from django.db import models
from django.db.models import Q
from django.utils import timezone

from orders.models.accounts import Account
from orders.models.base import Amount
from orders.models.orders import Order


class Amend(models.Model):
    class Result(models.TextChoices):
        RUNNING = "running"
        REPLACED = "replaced"
        NOTHING_LEFT = "nothing_left"
        DUST = "dust"
        ABANDONED = "abandoned"
        BRACKET_MOVED = "bracket_moved"  # The bracket replaces its exits by itself.

    account = models.ForeignKey(Account, models.PROTECT, db_index=False)
    idempotency_key = models.TextField()
    order = models.ForeignKey(Order, models.PROTECT, related_name="amends")  # The one it cancels.
    quantity = Amount(null=True)  # As asked: the new total of the chain, or None to keep it.
    price = Amount(null=True)
    stop_price = Amount(null=True)
    stop_loss = Amount(null=True)
    take_profit = Amount(null=True)
    total = Amount()
    actor = models.TextField()
    by_person = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)
    result = models.TextField(choices=Result, default=Result.RUNNING)

    class Meta:
        constraints = [
            models.UniqueConstraint("account", "idempotency_key", name="one_amend_per_key"),
            models.UniqueConstraint(
                "order", name="one_running_amend", condition=Q(result="running")
            ),
        ]
