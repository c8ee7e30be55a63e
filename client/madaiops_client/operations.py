"""Everything that a client can do, as steps."""

import math
import os
import time
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from madaiops_client import records
from madaiops_client.errors import Invalid, OutcomeUnknown, Refused, StillOpen, Unreachable
from madaiops_client.lease import Lease
from madaiops_client.records import (
    Account,
    Alert,
    Balance,
    Cancelled,
    Event,
    LedgerEntry,
    Market,
    Order,
    Pnl,
    Position,
    Trade,
    read,
)
from madaiops_client.steps import REPLY_SECONDS, Sleep, Steps, call, judged, keep_trying, refusal

SEND_WITHIN = timedelta(seconds=60)
LONG_POLL_SECONDS = 20
Number = Decimal | str | int | float
Moment = datetime | date | str  # A day runs in the desk's time zone.


class Operations:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        strategy: str | None = None,
        instance: str | None = None,
        cancel_after_seconds: int | None = None,
        retry_seconds: float = 30,
    ) -> None:
        """`url` and `token` default to MADAIOPS_URL and MADAIOPS_TOKEN.

        Without a `strategy`, the client holds no lease and can only read and cancel. With
        `cancel_after_seconds`, the strategy's orders, except protective stops, are cancelled once
        the bot has been gone for that long. `retry_seconds` is how long a call keeps trying.
        """
        url = (url or os.environ.get("MADAIOPS_URL") or "http://127.0.0.1:8000").strip()
        token = (token or os.environ.get("MADAIOPS_TOKEN", "")).strip()
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"The url must start with http:// or https://, not {url[:20]!r}")
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("Give the token from `madaiops token add`, or set MADAIOPS_TOKEN")
        self._http_options: dict[str, Any] = {
            "base_url": url.rstrip("/").removesuffix("/api/v1") + "/api/v1",
            "headers": {"Authorization": f"Bearer {token}"},
        }
        self.strategy, self._retry_seconds = strategy, retry_seconds
        self._lease = Lease(strategy, instance, cancel_after_seconds) if strategy else None
        self._account_name = ""

    def _place(
        self,
        symbol: str,
        side: records.Side | None = None,
        quantity: Number | None = None,
        price: Number | None = None,
        *,
        signal_time: datetime | str | None = None,
        sequence: int = 0,
        key: str | None = None,
        type: records.OrderType | None = None,
        stop_price: Number | None = None,
        time_in_force: Literal["GTC", "IOC", "FOK", "DAY"] | None = None,
        post_only: bool = False,
        reduce_only: bool = False,
        stop_loss: Number | None = None,
        take_profit: Number | None = None,
        target_position: Number | None = None,
        quote_quantity: Number | None = None,
        close_position: bool = False,
        round: bool = False,
        tag: str | None = None,
        send_by: datetime | str | None = None,
    ) -> Steps[Order]:
        """Record a decision, or return the order that it has already made.

        Name it by `signal_time` (with `sequence`) or by `key`, from values that a restarted bot
        would arrive at again. Without a price or a `type`, it is a market order.

        `target_position` takes the place of `side` and `quantity`. `stop_loss` and `take_profit`
        protect what the order fills, or with no side and no target the position that is held.

        `quote_quantity` takes the place of `quantity`. `round` fits the terms to the venue's steps,
        never to a larger quantity or a worse price. `tag` is a label to find or cancel it by.

        `close_position` takes the place of `quantity` too. It makes an exit for all of a position
        in a perpetual, which grows with that position while it rests.
        """
        body = self._decision(
            symbol=symbol,
            side=side,
            type=type,
            quantity=quantity,
            quote_quantity=quote_quantity,
            price=price,
            stop_price=stop_price,
            time_in_force=time_in_force,
            post_only=post_only,
            reduce_only=reduce_only,
            stop_loss=stop_loss,
            take_profit=take_profit,
            target_position=target_position,
            close_position=close_position or None,
            round=round or None,
            tag=tag,
            signal_time=signal_time,
            sequence=sequence,
            send_by=send_by,
        )
        return (yield from self._trade("/orders", body, key))

    def _place_batch(
        self, orders: Iterable[Mapping[str, Any]]
    ) -> Steps[list[Order | Refused | OutcomeUnknown]]:
        """Record up to 100 decisions in one commit. Each is the arguments of `place`, by name.

        Returns for each its order, or the error that `place` would have raised.
        """
        body = {"orders": [self._decision(**each) for each in orders]}
        yield from self._get_ready_to_trade()
        reply, may_have_arrived = yield from keep_trying(
            "POST", "/orders/batch", self._retry_seconds, trades=True, json=body
        )
        return [
            judged(refusal(each["error"]), may_have_arrived)
            if each["error"]
            else read(Order, each["order"])
            for each in reply["items"]
        ]

    def _amend(
        self,
        order: Order | int,
        *,
        key: str,
        quantity: Number | None = None,
        price: Number | None = None,
        stop_price: Number | None = None,
        stop_loss: Number | None = None,
        take_profit: Number | None = None,
    ) -> Steps[Order]:
        """`quantity` is the new total, fills included. `stop_loss` and `take_profit` move the
        order's bracket. A repeat of `key` changes nothing."""
        levels = {"stop_loss": stop_loss, "take_profit": take_profit}
        body = _json(quantity=quantity, price=price, stop_price=stop_price, **levels)
        return (yield from self._trade(f"{_path(order)}/amend", body, key))

    def _cancel(self, order: Order | int) -> Steps[Order]:
        """Ask for a cancel. The order can still fill until it is final."""
        reply = yield from call("POST", f"{_path(order)}/cancel", self._retry_seconds, trades=True)
        return read(Order, reply)

    def _cancel_orders(
        self,
        *,
        symbol: str | None = None,
        side: records.Side | None = None,
        tag: str | None = None,
        all: bool = False,
        include_stops: bool = False,
    ) -> Steps[Cancelled]:
        """Cancel the strategy's live orders that match, except protective stops. A client with no
        strategy cancels in the whole account, and needs a filter or `all`."""
        filters = {"strategy": self.strategy, "symbol": symbol, "side": side, "tag": tag}
        body = _json(**filters, all=all, include_stops=include_stops)
        sending = call("POST", "/orders/cancel", self._retry_seconds, trades=True, json=body)
        return read(Cancelled, (yield from sending))

    def _order(self, order: Order | int) -> Steps[Order]:
        """The order as it is now."""
        return read(Order, (yield from self._get(_path(order))))

    def _orders(
        self,
        *,
        open: bool = False,
        symbol: str | None = None,
        state: records.State | None = None,
        key: str | None = None,
        client_order_id: str | None = None,
        tag: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int = 1000,
    ) -> Steps[list[Order]]:
        """The strategy's orders, or without one the account's, newest first."""
        found = yield from self._pages(
            "/orders",
            limit,
            strategy=self.strategy,
            open=open,
            symbol=symbol,
            state=state,
            key=key,
            client_order_id=client_order_id,
            tag=tag,
            since=since,
            until=until,
        )
        return read(list[Order], found)

    def _wait(self, order: Order | int, timeout: float = math.inf) -> Steps[Order]:
        """The order once it is final, or its last replacement if amended. Outlasts outages."""
        give_up_at, pause = time.monotonic() + timeout, 0.01
        while True:
            reply = yield from call("GET", _path(order), give_up_at - time.monotonic())
            seen: Order = read(Order, reply)
            if seen.replaced_by:
                order = seen.replaced_by
            elif seen.is_final:
                return seen
            elif time.monotonic() >= give_up_at:
                raise StillOpen(seen)
            else:
                yield Sleep(pause := min(pause * 1.5, 0.5))

    def _account(self) -> Steps[Account]:
        """Whether the token's account may trade, and how fresh its figures are."""
        (account,) = read(list[Account], (yield from self._get("/accounts"))["items"])
        self._account_name = account.name
        return account

    def _positions(self, *, as_of: Moment | None = None) -> Steps[list[Position]]:
        """The strategy's positions, or without one those of every strategy."""
        held = read(list[Position], (yield from self._of_account("positions", as_of=as_of)))
        wanted = _folded(self.strategy)
        return [each for each in held if wanted in ("", _folded(each.strategy))]

    def _balances(self, *, as_of: Moment | None = None) -> Steps[list[Balance]]:
        """The account's balances: as the venue last gave them, or from the ledger as of then."""
        return read(list[Balance], (yield from self._of_account("balances", as_of=as_of)))

    def _markets(self, symbol: str | None = None) -> Steps[list[Market]]:
        """The rules and the last price of each followed symbol, or of that one."""
        return read(list[Market], (yield from self._of_account("markets", symbol=symbol)))

    def _fills(
        self,
        *,
        symbol: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int = 1000,
    ) -> Steps[list[Trade]]:
        """The strategy's fills, or without one the account's, newest first."""
        path = yield from self._account_path("fills")
        filters = {"strategy": self.strategy, "symbol": symbol, "since": since, "until": until}
        return read(list[Trade], (yield from self._pages(path, limit, **filters)))

    def _ledger(
        self,
        *,
        symbol: str | None = None,
        kind: str | None = None,
        asset: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int = 1000,
    ) -> Steps[list[LedgerEntry]]:
        """The strategy's entries, or without one the account's, newest first."""
        path = yield from self._account_path("ledger")
        filters = {"strategy": self.strategy, "symbol": symbol, "since": since, "until": until}
        found = yield from self._pages(path, limit, **filters, kind=kind, asset=asset)
        return read(list[LedgerEntry], found)

    def _pnl(
        self,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        currency: str | None = None,
        group_by: str | None = None,
    ) -> Steps[Pnl]:
        """The strategy's results, or without one the account's, with its equity.

        `group_by` is any of "day", "strategy" (the default) and "symbol", with commas between.
        """
        path = yield from self._account_path("pnl")
        filters = {"strategy": self.strategy, "since": since, "until": until, "currency": currency}
        return read(Pnl, (yield from self._get(path, **filters, group_by=group_by)))

    def _alerts(self, *, open: bool = False, limit: int = 1000) -> Steps[list[Alert]]:
        """The account's alerts, newest first."""
        return read(list[Alert], (yield from self._pages("/alerts", limit, open=open)))

    def _cursor(self) -> Steps[str]:
        """The present place in the event feed. Take it first, then read orders, then follow."""
        return (yield from self._get("/events", after="now"))["next"]

    def _next_events(self, after: str) -> Steps[tuple[list[Event], str]]:
        query = {"after": after, "wait": LONG_POLL_SECONDS}
        timeout = LONG_POLL_SECONDS + REPLY_SECONDS
        page = yield from call("GET", "/events", math.inf, timeout=timeout, params=query)
        return read(list[Event], page["items"]), page["next"]

    def _start(self) -> Steps[None]:
        if self._lease:
            yield from self._lease.hold(self._retry_seconds)

    def _stop(self) -> Steps[None]:
        if self._lease:
            yield from self._lease.release()

    def _decision(self, **terms: Any) -> dict[str, Any]:
        if terms.get("side") and not terms.get("type"):
            terms["type"] = "market" if terms.get("price") is None else "limit"
        # Fixed now, so that no retry can make an old signal look fresh.
        terms["send_by"] = terms.get("send_by") or datetime.now(UTC) + SEND_WITHIN
        return _json(strategy=self.strategy, instance=self._lease and self._lease.instance, **terms)

    def _trade(self, path: str, body: dict[str, Any], key: str | None) -> Steps[Order]:
        if key is not None and not (key.strip() and key.isascii() and key.isprintable()):
            raise Invalid("key: must be printable ASCII", "invalid", "key")
        yield from self._get_ready_to_trade()
        headers = {"Idempotency-Key": key.strip()} if key else {}
        sending = call("POST", path, self._retry_seconds, trades=True, json=body, headers=headers)
        return read(Order, (yield from sending))

    def _get_ready_to_trade(self) -> Steps[None]:
        if not self.strategy:
            raise Invalid("strategy: give the client one to trade", "invalid", "strategy")
        try:
            yield from self._start()
        except Unreachable as error:  # An earlier run of the bot may have made this decision.
            raise OutcomeUnknown(str(error)) from None

    def _account_path(self, part: str) -> Steps[str]:
        name = self._account_name or (yield from self._account()).name
        return f"/accounts/{name}/{part}"

    def _of_account(self, part: str, **query: Any) -> Steps[Any]:
        path = yield from self._account_path(part)
        return (yield from self._get(path, **query))["items"]

    def _of_symbol(self, part: str, symbol: str) -> Steps[Any]:
        return (yield from self._get((yield from self._account_path(part)), symbol=symbol))

    def _pages(self, path: str, limit: int, **filters: Any) -> Steps[list[Any]]:
        found: list[Any] = []
        cursor = None
        while True:
            page = yield from self._get(path, **filters, cursor=cursor, limit=limit - len(found))
            found += page["items"]
            if not (cursor := page["next"]) or len(found) >= limit:
                return found

    def _get(self, path: str, **query: Any) -> Steps[Any]:
        return call("GET", path, self._retry_seconds, params=_json(**query))


def _path(order: Order | int) -> str:
    return f"/orders/{order.id if isinstance(order, Order) else int(order)}"


def _json(**values: Any) -> dict[str, Any]:
    """A float goes as the shortest text that means it, so 0.1 is 0.1."""
    return {
        name: str(value) if isinstance(value, Decimal | float | date) else value
        for name, value in values.items()
        if value is not None
    }


def _folded(strategy: str | None) -> str:
    """As the service compares strategies' names."""
    return unicodedata.normalize("NFC", strategy or "").strip().casefold()
