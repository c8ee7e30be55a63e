from dataclasses import replace
from decimal import Decimal
from operator import attrgetter, itemgetter
from typing import Self

from django.db import models
from django.db.models import F, Q

from orders.models.accounts import Account
from orders.models.base import Amount
from orders.models.brackets import Bracket
from orders.models.strategies import RefersToStrategy
from orders.rules.brackets import Levels
from orders.rules.events import ORDER_STATE_FIELDS, OrderState
from orders.rules.states import CLOSED_STATES, OPEN_STATES, State
from orders.rules.terms import STOP_TYPES, is_immediate
from venues.types import ZERO, OrderRef, OrderType, Side, Terms, TimeInForce

AVERAGE_DECIMALS = 12
_state_columns, _state_fields = itemgetter(*ORDER_STATE_FIELDS), attrgetter(*ORDER_STATE_FIELDS)


class OrderQuerySet(models.QuerySet["Order"]):
    """Where one names `due_at` or `next_query_at`, that lets it use the index of that queue."""

    def open(self) -> Self:
        return self.filter(state__in=OPEN_STATES)

    def being_cancelled(self) -> Self:
        return self.filter(due_at__isnull=False, state=State.CANCEL_REQUESTED)

    def awaited_stops(self) -> Self:
        """Those that a position is waiting for: unsent, or with no answer."""
        is_exit = Q(reduce_only=True) | Q(bound_to_position=True)
        is_stop = Q(stop_price__isnull=False) | Q(role=Order.Role.STOP_LOSS)
        return self.open().filter(is_exit, is_stop, state=State.PENDING_NEW)

    def unanswered(self) -> Self:
        """Sent, but the venue has not named them."""
        return self.filter(next_query_at__isnull=False, venue_order_id="")

    def in_doubt(self) -> Self:
        return self.filter(next_query_at__isnull=False, in_doubt=True)

    def missing_fills(self) -> Self:
        return self.filter(next_query_at__isnull=False, executed_quantity__gt=F("booked_quantity"))


class Order(models.Model):
    """An order's current row. Change it only through a `Journal`."""

    class Origin(models.TextChoices):
        BOT = "bot"
        OPERATOR = "operator"
        OPENING = "opening"  # Already there when the account was connected.
        FOREIGN = "foreign"
        UNRECORDED = "unrecorded"  # Our prefix, but no record: placed after a restored backup.
        DUPLICATE = "twin"  # A second venue order under one of our ids.
        VENUE = "venue"  # A liquidation or the like.

    class Closes(models.TextChoices):
        """What an operator's Close is for."""

        STRATEGY = "strategy"
        ACCOUNT = "account"

    class Role(models.TextChoices):
        """Its part in a bracket."""

        ENTRY = "entry"
        STOP_LOSS = "stop_loss"
        TAKE_PROFIT = "take_profit"

    account = models.ForeignKey(Account, models.PROTECT, related_name="orders", db_index=False)
    origin = models.TextField(choices=Origin)
    client_order_id = models.TextField()
    idempotency_key = models.TextField(default="")
    signal_time = models.DateTimeField(null=True)
    sequence = models.BigIntegerField(default=0)
    tag = models.TextField(default="", db_default="")  # The caller's label.
    closes = models.TextField(choices=Closes, default="")
    created_at = models.DateTimeField()

    symbol = models.TextField()
    side = models.TextField()
    type = models.TextField()
    quantity = Amount()
    price = Amount(null=True)
    stop_price = Amount(null=True)
    time_in_force = models.TextField(default="")
    post_only = models.BooleanField(default=False)
    reduce_only = models.BooleanField(default=False)

    # As its decision asked. The bracket has the levels that are in force.
    stop_loss = Amount(null=True)
    take_profit = Amount(null=True)
    target_position = Amount(null=True)
    quote_quantity = Amount(null=True)
    close_position = models.BooleanField(default=False, db_default=False)  # It grows with that.
    unrounded = models.JSONField(null=True)  # The terms that `round` changed, as they were given.
    # What its slippage is measured from: its trigger, or else the market's price at the decision.
    decision_price = Amount(null=True)

    # From here to `unflagged`: the replay of the log, as in `OrderState`.
    state = models.TextField(default=State.PENDING_NEW.value)
    reason = models.TextField(default="")
    strategy = models.TextField(default="")  # Empty for an order in no strategy's position.
    send_by = models.DateTimeField(null=True)
    venue_order_id = models.TextField(default="")
    executed_quantity = Amount(default=ZERO)  # The venue's cumulative figure.
    booked_quantity = Amount(default=ZERO)  # The sum of the fills that we have.
    booked_value = Amount(default=ZERO)
    final_quantity = Amount(null=True)  # What the venue gave as executed when it closed the order.
    reported_at = models.DateTimeField(null=True)  # Venue's clock.
    corrected_at = models.DateTimeField(null=True)  # Venue's clock.
    closed_here = models.BooleanField(default=False)  # By us, not on the venue's report.
    cancel_requested_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0)
    attempted_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True)  # Of the last attempt, on the venue's clock.
    attempt_open = models.BooleanField(default=False)  # The last attempt may have executed.
    earlier_attempt_open = models.BooleanField(default=False)
    never_resend = models.BooleanField(default=False)
    resend_ordered = models.BooleanField(default=False)  # By an operator; it passes a pause.
    in_doubt = models.BooleanField(default=False)
    doubt_reason = models.TextField(default="")
    doubt_since = models.DateTimeField(null=True)
    doubt_accepted = models.BooleanField(default=False)
    bound_to_position = models.BooleanField(default=False)  # Reduce-only, for its strategy.
    unflagged = models.BooleanField(default=False)  # An exit that went without the venue's flag.

    replaces = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", db_index=False
    )
    replaced_by = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="+", db_index=False
    )
    amending = models.BooleanField(default=False)

    # The order of the decision that it follows from, if it is not that order itself.
    parent = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="children", db_index=False
    )
    bracket = models.ForeignKey(
        Bracket, models.PROTECT, null=True, related_name="orders", db_index=False
    )
    role = models.TextField(choices=Role, default="")
    oco_group = models.TextField(default="")  # At the venue, one of such a group cancels the other.
    awaits_sizing = models.BooleanField(default=False)  # A target position's, not yet worked out.
    has_right_of_way = models.BooleanField(default=False)  # Resting exits are cut to let it go.

    # The queues of work. Redis only hints that it is time to look at them.
    due_at = models.DateTimeField(null=True)  # For a submit worker: send, cancel or replace.
    next_query_at = models.DateTimeField(null=True)  # For a reconcile worker: look it up.
    held_reason = models.TextField(default="")  # Why it has not been sent or cancelled yet.
    cancel_attempts = models.IntegerField(default=0)
    repeats = models.IntegerField(default=0)
    confirmed_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField()  # Of the last entry that changed something.

    objects = OrderQuerySet.as_manager()

    class Meta:
        constraints = [
            RefersToStrategy(name="order_strategy"),
            models.UniqueConstraint("client_order_id", "account", name="one_order_per_decision"),
            models.UniqueConstraint(
                "idempotency_key",
                "account",
                name="one_order_per_key",
                condition=~Q(idempotency_key=""),
            ),
            models.UniqueConstraint(
                "venue_order_id",
                "account",
                "symbol",
                name="one_row_per_venue_order",
                condition=~Q(venue_order_id=""),
            ),
            models.CheckConstraint(
                name="order_state_known", condition=Q(state__in=[each.value for each in State])
            ),
        ]
        indexes = [
            models.Index(fields=["account", "id"], name="order_by_account"),
            models.Index(fields=["account", "created_at"], name="order_by_time"),
            models.Index(
                fields=["account", "id"],
                name="order_open",
                condition=Q(state__in=[each.value for each in OPEN_STATES]),
            ),
            models.Index(
                fields=["account", "symbol"],
                name="order_exit",
                condition=(Q(state__in=[each.value for each in OPEN_STATES]) | Q(amending=True))
                & (
                    Q(reduce_only=True)
                    | Q(bound_to_position=True)
                    | Q(stop_price__isnull=False)
                    | Q(target_position__isnull=False)
                ),
            ),
            models.Index(
                fields=["bracket", "role", "id"],
                name="order_by_bracket",
                condition=Q(bracket__isnull=False),
            ),
            models.Index(
                fields=["parent"], name="order_by_parent", condition=Q(parent__isnull=False)
            ),
            models.Index(
                fields=["account", "oco_group"], name="order_by_oco", condition=~Q(oco_group="")
            ),
            models.Index(
                fields=["account", "strategy", "symbol", "id"],
                name="order_target",
                condition=Q(target_position__isnull=False),
            ),
            models.Index(
                fields=["account", "tag", "id"], name="order_by_tag", condition=~Q(tag="")
            ),
            # For searching history. An order enters it only once, as it ends.
            models.Index(
                fields=["account", "strategy", "symbol", "state", "id"],
                name="order_closed",
                condition=Q(state__in=[each.value for each in CLOSED_STATES]),
            ),
            models.Index(
                fields=["account", "due_at"], name="order_due", condition=Q(due_at__isnull=False)
            ),
            models.Index(
                fields=["account", "next_query_at"],
                name="order_to_ask",
                condition=Q(next_query_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"order {self.pk}"

    @classmethod
    def origin_of(cls, by_person: bool) -> str:
        return cls.Origin.OPERATOR if by_person else cls.Origin.BOT

    @property
    def retired_venue_order_id(self) -> str:
        """What it goes by once its id at the venue belongs to another row."""
        return f"{self.venue_order_id}~{self.pk}"

    @property
    def terms(self) -> Terms:
        return Terms(
            self.symbol,
            Side(self.side),
            OrderType(self.type),
            self.quantity,
            self.price,
            self.stop_price,
            TimeInForce(self.time_in_force) if self.time_in_force else None,
            self.post_only,
            self.reduce_only,
        )

    @property
    def ref(self) -> OrderRef:
        terms = replace(self.terms, reduce_only=self.is_flagged) if self.is_exit else self.terms
        return OrderRef(terms, self.client_order_id, self.venue_order_id)

    @property
    def terms_in_force(self) -> Terms:
        """`terms` are as they were asked for. It may have become reduce-only since."""
        return replace(self.terms, reduce_only=True) if self.bound_to_position else self.terms

    @property
    def is_stop(self) -> bool:
        return self.type in STOP_TYPES

    @property
    def is_exit(self) -> bool:
        """MadaiOps keeps it from doing more than close a position."""
        return self.is_ours and (self.reduce_only or self.bound_to_position)

    @property
    def is_bracket_exit(self) -> bool:
        return self.role in (self.Role.STOP_LOSS, self.Role.TAKE_PROFIT)

    @property
    def is_tied_to_a_position(self) -> bool:
        return self.is_exit or bool(self.role) or self.target_position is not None

    @property
    def is_immediate(self) -> bool:
        return is_immediate(self.terms)

    @property
    def is_urgent(self) -> bool:
        """An exit to which those that rest give way."""
        return self.type == OrderType.MARKET or (self.is_bracket_exit and self.is_immediate)

    @property
    def levels(self) -> Levels:
        return Levels(self.stop_loss, self.take_profit)

    @property
    def is_flagged(self) -> bool:
        return self.is_exit and not self.unflagged

    @property
    def holder(self) -> str | None:
        """Whose position an exit closes. None is the account's, which only an operator may."""
        return self.strategy if self.bound_to_position or self.origin == self.Origin.BOT else None

    @property
    def owner(self) -> str:
        """Whose position it protects, if it is a stop. Empty for the unallocated rest."""
        return (self.holder or "") if self.is_exit else self.strategy

    @property
    def is_shared_out(self) -> bool:
        """It closes the account's position as a whole."""
        by_the_venue = self.origin == self.Origin.VENUE and not self.strategy
        return by_the_venue or self.closes == self.Closes.ACCOUNT

    @property
    def unbooked_quantity(self) -> Decimal:
        return max(self.quantity - self.booked_quantity, ZERO)

    @property
    def order_state(self) -> OrderState:
        return OrderState(*_state_columns(self.__dict__))

    @order_state.setter
    def order_state(self, state: OrderState) -> None:
        self.__dict__.update(zip(ORDER_STATE_FIELDS, _state_fields(state), strict=True))

    @property
    def is_closed(self) -> bool:
        return self.state in CLOSED_STATES

    @property
    def is_ending(self) -> bool:
        """It has ended, or its cancel has been asked for."""
        return self.is_closed or self.state == State.CANCEL_REQUESTED

    @property
    def is_resting(self) -> bool:
        """The venue has confirmed it, and is not being asked to cancel it."""
        return self.state in (State.WORKING, State.PARTIALLY_FILLED) and not self.in_doubt

    @property
    def ended_unasked(self) -> bool:
        """Before it had filled, and with no cancel of ours."""
        return self.is_closed and self.state != State.FILLED and not self.cancel_requested_at

    @property
    def is_ours(self) -> bool:
        return self.origin in (self.Origin.BOT, self.Origin.OPERATOR)

    @property
    def remaining_quantity(self) -> Decimal:
        """What has not executed. On a closed order it never will."""
        return max(self.quantity - self.executed_quantity, ZERO)

    @property
    def slippage(self) -> Decimal | None:
        """In the quote asset, and negative if it has cost something."""
        if not (self.decision_price and self.booked_quantity):
            return None
        expected = self.decision_price * self.booked_quantity
        return (expected - self.booked_value) * Side(self.side).sign

    @property
    def price_complete(self) -> bool:
        return self.booked_quantity >= self.executed_quantity

    @property
    def average_price(self) -> Decimal | None:
        if not self.booked_quantity:
            return None
        return round(self.booked_value / self.booked_quantity, AVERAGE_DECIMALS)
