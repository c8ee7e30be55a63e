"""One seed's story: bots, a market, faults and an operator, and the promises checked."""

import hashlib
import random
import time
from collections import Counter
from dataclasses import replace
from unittest import mock

from orders.store import statements
from reconciliation.incidents import resuming
from tests.simulation import books
from tests.simulation.alarms import Alarms
from tests.simulation.bots import Bots
from tests.simulation.chaos import Chaos
from tests.simulation.market import Market
from tests.simulation.money import Money
from tests.simulation.operating import Operator
from tests.simulation.promises import Promises
from venues.capabilities import DuplicateRule
from venues.registry import CAPABILITIES

ORDERS = 250
LONGEST_SETTLING = 700  # Seconds: two windows of the slowest request budget.
FAULTS = {
    "spoil_a_request": 12,
    "spoil_the_stream": 8,
    "spoil_a_read": 2,
    "lag": 2,
    "mute": 2,
    "lose_the_stream_process": 1,
    "throttle": 0.5,
    "skew_the_clock": 0.5,
    "time_out_the_back_end": 0.4,
    "go_down": 0.4,
    "restart": 0.4,
}


def kinds_of_venue():
    """Each venue as it is, and the one duplicate rule that none of them documents."""
    # Alpaca's dialect does refuse a used id for good; its documents just do not promise it.
    for_good = replace(CAPABILITIES["alpaca"], duplicate_rule=DuplicateRule.REFUSED_FOR_GOOD)
    return [*CAPABILITIES.values(), for_good]


class Story:
    def __init__(self, seed, venue=None):
        self.seed, self.random, self.counts = seed, random.Random(seed), Counter()
        kinds = kinds_of_venue()
        self.capabilities = CAPABILITIES[venue] if venue else kinds[seed % len(kinds)]

    def tell(self):
        """Returns a digest of all that was logged, which the same seed must give again."""
        name = self.capabilities.name
        with (
            mock.patch.dict(CAPABILITIES, {name: self.capabilities}),
            Chaos(self.random, self.counts, name, seed=self.seed) as self.world,
        ):
            world = self.world
            self.promises = Promises(world)
            self.money = Money(world, self.promises)
            self.operator = Operator(world, self.promises)
            market = Market(world, self.promises, self.money)
            world.meanwhile = market.fill
            self._trade_through_faults(Bots(world, self.promises), market)
            self._let_it_settle()
            self.promises.at_the_end()
            Alarms(world, self.promises, market).check()
            books.check(world)
        story = "SELECT order_id, kind, state, recorded_at FROM orders_logentry ORDER BY id"
        return hashlib.sha256(repr(statements.query(story)).encode()).hexdigest()[:12]

    def _trade_through_faults(self, bots, market):
        world, chance = self.world, self.random
        roughness = chance.choice([0.3, 1, 2])
        world.mishap_rate = 0.01 * roughness
        # Look-ups are dear: at the quick pace, such a venue's request budget runs out.
        pace = chance.choice([0.15, 1.5]) if self.capabilities.streams_steps else 0.15
        acts = {
            bots.decide: 100,
            market.fill: 35,
            bots.cancel: 22,
            bots.amend: 10,
            bots.place_an_exit: 14,
            bots.allocate: 1.5,
            bots.set_a_target: 14,
            bots.protect: 2,
            bots.move_a_bracket: 3,
            market.end_a_stop_at_the_venue: 1.5,
            market.liquidate: 0.25 * world.account.has_perpetuals,
            bots.repeat: 6,
            market.move_the_price: 6,
            market.fill_in_a_stream_gap: 1,
            self.money.live_on: 1.5,
            market.halt: 0.4,
            self.operator.pause: 0.2,
            market.plant_a_break: chance.choice([0, 0.6]),
            self.misbehave: 7 * roughness,
        }
        while len(bots.decisions) < ORDERS:
            chance.choices(list(acts), list(acts.values()))[0]()
            for _ in range(chance.choice([0, 1, 1])):  # Some acts come all at once.
                world.jump(chance.expovariate(1 / pace))
                world.step()
            self.promises.after_a_step()
            if self.counts["steps"] % 20 == 0 and world.status.paused:
                self.operator.operate()
            self.counts["steps"] += 1
        self.counts["orders"] += sum(each.is_ours for each in self.promises.orders.values())

    def _let_it_settle(self):
        world = self.world
        world.mishap_rate = 0
        world.venue.reset_faults()
        end = max(world.requests_in_the_air_until, time.time() + 12, self.money.all_recorded_at)
        while time.time() < end + LONGEST_SETTLING:
            world.run(2)
            self.promises.after_a_step()
            if world.status.paused:
                self.operator.operate()
            elif time.time() > end and world.status.feed == "live" and not self.promises.mismatch():
                return
        unmet = [each for each in resuming.checklist(world.account) if not each.met]
        assert not world.status.paused, f"It could not be resumed: {unmet}"

    def misbehave(self):
        if self.world.status.paused:  # Or the operator would never see the air clear.
            return
        self.counts["faults"] += 1
        getattr(self.world, self.random.choices(list(FAULTS), list(FAULTS.values()))[0])()
