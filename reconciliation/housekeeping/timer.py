"""The sweeper: it finds due work in PostgreSQL, so no wake-up has to arrive. Any number may run."""

from django.dispatch import Signal
from django.utils import timezone

from orders.store.wakeups import wake
from reconciliation import store
from reconciliation.housekeeping import watchdog
from reconciliation.housekeeping.clock_steps import ClockWatcher

TICK_SECONDS = 0.2

# For slow chores, which may wait on a lock. Sent from the timer's second thread.
every_second = Signal()


def tick() -> None:
    for job, account_id in store.due_jobs(timezone.now()):
        wake(job, account_id)


def do_chores(clock: ClockWatcher) -> None:
    clock.check()  # First, or a step forward would look like an outage.
    watchdog.look_around()
    for _, outcome in every_second.send_robust(None):
        if isinstance(outcome, Exception):
            raise outcome  # Only now, so that every receiver has had its turn.
