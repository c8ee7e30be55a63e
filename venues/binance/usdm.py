"""The Binance USD-M adapter, for perpetual contracts in one-way mode."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from redis import Redis

from venues.binance import funding
from venues.binance import usdm_endpoints as api
from venues.binance import usdm_parsing as parse
from venues.binance.capabilities import USDM
from venues.binance.common import (
    rate_limits_in,
    rules_in,
)
from venues.binance.listen_key import ListenKeyStream
from venues.binance.usdm_income import IncomeHistory
from venues.binance.usdm_orders import UsdmOrders
from venues.budget import Counts
from venues.capabilities import RateLimit
from venues.endpoint import Endpoint
from venues.interface import Connection, Listing, Stream, Unsupported, VenueError
from venues.payload import amount, name, rows, understanding
from venues.refusals import Refused
from venues.symbols import meant_by
from venues.transport import Transport
from venues.types import (
    POSITION_PREFIX,
    Activity,
    ExecutionReport,
    FeeRates,
    Funding,
    Holdings,
    Leverage,
)

WALLET_ORIGIN = "https://api.binance.com"
HEDGE_MODE = (
    "This account is in hedge mode, where a symbol has a long and a short position at once. Close "
    "its positions and orders, then choose One-way Mode under Preferences, Position Mode in "
    "Binance Futures."
)


class BinanceUsdm(UsdmOrders):
    capabilities = USDM
    origin = "https://fapi.binance.com"
    testnet_origin = "https://demo-fapi.binance.com"
    stream_origins = ("wss://fstream.binance.com", "wss://demo-fstream.binance.com")
    errors = api.ERRORS
    time_endpoint = api.TIME
    tickers_endpoint = api.PRICES
    side_limits = (RateLimit("funding", 500, 300),)

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._income = IncomeHistory(partial(self._read, api.INCOME, parse=rows))
        self._has_credits: bool | None = None  # Until the account has been read.

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        """Binance says to ignore the weight that comes with the prices."""
        return (
            {}
            if endpoint in (api.PRICES, api.KEY_RIGHTS)
            else super()._counts_in(endpoint, headers)
        )

    def check_mode(self) -> None:
        def check(settings: Any) -> None:
            if settings["dualSidePosition"]:
                raise Unsupported(HEDGE_MODE)

        with self._if_served():
            return self._read(api.SETTINGS, {}, check)
        self._read(api.POSITION_MODE, {}, check)  # It weighs six times as much.

    def check_account(self) -> list[str]:
        self.check_mode()
        self.holdings()
        return [
            "The futures API does not tell whether this key may withdraw. Make sure it may not."
        ]

    def _origin_of(self, endpoint: Endpoint) -> str:
        is_elsewhere = endpoint is api.KEY_RIGHTS and not self._connection.base_url
        return WALLET_ORIGIN if is_elsewhere else self._origin

    def check_may_trade(self) -> list[str]:
        """Only the wallet API tells a key's rights, and the test system has none."""
        if self._connection.testnet:
            return ["The test system does not tell whether this key may trade."]
        try:
            may_trade = self._read(api.KEY_RIGHTS, {}, lambda key: key["enableFutures"])
        except VenueError as error:
            return [f"Could not check whether this key may trade: {error}"]
        if not may_trade:
            raise Unsupported("This key may not trade. Enable futures in API Management.")
        return []

    def identity(self) -> str:
        def parse_alias(balances: Any) -> str:
            aliases = (row.get("accountAlias") for row in rows(balances))
            return next(map(name, filter(None, aliases)), "")

        return self._read(api.BALANCE, {}, parse_alias)

    def listing(self, symbols: Sequence[str]) -> Listing:
        def parse_listing(info: Any) -> Listing:
            listed = rows(info["symbols"])
            perpetual = (rules_in(row) for row in listed if "PERPETUAL" in row["contractType"])
            return Listing(meant_by(symbols, perpetual), rate_limits_in(info))

        return self._read(api.EXCHANGE_INFO, {}, parse_listing)

    def prices(self) -> dict[str, Decimal]:
        return self._read(api.PRICES, {}, self._prices_in)

    def leverage(self, symbol: str) -> Leverage | None:
        venue_symbol = self._followed(symbol).venue_symbol

        def parse_settings(reply: Any) -> Leverage:
            (row,) = (each for each in rows(reply) if each["symbol"] == venue_symbol)
            return Leverage(amount(row["leverage"]), row["marginType"].upper() == "ISOLATED")

        return self._read(api.SYMBOL_SETTINGS, {"symbol": venue_symbol}, parse_settings)

    def fee_rates(self, symbol: str) -> FeeRates | None:
        params = {"symbol": self._followed(symbol).venue_symbol}
        return self._read(api.FEE_RATES, params, parse.fee_rates)

    def funding(self, symbols: Collection[str]) -> dict[str, Funding]:
        return {symbol: found for symbol in symbols if (found := self._funding(symbol))}

    def _funding(self, symbol: str) -> Funding | None:
        rules = self._rules.get(symbol)
        params = {"symbol": rules.venue_symbol if rules else symbol.replace("/", "")}
        try:
            index = self._read(api.PREMIUM_INDEX, params, dict)
            history = self._read(api.FUNDING_RATES, {**params, "limit": 2}, rows)
        except Refused as error:
            if error.outcome.doubts_rules:  # It is gone, or being settled.
                return None
            raise
        asset = parse.CREDITS if self._may_have_credits() else symbol.partition("/")[2]
        with understanding("The funding rate"):
            return funding.latest(index, history, self.now(), asset)

    # Money.

    def holdings(self) -> Holdings:
        names = self._rules_by_venue_symbol

        def parse_account(account: Any) -> Holdings:
            if any(row.get("positionSide", "BOTH") != "BOTH" for row in rows(account["positions"])):
                raise Unsupported(HEDGE_MODE)
            self._has_credits = any(row["asset"] == parse.CREDITS for row in account["assets"])
            return Holdings(parse.totals(account, names))

        holdings = self._read(api.ACCOUNT, {}, parse_account)
        if not any(key.startswith(POSITION_PREFIX) for key in holdings.totals):
            return holdings
        details = self._read(api.POSITIONS, {}, lambda reply: parse.details(reply, names))
        return replace(holdings, positions=details)

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        return self._income.activities(since, self.now())

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        """A round trip leaves no position, but its fees and its result are in the income."""
        return self._income.symbols(since, self.now())

    # The stream.

    def subscribe(self) -> Stream:
        renew = partial(self._read, api.LISTEN_KEY, {}, lambda reply: name(reply["listenKey"]))
        # With the key in the path, the live venue is reported to connect and then send nothing.
        return ListenKeyStream(self._stream_url("/private/ws?listenKey="), renew, self.parse_event)

    def _reports_in(self, event: Any) -> list[ExecutionReport]:
        if event["e"] == "listenKeyExpired":
            raise VenueError("The stream's listen key has expired")
        if event["e"] not in ("ORDER_TRADE_UPDATE", "ALGO_UPDATE"):
            return []
        if not (rules := self._rules_by_venue_symbol.get(event["o"]["s"])):
            self._sight(event["o"]["s"])
            return []
        if event["e"] == "ORDER_TRADE_UPDATE":
            report = parse.order_event(rules, event)
            is_unclear = any(parse.hides_settlement(rules, each) for each in report.fills)
            if is_unclear and self._may_have_credits():
                report = replace(report, fills=())  # The list of trades names the asset.
            return [self._whole_order(report)]
        stop, successor = self._remember(*parse.stop_event(rules, event))
        # Once one of our stops has triggered, its successor's events speak for it.
        has_triggered = successor or event["o"]["X"] in ("TRIGGERING", "TRIGGERED", "FINISHED")
        return [] if has_triggered and parse.is_marked(event["o"]["caid"]) else [stop]

    def _may_have_credits(self) -> bool:
        if self._has_credits is None:
            with suppress(VenueError):
                self.holdings()
        return self._has_credits is not False
