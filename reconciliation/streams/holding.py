"""The fast loop: one holder per account applies the venue's stream, under an expiring lease.

Events are applied as they come, also before the snapshot that follows a subscription: applying
is idempotent and never moves an order back, so no buffer is needed to put them in order.
"""

import logging
import random
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta
from typing import Any

from django.db import DatabaseError, connection
from django.utils import timezone

from orders.connectivity.connections import venue_for
from orders.execution.booking import Booking
from orders.models import Account
from orders.rules.events import Source
from orders.signals import notify, reporting_failure
from orders.store import account_queries
from orders.store.journal import open_journal
from orders.store.wakeups import Job, wake
from reconciliation import store
from reconciliation.incidents import outside_amends, unreadable
from reconciliation.models import SyncState
from reconciliation.streams.order_events import RETRY_SECONDS, OrderEvents
from venues.interface import Stream, Throttled, VenueError
from venues.types import ExecutionReport, OrderEvent, StreamNews

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=4)
RENEW_SECONDS = 1.0
FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 5
STEADY_SECONDS = 10  # A connection that lasted this long starts the backoff afresh.
SLICE = 500
# After this many events at once, let the next ones gather, and leave the account's lock to sending.
BURST, BURST_REST_SECONDS = 8, 0.025


def hold_streams(stop: threading.Event, beat: Callable[[], object]) -> None:
    """Take over each account's stream that has no living holder, until stopped."""
    threads: dict[int, threading.Thread] = {}
    while not stop.is_set():
        try:
            threads = {key: thread for key, thread in threads.items() if thread.is_alive()}
            for account in store.accounts_with_no_stream_holder(timezone.now()):
                holder = StreamHolder(account.pk)
                if account.pk not in threads and holder.claim():
                    threads[account.pk] = threading.Thread(
                        target=holder.run, args=[stop], daemon=True
                    )
                    threads[account.pk].start()
            beat()
        except DatabaseError as error:
            logger.warning("PostgreSQL is unreachable: %s", error)
        finally:
            connection.close()
        stop.wait(RENEW_SECONDS / 2)
    for thread in threads.values():
        thread.join(2 * RENEW_SECONDS)


def apply(account_id: int, reports: Sequence[ExecutionReport]) -> None:
    for start in range(0, len(reports), SLICE):
        with open_journal(account_id) as journal:
            part = reports[start : start + SLICE]
            if journal.account.watched:
                outside_amends.follow(journal, Source.STREAM, part)
            Booking(journal, Source.STREAM).reports(part)


class StreamHolder:
    def __init__(self, account_id: int) -> None:
        self.account_id, self.name = account_id, uuid.uuid4().hex
        self.event_at: datetime | None = None
        self.steps = OrderEvents(account_id)

    def apply(self, news: Sequence[StreamNews]) -> None:
        apply(self.account_id, [each for each in news if isinstance(each, ExecutionReport)])
        self.steps.apply([each for each in news if isinstance(each, OrderEvent)])

    def claim(self) -> bool:
        now = timezone.now()
        free = SyncState.objects.filter(pk=self.account_id, stream_lease_until__lte=now)
        free.exclude(stream_connected_at=None).update(stream_connected_at=None, stream_lost_at=now)
        mine = {"stream_holder": self.name, "stream_lease_until": now + LEASE}
        return free.update(**mine, stream_connected_at=None) > 0

    def connected(self) -> bool:
        """Only a snapshot taken from now on can vouch for what came before the subscription."""
        now = timezone.now()
        held = self._write(
            stream_connected_at=now,
            next_pass_at=now,
            stream_problem="",
            stream_lease_until=now + LEASE,
        )
        wake(Job.RECONCILE, self.account_id)
        return held

    def disconnected(self, problem: str, was_connected: bool, lease: timedelta) -> bool:
        now = timezone.now()
        lost = {"stream_lost_at": now} if was_connected else {}
        return self._write(
            stream_connected_at=None, stream_problem=problem, stream_lease_until=now + lease, **lost
        )

    def renew(self, account: Account) -> bool:
        return store.renew_stream_lease(account, self.name, timezone.now() + LEASE, self.event_at)

    def run(self, stop: threading.Event) -> None:
        try:
            # After a failure, whoever takes the lease next subscribes and verifies afresh.
            with reporting_failure(self.account_id, "Following the stream"):
                self._keep_subscribed(stop)
        finally:
            connection.close()
            with suppress(DatabaseError):
                self.disconnected("The stream process let go of it.", True, timedelta())
            connection.close()

    def _keep_subscribed(self, stop: threading.Event) -> None:
        backoff = FIRST_BACKOFF_SECONDS
        while not stop.is_set():
            account = account_queries.account(self.account_id)
            if not account.enabled:
                return
            began, problem, was_connected, at_least = time.monotonic(), "", False, 0.0
            try:
                venue = venue_for(account)
                connection.close()
                with closing(venue.subscribe()) as stream:
                    if was_connected := self.connected():
                        self._listen(account, stream, stop)
            except VenueError as error:
                problem = str(error)
                at_least = error.retry_after_seconds if isinstance(error, Throttled) else 0
                logger.info("The stream of %s is down: %s", account, error)
            if was_connected and time.monotonic() - began > STEADY_SECONDS:
                backoff = FIRST_BACKOFF_SECONDS
            wait = max(backoff * random.uniform(0.5, 1), min(at_least, LONGEST_BACKOFF_SECONDS))
            backoff = min(2 * backoff, LONGEST_BACKOFF_SECONDS)
            if not self.disconnected(problem, was_connected, LEASE + timedelta(seconds=wait)):
                return
            connection.close()
            stop.wait(wait)

    def _listen(self, account: Account, stream: Stream, stop: threading.Event) -> None:
        renew_at = time.monotonic() + RENEW_SECONDS
        while not stop.is_set():
            connection.close()  # Back to the pool while we wait.
            wait = RETRY_SECONDS if self.steps.waiting else renew_at - time.monotonic()
            with unreadable.keeping(self.account_id, Source.STREAM):
                if reports := stream.receive(max(wait, 0.001)):
                    self.event_at = timezone.now()
                self.apply(reports)
            if len(reports) >= BURST:
                stop.wait(BURST_REST_SECONDS)
            if time.monotonic() >= renew_at:
                if not self.renew(account):
                    return
                renew_at = time.monotonic() + RENEW_SECONDS

    def _write(self, **changes: Any) -> bool:
        mine = SyncState.objects.filter(pk=self.account_id, stream_holder=self.name)
        held = mine.update(**changes) > 0
        notify(self.account_id, "status")
        return held
