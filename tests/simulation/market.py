"""The market, the venue itself, and people who trade there by hand."""

import time
from decimal import Decimal
from functools import partial

from tests.simulation.cast import Player
from tests.support.world import Live
from venues.simulator.control import ControlError
from venues.types import Side, Status


class Market(Player):
    def __init__(self, world, promises, money):
        super().__init__(world, promises)
        self.money, self.planted_at = money, []

    def fill(self):
        resting = [
            each for each in self.promises.archive.open_orders() if not each.terms.stop_price
        ]
        if resting:
            self.fill_some(self.random.choice(resting))

    def move_the_price(self):
        symbol = self.random.choice(self.world.symbols)
        self.world.control.set_price(
            symbol, self.price(symbol, Decimal(self.random.randint(-5, 5)) / 10)
        )

    def fill_in_a_stream_gap(self):
        world = self.world
        if not world.line:
            return
        world.venue.cut_streams()
        world.deliver_stream()
        self.fill()
        world.jump(0.01)
        reconnected_ms = world.simulator.clock.now_ms()
        world.tend_stream()
        for _ in range(2):
            world.jump(0.001)
            self.promises.after_a_step()
            if world.status.feed == "live" and time.time() > world.lagging_until:
                self.promises.when_called_live(reconnected_ms)
            world.step()

    def end_a_stop_at_the_venue(self):
        """While all is quiet, so that its position is beyond doubt."""
        world = self.world
        stop = self.live_order(lambda each: each.is_exit and each.is_stop and each.is_resting)
        if not stop or self.promises.mismatch() or world.status.feed != "live":
            return
        stop, theirs = self.promises.orders[stop.pk], self.promises.theirs(stop)
        if stop.is_resting:
            world.simulator.exchange.close(theirs, Status.EXPIRED)
            world.run_until(lambda: Live(stop.pk).is_ending)
            world.run(2)
            self.promises.after_a_step()
            left = -Side(stop.side).sign * world.position(stop.strategy, stop.symbol)
            if Live(stop.pk).ended_unasked and left >= stop.quantity:
                self.promises.positions.stops_ended_by_the_venue.append(stop.pk)
                self.counts["stops lost"] += 1

    def liquidate(self):
        exchange = self.world.simulator.exchange
        margin = exchange.clearing.of(exchange.markets[self.perpetuals[0]])
        margin.liquidate(exchange.accounts[self.world.key], self.cash)
        self.counts["liquidations"] += 1

    def halt(self):
        symbol, control = self.random.choice(self.world.symbols), self.world.control
        control.halt(symbol)
        self.world.later(self.random.uniform(1, 8), partial(control.reopen, symbol))
        self.counts["halts"] += 1

    def plant_a_break(self):
        self.counts["planted breaks"] += 1
        symbol = self.random.choice(self.world.symbols)
        if self.random.random() < 0.5:
            # No decision is this large, so that it cannot pass for one where there are no ids.
            quantity = 11 * self.size(symbol, self.price(symbol, 0))
            try:
                placed = self.world.venue.trade(symbol, "buy", quantity)
            except ControlError:  # It would cross zero.
                return
            self.promises.by_hand.add(placed["venue_order_id"])
            self.planted_at.append(("foreign_order", time.time()))
        else:
            self.planted_at.append(("balance_mismatch", time.time()))
            self.money.plant_a_loss()
