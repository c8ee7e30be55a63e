"""What Binance's spot and futures protocols have in common."""

import math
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
from venues.paging import Page, Params, distinct, readable, windows
from venues.payload import amount, from_ms, name, rows, text, to_ms, whole
from venues.refusals import ANY_STATUS, ErrorCategory, ErrorMapping, Refused
from venues.rest import Endpoint, RestVenue
from venues.types import Fill, InstrumentSpec, Result, Side, Status, TimeInForce
from venues.unreadable import each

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
    ErrorMapping(Result.REJECTED, {-1013, -1014, -1018, -1020, -1108, -1111, -1112, -1128, -1130}),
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
        (one["filterType"], field): value
        for one in rows(row["filters"])
        for field, value in one.items()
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

    def _open[T](
        self,
        endpoint: Endpoint,
        weight_for_all: int,
        symbols: Sequence[str],
        parse: Callable[[InstrumentSpec, Any], T],
    ) -> list[T]:
        """An open list, symbol by symbol or all at once, whichever weighs less."""
        wanted = {rules.venue_symbol: rules for rules in map(self._followed, symbols)}

        def parse_row(row: Any) -> T | None:
            rules = wanted.get(name(row["symbol"]))
            return parse(rules, row) if rules else None

        def parse_list(reply: Any) -> list[T]:
            return each(reply, parse_row)

        if len(wanted) * endpoint.costs["weight"] < weight_for_all:
            try:
                pages = [self._read(endpoint, {"symbol": one}, parse_list) for one in wanted]
                return [found for page in pages for found in page]
            except Refused as error:
                if not error.is_about_symbol or len(wanted) == 1:
                    raise
        return self._read(replace(endpoint, costs=weight(weight_for_all)), {}, parse_list)

    def _symbols_in(self, endpoint: Endpoint, weight_for_all: int) -> set[str]:
        """Of an open list."""
        endpoint = replace(endpoint, costs=weight(weight_for_all))
        return self._read(
            endpoint, {}, lambda reply: set(each(reply, lambda row: name(row["symbol"])))
        )

    def _fills_of(
        self, endpoint: Endpoint, rules: InstrumentSpec, order_id: str, parse: Callable[[Any], Fill]
    ) -> list[Fill]:
        params = {"symbol": rules.venue_symbol, "orderId": order_id}
        listed = self._rows(endpoint, params, TRADE_CURSOR)
        if len(listed) >= PAGE_SIZE:  # Those were only the most recent.
            listed = self._rows(endpoint, {**params, "fromId": 0}, TRADE_CURSOR)
        fills = _in_order(listed, TRADE_CURSOR, parse)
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
        found: list[T] = []
        for start_ms, end_ms in windows(*span, self.history_window):
            params = {"symbol": rules.venue_symbol, "startTime": start_ms, "endTime": end_ms}
            found += _in_order(self._rows(endpoint, params, cursor, end_ms), cursor, parse, end_ms)
        return found

    def _rows(
        self, endpoint: Endpoint, params: Params, cursor: tuple[str, str], end_ms: float = math.inf
    ) -> list[Any]:
        """Read on by id, since times tie. A page starts at the last id again: when an account
        trades with itself, two rows share one."""
        parameter, id_field = cursor

        def turn(page: Page) -> Params | None:
            if len(page.rows) < PAGE_SIZE or max(readable(page.rows, _created_ms)) > end_ms:
                return None
            last = max(readable(page.rows, lambda row: whole(row[id_field])))
            return {parameter: last, "startTime": None, "endTime": None}

        pages = self._pages(endpoint, {**params, "limit": PAGE_SIZE}, turn)
        return distinct(pages, *((id_field, "orderId") if cursor is TRADE_CURSOR else (id_field,)))


def _created_ms(row: Any) -> int:
    return whole(row.get("createTime") or row["time"])


def _in_order[T](
    listed: list[Any], cursor: tuple[str, str], parse: Callable[[Any], T], end_ms: float = math.inf
) -> list[T]:
    def numbered(row: Any) -> tuple[tuple[int, int], T] | None:
        if _created_ms(row) > end_ms:
            return None
        return (whole(row[cursor[1]]), whole(row.get("orderId", 0))), parse(row)

    return [parsed for _, parsed in sorted(each(listed, numbered), key=lambda pair: pair[0])]
