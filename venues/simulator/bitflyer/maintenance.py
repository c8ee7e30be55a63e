"""The command for bitFlyer's daily closure."""

from venues.simulator.commands import CommandGroup
from venues.simulator.faults import EVERYONE


class Maintenance(CommandGroup):
    is_under_way = False
    answers = False

    def close_for_maintenance(self, seconds: float = 600, answers: bool = False) -> None:
        """Nothing trades, orders are refused and the streams are cut. Other private requests
        fail too, unless it `answers`: bitFlyer does not say which they do."""
        self.answers = answers
        self._set(is_under_way=True)
        for line in self._simulator.streams.lines(EVERYONE):
            line.close()
        self._simulator.clock.later(seconds, lambda: self._set(is_under_way=False))

    def _set(self, is_under_way: bool) -> None:
        self.is_under_way = is_under_way
        for market in self._exchange.markets.values():
            market.matching = not is_under_way
            self._exchange.set_price(market, market.price)
