"""Reading orders and fills from REST into our books, and noting what that healed.

Only what differs from our rows is taken under the account's lock, a slice at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.utils import timezone

from orders.execution.booking import Booking, Change
from orders.models import Account, Order
from orders.rules.events import Source
from orders.rules.states import CLOSED_STATES
from orders.rules.terms import describe
from orders.signals import notify
from orders.store import venue_side_queries
from orders.store.journal import open_journal
from orders.store.venue_side_queries import RestingOrder
from reconciliation.incidents import outside_amends
from reconciliation.models import Finding
from venues.capabilities import Oco
from venues.interface import Venue, VenueError
from venues.payload import Malformed
from venues.types import ExecutionReport, Fill, Status, plain
from venues.unreadable import set_aside

SLICE = 200
MOST_LOOK_UPS = 25
LOOK_UPS_WORTH_A_LIST = 5
LONGEST_LIST = timedelta(hours=23)
CLOCK_MARGIN = timedelta(seconds=60)  # Either clock may have jumped since they were compared.


class VenueReader:
    def __init__(self, account: Account, venue: Venue, *, expected_on_stream: bool = False) -> None:
        self.account, self.venue, self.expected_on_stream = account, venue, expected_on_stream
        self.began_at, self.healed = timezone.now(), 0
        self.unattributed: list[ExecutionReport] = []
        self.unplaced_fills: list[Fill] = []  # The venue does not show their orders yet.

    def open_orders(self, symbols: Sequence[str], *, confirm: bool = False) -> None:
        """`confirm` also notes the time on each order that has no news."""
        asked_at = timezone.now()
        listed = self.venue.open_orders(symbols)
        self.take_reports(listed, everything=confirm)
        if confirm and listed:
            notify(self.account.pk, "confirmed")
        there = {(report.terms.symbol, report.venue_order_id) for report in listed}
        ours = venue_side_queries.resting_orders(self.account.pk, symbols, asked_at)
        hides_stops = {e for e in symbols if self.account.capabilities_of(e).oco is Oco.CUTS_STOP}
        # A broker may list an OCO by its target alone. Its stop lasts as long as that does.
        paired = {
            each.oco_group
            for each in ours
            if each.symbol in hides_stops and (each.symbol, each.venue_order_id) in there
        }
        missing = [
            each
            for each in ours
            if (each.symbol, each.venue_order_id) not in there
            and not (each.is_stop and each.oco_group and each.oco_group in paired)
        ]
        for symbol in symbols:
            gone = [each for each in missing if each.symbol == symbol]
            if gone:
                self._follow_up(symbol, gone)

    def history(self, symbol: str, since: datetime, until: datetime) -> None:
        reports = self.venue.orders(symbol, since, until)
        fills = self.venue.fills(symbol, since, until)
        self.take_reports(reports)
        self.take_fills(fills)

    def fills(self, symbol: str, since: datetime) -> None:
        self.take_fills(self.venue.fills(symbol, since, self.venue.now() + CLOCK_MARGIN))

    def take_reports(self, reports: Sequence[ExecutionReport], *, everything: bool = False) -> None:
        for part in _slices(reports):
            if self.account.watched and outside_amends.any_in(self.account.pk, part):
                with open_journal(self.account.pk) as journal:
                    outside_amends.follow(journal, Source.REST, part)
            news = part if everything else self._with_news(part)
            if news:
                with self._booking() as booking:
                    booking.reports(news)

    def take_fills(self, fills: Sequence[Fill]) -> None:
        strays = self._book(fills)
        keys = list(dict.fromkeys((fill.symbol, fill.venue_order_id) for fill in strays))
        self.take_reports([report for key in keys[:MOST_LOOK_UPS] if (report := self._ask(*key))])
        self.unplaced_fills += self._book(strays)

    def _book(self, fills: Sequence[Fill]) -> list[Fill]:
        strays = []
        for part in _slices(fills):
            venue_ids = [fill.venue_order_id for fill in part]
            booked = venue_side_queries.known_trades(self.account.pk, venue_ids)
            if new := [f for f in part if (f.symbol, f.venue_order_id, f.trade_id) not in booked]:
                with self._booking() as booking:
                    opened = booking.journal.instruments
                    strays += [
                        fill
                        for fill in booking.fills(new)
                        if fill.time > (opened[fill.symbol].opened_at or fill.time)
                    ]
        return strays

    def _ask(self, symbol: str, venue_order_id: str) -> ExecutionReport | None:
        try:
            return self.venue.look_up(symbol, venue_order_id=venue_order_id, client_order_id="")
        except Malformed as error:
            if not error.raw:
                raise
            set_aside(error, error.raw)
            return None

    def _follow_up(self, symbol: str, gone: list[RestingOrder]) -> None:
        """Learn how the orders ended that the venue no longer lists as open."""
        waiting = {each.venue_order_id: each.id for each in gone}
        since = min(each.created_at for each in gone) + self.venue.clock_offset - CLOCK_MARGIN
        found = []
        if len(gone) > LOOK_UPS_WORTH_A_LIST and self.venue.now() - since < LONGEST_LIST:
            listed = self.venue.orders(symbol, since, self.venue.now() + CLOCK_MARGIN)
            found = [report for report in listed if waiting.pop(report.venue_order_id, None)]
        try:
            for venue_id in list(waiting)[:MOST_LOOK_UPS]:
                if report := self._ask(symbol, venue_id):
                    found.append(report)
                    del waiting[venue_id]
        finally:
            self.take_reports(found)
        if waiting:  # Denied, or too many for one pass: from here they are asked about one by one.
            with open_journal(self.account.pk) as journal:
                for order in journal.track(Order.objects.open().filter(pk__in=waiting.values())):
                    order.next_query_at = order.next_query_at or journal.now
                    journal.touch(order)

    def _with_news(self, reports: Sequence[ExecutionReport]) -> list[ExecutionReport]:
        venue_ids = [each.venue_order_id for each in reports]
        found = venue_side_queries.known_orders(self.account.pk, venue_ids)
        ours = {
            (symbol, venue_id, executed): (
                (state.lower(), "") if state in CLOSED_STATES else (Status.OPEN, reason)
            )
            for symbol, venue_id, state, executed, reason, in_doubt in found
            if not in_doubt
        }
        return [
            each
            for each in reports
            if ours.get((each.terms.symbol, each.venue_order_id, each.executed))
            != (each.status, each.reason if each.status == Status.OPEN else "")
        ]

    @contextmanager
    def _booking(self) -> Iterator[Booking]:
        with open_journal(self.account.pk) as journal:
            booking = Booking(journal, Source.REST, polled=True, asked_at=self.began_at)
            yield booking
            changes = list(booking.changes.values())
            Finding.objects.bulk_create(self._healed(change, journal.now) for change in changes)
        self.healed += len(changes)
        self.unattributed += booking.unattributed

    def _healed(self, before: Change, now: datetime) -> Finding:
        order = before.order
        return Finding(
            account_id=order.account_id,
            kind=Finding.Kind.HEALED,
            cause="missed_update",
            summary=f"Polling found an update to {order}, {describe(order.terms)}.",
            order_id=order.pk,
            ours={"state": before.state, "executed": before.executed, "booked": before.booked},
            theirs={
                "state": order.state,
                "executed": plain(order.executed_quantity),
                "booked": plain(order.booked_quantity),
            },
            found_at=now,
            venue_time=before.venue_time,
            expected_on_stream=self.expected_on_stream,
        )


def _slices[T](items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + SLICE] for start in range(0, len(items), SLICE))


def attempt(step: Callable[[], object]) -> str:
    """Run a step that asks the venue. Returns why it could not, or an empty text."""
    try:
        step()
    except VenueError as error:
        return str(error) or type(error).__name__
    return ""
