"""Symbols, their rules and their prices."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.simulator.commands import Amount, CommandGroup, number, positive
from venues.simulator.records import Market
from venues.types import Status


class Markets(CommandGroup):
    def add_symbol(self, symbol: str, price: Amount, **rules: Amount) -> None:
        """A market like the venue's first of its kind, but for these `InstrumentSpec`. Beside
        spot, a perpetual is named like BTC/USDT:USDT."""
        dialect = self._simulator.dialect
        pair, colon, _ = symbol.partition(":")
        alike = [x.rules for x in dialect.markets if (":" in x.rules.symbol) == bool(colon)]
        if not alike:
            raise ValueError(f"Name the symbol like {dialect.markets[0].rules.symbol}")
        model = alike[0]
        base, _, quote = pair.partition("/")
        name = dialect.venue_symbol(model, base, quote)
        names: dict[str, Any] = {"symbol": symbol, "venue_symbol": name, "base": base}
        names["quote"] = quote or model.quote
        names |= {rule: number(value) for rule, value in rules.items()}
        self._exchange.keep(Market(replace(model, **names), positive(price)))

    def set_price(self, symbol: str, price: Amount, depth: Amount | None = None) -> None:
        """Fills what the price reaches. With `depth`, each price level offers only that much."""
        market, price = self._market(symbol), positive(price)
        market.depth = None if depth is None else positive(depth)
        self._exchange.set_price(market, price)
        self._exchange.keep(market)

    def prices(self) -> dict[str, Decimal]:
        return {symbol: market.price for symbol, market in self._exchange.markets.items()}

    def drift(self, steps: int = 1) -> None:
        for _ in range(steps):
            self._simulator.drift()

    def delist(self, symbol: str, remove: bool = True) -> None:
        """Cancels its orders. Without `remove`, it stays listed as not trading."""
        market = self._market(symbol)
        for archive in self._exchange.archives.values():
            for order in archive.open_orders(symbol):
                self._exchange.close(order, Status.CANCELED)
        market.rules, market.listed = replace(market.rules, trading=False), not remove
        self._exchange.keep(market)

    def halt(self, symbol: str) -> None:
        """Its orders stay, and can be cancelled. Nothing trades, and new orders are refused."""
        market = self._market(symbol)
        market.rules = replace(market.rules, trading=False)
        self._exchange.keep(market)

    def reopen(self, symbol: str) -> None:
        """After a halt or a delisting. What the price has reached meanwhile fills."""
        market = self._market(symbol)
        market.rules, market.listed = replace(market.rules, trading=True), True
        self._exchange.set_price(market, market.price)
        self._exchange.keep(market)

    def set_rules(self, symbol: str, **rules: Amount) -> None:
        """Changes these amounts of its `InstrumentSpec`, such as `tick`. Open orders stay."""
        market = self._market(symbol)
        for rule in rules:
            if not isinstance(getattr(market.rules, rule, None), Decimal):
                raise ValueError(f"{rule} is not a rule that can be set")
        amounts: dict[str, Any] = {rule: positive(value) for rule, value in rules.items()}
        market.rules = replace(market.rules, **amounts)
        self._exchange.keep(market)

    def reset_markets(self) -> None:
        """The venue's own symbols as they began. No order trades because of it."""
        for market in self._simulator.dialect.markets:
            self._exchange.keep(replace(market))
