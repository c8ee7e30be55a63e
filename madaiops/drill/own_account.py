"""The network faults on an account of the user's, while their own service runs.

The drill takes the submit worker's place for its own few orders, with a faulty transport. So no
other order meets a fault, and it is the running service that has to find the truth.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from multiprocessing.pool import ThreadPool
from threading import Event

from django.db import connection, transaction

from madaiops.drill import transports
from madaiops.drill.judging import DrillError, Result, Shown, Trial, VenueOrder, judge, now, wait
from madaiops.drill.scenarios import AT_ONCE, side_by_side
from madaiops.monitoring.health import parts_alive
from orders.audit import Actor
from orders.connectivity.connections import connect
from orders.entry import cancels, intake
from orders.entry.decisions import Decision
from orders.errors import Refusal
from orders.execution import sending
from orders.execution.sender import Sender
from orders.models import Account, Order
from orders.rules.states import State
from orders.rules.terms import find_symbol, look_alike
from orders.store.journal import open_journal
from reconciliation.rules.feed import Feed
from reconciliation.status import status_of
from venues.interface import VenueError
from venues.types import InstrumentSpec, OrderType, Side, Terms

STRATEGY = "drill"
PERCENT_BELOW = 15  # Far, yet inside the price bands that venues set.
CLOCK_MARGIN = timedelta(seconds=5)
READY_SECONDS = 20
MISHAPS = (DrillError, Refusal, VenueError)
TRANSPORTS = {
    "delayed_reply": transports.DelayedReply,
    "duplicate": transports.Faulty,
    "cut_connection": transports.CutConnection,
    "late_request": transports.LateRequest,
}


def plan(account: Account, symbol: str | None) -> list[Terms]:
    """The smallest buys that the venue takes, each at a price of its own."""
    if not wait(lambda: all(parts_alive().values()), READY_SECONDS):
        raise DrillError("This drill needs the whole service running: start `madaiops up` first")
    wait(lambda: status_of(account).feed == Feed.LIVE, READY_SECONDS)
    status = status_of(account)
    if status.paused:
        raise DrillError(f"{account} is paused; resume it first")
    if status.feed != Feed.LIVE:
        raise DrillError(f"The feed of {account} is {status.feed}; the drill needs it live")
    followed = [each.rules for each in account.instruments.all()]
    rules = find_symbol(symbol, followed) if symbol else followed[0]
    market = connect(account).prices().get(rules.symbol)
    if not market:
        raise DrillError(f"The venue gives no price for {rules.symbol}")
    tick = rules.tick or Decimal("0.01")
    highest = _rounded(market * (100 - PERCENT_BELOW) / 100, tick, ROUND_FLOOR)
    prices = [highest - tick * number for number in range(len(TRANSPORTS))]
    quantity, post_only = (
        _smallest(rules, prices[-1]),
        account.capabilities_of(rules.symbol).post_only,
    )
    return [
        Terms(rules.symbol, Side.BUY, OrderType.LIMIT, quantity, price, post_only=post_only)
        for price in prices
    ]


def _smallest(rules: InstrumentSpec, price: Decimal) -> Decimal:
    if price <= 0:
        raise DrillError(f"The price of {rules.symbol} is too near zero; choose another --symbol")
    step = rules.step or Decimal(1)
    # Alpaca lists no minimum of either kind, yet refuses a buy for less than a dollar.
    least_value = rules.min_value if rules.min_value or rules.min_quantity else Decimal(1)
    return _rounded(max(rules.min_quantity, least_value / price, step), step, ROUND_CEILING)


def _rounded(amount: Decimal, step: Decimal, rounding: str) -> Decimal:
    return (amount / step).to_integral_value(rounding) * step


def run(account: Account, planned: list[Terms], actor: Actor) -> list[Result]:
    stopped = Event()
    probes = [
        Probe(account, name, Decision(STRATEGY, terms, actor, now(), number), stopped)
        for number, (name, terms) in enumerate(zip(TRANSPORTS, planned, strict=True))
    ]
    try:
        # Stopped halfway, this would leave an attempt that the service sends again, or doubts.
        with _uninterrupted(stopped), ThreadPool(len(probes)) as pool:
            pool.map(_own_connection, [probe.strike for probe in probes], chunksize=1)
        results = side_by_side(lambda index: _own_connection(probes[index].watch), len(probes))
    finally:
        with _uninterrupted(stopped):
            placed = {probe: probe.order for probe in probes if probe.order}
            for order in placed.values():
                cancels.cancel(account.pk, order.pk, actor)
    wait(lambda: all(Order.objects.get(pk=order.pk).is_closed for order in placed.values()))
    for probe, order in placed.items():
        order.refresh_from_db()
        if order.executed_quantity or not order.is_closed:
            problem = f"After our cancel, {order} is {order.state}. Look at it in the console."
            results[probes.index(probe)].problems.append(problem)
    return results


@contextmanager
def _uninterrupted(stopped: Event) -> Iterator[None]:
    """Ctrl-C and its like only set the event, and take effect at the end."""
    stops = [n for n in signal.Signals if signal.getsignal(n) is signal.default_int_handler]
    for number in stops:
        signal.signal(number, lambda *_: stopped.set())
    try:
        yield
    finally:
        for number in stops:
            signal.signal(number, signal.default_int_handler)
    if stopped.is_set():
        raise KeyboardInterrupt


def _own_connection[T](work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        connection.close()


class Probe:
    def __init__(self, account: Account, name: str, decision: Decision, stopped: Event) -> None:
        self.account, self.name, self.decision = account, name, decision
        self.transport = TRANSPORTS[name](stopped)
        self.venue = connect(account, self.transport)
        self.order: Order | None = None
        self.mishap: Exception | None = None

    def strike(self) -> None:
        try:
            self.began_at, self.struck_at = self.venue.now(), now()
            self._place_many() if self.name == "duplicate" else self._send()
        except MISHAPS as error:
            self.mishap = error

    def watch(self) -> Result:
        try:
            if self.mishap:
                raise self.mishap
            if self.name == "duplicate":
                wait(lambda: self.shown()[-1][1].state != State.PENDING_NEW)
                self._place()
            return judge(self.name, Trial(self, self.struck_at, Shown(State.WORKING)))
        except MISHAPS as error:
            return Result(self.name, problems=[f"{error}."])

    def _place(self) -> Order:
        self.order = intake.place(self.account.pk, self.decision).order
        return self.order

    def _place_many(self) -> None:
        with ThreadPool(AT_ONCE) as pool:
            pool.map(_own_connection, [self._place] * AT_ONCE)

    def _send(self) -> None:
        budget = self.venue.reserve_orders(1)
        with transaction.atomic():  # One commit, so that no worker finds it unclaimed.
            order = intake.place(self.account.pk, self.decision).order
            with open_journal(self.account.pk) as journal:
                requests = Sender(journal, self.venue, budget, "").send([journal.order(order.pk)])
            if not requests:
                raise DrillError("The account cannot send just now; try again")
        self.order, self.transport.armed = order, True
        connection.close()
        sending.record(self.account.pk, [(requests[0], sending.perform(self.venue, requests[0]))])

    def shown(self) -> list[tuple[datetime, Shown]]:
        assert self.order
        log = self.order.log.order_by("pk")
        return [(e.recorded_at, Shown(e.state, e.executed_quantity, e.in_doubt)) for e in log]

    def at_venue(self) -> list[VenueOrder]:
        """New orders with these terms, so that a double under another id would show as well."""
        assert self.order
        symbol, span = self.order.symbol, (self.began_at - CLOCK_MARGIN, self.venue.now())
        reports = [*self.venue.orders(symbol, *span), *self.venue.open_orders([symbol])]
        alike = {r.venue_order_id: r for r in reports if look_alike(self.order.terms, r.terms)}
        earlier = self.account.orders.filter(
            symbol=symbol, venue_order_id__in=alike, created_at__lt=self.struck_at
        )
        for venue_id in earlier.values_list("venue_order_id", flat=True):
            del alike[venue_id]
        return [
            VenueOrder(venue_id, each.status, each.executed) for venue_id, each in alike.items()
        ]

    def other_problems(self) -> list[str]:
        assert self.order
        order = Order.objects.get(pk=self.order.pk)
        if order.state == State.REJECTED:
            raise DrillError(f"The venue refused the order: {order.reason}")
        return [f"{self.account} was paused."] if status_of(self.account).paused else []
