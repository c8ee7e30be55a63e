"""The Kraken dialect."""

import math
from decimal import Decimal
from typing import Any, ClassVar

from venues.kraken.capabilities import KRAKEN
from venues.simulator.commands import Amount, CommandGroup, nonzero
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call, Dialect, json_reply
from venues.simulator.faults import Kind
from venues.simulator.kraken import wire
from venues.simulator.kraken.account_data import AccountData
from venues.simulator.kraken.executions import Executions
from venues.simulator.kraken.gateway import Gateway, failure, params_of
from venues.simulator.kraken.market_data import MarketData
from venues.simulator.kraken.trading import KrakenCash, Trading
from venues.simulator.records import Account, Change, Market, Order
from venues.simulator.streams import Line
from venues.transport import Reply
from venues.types import ActivityKind, InstrumentSpec, Terms


def _market(base: str, price: int, tick: str, min_quantity: str) -> Market:
    rules = InstrumentSpec(
        f"{base}/USD",
        f"{wire.altname(base)}USD",
        base,
        "USD",
        tick=Decimal(tick),
        step=Decimal("0.00000001"),
        min_quantity=Decimal(min_quantity),
        min_value=Decimal("0.5"),
    )
    return Market(rules, Decimal(price))


class Commands(CommandGroup):
    def stake(self, key: str, asset: str, amount: Amount) -> None:
        """Moves it to a balance such as ETH.S; or back, if the amount is negative."""
        moved = nonzero(amount)
        self._move(key, {asset: -moved, f"{asset}.S": moved}, ActivityKind.CONVERSION)


class Kraken(Dialect):
    capabilities = KRAKEN
    clearing = KrakenCash
    markets = (
        _market("BTC", 50_000, "0.1", "0.00005"),
        _market("ETH", 3_000, "0.01", "0.001"),
        _market("SOL", 100, "0.01", "0.02"),
    )
    opening_balances: ClassVar = {"USD": "1000000", "BTC": "10", "ETH": "100"}
    account_settings: ClassVar = {
        "fee_rate": "0.0025",
        "fee_in_base": False,  # On the orders that the owner places by hand.
        "consolidates": False,  # The history tells a taker's fills as one, as Kraken's does.
        "auto_earn": (),  # Assets whose free balance shows with ".F".
        "margin_positions": (),  # Pairs.
        "credit_used": "0",
        "revoked": False,
        "can_trade": True,
        "can_withdraw": False,
        "denied": (),  # Other permissions that the key lacks, such as "query-ledger".
    }

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self._gateway = gateway = Gateway(simulator)
        self._trading, self._executions = Trading(self, gateway), Executions(self)
        private = self._trading.routes() | AccountData(self, gateway).routes()
        private |= self._executions.routes()
        self._routes = {f"POST /0/private/{path}": route for path, route in private.items()}
        for path, route in MarketData(self, gateway).routes().items():
            self._routes[f"GET /0/public/{path}"] = route

    def identify(self, call: Call) -> tuple[str, str]:
        route = self._routes.get(f"{call.method} {call.path}")
        operation = route.operation if route else "other"
        if operation in ("open_orders", "orders") and "cl_ord_id" in params_of(call):
            operation = "look_up"
        return call.headers.get("api-key", ""), operation

    def answer(self, call: Call) -> Reply:
        if route := self._routes.get(f"{call.method} {call.path}"):
            return self._gateway.answer(call, route)
        return json_reply({"error": ["EGeneral:Unknown method"]}, 404)

    def trouble(self, kind: Kind, seconds: float) -> Reply:
        until = math.ceil(self.clock.now_ms() / 1000 + (seconds or 1))
        words = {
            Kind.THROTTLE: f"EService:Throttled: {until}",
            Kind.BAN: "EGeneral:Temporary lockout",
            Kind.BACKEND_TIMEOUT: "EService:Deadline elapsed",
        }
        return failure(words.get(kind, "EService:Unavailable"))

    def order_id(self, order: Order) -> str:
        return wire.txid("O", order.serial)

    def placed_as(self, order: Order) -> str:
        return wire.client_id(order)

    def venue_symbol(self, model: InstrumentSpec, base: str, quote: str) -> str:
        return wire.altname(base) + wire.altname(quote)

    def place_by_hand(self, account: Account, terms: Terms, client_id: str) -> Order:
        fee_flag = "fcib" if account.settings["fee_in_base"] else "fciq"
        return self._trading.enter(account, terms, client_id, "hand", fee_flag)

    def commands(self) -> Commands:
        return Commands(self.simulator)

    def events(self, change: Change) -> list[Any]:
        return self._executions.events(change)

    def connect(self, line: Line) -> bool:
        return self._executions.connect(line)

    def receive(self, line: Line, message: str) -> None:
        self._executions.receive(line, message)
