"""The strategy's orders and trades."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import ccxt

from madaiops_client.dropin import names, structures, terms
from madaiops_client.dropin.chains import Chain
from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.errors import Invalid
from madaiops_client.steps import Steps, T

HISTORY = 500  # As venues have it, when a bot names neither a start nor a limit.
CLOCKS_APART_MS = 60_000  # A fill bears the venue's time, and an order ours.
_LONGEST_ID = 18
# There, ccxt lists or cancels conditional orders only when told to, and bots rely on their staying.
_LISTED_APART = ("binance-usdm", "okx")
# Bots also choose with the venue's own words: Bybit's `orderFilter`, and OKX's `ordType`.
_PLAIN_KINDS = {"Order", "OpenOrder"}
_CONDITIONAL_KINDS = {"StopOrder", "tpslOrder", "conditional", "trigger", "oco"}


def find(
    desk: Desk, id: Any, symbol: str | None, params: dict[str, Any], *, may_be_stale: bool = False
) -> Steps[Chain]:
    """By its id, or without one by the client id in `params`."""
    client_id, id = terms.take(params, *names.PARAMS), str(id or "")
    chain = None
    if id.isdecimal() and len(id) <= _LONGEST_ID:
        known = desk.chains.last_seen(int(id)) if may_be_stale else None
        chain = known or (yield from desk.chains.read(int(id)))
    elif client_id and not id:
        key = names.key_of(desk.settings.strategy, client_id)
        found = yield from desk.client._orders(key=key)
        if found := found or (yield from desk.client._orders(client_order_id=client_id)):
            chain = yield from desk.chains.around(found[0])
    if not chain or (symbol and desk.symbol_of(chain.last.symbol) not in desk.symbols([symbol])):
        raise ccxt.OrderNotFound(
            f"MadaiOps: {desk.settings.strategy} has no order {id or client_id}"
        )
    return chain


def wants_conditional(params: Params) -> bool:
    flag = terms.take(terms.given(params), "trigger", "stop", "conditional")
    return terms.is_on(flag) or bool(_kinds_named(params) & _CONDITIONAL_KINDS)


def _kinds_named(params: Params) -> set[str]:
    return set(str(terms.take(terms.given(params), "orderFilter", "ordType")).split(","))


def listed(
    desk: Desk,
    symbol: str | None,
    since: int | None,
    limit: int | None,
    params: Params,
    **filters: Any,
) -> Steps[list[Chain]]:
    """Oldest first, and at least `limit` if there are as many."""
    orders = yield from _read(desk, desk.client._orders, symbol, since, limit, params, **filters)
    chains, replaced = {}, set()
    for order in orders:
        if order.id not in replaced:  # Or its replacement, which is newer, has brought it.
            chain = yield from desk.chains.around(order)
            chains[chain.id] = chain
        replaced.add(order.replaces)
    found = sorted(chains.values(), key=lambda each: each.id)
    if wants_conditional(params):
        return [each for each in found if each.is_conditional]
    is_only_plain = desk.venue in _LISTED_APART or _kinds_named(params) & _PLAIN_KINDS
    return [each for each in found if not (each.is_conditional and is_only_plain)]


def fetch_order(
    desk: Desk, id: str, symbol: str | None = None, params: Params = None
) -> Steps[Structure]:
    return structures.order(desk, (yield from find(desk, id, symbol, terms.given(params))))


def _fetch_of(name: str, *statuses: str, **filters: Any) -> Callable[..., Steps[list[Structure]]]:
    def fetch(
        desk: Desk,
        symbol: str | None = None,
        since: int | None = None,
        limit: int | None = None,
        params: Params = None,
    ) -> Steps[list[Structure]]:
        chains = yield from listed(desk, symbol, since, limit, params, **filters)
        wanted = [each for each in chains if not statuses or structures.status(each) in statuses]
        return _page([structures.order(desk, each) for each in wanted], since, limit)

    fetch.__name__ = name
    return fetch


def fetch_my_trades(
    desk: Desk,
    symbol: str | None = None,
    since: int | None = None,
    limit: int | None = None,
    params: Params = None,
) -> Steps[list[Structure]]:
    fills = yield from _read(desk, desk.client._fills, symbol, since, limit, params)
    trades = []
    for fill in reversed(fills):
        chain = yield from desk.chains.having(fill.order_id)
        trades.append(structures.trade(desk, chain, fill, fill.time))
    return _page(trades, since, limit)


def fetch_order_trades(
    desk: Desk,
    id: str,
    symbol: str | None = None,
    since: int | None = None,
    limit: int | None = None,
    params: Params = None,
) -> Steps[list[Structure]]:
    chain = yield from find(desk, id, symbol, terms.given(params))
    start = structures.milliseconds(chain.first.created_at) - CLOCKS_APART_MS
    trades = yield from fetch_my_trades(desk, desk.symbol_of(chain.last.symbol), start)
    return _page([each for each in trades if each["order"] == str(chain.id)], since, limit)


def fetch_funding_history(
    desk: Desk,
    symbol: str | None = None,
    since: int | None = None,
    limit: int | None = None,
    params: Params = None,
) -> Steps[list[Structure]]:
    """The strategy's share."""
    ledger = desk.client._ledger
    entries = yield from _read(desk, ledger, symbol, since, limit, params, kind="funding")
    return _page([structures.funding(desk, each) for each in reversed(entries)], since, limit)


def _read(
    desk: Desk,
    operation: Callable[..., Steps[list[T]]],
    symbol: str | None,
    since: int | None,
    limit: int | None,
    params: Params,
    **filters: Any,
) -> Steps[list[T]]:
    """Newest first, and at least `limit` if there are as many."""
    until = terms.take(terms.given(params), "until", "endTime")
    filters |= {
        "symbol": desk.name_of(desk.market(symbol)["symbol"]) if symbol else None,
        "since": _moment(since) if since else None,
        "until": _moment(int(until) + 1) if until else None,  # ccxt's includes its millisecond.
        "limit": sys.maxsize
        if since is not None or "open" in filters
        else max(limit or 0, HISTORY),
    }
    try:
        return (yield from operation(**filters))
    except Invalid as error:
        if error.field != "symbol":
            raise
        return []  # Bots also ask about markets that the account does not follow.


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _page(items: list[Structure], since: int | None, limit: int | None) -> list[Structure]:
    """As in ccxt: the first from a start, and otherwise the latest."""
    if since is not None:
        return [each for each in items if each["timestamp"] >= since][:limit]
    return items[-limit:] if limit else items


_CANCELED = ("canceled", "expired")
CALLS = (
    fetch_order,
    _fetch_of("fetch_orders"),
    _fetch_of("fetch_open_orders", "open", open=True),
    _fetch_of("fetch_closed_orders", "closed", state="FILLED"),
    _fetch_of("fetch_canceled_orders", *_CANCELED),
    _fetch_of("fetch_canceled_and_closed_orders", "closed", *_CANCELED),
    fetch_my_trades,
    fetch_order_trades,
    fetch_funding_history,
)
