"""Asking the venue about single orders: those in doubt, unanswered cancels, missing fills."""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from orders.connectivity.connections import venue_for
from orders.execution.booking import Booking
from orders.models import Account, Order
from orders.rules.events import Event, Kind, Source
from orders.rules.states import State
from orders.store import account_queries, order_queries
from orders.store.journal import Journal, open_journal
from reconciliation.in_doubt import absence
from reconciliation.incidents import unreadable
from reconciliation.rules import forgetting, pacing, resend
from reconciliation.rules.balances import SETTLING, SHORT_WAIT
from reconciliation.rules.resend import Next
from venues.capabilities import DuplicateRule, VenueCapabilities
from venues.interface import Throttled, Venue, VenueError
from venues.payload import Malformed
from venues.types import ExecutionReport, Result, Status
from venues.unreadable import Unreadable

logger = logging.getLogger(__name__)

BATCH = 16
CLAIM = timedelta(seconds=5)  # If this worker dies, another asks after this long.
SOONEST = timedelta(milliseconds=100)
LATEST = timedelta(seconds=60)


def poll(account_id: int) -> None:
    while orders := claim(account_id):
        poller = StatusPoller(account_queries.account(account_id))
        for order in sorted(orders, key=lambda order: not order.is_stop):  # The budget may end.
            poller.ask(order)
        if len(orders) < BATCH:
            return


def claim(account_id: int) -> list[Order]:
    with open_journal(account_id) as journal:
        orders = journal.track(order_queries.due_for_status_query(account_id, journal.now, BATCH))
        for order in orders:
            if order.attempt_open and not order.in_doubt:
                data = {"attempt": order.attempts, "reason": "The venue has not answered yet."}
                journal.log(order, Event(Kind.UNANSWERED, Source.SYSTEM, data))
            order.next_query_at = journal.now + CLAIM
            journal.touch(order)
    return orders


class StatusPoller:
    def __init__(self, account: Account) -> None:
        self.account, self.capabilities = account, account.capabilities
        self.began_at, self.failures = timezone.now(), 0
        self.failure: VenueError | None = None

    def ask(self, order: Order) -> None:
        """`order` is as it was when claimed. What is learned counts only for that attempt."""
        try:
            if self.failure and (self.failures > 1 or isinstance(self.failure, Throttled)):
                return self._failed(order, self.failure, was_asked=False)
            self.venue: Venue = venue_for(self.account)
            self._ask(order)
        except VenueError as error:
            if error.is_about_symbol:
                return self._symbol_is_unknown(order, error)
            self.failure, self.failures = error, self.failures + 1
            self._failed(order, error, was_asked=True)
        return None

    def _capabilities_of(self, order: Order) -> VenueCapabilities:
        return self.account.capabilities_of(order.symbol).for_type(order.terms.type)

    def _ask(self, order: Order) -> None:
        if (
            not order.venue_order_id
            and self.capabilities.duplicate_rule == DuplicateRule.NO_CLIENT_ID
        ):
            return self._match_by_terms(order)
        if not (order.price_complete or order.in_doubt or order.state == State.CANCEL_REQUESTED):
            return self._fetch_fills(order)
        asked_at = self.venue.now()
        provable = resend.provable_from(self._capabilities_of(order), order.order_state)
        if wait := self._wait_for_budget(order, provable - asked_at if provable else None):
            return self._put_off(order, wait)
        if provable and asked_at > provable:
            asked_at = self.venue.server_time()  # A proof cannot rest on our estimate.
            if asked_at <= provable:  # Some venues tell only whole seconds. A look-up can wait.
                with open_journal(self.account.pk) as journal:
                    return self._plan(journal, journal.order(order.pk))
        report = self.venue.look_up(
            order.symbol, venue_order_id=order.venue_order_id, client_order_id=order.client_order_id
        )
        if report := report or self._through_its_target(order):
            return self._found(order, report, "The venue has it.")
        if order.venue_order_id:
            return self._denied(order, asked_at)
        return self._not_found(order, asked_at)

    def _wait_for_budget(self, order: Order, until_provable: timedelta | None) -> timedelta:
        if order.venue_order_id or not any(each.decays for each in self.capabilities.rate_limits):
            return timedelta()
        if not order.log.filter(kind=Kind.LOOKED_UP, recorded_at__gte=order.attempted_at).exists():
            return timedelta()  # Often only the reply was lost, and a position awaits its stop.
        return pacing.before_asking(self.venue.budget_use().used, until_provable)

    def _put_off(self, asked: Order, wait: timedelta) -> None:
        with open_journal(self.account.pk) as journal:
            order = journal.order(asked.pk)
            self._plan(journal, order)
            if order.next_query_at and not order.venue_order_id:
                order.next_query_at = journal.now + wait + SOONEST

    def _through_its_target(self, stop: Order) -> ExecutionReport | None:
        """An OCO's stop may have no id of ours at the venue."""
        if stop.venue_order_id or not (stop.oco_group and stop.is_stop):
            return None
        target = order_queries.in_oco_group(stop.account_id, stop.oco_group)[-1]
        ids = {"venue_order_id": target.venue_order_id, "client_order_id": target.client_order_id}
        found = self.venue.look_up(stop.symbol, **ids)
        return next(iter(found.linked), None) if found else None

    def _fetch_fills(self, asked: Order) -> None:
        fills = self.venue.order_fills(asked.symbol, asked.venue_order_id)
        with open_journal(self.account.pk) as journal:
            Booking(journal, Source.REST).fills(fills)
            self._plan(journal, journal.order(asked.pk))

    def _found(self, asked: Order, report: ExecutionReport, how: str) -> None:
        fills = []
        try:
            if report.executed > asked.booked_quantity:
                fills = self.venue.order_fills(asked.symbol, report.venue_order_id)
        except VenueError as error:
            logger.info("Its fills could not be read yet: %s", error, extra={"order_id": asked.pk})
        with open_journal(self.account.pk) as journal:
            order = journal.order(asked.pk)
            if order.in_doubt and not order.venue_order_id:
                _note(journal, order, "found", how, report.time)
            booking = Booking(journal, Source.REST, polled=True, asked_at=self.began_at)
            booking.answers([(order, replace(report, fills=(*report.fills, *fills)))])
            self._plan(journal, order)

    def _match_by_terms(self, asked: Order) -> None:
        matches = absence.look_alikes(self.account, self.venue, asked)
        if len(matches) == 1:
            return self._found(asked, matches[0], "One order at the venue has its terms and time.")
        candidates = [each.venue_order_id for each in matches]
        with open_journal(self.account.pk) as journal:
            order = journal.order(asked.pk)
            if order.in_doubt and not order.venue_order_id:
                reason = f"{len(matches) or 'No'} orders at the venue have its terms and time."
                result = "ambiguous" if matches else "not_found"
                _note(journal, order, result, reason, self._time(journal), candidates=candidates)
            self._plan(journal, order)
        return None

    def _not_found(self, asked: Order, asked_at: datetime) -> None:
        step = resend.after_not_found(
            self._capabilities_of(asked), asked.order_state, asked_at, bool(_refusal(asked))
        )
        reason, more, obstacle = "The venue does not show it.", {}, None
        if step == Next.PROVE_ABSENT:
            obstacle = absence.obstacle(self.account, self.venue, asked)
        if obstacle:
            reason, more = f"{reason} {obstacle.value}", {"obstacle": obstacle.name}
        with open_journal(self.account.pk) as journal:
            order = journal.order(asked.pk)
            if order.in_doubt and not order.venue_order_id:
                _note(journal, order, "not_found", reason, asked_at, **more)
                # Meanwhile its own reply may have said that the venue is running behind.
                refusal = _refusal(order)
                still = resend.after_not_found(
                    self._capabilities_of(order), order.order_state, asked_at, bool(refusal)
                )
                if step == still != Next.KEEP_ASKING and not obstacle:
                    kind = Kind.RESEND_ALLOWED if step == Next.RESEND else Kind.ABSENT
                    data = {"attempt": asked.attempts, "reason": _CONCLUSIONS[step]}
                    if refusal:
                        data["refusal"] = refusal
                    journal.log(order, Event(kind, Source.SYSTEM, data, asked_at))
            self._plan(journal, order)

    def _denied(self, asked: Order, asked_at: datetime) -> None:
        """The venue named this order, so "not found" is lag, unless it is how it shows an end."""
        now = timezone.now()
        since, cancel_accepted = _denied_since(asked)
        since = since or now
        ended_at = None
        if self._capabilities_of(asked).forgets_unfilled(now - asked.created_at):
            ended_at = forgetting.ended_by(asked.order_state, asked.terms, since, cancel_accepted)
        is_gone, fills = False, []
        if not ended_at:
            fills = self.venue.order_fills(asked.symbol, asked.venue_order_id)
        elif ended_at <= now:
            is_gone = absence.ended_unfilled(self.account, self.venue, asked)
        with open_journal(self.account.pk) as journal:
            Booking(journal, Source.REST).fills(fills)
            order = journal.order(asked.pk)
            if not order.is_closed and order.reported_at == asked.reported_at:
                _note(journal, order, "denied", "The venue does not show it.", asked_at)
                if is_gone and not order.executed_quantity:
                    reason = "The venue no longer lists it, which is how it shows an unfilled end."
                    journal.log(
                        order, Event(Kind.VANISHED, Source.REST, {"reason": reason}, asked_at)
                    )
                elif now >= max(since + SETTLING, ended_at or now) and not order.in_doubt:
                    reason = "The venue gave it an id, but keeps denying that it has it."
                    journal.log(
                        order, Event(Kind.DENIED, Source.REST, {"reason": reason}, asked_at)
                    )
            self._plan(journal, order, denied_since=since)
            if ended_at and ended_at > now and not order.is_closed:
                order.next_query_at = ended_at  # No answer before then could settle it.
                if order.due_at and ended_at - since <= SHORT_WAIT:  # Nor would another cancel.
                    order.due_at = max(order.due_at, ended_at + SHORT_WAIT)

    def _symbol_is_unknown(self, asked: Order, error: VenueError) -> None:
        """No look-up will ever answer. Its end is believed only once the balances agree."""
        delisted_at = self.account.instruments.get(symbol=asked.symbol).delisted_at
        is_gone = False
        if delisted_at and asked.venue_order_id and timezone.now() - delisted_at >= SETTLING:
            with suppress(VenueError):
                is_gone = absence.left_no_trace(self.account, self.venue, asked)
        with open_journal(self.account.pk) as journal:
            order = journal.order(asked.pk)
            if not delisted_at:
                journal.doubt_rules(order.symbol)
            if is_gone and not order.is_closed:
                reason = "The symbol is delisted, and the balances show no further fill."
                journal.log(order, Event(Kind.VANISHED, Source.REST, {"reason": reason}))
            elif order.venue_order_id and not (order.is_closed or order.in_doubt):
                reason = f"The venue no longer knows {order.symbol}: {error}. It ends by itself "
                reason += "only if the balances show that nothing more has filled."
                journal.log(order, Event(Kind.DENIED, Source.REST, {"reason": reason}))
            self._plan(journal, order, after_failure=order.in_doubt)

    def _failed(self, asked: Order, error: VenueError, *, was_asked: bool) -> None:
        with open_journal(self.account.pk) as journal:
            order = journal.order(asked.pk)
            if was_asked and isinstance(error, Malformed) and error.raw:
                unreadable.put_in_doubt(
                    journal, order, Source.REST, Unreadable(str(error), error.raw)
                )
            if order.in_doubt and was_asked:
                _note(journal, order, "failed", f"The venue could not be asked: {error}", None)
            self._plan(journal, order, denied_since=_denied_since(order)[0], after_failure=True)
            if order.next_query_at and isinstance(error, Throttled):
                wait = min(timedelta(seconds=error.retry_after_seconds), LATEST)
                order.next_query_at = max(order.next_query_at, journal.now + wait)

    def _plan(
        self,
        journal: Journal,
        order: Order,
        denied_since: datetime | None = None,
        after_failure: bool = False,
    ) -> None:
        """Ask less often the longer the question has been open."""
        since = order.doubt_since or (None if order.is_closed else denied_since)
        eagerness = 3 if since else 1  # Only doubt is worth many requests.
        if not since and order.state == State.CANCEL_REQUESTED:
            since = order.cancel_requested_at
        if not since and not order.is_closed and self.capabilities.streams_steps:
            since = _end_heard_at(order)
        if not since and not order.price_complete:
            since = order.updated_at
        if since:
            soonest = max(SOONEST, timedelta(seconds=self.capabilities.seconds_per_request))
            wait = max((journal.now - since) / eagerness, soonest)
            wait = min(wait, CLAIM if after_failure else LATEST)
            provable = resend.provable_from(self._capabilities_of(order), order.order_state)
            if provable and not after_failure:
                ahead = provable - self._time(journal)
                if ahead > -pacing.PROVING:  # Do not sleep through the moment that settles it.
                    wait = min(
                        wait, max(ahead, timedelta()) + SOONEST if ahead > -SOONEST else SHORT_WAIT
                    )
            order.next_query_at = journal.now + wait
        elif not order.attempt_open:
            order.next_query_at = None
        journal.touch(order)

    def _time(self, journal: Journal) -> datetime:
        return journal.now + self.venue.clock_offset


_CONCLUSIONS = {
    Next.RESEND: "The venue refuses a used id for good, so it is safe to send it again.",
    Next.PROVE_ABSENT: "Its request has expired, and no order, trade or balance shows it.",
}


def _note(
    journal: Journal, order: Order, result: str, reason: str, time: datetime | None, **more: Any
) -> None:
    data = {"result": result, "reason": reason, **more}
    journal.log(order, Event(Kind.LOOKED_UP, Source.REST, data, time))


def _refusal(order: Order) -> str:
    """The venue's words, if it declined the latest attempt with a code that we do not know."""
    replies = order.log.filter(
        kind=Kind.UNANSWERED, data__attempt=order.attempts, data__declined=True
    )
    return next((entry.data["reason"] for entry in replies.defer("raw")), "")


def _end_heard_at(order: Order) -> datetime | None:
    ends = order.log.filter(kind=Kind.HEARD).exclude(data__status=Status.OPEN)
    return ends.values_list("recorded_at", flat=True).first()


def _denied_since(order: Order) -> tuple[datetime | None, bool]:
    """When the present run of denials began, and whether the venue has accepted a cancel or
    told of an end."""
    since, cancel_accepted = None, _end_heard_at(order) is not None
    for entry in order.log.filter(kind__in=[Kind.LOOKED_UP, Kind.CANCEL_ANSWERED]).defer("raw"):
        result = entry.data["result"]
        cancel_accepted |= result == Result.ACCEPTED
        if result == "denied" and entry.recorded_at > (order.confirmed_at or order.created_at):
            since = since or entry.recorded_at
    return since, cancel_accepted
