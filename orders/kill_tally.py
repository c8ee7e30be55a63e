"""How far the cancels of a kill have come. Only the venue's word makes one confirmed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from orders.models import Fill, Order
from orders.rules.states import CLOSED_STATES, State


@dataclass(frozen=True)
class KillTally:
    confirmed: int = 0  # Ended, with nothing executed since the cancel was asked for.
    filled: int = 0  # Ended, but filled meanwhile, in part or in full.
    pending: int = 0
    unreachable: int = 0  # Still live, and the cancel could not be sent or has had no answer.

    @property
    def is_done(self) -> bool:
        return not (self.pending or self.unreachable)

    def __str__(self) -> str:
        return (
            f"{self.confirmed} confirmed, {self.filled} filled meanwhile, "
            f"{self.pending} pending, {self.unreachable} unreachable"
        )


def kill_tally(order_ids: Sequence[int]) -> KillTally:
    """Takes what `cancels.kill` or `cancels.cancel_all` returned."""
    late_fills = Fill.objects.filter(
        order=OuterRef("pk"), booked_at__gt=OuterRef("cancel_requested_at")
    )
    orders = Order.objects.filter(pk__in=order_ids).values_list(
        "state", Exists(late_fills), "in_doubt", "held_reason", "cancel_attempts"
    )
    return KillTally(**Counter(_outcome(*order) for order in orders))


def _outcome(state: str, filled_late: bool, in_doubt: bool, held: str, attempts: int) -> str:
    if state in CLOSED_STATES:
        return "filled" if state == State.FILLED or filled_late else "confirmed"
    return "unreachable" if in_doubt or held or attempts > 1 else "pending"
