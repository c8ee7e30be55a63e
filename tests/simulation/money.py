"""Money that moves without an order: ordinary life, which pauses nothing, and planted losses."""

import time
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from functools import partial

from django.utils import timezone

from orders.models.base import amounts_from_json
from reconciliation.incidents import announcements
from reconciliation.rules import tolerance
from tests.simulation.cast import Player
from tests.support.world import OPERATOR
from venues.simulator.control import ControlError

LATEST_RECORD = 50  # Seconds.
TOLERANCE = 50  # USD. Every account of the simulator is rich enough for the whole of it.


class Money(Player):
    def __init__(self, world, promises):
        super().__init__(world, promises)
        self.usd_price = world.adapter.usd_prices([self.cash])[self.cash]
        self.planted, self.late_spans, self.late_until = [], [], 0

    def _amount(self, least_usd, most_usd):
        return round(self.random.randint(least_usd, most_usd) / self.usd_price)

    def live_on(self):
        """Records of money that leaves are on time, unless it was announced."""
        acts = [self._arrive, self._arrive, self._leave_as_announced]
        acts += [self._leave] * (time.time() > self.late_until + LATEST_RECORD)
        acts += [self._pay_funding] * 2 * bool(self.perpetuals)
        with suppress(ControlError):
            self.random.choice(acts)()
            self.counts["transfers, rewards and funding"] += 1

    def _delay_records(self):
        if time.time() > self.late_until and self.random.random() < 0.6:
            seconds = self.random.uniform(2, LATEST_RECORD)
            self.world.venue.lag(seconds, on="activities")
            self.late_until = time.time() + seconds + 1
            self.late_spans.append((time.time(), self.late_until))
            self.world.later(seconds + 1, partial(self.world.venue.lag, 0, on="activities"))
            self.counts["late records"] += 1

    def _arrive(self):
        self._delay_records()
        act = self.random.choice(["deposit", "reward", "move_wallet"])
        getattr(self.world.venue, act)(self.cash, self._amount(2, 500))

    def _leave(self):
        self.world.venue.move_wallet(self.cash, -self._amount(2, 500))

    def _leave_as_announced(self):
        """In a quiet moment: an announcement names an amount, and explains no other."""
        world = self.world
        if world.balances() != world.venue_balances() or time.time() < world.lagging_until:
            return
        amount, expires_at = Decimal(self._amount(100, 900)), timezone.now() + timedelta(minutes=5)
        made = announcements.announce(world.account, self.cash, -amount, expires_at, OPERATOR)
        self._delay_records()
        world.venue.withdraw(self.cash, amount)
        world.run_until(lambda: world.account.announcements.get(pk=made.pk).used_at)

    def _pay_funding(self):
        self._delay_records()
        self.world.venue.pay_funding(self.random.choice(self.perpetuals), "0.0003")

    def plant_a_loss(self, usd_range=None):
        usd_range = usd_range or self.random.choice([(15, 45), (15, 45), (60, 900)])
        self.planted.append(self._amount(*usd_range))
        self.world.venue.withdraw(self.cash, self.planted[-1], record=False)

    @property
    def all_recorded_at(self):
        return self.late_until + 65

    def check(self):
        """All that was planted is found, no more of it is tolerated than may be, and whatever
        paused the account has a planted loss in it."""
        missing = tolerated = 0
        for found in self.world.account.findings.filter(suspense__isnull=False):
            gaps = amounts_from_json(found.suspense)
            assert list(gaps) == [self.cash], f"A false alarm: {found.summary}"
            missing -= gaps[self.cash]
            if found.kind != "break":
                tolerated -= sum(tolerance.losses_in(gaps).values())
        for found in self.world.breaks:
            if found.cause == "balance_mismatch":
                is_a_loss = found.suspense and Decimal(found.suspense[self.cash]) < 0
                assert is_a_loss, f"A false alarm: {found.summary}"
        slack = self.world.account.capabilities.rounding_of(self.cash) * (len(self.planted) + 1)
        assert abs(missing - sum(self.planted)) <= slack, f"{missing} missing, not {self.planted}"
        assert tolerated * self.usd_price <= TOLERANCE, f"{tolerated} is gone with no pause"
