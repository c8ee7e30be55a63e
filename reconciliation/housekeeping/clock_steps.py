"""Carrying on after the host's clock has been set forward or back.

A step back leaves every schedule and lease in the future, where it would stop the work for as long
as the step, and every check looking fresh. Either step counts as a start.
"""

import time
from datetime import datetime, timedelta

from django.db.models import Model, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from orders.models import Account
from orders.rules.clock import SKEW
from orders.rules.events import Event, Kind, Source
from orders.signals import notify, reporting_failure
from orders.store.journal import Journal, open_journal
from orders.store.wakeups import Job, woke
from reconciliation import store
from reconciliation.incidents.alerts import raise_alert
from reconciliation.models import Cursor, SyncState
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.pass_state import PassState

# Sent after a step back, for schedules that are kept in the layers above.
set_back = Signal()


class ClockWatcher:
    """Sees a step against the monotonic clock. One that came while we were not running, or that
    an old write has outlived, shows as stamps from the future."""

    def __init__(self) -> None:
        self.offset = _wall_less_monotonic()
        self.unhandled: dict[int, timedelta] = {}  # By account, until its lock has been had.

    def check(self) -> None:
        offset = _wall_less_monotonic()
        if abs(step := offset - self.offset) > SKEW:
            self.unhandled = dict.fromkeys(Account.objects.values_list("pk", flat=True), step)
        self.offset = offset
        for account_id, step in (steps_back() | self.unhandled).items():
            with reporting_failure(account_id, "Following a step of the clock"):
                carry_on(account_id, step)
                self.unhandled.pop(account_id, None)


def _wall_less_monotonic() -> timedelta:
    return timedelta(seconds=time.time() - time.monotonic())


def steps_back() -> dict[int, timedelta]:
    """For each account with a stamp from the future, the least that the clock has gone back."""
    stamps = store.newest_stamps()
    now = timezone.now()  # After the query, so that no stamp can be newer by right.
    return {pk: now - stamp for pk, stamp in stamps.items() if stamp > now + SKEW}


def carry_on(account_id: int, step: timedelta) -> None:
    with open_journal(account_id) as journal:
        account, now = journal.account, journal.now
        if step < timedelta():
            _move_back_checks(account, now)
            _move_back_orders(journal, step)
            set_back.send(None)
        Account.objects.filter(pk=account_id).update(started_at=now)
        SyncState.objects.filter(pk=account_id).update(next_pass_at=now)
        if account.enabled:
            way = "back" if step < timedelta() else "forward"
            message = f"The clock went {way} by about {abs(step.total_seconds()):,.0f} s."
            raise_alert(account, AlertKind.CLOCK_STEPPED, "", message)
        notify(account_id, "status")
    for job in Job:
        woke(job, account_id)  # Redis would keep its marks for as long as the step.


def no_later_than[M: Model](rows: QuerySet[M], latest: datetime, *columns: str) -> None:
    for column in columns:
        rows.filter(Q((f"{column}__gt", latest))).update(**{column: latest})


def _move_back_checks(account: Account, now: datetime) -> None:
    before_start = now - timedelta(milliseconds=1)
    sync = SyncState.objects.filter(account=account)
    pass_state = PassState.model_validate(sync.get().pass_state).on_the_venues_clock()
    # A pass that is under way loses its lease, and with that its say.
    sync.update(pass_holder="", pass_lease_until=now, pass_state=pass_state.model_dump(mode="json"))
    no_later_than(
        sync,
        before_start,
        *("stream_lease_until", "stream_connected_at", "stream_lost_at", "stream_event_at"),
        *("resubscribe_asked_at", "full_pass_asked_at", "holdings_at", "blocked_until"),
        *("reconciled_at", "verified_at", "caught_up_at", "clean_at"),
    )
    no_later_than(account.instruments.all(), before_start, "checked_at", "priced_at")
    cursors = Cursor.objects.filter(instrument__account=account)
    no_later_than(cursors, before_start, "history_read_at", "retry_at")


def _move_back_orders(journal: Journal, step: timedelta) -> None:
    now = journal.now
    orders = journal.account.orders
    queued = orders.filter(Q(due_at__isnull=False) | Q(next_query_at__isnull=False))
    for order in journal.track(orders.open() | queued):
        is_from_before = not now - SKEW <= order.created_at <= now
        is_waiting = not order.venue_order_id or order.in_doubt or order.cancel_requested_at
        if is_from_before and is_waiting:
            data = {"seconds": step.total_seconds()}
            journal.log(order, Event(Kind.CLOCK_SET_BACK, Source.SYSTEM, data))
        for column in ("due_at", "next_query_at", "updated_at", "confirmed_at"):
            if (stamp := getattr(order, column)) and stamp > now:
                setattr(order, column, now)
                journal.touch(order)
