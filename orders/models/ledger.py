from datetime import UTC, datetime

from django.db import models
from django.db.models import Q

from orders.models.accounts import Account
from orders.models.base import Amount, append_only
from orders.models.money import Adjustment, Fill

END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)


class LedgerLine(models.Model):
    """What entries are summed by, and the sums. `rules.postings` has their meaning."""

    account = models.ForeignKey(
        Account, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    strategy = models.TextField()
    symbol = models.TextField()
    kind = models.TextField()
    asset = models.TextField()
    amount = Amount()
    cost = Amount()
    realized = Amount()
    realized_value = Amount()

    class Meta:
        abstract = True


class LedgerEntry(LedgerLine):
    """One asset's part of a fill or an adjustment. An account's ids rise as they are committed."""

    time = models.DateTimeField()  # On the venue's clock, where the venue has a record of it.
    value = Amount(null=True)
    slippage = Amount(null=True)
    fill = models.ForeignKey(
        Fill, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False
    )
    adjustment = models.ForeignKey(
        Adjustment, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False
    )

    class Meta:
        triggers = append_only()
        indexes = [
            models.Index(fields=["account", "id"], name="entry_by_account"),
            models.Index(fields=["account", "time", "id"], name="entry_by_time"),
        ]


class LedgerTotal(LedgerLine):
    """The sums of one line's entries from before `until`, so that no reading need add them up."""

    until = models.DateTimeField()
    value = Amount()
    slippage = Amount()
    unvalued = models.BigIntegerField()  # How many of them have no value.
    unmeasured = models.BigIntegerField()  # And how many no slippage.
    last_entry_id = models.BigIntegerField()  # Of the account, when this was last added to.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["account", "strategy", "symbol", "kind", "asset", "until"],
                name="total_unique",
            )
        ]
        indexes = [
            models.Index(fields=["account"], name="total_of_all", condition=Q(until=END_OF_TIME))
        ]


class Price(models.Model):
    """An asset's or a position's price in the account's currency, from `at` until the next."""

    account = models.ForeignKey(
        Account, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    asset = models.TextField()
    price = Amount()
    at = models.DateTimeField()  # On the venue's clock, as is the next.
    confirmed_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "asset", "at"], name="price_unique")
        ]
