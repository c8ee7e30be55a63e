"""Keeping positions and our side of the balances in step with fills and adjustments.

Call the functions that write under the account's lock.
"""

import heapq
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from django.db.models import Max

from orders import rows
from orders.models import Account, Adjustment, Fill, Order, Position
from orders.models.base import amounts_to_json

_TOTALS = ("quantity", "entry_price", "realized", "fees")


def move_balances(account: Account, movements: Mapping[str, Decimal]) -> None:
    rows.prepared(
        "INSERT INTO orders_balance AS balance (account_id, asset, ours, theirs, locked) "
        "SELECT %s, asset, amount, 0, 0 FROM unnest(%s::text[], %s::numeric[]) AS t(asset, amount) "
        "ON CONFLICT (account_id, asset) DO UPDATE SET ours = balance.ours + excluded.ours",
        account.pk,
        list(movements),
        list(movements.values()),
    )


def take_fills(account: Account, fills: Sequence[tuple[Order, Fill]]) -> None:
    keys = {(order.strategy, order.symbol) for order, _ in fills}
    strategies = [strategy for strategy, _ in keys]
    found = rows.load(Position, "account_id = %s AND strategy = ANY(%s)", account.pk, strategies)
    held = {key: each for each in found if (key := (each.strategy, each.symbol)) in keys}
    new = [Position(account=account, strategy=k[0], symbol=k[1]) for k in keys if k not in held]
    rows.insert(new)
    held.update({(each.strategy, each.symbol): each for each in new})
    for order, fill in fills:
        held[order.strategy, order.symbol].take_fill(fill)
    rows.update(list(held.values()), _TOTALS)
    for strategy, symbol in {(order.strategy, order.symbol) for order, f in fills if f.reverses}:
        rebuild(account, strategy, symbol)


def adjust(account: Account, key: str, movements: Mapping[str, Decimal], **details: Any) -> bool:
    """Book an adjustment, unless its key has been booked. Says whether it was new."""
    if account.adjustments.filter(key=key).exists():
        return False
    last_fill_id = Fill.objects.aggregate(last=Max("id", default=0))["last"]
    adjustment = account.adjustments.create(
        key=key, movements=amounts_to_json(movements), after_fill_id=last_fill_id, **details
    )
    move_balances(account, movements)
    if adjustment.position_change:
        position, _ = account.positions.get_or_create(
            strategy=adjustment.strategy, symbol=adjustment.symbol
        )
        position.take(adjustment.position_change, adjustment.price)
        position.save()
    return True


def recompute(account: Account, strategy: str, symbol: str) -> Position:
    """The position from nothing but its fills and adjustments. A busted fill never happened."""
    fills = Fill.objects.filter(
        order__account=account, order__strategy=strategy, order__symbol=symbol
    )
    busted = set(fills.exclude(reverses="").values_list("order_id", "reverses"))
    adjustments = account.adjustments.filter(strategy=strategy, symbol=symbol)
    position = Position(account=account, strategy=strategy, symbol=symbol)
    history: Any = heapq.merge(
        fills.filter(reverses="").defer("movements").iterator(),
        adjustments.iterator(),
        key=lambda each: each.after_fill_id if isinstance(each, Adjustment) else each.pk,
    )
    for each in history:
        if isinstance(each, Adjustment):
            position.take(each.position_change, each.price)
        elif (each.order_id, each.trade_id) not in busted:
            position.take_fill(each)
    return position


def rebuild(account: Account, strategy: str, symbol: str) -> None:
    position = recompute(account, strategy, symbol)
    totals = {name: getattr(position, name) for name in _TOTALS}
    account.positions.update_or_create(strategy=strategy, symbol=symbol, defaults=totals)
