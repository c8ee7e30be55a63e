"""The fields of a new order, which the API, the webhook and the ticket share."""

from typing import Any

from pydantic import Field

from madaiops.parsing.reading import (
    Input,
    Name,
    OrderType,
    RoundableAmount,
    RoundablePosition,
    Side,
    TimeInForce,
)
from orders.entry.decisions import HeldPosition, LooseTerms, Target
from orders.errors import Invalid
from orders.rules.brackets import Levels
from venues import types


class TermsInput(Input):
    """An order has `side`, `type` and `quantity`. With `target_position`, MadaiOps works those out.
    `stop_loss` or `take_profit` without them protects the position that is held."""

    symbol: str = Field(examples=["BTC/USDT"])
    round: bool = Field(
        False, description="Fit it to the venue's steps: never larger, and never at a worse price."
    )
    side: Side | None = None
    type: OrderType | None = None
    quantity: RoundableAmount | None = None
    quote_quantity: RoundableAmount | None = Field(
        None, description="In place of `quantity`: what it should be worth, in the quote asset."
    )
    close_position: bool | None = Field(
        None,
        description="In place of `quantity`: an exit for all of a position in a perpetual. While "
        "it rests, it grows with that position.",
    )
    price: RoundableAmount | None = None
    stop_price: RoundableAmount | None = None
    time_in_force: TimeInForce | None = None
    post_only: bool = False
    reduce_only: bool = False
    stop_loss: RoundableAmount | None = Field(
        None, description="The trigger of a stop for what it fills."
    )
    take_profit: RoundableAmount | None = Field(
        None, description="The limit of a target for what it fills."
    )
    target_position: RoundablePosition | None = Field(
        None, description="Where the strategy should be: 0 is flat, and below that short."
    )
    tag: Name | None = Field(None, description="A label to find or cancel the order by.")

    @property
    def levels(self) -> Levels:
        return Levels(self.stop_loss, self.take_profit)

    @property
    def terms(self) -> types.Terms | Target | HeldPosition:
        options: dict[str, Any] = {"rounds": self.round, "tag": self.tag or ""}
        if self.target_position is not None:
            unwanted = "side quantity quote_quantity close_position stop_price reduce_only"
            self._refuse(unwanted, "with a target_position")
            kind = self.type or (types.OrderType.LIMIT if self.price else types.OrderType.MARKET)
            shape = (kind, self.price, self.time_in_force, self.post_only)
            return Target(self.symbol, self.target_position, *shape, **options)
        if self.levels and not self.type and (self.reduce_only or not self.side):
            unwanted = "quote_quantity close_position price stop_price time_in_force post_only"
            self._refuse(unwanted, "to protect a held position")
            return HeldPosition(self.symbol, self.quantity, self.side, **options)
        if self.quantity:
            self._refuse("quote_quantity", "with a quantity")
        size = "quote_quantity" if self.quote_quantity else "quantity"
        if self.close_position:
            self._refuse("quantity quote_quantity stop_loss take_profit", "with close_position")
            size = "close_position"
        if missing := [name for name in ("side", "type", size) if not getattr(self, name)]:
            others = (f"{name}: is required" for name in missing[1:])
            raise Invalid("; ".join(["is required", *others]), field=missing[0])
        given = {name: getattr(self, name) for name in types.Terms.__dataclass_fields__}
        if self.quote_quantity:
            given |= {"quantity": types.ZERO, "quote_quantity": self.quote_quantity}
        if self.close_position:
            given |= {"quantity": types.ZERO, "reduce_only": True, "close_position": True}
        is_loose = self.quote_quantity or self.close_position or self.round or self.tag
        return LooseTerms(**given, **options) if is_loose else types.Terms(**given)

    def _refuse(self, names: str, when: str) -> None:
        for name in names.split():
            if getattr(self, name):
                raise Invalid(f"must be left out {when}", field=name)
