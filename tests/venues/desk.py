"""One simulated account with the real adapter on it."""

import itertools
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from tests.support.waiting import wait_until
from venues import registry
from venues.interface import Connection
from venues.symbols import has_settlement_asset
from venues.types import OrderRef, OrderType, Side, Terms

_ids = itertools.count(1)


class Desk:
    """A fresh account on a simulator, with the real adapter on its first symbol, or on the first
    of the perpetuals that it has beside spot."""

    def __init__(self, name, control, url, redis, transport=None, perpetual=False, **settings):
        self.control, self.transport, self._redis = control, transport, redis
        account = control.add_account(**settings)
        self.key = account["key"]
        prices = control.prices()
        self.symbols = [each for each in prices if has_settlement_asset(each) == perpetual]
        self.symbol = self.symbols[0]
        self.price = Decimal(prices[self.symbol])
        connection = Connection(
            self.key, account["secret"], url, passphrase=account.get("passphrase", "")
        )
        listing = registry.connect(name, connection, redis, transport).listing([self.symbol])
        self.rules = listing.rules[0]
        self.connection = replace(connection, rules=listing.rules, rate_limits=listing.rate_limits)
        self.venue = registry.connect(name, self.connection, redis, transport)
        self.capabilities = self.venue.capabilities.of(self.rules)
        self.opened_at = self.venue.now()

    def following(self, *symbols):
        """Another adapter for this account."""
        listing = self.venue.listing(symbols)
        connection = replace(self.connection, rules=listing.rules, rate_limits=listing.rate_limits)
        return registry.connect(self.capabilities.name, connection, self._redis, self.transport)

    def away(self, percent):
        """A valid price this far from the market."""
        return self.price * (100 + percent) / 100 // self.rules.tick * self.rules.tick

    def order(self, type=OrderType.MARKET, side=Side.BUY, quantity=1, **more):
        more.setdefault("time_in_force", next(iter(self.capabilities.order_types[type]), None))
        terms = Terms(self.symbol, side, type, Decimal(quantity), **more)
        return OrderRef(terms, f"test{next(_ids)}")

    def send(self, order):
        assert self.venue.reserve_orders(1) == 1
        return self.venue.place(order, self.venue.now())

    def place(self, *args, **kwargs):
        order = self.order(*args, **kwargs)
        outcome = self.send(order)
        assert outcome.result == "accepted", outcome
        return replace(order, venue_order_id=outcome.report.venue_order_id)

    def rest(self, quantity=1):
        return self.place(OrderType.LIMIT, quantity=quantity, price=self.away(-2))

    def look_up(self, order):
        return self.venue.look_up(
            self.symbol, venue_order_id=order.venue_order_id, client_order_id=order.client_order_id
        )

    def span(self):
        second = timedelta(seconds=1)
        return self.symbol, self.opened_at - second, self.venue.now() + second

    def fault(self, kind, **options):
        self.control.fault(self.key, kind, **options)

    def tamper(self, change):
        """`change(request, reply)` gives each reply from now on. Returns the requests made."""
        send, requests = self.transport.send, []

        def changed(request):
            requests.append(request)
            return change(request, send(request))

        self.transport.send = changed
        return requests

    def ledger(self):
        return self.control.ledger(self.key)

    def reaches(self, order, status):
        """The order's report, once a look-up shows it in this status."""
        return wait_until(lambda: (r := self.look_up(order)) and r.status == status and r)
