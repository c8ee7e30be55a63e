"""The Kraken adapter."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from redis import Redis

from venues.endpoint import Command, Endpoint
from venues.interface import Connection, Stream, VenueError
from venues.kraken import account, endpoints, ledger, parsing
from venues.kraken.capabilities import cancel_cost
from venues.kraken.executions import Executions
from venues.kraken.history import History, Reuse
from venues.kraken.markets import KrakenMarkets
from venues.paging import Page, Params, distinct
from venues.payload import evidence, name, number, optional, rows, text, whole
from venues.refusals import Refused
from venues.rest import CANCEL_TIMEOUT_SECONDS
from venues.socket_stream import Ping
from venues.transport import Transport
from venues.types import (
    ZERO,
    Activity,
    ExecutionReport,
    FeeRates,
    Fill,
    Holdings,
    OrderRef,
    Outcome,
    Result,
    Status,
    plain,
)
from venues.unreadable import each

PING = Ping(json.dumps({"method": "ping"}), 20)
RECENT = timedelta(minutes=10)  # Where the fills of an order that the venue denies are sought.
MARGIN = timedelta(seconds=30)  # Before an order's time, which may be our own estimate.
_TYPE_NAMES = {ours: theirs for theirs, ours in parsing.ORDER_TYPES.items()}


class Kraken(KrakenMarkets):
    order_costs = endpoints.PLACE.costs
    cancel_costs = endpoints.CANCEL.costs

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._executions = Executions(self._rules, self._sight)
        self._trades = self._history(endpoints.TRADES, "trades", "time", limit=100)
        self._closed = self._history(
            endpoints.CLOSED_ORDERS, "closed", "closetm", closetime="close"
        )
        self._ledger = self._history(endpoints.LEDGER, "ledger", "time")
        self._open: list[Any] = []
        self._open_reuse = Reuse()
        self._on_credit: list[str] = []

    # The account.

    def check_account(self) -> list[str]:
        check = partial(account.key_warnings, must_trade=not self._connection.read_only)
        warnings = self._read(endpoints.KEY_INFO, {}, check)
        self.holdings()
        self.check_mode()
        return warnings

    def check_mode(self) -> None:
        """One request. A credit line shows in the balances, as they were last read."""

        def pairs_in(positions: Any) -> list[str]:
            return [name(row["pair"]) for row in parsing.keyed(positions or {})]

        pairs = self._read(endpoints.MARGIN_POSITIONS, {}, pairs_in)
        account.refuse_borrowing(pairs, self._on_credit)

    def identity(self) -> str:
        return self._read(endpoints.KEY_INFO, {}, lambda key: optional(name, key.get("iban")) or "")

    def holdings(self) -> Holdings:
        self._end_reuse()  # A list that is to explain these balances must not be older.
        holdings, self._on_credit = self._read(
            endpoints.BALANCES,
            {},
            lambda reply: (parsing.holdings(reply), parsing.on_credit(reply)),
        )
        return holdings

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        return ledger.activities(self._ledger.since(since, self.now()), self._rules.values())

    def fee_rates(self, symbol: str) -> FeeRates | None:
        def parse(reply: Any) -> FeeRates:
            (taker,) = reply["fees"].values()
            (maker,) = (reply.get("fees_maker") or reply["fees"]).values()
            return FeeRates(number(maker["fee"]) / 100, number(taker["fee"]) / 100)

        return self._read(endpoints.FEE_RATES, {"pair": self._followed(symbol).venue_symbol}, parse)

    # Orders.

    def _placing(self, order: OrderRef) -> Command:
        terms = order.terms
        params = {
            "pair": self._followed(terms.symbol).venue_symbol,
            "type": str(terms.side),
            "ordertype": _TYPE_NAMES[terms.type],
            "volume": plain(terms.quantity),
            "cl_ord_id": order.client_order_id,
            # Else a sale pays its fee in the coin, and takes more than the strategy has.
            "oflags": "fciq,post" if terms.post_only else "fciq",
        }
        prices = filter(None, (terms.stop_price, terms.price))
        params |= zip(("price", "price2"), map(plain, prices), strict=False)
        if terms.time_in_force:
            params["timeinforce"] = str(terms.time_in_force)

        def accepted(reply: Any) -> ExecutionReport:
            (txid,) = rows(reply["txid"])
            ids = name(txid), order.client_order_id
            report = ExecutionReport(terms, *ids, Status.OPEN, ZERO, None, raw=evidence(reply))
            self._end_reuse()
            self._executions.remember(replace(report, created_at=self._clock.now()))
            return report

        return Command(endpoints.PLACE, params, accepted)

    def cancel(self, order: OrderRef) -> Outcome:
        outcome = super().cancel(order)
        if outcome.result is Result.NOT_EXECUTED and endpoints.TOO_MANY_ORDERS in outcome.reason:
            # The counter of orders never refuses a batch.
            batch = Command(endpoints.CANCEL_BATCH, {"orders": [order.venue_order_id]}, _counted)
            now = self._clock.now()
            outcome = self._execute(lambda _: batch, order, now, {}, CANCEL_TIMEOUT_SECONDS)
        if outcome.result is Result.ACCEPTED:
            created_at = self._created_at(order.venue_order_id) or self._clock.now()
            cost = cancel_cost((self._clock.now() - created_at).total_seconds())
            self._budget.settle({}, {"orders": cost}, {})
        self._end_reuse()
        return outcome

    def _cancelling(self, order: OrderRef) -> Command:
        return Command(endpoints.CANCEL, {"txid": order.venue_order_id}, _counted)

    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        rules = self._followed(symbol)

        def latest(listed: Any) -> ExecutionReport | None:
            """An id of ours is free again once its order has ended, so several may have it."""
            found = None
            for row in sorted(parsing.keyed(listed), key=lambda row: number(row["opentm"])):
                found = self._executions.remember(parsing.order(rules, row))
                theirs = found.venue_order_id if venue_order_id else found.client_order_id
                is_on_it = self._rules_by_pair.get(row["descr"]["pair"]) is rules
                if theirs != (venue_order_id or client_order_id) or not is_on_it:
                    raise ValueError("it is about another order")
            return found

        if not venue_order_id:
            # In this sequence, one that ends in between is in the second list.
            by_id = {"cl_ord_id": client_order_id}
            return self._read(
                endpoints.OPEN_ORDERS, by_id, lambda reply: latest(reply["open"])
            ) or self._read(endpoints.CLOSED_ORDERS, by_id, lambda reply: latest(reply["closed"]))
        try:
            return self._one(endpoints.LOOK_UP, {"txid": venue_order_id}, latest)
        except Refused as error:
            if endpoints.NEVER_GIVEN_ID in str(error):
                return None
            raise

    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        return self._orders_in(self._open_rows(), symbols)

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        listed = [self._open_rows(symbol), self._closed.since(since, self.now(), symbol)]
        reports = self._orders_in(distinct(listed, "id"), [symbol])
        return [one for one in reports if since <= (one.created_at or since) <= until]

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        found = self._fills_in(self._trades.since(since, self.now(), symbol), symbol)
        return [fill for fill in found if fill.time <= until]

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        """No list is by order, so they are sought among all that have come since it."""
        if not self._created_at(venue_order_id):
            self.look_up(symbol, venue_order_id=venue_order_id, client_order_id="")
        since = (self._created_at(venue_order_id) or self.now() - RECENT) - MARGIN
        found = self._fills_in(self._trades.since(since, self.now()), symbol)
        return [fill for fill in found if fill.venue_order_id == venue_order_id]

    def _created_at(self, venue_order_id: str) -> datetime | None:
        known = self._executions.known.get(venue_order_id)
        return known.created_at if known else None

    def _orders_in(self, listed: list[Any], symbols: Sequence[str]) -> list[ExecutionReport]:
        wanted = {self._followed(symbol) for symbol in symbols}

        def parse(row: Any) -> ExecutionReport | None:
            rules = self._rules_by_pair.get(name(row["descr"]["pair"]))
            if not (rules and rules in wanted) or parsing.is_on_margin(row):
                return None
            return self._executions.remember(parsing.order(rules, row))

        return each(listed, parse)

    def _fills_in(self, listed: list[Any], symbol: str) -> list[Fill]:
        rules = self._followed(symbol)

        def parse(row: Any) -> Fill | None:
            is_on_it = self._rules_by_pair.get(name(row["pair"])) is rules
            return parsing.trade(rules, row) if is_on_it and not parsing.is_on_margin(row) else None

        return each(listed, parse)

    # The account's lists.

    def _open_rows(self, asker: str = "") -> list[Any]:
        if not self._open_reuse.serves(asker):
            with self._open_reuse.reading(asker):
                self._open = self._read(
                    endpoints.OPEN_ORDERS, {}, lambda reply: parsing.keyed(reply["open"])
                )
        return self._open

    def _history(self, endpoint: Endpoint, field: str, time_field: str, **params: Any) -> History:
        def turn(page: Page) -> Params | None:
            cursor = (page.reply.get("cursor") or {}).get("next")
            return {"cursor": cursor} if cursor else None

        def pages(start: int, end: int) -> Iterator[list[Any]]:
            asked = {**params, "with_cursor": "true", "start": start} | (
                {"end": end} if end else {}
            )
            return self._pages(endpoint, asked, turn, lambda reply: parsing.keyed(reply[field]))

        return History(pages, time_field)

    def _end_reuse(self) -> None:
        for reuse in (self._open_reuse, self._closed.reuse, self._trades.reuse):
            reuse.end()

    # Finding a watched account's symbols.

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        return set(each(self._open_rows(), lambda row: name(row["descr"]["pair"])))

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        traded = set(each(self._trades.since(since, self.now()), lambda row: name(row["pair"])))
        if not (new := traded - self._rules_by_pair.keys()):
            return set()
        listed = self._read(endpoints.PAIRS, {}, parsing.keyed)  # A trade has the pair's long name.
        return set(
            each(
                listed,
                lambda row: name(row["altname"]) if new & {row["id"], row["altname"]} else None,
            )
        )

    # The stream.

    def subscribe(self) -> Stream:
        token = self._read(endpoints.STREAM_TOKEN, {}, lambda reply: name(reply["token"]))
        params = {"channel": "executions", "token": token, "snap_orders": True}
        with self._logging_in("/v2", PING) as stream:
            answer = stream.ask(
                {"method": "subscribe", "params": params}, lambda message: "success" in message
            )
            if not answer["success"]:
                raise VenueError(text(f"Kraken refused the subscription: {answer['error']}"))
        return stream

    def _reports_in(self, event: Any) -> list[ExecutionReport]:
        if event.get("channel") != "executions":
            return []
        reports = each(event["data"], self._executions.report)
        return [] if event["type"] == "snapshot" else reports  # That only teaches the terms.


def _counted(reply: Any) -> None:
    """The reply to a cancel says no more of the order, which may have filled in part."""
    if not whole(reply["count"]) and not reply.get("pending"):
        raise ValueError("it has cancelled nothing")
