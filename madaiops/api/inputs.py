"""What the API takes."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from madaiops.bots.leases import LIFETIME
from madaiops.parsing.order_terms import TermsInput
from madaiops.parsing.reading import Amount, Input, Instant, Whole, in_range, upper
from orders.rules.states import State

LARGEST_PAGE = 1000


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


class OrderFilters(Paging):
    account: str | None = None
    strategy: str | None = None
    symbol: str | None = None
    state: Annotated[State, BeforeValidator(upper)] | None = None
    open: bool = Field(False, description="Only orders that have not ended.")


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
