"""What a venue promises, as data. `orders` and `reconciliation` decide from this alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum

from venues.types import ZERO, InstrumentSpec, OrderType, TimeInForce


class DuplicateRule(StrEnum):
    """What the venue does with a client id that was used before."""

    REFUSED_FOR_GOOD = "refused_for_good"
    REFUSED_WHILE_OPEN = "refused_while_open"
    UNDOCUMENTED = "undocumented"
    NO_CLIENT_ID = "no_client_id"


class Oco(StrEnum):
    """What the first fill of a target does to the stop that the venue has paired with it."""

    ENDS_STOP = "ends_stop"
    CUTS_STOP = "cuts_stop"  # To what is left of the target.


@dataclass(frozen=True, slots=True)
class RateLimit:
    name: str
    amount: int
    window_seconds: int
    per_account: bool = False  # Otherwise all accounts behind one address share it.
    decays: bool = False  # The count falls steadily, by `amount` in a window, and is never reset.

    @property
    def decay_per_second(self) -> float:
        return self.amount / self.window_seconds if self.decays else 0


@dataclass(frozen=True, slots=True)
class DailyClosure:
    """It only explains trouble. The venue's own answers say whether it is closed."""

    starts: time  # With its zone.
    length: timedelta
    overrun: timedelta  # How much longer it may last before a person is told.

    def latest_start(self, now: datetime) -> datetime:
        today = datetime.combine(now.astimezone(self.starts.tzinfo), self.starts)
        return today - timedelta(days=today > now)

    def covers(self, now: datetime, overrun: timedelta | None = None) -> bool:
        return now - self.latest_start(now) < self.length + (overrun or self.overrun)


@dataclass(frozen=True, slots=True)
class VenueCapabilities:
    name: str
    title: str
    duplicate_rule: DuplicateRule
    client_id_length: int  # Ours are lower-case letters and digits, at most this long.
    requests_expire: bool  # The venue refuses an order that arrives after its signed deadline.
    keeps_positions: bool  # Otherwise a position is a balance of the base asset.
    locks_funds: bool  # Every open order shows in `Holdings.locked`.
    # The order types on offer, each with its times in force. The first is the default.
    order_types: Mapping[OrderType, tuple[TimeInForce, ...]]
    post_only: bool
    rate_limits: tuple[RateLimit, ...]  # The documented ones, until the venue tells its own.
    cash: tuple[str, ...] = ("USDT", "USDC")  # What accounts are kept in, the usual one first.
    rounding: Mapping[str, Decimal] = field(default_factory=dict)  # Tolerated drift, by asset.
    other_rounding: Decimal = ZERO  # And in each asset that is not named there.
    has_perpetuals: bool = False  # A position is margin and an unrealized result, not an asset.
    enforces_reduce_only: bool = False  # The venue itself keeps such an order from opening.
    forgets_unfilled_orders: bool = False  # One that ends without a fill is no longer listed.
    forgets_unfilled_after: timedelta | None = None  # Or only if it was placed this long ago.
    sale_fee_in_base: Decimal = ZERO  # The highest rate, where a sale takes more than it sells.
    fractions_need: TimeInForce | None = None  # The only one for a quantity that is not whole.
    oco: Oco | None = None  # It takes a stop and a target as one pair.
    savings_prefix: str = ""  # Before an asset's name, for a balance that is only saved up.
    crosses_zero: bool = True  # One order may turn a long position into a short one.
    refuses_wash_trades: bool = False  # No stop beside an open order on the other side, but an OCO.
    stops_expire: bool = True  # `requests_expire` goes for a stop's request too.
    # How long after its own date a record may appear. Brokers publish some a day late.
    latest_record: timedelta = timedelta(days=2)
    requests_per_look_up: int = 1  # By our id, for an order that is not there.
    streams_steps: bool = False  # Its stream has `OrderEvent`s, not whole reports.
    streams_prices: bool = False  # Reading them costs nothing, and a quiet symbol is asked seldom.
    daily_closure: DailyClosure | None = None
    needs_passphrase: bool = False  # Beside the key and the secret.
    # Where one wallet has spot and perpetuals: all else here is of spot, and this of perpetuals.
    perpetuals: VenueCapabilities | None = None

    def of(self, rules: InstrumentSpec) -> VenueCapabilities:
        """What holds for this symbol."""
        return self.perpetuals if self.perpetuals and rules.perpetual else self

    def for_type(self, kind: OrderType) -> VenueCapabilities:
        """What holds for an order of this type."""
        is_stop = kind in (OrderType.STOP, OrderType.STOP_LIMIT)
        return replace(self, requests_expire=False) if is_stop and not self.stops_expire else self

    def forgets_unfilled(self, age: timedelta) -> bool:
        """Whether an order that was placed this long ago vanishes if it ends without a fill."""
        kept_for = self.forgets_unfilled_after
        return self.forgets_unfilled_orders or (kept_for is not None and age > kept_for)

    def closure_notice(self, now: datetime) -> str:
        """Empty outside the hours of its daily closure."""
        if not ((closure := self.daily_closure) and closure.covers(now)):
            return ""
        start = closure.latest_start(now)
        hours = f"{start:%H:%M} to {start + closure.length:%H:%M %Z}"
        return f"{self.title} closes daily from {hours}, and sometimes for longer."

    def rounding_of(self, asset: str) -> Decimal:
        return self.rounding.get(asset, self.other_rounding)

    @property
    def has_stops(self) -> bool:
        return OrderType.STOP in self.order_types

    def default_time_in_force(self, kind: OrderType) -> TimeInForce | None:
        return next(iter(self.order_types.get(kind, ())), None)

    @property
    def can_prove_absence(self) -> bool:
        """A look-up by our id means something, and a lost request cannot land later."""
        named = (DuplicateRule.REFUSED_WHILE_OPEN, DuplicateRule.REFUSED_FOR_GOOD)
        return self.duplicate_rule in named and self.requests_expire

    @property
    def may_resend(self) -> bool:
        return self.can_prove_absence or self.duplicate_rule == DuplicateRule.REFUSED_FOR_GOOD

    @property
    def seconds_per_order(self) -> float:
        """How long the tightest limit on a burst of orders takes to earn one."""
        limits = [x for x in self.rate_limits if x.name == "orders" and x.window_seconds <= 60]
        return max((x.window_seconds / x.amount for x in limits), default=0)

    @property
    def seconds_per_request(self) -> float:
        """How long the tightest limit on reads takes to earn the cheapest look-up."""
        each = max(x.window_seconds / x.amount for x in self.rate_limits if x.name != "orders")
        return each * self.requests_per_look_up
