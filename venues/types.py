"""What crosses the venue interface. Money is Decimal; times are UTC on the venue's clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

ZERO = Decimal(0)
POSITION_PREFIX = "position:"


def position_key(symbol: str) -> str:
    """The name under which a position is counted beside the assets, where a venue keeps one."""
    return POSITION_PREFIX + symbol


def plain(number: Decimal) -> str:
    """A decimal without exponent or trailing zeros: equal numbers give equal text."""
    text = format(number, "f")
    if "." in text:
        text = text.rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


class Side(StrEnum):
    BUY = "buy"
    SELL = "sell"

    @property
    def sign(self) -> int:
        """Which way it moves a position."""
        return 1 if self is Side.BUY else -1

    @property
    def opposite(self) -> Side:
        return Side.SELL if self is Side.BUY else Side.BUY

    @classmethod
    def reducing(cls, position: Decimal) -> Side:
        return cls.SELL if position > 0 else cls.BUY


class OrderType(StrEnum):
    MARKET = "market"
    LIMIT = "limit"
    STOP = "stop"
    STOP_LIMIT = "stop_limit"

    @classmethod
    def having(cls, price: bool, stop_price: bool) -> OrderType:
        if stop_price:
            return cls.STOP_LIMIT if price else cls.STOP
        return cls.LIMIT if price else cls.MARKET


class TimeInForce(StrEnum):
    GTC = "GTC"
    IOC = "IOC"
    FOK = "FOK"
    DAY = "DAY"


@dataclass(frozen=True, slots=True)
class Terms:
    """What an order asks for. `time_in_force` is None where the venue takes none for the type."""

    symbol: str
    side: Side
    type: OrderType
    quantity: Decimal
    price: Decimal | None = None
    stop_price: Decimal | None = None
    time_in_force: TimeInForce | None = None
    post_only: bool = False
    reduce_only: bool = False


@dataclass(frozen=True, slots=True)
class OrderRef:
    """One of our orders. `venue_order_id` is empty until the venue has named it."""

    terms: Terms
    client_order_id: str
    venue_order_id: str = ""


@dataclass(frozen=True, slots=True)
class InstrumentSpec:
    """A symbol's trading rules. A zero switches a rule off."""

    symbol: str
    venue_symbol: str
    base: str
    quote: str
    trading: bool = True
    tick: Decimal = ZERO
    tick_below_one: Decimal = ZERO  # A finer tick for prices under 1, as for shares.
    min_price: Decimal = ZERO
    max_price: Decimal = ZERO
    step: Decimal = ZERO
    min_quantity: Decimal = ZERO
    max_quantity: Decimal = ZERO
    max_market_quantity: Decimal = ZERO
    min_value: Decimal = ZERO
    max_value: Decimal = ZERO
    perpetual: bool = False
    max_stops: int = 0  # How many one account may have open.
    contract_size: Decimal = Decimal(1)  # In the base asset, where the venue counts in contracts.


@dataclass(frozen=True, slots=True)
class Fill:
    """One execution, identified by its order and `trade_id`.

    `movements` is all that it does to `Holdings.totals`, the fee included. It must be the same
    whichever reply or event carried the fill.
    """

    symbol: str
    venue_order_id: str
    trade_id: str
    side: Side
    quantity: Decimal
    price: Decimal
    fee: Decimal
    fee_asset: str
    time: datetime
    movements: Mapping[str, Decimal]
    raw: Any = None


class Status(StrEnum):
    OPEN = "open"  # With or without fills, and also while a cancel is only pending.
    FILLED = "filled"
    CANCELED = "canceled"
    REJECTED = "rejected"
    EXPIRED = "expired"
    UNKNOWN = "unknown"  # A status that the adapter does not know; `reason` names it.


@dataclass(frozen=True, slots=True)
class ExecutionReport:
    """The venue's word on one order at one moment."""

    terms: Terms
    venue_order_id: str
    client_order_id: str  # The id that it was placed under, as far as the venue still tells.
    status: Status
    executed: Decimal  # Cumulative.
    time: datetime | None  # Of the order's last change, never of the reply. None if not told.
    created_at: datetime | None = None
    reason: str = ""
    fills: tuple[Fill, ...] = ()  # Only fills whose ids match those of `Venue.fills`.
    forced: bool = False  # The venue's own order: a liquidation or the like.
    oco_group: str = ""  # The same for the orders of which one cancels the other.
    linked: tuple[ExecutionReport, ...] = ()  # On the rest of that group, if the reply has them.
    raw: Any = None


@dataclass(frozen=True, slots=True)
class OrderEvent:
    """One step of an order, from a stream that tells neither its client id nor its total."""

    symbol: str
    venue_order_id: str
    status: Status  # OPEN, unless the step is its end without a fill.
    time: datetime
    terms: Terms | None = None  # Only as it reaches the book.
    traded: Decimal = ZERO
    remaining: Decimal | None = None  # After that trade.
    reason: str = ""
    raw: Any = None


type StreamNews = ExecutionReport | OrderEvent


class Result(StrEnum):
    ACCEPTED = "accepted"
    NOT_EXECUTED = "not_executed"
    DUPLICATE = "duplicate"
    REJECTED = "rejected"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one request to place or cancel ended."""

    result: Result
    reason: str = ""
    report: ExecutionReport | None = (
        None  # Always there for an accepted order; for a cancel, if told.
    )
    retry_after_seconds: float = 0
    backend_timeout: bool = False  # The venue says that it is running behind: never resend.
    declined: bool = False  # UNKNOWN, but it reads as a refusal: never resend, and prove it absent.
    would_trigger: bool = False  # A stop is refused because the market has passed its trigger.
    doubts_rules: bool = False  # The refusal suggests a halt, a delisting or new rules.
    raw: Any = None


@dataclass(frozen=True, slots=True)
class PositionDetail:
    """What a venue that keeps positions says of one, beside its size."""

    entry_price: Decimal | None = None
    mark_price: Decimal | None = None
    liquidation_price: Decimal | None = None
    margin: Decimal | None = None
    leverage: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Holdings:
    """Everything that an account holds. A missing key is zero.

    `totals` has each asset (free plus locked, without unrealised results) and each signed
    position under its `position_key`. `locked` is what open orders tie up, by asset.
    """

    totals: Mapping[str, Decimal]
    locked: Mapping[str, Decimal] = field(default_factory=dict)
    positions: Mapping[str, PositionDetail] = field(default_factory=dict)  # By symbol.


@dataclass(frozen=True, slots=True)
class Leverage:
    """As it is set at the venue for one perpetual."""

    times: Decimal
    is_isolated: bool  # Otherwise it is on cross margin.


@dataclass(frozen=True, slots=True)
class FeeRates:
    """The account's own, as shares of a fill's value. A rebate is negative."""

    maker: Decimal
    taker: Decimal


@dataclass(frozen=True, slots=True)
class Funding:
    """A perpetual's latest funding. At a positive rate, a long position pays."""

    rate: Decimal
    due_at: datetime
    mark_price: Decimal
    asset: str  # That it is paid in.


class ActivityKind(StrEnum):
    """Stored books know a record by its kind and id, so an adapter may never change either."""

    TRANSFER = "transfer"
    FEE = "fee"
    FUNDING = "funding"
    DIVIDEND = "dividend"
    REWARD = "reward"  # Interest, an airdrop, a rebate.
    CONVERSION = "conversion"  # Some assets became others, without an order.
    SPLIT = "split"
    BUST = "bust"  # A correction is a bust with a `replacement`.


@dataclass(frozen=True, slots=True)
class Activity:
    """A completed change in the venue's own records that is not a fill."""

    id: str
    kind: ActivityKind
    time: datetime
    description: str
    movements: Mapping[str, Decimal] = field(default_factory=dict)  # Empty for a bust.
    symbol: str = ""
    venue_order_id: str = ""  # With `trade_id`: the fill that a bust takes back.
    trade_id: str = ""
    replacement: Fill | None = None
    raw: Any = None
