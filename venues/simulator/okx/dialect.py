"""OKX's V5 API: spot and USDT swaps in one trading account."""

from collections.abc import Mapping
from typing import Any

from venues.simulator.core import Simulator
from venues.simulator.okx import wire
from venues.simulator.okx.account import AccountReads
from venues.simulator.okx.gateway import PREFIX, Gateway
from venues.simulator.okx.lists import Lists
from venues.simulator.okx.market_data import MarketData
from venues.simulator.okx.markets import MARKETS, TradingAccount
from venues.simulator.okx.orders import Orders
from venues.simulator.okx.sockets import Sockets
from venues.simulator.records import Change, Order
from venues.simulator.routing import Route
from venues.simulator.streams import Line


class Okx(Gateway):
    clearing = TradingAccount
    markets = MARKETS
    opening_balances = {"USDT": "1000000", "BTC": "10", "ETH": "100"}
    account_settings = {
        "passphrase": "Paper-Pass-1",
        "fee_rate": "0.001",
        "leverage": 20,
        "account_level": 2,  # Spot, Futures, Multi-currency or Portfolio margin mode, from 1 to 4.
        "hedge_mode": False,
        "borrows": False,
        "isolated": False,  # Its positions are told as isolated.
        "demo": None,  # Whether the key is one for demo trading. By default it serves for both.
        "can_trade": True,
        "can_withdraw": False,
        "revoked": False,
    }

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self._sockets = Sockets(self)

    def routes(self) -> Mapping[str, Route]:
        parts = Orders(self), Lists(self), AccountReads(self), MarketData(self)
        return {
            pattern.replace(" ", f" {PREFIX}"): route
            for part in parts
            for pattern, route in part.routes().items()
        }

    def order_id(self, order: Order) -> str:
        return f"algo:{wire.stop_id(order)}" if wire.is_stop(order) else wire.order_id(order)

    def connect(self, line: Line) -> bool:
        return self._sockets.connect(line)

    def receive(self, line: Line, message: str) -> None:
        self._sockets.receive(line, message)

    def events(self, change: Change) -> list[Any]:
        return self._sockets.events(change)
