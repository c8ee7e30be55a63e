"""Keeps one account's requests in flight inside a submit worker.

The Celery task that finds an account idle runs its lane until nothing is due or in flight; later
tasks only wake it. So a slow venue ties up one worker thread, however many orders wait on it, and
answers that arrive together are committed together. A lane then stays a moment longer and takes
wake-ups itself, which spares a busy account's orders the way through Celery's queue.
"""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue

from celery.worker import state as worker
from django.db import connection

from orders.connectivity.connections import last_venue_for
from orders.execution import sending
from orders.execution.sender import Request
from orders.signals import DATABASE_ERRORS, reporting_failure
from orders.store import wakeups
from orders.store.wakeups import Job
from venues.interface import Venue
from venues.types import Outcome

logger = logging.getLogger(__name__)

# Cancels have their own allowance, so that hanging orders never hold one up.
PLACES_IN_FLIGHT = CANCELS_IN_FLIGHT = sending.BATCH
GATHER_SECONDS = 0.02
RECORD_TRIES = 240
RETRY_SECONDS = 0.25
STAY_SECONDS = 0.5

_room_to_stay = threading.BoundedSemaphore(16)  # The worker's other threads are kept for work.


class Lane:
    def __init__(self, account_id: int) -> None:
        self.account_id = account_id
        self._senders = ThreadPoolExecutor(PLACES_IN_FLIGHT + CANCELS_IN_FLIGHT)
        self._inbox: SimpleQueue[tuple[Request, Outcome] | None] = SimpleQueue()
        self._running = threading.Lock()
        self._listening = threading.Lock()
        self._places = self._cancels = 0
        self._waiting = False  # The last claim left orders that an answer may free.

    def wake(self) -> None:
        self._inbox.put(None)
        # Looking again after the release catches a wake-up that came just as the lane was ending.
        while not self._inbox.empty() and self._running.acquire(blocking=False):
            try:
                self._run()
            finally:
                self._running.release()

    def _run(self) -> None:
        while self._places or self._cancels or not self._inbox.empty() or self._stay():
            connection.close()  # Back to the pool while we wait.
            news = self._collect()
            answers = [each for each in news if each]
            cancels = sum(request.signed_at is None for request, _ in answers)
            self._cancels -= cancels
            self._places -= len(answers) - cancels
            if answers:
                with reporting_failure(self.account_id, "Recording the venue's answers"):
                    self._record(answers)
            if None in news or self._waiting:
                # Answers to what is in flight must still be recorded. The timer wakes us again.
                with reporting_failure(self.account_id, "Sending orders and cancels"):
                    self._claim()

    def _stay(self) -> bool:
        """Says whether a wake-up came."""
        connection.close()
        if not self._is_wanted() or not _room_to_stay.acquire(blocking=False):
            return False
        try:
            if self._listening.acquire(blocking=False):
                threading.Thread(target=self._listen, daemon=True).start()
            self._inbox.put(self._inbox.get(timeout=STAY_SECONDS))
        except Empty:
            return False
        finally:
            _room_to_stay.release()
        return True

    def _is_wanted(self) -> bool:
        return self._running.locked() and worker.should_stop is None

    def _listen(self) -> None:
        try:
            for _ in wakeups.intercept(Job.SUBMIT, self.account_id, self._is_wanted):
                self._inbox.put(None)
        finally:
            self._listening.release()
        if not self._inbox.empty():  # It came as the lane was ending.
            wakeups.wake(Job.SUBMIT, self.account_id)

    def _collect(self) -> list[tuple[Request, Outcome] | None]:
        """While orders are queued, an answer waits a moment for the others in flight: one commit
        costs as much as twenty answers do."""
        news = [self._inbox.get()]
        awaited = self._places + self._cancels - 1 if news[0] and self._waiting else 0
        until = time.monotonic() + GATHER_SECONDS
        try:
            while True:
                patience = max(until - time.monotonic(), 0) if awaited > 0 else 0
                news.append(self._inbox.get(timeout=patience))
                awaited -= news[-1] is not None
        except Empty:
            return news

    def _claim(self) -> None:
        venue = last_venue_for(self.account_id)
        places, cancels = PLACES_IN_FLIGHT - self._places, CANCELS_IN_FLIGHT - self._cancels
        claim = sending.claim(self.account_id, venue, places, cancels, partial(self._start, venue))
        self._waiting = claim.left_waiting
        if claim.more:
            self._inbox.put(None)

    def _start(self, venue: Venue, request: Request) -> None:
        if request.signed_at is None:
            self._cancels += 1
        else:
            self._places += 1
        self._senders.submit(self._send, venue, request)

    def _send(self, venue: Venue, request: Request) -> None:
        self._inbox.put((request, sending.perform(venue, request)))

    def _record(self, answers: list[tuple[Request, Outcome]]) -> None:
        """An answer that cannot be saved leaves its order in doubt, to be settled by asking."""
        for _ in range(RECORD_TRIES):
            try:
                return sending.record(self.account_id, answers)
            except DATABASE_ERRORS as error:
                logger.warning("Could not save answers yet: %s", error)
                connection.close()
                time.sleep(RETRY_SECONDS)
        return None


_lanes: dict[int, Lane] = {}


def lane(account_id: int) -> Lane:
    return _lanes.get(account_id) or _lanes.setdefault(account_id, Lane(account_id))
