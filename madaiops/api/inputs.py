"""What the API takes."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    SkipValidation,
    WithJsonSchema,
)

from madaiops.bots.leases import LIFETIME
from madaiops.parsing import moments
from madaiops.parsing.moments import Moment
from madaiops.parsing.order_terms import TermsInput
from madaiops.parsing.reading import (
    Amount,
    Input,
    Instant,
    Name,
    Side,
    Whole,
    comma_separated,
    in_range,
    lower,
    upper,
)
from orders.rules.postings import EntryKind
from orders.rules.states import State

LARGEST_PAGE = 1000
MOST_IN_A_BATCH = 100
GROUPS = ("day", "strategy", "symbol")


class NewOrder(TermsInput):
    account: str | None = Field(None, description="The token's account, which is the default.")
    strategy: str = Field(examples=["trend"])
    signal_time: Instant | None = Field(
        None, description="When the signal arose. Never the time of sending: a retry repeats it."
    )
    sequence: Whole = Field(0, description="Tells apart several orders on one signal.")
    send_by: Instant | None = Field(
        None, description="If still unsent then, it expires. Default: 60 s after intake."
    )
    instance: str = Field("", description="If given, refused while another holds the lease.")


def _as_in_a_header(key: str) -> str:
    """Any other would name another decision when the order is sent again by itself."""
    if not (key.strip() and key.isascii() and key.isprintable()):
        raise ValueError("must be printable ASCII")
    return key


class OrderInBatch(NewOrder):
    key: Annotated[str, AfterValidator(_as_in_a_header)] | None = Field(
        None, description="Its own `Idempotency-Key`."
    )


class Batch(Input):
    # Each is read by itself, so that a bad one spoils no other.
    orders: list[SkipValidation[OrderInBatch]] = Field(max_length=MOST_IN_A_BATCH)


class CancelFilter(Input):
    """An order must match all that is given."""

    account: str | None = None
    strategy: Name | None = None
    symbol: Name | None = None
    side: Side | None = None
    tag: Name | None = None
    all: bool = Field(False, description="Needed when there is no other filter.")
    include_stops: bool = Field(False, description="Also protective stops and brackets' exits.")


class Amendment(Input):
    quantity: Amount | None = Field(None, description="The new total, fills so far included.")
    price: Amount | None = None
    stop_price: Amount | None = None
    stop_loss: Amount | None = Field(None, description="Moves the stop of the order's bracket.")
    take_profit: Amount | None = Field(None, description="Moves the target of its bracket.")


class Parameters(Input):
    """What an address takes in its query."""


class Paging(Parameters):
    cursor: Whole | None = Field(None, description="The `next` of the page before.")
    limit: Annotated[
        int,
        Field(ge=1),
        BeforeValidator(in_range),
        AfterValidator(lambda asked: min(asked, LARGEST_PAGE)),
    ] = Field(100, description=f"A page holds at most {LARGEST_PAGE}.")


class Span(Parameters):
    since: Moment | None = Field(None, description="A day in the desk's time zone, or a time.")
    until: Moment | None = Field(None, description="A day, which is included, or a time.")

    @property
    def span(self) -> tuple[datetime | None, datetime | None]:
        return moments.span(self.since, self.until)


class HistoryFilters(Paging, Span):
    account: str | None = None
    strategy: str | None = None
    symbol: str | None = None


class OrderFilters(HistoryFilters):
    state: Annotated[State, BeforeValidator(upper)] | None = None
    open: bool = Field(False, description="Only orders that have not ended.")
    key: str | None = Field(None, description="The decision's `Idempotency-Key`.")
    client_order_id: Name | None = None
    tag: Name | None = None


class LedgerFilters(HistoryFilters):
    kind: Annotated[EntryKind, BeforeValidator(lower)] | None = None
    asset: Name | None = None


class MarketFilters(Paging):
    symbol: Name | None = None


class OfSymbol(Parameters):
    symbol: Name


class AsOf(Paging):
    as_of: Moment | None = Field(None, description="A time, or a day for its end. Default: now.")


def _groups(text: str) -> str:
    named = comma_separated(text.lower())
    if not named or not set(named) <= set(GROUPS):
        raise ValueError(f"must be one or more of {', '.join(GROUPS)}, with commas between")
    return ",".join(each for each in GROUPS if each in named)


class PnlFilters(Span):
    currency: Name | None = Field(None, description="Default: the account's own.")
    strategy: Name | None = None
    group_by: Annotated[str, AfterValidator(_groups)] = Field(
        "strategy", description="Any of `day`, `strategy` and `symbol`, with commas between."
    )

    @property
    def groups(self) -> list[str]:
        return self.group_by.split(",")


class AlertFilters(Paging):
    account: str | None = None
    open: bool = Field(False, description="Only alerts that have not been cleared.")


def _cursor(value: Any) -> int | str:
    if not re.fullmatch("[0-9]{1,18}|now", str(value)):
        raise ValueError("must be a cursor from the feed, or `now`")
    return value if value == "now" else int(value)


class FeedPosition(Parameters):
    after: Annotated[
        Whole | Literal["now"], PlainValidator(_cursor), WithJsonSchema({"type": "string"})
    ] = Field(0, description="A cursor, or `now`. Default: the account's first event.")


class FeedPoll(FeedPosition):
    wait: Annotated[float, Field(ge=0, le=30), BeforeValidator(in_range)] = Field(
        0, description="Seconds to wait if there is no event yet."
    )


class LeaseHolder(Input):
    strategy: str
    instance: str = Field(description="Unique to this run of the bot.")


class LeaseClaim(LeaseHolder):
    cancel_after_seconds: Whole | None = Field(
        None,
        ge=LIFETIME.seconds,
        le=3600,
        description="Cancel the strategy's orders if no heartbeat comes for this long.",
    )
