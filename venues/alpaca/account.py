"""An account at Alpaca: whether it may trade, and its fills, holdings and records."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from redis import Redis

from venues import unreadable
from venues.alpaca import parsing, records
from venues.alpaca.calling import Calling, span, stamp
from venues.alpaca.capabilities import CASH
from venues.alpaca.endpoints import ACCOUNT, ACTIVITIES, EVENTS, FILLS, POSITIONS
from venues.backlog import Backlog
from venues.interface import Connection, Throttled, Unsupported, VenueError
from venues.paging import by_last_row, distinct
from venues.payload import name, text, understanding
from venues.refusals import Refused
from venues.rest import Endpoint
from venues.transport import Transport
from venues.types import (
    Activity,
    Fill,
    Holdings,
    position_key,
)

ACTIVITY_PAGE = 100
REPLAY_OVERLAP = timedelta(minutes=1)


class Account(Calling):
    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._replayed = Backlog(REPLAY_OVERLAP)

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

    # Money.

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        pages = self._activity_pages(FILLS, {"direction": "asc", **span(since, until)})
        return _fills_with("symbol", symbol, distinct(pages, "id"))

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        pages = self._activity_pages(FILLS, {"direction": "asc", "order_id": venue_order_id})
        return _fills_with("order_id", venue_order_id, distinct(pages, "id"))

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
        params = {"category": "non_trade_activity", "direction": "asc", "after": stamp(since)}
        listed = distinct(self._activity_pages(ACTIVITIES, params), "id")
        found = records.activities(listed, since)
        return sorted([*found, *self._busts(since)], key=lambda each: each.time)

    def _busts(self, since: datetime) -> list[Activity]:
        """Only the replay of events tells of them. It has every fill too, so none is read twice."""
        start, until = self._replayed.unread_from(since), self.now()
        # With an end in the future, the reply would stay open.
        span = {"since": stamp(start), "until": stamp(max(start, until))}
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


def _fills_with(field: str, value: str, listed: list[Any]) -> list[Fill]:
    return unreadable.each(listed, lambda row: parsing.fill(row) if row[field] == value else None)
