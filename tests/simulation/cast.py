"""What everyone in a story shares."""

from decimal import ROUND_UP, Decimal

STRATEGIES = ("trend", "grid", "twap")


class Player:
    """All players draw on the world's one source of chance, so that a seed repeats."""

    def __init__(self, world, promises):
        self.world, self.promises = world, promises
        self.random, self.counts = world.random, world.counts
        self.capabilities_of = world.account.capabilities_of
        self.rules = {each.symbol: each.rules for each in world.account.instruments.all()}
        self.perpetuals = [each for each in world.symbols if self.rules[each].perpetual]
        self.cash = self.rules[world.symbols[0]].quote

    def size(self, symbol, price):
        rules = self.rules[symbol]
        step = rules.step if price > 1000 else max(rules.step, Decimal(1))
        least = max(rules.min_quantity, 2 * rules.min_value / price, step)
        return (least / step).quantize(1, ROUND_UP) * step

    def price(self, symbol, percent):
        tick = self.rules[symbol].tick or Decimal(1)
        price = self.world.simulator.exchange.markets[symbol].price
        return (price * (1 + Decimal(percent) / 100) / tick).quantize(1) * tick

    def live_order(self, is_wanted=bool):
        live = [e for e in self.promises.orders.values() if not e.is_closed and is_wanted(e)]
        return self.random.choice(sorted(live, key=lambda each: each.pk)) if live else None

    def fill_some(self, theirs):
        if theirs.status != "open" or theirs.terms.stop_price:
            return
        part = self.size(theirs.terms.symbol, self.price(theirs.terms.symbol, 0))
        quantity = min(theirs.remaining, part * self.random.randint(1, 4))
        self.world.simulator.exchange.fill(
            theirs, quantity, theirs.terms.price or self.price(theirs.terms.symbol, 0), True, 0
        )
        self.world.simulator.commit()
