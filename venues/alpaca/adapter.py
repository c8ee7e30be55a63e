"""The Alpaca adapter, for US shares."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import ccxt
from redis import Redis

from venues import unreadable
from venues.alpaca import parsing, records
from venues.alpaca.capabilities import ALPACA, CASH, rate_limits
from venues.backlog import Backlog
from venues.budget import Counts, Tier
from venues.capabilities import RateLimit
from venues.interface import Connection, Listing, Stream, Throttled, Unsupported, VenueError
from venues.paging import by_last_row, distinct, readable
from venues.payload import amount, from_iso, name, optional, rows, text, understanding, whole
from venues.refusals import ErrorCategory, ErrorMapping, Refused
from venues.rest import Command, Endpoint, RestVenue
from venues.symbols import as_tickers
from venues.transport import Reply, Transport
from venues.types import (
    Activity,
    ExecutionReport,
    Fill,
    Holdings,
    InstrumentSpec,
    OrderRef,
    Result,
    plain,
    position_key,
)


def _trading(method: str, path: str, tier: Tier = Tier.ROUTINE) -> Endpoint:
    """The key goes in a header, with no timestamp. Its limit is its own, not the address's."""
    return Endpoint(("trader", "private"), method, path, {"requests": 1}, tier, False, "requests")


CLOCK = _trading("GET", "v2/clock", Tier.URGENT)
ACCOUNT = _trading("GET", "v2/account", Tier.URGENT)
POSITIONS = _trading("GET", "v2/positions", Tier.URGENT)
ASSET = _trading("GET", "v2/assets/{symbol}")
ASSETS = _trading("GET", "v2/assets")
PLACE = _trading("POST", "v2/orders")
CANCEL = _trading("DELETE", "v2/orders/{id}")
BY_ID = _trading("GET", "v2/orders/{id}")
BY_CLIENT_ID = _trading("GET", "v2/orders:by_client_order_id", Tier.URGENT)
OPEN_ORDERS = _trading("GET", "v2/orders", Tier.URGENT)
ORDERS = _trading("GET", "v2/orders")
FILLS = _trading("GET", "v2/account/activities/FILL")
ACTIVITIES = _trading("GET", "v2/account/activities")
EVENTS = _trading("GET", "v2beta1/events/activities")
PRICES = Endpoint(
    ("market", "private"),
    "GET",
    "v2/stocks/trades/latest",
    {"prices": 1},
    signed=False,
    lane="prices",
)

DATA_ORIGIN = "https://data.alpaca.markets"
ORDER_PAGE, ACTIVITY_PAGE = 500, 100
MOST_SINGLE_ASSETS = 20  # Beyond that, the list of all assets is the cheaper way.
REPLAY_OVERLAP = timedelta(minutes=1)
SECOND = timedelta(seconds=1)
_TICKER = re.compile(r"[A-Z0-9][A-Z0-9.-]{0,19}")
_PAIR = re.compile("/.{3}")  # A class of shares, as in BRK/B, is shorter.


class Alpaca(RestVenue):
    capabilities = ALPACA
    signer_class = ccxt.alpaca
    origin = "https://api.alpaca.markets"
    testnet_origin = "https://paper-api.alpaca.markets"
    stream_origins = ("wss://api.alpaca.markets", "wss://paper-api.alpaca.markets")
    errors = (
        ErrorMapping(Result.UNKNOWN, statuses={504}, category=ErrorCategory.BACKEND_TIMEOUT),
        ErrorMapping(Result.NOT_EXECUTED, statuses={429}, category=ErrorCategory.TOO_MANY_REQUESTS),
        ErrorMapping(Result.NOT_EXECUTED, statuses={401}),
        ErrorMapping(Result.NOT_EXECUTED, {40110000}),
        ErrorMapping(Result.DUPLICATE, words="unique"),
        ErrorMapping(Result.DUPLICATE, words="duplicate"),
        ErrorMapping(Result.UNKNOWN, statuses={404}, words="endpoint"),  # It shares the next code.
        ErrorMapping(Result.UNKNOWN, None, {404}, "asset not found", ErrorCategory.NO_SUCH_SYMBOL),
        ErrorMapping(Result.UNKNOWN, {40410000}, {404}, category=ErrorCategory.NO_SUCH_ORDER),
        ErrorMapping(
            Result.UNKNOWN,
            statuses={404},
            words="order not found",
            category=ErrorCategory.NO_SUCH_ORDER,
        ),
        ErrorMapping(
            Result.REJECTED,
            statuses={422},
            words="than current price",
            category=ErrorCategory.WOULD_TRIGGER,
        ),
        ErrorMapping(Result.REJECTED, range(40010000, 42300000), {400, 403, 422}),
        ErrorMapping(Result.REJECTED, statuses={422}),
        ErrorMapping(Result.REJECTED, statuses={403}, words="sufficient"),
        ErrorMapping(Result.NOT_EXECUTED, {None}, {403}),  # A bad key, turned away at the gateway.
    )
    signs_of_new_rules = re.compile(
        "asset .*not (found|active)|not (tradable|fractionable)|trading halt|increment"
    )
    order_costs = {"requests": 1, "orders": 1}
    cancel_costs = CANCEL.costs

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._replayed = Backlog(REPLAY_OVERLAP)

    def _ask_time(self) -> datetime:
        return self._read(CLOCK, {}, lambda clock: from_iso(clock["timestamp"]))

    def _error_in(self, payload: Any) -> tuple[int | None, str]:
        code = payload.get("code")
        return None if code is None else whole(code), str(payload["message"])

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        return self._count_left(headers, "x-ratelimit", endpoint.lane, 60)

    def _origin_of(self, endpoint: Endpoint) -> str:
        return DATA_ORIGIN if endpoint is PRICES and not self._connection.base_url else self._origin

    def check_account(self) -> list[str]:
        try:
            account = self._read(ACCOUNT, {}, lambda reply: {**reply, "cash": parsing.cash(reply)})
        except Refused as error:
            if error.status not in (401, 403):
                raise
            hint = "Check the key and secret; a paper account's work only with the testnet option."
            raise VenueError(f"{error}. {hint}") from None
        if account.get("currency", CASH) != CASH:
            raise Unsupported(f"Only an account that is kept in {CASH} can be followed.")
        if self._connection.read_only:
            return []
        if account.get("trade_suspended_by_user"):
            raise Unsupported("Trading is suspended. Allow it in the account's configuration.")
        if account.get("trading_blocked") or account.get("account_blocked"):
            raise Unsupported("Alpaca does not let this account trade. Ask its support why.")
        status = account.get("status")
        usable = status in ("ACTIVE", "PAPER_ONLY")
        return [] if usable else [f"Alpaca may refuse orders: the account is {text(status)}."]

    def identity(self) -> str:
        return self._read(ACCOUNT, {}, lambda reply: name(reply["id"]) if "id" in reply else "")

    def listing(self, symbols: Sequence[str]) -> Listing:
        if pairs := [symbol for symbol in symbols if _PAIR.search(symbol)]:
            raise Unsupported(f"Name US shares by their ticker, as in AAPL, not {text(pairs[0])}.")
        wanted = [symbol for symbol in sorted(as_tickers(symbols)) if _TICKER.fullmatch(symbol)]

        def parse(assets: Any) -> list[InstrumentSpec]:
            return [
                parsing.rules(asset)
                for asset in rows(assets)
                if asset["symbol"] in wanted
                and asset["status"] == "active"
                and asset.get("class", "us_equity") == "us_equity"
            ]

        found: list[InstrumentSpec] = []
        reply, is_answered = None, not wanted
        for symbol in wanted if len(wanted) <= MOST_SINGLE_ASSETS else ():
            try:
                reply = self._fetch(ASSET, {"symbol": symbol})
            except Refused as error:
                if error.status not in (404, 422):
                    raise
                is_answered |= error.is_about_symbol
            else:
                found += self._parse(ASSET, reply, lambda asset: parse([asset]))
                is_answered = True
        if not is_answered:
            reply = self._fetch(ASSETS, {"status": "active", "asset_class": "us_equity"})
            found = self._parse(ASSETS, reply, parse)
        return Listing(found, self._limits_in(reply))

    def _limits_in(self, reply: Reply | None) -> Sequence[RateLimit]:
        told = reply.headers.get("x-ratelimit-limit", "") if reply else ""
        is_usable = told.isdecimal() and len(told) < 12 and int(told) > 1
        return rate_limits(int(told)) if is_usable else self._limits

    def prices(self) -> dict[str, Decimal]:
        def parse(reply: Any) -> dict[str, Decimal]:
            trades = reply["trades"].items()
            return {symbol: amount(last["p"]) for symbol, last in trades if symbol in self._rules}

        return self._read(PRICES, {"symbols": ",".join(self._rules)}, parse) if self._rules else {}

    # Orders.

    def _placing(self, order: OrderRef) -> Command:
        terms = order.terms
        params = {
            "symbol": self._followed(terms.symbol).venue_symbol,
            "side": str(terms.side),
            "type": str(terms.type),
            "qty": plain(terms.quantity),
            "time_in_force": (terms.time_in_force or ALPACA.order_types[terms.type][0]).lower(),
            "client_order_id": order.client_order_id,
        }
        prices = {"limit_price": terms.price, "stop_price": terms.stop_price}
        params |= {field: plain(price) for field, price in prices.items() if price is not None}
        about = {"symbol": terms.symbol, "client_order_id": order.client_order_id}
        return Command(PLACE, params, lambda row: _order_with(about, row))

    def _placing_oco(self, target: OrderRef, stop: OrderRef) -> Command:
        """The target is the parent order. Its stop takes no id of ours."""
        assert stop.terms.stop_price
        command = self._placing(target)
        params = {**command.params, "order_class": "oco"}
        params["take_profit"] = {"limit_price": params.pop("limit_price")}
        params["stop_loss"] = {"stop_price": plain(stop.terms.stop_price)}
        return replace(command, params=params)

    def _cancelling(self, order: OrderRef) -> Command:
        return Command(CANCEL, {"id": quote(order.venue_order_id, safe="")}, lambda reply: None)

    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        if venue_order_id:
            endpoint, about = BY_ID, {"id": venue_order_id}
            params = {"id": quote(venue_order_id, safe=""), "nested": "true"}
        else:
            endpoint, about = BY_CLIENT_ID, {"client_order_id": client_order_id}
            params = about
        if not (report := self._one(endpoint, params, lambda row: _order_with(about, row))):
            return None
        if report.oco_group and not (report.linked or venue_order_id):  # Only by id can we ask.
            return self.look_up(symbol, venue_order_id=report.venue_order_id, client_order_id="")
        return report if report.terms.symbol == symbol else None

    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        return self._orders(OPEN_ORDERS, symbols, {"status": "open"})

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        params = {"status": "all", "symbols": symbol, **_span(since, until)}
        return self._orders(ORDERS, [symbol], params)

    def _orders(
        self, endpoint: Endpoint, symbols: Sequence[str], params: Mapping[str, Any]
    ) -> list[ExecutionReport]:
        def parse(row: Any) -> ExecutionReport | None:
            # An order of several option legs has no symbol.
            return parsing.order(row) if row.get("symbol") in symbols else None

        return unreadable.each(self._order_rows(endpoint, params), parse)

    def _order_rows(self, endpoint: Endpoint, params: Mapping[str, Any]) -> list[Any]:
        """Pages go by time. Each starts just before the end of the last, since times tie."""

        def just_before(row: Any) -> str:
            after = from_iso(row["submitted_at"]) - timedelta(microseconds=1)
            return f"{after:%Y-%m-%dT%H:%M:%S.%fZ}"

        params = {**params, "direction": "asc", "limit": ORDER_PAGE}
        turn = by_last_row("after", ORDER_PAGE, just_before)
        return distinct(self._pages(endpoint, params, turn), "id")

    # Money.

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        pages = self._activity_pages(FILLS, {"direction": "asc", **_span(since, until)})
        return _fills_with("symbol", symbol, distinct(pages, "id"))

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        """There is no filter by order: read back until its fills add up, or it did not exist."""
        pages: list[list[Any]] = []
        found: list[Any] = []
        since = None
        for page in self._activity_pages(FILLS, {"direction": "desc"}):
            pages.append(page)
            found += filter(None, readable(page, lambda r: r["order_id"] == venue_order_id and r))
            told = max(readable(found, lambda row: amount(row["cum_qty"])), default=0)
            listed = sum(readable(distinct([found], "id"), lambda row: amount(row["qty"])))
            if len(page) < ACTIVITY_PAGE or 0 < told <= listed:
                break
            since = since or self._created_at(symbol, venue_order_id)
            times = readable(page, lambda row: from_iso(row["transaction_time"]))
            if times and times[-1] < since - SECOND:
                break
        return _fills_with("order_id", venue_order_id, distinct(pages, "id"))[::-1]

    def _created_at(self, symbol: str, venue_order_id: str) -> datetime:
        """An order that is denied has only just been placed, if the look-up merely lags."""
        report = self.look_up(symbol, venue_order_id=venue_order_id, client_order_id="")
        return (report and report.created_at) or self.now() - timedelta(minutes=10)

    def _activity_pages(self, endpoint: Endpoint, params: Mapping[str, Any]) -> Iterator[list[Any]]:
        turn = by_last_row("page_token", ACTIVITY_PAGE, lambda row: name(row["id"]))
        return self._pages(endpoint, {**params, "page_size": ACTIVITY_PAGE}, turn)

    def holdings(self) -> Holdings:
        cash = self._read(ACCOUNT, {}, parsing.cash)
        held = self._read(POSITIONS, {}, parsing.positions)
        return Holdings(
            {CASH: cash} | {position_key(symbol): size for symbol, (size, _) in held.items()},
            positions={symbol: detail for symbol, (_, detail) in held.items()},
        )

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        params = {"category": "non_trade_activity", "direction": "asc", "after": _stamp(since)}
        listed = distinct(self._activity_pages(ACTIVITIES, params), "id")
        found = records.activities(listed, since)
        return sorted([*found, *self._busts(since)], key=lambda each: each.time)

    def _busts(self, since: datetime) -> list[Activity]:
        """Only the replay of events tells of them. It has every fill too, so none is read twice."""
        start, until = self._replayed.unread_from(since), self.now()
        # With an end in the future, the reply would stay open.
        span = {"since": _stamp(start), "until": _stamp(max(start, until))}
        try:
            with understanding("The replay of events"):
                found = records.busts(self._rules, self._fetch(EVENTS, span).body)
            self._blind_spots = []
        except Throttled:
            raise
        except VenueError as error:
            # The service is in beta, and must not keep fees and dividends from being explained.
            # Until it answers, a bust is an unexplained change, which pauses the account as well.
            found, until = [], start
            self._blind_spots = [f"Busts and corrections cannot be read: {error}"]
        return self._replayed.extend(since, until, found)

    # Finding symbols.

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        return _tickers_in(self._order_rows(ORDERS, {"status": "open"}))

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        pages = self._activity_pages(FILLS, {"direction": "asc", "after": _stamp(since)})
        return _tickers_in(distinct(pages, "id"))

    # The stream.

    def subscribe(self) -> Stream:
        keys = {"key": self._connection.key, "secret": self._connection.secret}
        listen = {"action": "listen", "data": {"streams": ["trade_updates"]}}
        with self._logging_in("/stream") as stream:
            if stream.ask({"action": "auth", **keys})["data"].get("status") != "authorized":
                raise VenueError("The stream did not accept the key")
            answer = stream.ask(listen, lambda message: message["stream"] != "trade_updates")
            if "trade_updates" not in answer["data"]["streams"]:
                raise VenueError("The stream did not confirm the subscription")
        return stream

    def _reports_in(self, event: Any) -> list[ExecutionReport]:
        if self._connection.read_only and event["stream"] == "trade_updates":
            for ticker in _tickers_in([event["data"].get("order", {})]):
                self._sight(ticker)
        return parsing.event(self._rules, event)


def _tickers_in(listed: list[Any]) -> set[str]:
    """Without the pairs of coins, which cannot be followed."""
    symbols = unreadable.each(listed, lambda row: optional(name, row.get("symbol")))
    return set(filter(_TICKER.fullmatch, symbols))


def _fills_with(field: str, value: str, listed: list[Any]) -> list[Fill]:
    return unreadable.each(listed, lambda row: parsing.fill(row) if row[field] == value else None)


def _order_with(fields: Mapping[str, str], row: Any) -> ExecutionReport:
    if any(row[field] != value for field, value in fields.items()):
        raise ValueError("it is about another order")
    return parsing.order(row)


def _stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _span(since: datetime, until: datetime) -> dict[str, str]:
    """Alpaca takes whole seconds, and leaves out both ends."""
    return {"after": _stamp(since - SECOND), "until": _stamp(until + SECOND)}
