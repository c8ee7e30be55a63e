"""The fields of a new order, which the API, the webhook and the ticket share."""

from pydantic import Field

from madaiops.parsing.reading import Amount, Input, OrderType, Position, Side, TimeInForce
from orders.entry.decisions import HeldPosition, Target
from orders.errors import Invalid
from orders.rules.brackets import Levels
from venues import types


class TermsInput(Input):
    """An order has `side`, `type` and `quantity`. With `target_position`, MadaiOps works those out.
    `stop_loss` or `take_profit` without them protects the position that is held."""

    symbol: str = Field(examples=["BTC/USDT"])
    side: Side | None = None
    type: OrderType | None = None
    quantity: Amount | None = None
    price: Amount | None = None
    stop_price: Amount | None = None
    time_in_force: TimeInForce | None = None
    post_only: bool = False
    reduce_only: bool = False
    stop_loss: Amount | None = Field(None, description="The trigger of a stop for what it fills.")
    take_profit: Amount | None = Field(None, description="The limit of a target for what it fills.")
    target_position: Position | None = Field(
        None, description="Where the strategy should be: 0 is flat, and below that short."
    )

    @property
    def levels(self) -> Levels:
        return Levels(self.stop_loss, self.take_profit)

    @property
    def terms(self) -> types.Terms | Target | HeldPosition:
        if self.target_position is not None:
            self._refuse("side quantity stop_price reduce_only", "with a target_position")
            kind = self.type or (types.OrderType.LIMIT if self.price else types.OrderType.MARKET)
            shape = (kind, self.price, self.time_in_force, self.post_only)
            return Target(self.symbol, self.target_position, *shape)
        if self.levels and not self.type and (self.reduce_only or not self.side):
            self._refuse("price stop_price time_in_force post_only", "to protect a held position")
            return HeldPosition(self.symbol, self.quantity, self.side)
        if missing := [name for name in ("side", "type", "quantity") if not getattr(self, name)]:
            others = (f"{name}: is required" for name in missing[1:])
            raise Invalid("; ".join(["is required", *others]), field=missing[0])
        names = types.Terms.__dataclass_fields__
        return types.Terms(**{name: getattr(self, name) for name in names})

    def _refuse(self, names: str, when: str) -> None:
        for name in names.split():
            if getattr(self, name):
                raise Invalid(f"must be left out {when}", field=name)
