"""The bots: orders, exits, brackets, target positions, cancels and amends."""

from contextlib import suppress
from decimal import Decimal

from orders.errors import Conflict, Refusal
from orders.ledger import allocations
from orders.rules.terms import rounded_down
from tests.simulation.cast import STRATEGIES, Player
from tests.support.world import OPERATOR
from venues.types import OrderType, Side

BY_TARGET = "signal"  # A strategy that only ever sets a target position.


class Bots(Player):
    def __init__(self, world, promises):
        super().__init__(world, promises)
        self.decisions = []

    def decide(self):
        chance, symbol = self.random, self.random.choice(self.world.symbols)
        side, capabilities = chance.choice(["buy", "sell"]), self.capabilities_of(symbol)
        away = Decimal(chance.randint(-5, 30)) / (-10 if side == "buy" else 10)
        price = None if chance.random() < 0.4 else self.price(symbol, away)
        quantity = self.size(symbol, self.price(symbol, 0)) * chance.randint(1, 8)
        options = {"symbol": symbol, "strategy": chance.choice(STRATEGIES)}
        options["idempotency_key"] = f"decision {len(self.decisions)}"
        if price and chance.random() < 0.2:
            options["time_in_force"] = chance.choice(capabilities.order_types[OrderType.LIMIT])
        elif price and capabilities.post_only and chance.random() < 0.2:
            options["post_only"] = True
        elif capabilities.has_stops and not price and chance.random() < 0.1:
            options["stop_price"] = self.price(symbol, 1 if side == "buy" else -1)
        if capabilities.has_stops and "stop_price" not in options and chance.random() < 0.2:
            options |= self._levels(symbol, Side(side).sign, away if price else 0)
        with suppress(Refusal):
            order = self.world.place(side, quantity, price, **options)
            self.counts["brackets"] += bool(order.bracket_id)
            self.decisions.append((order.pk, (side, quantity, price), options))

    def _levels(self, symbol, sign, entry_percent=0):
        def level(way):
            away = way * sign * Decimal(self.random.randint(2, 15)) / 10
            return self.price(symbol, entry_percent + away)

        which = self.random.choice(["both", "both", "both", "stop_loss", "take_profit"])
        levels = {"stop_loss": level(-1), "take_profit": level(1)}
        return levels if which == "both" else {which: levels[which]}

    def _some_position(self):
        held = self.world.account.positions.exclude(quantity=0).filter(strategy__in=STRATEGIES)
        return self.random.choice(list(held.order_by("strategy", "symbol")) or [None])

    def set_a_target(self):
        chance, symbol = self.random, self.random.choice(self.world.symbols)
        capabilities = self.capabilities_of(symbol)
        units = chance.randint(-8 if capabilities.keeps_positions else 0, 8)
        position = units * self.size(symbol, self.price(symbol, 0))
        strategy = chance.choice([BY_TARGET, BY_TARGET, *STRATEGIES[:1]])
        price = self.price(symbol, Decimal(chance.randint(-9, 9)) / 10)
        options = {"price": price} if chance.random() < 0.5 else {}
        if strategy != BY_TARGET and capabilities.has_stops and units:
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
        if (position := self._some_position()) and self.capabilities_of(position.symbol).has_stops:
            levels = self._levels(position.symbol, 1 if position.quantity > 0 else -1)
            with suppress(Refusal):
                self.world.protect(symbol=position.symbol, strategy=position.strategy, **levels)
                self.counts["brackets"] += 1

    def move_a_bracket(self):
        if order := self.live_order(lambda each: each.is_bracket_exit):
            with suppress(Refusal):
                self.world.amend(order, **self._levels(order.symbol, -Side(order.side).sign))
                self.counts["moves"] += 1

    def place_an_exit(self):
        if not (position := self._some_position()):
            return
        side, rules = Side.reducing(position.quantity), self.rules[position.symbol]
        quantity = rounded_down(abs(position.quantity) / self.random.randint(1, 2), rules)
        options = {"symbol": position.symbol, "strategy": position.strategy, "reduce_only": True}
        away = side.sign * Decimal(self.random.randint(2, 10)) / 10
        if self.capabilities_of(position.symbol).has_stops and self.random.random() < 0.6:
            options["stop_price"] = self.price(position.symbol, away)
        else:
            options["price"] = self.price(position.symbol, -away)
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

    def cancel(self):
        if order := self.live_order():
            self._race(order)
            self.world.cancel(order)
            self.promises.cancelled.add(order.pk)
            self.counts["cancels"] += 1

    def amend(self):
        if not ((order := self.live_order()) and order.price):
            return
        changes = {"price": order.price + self.rules[order.symbol].tick}
        if self.random.random() < 0.3:
            changes["quantity"] = self.size(order.symbol, order.price) * self.random.randint(1, 9)
        with suppress(Refusal):
            self.world.amend(order, **changes)
            self.counts["amends"] += 1
            self._race(order)

    def _race(self, order, chance=0.3):
        if self.random.random() < chance and (theirs := self.promises.theirs(order)):
            self.fill_some(theirs)
