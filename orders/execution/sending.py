"""The three steps of sending: `claim` commits attempts, `perform` sends one, `record` commits
the answers. A process may die or freeze between any two, and any step may run twice at once."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from orders.connectivity.connections import venue_for
from orders.entry import replacing
from orders.execution.booking import Booking
from orders.execution.sender import NO_BUDGET, Request, Sender, backoff
from orders.models import Order
from orders.rules.events import Event, Kind, Source
from orders.rules.states import State
from orders.store import order_queries
from orders.store.journal import Journal, open_journal
from orders.store.wakeups import Job
from venues.interface import REQUEST_LIFETIME, Venue, VenueError
from venues.types import Outcome, Result

logger = logging.getLogger(__name__)

BATCH = 32
LOOK_AHEAD = 16  # Orders read beyond those that can be sent, in case some must wait.
FIRST_LOOK = timedelta(milliseconds=500)


@dataclass(frozen=True)
class Claim:
    more: bool  # It is worth claiming again at once.
    left_waiting: bool  # It is worth claiming again after an answer.


def claim(
    account_id: int, venue: Venue, places: int, cancels: int, start: Callable[[Request], None]
) -> Claim:
    """Commit up to that many attempts and cancels, and `start` each. Budget is taken first, and the
    rest returned last, so that no order waits for that."""
    obstacle, granted = "", 0
    try:
        if places:
            venue.now()  # It may have to ask the venue, which must not happen in the transaction.
            granted = venue.reserve_orders(places)
            obstacle = "" if granted else NO_BUDGET
    except VenueError as error:
        obstacle = f"The venue cannot be reached: {error}"
    used = 0
    try:
        with open_journal(account_id) as journal:
            if venue_for(journal.account) is not venue:  # Its keys, address or rules have changed.
                return Claim(more=True, left_waiting=True)
            others = places + LOOK_AHEAD
            due = journal.track(
                order_queries.due_orders(
                    account_id, journal.now, cancels=cancels + 1, others=others
                )
            )
            to_cancel = [order for order in due if order.state == State.CANCEL_REQUESTED]
            to_send = [order for order in due if order.state == State.PENDING_NEW]
            to_replace = [order for order in due if order.is_closed]
            sender = Sender(journal, venue, granted, obstacle)
            requests = [*sender.cancel(to_cancel[:cancels]), *sender.send(to_send)]
            for order in to_replace:
                if order.amending:
                    replacing.finish(journal, order)
            journal.flush()
            if not sender.has_cancelled:
                journal.jobs.discard(Job.SUBMIT)  # The caller is that job.
        used = sender.budget_used
        for request in requests:
            start(request)
        left = sum(order.due_at is not None and order.due_at <= journal.now for order in due)
        more = len(due) - len(to_cancel) >= others
        room = len(due) - left > len(requests)  # Some were held or closed, and took no place.
        return Claim(bool(to_replace) or (more and room), more or left > 0)
    finally:
        if granted > used:
            venue.release_orders(granted - used)


def perform(venue: Venue, request: Request) -> Outcome:
    try:
        if request.signed_at is None:
            return venue.cancel(request.ref)
        age = timezone.now() + venue.clock_offset - request.signed_at
        expires = venue.capabilities.for_type(request.ref.terms.type).requests_expire
        if age > REQUEST_LIFETIME and not expires:
            return Outcome(Result.NOT_EXECUTED, "The worker was held up past the deadline.")
        if request.stop:
            return venue.place_oco(request.ref, request.stop.ref, request.signed_at)
        return venue.place(request.ref, request.signed_at)
    except Exception as error:
        logger.exception("The adapter failed", extra={"order_id": request.order_id})
        return Outcome(Result.UNKNOWN, f"The adapter failed with {type(error).__name__}.")


def record(account_id: int, answers: Sequence[tuple[Request, Outcome]]) -> None:
    with open_journal(account_id) as journal:
        journal.track(order_queries.by_ids(account_id, [asked.order_id for asked, _ in answers]))
        asked_at = min((request.claimed_at for request, _ in answers), default=None)
        for request, outcome in answers:
            order = journal.order(request.order_id)
            if outcome.doubts_rules:
                journal.doubt_rules(order.symbol)
            if request.signed_at is None:
                _record_cancel(journal, order, outcome)
            elif outcome.result != Result.ACCEPTED:
                for each in filter(None, (request, request.stop)):
                    _record_failure(journal, journal.order(each.order_id), each, outcome)
        Booking(journal, Source.REST, asked_at=asked_at).answers(
            [(journal.order(asked.order_id), got.report) for asked, got in answers if got.report]
        )
        for order in (journal.order(asked.order_id) for asked, got in answers if got.report):
            if _is_worth_a_look(journal, order) and not (order.is_closed or order.next_query_at):
                order.next_query_at = journal.now + FIRST_LOOK
                journal.touch(order)


def _is_worth_a_look(journal: Journal, order: Order) -> bool:
    """The venue may soon have forgotten it, or a stop depends on a stream that may be mute."""
    is_awaited = order.is_immediate and (order.role or order.has_right_of_way)
    return bool(is_awaited) or journal.account.capabilities.forgets_unfilled_orders


def _record_cancel(journal: Journal, order: Order, outcome: Outcome) -> None:
    if outcome.report is None:
        data = {"result": str(outcome.result), "reason": outcome.reason}
        journal.log(order, Event(Kind.CANCEL_ANSWERED, Source.REST, data, raw=outcome.raw))
    if order.state != State.CANCEL_REQUESTED:
        return
    if outcome.result == Result.NOT_EXECUTED:
        order.due_at = journal.now + backoff(
            order.cancel_attempts, 0.25, outcome.retry_after_seconds
        )
        journal.hold(order, f"The cancel could not be sent: {outcome.reason}")
    else:  # "Unknown order" proves nothing, and "accepted" is not "done": look it up.
        order.next_query_at = journal.now
        journal.hold(order, "")


def _record_failure(journal: Journal, order: Order, request: Request, outcome: Outcome) -> None:
    kind = {Result.NOT_EXECUTED: Kind.NOT_EXECUTED, Result.REJECTED: Kind.REFUSED}.get(
        outcome.result, Kind.UNANSWERED
    )
    data = {
        "attempt": request.attempt,
        "reason": outcome.reason,
        # A duplicate proves that an order exists: there is nothing left to send.
        "never_resend": outcome.backend_timeout or outcome.result == Result.DUPLICATE,
    }
    if outcome.declined:
        data["declined"] = True
    if outcome.would_trigger:
        data["would_trigger"] = True
    journal.log(order, Event(kind, Source.REST, data, raw=outcome.raw))
    logger.info("Attempt %s: %s", outcome.result, outcome.reason, extra={"order_id": order.pk})
    if kind == Kind.NOT_EXECUTED and order.due_at and order.send_by and not order.venue_order_id:
        retry_at = journal.now + backoff(order.attempts, 0.1, outcome.retry_after_seconds)
        order.due_at = min(retry_at, order.send_by)
        journal.hold(order, f"The venue did not take it: {outcome.reason}")
