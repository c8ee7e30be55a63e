"""What an operator can do about an order in doubt, and the break that it becomes with age."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from orders import audit
from orders.audit import SYSTEM, Actor
from orders.connectivity.connections import venue_for
from orders.entry import cancels
from orders.entry.decisions import SEND_WITHIN
from orders.errors import Conflict, Invalid
from orders.execution.booking import Booking
from orders.ledger.reclaiming import is_mistaken_for_foreign
from orders.models import Order
from orders.rules.events import Event, Kind, Source
from orders.rules.names import clean_name, clean_note
from orders.rules.states import State
from orders.rules.terms import describe, look_alike
from orders.store import order_queries
from orders.store.journal import Journal, open_journal
from reconciliation.incidents import breaks, stakes
from reconciliation.models import Resolution
from reconciliation.rules.alert_kinds import AlertKind
from venues.interface import VenueError

PATIENCE = timedelta(seconds=30)


def check_again(order: Order, actor: Actor) -> None:
    with _deciding(order, actor, "doubt checked again") as (journal, order):
        order.next_query_at = journal.now
        journal.touch(order)


def accept(order: Order, actor: Actor, note: str = "") -> None:
    """Trade on with the order counted at its worst. Asking goes on."""
    note = clean_note(note, "note")
    with _deciding(order, actor, "doubt accepted", note) as (journal, order):
        event = Event(Kind.DOUBT_ACCEPTED, actor.source, {"reason": note}, actor=actor.name)
        journal.log(order, event)


def link(order: Order, venue_order_id: str, actor: Actor, note: str = "") -> None:
    """Say that this venue order is ours. The venue must show it, with the same terms."""
    venue_id, note = clean_name(venue_order_id, "venue_order_id"), clean_note(note, "note")
    try:
        venue = venue_for(order.account)
        report = venue.look_up(order.symbol, venue_order_id=venue_id, client_order_id="")
    except VenueError as error:
        raise Invalid(f"the venue could not be asked: {error}", field="venue_order_id") from None
    if report is None:
        raise Invalid(f"the venue has no such order on {order.symbol}", field="venue_order_id")
    if not look_alike(order.terms, report.terms):
        problem = f"that order is to {describe(report.terms)}, not to {describe(order.terms)}"
        raise Invalid(problem, field="venue_order_id")
    with _deciding(order, actor, "order linked", note, venue_order_id=venue_id) as (journal, order):
        if order.venue_order_id:
            raise Conflict(f"{order} is already known to the venue as {order.venue_order_id}")
        holders = order_queries.by_venue_ids(order.account_id, [report.venue_order_id])
        for other in holders:
            if other.symbol == order.symbol and not is_mistaken_for_foreign(other, order):
                raise Conflict(f"that is already recorded as {other}")
        data = {"result": "linked", "reason": f"Linked to venue order {venue_id}. {note}".strip()}
        journal.log(order, Event(Kind.LOOKED_UP, actor.source, data, actor=actor.name))
        Booking(journal, Source.REST).answers([(order, report)])


def declare_absent(order: Order, actor: Actor, *, resend: bool, note: str = "") -> None:
    """The operator vouches that the venue does not have it. A resend passes the pause."""
    note = clean_note(note, "note")
    with _deciding(order, actor, "declared absent", note, resend=resend) as (journal, order):
        if (
            order.attempt_open
            and order.attempted_at
            and journal.now < order.attempted_at + PATIENCE
        ):
            raise Conflict(f"its request may still land: wait until it is {PATIENCE.seconds} s old")
        if resend and (order.venue_order_id or order.state == State.CANCEL_REQUESTED):
            why = "the venue once named it" if order.venue_order_id else "it is being cancelled"
            raise Conflict(f"{why}, so it is never sent again; drop it instead")
        reason = f"Declared absent by {actor.name}. {note}".strip()
        data = {"attempt": order.attempts, "reason": reason}
        if resend:
            data["send_by"] = (journal.now + SEND_WITHIN).isoformat()
        else:
            cancels.end_chain(journal, order, actor, reason)
        kind = Kind.VANISHED if order.venue_order_id else Kind.ABSENT
        journal.log(order, Event(kind, actor.source, data, actor=actor.name))


def review(account_id: int) -> None:
    """Raise a break for each old doubt, and settle the breaks of doubts that have ended."""
    with open_journal(account_id) as journal:
        doubts = journal.account.orders.in_doubt().filter(doubt_accepted=False)
        old = doubts.filter(doubt_since__lte=journal.now - PATIENCE).order_by("doubt_since", "pk")
        for order in journal.track(old):
            last = order.log.filter(kind=Kind.LOOKED_UP).last()
            breaks.raise_break(
                journal.account,
                AlertKind.ORDER_IN_DOUBT,
                f"doubt:{order.pk}:{order.doubt_since}",
                f"Order {order.pk}, {describe(order.terms)}, has been in doubt for over "
                f"{PATIENCE.seconds} s. {order.doubt_reason}",
                order=order,
                stake=stakes.of_order(order, journal.instruments[order.symbol]),
                ours={"state": order.state, "attempts": str(order.attempts)},
                theirs={"last look-up": last.data["reason"] if last else "none was answered"},
                venue_time=last and last.venue_time,
            )
        _settle(journal, SYSTEM, "")


@contextmanager
def _deciding(
    order: Order, actor: Actor, action: str, note: str = "", **detail: object
) -> Iterator[tuple[Journal, Order]]:
    with open_journal(order.account_id) as journal:
        current = journal.order(order.pk)
        if not current.in_doubt or current.attempts != order.attempts:
            raise Conflict(f"{order} has moved on meanwhile: it is {current.state}")
        yield journal, current
        journal.flush()
        audit.record(actor, action, journal.account, str(order), note=note, **detail)
        _settle(journal, actor, note, order=order)


def _settle(journal: Journal, actor: Actor, note: str, **only: Order) -> None:
    standing = journal.account.findings.unresolved_breaks().filter(
        cause=AlertKind.ORDER_IN_DOUBT, **only
    )
    for finding in standing.select_related("order"):
        if finding.order and not breaks.is_live_doubt(finding):
            how = (
                "The doubt is accepted."
                if finding.order.in_doubt
                else f"It is {finding.order.state}."
            )
            breaks.enter(journal.account, finding, Resolution.Verdict.SETTLED, actor, note or how)
