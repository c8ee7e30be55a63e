"""What the API returns."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from orders.rules.states import State
from venues.types import OrderType, Side, plain

Amount = Annotated[Decimal, PlainSerializer(plain, return_type=str)]
OptionalText = Annotated[str, PlainSerializer(lambda text: text or None, return_type=str | None)]


class Output(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Page[T](Output):
    items: list[T]
    next: str | None = None


class Fill(Output):
    trade_id: str
    quantity: Amount = Field(description="Negative where the venue took a fill back.")
    price: Amount
    fee: Amount
    fee_asset: str


class Bracket(Output):
    """As it is now. Its exits are replaced as the position changes, so their ids do too."""

    stop_loss: Amount | None
    take_profit: Amount | None
    stop_order: int | None = Field(description="The id of its latest stop.")
    target_order: int | None = Field(description="The id of its latest target.")
    target_is_held: bool = Field(description="MadaiOps keeps the target, and not the venue.")
    ended_at: datetime | None
    reason: OptionalText = Field(description="Why it ended.")


class Order(Output):
    id: int
    account: str
    strategy: str
    symbol: str
    side: Side
    type: OrderType
    quantity: Amount
    price: Amount | None
    stop_price: Amount | None
    time_in_force: OptionalText
    post_only: bool
    reduce_only: bool
    stop_loss: Amount | None = Field(description="As its decision asked, as are the next two.")
    take_profit: Amount | None
    target_position: Amount | None
    bracket: Bracket | None
    role: OptionalText = Field(description="In its bracket: entry, stop_loss or take_profit.")
    parent: int | None = Field(description="The order whose decision it follows from.")
    signal_time: datetime | None
    sequence: int
    idempotency_key: OptionalText
    send_by: datetime | None
    origin: str = Field(description="`bot` or `operator` for orders placed through MadaiOps.")
    client_order_id: str
    venue_order_id: OptionalText
    state: State
    in_doubt: bool = Field(description="The venue may hold it in another state than shown.")
    reason: OptionalText = Field(description="Why it ended, is in doubt or is waiting.")
    executed_quantity: Amount
    remaining_quantity: Amount
    average_price: Amount | None
    price_complete: bool = Field(description="False while fills are still being fetched.")
    amending: bool
    replaces: int | None
    replaced_by: int | None
    created_at: datetime
    confirmed_at: datetime | None = Field(description="When the venue last vouched for it.")
    fills: list[Fill]


class LogEntry(Output):
    id: int
    kind: str
    version: int = Field(description="Of the rules under which it was logged.")
    source: str
    actor: OptionalText
    verdict: str
    data: dict[str, Any]
    state: State
    in_doubt: bool
    executed_quantity: Amount
    recorded_at: datetime
    venue_time: datetime | None


class Account(Output):
    name: str
    venue: str
    paper: bool
    symbols: list[str]
    trading: Literal["active", "paused"]
    paused_strategies: list[str]
    feed: Literal["live", "reconnecting", "verifying", "stale"]
    reconciled_at: datetime | None


class Position(Output):
    strategy: OptionalText = Field(description="Null for what no strategy traded.")
    symbol: str
    quantity: Amount
    entry_price: Amount
    realized: Amount
    fees: dict[str, Amount]


class Balance(Output):
    asset: str
    total: Amount = Field(description="The venue's last word, as are `free` and `locked`.")
    free: Amount
    locked: Amount
    booked: Amount = Field(description="By MadaiOps's books, which have every fill at once.")


class Alert(Output):
    id: int
    kind: str
    severity: str
    message: str
    count: int
    raised_at: datetime
    acknowledged_by: str | None
    cleared_at: datetime | None


class Event(Output):
    """`state`, `in_doubt` and `executed_quantity` are the order's, just after the event."""

    cursor: str
    type: Literal["order", "fill", "bust"]
    kind: str = Field(description="The kind of the entry in the order's log.")
    order_id: int
    client_order_id: str
    strategy: str
    symbol: str
    side: Side
    state: State
    in_doubt: bool
    executed_quantity: Amount
    reason: OptionalText
    fill: Fill | None = Field(description="The fill that is booked, or in a bust taken back.")
    recorded_at: datetime


class Events(Output):
    items: list[Event]
    next: str = Field(description="Pass it as `after`. The feed has no end, so it is never null.")


class Lease(Output):
    strategy: str
    instance: str
    expires_at: datetime
    cancel_at: datetime | None
