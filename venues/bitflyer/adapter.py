"""The bitFlyer adapter, for Lightning's spot markets: an account, its orders and its money."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from redis import Redis

from venues import clock, unreadable
from venues.backlog import Backlog
from venues.bitflyer import parsing
from venues.bitflyer.endpoints import (
    ADDRESSES,
    BALANCE,
    BALANCE_HISTORY,
    CANCEL,
    COMMISSION,
    EXECUTIONS,
    ORDERS,
    PERMISSIONS,
    PLACE,
)
from venues.bitflyer.parsing import ORDER_ID
from venues.bitflyer.realtime import Realtime
from venues.interface import Connection, Unsupported, VenueError
from venues.paging import readable
from venues.payload import name, rows
from venues.rest import Command
from venues.transport import Transport
from venues.types import (
    Activity,
    ExecutionReport,
    FeeRates,
    Fill,
    Holdings,
    OrderRef,
    TimeInForce,
)

MOST_OPEN_ORDERS = 500  # They all have the paging id 0, so they must fit on one page.
WATCH_SECONDS = 600
HISTORY_OVERLAP = timedelta(minutes=1)


class Bitflyer(Realtime):
    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._totals: Mapping[str, Decimal] = {}
        self._moved_at: dict[str, float] = {}  # When each balance was last seen to change.
        self._histories = defaultdict[str, Backlog](lambda: Backlog(HISTORY_OVERLAP))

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

    def fee_rates(self, symbol: str) -> FeeRates:
        rate = self._read(COMMISSION, self._product(symbol), parsing.commission_rate)
        return FeeRates(maker=rate, taker=rate)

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
