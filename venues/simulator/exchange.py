"""The matching core. It knows no venue, socket or wall clock.

Orders trade against the rest of the market, which offers `Market.depth` at the current price and
at each tick beyond it. Accounts do not trade with each other.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.capabilities import Oco
from venues.simulator.archive import Archive
from venues.simulator.clearing import Clearing
from venues.simulator.clock import Clock
from venues.simulator.records import (
    Account,
    Change,
    Denial,
    Denied,
    Entry,
    Event,
    Market,
    Order,
    Trade,
)
from venues.simulator.tape import Tape
from venues.types import ZERO, ActivityKind, Side, Status, Terms, TimeInForce

PRICE_LEVELS = 20  # The last has no limit, so that a market order always fills.
type Leg = tuple[Terms, str]  # With its client id.
Record = Market | Account | Order | Trade | Entry


class Exchange:
    def __init__(self, clock: Clock, clearing: type[Clearing]) -> None:
        self.clock = clock
        self.clearing = clearing(self)
        self.markets: dict[str, Market] = {}
        self.accounts: dict[str, Account] = {}
        self.archives: defaultdict[str, Archive] = defaultdict(Archive)
        self.tapes: defaultdict[str, Tape] = defaultdict(Tape)
        self.on_change: Callable[[Change], None] = lambda change: None
        self.on_record: Callable[[Record], None] = lambda record: None
        self._serial = 0
        self._numbers: Counter[tuple[type, str]] = Counter()
        # Heaps of the orders that wait for a symbol's price to rise (1) or fall (-1).
        self._waiting: defaultdict[tuple[str, int], list[tuple[Decimal, int, str]]]
        self._waiting = defaultdict(list)

    def keep(self, record: Record) -> None:
        """Take in a new or changed record."""
        match record:
            case Market():
                self.markets[record.rules.symbol] = record
            case Account():
                self.accounts[record.key] = record
            case Order():
                self.archives[record.key].keep_order(record)
                self._count(record, record.terms.symbol)
            case Trade():
                self.archives[record.key].keep_trade(record)
                self._count(record, record.symbol)
            case Entry():
                self.archives[record.key].entries.append(record)
                self._serial = max(self._serial, record.serial)
        self.on_record(record)

    def first_key(self, key: str) -> str:
        """The key that an account is filed under, given any of its keys."""
        if not key or key in self.accounts:
            return key
        return next((each.key for each in self.accounts.values() if key in each.other_keys), key)

    def resume(self) -> None:
        """Put the open orders back in line, after the records were read in."""
        for archive in self.archives.values():
            for order in archive.open_orders():
                self._queue(order)

    # Orders.

    def place(
        self,
        account: Account,
        terms: Terms,
        client_id: str,
        origin: str = "api",
        notes: Mapping[str, Any] | None = None,
    ) -> Order:
        """Check an order, and trade what can be traded at once. Raises Denied."""
        self._check(account, terms)
        return self.release(self.accept(account, terms, client_id, origin, notes))

    def place_oco(
        self, account: Account, oco: Oco, stop: Leg, target: Leg, origin: str = "api"
    ) -> tuple[Order, Order]:
        """A stop and a limit order for one quantity, of which one ends the other."""
        for terms, _ in (stop, target):
            self._check(account, terms)
        first, second = self._serial + 1, self._serial + 2
        legs = (
            self.accept(account, *stop, origin, {"oco": oco, "partner": second}),
            self.accept(account, *target, origin, {"oco": oco, "partner": first}),
        )
        return self.release(legs[0]), self.release(legs[1])

    def partner(self, order: Order) -> Order | None:
        """The other order of an OCO, as it is now."""
        return self.archives[order.key].orders.get(order.notes.get("partner", 0))

    def _check(self, account: Account, terms: Terms) -> None:
        market = self.markets[terms.symbol]
        if not market.rules.trading:
            raise Denied(Denial.MARKET_CLOSED)
        if terms.stop_price is not None and _is_triggered(terms, market.price):
            raise Denied(Denial.WOULD_TRIGGER)
        if terms.post_only and is_marketable(terms, market.price):
            raise Denied(Denial.WOULD_TAKE)
        if price := terms.price or terms.stop_price:
            value = terms.quantity * price
        else:
            value = sum((size * at for size, at in _offers(market, terms, terms.quantity)), ZERO)
        self.clearing.admit(account, terms, value)

    def release(self, order: Order) -> Order:
        """Let an accepted order trade."""
        return self._queue(order) if order.awaits_trigger else self._take(order)

    def on_offer(self, terms: Terms) -> Decimal:
        """How much of such an order would trade at once."""
        offers = _offers(self.markets[terms.symbol], terms, terms.quantity)
        return sum((quantity for quantity, _ in offers), ZERO)

    def accept(
        self,
        account: Account,
        terms: Terms,
        client_id: str,
        origin: str,
        notes: Mapping[str, Any] | None = None,
    ) -> Order:
        """Record an order with no check and no matching."""
        now_ms = self.clock.now_ms()
        order = Order(
            serial=self._serial + 1,
            number=self._numbers[Order, terms.symbol] + 1,
            key=account.key,
            client_id=client_id,
            terms=terms,
            arrived_at=self.clock.true_time(),
            created_ms=now_ms,
            updated_ms=now_ms,
            origin=origin,
            notes=dict(notes or {}),
        )
        return self._publish(Event.ACCEPTED, order, None)

    def fill(
        self, order: Order, quantity: Decimal, price: Decimal, is_maker: bool, number: int = 0
    ) -> Order:
        account, symbol = self.accounts[order.key], order.terms.symbol
        if order.awaits_trigger:
            order = self._trigger(order)
        self._tell_partner(order, left=order.remaining - quantity)
        trade = Trade(
            serial=self._serial + 1,
            number=number or self._numbers[Trade, symbol] + 1,
            key=order.key,
            order_serial=order.serial,
            order_number=order.number,
            symbol=symbol,
            side=order.terms.side,
            quantity=quantity,
            price=price,
            is_maker=is_maker,
            time_ms=self.clock.now_ms(),
        )
        self.clearing.settle(account, trade)
        _add(account.wallet.totals, trade.movements)
        self.keep(trade)
        return self.update(
            Event.TRADED,
            order,
            trade,
            executed=order.executed + quantity,
            value=order.value + quantity * price,
            status=Status.FILLED if quantity >= order.remaining else order.status,
        )

    def close(self, order: Order, status: Status, **notes: Any) -> Order:
        """With the other order of its OCO."""
        closed = self._close(order, status, notes)
        if partner := self.partner(order):
            self._close(partner, status, notes)
        return closed

    def _close(self, order: Order, status: Status, notes: Mapping[str, Any]) -> Order:
        if not (order := self.archives[order.key].orders[order.serial]).is_open:
            return order
        return self.update(Event.CLOSED, order, status=status, notes={**order.notes, **notes})

    def update(self, event: Event, order: Order, trade: Trade | None = None, **new: Any) -> Order:
        changed = replace(order, updated_ms=self.clock.now_ms(), **new)
        return self._publish(event, changed, order, trade)

    # Wallets and prices.

    def move(
        self,
        account: Account,
        movements: Mapping[str, Decimal],
        kind: ActivityKind | None,
        symbol: str = "",
        **notes: Any,
    ) -> None:
        """Change a wallet. Without a kind, the venue keeps no record of it."""
        _add(account.wallet.totals, movements)
        self.keep(account)
        entry = None
        if kind:
            now_ms = self.clock.now_ms()
            entry = Entry(self._serial + 1, account.key, kind, {**movements}, now_ms, symbol, notes)
            self.keep(entry)
        self.on_change(Change(Event.MOVED, account, entry=entry))

    def set_price(self, market: Market, price: Decimal) -> None:
        """Trigger the stops and fill the resting orders that this price reaches."""
        self.tapes[market.rules.symbol].note(self.clock.now_ms(), market.price, price)
        market.price = price
        if not (market.matching and market.rules.trading):
            return
        reached = []
        for direction in (1, -1):
            heap = self._waiting[market.rules.symbol, direction]
            while heap and heap[0][0] <= direction * price:
                reached.append(heapq.heappop(heap)[1:])
        for serial, key in sorted(reached):
            if (order := self.archives[key].orders[serial]).is_open:
                self._reach(order, market)
        self.clearing.after_price(market)

    # Matching.

    def _reach(self, order: Order, market: Market) -> None:
        limit = order.terms.price
        if order.awaits_trigger:
            self._take(self._trigger(order))
        elif limit is None or order.terms.time_in_force in (TimeInForce.IOC, TimeInForce.FOK):
            self._take(order)
        elif not is_marketable(order.terms, market.price):
            self._queue(order)
        elif allowed := self.clearing.executable(self.accounts[order.key], order):
            self._queue(self.fill(order, min(allowed, market.depth or allowed), limit, True))
        else:
            self.close(order, Status.EXPIRED)

    def _tell_partner(self, order: Order, left: Decimal = ZERO) -> None:
        """An order of an OCO is about to trade. As at a venue, the other's event comes first."""
        if not ((partner := self.partner(order)) and partner.is_open):
            return
        if order.notes["oco"] == Oco.ENDS_STOP:
            self._close(partner, Status.EXPIRED, {})
        elif left:
            self.update(Event.NOTED, partner, terms=replace(partner.terms, quantity=left))
        else:
            self._close(partner, Status.CANCELED, {})

    def _trigger(self, order: Order) -> Order:
        self._tell_partner(order)
        return self.update(Event.TRIGGERED, order, triggered_ms=self.clock.now_ms())

    def _take(self, order: Order) -> Order:
        terms = order.terms
        market = self.markets[terms.symbol]
        if not market.matching:
            return self._queue(order)
        allowed = self.clearing.executable(self.accounts[order.key], order)
        offers = _offers(market, terms, allowed)
        if terms.time_in_force is TimeInForce.FOK and sum(q for q, _ in offers) < order.remaining:
            offers = []
        for quantity, price in offers:
            order = self.fill(order, quantity, price, is_maker=False)
        rests = terms.price and terms.time_in_force not in (TimeInForce.IOC, TimeInForce.FOK)
        if order.is_open and not (rests and allowed):
            return self.close(order, Status.EXPIRED)
        return self._queue(order)

    def _queue(self, order: Order) -> Order:
        if order.is_open:
            terms = order.terms
            direction = 1 if (terms.side is Side.BUY) == order.awaits_trigger else -1
            level = terms.stop_price if order.awaits_trigger else terms.price
            place = Decimal("-Infinity") if level is None else direction * level
            heapq.heappush(self._waiting[terms.symbol, direction], (place, order.serial, order.key))
        return order

    def _publish(
        self, event: Event, order: Order, before: Order | None, trade: Trade | None = None
    ) -> Order:
        account = self.accounts[order.key]
        asset, amount = self.clearing.lock(order)
        partner = self.partner(order)
        stop_holds_it = partner and partner.is_open and partner.terms.stop_price
        locked = amount if order.is_open and not stop_holds_it else ZERO
        _add(account.wallet.locked, {asset: locked - order.locked})
        order.locked = locked
        self.keep(order)
        self.keep(account)
        self.on_change(Change(event, account, order, before, trade))
        return order

    def _count(self, record: Order | Trade, symbol: str) -> None:
        self._serial = max(self._serial, record.serial)
        counter = type(record), symbol
        self._numbers[counter] = max(self._numbers[counter], record.number)


def is_marketable(terms: Terms, price: Decimal) -> bool:
    if terms.price is None:
        return True
    return price <= terms.price if terms.side is Side.BUY else price >= terms.price


def _is_triggered(terms: Terms, price: Decimal) -> bool:
    stop = terms.stop_price or ZERO
    return price >= stop if terms.side is Side.BUY else price <= stop


def _offers(market: Market, terms: Terms, wanted: Decimal) -> list[tuple[Decimal, Decimal]]:
    """The quantities and prices at which an order would trade now."""
    offers: list[tuple[Decimal, Decimal]] = []
    tick = market.rules.tick
    price = market.price
    while wanted and is_marketable(terms, price):
        has_limit = market.depth and len(offers) < PRICE_LEVELS - 1
        quantity = min(wanted, market.depth or wanted) if has_limit else wanted
        offers.append((quantity, price))
        wanted -= quantity
        price = price + tick if terms.side is Side.BUY else max(price - tick, tick)
    return offers


def _add(amounts: dict[str, Decimal], movements: Mapping[str, Decimal]) -> None:
    for asset, change in movements.items():
        amounts[asset] = amounts.get(asset, ZERO) + change
