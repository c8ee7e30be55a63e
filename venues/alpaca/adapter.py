"""The Alpaca adapter, for US shares: orders, and their stream."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from venues import unreadable
from venues.alpaca import parsing
from venues.alpaca.account import Account
from venues.alpaca.calling import span, stamp
from venues.alpaca.capabilities import ALPACA
from venues.alpaca.endpoints import BY_CLIENT_ID, BY_ID, CANCEL, FILLS, OPEN_ORDERS, ORDERS, PLACE
from venues.alpaca.markets import TICKER, Markets
from venues.interface import Stream, VenueError
from venues.paging import by_last_row, distinct
from venues.payload import from_iso, name, optional
from venues.rest import Command, Endpoint
from venues.types import (
    ExecutionReport,
    OrderRef,
    plain,
)

ORDER_PAGE = 500


class Alpaca(Account, Markets):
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
        params = {"status": "all", "symbols": symbol, **span(since, until)}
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

    # Finding symbols.

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        return _tickers_in(self._order_rows(ORDERS, {"status": "open"}))

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        pages = self._activity_pages(FILLS, {"direction": "asc", "after": stamp(since)})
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
    return set(filter(TICKER.fullmatch, symbols))


def _order_with(fields: Mapping[str, str], row: Any) -> ExecutionReport:
    if any(row[field] != value for field, value in fields.items()):
        raise ValueError("it is about another order")
    return parsing.order(row)
