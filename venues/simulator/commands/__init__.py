"""The control API. `key` names an account; amounts are decimals or their text."""

from decimal import Decimal
from typing import Any

from venues.decimals import bounded
from venues.simulator.core import Simulator
from venues.simulator.records import Account, Market, Order
from venues.types import ActivityKind, Terms, plain

Amount = str | int | Decimal


class CommandGroup:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._exchange = simulator.exchange

    def _account(self, key: str) -> Account:
        if key not in self._exchange.accounts:
            raise ValueError(f"There is no account with the key {key}")
        return self._exchange.accounts[key]

    def _market(self, symbol: str) -> Market:
        if symbol not in self._exchange.markets:
            raise ValueError(f"There is no symbol {symbol}")
        return self._exchange.markets[symbol]

    def _move(
        self, key: str, movements: dict[str, Decimal], kind: ActivityKind | None, **notes: Any
    ) -> None:
        account = self._account(key)
        for asset, change in movements.items():
            if change < 0 and -change > (free := self._exchange.clearing.spendable(account, asset)):
                raise ValueError(f"Only {plain(free)} {asset} is free")
        self._exchange.move(account, movements, kind, **notes)

    def _open_order(self, key: str, order_id: str) -> Order:
        dialect = self._simulator.dialect
        found = [
            order
            for order in self._exchange.archives[self._account(key).key].open_orders()
            if str(order_id) in (dialect.placed_as(order), dialect.order_id(order))
        ]
        if len(found) != 1:
            raise ValueError(f"{len(found)} open orders have the id {order_id}")
        return found[0]

    def _row(self, order: Order) -> dict[str, Any]:
        terms = order.terms
        return {
            "venue_order_id": self._simulator.dialect.order_id(order),
            "client_order_id": self._simulator.dialect.placed_as(order),
            **{name: getattr(terms, name) for name in Terms.__dataclass_fields__},
            "status": order.status,
            "executed": order.executed,
            "value": order.value,
            "origin": order.origin,
            "arrived_at": order.arrived_at,
            "updated_ms": order.updated_ms,
        }

    def _token(self) -> str:
        return self._simulator.random.randbytes(32).hex()


def number(value: Amount) -> Decimal:
    if (result := bounded(str(value))).is_finite():
        return result
    raise ValueError(f"{value!r} is not a number")


def positive(value: Amount) -> Decimal:
    if (result := number(value)) <= 0:
        raise ValueError(f"{value} is not above zero")
    return result


def nonzero(value: Amount) -> Decimal:
    if result := number(value):
        return result
    raise ValueError("The amount is zero")
