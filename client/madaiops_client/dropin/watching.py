"""ccxt.pro's private watches, from the event feed.

Each watch keeps its place in the feed, so nothing is missed between two calls or in an outage.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from madaiops_client.dropin import holdings, structures
from madaiops_client.dropin.desk import Desk, Structure
from madaiops_client.dropin.recent import Recent
from madaiops_client.records import Event
from madaiops_client.steps import Steps

CACHED = 1000


@dataclass
class Watch:
    symbols: frozenset[str]  # Empty for all.
    cursor: str
    last: Any = None  # The balance or the positions, as the bot last got them.
    told: Recent = field(default_factory=Recent)  # The same for each order.


def orders(
    desk: Desk, watch: Watch, since: int | None, limit: int | None
) -> Steps[list[Structure]]:
    def gist(order: Structure) -> list[Any]:
        return [order[name] for name in ("status", "filled", "amount", "price", "triggerPrice")]

    def news(events: list[Event]) -> Steps[list[Structure]]:
        # An order that is only recorded has yet to reach the venue.
        ids = {e.order_id: None for e in events if e.state != "PENDING_NEW" or e.in_doubt}
        orders = {}
        for order_id in ids:
            chain = yield from desk.chains.read(order_id)
            orders[chain.id] = structures.order(desk, chain)
        # It is read as it is now, which later events would tell again: a bot must see one end.
        changed = [each for each in orders.values() if watch.told.get(each["id"]) != gist(each)]
        watch.told.update((each["id"], gist(each)) for each in changed)
        return changed

    return _next_list(desk, watch, news, "orders", since, limit)


def trades(
    desk: Desk, watch: Watch, since: int | None, limit: int | None
) -> Steps[list[Structure]]:
    def news(events: list[Event]) -> Steps[list[Structure]]:
        trades = []
        for event in events:
            if event.type == "fill" and event.fill:
                chain = yield from desk.chains.having(event.order_id)
                trades.append(structures.trade(desk, chain, event.fill, event.recorded_at))
        return trades

    return _next_list(desk, watch, news, "myTrades", since, limit)


def balance(desk: Desk, watch: Watch) -> Steps[Structure]:
    """At first as it is. A transfer makes no event, so it shows when the long poll ends."""
    cursor = watch.cursor
    while True:
        balance = yield from holdings.fetch_balance(desk)
        if (gist := (balance["free"], balance["total"])) != watch.last:
            watch.cursor, watch.last = cursor, gist
            return balance
        _, cursor = yield from desk.client._next_events(cursor)


def positions(desk: Desk, watch: Watch) -> Steps[list[Structure]]:
    """At first all of them, then those that change. One that has closed has 0 contracts."""
    cursor, last = watch.cursor, watch.last or {}
    while True:
        held = yield from holdings.fetch_positions(desk, list(watch.symbols))
        gists = {e["symbol"]: (e["side"], e["contracts"], e["entryPrice"]) for e in held}
        if gists != watch.last:
            watch.cursor, watch.last = cursor, gists
            if desk.exchange.newUpdates:
                held = [each for each in held if gists[each["symbol"]] != last.get(each["symbol"])]
            for symbol in last.keys() - gists.keys():
                held.append((yield from holdings.flat(desk, symbol)))
            return held
        _, cursor = yield from desk.client._next_events(cursor)


def _next_list(
    desk: Desk,
    watch: Watch,
    news: Callable[[list[Event]], Steps[list[Structure]]],
    cache_name: str,
    since: int | None,
    limit: int | None,
) -> Steps[list[Structure]]:
    # Here, so that a blocking bot does not wait for all of ccxt's asynchronous exchanges to load.
    from ccxt.async_support.base.ws.cache import ArrayCacheBySymbolById

    def is_watched(symbol: str) -> bool:
        return not watch.symbols or symbol in watch.symbols

    exchange = desk.exchange
    while True:
        events, cursor = yield from desk.client._next_events(watch.cursor)
        own = (each for each in events if desk.chains.is_own(each.strategy))
        found = yield from news([each for each in own if is_watched(desk.symbol_of(each.symbol))])
        watch.cursor = cursor
        if found := [each for each in found if each["timestamp"] >= (since or 0)]:
            break
    if (cache := getattr(exchange, cache_name)) is None:
        setattr(exchange, cache_name, cache := ArrayCacheBySymbolById(CACHED))
    for each in found:
        cache.append(dict(each))  # It updates an entry in place.
    if not exchange.newUpdates:
        found = [each for each in cache if is_watched(each["symbol"])]
    return found[-limit:] if limit else found
