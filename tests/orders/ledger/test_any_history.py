"""Whatever happens, and in whichever order, the books add up to the venue's."""

from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orders.errors import Refusal
from orders.ledger import allocations, verify
from tests.simulation import books
from tests.support.world import OPERATOR, World
from venues.simulator.control import ControlError

STRATEGIES = st.sampled_from(["trend", "grid"])
SYMBOLS, UNITS = st.integers(0, 1), st.integers(1, 9)
STEPS = st.lists(
    st.one_of(
        st.tuples(st.just("trade"), STRATEGIES, SYMBOLS, st.sampled_from(["buy", "sell"]), UNITS),
        st.tuples(st.just("move"), SYMBOLS, st.integers(-30, 30)),
        st.tuples(st.just("transfer"), st.integers(-500, 500).filter(bool)),
        st.tuples(st.just("allocate"), STRATEGIES, SYMBOLS, UNITS),
        st.tuples(st.just("carry"), SYMBOLS),
        st.tuples(st.just("wait"), st.integers(1, 2000)),
    ),
    min_size=8,
    max_size=20,
)


class Desk:
    def __init__(self, world):
        self.world, self.venue = world, world.account.venue
        self.unit = Decimal(1) if self.venue == "alpaca" else Decimal("0.037")

    def trade(self, strategy, symbol, side, units):
        symbol = self.world.symbols[symbol]
        order = self.world.place(side, units * self.unit, strategy=strategy, symbol=symbol)
        self.world.run_until(lambda: order.is_closed and order.price_complete)

    def move(self, symbol, tenths):
        symbol = self.world.symbols[symbol]
        price = Decimal(self.world.control.prices()[symbol]) * (1000 + tenths) / 1000
        self.world.control.set_price(symbol, round(price, 1))

    def transfer(self, amount):
        self.world.venue.move_wallet(self.world.account.currency, amount)

    def allocate(self, source, symbol, units):
        symbol, sides = self.world.symbols[symbol], {"source": source, "target": ""}
        allocations.allocate(
            self.world.account_id, symbol, units * self.unit, actor=OPERATOR, **sides
        )

    def carry(self, symbol):
        if self.venue == "binance-usdm":
            self.world.venue.pay_funding(self.world.symbols[symbol], "0.00013")
        elif self.venue == "alpaca":
            self.world.venue.pay_dividend(self.world.symbols[symbol], "0.17")
        else:
            self.world.venue.reward("BTC", "0.00000433")

    def wait(self, seconds):
        self.world.jump(seconds)


@pytest.mark.simulation
@pytest.mark.parametrize("venue", ["binance-spot", "binance-usdm", "alpaca"])
@settings(max_examples=12, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(steps=STEPS)
def test_results_and_transfers_are_the_change_in_the_venues_equity(db, redis_url, venue, steps):
    with transaction.atomic(), World(venue) as world:
        desk = Desk(world)
        world.run(1)
        for name, *arguments in steps:
            with suppress(Refusal, ControlError):
                getattr(desk, name)(*arguments)
            world.run(1)
        world.run(12)

        books.check(world)

        assert list(verify.differences()) == []
        transaction.set_rollback(True)
