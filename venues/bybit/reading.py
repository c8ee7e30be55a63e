"""How Bybit is called, and how its lists of orders, trades and transactions are read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain, takewhile
from operator import itemgetter
from typing import Any

import ccxt
from redis import Redis

from venues import paging
from venues.backlog import Backlog
from venues.budget import Count, Counts
from venues.bybit import endpoints as api
from venues.bybit import parsing, wallet
from venues.bybit.capabilities import BYBIT
from venues.bybit.markets import LINEAR, SETTLED_IN, SPOT, category_of, naming
from venues.endpoint import Endpoint
from venues.interface import REQUEST_LIFETIME, Connection
from venues.paging import Params, by_cursor, distinct, readable, windows
from venues.payload import Malformed, from_ms, name, rows, to_ms, understanding, whole
from venues.recent import Recent
from venues.refusals import Code
from venues.rest import RestVenue
from venues.transport import Reply, Transport
from venues.types import ZERO, Activity, ExecutionReport, Fill, InstrumentSpec, Status
from venues.unreadable import each

LONGEST_SPAN = timedelta(days=7)
UNFILLED = {"orderStatus": "Cancelled,Rejected,Deactivated"}  # Listed only if asked for, for a day.
HISTORY_LAG = timedelta(seconds=60)
LOG_OVERLAP = timedelta(minutes=10)
LOG_MARGIN = timedelta(seconds=5)  # Between a trade's time and that of its row in the log.
RESULT_IS_AWAITED = timedelta(seconds=30)
WHOLE_CATEGORIES = {
    SPOT: {"category": SPOT},
    LINEAR: {"category": LINEAR, "settleCoin": SETTLED_IN},
}
_PAGE_SIZES = {
    api.TRADES.path: 100,
    api.POSITIONS.path: 200,
    api.INSTRUMENTS.path: 1000,
}
_NEXT_PAGE = by_cursor("cursor", "nextPageCursor")
_rows = itemgetter("list")


class BybitReading(RestVenue):
    capabilities = BYBIT
    signer_class = ccxt.bybit
    origin = "https://api.bybit.com"
    testnet_origin = "https://api-testnet.bybit.com"
    errors = api.ERRORS
    signs_of_new_rules = re.compile(
        "symbol|trading pair|not live|delisting|decimal|(price|qty) invalid|minimum|lower limit"
        "|too large|maximum limit"
    )
    takes_private_keys = True

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._signer.exchange.options["recvWindow"] = REQUEST_LIFETIME // timedelta(milliseconds=1)
        self._by_name = {(category_of(x), x.venue_symbol): x for x in connection.rules}
        self._results: Recent[tuple[str, str], Decimal] = Recent(50_000)  # By order and trade id.
        self._activities = Backlog(LOG_OVERLAP)

    def _ask_time(self) -> datetime:
        return self._read(api.TIME, {}, lambda told: from_ms(whole(told["timeNano"]) // 10**6))

    def _headers(self, endpoint: Endpoint, signed_at: datetime | None) -> Mapping[str, str | None]:
        return {"Referer": None}  # ccxt would name itself as the broker.

    def _is_error(self, payload: Any) -> bool:
        return whole(payload["retCode"]) != 0

    def _error_in(self, payload: Any) -> tuple[Code, str]:
        return whole(payload["retCode"]), str(payload.get("retMsg", ""))

    def _result_in(self, payload: Any) -> Any:
        return payload["result"]

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        with suppress(Malformed), understanding("A header"):
            used = whole(headers["x-bapi-limit"]) - whole(headers["x-bapi-limit-status"])
            return {(endpoint.lane, 1): Count(max(used, 0))}
        return {}

    def _wait_in(self, reply: Reply) -> float:
        if reply.status == 403:  # It is also what a barred country gets.
            return 600 if b"too frequent" in reply.body.lower() else 30
        return 5 if reply.status == 429 else 1  # An endpoint's own window is one second.

    # Pages.

    def _listed(self, endpoint: Endpoint, params: Params) -> Iterator[list[Any]]:
        """Even a last page names a next one. The positions are read too often to ask for it."""
        size = _PAGE_SIZES.get(endpoint.path, 50)

        def turn(page: paging.Page) -> Params | None:
            return None if endpoint is api.POSITIONS and len(page.rows) < size else _NEXT_PAGE(page)

        return self._pages(endpoint, {**params, "limit": size}, turn, _rows)

    def _between(
        self, endpoint: Endpoint, params: Params, since: datetime, until: datetime
    ) -> Iterator[list[Any]]:
        for start_ms, end_ms in windows(since, until, LONGEST_SPAN):
            yield from self._listed(endpoint, {**params, "startTime": start_ms, "endTime": end_ms})

    # Orders.

    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        """The real-time list forgets closed orders, and the history lags."""
        rules = self._followed(symbol)
        field = "orderId" if venue_order_id else "orderLinkId"
        params = {**naming(rules), field: venue_order_id or client_order_id}

        def parse(reply: Any) -> ExecutionReport | None:
            if not (listed := rows(reply["list"])):
                return None
            if listed[0][field] != params[field]:
                raise ValueError("it is about another order")
            return parsing.order(rules, listed[0])

        for endpoint, more in (
            (api.LOOK_UP, {}),
            (api.LOOK_UP_IN_HISTORY, {}),
            (api.LOOK_UP_IN_HISTORY, UNFILLED),
        ):
            if report := self._one(endpoint, params | more, parse):
                return report
        if not (venue_order_id and rules.perpetual):
            return None
        trades = self._trades_of(rules, venue_order_id)
        with understanding("A trade"):
            return parsing.forced_order(rules, trades)

    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        found = []
        for category, whole_category in WHOLE_CATEGORIES.items():
            wanted = [x for x in map(self._followed, symbols) if category_of(x) == category]
            if wanted:
                params = naming(wanted[0]) if len(wanted) == 1 else whole_category
                found += _reports(wanted, distinct(self._listed(api.REAL_TIME, params), "orderId"))
        return found

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        """In the order in which an order moves between the lists, so that none slips through."""
        rules, now = self._followed(symbol), self.now()
        named, lately_ms = naming(rules), to_ms(max(since, now - HISTORY_LAG))

        def reaches_lately(page: list[Any]) -> bool:
            return any(readable(page, lambda row: whole(row["createdTime"]) >= lately_ms))

        pages = chain(
            self._listed(api.REAL_TIME, named),
            takewhile(reaches_lately, self._listed(api.REAL_TIME, named | {"openOnly": "1"})),
            self._between(api.HISTORY, named, since, until),
            self._between(api.HISTORY, named | UNFILLED, max(since, now - LONGEST_SPAN), until),
        )
        found: dict[str, ExecutionReport] = {}
        for report in _reports([rules], list(chain.from_iterable(pages))):
            is_inside = to_ms(since) <= to_ms(report.created_at or since) <= to_ms(until)
            known = found.get(report.venue_order_id)
            if is_inside and (not known or known.status is Status.OPEN):
                found[report.venue_order_id] = report
        return sorted(found.values(), key=lambda report: report.created_at or since)

    # Trades.

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        rules = self._followed(symbol)
        pages = self._between(api.TRADES, naming(rules), since, until)
        return self._fills_in(rules, distinct(pages, "orderId", "execId"))

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        rules = self._followed(symbol)
        fills = self._fills_in(rules, self._trades_of(rules, venue_order_id))
        return [fill for fill in fills if fill.venue_order_id == venue_order_id]

    def _trades_of(self, rules: InstrumentSpec, venue_order_id: str) -> list[Any]:
        pages = self._listed(api.ORDER_TRADES, {**naming(rules), "orderId": venue_order_id})
        return distinct(pages, "execId")

    def _fills_in(self, rules: InstrumentSpec, listed: list[Any]) -> list[Fill]:
        """Oldest first. The list of trades lacks their results, which are in the transaction log.

        A trade waits for its result as if the list were late. In the end it is taken without, so
        that the position is right, and the cash shows as a difference.
        """

        def lacks_result(row: Any) -> bool:
            realizes = parsing.is_trade(row) and parsing.may_realize(rules, row)
            return realizes and self._results.get(_trade_key(row)) is None

        def time_if_lacking(row: Any) -> datetime | None:
            return from_ms(row["execTime"]) if lacks_result(row) else None

        logged: dict[tuple[str, str], Decimal] = {}
        if times := list(filter(None, readable(listed, time_if_lacking))):
            params = {"category": LINEAR, "baseCoin": rules.base, "currency": rules.quote}
            span = min(times) - LOG_MARGIN, max(times) + LOG_MARGIN
            for page in self._between(api.TRANSACTIONS, params, *span):
                logged.update(each(page, wallet.result_of_trade))

        def parse(row: Any) -> Fill | None:
            if not parsing.is_trade(row):
                return None
            key = _trade_key(row)
            if (result := logged.get(key, self._results.get(key))) is not None:
                return parsing.trade(rules, row, result)
            is_awaited = self._clock.now() - from_ms(row["execTime"]) < RESULT_IS_AWAITED
            return None if is_awaited and lacks_result(row) else parsing.trade(rules, row, ZERO)

        fills = each(listed[::-1], parse)
        for key, result in logged.items():
            self._results.put(key, result)
        return sorted(fills, key=lambda fill: fill.time)

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        """Each fill adds rows to the log, so what has been read is kept."""
        since, now = from_ms(to_ms(since)), self.now()
        until = now + timedelta(seconds=1)
        start = min(self._activities.unread_from(since), until)
        pages = self._between(api.TRANSACTIONS, {"accountType": "UNIFIED"}, start, until)
        listed = list(chain.from_iterable(pages))
        return self._activities.extend(since, now, each(listed[::-1], wallet.activity))


def _trade_key(row: Any) -> tuple[str, str]:
    return name(row["orderId"]), name(row["execId"])


def _reports(wanted: Sequence[InstrumentSpec], listed: list[Any]) -> list[ExecutionReport]:
    """Of one category."""
    parsers = {rules.venue_symbol: partial(parsing.order, rules) for rules in wanted}
    return each(
        listed, lambda row: parsers[row["symbol"]](row) if row["symbol"] in parsers else None
    )
