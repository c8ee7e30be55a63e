"""Replaying every log against the current rows, a slice at a time so that memory stays flat."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from decimal import Decimal
from functools import cache, partial
from typing import Any

from django.db.models import Sum

from orders.ledger import reports
from orders.models import Account, Balance, Fill, Order
from orders.rules import machine, versions
from orders.rules.events import OrderState
from orders.rules.results import Sums, Totals
from orders.store import (
    book_queries,
    ledger_queries,
    log_queries,
    order_queries,
    positions,
    strategies,
)
from orders.store.snapshots import one_snapshot
from venues.types import ZERO

SLICE = 1000
LEDGER_SLICE = 200_000


def differences(
    progress: Callable[[int], None] = lambda orders_done: None,
    rebuilding: Callable[[str], None] = lambda position: None,
) -> Iterator[str]:
    """Each way in which orders, positions or balances differ from their history."""
    last_id = done = 0
    while True:
        with one_snapshot(patient=True):
            orders = order_queries.next_slice(last_id, SLICE)
            found = list(_order_differences(orders)) if orders else []
        if not orders:
            break
        yield from found
        last_id, done = orders[-1].pk, done + len(orders)
        progress(done)
    for account in Account.objects.all():
        with one_snapshot(patient=True):
            found = [*_money_differences(account, rebuilding), *_ledger_differences(account)]
        yield from found


def _order_differences(orders: list[Order]) -> Iterator[str]:
    span = (orders[0].pk, orders[-1].pk)
    logs, strategy_named = log_queries.logs(*span), cache(strategies.find)
    fills = Fill.objects.filter(order__id__range=span).order_by()
    booked = dict(fills.values_list("order").annotate(Sum("quantity")))
    for order in orders:
        replayed, in_its_account = OrderState(), partial(strategy_named, order.account_id)
        decided: dict[str, Any] = {}
        quantity = ZERO
        for event, version, recorded_at in logs[order.pk]:
            event = versions.restated(event, version, in_its_account)
            if "terms" in event.data:
                decided = event.data["terms"]
                quantity = Decimal(decided["quantity"])
            machine.apply(replayed, quantity, event, recorded_at)
        logged = decided if replayed == order.order_state else asdict(replayed) | decided
        for name, value in logged.items():
            if (stored := getattr(order, name)) != value and not _same(stored, value):
                yield f"{order}: {name} is {stored}, but its log says {value}"
        if not decided:
            yield f"{order}: its log has no first entry"
        if (filled := booked.get(order.pk, 0)) != order.booked_quantity:
            yield f"{order}: {order.booked_quantity} is booked, but its fills add up to {filled}"


def _same(stored: Any, logged: Any) -> bool:
    if isinstance(stored, Decimal) and isinstance(logged, str):
        return stored == Decimal(logged)
    return stored == "" and logged is None


def _money_differences(account: Account, rebuilding: Callable[[str], None]) -> Iterator[str]:
    stored = {(each.strategy, each.symbol): each for each in account.positions.all()}
    traded = account.orders.filter(booked_quantity__gt=0).values_list("strategy", "symbol")
    for strategy, symbol in sorted({*stored, *traded.distinct()}):
        what = f"{account}, position of {strategy or 'no strategy'} in {symbol}"
        rebuilding(what)
        rebuilt = positions.recompute(account, strategy, symbol)
        row = stored.get((strategy, symbol))
        for name in ("quantity", "entry_price", "realized"):
            if (value := getattr(row, name, 0)) != getattr(rebuilt, name):
                yield f"{what}: {name} is {value}, but its fills say {getattr(rebuilt, name)}"
    moved = book_queries.sum_of_all_moves(account.pk)
    ours = dict(Balance.objects.filter(account=account).values_list("asset", "ours"))
    for asset in sorted({*ours, *moved}):
        if (value := ours.get(asset, 0)) != moved[asset]:
            yield f"{account}, balance of {asset}: it is {value}, but history says {moved[asset]}"


def _ledger_differences(account: Account) -> Iterator[str]:
    books, summed = reports.books_as_of(account), _entries_added_up(account)
    for line in sorted({*summed, *books.totals}):
        if summed.get(line) != books.totals.get(line):
            yield f"{account}, ledger: the total of {' '.join(line)} is not that of its entries"
    for balance in account.balances.all():
        if (entered := books.balances.get(balance.asset, 0)) != balance.ours:
            what = f"{account}, balance of {balance.asset}"
            yield f"{what}: it is {balance.ours}, but the ledger says {entered}"
    for position in account.positions.all():
        held = books.positions.get((position.strategy, position.symbol))
        entered_as = (held.quantity, held.cost) if held else (0, 0)
        if entered_as != (position.quantity, position.cost):
            what = (
                f"{account}, position of {position.strategy or 'no strategy'} in {position.symbol}"
            )
            yield f"{what}: the ledger has {entered_as[0]}, at a cost of {entered_as[1]}"


def _entries_added_up(account: Account) -> Totals:
    summed: Totals = {}
    last_id: int | None = 0
    while last_id is not None:
        part, last_id = ledger_queries.added_up(account.pk, last_id, LEDGER_SLICE)
        summed |= {line: sums.plus(summed.get(line, Sums())) for line, sums in part.items()}
    return summed
