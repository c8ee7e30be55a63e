"""What the simulated venue remembers. Times in `_ms` are on the venue's clock."""

import hashlib
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any

from venues.types import ZERO, ActivityKind, InstrumentSpec, Side, Status, Terms


@dataclass(frozen=True, slots=True)
class FundingRound:
    time_ms: int
    published_ms: int  # When the history of rates shows it.
    rate: Decimal
    mark_price: Decimal


@dataclass(slots=True)
class Market:
    rules: InstrumentSpec
    price: Decimal
    depth: Decimal | None = None  # On offer at each price level. None is no limit.
    listed: bool = True
    matching: bool = True  # Otherwise orders queue, as outside market hours.
    funding: tuple[FundingRound, ...] = ()  # The last few, oldest first.


@dataclass(slots=True)
class Wallet:
    """Keyed as in `Holdings`: positions stand in `totals`, under their `position_key`."""

    totals: dict[str, Decimal] = field(default_factory=dict)
    locked: dict[str, Decimal] = field(default_factory=dict)
    entry_prices: dict[str, Decimal] = field(default_factory=dict)  # By symbol.

    def free(self, asset: str) -> Decimal:
        return self.totals.get(asset, ZERO) - self.locked.get(asset, ZERO)

    def copy(self) -> Wallet:
        return Wallet(dict(self.totals), dict(self.locked), dict(self.entry_prices))


@dataclass(slots=True)
class Account:
    key: str
    secret: str
    wallet: Wallet
    settings: dict[str, Any]  # Those that the dialect lists in `account_settings`.
    other_keys: dict[str, str] = field(default_factory=dict)  # Each with its secret.

    @property
    def number(self) -> int:
        """The venue's id of the account. It follows from the key, to differ between simulators."""
        return int(hashlib.sha256(self.key.encode()).hexdigest()[:12], 16)

    def secret_of(self, key: str) -> str:
        return self.other_keys.get(key, self.secret)


@dataclass(slots=True)
class Order:
    """One version of an order. A change makes a new one, so that old ones can be shown late."""

    serial: int  # Counts through the whole venue.
    number: int  # Counts within the symbol.
    key: str
    client_id: str  # The one that it was placed under.
    terms: Terms
    arrived_at: float  # Seconds since 1970, without the clock's skew.
    created_ms: int
    updated_ms: int
    status: Status = Status.OPEN
    executed: Decimal = ZERO
    value: Decimal = ZERO  # Of what was executed.
    locked: Decimal = ZERO
    triggered_ms: int | None = None
    origin: str = "api"  # Or "hand", or the venue's own reason, such as "liquidation".
    notes: dict[str, Any] = field(default_factory=dict)  # The dialect's own, in JSON types.

    @property
    def remaining(self) -> Decimal:
        return self.terms.quantity - self.executed

    @property
    def is_open(self) -> bool:
        return self.status is Status.OPEN

    @property
    def awaits_trigger(self) -> bool:
        return self.terms.stop_price is not None and self.triggered_ms is None


@dataclass(slots=True)
class Trade:
    serial: int
    number: int  # Counts within the symbol. Two orders that met share one.
    key: str
    order_serial: int
    order_number: int
    symbol: str
    side: Side
    quantity: Decimal
    price: Decimal
    is_maker: bool
    time_ms: int
    fee: Decimal = ZERO
    fee_asset: str = ""
    realized: Decimal = ZERO
    movements: dict[str, Decimal] = field(default_factory=dict)


@dataclass(slots=True)
class Entry:
    """A change to a wallet that is not a trade."""

    serial: int
    key: str
    kind: ActivityKind
    movements: dict[str, Decimal]
    time_ms: int
    symbol: str = ""
    notes: dict[str, Any] = field(default_factory=dict)


class Event(StrEnum):
    ACCEPTED = "accepted"
    TRIGGERED = "triggered"
    TRADED = "traded"
    CLOSED = "closed"  # Other than by filling.
    NOTED = "noted"  # Only the dialect's notes changed.
    RESTATED = "restated"  # A fill was busted or corrected.
    MOVED = "moved"  # The wallet changed without an order.


@dataclass(frozen=True, slots=True)
class Change:
    event: Event
    account: Account
    order: Order | None = None
    before: Order | None = None
    trade: Trade | None = None
    entry: Entry | None = None


class Denial(StrEnum):
    FUNDS = "funds"
    WOULD_TAKE = "would_take"
    WOULD_TRIGGER = "would_trigger"
    NOT_REDUCING = "not_reducing"
    MARKET_CLOSED = "market_closed"


class Denied(Exception):
    """The exchange does not take an order. Each dialect has its own words for why."""

    def __init__(self, denial: Denial) -> None:
        super().__init__(f"The order was denied: {denial}")
        self.denial = denial
