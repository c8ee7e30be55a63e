"""The operator, who looks things up at the venue and is never wrong."""

import time
from contextlib import suppress

from orders.errors import Conflict, Refusal
from orders.risk import pauses
from reconciliation.in_doubt import doubts
from reconciliation.incidents import alerts, breaks, resuming
from tests.simulation.cast import STRATEGIES, Player
from tests.support.world import APPROVER, OPERATOR


class Operator(Player):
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
