"""What Binance's spot and futures protocols have in common."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar

import ccxt

from venues.binance.valuation import usd_price
from venues.budget import Costs, Count, Counts
from venues.capabilities import RateLimit
from venues.interface import REQUEST_LIFETIME
from venues.payload import amount, from_ms, name, rows, text, to_ms, whole
from venues.refusals import ANY_STATUS, ErrorCategory, ErrorMapping, Refused
from venues.rest import Endpoint, RestVenue
from venues.types import Fill, InstrumentSpec, Result, Side, Status, TimeInForce

PAGE_SIZE = 1000
SIDES = {"BUY": Side.BUY, "SELL": Side.SELL}
TIMES_IN_FORCE = {"IOC": TimeInForce.IOC, "FOK": TimeInForce.FOK}
# A history's paging parameter, and the field that it refers to.
ORDER_CURSOR, TRADE_CURSOR = ("orderId", "orderId"), ("fromId", "id")

# Any 5xx, and any code that is not here, is UNKNOWN.
COMMON_ERRORS = (
    ErrorMapping(
        Result.UNKNOWN, {-1006, -1007}, ANY_STATUS, category=ErrorCategory.BACKEND_TIMEOUT
    ),
    ErrorMapping(Result.NOT_EXECUTED, statuses={418}, category=ErrorCategory.BANNED),
    ErrorMapping(Result.NOT_EXECUTED, {-1015}, category=ErrorCategory.TOO_MANY_ORDERS),
    ErrorMapping(Result.NOT_EXECUTED, statuses={429}, category=ErrorCategory.TOO_MANY_REQUESTS),
    ErrorMapping(Result.NOT_EXECUTED, {-1003}, category=ErrorCategory.TOO_MANY_REQUESTS),
    ErrorMapping(Result.NOT_EXECUTED, {-1021}, category=ErrorCategory.CLOCK_IS_OFF),
    ErrorMapping(Result.NOT_EXECUTED, {-1002, -1022, -2014, -2015}),
    ErrorMapping(Result.NOT_EXECUTED, {None}, statuses={403}, category=ErrorCategory.FIREWALL),
    ErrorMapping(Result.UNKNOWN, {-2013}, category=ErrorCategory.NO_SUCH_ORDER),
    ErrorMapping(Result.REJECTED, {-1121}, category=ErrorCategory.NO_SUCH_SYMBOL),
    ErrorMapping(Result.REJECTED, {-1100}, words="'symbol", category=ErrorCategory.NO_SUCH_SYMBOL),
    ErrorMapping(Result.REJECTED, {-1013, -1014, -1020, -1108, -1111, -1112, -1128, -1130}),
    ErrorMapping(Result.REJECTED, {*range(-1106, -1099), *range(-1119, -1113)}),
    ErrorMapping(Result.UNKNOWN, statuses={403}, category=ErrorCategory.FIREWALL),
)

_STATUSES = {
    "NEW": Status.OPEN,
    "PENDING_NEW": Status.OPEN,
    "PARTIALLY_FILLED": Status.OPEN,
    "PENDING_CANCEL": Status.OPEN,
    "FILLED": Status.FILLED,
    "CANCELED": Status.CANCELED,
    "REJECTED": Status.REJECTED,
    "EXPIRED": Status.EXPIRED,
    "EXPIRED_IN_MATCH": Status.EXPIRED,
}
_OUR_ID = re.compile("[a-z0-9]{1,32}")
_LIMIT_NAMES = {"REQUEST_WEIGHT": "weight", "ORDERS": "orders", "RAW_REQUESTS": "requests"}
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_COUNT_HEADER = re.compile(r"x-mbx-(used-weight|order-count)-([0-9]{1,6})([smhd])")


def weight(cost: int) -> Costs:
    return {"weight": cost, "requests": 1}


def is_ours(client_id: str) -> bool:
    """Whether an id has the form of ours."""
    return bool(_OUR_ID.fullmatch(client_id))


def whole_id(value: Any) -> str:
    if not (result := name(value)).isdecimal():
        raise ValueError("an id is not a whole number")
    return result


def check_symbol(rules: InstrumentSpec, row: Any) -> None:
    if row["symbol"] != rules.venue_symbol:
        raise ValueError("it is about another symbol")


def status_of(word: Any, reason: Any = None) -> tuple[Status, str]:
    status = _STATUSES.get(name(word))
    if status is None:
        return Status.UNKNOWN, f"Unknown status {word}"
    if reason and reason != "NONE":
        return status, text(reason)
    return status, "Self-trade prevention" if word == "EXPIRED_IN_MATCH" else ""


def rate_limits_in(exchange_info: Any) -> list[RateLimit]:
    return [
        RateLimit(
            _LIMIT_NAMES[row["rateLimitType"]],
            whole(row["limit"]),
            whole(row["intervalNum"]) * _UNIT_SECONDS[row["interval"][0].lower()],
            per_account=row["rateLimitType"] == "ORDERS",
        )
        for row in rows(exchange_info.get("rateLimits", []))
        if row["rateLimitType"] in _LIMIT_NAMES and min(row["limit"], row["intervalNum"]) > 0
    ]


def rules_in(row: Any) -> InstrumentSpec:
    """One symbol of exchangeInfo. Every filter is optional."""
    values = {
        (each["filterType"], field): value
        for each in rows(row["filters"])
        for field, value in each.items()
    }

    def rule(kind: str, field: str) -> Any:
        return amount(values.get((kind, field), 0))

    base, quote = name(row["baseAsset"]), name(row["quoteAsset"])
    return InstrumentSpec(
        symbol=f"{base}/{quote}",
        venue_symbol=name(row["symbol"]),
        base=base,
        quote=quote,
        trading=row["status"] == "TRADING" and row.get("isSpotTradingAllowed") is not False,
        tick=rule("PRICE_FILTER", "tickSize"),
        min_price=rule("PRICE_FILTER", "minPrice"),
        max_price=rule("PRICE_FILTER", "maxPrice"),
        step=rule("LOT_SIZE", "stepSize"),
        min_quantity=rule("LOT_SIZE", "minQty"),
        max_quantity=rule("LOT_SIZE", "maxQty"),
        max_market_quantity=rule("MARKET_LOT_SIZE", "maxQty"),
        min_value=max(
            rule("NOTIONAL", "minNotional"),
            rule("MIN_NOTIONAL", "minNotional"),
            rule("MIN_NOTIONAL", "notional"),
        ),
        max_value=rule("NOTIONAL", "maxNotional"),
        perpetual="PERPETUAL" in row.get("contractType", ""),
        max_stops=int(rule("MAX_NUM_ALGO_ORDERS", "maxNumAlgoOrders")),
    )


class Binance(RestVenue):
    signer_class = ccxt.binance
    takes_private_keys = True
    signs_of_new_rules = re.compile(
        "symbol|market is closed|filter failure|precision|(tick|step) size|notional must"
        "|than (min|max) (price|quantity)"
    )
    stream_origins: ClassVar[tuple[str, str]]  # Live, and for testing.
    time_endpoint: ClassVar[Endpoint]
    tickers_endpoint: ClassVar[Endpoint]  # Of all symbols.
    history_window: ClassVar[timedelta]  # The longest span that one history request may cover.

    def _ask_time(self) -> datetime:
        return self._read(self.time_endpoint, {}, lambda reply: from_ms(reply["serverTime"]))

    def _stamp(self, signed_at: datetime) -> Mapping[str, Any]:
        lifetime_ms = int(REQUEST_LIFETIME.total_seconds() * 1000)
        return {"timestamp": to_ms(signed_at), "recvWindow": lifetime_ms}

    def _error_in(self, payload: Any) -> tuple[int | None, str]:
        return whole(payload["code"]), str(payload.get("msg", ""))

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        counts = {}
        for header, value in headers.items():
            if (match := _COUNT_HEADER.fullmatch(header)) and value.isdecimal() and len(value) < 12:
                limit = "weight" if match[1] == "used-weight" else "orders"
                counts[limit, int(match[2]) * _UNIT_SECONDS[match[3]]] = Count(int(value))
        return counts

    def _prices_in(self, reply: Any) -> dict[str, Decimal]:
        followed = self._rules_by_venue_symbol
        return {
            followed[row["symbol"]].symbol: price
            for row in ([reply] if isinstance(reply, dict) else rows(reply))
            if row["symbol"] in followed and (price := amount(row["price"]))
        }

    def _tickers(self) -> dict[str, Decimal]:
        def parse(reply: Any) -> dict[str, Decimal]:
            return {row["symbol"]: price for row in rows(reply) if (price := amount(row["price"]))}

        return self._read(self.tickers_endpoint, {}, parse)

    def _ask_usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        tickers = self._tickers()
        return {asset: price for asset in assets if (price := usd_price(asset, tickers))}

    def _stream_url(self, path: str) -> str:
        if self._connection.base_url:
            return "ws" + self._origin.removeprefix("http") + path
        return self.stream_origins[self._connection.testnet] + path

    def _one[T](
        self, endpoint: Endpoint, params: Mapping[str, Any], parse: Callable[[Any], T]
    ) -> T | None:
        """None only if the venue says that there is no such order."""
        try:
            return self._read(endpoint, params, parse)
        except Refused as error:
            if error.category is ErrorCategory.NO_SUCH_ORDER:
                return None
            raise

    def _open[T](
        self,
        endpoint: Endpoint,
        weight_for_all: int,
        symbols: Sequence[str],
        parse: Callable[[InstrumentSpec, Any], T],
    ) -> list[T]:
        """An open list, symbol by symbol or all at once, whichever weighs less."""
        wanted = {rules.venue_symbol: rules for rules in map(self._followed, symbols)}

        def parse_list(reply: Any) -> list[T]:
            return [
                parse(wanted[row["symbol"]], row) for row in rows(reply) if row["symbol"] in wanted
            ]

        if len(wanted) * endpoint.costs["weight"] < weight_for_all:
            try:
                pages = [self._read(endpoint, {"symbol": each}, parse_list) for each in wanted]
                return [found for page in pages for found in page]
            except Refused as error:
                if not error.is_about_symbol or len(wanted) == 1:
                    raise
        return self._read(replace(endpoint, costs=weight(weight_for_all)), {}, parse_list)

    def _symbols_in(self, endpoint: Endpoint, weight_for_all: int) -> set[str]:
        """Of an open list."""
        endpoint = replace(endpoint, costs=weight(weight_for_all))
        return self._read(endpoint, {}, lambda reply: {name(row["symbol"]) for row in rows(reply)})

    def _fills_of(
        self, endpoint: Endpoint, rules: InstrumentSpec, order_id: str, parse: Callable[[Any], Fill]
    ) -> list[Fill]:
        params = {"symbol": rules.venue_symbol, "orderId": order_id}
        fills = self._pages(endpoint, params, {}, TRADE_CURSOR, parse)
        if len(fills) >= PAGE_SIZE:  # Those were only the most recent.
            fills = self._pages(endpoint, params, {"fromId": 0}, TRADE_CURSOR, parse)
        return [fill for fill in fills if fill.venue_order_id == order_id]

    def _history[T](
        self,
        endpoint: Endpoint,
        rules: InstrumentSpec,
        span: tuple[datetime, datetime],
        cursor: tuple[str, str],
        parse: Callable[[Any], T],
    ) -> list[T]:
        """Every row in the span, oldest first."""
        start_ms, until_ms = map(to_ms, span)
        window_ms = int(self.history_window.total_seconds() * 1000)
        found: list[T] = []
        while start_ms <= until_ms:
            end_ms = min(start_ms + window_ms - 1, until_ms)
            symbol = {"symbol": rules.venue_symbol}
            window = {"startTime": start_ms, "endTime": end_ms}
            found += self._pages(endpoint, symbol, window, cursor, parse, end_ms)
            start_ms = end_ms + 1
        return found

    def _pages[T](
        self,
        endpoint: Endpoint,
        params: Mapping[str, Any],
        start: Mapping[str, Any],
        cursor: tuple[str, str],
        parse: Callable[[Any], T],
        end_ms: float = float("inf"),
    ) -> list[T]:
        """Read on by id, since times tie. A page starts at the last id again: when an account
        trades with itself, two rows share one."""
        parameter, id_field = cursor
        found: dict[tuple[int, int], T] = {}

        def keep(reply: Any) -> int | None:
            page = rows(reply)
            known = len(found)
            wanted = [row for row in page if whole(row.get("createTime") or row["time"]) <= end_ms]
            found.update(
                {(whole(row[id_field]), whole(row.get("orderId", 0))): parse(row) for row in wanted}
            )
            if len(wanted) < PAGE_SIZE:
                return None
            if len(found) == known:
                raise ValueError("its pages repeat")
            return max(found)[0]

        params = {**params, "limit": PAGE_SIZE}
        while (last := self._read(endpoint, {**params, **start}, keep)) is not None:
            start = {parameter: last}
        return [found[key] for key in sorted(found)]
