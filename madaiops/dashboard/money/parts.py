"""Each strategy's open positions, from the Positions page's own reading, so that both agree."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from madaiops.dashboard.protection import Protection
from orders.models import Account, Instrument

_AS_THEY_ARE = ("strategy", "quantity", "low", "high", "entry", "unrealized")


@dataclass(frozen=True)
class Part:
    account: Account
    instrument: Instrument
    strategy: str
    quantity: Decimal
    low: Decimal  # With `high`: what it may really be, counting the orders in doubt.
    high: Decimal
    entry: Decimal | None
    unrealized: Decimal | None
    protection: Protection | None  # None for what is too little for an order.

    @property
    def is_unprotected(self) -> bool:
        return bool(self.protection and not self.protection.is_whole)


def parts_of(holdings: list[dict[str, Any]]) -> list[Part]:
    return [
        Part(
            each["status"].account,
            symbol["instrument"],
            **{name: part[name] for name in _AS_THEY_ARE},
            protection=part["protection"] if part["can_close"] else None,
        )
        for each in holdings
        for symbol in each["symbols"]
        for part in symbol["parts"]
        if part["quantity"] or part["low"] != part["high"]
    ]
