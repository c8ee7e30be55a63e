"""What the API returns."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from madaiops.api.errors import Problem
from orders.rules.postings import EntryKind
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


class Trade(Fill):
    """A fill with its order's particulars."""

    id: int
    time: datetime = Field(description="When it traded, on the venue's clock.")
    reverses: OptionalText = Field(description="The `trade_id` that it takes back.")
    order_id: int
    client_order_id: str
    strategy: OptionalText
    symbol: str
    side: Side
    tag: OptionalText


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
    quote_quantity: Amount | None
    close_position: bool
    tag: OptionalText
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
    decision_price: Amount | None = Field(description="Its trigger, or the market when decided.")
    slippage: Amount | None = Field(description="Against that, in the quote asset. A cost is < 0.")
    price_complete: bool = Field(description="False while fills are still being fetched.")
    amending: bool
    replaces: int | None
    replaced_by: int | None
    created_at: datetime
    confirmed_at: datetime | None = Field(description="When the venue last vouched for it.")
    fills: list[Fill]


class Outcome(Output):
    status: int = Field(description="What `POST /orders` would have answered.")
    order: Order | None = None
    error: Problem | None = None


class Outcomes(Output):
    items: list[Outcome] = Field(description="One for each order, in the order given.")


class Cancelled(Output):
    items: list[Order] = Field(description="Each may still fill while it is CANCEL_REQUESTED.")
    spared: list[Order] = Field(description="Those that match, but stay.")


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
    testnet: bool
    watched: bool = Field(description="It is only read, and takes no orders.")
    symbols: list[str]
    trading: Literal["active", "paused"]
    paused_strategies: list[str]
    feed: Literal["live", "reconnecting", "verifying", "stale"]
    reconciled_at: datetime | None


class Priced(Output):
    last_price: Amount | None
    priced_at: datetime | None
    price_age_seconds: float | None
    price_stale: bool = Field(description="The price is old or missing.")


class Market(Priced):
    """A rule that the venue does not have is null."""

    symbol: str
    venue_symbol: str = Field(
        description="Order by `symbol` instead: on Bybit, a perpetual's BTCUSDT would mean spot."
    )
    base: str
    quote: str
    perpetual: bool
    status: Literal["trading", "halted", "delisted"]
    tick: Amount | None
    tick_below_one: Amount | None = Field(description="A finer tick for prices under 1.")
    min_price: Amount | None
    max_price: Amount | None
    step: Amount | None
    min_quantity: Amount | None
    max_quantity: Amount | None
    max_market_quantity: Amount | None
    min_value: Amount | None
    max_value: Amount | None
    max_stops: int | None


class Leverage(Output):
    """As it is set at the venue. Null if the venue does not tell, and for spot."""

    symbol: str
    leverage: Amount | None
    margin_mode: Literal["cross", "isolated"] | None


class Fees(Output):
    """The account's own rates, as shares of a fill's value. Null if the venue does not tell."""

    symbol: str
    maker: Amount | None
    taker: Amount | None


class Position(Priced):
    strategy: OptionalText = Field(description="Null for what no strategy traded.")
    symbol: str
    quantity: Amount
    entry_price: Amount
    realized: Amount
    unrealized: Amount | None = Field(description="In the quote asset, as is `realized`.")
    fees: dict[str, Amount]
    liquidation_price: Amount | None = Field(
        default=None,
        description="The venue's, for the account's position. Null for a strategy on the other "
        "side of that, from a fill until the next pass, and with `as_of`.",
    )


class Balance(Output):
    asset: str
    total: Amount = Field(description="The venue's last word, as are `free` and `locked`.")
    free: Amount | None = Field(description="Null with `as_of`, where `total` is from the ledger.")
    locked: Amount | None
    booked: Amount = Field(description="By MadaiOps's books, which have every fill at once.")
    held_by_others: Amount | None = Field(
        default=None,
        description="For a token of one strategy: how much of it the others' positions are.",
    )


class LedgerEntry(Output):
    id: int
    time: datetime
    kind: EntryKind
    strategy: OptionalText
    symbol: OptionalText
    asset: str = Field(description="For a position that is no balance, its symbol.")
    amount: Amount
    value: Amount | None = Field(description="In `currency` at that time. Null without a price.")
    currency: str
    fill_id: int | None


class Result(BaseModel):
    """It has those of `day`, `strategy` and `symbol` that it is grouped by. Costs are negative,
    and a figure that lacks a price is null."""

    day: date | None = None
    strategy: str | None = Field(None, description="Null for the unallocated rest.")
    symbol: str | None = Field(None, description="Or an asset that is in no position.")
    realized: Amount | None = Field(description="Before fees.")
    unrealized: Amount | None = Field(description="Its change over the period.")
    fees: Amount | None
    funding: Amount | None
    net: Amount | None = Field(description="The sum of those four.")
    slippage: Amount | None = Field(description="Already in `realized` and `unrealized`.")
    dividends: Amount | None = Field(description="Already in `funding`.")
    adjustments: Amount | None = Field(description="Already in `realized`.")


class Pnl(Output):
    """For one strategy, the equities and the transfers are null."""

    currency: str
    since: datetime
    until: datetime
    opening_equity: Amount | None
    transfers: Amount | None
    net: Amount | None
    closing_equity: Amount | None
    missing: list[str] = Field(description="The assets for whose lack of a price a figure is null.")
    stale: list[str] = Field(description="Those whose price at either end was old.")
    items: list[Result]


class Alert(Output):
    id: int
    kind: str
    severity: str
    message: str
    at_stake: OptionalText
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
