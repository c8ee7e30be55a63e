"""A bot with no edge. It trades through the public API like any other, and only to be watched."""

import random
import time
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from madaiops.demo.paper import NAME, SYMBOLS
from venues.simulator.control import Control

STRATEGY = "demo"
BRACKETED = "demo-swing"  # It buys with a stop and a target, and leaves the rest to MadaiOps.
STOP_LOSS, TAKE_PROFIT = Decimal("0.997"), Decimal("1.003")
MOST_OPEN, MOST_EXITS = 8, 4
# Busy while someone is likely to be watching, then slow, so that weeks leave a small history.
BUSY_SECONDS, BUSY_PAUSE_SECONDS, SLOW_PAUSE_SECONDS = 900, 2, 30
# How far from the market a limit order rests, as a fraction. The nearest soon fill, in parts.
DISTANCES = ("0.0001", "0.0002", "0.0004", "0.001", "0.01")
ORDER_VALUES = (1_000, 6_000)
LEAST_FREE_VALUE = 100_000  # Of each asset. Fees eat paper money too, so it is topped up.

type Api = Callable[..., Any]  # As `ApiClient.call`.


class DemoBot:
    def __init__(self, api: Api, venue: Control, key: str) -> None:
        self.api, self.venue, self.key = api, venue, key
        self.started_at = time.monotonic()
        self.random = random.Random()

    @property
    def pause_seconds(self) -> float:
        is_busy = time.monotonic() - self.started_at < BUSY_SECONDS
        return BUSY_PAUSE_SECONDS if is_busy else SLOW_PAUSE_SECONDS

    def step(self) -> None:
        account = self.api("GET", f"/accounts/{NAME}")
        is_paused = account["trading"] == "paused" or STRATEGY in account["paused_strategies"]
        if is_paused or account["feed"] != "live":
            return
        prices = {symbol: Decimal(price) for symbol, price in self.venue.prices().items()}
        self._top_up(prices)
        if BRACKETED not in account["paused_strategies"]:
            self._swing(prices)
        live = self.api("GET", f"/orders?strategy={STRATEGY}&open=true")["items"]
        if len(live) >= MOST_OPEN:
            self.api("POST", f"/orders/{live[-1]['id']}/cancel")
        if len(live) <= MOST_OPEN:
            symbol = self.random.choice(SYMBOLS)
            self.api("POST", "/orders", self._decide(symbol, prices[symbol]))

    def _swing(self, prices: dict[str, Decimal]) -> None:
        if len(self.api("GET", f"/orders?strategy={BRACKETED}&open=true")["items"]) < MOST_EXITS:
            symbol = self.random.choice(SYMBOLS)
            market = prices[symbol]
            entry = _at_market(
                BRACKETED, symbol, "buy", self.random.randint(*ORDER_VALUES) / market
            )
            levels = {"stop_loss": market * STOP_LOSS, "take_profit": market * TAKE_PROFIT}
            self.api("POST", "/orders", entry | {k: f"{v:.2f}" for k, v in levels.items()})

    def _decide(self, symbol: str, market: Decimal) -> dict[str, Any]:
        positions = self.api("GET", f"/accounts/{NAME}/positions")["items"]
        held = sum(
            Decimal(each["quantity"])
            for each in positions
            if (each["strategy"], each["symbol"]) == (STRATEGY, symbol)
        )
        value = self.random.randint(*ORDER_VALUES)
        # The more it holds the likelier it sells, so its position stays small.
        sells = held * market > self.random.randint(0, 4 * ORDER_VALUES[1])
        decision = _at_market(STRATEGY, symbol, "sell" if sells else "buy", value / market)
        if self.random.random() < 0.15:
            return decision
        away = Decimal(self.random.choice(DISTANCES)) * (1 if sells else -1)
        return {**decision, "type": "limit", "price": f"{market * (1 + away):.2f}"}

    def _top_up(self, prices: dict[str, Decimal]) -> None:
        worth = {"USDT": Decimal(1), **{each.split("/")[0]: prices[each] for each in SYMBOLS}}
        for balance in self.api("GET", f"/accounts/{NAME}/balances")["items"]:
            price = worth.get(balance["asset"])
            if price and Decimal(balance["free"]) * price < LEAST_FREE_VALUE:
                self.venue.deposit(self.key, balance["asset"], f"{LEAST_FREE_VALUE / price:.4f}")


def _at_market(strategy: str, symbol: str, side: str, quantity: Decimal) -> dict[str, Any]:
    return {
        "strategy": strategy,
        "symbol": symbol,
        "side": side,
        "type": "market",
        "quantity": f"{quantity:.4f}",
        "signal_time": datetime.now(UTC).isoformat(),
    }
