"""One delivery of a signal, under the account's lock."""

from dataclasses import dataclass
from datetime import datetime

from madaiops.bots import firings, mirroring
from madaiops.bots.models import TakenSignal
from madaiops.bots.tradingview import Signal
from orders.audit import Actor
from orders.entry import intake, repeats
from orders.entry.decisions import Decision
from orders.entry.intake import Placed
from orders.errors import OverLimit, Paused, Refusal
from orders.store.journal import Journal
from reconciliation.incidents.alerts import raise_alert
from reconciliation.rules.alert_kinds import AlertKind


@dataclass(frozen=True)
class Delivery:
    journal: Journal
    strategy: str
    actor: Actor
    signal: Signal
    received_at: datetime

    def take(self) -> Placed | Refusal:
        """A repeat finds its order before anything is judged, so it is never late or sized anew."""
        journal, strategy, signal = self.journal, self.strategy, self.signal
        tag = firings.tag_of(signal)
        order = firings.order_named(journal, strategy, signal, tag)
        if order and (taken := TakenSignal.objects.filter(order=order).first()):
            firings.check_is_same(taken, signal)
            repeats.note(journal, order, self.actor)
            return Placed(order, is_new=False)
        if firings.was_taken_by_order_id(journal, strategy, signal):
            return self._decide(signal, signal.order_id)
        if order:  # It has come back from the venue after a restore.
            is_target = signal.position is not None
            asked = mirroring.plan(journal, strategy, signal).signal if is_target else signal
            return self._decide(asked, tag)
        return self._take_new(tag)

    def _take_new(self, tag: str) -> Placed | Refusal:
        journal, strategy, signal = self.journal, self.strategy, self.signal
        send_by = firings.send_by(signal, self.received_at)
        plan = mirroring.plan(journal, strategy, signal)
        if plan.signal.target_position is not None:
            firings.check_is_newest(journal.account, strategy, signal)
        result = self._decide(plan.signal, tag, send_by)
        if isinstance(result, OverLimit | Paused) and (
            half := mirroring.closing_half(journal, strategy, signal, str(result))
        ):
            plan, result = half, self._decide(half.signal, tag, send_by)
        if isinstance(result, Refusal):
            return result
        journal.flush()
        firings.keep(result.order, signal)
        if plan.shortfall:
            message = f"A signal of {strategy} only closes {signal.symbol}: {plan.shortfall}."
            kind = AlertKind.SIGNAL_REFUSED
            raise_alert(journal.account, kind, strategy, message, order=result.order)
        return result

    def _decide(self, asked: Signal, tag: str, send_by: datetime | None = None) -> Placed | Refusal:
        decision = Decision(
            self.strategy,
            asked.terms,
            self.actor,
            signal_time=asked.time,
            sequence=asked.sequence,
            tag=tag,
            send_by=send_by,
            levels=asked.levels,
            received_at=self.received_at,
        )
        return intake.take_all(self.journal, [decision])[0]
