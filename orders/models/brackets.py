from django.db import models
from django.db.models import Q

from orders.models.accounts import Account
from orders.models.base import Amount
from orders.models.strategies import RefersToStrategy
from orders.rules.brackets import Levels
from venues.types import ZERO


class Bracket(models.Model):
    """A standing request for a stop and a target. Change it only under the account's lock."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="brackets", db_index=False)
    name = models.TextField()  # The client order id of its decision. Its exits' ids derive from it.
    origin = models.TextField()  # Of its exits, as in `Order`.
    strategy = models.TextField()
    symbol = models.TextField()
    side = models.TextField()  # Of its exits.
    stop_loss = Amount(null=True)
    take_profit = Amount(null=True)
    # What it covers beyond its own orders' fills: what was held before, less what left otherwise.
    carried = Amount(default=ZERO)
    target_is_held = models.BooleanField(default=False)  # MadaiOps watches the price for it.
    target_was_refused = models.BooleanField(default=False)  # The venue would not let it rest.
    is_behind = models.BooleanField(default=False)  # Its exits are to grow, but not just yet.
    created_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    reason = models.TextField(default="")  # Why it ended.

    class Meta:
        constraints = [RefersToStrategy(name="bracket_strategy")]
        indexes = [
            models.Index(
                fields=["account", "symbol"], name="bracket_live", condition=Q(ended_at=None)
            )
        ]

    @property
    def levels(self) -> Levels:
        return Levels(self.stop_loss, self.take_profit)

    def change(self, **columns: object) -> None:
        if changed := {name: new for name, new in columns.items() if getattr(self, name) != new}:
            self.__dict__.update(changed)
            self.save(update_fields=list(changed))
