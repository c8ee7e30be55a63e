"""Applying a stream that tells single steps, with no client id and no executed total.

A step counts as a report only if it follows from what we have. Any other has its order looked up.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from django.utils import timezone

from orders.execution.booking import Booking
from orders.models import Order
from orders.rules.events import Event, Kind, Source
from orders.store import order_queries
from orders.store.journal import Journal, open_journal
from reconciliation.rules.balances import SHORT_WAIT
from venues.types import ZERO, ExecutionReport, OrderEvent, Status, Terms

RETRY_SECONDS = 0.1
LONGEST_WAIT = timedelta(seconds=15)  # No reply takes longer.


class OrderEvents:
    """One account's. An event may overtake the reply that names its order, and then waits."""

    def __init__(self, account_id: int) -> None:
        self.account_id = account_id
        self.waiting: list[tuple[OrderEvent, datetime]] = []

    def apply(self, events: Sequence[OrderEvent]) -> None:
        now = timezone.now()
        pending = [*self.waiting, *((each, now + LONGEST_WAIT) for each in events)]
        if not pending:
            return
        with open_journal(self.account_id) as journal:
            unknown = [(event, until) for event, until in pending if not _apply(journal, event)]
            may_be_ours = unknown and journal.account.orders.unanswered().exists()
        self.waiting = [(event, until) for event, until in unknown if may_be_ours and now < until]


def _apply(journal: Journal, event: OrderEvent) -> bool:
    """Says whether the event has an order."""
    journal.flush()
    named = journal.track(order_queries.by_venue_ids(journal.account.pk, [event.venue_order_id]))
    order = next((each for each in named if each.symbol == event.symbol), None)
    booking = Booking(journal, Source.STREAM)
    if event.terms:
        # An order of ours is left to its first look, since the venue's lists must be seen to have
        # it before their silence can mean an end.
        if not order:
            booking.reports([_report(event, event.terms, Status.OPEN, created_at=event.time)])
        return not booking.unattributed
    if not order:
        return False
    if report := _as_report(order, event):
        booking.report(order, report)
    else:
        data = {"status": str(event.status)}
        journal.log(order, Event(Kind.HEARD, Source.STREAM, data, event.time, event.raw))
        may_matter = not order.is_closed or (order.closed_here and event.traded)
        is_due_anyway = order.next_query_at and order.next_query_at <= journal.now + SHORT_WAIT
        if may_matter and not is_due_anyway:
            order.next_query_at = journal.now
            journal.touch(order)
    return True


def _as_report(order: Order, event: OrderEvent) -> ExecutionReport | None:
    if event.status is Status.REJECTED:
        return _report(event, order.terms, Status.REJECTED)
    if event.status is not Status.OPEN:
        # Had we missed a fill, an amend would place too much. But no amend follows another's order,
        # and asking after each would spend the allowance of the bot that placed it.
        is_believed = not (order.is_ours or order.amending or order.is_closed)
        executed = order.executed_quantity
        return _report(event, order.terms, event.status, executed) if is_believed else None
    if event.remaining is None or order.is_closed:
        return None
    executed = order.quantity - event.remaining
    if not event.traded <= executed <= order.executed_quantity + event.traded:
        return None
    return _report(event, order.terms, Status.OPEN if event.remaining else Status.FILLED, executed)


def _report(
    event: OrderEvent,
    terms: Terms,
    status: Status,
    executed: Decimal = ZERO,
    created_at: datetime | None = None,
) -> ExecutionReport:
    return ExecutionReport(
        terms=terms,
        venue_order_id=event.venue_order_id,
        client_order_id="",
        status=status,
        executed=executed,
        time=event.time,
        created_at=created_at,
        reason=event.reason,
        raw=event.raw,
    )
