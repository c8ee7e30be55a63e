"""The promises, checked against the venue's own ledger. Each failure is an AssertionError."""

from bisect import bisect
from collections import Counter, defaultdict
from decimal import Decimal

from orders.ledger import verify
from orders.models import Amend, Fill, LogEntry, Order
from orders.store import statements
from tests.simulation.position_promises import PositionPromises
from venues.capabilities import Oco
from venues.interface import Throttled
from venues.types import Status

RANKS = {"PENDING_NEW": 0, "WORKING": 1, "PARTIALLY_FILLED": 2, "CANCEL_REQUESTED": 3, "FILLED": 5}
CLOSED_RANK = 4
FRESH_SECONDS = 30


class Promises:
    def __init__(self, world):
        self.world, self.archive = world, world.simulator.exchange.archives[world.key]
        self.capabilities = world.account.capabilities
        self.by_hand = set()  # The venue's ids of orders that were planted as breaks.
        self.cancelled = set()  # The orders that a bot has cancelled.
        self.orders = {}  # Our rows as last seen.
        self.positions = PositionPromises(world, self.orders, self.theirs)
        self._last_entry, self._progress = 0, {}
        self._serials, self._placed, self._written_off = {}, Counter(), set()

    def after_a_step(self):
        entries = statements.load(LogEntry, "id > %s ORDER BY id", self._last_entry)
        if entries:
            self._last_entry = entries[-1].pk
            changed = statements.load(
                Order, "id = ANY(%s)", list({each.order_id for each in entries})
            )
            self.orders.update({order.pk: order for order in changed})
        self._one_order_per_decision()
        for entry in entries:
            self._never_goes_back(entry)
            self._sent_only_when_allowed(entry)
        for order in changed if entries else ():
            self._shows_only_what_is_true(order)
            self._given_up_only_with_cause(order)
            self._amend_places_what_was_asked(order)
        if entries:
            self.positions.after_a_step()

    def theirs(self, order):
        serial = self._serials.get((order.symbol, order.venue_order_id))
        return None if serial is None else self.archive.orders[serial]

    def unmatched(self, order):
        """The venue's orders that could be this one, and that no row of ours has, by id."""
        taken = {(each.symbol, each.venue_order_id) for each in self.orders.values()}
        found = [(key, self.archive.orders[serial]) for key, serial in self._serials.items()]
        found = [(key, each) for key, each in found if each.serial not in self._written_off]
        return {
            key[1]: each
            for key, each in found
            if key not in taken and self._their_name(each) == self._name_of(order)
        }

    def is_forgotten(self, theirs):
        ended_unfilled = theirs.status != Status.OPEN and not theirs.executed
        return self.capabilities.forgets_unfilled_orders and ended_unfilled

    def write_off(self, theirs):
        """It came and went with no trace, and an operator has dropped our row for it."""
        self._placed[self._their_name(theirs)] -= 1
        self._written_off.add(theirs.serial)

    def _name(self, client_id, terms):
        if self.capabilities.client_id_length:
            return client_id
        return (terms.symbol, terms.side, terms.quantity, terms.price)

    def _name_of(self, order):
        return self._name(order.client_order_id, order.terms)

    def _their_name(self, theirs):
        client_id = self.world.simulator.dialect.placed_as(theirs)
        if theirs.terms.stop_price and theirs.notes.get("oco") == Oco.CUTS_STOP:
            # It bears no id of ours, but its target does.
            target_id = self.world.simulator.exchange.partner(theirs).client_id
            client_id = next(
                o.oco_group for o in self.orders.values() if o.client_order_id == target_id
            )
        return self._name(client_id, theirs.terms)

    def _one_order_per_decision(self):
        for each in list(self.archive.orders.values())[len(self._serials) :]:
            venue_id = self.world.simulator.dialect.order_id(each)
            self._serials[each.terms.symbol, venue_id] = each.serial
            if venue_id in self.by_hand or each.origin != "api":
                continue
            name = self._their_name(each)
            self._placed[name] += 1
            ours = [o for o in self.orders.values() if o.is_ours and self._name_of(o) == name]
            assert self._placed[name] <= len(ours), f"The venue has a second order for {name}"
            possible = [order for order in ours if order.venue_order_id or not order.closed_here]
            assert self._placed[name] <= len(possible), f"{ours[-1]} landed after we closed it"

    def _never_goes_back(self, entry):
        now = (RANKS.get(entry.state, CLOSED_RANK), entry.executed_quantity)
        before = self._progress.get(entry.order_id, now)
        assert now[0] >= before[0] and now[1] >= before[1], (
            f"order {entry.order_id} went back to {entry.state} on a {entry.kind}"
        )
        assert entry.verdict != "illegal", f"order {entry.order_id} had an illegal {entry.kind}"
        self._progress[entry.order_id] = now

    def _sent_only_when_allowed(self, entry):
        order = self.orders[entry.order_id]
        if entry.kind != "attempted":
            return
        sent = entry.recorded_at.timestamp()
        checked, started = (_latest(each, sent) for each in (self.world.checks, self.world.starts))
        assert checked >= max(started, sent - FRESH_SECONDS), f"{order} was sent with no check"
        if order.resend_ordered:
            return
        assert entry.recorded_at < order.send_by, f"{order} was sent after its send_by"
        paused = "created_at < %s AND (lifted_at IS NULL OR lifted_at > %s)"
        hit = statements.query(
            f"SELECT 1 FROM orders_pause WHERE {paused}", *[entry.recorded_at] * 2
        )
        assert order.is_exit or not hit, f"{order} was sent during a pause"

    def _shows_only_what_is_true(self, order):
        theirs = self.theirs(order)
        if not order.venue_order_id:
            assert order.closed_here or order.state in ("PENDING_NEW", "CANCEL_REQUESTED")
            if order.closed_here and self.capabilities.client_id_length:
                assert not self._placed[order.client_order_id], f"We closed {order}, which landed"
            return
        assert theirs, f"{order} has an id that the venue never gave"
        assert order.booked_quantity <= order.executed_quantity <= theirs.executed, (
            f"{order} shows {order.executed_quantity} executed, the venue {theirs.executed}"
        )
        if order.is_closed:
            assert theirs.status != Status.OPEN, f"{order} is {order.state}, but it is open"

    def _given_up_only_with_cause(self, order):
        if order.closed_here and order.state == "REJECTED" and not order.is_tied_to_a_position:
            assert order.pk in self.world.refused, f"The venue never refused {order}"
        if order.closed_here and order.state == "EXPIRED":
            assert order.updated_at >= order.send_by, f"{order} expired before its send_by"

    def _amend_places_what_was_asked(self, order):
        if not order.replaces_id or order.attempts or order.is_exit:  # An exit is cut to fit.
            return
        total, replaced = order.quantity, order
        while replaced.replaces_id:
            replaced = self.orders[replaced.replaces_id]
            total += theirs.executed if (theirs := self.theirs(replaced)) else 0
        asked = Amend.objects.get(order=order.replaces_id)
        assert (total, order.price) == (asked.total, asked.price), (
            f"{order} takes its chain to {total} at {order.price}, "
            f"not to {asked.total} at {asked.price}"
        )

    def when_called_live(self, since_ms):
        """All that happened before the subscription is known."""
        for order in self.orders.values():
            if (theirs := self.theirs(order)) and theirs.updated_ms < since_ms:
                assert order.executed_quantity == theirs.executed, (
                    f"The feed is live, but {order} lacks a fill from before the reconnect"
                )

    def mismatch(self):
        """How our state differs from the venue's, or an empty text."""
        self.after_a_step()
        ledger = self.world.venue.ledger()
        ours = {o.venue_order_id + o.symbol: o for o in self.orders.values() if o.venue_order_id}
        for order in self.orders.values():
            if (
                order.in_doubt
                or order.amending
                or order.state in ("PENDING_NEW", "CANCEL_REQUESTED")
            ):
                return f"{order} is still {order.state}, in doubt: {order.in_doubt}"
        for theirs in ledger["orders"]:
            order = ours.get(theirs["venue_order_id"] + theirs["symbol"])
            forgotten = self.capabilities.forgets_unfilled_orders and not Decimal(
                theirs["executed"]
            )
            if not order and forgotten and theirs["status"] != "open":
                continue
            if not order:
                return f"We do not have the venue's order {theirs}"
            status = order.state.lower() if order.is_closed else "open"
            same = status == theirs["status"] or (forgotten and order.closed_here)
            if order.time_in_force in ("IOC", "FOK"):  # Venues differ in what they call its end.
                same |= (status, theirs["status"]) == ("canceled", "expired")
            if not same or order.booked_quantity != Decimal(theirs["executed"]):
                return f"{order} is {order.state} with {order.booked_quantity}, but {theirs}"
        return self._fill_mismatch(ledger) or self._balance_mismatch()

    def _fill_mismatch(self, ledger):
        figures = ("quantity", "price", "fee")
        ours = Counter(Fill.objects.values_list("order__venue_order_id", *figures))
        theirs = Counter(
            (trade["venue_order_id"], *(Decimal(trade[name]) for name in figures))
            for trade in ledger["trades"]
        )
        return "" if ours == theirs else f"Fills differ: {ours - theirs} and {theirs - ours}"

    def _balance_mismatch(self):
        ours = defaultdict(Decimal, self.world.balances())
        try:
            theirs = self.world.adapter.holdings().totals
        except Throttled as error:
            return str(error)
        for asset, total in theirs.items():
            if abs(ours.pop(asset, 0) - total) > self.capabilities.rounding_of(asset):
                return f"Our balance of {asset} is not the venue's {total}"
        return f"We hold {dict(ours)}, but the venue does not" if ours else ""

    def at_the_end(self):
        assert not (mismatch := self.mismatch()), mismatch
        assert not (differences := list(verify.differences())), differences
        for _, order in sorted(self.orders.items()):
            assert not order.amending, f"The amend of {order} never ended"
            if order.replaces_id in self.cancelled:
                self.cancelled.add(order.pk)
            assert order.is_closed or order.pk not in self.cancelled, f"{order} outlived its cancel"
        self.positions.at_rest()
        assert self.world.status.feed == "live", f"The feed stays {self.world.status.feed}"

    def paused_and_alerted(self, found):
        standing = "NOT by_person AND created_at <= %s AND (lifted_at IS NULL OR lifted_at >= %s)"
        paused = statements.query(
            f"SELECT 1 FROM orders_pause WHERE {standing}", *[found.found_at] * 2
        )
        assert paused and found.alert_id, f"No pause or no alert came of this: {found.summary}"


def _latest(times, moment):
    """The last of these sorted times, up to that moment. The clock counts in microseconds."""
    return times[bisect(times, moment + 1e-6) - 1]
