"""Every planted break was found, and nothing else paused the account."""

from reconciliation.in_doubt import doubts
from tests.simulation.cast import Player
from venues.capabilities import DuplicateRule


class Alarms(Player):
    def __init__(self, world, promises, market):
        super().__init__(world, promises)
        self.money, self.planted_at = market.money, market.planted_at

    def check(self):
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
        capabilities = self.capabilities_of(doubt.order.symbol).for_type(doubt.order.terms.type)
        is_named = capabilities.duplicate_rule == DuplicateRule.REFUSED_WHILE_OPEN
        if not (is_named and capabilities.requests_expire):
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
