"""The one way to change orders: under the account's lock, by appending to their logs.

A journal gathers any number of changes and writes them in a few statements. Never call a venue
while one is open.
"""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

from django.db import OperationalError, transaction
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from orders.errors import NotFound
from orders.models import Account, Fill, Instrument, LogEntry, Order, Pause
from orders.rules import machine
from orders.rules.events import (
    ORDER_STATE_FIELDS,
    AnomalyKind,
    Event,
    Kind,
    OrderState,
    Source,
    Verdict,
)
from orders.rules.terms import as_json, find_symbol
from orders.rules.versions import VERSION
from orders.signals import (
    Anomaly,
    Changes,
    Refused,
    anomaly_found,
    lock_is_stuck,
    notify,
    positions_changed,
    signal_unfilled,
    tell_of_refusal,
)
from orders.store import account_queries, order_queries, positions, statements
from orders.store.consequences import (
    anomalies_of,
    is_lost_stop,
    is_turned_away,
    is_unfilled_signal,
    needs_review,
    suggests_a_halt,
)
from orders.store.schedule import reschedule
from orders.store.wakeups import Job, wake
from venues.types import Terms, plain

logger = logging.getLogger("orders.journal")  # Users filter their logs by this name.

STUCK_SECONDS = 3  # No transaction of ours holds a lock for this long.
MOST_REVIEWS = 6
_CHANGING_COLUMNS = (
    *ORDER_STATE_FIELDS,
    "replaced_by_id",
    "amending",
    "bracket_id",
    "role",
    "oco_group",
    "awaits_sizing",
    "has_right_of_way",
    "due_at",
    "next_query_at",
    "held_reason",
    "cancel_attempts",
    "repeats",
    "confirmed_at",
    "updated_at",
)
_ALWAYS_NEWS = (Kind.DECIDED, Kind.ADOPTED, Kind.RECLAIMED, Kind.FILL, Kind.BUST, Kind.AMEND_ENDED)


def _headline(order: OrderState) -> tuple[str, bool, Decimal]:
    return order.state, order.in_doubt, order.executed_quantity


class Journal:
    def __init__(self, account: Account) -> None:
        self.account = account
        self.now: datetime = timezone.now()
        self.added: list[Order] = []  # Not yet written, so no query finds them.
        self.created: list[Order] = []  # Those, and the ones that have been written since.
        self.jobs: set[Job] = set()
        self.to_review = Changes()
        self.unfilled_signals: list[Order] = []
        self._loaded: dict[int, Order] = {}
        self._touched: dict[int, Order] = {}
        self._entries: list[tuple[Order, LogEntry]] = []
        self._fills: list[tuple[Order, Fill]] = []
        self._anomalies: list[Anomaly] = []

    @cached_property
    def instruments(self) -> dict[str, Instrument]:
        return {each.symbol: each for each in account_queries.instruments(self.account.pk)}

    @cached_property
    def pauses(self) -> list[Pause]:
        return account_queries.pauses_in_force([self.account.pk])

    def symbol_meant_by(self, typed: str) -> str:
        return find_symbol(typed, (each.rules for each in self.instruments.values())).symbol

    def track(self, found: Iterable[Order]) -> list[Order]:
        """This journal's one object for each of these orders, with any change made so far."""
        return [self._loaded.setdefault(order.pk, order) for order in found]

    def order(self, order_id: int) -> Order:
        if order_id not in self._loaded:
            self.track(order_queries.by_id(self.account.pk, order_id))
        if order_id not in self._loaded:
            raise NotFound(f"{self.account} has no order {order_id}")
        return self._loaded[order_id]

    def add(self, terms: Terms, first: Event, **identity: Any) -> Order:
        order = statements.new(
            Order,
            account_id=self.account.pk,
            symbol=terms.symbol,
            side=terms.side,
            type=terms.type,
            quantity=terms.quantity,
            price=terms.price,
            stop_price=terms.stop_price,
            time_in_force=terms.time_in_force or "",
            post_only=terms.post_only,
            reduce_only=terms.reduce_only,
            created_at=self.now,
            due_at=self.now,
            **identity,
        )
        if order.is_ours:
            market_price = self.instruments[terms.symbol].recent_price(self.now)
            order.decision_price = terms.stop_price or market_price
        self.added.append(order)
        self.created.append(order)
        self.log(order, first)
        return order

    def restate(self, order: Order, terms: Terms, event: Event) -> None:
        """Change what an order is for. `event` gets the new terms, for the log's replay."""
        columns = {name: getattr(terms, name) for name in ("side", "quantity", "reduce_only")}
        columns |= {"price": terms.price, "stop_price": terms.stop_price}
        order.__dict__.update(columns)
        if order.pk:
            Order.objects.filter(pk=order.pk).update(**columns)
        self.log(order, replace(event, data={**event.data, "terms": as_json(terms)}))

    def log(self, order: Order, event: Event) -> machine.Step:
        before, after = order.order_state, order.order_state
        step = machine.apply(after, order.quantity, event, self.now)
        order.order_state = after
        reschedule(order, before, after, self.now)
        if step.verdict == Verdict.APPLIED:
            order.updated_at = self.now
        if after != before or step.verdict == Verdict.APPLIED:
            self.touch(order)
        entry = statements.new(
            LogEntry,
            account_id=self.account.pk,
            kind=event.kind,
            version=VERSION,
            source=event.source,
            actor=event.actor,
            data=event.data,
            raw=event.raw,
            recorded_at=self.now,
            venue_time=event.venue_time,
            verdict=step.verdict,
            state=after.state,
            in_doubt=after.in_doubt,
            executed_quantity=after.executed_quantity,
            news=event.kind in _ALWAYS_NEWS or _headline(before) != _headline(after),
        )
        self._entries.append((order, entry))
        if is_lost_stop(order, before):
            self.to_review.lost_stops.append(order)
        if suggests_a_halt(order, before):
            self.doubt_rules(order.symbol)
        if is_turned_away(order, before) and not self.is_paused(order.strategy):
            tell_of_refusal(
                Refused(self.account, order.strategy, order.symbol, order.reason, order)
            )
        if is_unfilled_signal(order, before):
            self.unfilled_signals.append(order)
        if needs_review(order, before):
            self.to_review.symbols.add(order.symbol)
        for kind in (*step.anomalies, *anomalies_of(order, before)):
            ours = {"state": before.state, "executed": plain(before.executed_quantity)}
            self.flag(kind, order, event, ours)
        return step

    def flag(self, kind: AnomalyKind, order: Order, event: Event, ours: dict[str, Any]) -> None:
        theirs = {**event.data, "time": event.venue_time and event.venue_time.isoformat()}
        detail = event.data.get("reason", "")
        self._anomalies.append(Anomaly(kind, self.account, order, "", detail, ours, theirs))

    def is_paused(self, strategy: str) -> bool:
        return any(each.strategy in ("", strategy) for each in self.pauses)

    def doubt_rules(self, symbol: str) -> None:
        """Have them read again."""
        if not self.instruments[symbol].rules_in_doubt:
            self.instruments[symbol].rules_in_doubt = True
            account_queries.doubt_rules(self.account.pk, [symbol])

    def touch(self, order: Order) -> None:
        """Have the row written, after a change to a column that the log does not determine."""
        if order.pk:
            self._touched[order.pk] = order

    def hold(self, order: Order, reason: str) -> None:
        """Say what the order is waiting for. The log has it once, however long the wait."""
        if reason and reason != order.held_reason:
            self.log(order, Event(Kind.HELD, Source.SYSTEM, {"reason": reason}))
        order.held_reason = reason
        self.touch(order)

    def new_fill(self, **columns: Any) -> Fill:
        return statements.new(Fill, account_id=self.account.pk, booked_at=self.now, **columns)

    def book(self, order: Order, fill: Fill) -> None:
        self._fills.append((order, fill))

    def flush(self) -> None:
        statements.insert(self.added)
        statements.update(list(self._touched.values()), _CHANGING_COLUMNS)
        for order in (*self.added, *self._touched.values()):
            self._loaded[order.pk] = order
            if order.due_at and order.due_at <= self.now:
                self.jobs.add(Job.SUBMIT)
            if order.next_query_at and order.next_query_at <= self.now:
                self.jobs.add(Job.QUERY_STATUS)
        for pairs in (self._entries, self._fills):
            for order, row in pairs:
                row.order_id = order.pk
            statements.insert([row for _, row in pairs])
        if self._fills:
            self._move_money()
        if self._entries:
            notify(self.account.pk, "orders")
            news = {order.pk: (order, entry) for order, entry in self._entries if entry.news}
            transaction.on_commit(partial(_tell_the_log, self.account, list(news.values())))
        anomalies = self._anomalies
        self.added, self._touched, self._entries, self._fills, self._anomalies = [], {}, [], [], []
        for anomaly in anomalies:
            anomaly_found.send(None, anomaly=anomaly)
            self.__dict__.pop("pauses", None)  # The receiver may have paused the account.

    def review(self) -> None:
        """Have exits follow what has changed. That can end an order, which is a change in turn."""
        for _ in range(MOST_REVIEWS):
            if not self.to_review.symbols:
                return
            changes, self.to_review = self.to_review, Changes()
            positions_changed.send(None, journal=self, changes=changes)
            self.flush()

    def wake_workers(self) -> None:
        for job in self.jobs:
            wake(job, self.account.pk)

    def _move_money(self) -> None:
        positions.take_fills(self.account, self.instruments, self._fills)
        for order, fill in self._fills:
            self.to_review.note_trade(order.symbol, fill.venue_time)
            self.to_review.booked[order].append(fill)


def _tell_the_log(account: Account, news: list[tuple[Order, LogEntry]]) -> None:
    for order, entry in news:
        ids = {"order_id": order.pk, "client_order_id": order.client_order_id}
        doubt = ", in doubt" if entry.in_doubt else ""
        logger.info("%s%s", entry.state, doubt, extra={"account": account.name, **ids})


class AccountLocked(OperationalError):
    """Something has held the account's lock for as long as we may wait."""


@contextmanager
def open_journal(account_id: int, lock_wait: timedelta | None = None) -> Iterator[Journal]:
    """AccountLocked if the lock is not had in time: `lock_wait`, or the session's limit."""
    asked_at, journal = time.monotonic(), None
    try:
        with transaction.atomic():
            journal = Journal(account_queries.lock_account(account_id, lock_wait))
            # Registered first, so that no worker waits for the log lines and pushes.
            transaction.on_commit(journal.wake_workers, robust=True)
            yield journal
            journal.flush()
            journal.review()
            for order in journal.unfilled_signals:
                signal_unfilled.send(None, account=journal.account, order=order)
    except OperationalError as error:
        if journal or not isinstance(error.__cause__, LockNotAvailable):
            raise
        if time.monotonic() - asked_at > STUCK_SECONDS:
            lock_is_stuck.send_robust(None, account_id=account_id)
        raise AccountLocked("something else holds this account's lock in the database") from error
