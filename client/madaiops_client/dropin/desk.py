"""One ccxt exchange, joined to the MadaiOps account that trades for it."""

from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any

import ccxt

from madaiops_client.clients import Client
from madaiops_client.dropin import settings
from madaiops_client.dropin.chains import Chains
from madaiops_client.dropin.session import Session, session_for
from madaiops_client.steps import Steps, logger

Structure = dict[str, Any]  # One of ccxt's.
Params = dict[str, Any] | None

# ccxt's ids for a venue, where the venue's own name is not the only one.
_IDS = {
    "binance-spot": ("binance",),
    "binance-usdm": ("binance", "binanceusdm"),
    "bybit": ("bybit", "bybiteu"),
    "okx": ("okx", "myokx", "okxus"),
}


class Desk:
    def __init__(self, exchange: Any) -> None:
        self.exchange = exchange
        self.settings = settings.read(exchange.madaiops or {})
        self._warned: set[str] = set()

    @cached_property
    def session(self) -> Session:
        """Only on demand: an exchange that reads market data needs no token."""
        return session_for(self.settings)

    @property
    def client(self) -> Client:
        return self.session.client

    @property
    def chains(self) -> Chains:
        return self.session.chains

    @property
    def venue(self) -> str:
        return self.session.account["venue"]

    def check_account(self) -> Steps[None]:
        """That an order goes where the bot believes it does."""
        if not self.session.account:
            (self.session.account,) = (yield from self.client._get("/accounts"))["items"]
        account, exchange = self.session.account, self.exchange
        if exchange.id not in _IDS.get(self.venue, (self.venue,)):
            problem = f"the MadaiOps account {account['name']} is at {self.venue}"
            raise ccxt.NotSupported(f"{exchange.id} has only market data here: {problem}")
        is_practice = exchange.isSandboxModeEnabled or exchange.options.get("enableDemoTrading")
        if is_practice and not (account["paper"] or account["testnet"]):
            raise ccxt.PermissionDenied(
                f"{exchange.id} is in sandbox mode, but {account['name']} holds real money"
            )

    def market(self, symbol: str) -> Structure:
        """ccxt's market for a symbol that the bot names."""
        market = self.exchange.market(symbol)
        if market["spot"] and self.venue == "binance-usdm":  # MadaiOps would take the perpetual.
            problem = "is a spot market, and the MadaiOps account trades perpetuals"
            raise ccxt.BadSymbol(f"{self.exchange.id} {symbol} {problem}")
        return market

    def symbols(self, named: Iterable[str | None] | None) -> set[str]:
        return {self.market(each)["symbol"] for each in named or () if each}

    def symbol_of(self, shown: str) -> str:
        """ccxt's symbol for one that MadaiOps shows."""
        if self.venue == "binance-usdm" and ":" not in shown:
            return f"{shown}:{shown.partition('/')[2]}"
        return f"{shown}/USD" if self.venue == "alpaca" else shown

    def name_of(self, symbol: str) -> str:
        """MadaiOps's symbol for one of ccxt's."""
        return symbol.removesuffix("/USD") if self.venue == "alpaca" else symbol

    def followed(self) -> Steps[list[str]]:
        """The account's symbols, as far as this exchange has their markets."""
        symbols = map(self.symbol_of, (yield from self.client._account()).symbols)
        return [each for each in symbols if each in self.exchange.markets]

    def contract_size(self, symbol: str) -> Decimal:
        """ccxt counts contracts, and MadaiOps the base asset."""
        return Decimal(str(self.exchange.markets.get(symbol, {}).get("contractSize") or 1))

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning(message)
