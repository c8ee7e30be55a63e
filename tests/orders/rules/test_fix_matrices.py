"""The scenarios of FIX 4.4's order state change matrices that apply to us, in our own terms.

Names begin with the matrix, or its group, in Appendix D.
Each step is what happens, then our state and executed quantity after it. An order is for 10,000
unless a replacement has taken over. We replace by cancelling first, so FIX's "pending replace" is
CANCEL_REQUESTED here, and the order after "replaced" is the new leg, with its own executed count.
"""

from decimal import Decimal

import pytest
from django.utils import timezone

from orders.entry import replacing
from orders.errors import Conflict
from orders.execution import sending
from orders.execution.booking import Booking
from orders.rules.events import Source
from orders.store.journal import open_journal
from reconciliation.streams import holding
from tests.support.world import Live
from venues.types import Activity, ActivityKind, ExecutionReport, Fill, Outcome, Result, Status

SCENARIOS = {
    "A rejected on entry": ("rejected: REJECTED 0"),
    "A.1.a filled in parts": (
        "open: WORKING 0; fill 2000: PARTIALLY_FILLED 2000; fill 1000: PARTIALLY_FILLED 3000; "
        "fill 7000: FILLED 10000"
    ),
    "A.1.b part filled, then done for the day": (
        "open: WORKING 0; fill 2000: PARTIALLY_FILLED 2000; expired: EXPIRED 2000"
    ),
    "B cancel refused for now": (
        "open: WORKING 0; cancel: CANCEL_REQUESTED 0; refuse: CANCEL_REQUESTED 0"
    ),
    "B.1.a cancel of an unfilled order": (
        "open: WORKING 0; cancel: CANCEL_REQUESTED 0; open: CANCEL_REQUESTED 0; "
        "canceled: CANCELED 0"
    ),
    "B.1.b fills while a cancel is pending": (
        "open: WORKING 0; fill 2000: PARTIALLY_FILLED 2000; cancel: CANCEL_REQUESTED 2000; "
        "fill 3000: CANCEL_REQUESTED 5000; fill 1000: CANCEL_REQUESTED 6000; "
        "canceled: CANCELED 6000"
    ),
    "B.1.c too late to cancel": (
        "open: WORKING 0; fill 2000: PARTIALLY_FILLED 2000; cancel: CANCEL_REQUESTED 2000; "
        "fill 8000: FILLED 10000; refuse: FILLED 10000"
    ),
    "B.1.d cancel before the acknowledgement": (
        "cancel: CANCEL_REQUESTED 0; open: CANCEL_REQUESTED 0; canceled: CANCELED 0"
    ),
    "B.1.e cancel with no acknowledgement at all": (
        "cancel: CANCEL_REQUESTED 0; canceled: CANCELED 0"
    ),
    "C filled while a raise is pending": (
        "open: WORKING 0; amend 12000: CANCEL_REQUESTED 0; fill 10000: FILLED 10000; "
        "replaced 2000: PENDING_NEW 0"
    ),
    "C.1.a replace to raise an unfilled order": (
        "open: WORKING 0; amend 11000: CANCEL_REQUESTED 0; canceled: CANCELED 0; "
        "replaced 11000: PENDING_NEW 0; open: WORKING 0; fill 11000: FILLED 11000"
    ),
    "C.1.b fills while a replace is pending": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; "
        "amend 12000: CANCEL_REQUESTED 1000; fill 100: CANCEL_REQUESTED 1100; "
        "canceled: CANCELED 1100; replaced 10900: PENDING_NEW 0"
    ),
    "C.1.c raise of a filled order": (
        "open: WORKING 0; fill 10000: FILLED 10000; no-amend 12000: FILLED 10000"
    ),
    "C.2.a filled while a reprice is pending": (
        "open: WORKING 0; amend 10000: CANCEL_REQUESTED 0; fill 10000: FILLED 10000; "
        "replaced 0: FILLED 10000"
    ),
    "C.3.a lowered to above what has filled": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; amend 8000: CANCEL_REQUESTED 1000; "
        "fill 500: CANCEL_REQUESTED 1500; canceled: CANCELED 1500; "
        "replaced 6500: PENDING_NEW 0"
    ),
    "C.3.b lowered to what has filled": (
        "open: WORKING 0; amend 7000: CANCEL_REQUESTED 0; fill 7000: CANCEL_REQUESTED 7000; "
        "canceled: CANCELED 7000; replaced 0: CANCELED 7000"
    ),
    "C.3.c lowered to below what has filled": (
        "open: WORKING 0; amend 7000: CANCEL_REQUESTED 0; fill 8000: CANCEL_REQUESTED 8000; "
        "canceled: CANCELED 8000; replaced 0: CANCELED 8000"
    ),
    "D.1 one replace after another": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; amend 8000: CANCEL_REQUESTED 1000; "
        "canceled: CANCELED 1000; replaced 7000: PENDING_NEW 0; "
        "fill 2000: PARTIALLY_FILLED 2000; amend 6000: CANCEL_REQUESTED 2000; "
        "canceled: CANCELED 2000; replaced 3000: PENDING_NEW 0"
    ),
    "D.2 a second replace while one is pending": (
        "open: WORKING 0; amend 8000: CANCEL_REQUESTED 0; no-amend 7000: CANCEL_REQUESTED 0; "
        "canceled: CANCELED 0; replaced 8000: PENDING_NEW 0"
    ),
    "E unsolicited cancel": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; canceled: CANCELED 1000"
    ),
    "F duplicate order": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; duplicate: PARTIALLY_FILLED 1000"
    ),
    "F possible duplicate of a fill": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; again: PARTIALLY_FILLED 1000"
    ),
    "F possible resend by the caller": ("open: WORKING 0; repeat: WORKING 0"),
    "F rejected after the acknowledgement": ("open: WORKING 0; rejected: REJECTED 0"),
    "H part filled, and carried to the next day": (
        "open: WORKING 0; fill 2000: PARTIALLY_FILLED 2000; open: PARTIALLY_FILLED 2000; "
        "fill 1000: PARTIALLY_FILLED 3000"
    ),
    "I fill or kill, unfilled": ("open: WORKING 0; expired: EXPIRED 0"),
    "I immediate or cancel, part filled": (
        "fill 1000: PARTIALLY_FILLED 1000; canceled: CANCELED 1000"
    ),
    "J a bust after a cancel": (
        "open: WORKING 0; fill 5000: PARTIALLY_FILLED 5000; canceled: CANCELED 5000; "
        "bust 1: CANCELED 0"
    ),
    "J a busted order is working again": (
        "open: WORKING 0; fill 10000: FILLED 10000; bust 1: CANCELED 0; open: WORKING 0"
    ),
    "J a corrected price": (
        "open: WORKING 0; fill 10000: FILLED 10000; correct 1 10000: FILLED 10000"
    ),
    "J bust and correction on a filled order": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; fill 9000: FILLED 10000; "
        "bust 1: CANCELED 9000; correct 2 9500: CANCELED 9500"
    ),
    "J the only fill is busted": (
        "open: WORKING 0; fill 1000: PARTIALLY_FILLED 1000; bust 1: WORKING 0; "
        "fill 10000: FILLED 10000"
    ),
}


class Counterparty:
    """Plays the venue's side of one order, message by message."""

    def __init__(self, world):
        self.world, self.fills = world, []
        self.order = self.repeat()
        (self.request,) = world.claim()

    def repeat(self):
        return self.world.place("buy", "10000", "1", idempotency_key="the order")

    def say(self, status, *fills):
        order = self.order.row
        executed = order.executed_quantity + sum(each.quantity for each in fills)
        self.last = ExecutionReport(
            order.terms,
            f"v{order.pk}",
            order.client_order_id,
            Status.FILLED if executed == order.quantity else Status(status),
            executed,
            timezone.now(),
            fills=fills,
        )
        self.again()

    def again(self):
        holding.apply(self.world.account_id, [self.last])

    def _trade(self, quantity, price):
        terms, number = self.order.terms, len(self.fills) + 1
        moves = {"BTC": quantity, "USDT": -quantity * price}
        named = (terms.symbol, f"v{self.order.pk}", f"t{number}", terms.side)
        self.fills.append(Fill(*named, quantity, price, Decimal(0), "USDT", timezone.now(), moves))
        return self.fills[-1]

    def fill(self, quantity):
        self.say("open", self._trade(quantity, Decimal(1)))

    def bust(self, number, replacement=None):
        fill = self.fills[int(number) - 1]
        which = (fill.symbol, fill.venue_order_id, fill.trade_id, replacement)
        with open_journal(self.world.account_id) as journal:
            activity = Activity("b", ActivityKind.BUST, timezone.now(), "Busted.", {}, *which)
            assert Booking(journal, Source.REST).bust(activity)

    def correct(self, number, quantity):
        self.bust(number, self._trade(quantity, Decimal("0.9")))

    def cancel(self):
        self.world.cancel(self.order)

    def refuse(self):
        cancel = sending.Request(self.order.pk, self.order.ref, 1, self.order.created_at)
        sending.record(self.world.account_id, [(cancel, Outcome(Result.UNKNOWN, "Too late."))])

    def duplicate(self):
        sending.record(self.world.account_id, [(self.request, Outcome(Result.DUPLICATE))])

    def amend(self, total):
        self.world.amend(self.order, quantity=total, price="2")

    def no_amend(self, total):
        with pytest.raises(Conflict):
            self.amend(total)

    def replaced(self, rest):
        with open_journal(self.world.account_id) as journal:
            replacing.finish(journal, journal.order(self.order.pk))
        assert bool(self.order.replaced_by_id) == bool(rest)
        if rest:
            self.order = Live(self.order.replaced_by_id)
            assert self.order.quantity == rest


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(make_world, name):
    def list_symbol(world):
        world.control.add_symbol("BTC/USDT", 1, max_quantity=10**6, max_market_quantity=10**6)

    world = make_world(before=list_symbol)
    venue = Counterparty(world)

    for step in SCENARIOS[name].split(";"):
        (action, *numbers), (state, executed) = (half.split() for half in step.split(":"))
        world.jump(0.01)
        if action in list(Status):
            venue.say(action)
        else:
            getattr(venue, action.replace("-", "_"))(*map(Decimal, numbers))

        order = venue.order.row
        assert (order.state, order.executed_quantity) == (state, Decimal(executed)), step
        assert order.booked_quantity == order.executed_quantity and not order.in_doubt

    has_bust = any(word in SCENARIOS[name] for word in ("bust ", "correct "))
    assert ("bust" in [each.cause for each in world.breaks]) == has_bust == (not world.is_calm)
    assert world.position() == sum(each.booked_quantity for each in world.account.orders.all())
