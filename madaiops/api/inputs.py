"""What the API takes."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from madaiops.bots.reading import Amount, Input, Instant, TermsInput, Whole, upper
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


class Amendment(Input):
    quantity: Amount | None = Field(None, description="The new total, fills so far included.")
    price: Amount | None = None


class Paging(Input):
    cursor: Whole | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=LARGEST_PAGE)


class OrderFilters(Paging):
    account: str | None = None
    strategy: str | None = None
    symbol: str | None = None
    state: Annotated[State, BeforeValidator(upper)] | None = None
    open: bool = Field(False, description="Only orders that have not ended.")


class AlertFilters(Paging):
    account: str | None = None
    open: bool = Field(False, description="Only alerts that have not been cleared.")
