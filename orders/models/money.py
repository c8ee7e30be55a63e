from datetime import datetime
from decimal import Decimal

from django.db import models
from django.utils import timezone

from orders.models.accounts import Account
from orders.models.base import Amount, amounts_from_json, append_only
from orders.models.orders import Order
from orders.models.strategies import RefersToStrategy
from orders.rules.average_cost import AverageCostPosition
from orders.rules.events import Source
from orders.rules.postings import Trade, cost_of
from venues.types import ZERO, plain


class Fill(models.Model):
    """A bust is a second row with the signs turned, which names the fill that it reverses."""

    account = models.ForeignKey(Account, models.PROTECT, db_index=False, db_constraint=False)
    order = models.ForeignKey(Order, models.PROTECT, related_name="fills", db_index=False)
    trade_id = models.TextField()
    reverses = models.TextField(default="")
    quantity = Amount()
    price = Amount()
    fee = Amount()
    fee_asset = models.TextField()
    position_change = Amount()  # Signed, and net of a fee that is taken in the base asset.
    movements = models.JSONField()  # What it did to the balances.
    source = models.TextField()
    venue_time = models.DateTimeField()
    booked_at = models.DateTimeField()

    class Meta:
        ordering = ["id"]
        triggers = append_only()
        constraints = [models.UniqueConstraint("order", "trade_id", name="fill_booked_once")]
        indexes = [
            models.Index(fields=["account", "venue_time"], name="fill_by_time"),
            models.Index(fields=["trade_id"], name="fill_by_trade"),
        ]

    @property
    def reversal_id(self) -> str:
        return f"{self.trade_id}:reversed"

    def as_event_data(self) -> dict[str, str]:
        return {
            "trade_id": self.trade_id,
            "quantity": plain(self.quantity),
            "price": plain(self.price),
            "fee": plain(self.fee),
            "fee_asset": self.fee_asset,
        }

    @property
    def trade(self) -> Trade:
        movements = amounts_from_json(self.movements)
        return Trade(self.position_change, self.price, self.fee, self.fee_asset, movements)

    def reversal(self, venue_time: datetime, now: datetime) -> Fill:
        return Fill(
            account_id=self.account_id,
            trade_id=self.reversal_id,
            reverses=self.trade_id,
            quantity=-self.quantity,
            price=self.price,
            fee=-self.fee,
            fee_asset=self.fee_asset,
            position_change=-self.position_change,
            movements={asset: str(-Decimal(amount)) for asset, amount in self.movements.items()},
            source=Source.REST,
            venue_time=venue_time,
            booked_at=now,
        )


class Adjustment(models.Model):
    """A change to balances or a position that is not a fill: one in the venue's records, an
    adopted difference, the opening state, or a move between strategies."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="adjustments")
    key = models.TextField()
    kind = models.TextField()
    description = models.TextField()
    movements = models.JSONField(default=dict)
    strategy = models.TextField(default="")
    symbol = models.TextField(default="")
    position_change = Amount(default=ZERO)
    price = Amount(null=True)  # None leaves the position's cost as it is, as in a split.
    after_fill_id = models.BigIntegerField(default=0)  # Its place among the fills, for a rebuild.
    venue_time = models.DateTimeField(null=True)  # None where the venue has no record of it.
    booked_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        triggers = append_only()
        constraints = [
            models.UniqueConstraint("account", "key", name="adjustment_booked_once"),
            RefersToStrategy(name="adjustment_strategy"),
        ]
        indexes = [models.Index(fields=["account", "venue_time"], name="adjustment_by_time")]


class Allocation(models.Model):
    """A quantity that changed hands inside one account. Two adjustments carry it out."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="allocations", db_index=False)
    key = models.TextField()
    symbol = models.TextField()
    source = models.TextField()  # A strategy, or empty for the unallocated rest.
    target = models.TextField()
    quantity = Amount()  # Negative for a short position.
    price = Amount()
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="shares")
    reverses = models.OneToOneField("self", models.PROTECT, null=True, related_name="+")
    actor = models.TextField()
    note = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        triggers = append_only()
        constraints = [models.UniqueConstraint("account", "key", name="allocation_made_once")]

    def __str__(self) -> str:
        return f"allocation {self.pk}"


class Position(models.Model):
    """A running total of fills and adjustments, which `positions.recompute` can rebuild."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="positions", db_index=False)
    strategy = models.TextField()
    symbol = models.TextField()
    quantity = Amount(default=ZERO)
    entry_price = Amount(default=ZERO)
    realized = Amount(default=ZERO)
    fees = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint("account", "strategy", "symbol", name="position_unique"),
            RefersToStrategy(name="position_strategy"),
        ]

    @property
    def cost(self) -> Decimal:
        return cost_of(self.quantity, self.entry_price)

    def take(self, change: Decimal, price: Decimal | None) -> None:
        position = AverageCostPosition(self.quantity, self.entry_price, self.realized)
        position = position.split(change) if price is None else position.trade(change, price)
        self.quantity, self.entry_price = position.quantity, position.entry_price
        self.realized = position.realized

    def take_fill(self, fill: Fill) -> None:
        self.take(fill.position_change, fill.price)
        if fill.fee and fill.position_change:  # A fill from before the opening changes nothing.
            self.fees[fill.fee_asset] = str(Decimal(self.fees.get(fill.fee_asset, 0)) + fill.fee)


class Checkpoint(models.Model):
    """A position just after one of its fills, so that a rebuild need not begin at the first."""

    position = models.ForeignKey(Position, models.CASCADE, related_name="+", db_index=False)
    fill_id = models.BigIntegerField()
    quantity = Amount()
    entry_price = Amount()
    realized = Amount()
    fees = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("position", "fill_id", name="checkpoint_unique")]


class Balance(models.Model):
    """Our books beside the venue's last word, for an asset or a `position_key`."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="balances", db_index=False)
    asset = models.TextField()
    ours = Amount(default=ZERO)
    theirs = Amount(default=ZERO)
    locked = Amount(default=ZERO)

    class Meta:
        ordering = ["asset"]
        constraints = [models.UniqueConstraint("account", "asset", name="balance_unique")]
