"""What MadaiOps returns. The fields are those of the HTTP API."""

from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, datetime
from decimal import Decimal
from types import UnionType
from typing import Any, Literal, get_args, get_origin

Side = Literal["buy", "sell"]
OrderType = Literal["market", "limit", "stop", "stop_limit"]
State = Literal[
    "PENDING_NEW",
    "WORKING",
    "PARTIALLY_FILLED",
    "FILLED",
    "CANCEL_REQUESTED",
    "CANCELED",
    "REJECTED",
    "EXPIRED",
]


@dataclass(frozen=True)
class Fill:
    trade_id: str
    quantity: Decimal
    price: Decimal
    fee: Decimal
    fee_asset: str


@dataclass(frozen=True)
class Trade(Fill):
    """A fill with its order's particulars."""

    id: int
    time: datetime
    reverses: str | None
    order_id: int
    client_order_id: str
    strategy: str | None
    symbol: str
    side: Side
    tag: str | None


@dataclass(frozen=True)
class Bracket:
    stop_loss: Decimal | None
    take_profit: Decimal | None
    stop_order: int | None
    target_order: int | None
    target_is_held: bool
    ended_at: datetime | None
    reason: str | None


@dataclass(frozen=True)
class Order:
    id: int
    account: str
    strategy: str
    symbol: str
    side: Side
    type: OrderType
    quantity: Decimal
    price: Decimal | None
    stop_price: Decimal | None
    time_in_force: str | None
    post_only: bool
    reduce_only: bool
    stop_loss: Decimal | None
    take_profit: Decimal | None
    target_position: Decimal | None
    bracket: Bracket | None
    role: Literal["entry", "stop_loss", "take_profit"] | None
    parent: int | None
    signal_time: datetime | None
    sequence: int
    idempotency_key: str | None
    send_by: datetime | None
    client_order_id: str
    venue_order_id: str | None
    state: State
    in_doubt: bool
    reason: str | None
    executed_quantity: Decimal
    remaining_quantity: Decimal
    average_price: Decimal | None
    price_complete: bool
    amending: bool
    replaces: int | None
    replaced_by: int | None
    created_at: datetime
    confirmed_at: datetime | None
    fills: list[Fill]
    quote_quantity: Decimal | None = None
    close_position: bool = False
    tag: str | None = None
    decision_price: Decimal | None = None
    slippage: Decimal | None = None

    @property
    def is_final(self) -> bool:
        """It has ended, every fill is known, and no replacement is on its way."""
        ended = self.state in ("FILLED", "CANCELED", "REJECTED", "EXPIRED")
        return ended and self.price_complete and not (self.in_doubt or self.amending)


@dataclass(frozen=True)
class Cancelled:
    items: list[Order]
    spared: list[Order]


@dataclass(frozen=True)
class Event:
    cursor: str
    type: Literal["order", "fill", "bust"]
    order_id: int
    client_order_id: str
    strategy: str
    symbol: str
    side: Side
    state: State
    in_doubt: bool
    executed_quantity: Decimal
    reason: str | None
    fill: Fill | None
    recorded_at: datetime


@dataclass(frozen=True)
class Account:
    name: str
    symbols: list[str]
    trading: Literal["active", "paused"]
    paused_strategies: list[str]
    feed: Literal["live", "reconnecting", "verifying", "stale"]
    reconciled_at: datetime | None


@dataclass(frozen=True)
class Position:
    strategy: str | None
    symbol: str
    quantity: Decimal
    entry_price: Decimal
    realized: Decimal
    unrealized: Decimal | None = None
    fees: dict[str, Decimal] = field(default_factory=dict, hash=False)
    last_price: Decimal | None = None
    priced_at: datetime | None = None
    price_age_seconds: float | None = None
    price_stale: bool = True
    liquidation_price: Decimal | None = None


@dataclass(frozen=True)
class Balance:
    asset: str
    total: Decimal
    free: Decimal | None  # None for a past moment, as is the next.
    locked: Decimal | None
    booked: Decimal | None = None


@dataclass(frozen=True)
class Market:
    """A rule that the venue does not have is None."""

    symbol: str
    venue_symbol: str
    base: str
    quote: str
    perpetual: bool
    status: Literal["trading", "halted", "delisted"]
    tick: Decimal | None
    tick_below_one: Decimal | None
    min_price: Decimal | None
    max_price: Decimal | None
    step: Decimal | None
    min_quantity: Decimal | None
    max_quantity: Decimal | None
    max_market_quantity: Decimal | None
    min_value: Decimal | None
    max_value: Decimal | None
    max_stops: int | None
    last_price: Decimal | None
    priced_at: datetime | None
    price_age_seconds: float | None
    price_stale: bool


@dataclass(frozen=True)
class LedgerEntry:
    id: int
    time: datetime
    kind: str
    strategy: str | None
    symbol: str | None
    asset: str
    amount: Decimal
    value: Decimal | None
    currency: str
    fill_id: int | None


@dataclass(frozen=True)
class Result:
    """Costs are negative, and a figure that lacks a price is None."""

    realized: Decimal | None
    unrealized: Decimal | None
    fees: Decimal | None
    funding: Decimal | None
    net: Decimal | None
    slippage: Decimal | None
    dividends: Decimal | None
    adjustments: Decimal | None
    # Each is set only if the results are grouped by it.
    day: date | None = None
    strategy: str | None = None
    symbol: str | None = None


@dataclass(frozen=True)
class Pnl:
    currency: str
    since: datetime
    until: datetime
    opening_equity: Decimal | None
    transfers: Decimal | None
    net: Decimal | None
    closing_equity: Decimal | None
    missing: list[str]
    stale: list[str]
    items: list[Result]


@dataclass(frozen=True)
class Alert:
    id: int
    kind: str
    severity: str
    message: str
    at_stake: str | None
    count: int
    raised_at: datetime
    acknowledged_by: str | None
    cleared_at: datetime | None


def read(shape: Any, value: Any) -> Any:
    """JSON as the annotated type. Fields that this version does not know are left out."""
    if value is None:
        return None
    if isinstance(shape, UnionType):
        return read(get_args(shape)[0], value)
    if get_origin(shape) is list:
        return [read(get_args(shape)[0], each) for each in value]
    if get_origin(shape) is dict:
        return {name: read(get_args(shape)[1], each) for name, each in value.items()}
    if isinstance(shape, type) and is_dataclass(shape):
        given = (each for each in fields(shape) if each.name in value)
        return shape(**{each.name: read(each.type, value[each.name]) for each in given})
    if shape in (date, datetime):
        return shape.fromisoformat(value)
    return Decimal(value) if shape is Decimal else value
