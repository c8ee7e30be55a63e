"""One seed's story: bots, a market, faults and an operator, and the promises checked."""

import hashlib
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_UP, Decimal
from functools import partial
from unittest import mock

from orders.errors import Conflict, Refusal
from orders.ledger import allocations
from orders.risk import pauses
from orders.rules.terms import rounded_down
from orders.store import statements
from reconciliation.in_doubt import doubts
from reconciliation.incidents import alerts, breaks, resuming
from tests.simulation import books
from tests.simulation.chaos import Chaos
from tests.simulation.money import Money
from tests.simulation.promises import Promises
from tests.support.world import APPROVER, OPERATOR, Live
from venues.capabilities import DuplicateRule
from venues.registry import CAPABILITIES
from venues.simulator.control import ControlError
from venues.types import OrderType, Side, Status

ORDERS = 250
LONGEST_SETTLING = 700  # Seconds: two windows of the slowest request budget.
STRATEGIES = ("trend", "grid", "twap")
BY_TARGET = "signal"  # A strategy that only ever sets a target position.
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
        self.decisions, self.planted_at = [], []

    def tell(self):
        """Returns a digest of all that was logged, which the same seed must give again."""
        name = self.capabilities.name
        with (
            mock.patch.dict(CAPABILITIES, {name: self.capabilities}),
            Chaos(self.random, self.counts, name, seed=self.seed) as self.world,
        ):
            world = self.world
            self.promises = Promises(world)
            self.rules = {each.symbol: each.rules for each in world.account.instruments.all()}
            self.money = Money(world, self.random, self.counts, self._cash())
            world.meanwhile = self.fill
            self._trade_through_faults()
            self._let_it_settle()
            self.promises.at_the_end()
            self._check_breaks()
            books.check(world)
        story = "SELECT order_id, kind, state, recorded_at FROM orders_logentry ORDER BY id"
        return hashlib.sha256(repr(statements.query(story)).encode()).hexdigest()[:12]

    def _trade_through_faults(self):
        world, chance = self.world, self.random
        roughness = chance.choice([0.3, 1, 2])
        world.mishap_rate = 0.01 * roughness
        # Polling is dear: at the quick pace, such a venue's request budget runs out.
        pace = 0.15 if self.capabilities.has_stream else chance.choice([0.15, 1.5])
        acts = {
            self.decide: 100,
            self.fill: 35,
            self.cancel: 22,
            self.amend: 10,
            self.place_an_exit: 14,
            self.allocate: 1.5,
            self.set_a_target: 14,
            self.protect: 2,
            self.move_a_bracket: 3,
            self.end_a_stop_at_the_venue: 1.5,
            self.liquidate: 0.25 * self.capabilities.enforces_reduce_only,
            self.repeat: 6,
            self.move_the_price: 6,
            self.fill_in_a_stream_gap: 1,
            self.money.live_on: 1.5,
            self.halt: 0.4,
            self.pause: 0.2,
            self.plant_a_break: chance.choice([0, 0.6]),
            self.misbehave: 7 * roughness,
        }
        while len(self.decisions) < ORDERS:
            chance.choices(list(acts), list(acts.values()))[0]()
            for _ in range(chance.choice([0, 1, 1])):  # Some acts come all at once.
                world.jump(chance.expovariate(1 / pace))
                world.step()
            self.promises.after_a_step()
            if self.counts["steps"] % 20 == 0 and world.status.paused:
                self.operate()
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
                self.operate()
            elif time.time() > end and world.status.feed == "live" and not self.promises.mismatch():
                return
        unmet = [each for each in resuming.checklist(world.account) if not each.met]
        assert not world.status.paused, f"It could not be resumed: {unmet}"

    # Bots.

    def _size(self, symbol, price):
        rules = self.rules[symbol]
        step = rules.step if price > 1000 else max(rules.step, Decimal(1))
        least = max(rules.min_quantity, 2 * rules.min_value / price, step)
        return (least / step).quantize(1, ROUND_UP) * step

    def _price(self, symbol, percent):
        tick = self.rules[symbol].tick or Decimal(1)
        price = self.world.simulator.exchange.markets[symbol].price
        return (price * (1 + Decimal(percent) / 100) / tick).quantize(1) * tick

    def decide(self):
        chance, symbol = self.random, self.random.choice(self.world.symbols)
        side = chance.choice(["buy", "sell"])
        away = Decimal(chance.randint(-5, 30)) / (-10 if side == "buy" else 10)
        price = None if chance.random() < 0.4 else self._price(symbol, away)
        quantity = self._size(symbol, self._price(symbol, 0)) * chance.randint(1, 8)
        options = {"symbol": symbol, "strategy": chance.choice(STRATEGIES)}
        options["idempotency_key"] = f"decision {len(self.decisions)}"
        if price and chance.random() < 0.2:
            options["time_in_force"] = chance.choice(self.capabilities.order_types[OrderType.LIMIT])
        elif price and self.capabilities.post_only and chance.random() < 0.2:
            options["post_only"] = True
        elif (
            OrderType.STOP in self.capabilities.order_types and not price and chance.random() < 0.1
        ):
            options["stop_price"] = self._price(symbol, 1 if side == "buy" else -1)
        if self.capabilities.has_stops and "stop_price" not in options and chance.random() < 0.2:
            options |= self._levels(symbol, Side(side).sign, away if price else 0)
        with suppress(Refusal):
            order = self.world.place(side, quantity, price, **options)
            self.counts["brackets"] += bool(order.bracket_id)
            self.decisions.append((order.pk, (side, quantity, price), options))

    def _levels(self, symbol, sign, entry_percent=0):
        def level(way):
            away = way * sign * Decimal(self.random.randint(2, 15)) / 10
            return self._price(symbol, entry_percent + away)

        which = self.random.choice(["both", "both", "both", "stop_loss", "take_profit"])
        levels = {"stop_loss": level(-1), "take_profit": level(1)}
        return levels if which == "both" else {which: levels[which]}

    def _some_position(self):
        held = self.world.account.positions.exclude(quantity=0).filter(strategy__in=STRATEGIES)
        return self.random.choice(list(held.order_by("strategy", "symbol")) or [None])

    def set_a_target(self):
        chance, symbol = self.random, self.random.choice(self.world.symbols)
        units = chance.randint(-8 if self.capabilities.keeps_positions else 0, 8)
        position = units * self._size(symbol, self._price(symbol, 0))
        strategy = chance.choice([BY_TARGET, BY_TARGET, *STRATEGIES[:1]])
        price = self._price(symbol, Decimal(chance.randint(-9, 9)) / 10)
        options = {"price": price} if chance.random() < 0.5 else {}
        if strategy != BY_TARGET and self.capabilities.has_stops and units:
            options = self._levels(symbol, 1 if units > 0 else -1)
        earlier = self.promises.positions.targets.get((strategy, symbol))
        with suppress(Refusal):
            order = self.world.aim(position, symbol=symbol, strategy=strategy, **options)
            self.counts["targets"] += 1
            if strategy == BY_TARGET:
                self.promises.positions.targets[strategy, symbol] = order.pk
            if earlier in self.promises.orders:
                self._race(self.promises.orders[earlier], chance=0.8)

    def protect(self):
        if (position := self._some_position()) and self.capabilities.has_stops:
            levels = self._levels(position.symbol, 1 if position.quantity > 0 else -1)
            with suppress(Refusal):
                self.world.protect(symbol=position.symbol, strategy=position.strategy, **levels)
                self.counts["brackets"] += 1

    def move_a_bracket(self):
        if order := self._live_order(lambda each: each.is_bracket_exit):
            with suppress(Refusal):
                self.world.amend(order, **self._levels(order.symbol, -Side(order.side).sign))
                self.counts["moves"] += 1

    def end_a_stop_at_the_venue(self):
        """While all is quiet, so that its position is beyond doubt."""
        world = self.world
        stop = self._live_order(lambda each: each.is_exit and each.is_stop and each.is_resting)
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
        self.world.simulator.exchange.clearing.liquidate(
            self.world.simulator.exchange.accounts[self.world.key], self._cash()
        )
        self.counts["liquidations"] += 1

    def place_an_exit(self):
        if not (position := self._some_position()):
            return
        side, rules = Side.reducing(position.quantity), self.rules[position.symbol]
        quantity = rounded_down(abs(position.quantity) / self.random.randint(1, 2), rules)
        options = {"symbol": position.symbol, "strategy": position.strategy, "reduce_only": True}
        away = side.sign * Decimal(self.random.randint(2, 10)) / 10
        if OrderType.STOP in self.capabilities.order_types and self.random.random() < 0.6:
            options["stop_price"] = self._price(position.symbol, away)
        else:
            options["price"] = self._price(position.symbol, -away)
        with suppress(Refusal):
            self.world.place(side, quantity, **options)
            self.counts["exits"] += 1

    def allocate(self):
        if position := self._some_position():
            size = rounded_down(abs(position.quantity) / 2, self.rules[position.symbol])
            sides = {"source": position.strategy, "target": self.random.choice(STRATEGIES)}
            with suppress(Refusal):
                allocations.allocate(
                    position.account_id, position.symbol, size, actor=OPERATOR, **sides
                )
                self.counts["allocations"] += 1

    def repeat(self):
        if self.decisions:
            order_id, (side, quantity, price), options = self.random.choice(self.decisions[-20:])
            assert self.world.place(side, quantity, price, **options).pk == order_id
            with suppress(Conflict):
                self.world.place(side, 2 * quantity, price, **options)
                raise AssertionError(f"Other terms for order {order_id} were no conflict")

    def _live_order(self, is_wanted=bool):
        live = [e for e in self.promises.orders.values() if not e.is_closed and is_wanted(e)]
        return self.random.choice(sorted(live, key=lambda each: each.pk)) if live else None

    def cancel(self):
        if order := self._live_order():
            self._race(order)
            self.world.cancel(order)
            self.promises.cancelled.add(order.pk)
            self.counts["cancels"] += 1

    def amend(self):
        if not ((order := self._live_order()) and order.price):
            return
        changes = {"price": order.price + self.rules[order.symbol].tick}
        if self.random.random() < 0.3:
            changes["quantity"] = self._size(order.symbol, order.price) * self.random.randint(1, 9)
        with suppress(Refusal):
            self.world.amend(order, **changes)
            self.counts["amends"] += 1
            self._race(order)

    def _race(self, order, chance=0.3):
        if self.random.random() < chance and (theirs := self.promises.theirs(order)):
            self._fill(theirs)

    # The market, and people at the venue.

    def fill(self):
        resting = [
            each for each in self.promises.archive.open_orders() if not each.terms.stop_price
        ]
        if resting:
            self._fill(self.random.choice(resting))

    def _fill(self, theirs):
        if theirs.status != "open" or theirs.terms.stop_price:
            return
        part = self._size(theirs.terms.symbol, self._price(theirs.terms.symbol, 0))
        quantity = min(theirs.remaining, part * self.random.randint(1, 4))
        self.world.simulator.exchange.fill(
            theirs, quantity, theirs.terms.price or self._price(theirs.terms.symbol, 0), True, 0
        )
        self.world.simulator.commit()

    def move_the_price(self):
        symbol = self.random.choice(self.world.symbols)
        self.world.control.set_price(
            symbol, self._price(symbol, Decimal(self.random.randint(-5, 5)) / 10)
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

    def _cash(self):
        return self.rules[self.world.symbols[0]].quote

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
            quantity = 11 * self._size(symbol, self._price(symbol, 0))
            try:
                placed = self.world.venue.trade(symbol, "buy", quantity)
            except ControlError:  # It would cross zero.
                return
            self.promises.by_hand.add(placed["venue_order_id"])
            self.planted_at.append(("foreign_order", time.time()))
        else:
            self.planted_at.append(("balance_mismatch", time.time()))
            self.money.plant_a_loss()

    def misbehave(self):
        if self.world.status.paused:  # Or the operator would never see the air clear.
            return
        self.counts["faults"] += 1
        getattr(self.world, self.random.choices(list(FAULTS), list(FAULTS.values()))[0])()

    # The operator, who looks things up at the venue and is never wrong.

    def pause(self):
        pauses.pause(self.world.account, OPERATOR, "A look around.")

    def operate(self):
        world, account = self.world, self.world.account
        world.run(1)
        self.promises.after_a_step()
        alerts.acknowledge(account.alerts.values_list("pk", flat=True), OPERATOR)
        for found in account.findings.filter(kind="break", resolved_at=None).order_by("pk"):
            with suppress(Refusal):
                if breaks.is_live_doubt(found):
                    self._settle_doubt(found.order)
                elif breaks.can_assign(found) and self.random.random() < 0.5:
                    breaks.assign(found, self.random.choice(STRATEGIES), OPERATOR)
                else:
                    breaks.resolve(found, "other", OPERATOR)
        with suppress(Conflict):
            resuming.approve(resuming.request(account, OPERATOR, "Checked."), APPROVER)

    def _settle_doubt(self, order):
        self.promises.after_a_step()
        if not order.venue_order_id and (matches := self.promises.unmatched(order)):
            venue_id, theirs = next(iter(matches.items()))
            if self.promises.is_forgotten(theirs):
                doubts.declare_absent(order, OPERATOR, resend=False)
                self.promises.write_off(theirs)
            else:
                doubts.link(order, venue_id, OPERATOR)
        elif time.time() > self.world.requests_in_the_air_until and not order.venue_order_id:
            resend = order.state == "PENDING_NEW" and self.random.random() < 0.5
            doubts.declare_absent(order, OPERATOR, resend=resend)
            self.counts["doubts left to an operator"] += 1

    def _check_breaks(self):
        """Every planted break was found, and nothing else paused the account."""
        by_cause = {"foreign_order": [], "balance_mismatch": [], "order_in_doubt": []}
        by_cause |= {"liquidation": []} if self.counts["liquidations"] else {}
        for found in self.world.breaks:
            assert found.cause in by_cause, f"A false alarm: {found.summary}"
            self.promises.paused_and_alerted(found)
            by_cause[found.cause].append(found)
        found_at = {found.found_at for found in self.world.breaks}
        for pause in self.world.account.pauses.filter(by_person=False):
            assert pause.created_at in found_at, f"A pause with no break: {pause.reason}"
        foreign = {found.order.venue_order_id for found in by_cause["foreign_order"]}
        assert foreign == self.promises.by_hand, (
            f"{foreign} were foreign, not {self.promises.by_hand}"
        )
        self.money.check()
        for found in by_cause["order_in_doubt"]:
            assert self._could_not_be_settled(found, by_cause), f"A needless pause: {found.summary}"

    def _could_not_be_settled(self, doubt, breaks_by_cause):
        """The venue gives no proof of absence, or a fault, a late record or a planted break stood
        in its way."""
        if self.capabilities.duplicate_rule != DuplicateRule.REFUSED_WHILE_OPEN:
            return True
        unexplained = self.world.findings("unexplained")
        obstacles = [*self.world.blind_spans, *self.money.late_spans]
        for cause, planted_at in self.planted_at:
            found = [*breaks_by_cause[cause], *unexplained]
            found_at = (each.found_at.timestamp() for each in found)
            obstacles.append((planted_at, min(each for each in found_at if each >= planted_at)))
        end = doubt.found_at.timestamp()
        start = end - doubts.PATIENCE.total_seconds() - 5
        return any(begin < end and start < finish for begin, finish in obstacles)
