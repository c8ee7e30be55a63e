"""The real services on PostgreSQL and the simulator's core, in one thread, on a controlled clock.

The world plays every process: the timer, the workers and the stream holder. Minutes pass in
seconds, and the same steps always give the same result.
"""

import heapq
import itertools
import time
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from unittest import mock

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from orders.audit import Actor
from orders.connectivity import accounts, connections
from orders.entry import amends, cancels, intake
from orders.entry.decisions import Decision, HeldPosition, Target
from orders.execution import sending
from orders.ledger import verify
from orders.models import Account, Order
from orders.risk import limit_settings
from orders.rules.brackets import Levels
from orders.rules.events import Source
from orders.store import statements
from orders.store.wakeups import Job
from reconciliation import store
from reconciliation.housekeeping import timer, watchdog
from reconciliation.in_doubt import status_poller
from reconciliation.incidents import unreadable
from reconciliation.runs import passes
from reconciliation.status import status_of
from reconciliation.streams import holding
from venues import clock, registry
from venues.interface import VenueError
from venues.simulator.control import Control
from venues.simulator.core import Simulator
from venues.simulator.in_process import InProcess
from venues.types import OrderType, Side, Terms
from venues.unreadable import in_message

START = datetime(2027, 1, 5, 15, tzinfo=UTC)
ROUND_TRIP_SECONDS = 0.002
# Once `run` has seen nothing but passes for a while, it takes long steps, each with one pass.
# A test of how often the venue is asked sets `may_stride` to False.
IDLE_AFTER_SECONDS = 3
STRIDE_SECONDS = 3  # Less than the stream's lease.
BOT = Actor("bot")
OPERATOR = Actor("operator", is_person=True)
APPROVER = Actor("approver", is_person=True)


@pytest.fixture
def make_world(db, redis_url):
    """Makes a World, and checks at the end that every row still equals its history."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(World(*arguments, **options))
        assert list(verify.differences()) == []


@pytest.fixture
def world(make_world):
    return make_world()


class World:
    """`world.venue.COMMAND(...)` is the simulator's control API, with this account's key filled in.

    `world.control` is the same without a key. `before` gets the world before it first connects.
    """

    def __init__(
        self, venue="binance-spot", symbols=None, *, name="main", seed=0, before=None, **settings
    ):
        self._setup = (venue, symbols, name, seed, before, settings)
        self._later, self._serial, self._busy = [], itertools.count(), set()
        self._reply_delay = None
        self.holder = self.line = None
        self.stream_is_up = True
        self._next_second = self._wrong_by = self._stirred_at = 0
        self.may_stride = True

    def __enter__(self):
        venue, symbols, name, seed, before, settings = self._setup
        with ExitStack() as stack:
            self.clock = stack.enter_context(time_machine.travel(START, tick=False))
            self.simulator = Simulator(venue, clock=lambda: time.time() - self._wrong_by, seed=seed)
            stack.enter_context(mock.patch.object(clock, "steady", self.simulator.clock.true_time))
            stack.enter_context(mock.patch.object(clock, "pause", self._wait))
            self.control = Control(self.simulator)
            self.control.set_rate_limits(lifted=True)
            self.wire = InProcess(self.simulator, wait=self._wait)
            stack.enter_context(mock.patch.object(registry, "HttpTransport", lambda: self))
            stack.enter_context(mock.patch.dict(connections._adapters, clear=True))
            keys = self.control.add_account(**settings)
            self.key, self.venue = keys["key"], _WithKey(self.control, keys["key"])
            self.symbols = symbols or self._two_symbols()
            self._depth = len(connection.atomic_blocks)
            if before:
                before(self)
            origin = f"http://{uuid.uuid4().hex}.invalid"  # A request budget of its own.
            added, _ = accounts.add_account(
                name, venue, self.symbols, **keys, actor=OPERATOR, base_url=origin
            )
            self.account_id = added.pk
            limit_settings.clear_limits(added, None, OPERATOR)
            self.run_until(lambda: self.status.feed == "live")
            self._stack = stack.pop_all()
        return self

    def _two_symbols(self):
        """Where perpetuals stand beside spot, the first coin and its perpetual."""
        first, *others = self.control.prices()
        return [first, next((each for each in others if each.startswith(f"{first}:")), others[0])]

    def __exit__(self, *error):
        self._stack.close()

    # What a bot or a person does.

    def place(self, side, quantity, price=None, *, symbol=None, actor=BOT, **options):
        """Record a decision. `run` then sends it. Options are those of Terms and Decision."""
        more = {name: options.pop(name) for name in Terms.__dataclass_fields__ if name in options}
        kind = more.pop("type", OrderType.LIMIT if price else OrderType.MARKET)
        price = price and Decimal(price)
        terms = Terms(symbol or self.symbols[0], Side(side), kind, Decimal(quantity), price, **more)
        return self.decide(terms, actor=actor, **options)

    def aim(self, position, price=None, *, symbol=None, **options):
        kind = OrderType.LIMIT if price else OrderType.MARKET
        target = Target(
            symbol or self.symbols[0], Decimal(position), kind, price and Decimal(price)
        )
        return self.decide(target, **options)

    def protect(self, quantity=None, *, symbol=None, **options):
        held = HeldPosition(symbol or self.symbols[0], quantity and Decimal(quantity))
        return self.decide(held, **options)

    def decide(self, terms, *, actor=BOT, stop_loss=None, take_profit=None, **options):
        if "signal_time" not in options:
            options.setdefault("idempotency_key", f"key-{next(self._serial)}")
        levels = Levels(*(each and Decimal(each) for each in (stop_loss, take_profit)))
        decision = Decision(
            options.pop("strategy", "trend"), terms, actor, levels=levels, **options
        )
        return Live(intake.place(self.account_id, decision).order.pk)

    def working(self, *arguments, **options):
        order = self.place(*arguments, **options)
        self.run_until(lambda: order.state == "WORKING")
        return order

    def filled(self, *arguments, **options):
        order = self.place(*arguments, **options)
        self.run_until(lambda: order.state == "FILLED" and order.price_complete)
        return order

    def cancel(self, order, actor=BOT):
        return cancels.cancel(self.account_id, order.pk, actor)

    def amend(self, order, key=None, **changes):
        key = key or f"amend-{next(self._serial)}"
        numbers = {name: Decimal(value) for name, value in changes.items()}
        return amends.amend(self.account_id, order.pk, key, BOT, **numbers)

    # What there is to see.

    @property
    def account(self):
        return statements.load(Account, "id = %s", self.account_id)[0]

    @property
    def adapter(self):
        return connections.venue_for(self.account)

    @property
    def status(self):
        return status_of(self.account)

    @property
    def alerts(self):
        return list(self.account.alerts.order_by("pk"))

    @property
    def breaks(self):
        return self.findings("break")

    @property
    def venue_orders(self):
        return self.venue.ledger()["orders"]

    @property
    def is_calm(self):
        return not (self.status.pauses or self.alerts or self.breaks)

    def findings(self, kind):
        return list(self.account.findings.filter(kind=kind).order_by("pk"))

    def balances(self):
        return {each.asset: each.ours for each in self.account.balances.all() if each.ours}

    def venue_balances(self):
        return {asset: Decimal(total) for asset, total in self.venue.ledger()["balances"].items()}

    def position(self, strategy="trend", symbol=None):
        held = self.account.positions.filter(strategy=strategy, symbol=symbol or self.symbols[0])
        return sum(each.quantity for each in held)

    def resting(self):
        """The venue's open orders, each as its side, what is left of it and its level."""
        return sorted(
            (each.terms.side, each.remaining, each.terms.stop_price or each.terms.price)
            for each in self.simulator.exchange.archives[self.key].open_orders()
        )

    # Time.

    def settle(self):
        """Until nothing is left to do, and our books are the venue's."""

        def is_settled():
            unsettled = Order.objects.exclude(due_at=None, next_query_at=None)
            is_open = len(self.resting()) == self.account.orders.open().count()
            return is_open and not unsettled.exists() and self.balances() == self.venue_balances()

        self.run_until(is_settled)

    def run(self, seconds=0):
        self._stirred_at, end = time.time(), time.time() + seconds
        self.step()
        while (left := end - time.time()) > 0:
            is_idle = not self._later and time.time() - self._stirred_at > IDLE_AFTER_SECONDS
            strides = self.may_stride and is_idle and left > STRIDE_SECONDS
            self.jump(STRIDE_SECONDS if strides else min(timer.TICK_SECONDS, left + 1e-6))
            self.step()

    def run_until(self, condition, seconds=120):
        """Returns how many seconds it took."""
        start = time.time()
        self.step()
        while not condition():
            assert time.time() - start < seconds, f"Not so after {seconds} s"
            self.jump(timer.TICK_SECONDS + 1e-6)
            self.step()
        return time.time() - start

    def jump(self, seconds):
        """Time passes with none of our processes running."""
        self.clock.shift(timedelta(seconds=seconds))
        self.simulator.clock.run_due()

    def step_clock(self, seconds):
        """Our clock is set, and the venue's goes on as it was."""
        self.clock.shift(timedelta(seconds=seconds))
        self._wrong_by += seconds
        self._next_second += seconds
        self._later = [(time + seconds, *rest) for time, *rest in self._later]

    def later(self, seconds, action):
        heapq.heappush(self._later, (time.time() + seconds, next(self._serial), action))

    def step(self):
        """Every process does what is due now."""
        if time.time() >= self._next_second:
            self._next_second = time.time() + 1
            self._alone("stream", self.tend_stream)
            watchdog.look_around()
        for _ in range(3):  # One job often makes the next one due.
            self._run_later()
            jobs = [job for job, pk in store.due_jobs(timezone.now()) if pk == self.account_id]
            for job in jobs:
                self.work(job)
            self._run_later()
            self.deliver_stream()
            if set(jobs) <= {Job.RECONCILE}:
                break
            self._stirred_at = time.time()

    def _run_later(self):
        while self._later and self._later[0][0] <= time.time():
            heapq.heappop(self._later)[2]()

    # The workers.

    def work(self, job):
        actions = {
            Job.SUBMIT: self.submit,
            Job.QUERY_STATUS: partial(status_poller.poll, self.account_id),
            Job.RECONCILE: partial(passes.reconcile, self.account_id),
        }
        self._alone(job, actions[job])

    def _alone(self, name, action):
        if name not in self._busy:
            self._busy.add(name)
            try:
                action()
            finally:
                self._busy.discard(name)

    def claim(self):
        requests = []
        sending.claim(self.account_id, self.adapter, sending.BATCH, sending.BATCH, requests.append)
        return requests

    def submit(self):
        for request in self.claim():
            self.dispatch(request)

    def dispatch(self, request):
        outcome, delay = self.perform(request)
        self.later(delay, partial(sending.record, self.account_id, [(request, outcome)]))

    def perform(self, request):
        """Send it. Returns the outcome, and how long the worker would wait for it."""
        adapter, self._reply_delay = self.adapter, 0
        try:
            return sending.perform(adapter, request), self._reply_delay
        finally:
            self._reply_delay = None

    def send(self, request):
        """The world is the adapter's transport."""
        assert len(connection.atomic_blocks) == self._depth, "A transaction spans a network call"
        self.jump(ROUND_TRIP_SECONDS / 2)
        try:
            return self.wire.send(request)
        finally:
            self.jump(ROUND_TRIP_SECONDS / 2)

    def _wait(self, seconds):
        if self._reply_delay is None:
            self.run(seconds)  # The other processes carry on meanwhile.
        else:
            self._reply_delay += seconds

    # The stream process.

    def tend_stream(self):
        account = self.account
        if not self.stream_is_up:
            return
        if self.line and not self.holder.renew(account):
            self._drop_stream("")
        if not self.holder:
            holder = holding.StreamHolder(self.account_id)
            self.holder = holder if holder.claim() else None
        if self.holder and not self.line:
            if "outage" in self.venue.status()["faults"]:
                return self._drop_stream("No connection")
            self.line = self.wire.subscribe(self.key)
            self.holder.connected()

    def deliver_stream(self):
        if not self.line:
            return
        try:
            if messages := self.line.take():
                self._stirred_at = time.time()
                parse = self.adapter.parse_event
                with unreadable.keeping(self.account_id, Source.STREAM):
                    reports = [each for m in messages for each in in_message(m, parse)]
                    self.holder.apply(reports)
            elif self.holder.steps.waiting:
                self.holder.apply([])
            if self.line.closed:
                raise VenueError("The stream has ended")
        except VenueError as error:
            self._drop_stream(str(error))

    def _drop_stream(self, problem):
        line, self.line = self.line, None
        if line:
            line.close()
        if not self.holder.disconnected(problem, bool(line), holding.LEASE):
            self.holder = None

    def kill_stream_process(self):
        """It stays dead until `stream_is_up` is set again."""
        if self.line:
            self.line.close()
        self.holder = self.line = None
        self.stream_is_up = False


class Live:
    """An order whose attributes are read afresh each time."""

    def __init__(self, pk):
        self.pk = pk

    def __getattr__(self, name):
        return getattr(self.row, name)

    @property
    def row(self):
        return Order.objects.get(pk=self.pk)

    @property
    def states(self):
        """Each state that it has been in, in order."""
        return [state for state, _ in itertools.groupby(self.log.values_list("state", flat=True))]

    def entries(self, kind):
        return list(self.log.filter(kind=kind))


class _WithKey:
    def __init__(self, control, key):
        self._control, self._key = control, key

    def __getattr__(self, command):
        return partial(getattr(self._control, command), self._key)
