"""What MadaiOps returns. The fields are those of the HTTP API."""

from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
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

    @property
    def is_final(self) -> bool:
        """It has ended, every fill is known, and no replacement is on its way."""
        ended = self.state in ("FILLED", "CANCELED", "REJECTED", "EXPIRED")
        return ended and self.price_complete and not (self.in_doubt or self.amending)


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


@dataclass(frozen=True)
class Balance:
    asset: str
    total: Decimal
    free: Decimal
    locked: Decimal


def read(shape: Any, value: Any) -> Any:
    """JSON as the annotated type. Fields that this version does not know are left out."""
    if value is None:
        return None
    if isinstance(shape, UnionType):
        return read(get_args(shape)[0], value)
    if get_origin(shape) is list:
        return [read(get_args(shape)[0], each) for each in value]
    if isinstance(shape, type) and is_dataclass(shape):
        return shape(**{each.name: read(each.type, value[each.name]) for each in fields(shape)})
    if shape is datetime:
        return datetime.fromisoformat(value)
    return Decimal(value) if shape is Decimal else value
