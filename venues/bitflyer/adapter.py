"""The bitFlyer adapter, for Lightning's spot markets."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import ccxt
import orjson
from redis import Redis

from venues import clock, unreadable
from venues.backlog import Backlog
from venues.bitflyer import parsing
from venues.bitflyer.capabilities import BITFLYER
from venues.bitflyer.parsing import ORDER_ID
from venues.budget import Counts, Tier
from venues.interface import Connection, Listing, Unsupported, VenueError
from venues.paging import Page, Params, pages, readable
from venues.payload import from_iso, name, rows, understanding, whole
from venues.refusals import REFUSING, ErrorCategory, ErrorMapping, Refused
from venues.rest import Command, Endpoint, RestVenue
from venues.symbols import as_pairs, meant_by
from venues.transport import Transport
from venues.types import (
    Activity,
    ExecutionReport,
    Fill,
    Holdings,
    InstrumentSpec,
    OrderRef,
    Result,
    TimeInForce,
    plain,
)


def _public(path: str, tier: Tier = Tier.ROUTINE) -> Endpoint:
    return Endpoint(("public",), "GET", path, {"requests": 1}, tier, signed=False)


def _private(method: str, path: str, tier: Tier = Tier.ROUTINE) -> Endpoint:
    return Endpoint(("private",), method, path, {"requests": 1, "private": 1}, tier)


CLOCK = _public("getmarkets", Tier.URGENT)
MARKETS = {"USD": _public("getmarkets/usa"), "EUR": _public("getmarkets/eu")}
HOME_MARKETS = _public("getmarkets")
TICKER = _public("getticker")
PERMISSIONS = _private("GET", "getpermissions")
ADDRESSES = _private("GET", "getaddresses")
BALANCE = _private("GET", "getbalance", Tier.URGENT)
BALANCE_HISTORY = _private("GET", "getbalancehistory")
PLACE = _private("POST", "sendchildorder")
CANCEL = _private("POST", "cancelchildorder")
ORDERS = _private("GET", "getchildorders", Tier.URGENT)
EXECUTIONS = _private("GET", "getexecutions", Tier.URGENT)

PAGE = 100
MOST_OPEN_ORDERS = 500  # They all have the paging id 0, so they must fit on one page.
OLD_ROWS = 10  # An old order that ended lately can stand among new ones, so one proves nothing.
PRICE_SECONDS = 25  # Each price costs a request.
WATCH_SECONDS = 600
WINDOW_SECONDS = 300
HISTORY_OVERLAP = timedelta(minutes=1)
SECOND = timedelta(seconds=1)


class _Signer(ccxt.bitflyer):
    @staticmethod
    def json(data: Any, params: Any = None) -> str:
        """Sizes and prices are JSON numbers, and must not pass through a float."""
        return orjson.dumps(data, default=lambda each: orjson.Fragment(plain(each))).decode()


class Bitflyer(RestVenue):
    capabilities = BITFLYER
    signer_class = _Signer
    origin = "https://api.bitflyer.com"
    # bitFlyer publishes no list of codes. -208, "not accepted, try again", promises nothing.
    errors = (
        ErrorMapping(Result.NOT_EXECUTED, statuses={429}, category=ErrorCategory.TOO_MANY_REQUESTS),
        ErrorMapping(
            Result.NOT_EXECUTED, {-1}, REFUSING, "api limit", ErrorCategory.TOO_MANY_REQUESTS
        ),
        ErrorMapping(Result.NOT_EXECUTED, {-508}, REFUSING, category=ErrorCategory.TOO_MANY_ORDERS),
        ErrorMapping(Result.NOT_EXECUTED, {-2, -500}, REFUSING),
        ErrorMapping(Result.NOT_EXECUTED, statuses={401}),
        ErrorMapping(
            Result.REJECTED, None, REFUSING, "invalid product", ErrorCategory.NO_SUCH_SYMBOL
        ),
        ErrorMapping(Result.REJECTED, {*range(-200, -99), -205}, REFUSING),
        ErrorMapping(Result.UNKNOWN, statuses={403}, category=ErrorCategory.FIREWALL),
    )
    signs_of_new_rules = re.compile("maintenance|market state|order size|invalid (price|size)")
    order_costs = {**PLACE.costs, "orders": 1}
    cancel_costs = CANCEL.costs

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._priced_at: dict[str, float] = {}
        self._totals: Mapping[str, Decimal] = {}
        self._moved_at: dict[str, float] = {}  # When each balance was last seen to change.
        self._histories = defaultdict[str, Backlog](lambda: Backlog(HISTORY_OVERLAP))

    def _ask_time(self) -> datetime:
        """Only the Date header tells the time, in whole seconds. Ours is finer, if it agrees."""
        asked_at = self._clock.now()
        date = self._fetch(CLOCK, {}).headers.get("date")
        now = self._clock.now()
        with understanding("The reply's date"):
            told = parsedate_to_datetime(date) if date else now
            return now if asked_at - 2 * SECOND < told <= now else told.astimezone(UTC)

    def _error_in(self, payload: Any) -> tuple[int | None, str]:
        return whole(payload["status"]), str(payload["error_message"])

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        """The same headers tell of the key's limit or of the address's, as the call was signed."""
        name = "private" if endpoint.signed else "requests"
        return {
            **self._count_left(headers, "x-ratelimit", name, WINDOW_SECONDS),
            **self._count_left(headers, "x-orderrequest-ratelimit", "orders", WINDOW_SECONDS),
        }

    def _is_error(self, payload: Any) -> bool:
        return isinstance(payload, dict) and payload.get("status", 0) < 0

    def check_account(self) -> list[str]:
        self.holdings()
        try:
            allowed = self._permissions()
        except VenueError as error:
            return [f"Could not check whether this key may withdraw: {error}"]
        writes = () if self._connection.read_only else (PLACE, CANCEL)
        needed = (*writes, ORDERS, EXECUTIONS, BALANCE_HISTORY, ADDRESSES)
        warnings = []
        if lacking := [each.path for each in needed if f"/v1/me/{each.path}" not in allowed]:
            warnings.append(f"This key needs more permissions: {', '.join(lacking)}.")
        if allowed & {"/v1/me/withdraw", "/v1/me/sendcoin"}:
            warnings.append("This key may withdraw funds. Make one that may not.")
        return warnings

    def check_may_trade(self) -> list[str]:
        if not {f"/v1/me/{each.path}" for each in (PLACE, CANCEL)} <= self._permissions():
            raise Unsupported("This key may not trade. It must place and cancel orders.")
        return []

    def _permissions(self) -> set[str]:
        return self._read(PERMISSIONS, {}, lambda reply: set(map(name, rows(reply))))

    def identity(self) -> str:
        """The API names no account, but no two accounts have the same deposit address."""
        if f"/v1/me/{ADDRESSES.path}" not in self._permissions():
            return ""
        return self._read(ADDRESSES, {}, parsing.bitcoin_address)

    def listing(self, symbols: Sequence[str]) -> Listing:
        """Only its ticker tells whether a market runs. It also tells if a followed one is gone."""
        if all(symbol in self._rules for symbol in symbols):
            markets = [parsing.rules(self._rules[symbol].venue_symbol) for symbol in symbols]
        else:
            markets = self._markets(symbols)
        found = []
        for rules in markets:
            try:
                params = {"product_code": rules.venue_symbol}
                found.append(replace(rules, trading=self._read(TICKER, params, parsing.is_running)))
            except Refused as error:
                if not error.is_about_symbol:
                    raise
        return Listing(found, BITFLYER.rate_limits)

    def _markets(self, symbols: Sequence[str]) -> list[InstrumentSpec]:
        pairs = as_pairs(symbols)
        if "FXBTCJPY" in pairs:
            raise Unsupported("Only spot markets can be followed, not the CFD.")
        found = self._read(HOME_MARKETS, {}, parsing.markets)
        for currency, endpoint in MARKETS.items():
            if any(pair.endswith(currency) for pair in pairs):
                found += self._read(endpoint, {}, parsing.markets)
        return list({r.symbol: r for r in meant_by(symbols, found)}.values())

    def prices(self) -> dict[str, Decimal]:
        """Leaves out the symbols that were asked about a moment ago."""
        prices, now = {}, clock.steady()
        for symbol, rules in self._rules.items():
            is_due = now - self._priced_at.get(symbol, -math.inf) >= PRICE_SECONDS
            if rules.trading and is_due and (price := self._last_price(rules.venue_symbol)):
                prices[symbol] = price
        self._priced_at.update(dict.fromkeys(prices, clock.steady()))
        return prices

    def _ask_usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        """Bitcoin is the one coin that trades against both yen and dollars."""
        if not (bitcoin := self._last_price("BTC_USD")):
            return {}
        prices = {"BTC": bitcoin}
        if set(assets) != {"BTC"} and (bitcoin_in_yen := self._last_price("BTC_JPY")):
            prices["JPY"] = bitcoin / bitcoin_in_yen
        for asset in sorted(set(assets) - {"BTC", "JPY"}):
            for quote in ("JPY", "BTC"):
                if quote in prices and (price := self._last_price(f"{asset}_{quote}")):
                    prices[asset] = price * prices[quote]
                    break
        return {asset: prices[asset] for asset in assets if asset in prices}

    def _last_price(self, code: str) -> Decimal | None:
        try:
            return self._read(TICKER, {"product_code": code}, parsing.last_price)
        except Refused as error:
            if error.outcome.result is not Result.REJECTED:
                raise
            return None

    # Finding symbols. Every list is by market, and there are only a few markets.

    def markets_of(self, coins: Sequence[str], quote: str) -> list[str]:
        listed = {each.symbol for each in self._unfollowed([quote])}
        return [symbol for coin in coins if (symbol := f"{coin}/{quote}") in listed]

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        return set(self._newest_rows(locked, ORDERS, child_order_state="ACTIVE"))

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        latest = self._newest_rows(moved, EXECUTIONS)
        with understanding("The list of fills"):
            return {symbol for symbol, row in latest.items() if from_iso(row["exec_date"]) >= since}

    def _unfollowed(self, assets: Collection[str]) -> list[InstrumentSpec]:
        """The markets that trade one of these."""
        lists = [HOME_MARKETS, *(MARKETS[each] for each in MARKETS if each in assets)]
        found = {r.symbol: r for each in lists for r in self._read(each, {}, parsing.markets)}
        new = (rules for symbol, rules in found.items() if symbol not in self._rules)
        return [rules for rules in new if rules.base in assets or rules.quote in assets]

    def _newest_rows(
        self, assets: Collection[str], endpoint: Endpoint, **filters: str
    ) -> dict[str, Any]:
        """By symbol, where the list has any."""
        found = {}
        for rules in self._unfollowed(assets) if assets else ():
            params = {"product_code": rules.venue_symbol, "count": 1, **filters}
            try:
                if listed := self._read(endpoint, params, rows):
                    found[rules.symbol] = listed[0]
            except Refused as error:
                if not error.is_about_symbol:  # Such as a market of another region.
                    raise
        return found

    # Orders.

    def _placing(self, order: OrderRef) -> Command:
        terms = order.terms
        params = {
            **self._product(terms.symbol),
            "child_order_type": terms.type.upper(),
            "side": terms.side.upper(),
            "size": terms.quantity,
        }
        if terms.price is not None:
            params["price"] = terms.price
            params["time_in_force"] = str(terms.time_in_force or TimeInForce.GTC)
        return Command(PLACE, params, lambda reply: parsing.placed(order, reply))

    def _cancelling(self, order: OrderRef) -> Command:
        """The reply is an empty success, also for an order that does not exist."""
        params = {**self._product(order.terms.symbol), ORDER_ID: order.venue_order_id}
        return Command(CANCEL, params, lambda reply: None)

    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        if not venue_order_id:
            raise VenueError("bitFlyer knows an order only by the id that it gave it")
        listed = self._read(ORDERS, {**self._product(symbol), ORDER_ID: venue_order_id}, rows)
        found = [r for r in self._reports(symbol, listed) if r.venue_order_id == venue_order_id]
        if listed and not found:
            raise VenueError("The look-up was answered with other orders")
        return found[0] if found else None

    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        return [
            report
            for symbol in symbols
            for report in self._reports(symbol, self._newest(symbol, child_order_state="ACTIVE"))
        ]

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        """Those that ended without a fill are missing: bitFlyer forgets them."""
        # Orders are timed in whole seconds.
        since, until = since.replace(microsecond=0), until.replace(microsecond=999_999)
        found = self._back_to(
            since, "child_order_date", ORDERS, self._product(symbol), self._newest(symbol)
        )
        reports = self._reports(symbol, found)
        return [each for each in reports if each.created_at and since <= each.created_at <= until]

    def _newest(self, symbol: str, **filters: str) -> list[Any]:
        """Every open order, and then as many others as fit."""

        def parse(reply: Any) -> list[Any]:
            ended = readable(rows(reply), lambda row: row["child_order_state"] != "ACTIVE")
            if len(reply) - sum(ended) >= MOST_OPEN_ORDERS:
                raise VenueError(f"{symbol} has more open orders than one list can show")
            return reply

        params = {**self._product(symbol), **filters, "count": MOST_OPEN_ORDERS}
        return self._read(ORDERS, params, parse)

    def _reports(self, symbol: str, found: list[Any]) -> list[ExecutionReport]:
        """Oldest first. An order that ended between two pages is on both, and the later counts."""
        reports = unreadable.each(found, partial(parsing.order, self._followed(symbol)))
        return list({each.venue_order_id: each for each in reports}.values())[::-1]

    # Money.

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        return [each for each in self._fills(symbol, since, {}) if since <= each.time <= until]

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        fills = self._fills(symbol, datetime.min.replace(tzinfo=UTC), {ORDER_ID: venue_order_id})
        return [each for each in fills if each.venue_order_id == venue_order_id]

    def _fills(self, symbol: str, since: datetime, filters: Mapping[str, str]) -> list[Fill]:
        found = self._back_to(since, "exec_date", EXECUTIONS, {**self._product(symbol), **filters})
        return unreadable.each(found[::-1], partial(parsing.fill, self._followed(symbol)))

    def holdings(self) -> Holdings:
        holdings = self._read(BALANCE, {}, parsing.holdings)
        moved = dict(set(holdings.totals.items()) ^ set(self._totals.items()))
        self._moved_at = self._moved_at | dict.fromkeys(moved, clock.steady())
        self._totals = holdings.totals
        return holdings

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        """Each currency costs a request: ask about those that we trade, or have seen move."""
        traded = {name for rules in self._rules.values() for name in (rules.base, rules.quote)}
        moved = {name for name, at in self._moved_at.items() if clock.steady() - at < WATCH_SECONDS}
        currencies = sorted({*traded, *moved, *gaps})
        found = [each for name in currencies for each in self._history(name, since)]
        return sorted(found, key=lambda each: each.time)

    def _history(self, currency: str, since: datetime) -> list[Activity]:
        history, until = self._histories[currency], self.now()
        start = history.unread_from(since)
        found = self._back_to(start, "event_date", BALANCE_HISTORY, {"currency_code": currency})
        return history.extend(since, until, unreadable.each(found, parsing.activity))

    def _product(self, symbol: str) -> dict[str, Any]:
        return {"product_code": self._followed(symbol).venue_symbol}

    def _back_to(
        self,
        since: datetime,
        time_field: str,
        endpoint: Endpoint,
        params: Mapping[str, Any],
        first_page: list[Any] | None = None,
    ) -> list[Any]:
        """Rows, newest first, to somewhat before `since`. No list can be filtered by time."""

        def turn(page: Page) -> Params | None:
            ended = readable(page.rows, lambda row: (whole(row["id"]), from_iso(row[time_field])))
            ended = [(number, time) for number, time in ended if number]
            if len(page.rows) < PAGE or (ended and all(t < since for _, t in ended[-OLD_ROWS:])):
                return None
            return {"before": min(ended)[0], "count": PAGE}

        first = {**params, "count": PAGE}

        def read(asked: Params) -> Any:
            is_known = asked is first and first_page is not None
            return first_page if is_known else self._read(endpoint, asked, rows)

        return [row for page in pages(read, first, turn, rows) for row in page]
