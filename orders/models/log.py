from django.db import models

from orders.models.accounts import Account
from orders.models.base import Amount, append_only
from orders.models.orders import Order
from orders.rules.events import Event, Kind, Source


class LogEntry(models.Model):
    """Within an account, ids rise in commit order, so an id is a cursor that misses nothing."""

    account = models.ForeignKey(Account, models.PROTECT, db_index=False, db_constraint=False)
    order = models.ForeignKey(Order, models.PROTECT, related_name="log", db_index=False)
    kind = models.TextField()
    version = models.SmallIntegerField()  # See `rules.versions`.
    source = models.TextField()
    actor = models.TextField(default="")
    data = models.JSONField(default=dict)
    raw = models.JSONField(null=True)
    recorded_at = models.DateTimeField()
    venue_time = models.DateTimeField(null=True)
    verdict = models.TextField()
    # The order after this entry, and whether that is news to a bot.
    state = models.TextField()
    in_doubt = models.BooleanField()
    executed_quantity = Amount()
    news = models.BooleanField()

    class Meta:
        ordering = ["id"]
        triggers = append_only()
        indexes = [
            models.Index(fields=["order", "id"], name="log_by_order"),
            models.Index(fields=["account", "id"], name="log_by_account"),
        ]

    @property
    def event(self) -> Event:
        kind, source = Kind(self.kind), Source(self.source)
        return Event(kind, source, self.data, self.venue_time, self.raw, self.actor)
