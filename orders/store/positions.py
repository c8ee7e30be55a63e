"""Keeping positions and the ledger in step with fills and adjustments.

Call the functions that write under the account's lock.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from decimal import Decimal
from typing import Any

from django.db.models import Q

from orders.models import Account, Adjustment, Checkpoint, Fill, Instrument, Order, Position
from orders.rules.states import CLOSED_STATES, OPEN_STATES
from orders.store import posting, statements

CHECKPOINT_EVERY = 499  # Of fill ids. A prime, so that strategies which take turns all get some.
_REPLAYED = ("id", "order_id", "trade_id", "position_change", "price", "fee", "fee_asset")
_TOTALS = ("quantity", "entry_price", "realized", "fees")


def take_fills(
    account: Account, instruments: Mapping[str, Instrument], fills: Sequence[tuple[Order, Fill]]
) -> None:
    keys = {(order.strategy, order.symbol) for order, _ in fills}
    strategies = [strategy for strategy, _ in keys]
    found = statements.load(
        Position, "account_id = %s AND strategy = ANY(%s)", account.pk, strategies
    )
    held = {key: each for each in found if (key := (each.strategy, each.symbol)) in keys}
    new = [Position(account=account, strategy=k[0], symbol=k[1]) for k in keys if k not in held]
    statements.insert(new)
    held.update({(each.strategy, each.symbol): each for each in new})
    costed = []
    for order, fill in fills:
        position = held[order.strategy, order.symbol]
        cost_before = position.cost
        position.take_fill(fill)
        costed.append((order, fill, position.cost - cost_before))
        if fill.pk % CHECKPOINT_EVERY == 0:
            statements.insert([_checkpoint(position, fill.pk)])
    statements.update(list(held.values()), _TOTALS)
    posting.post_fills(account, instruments, costed)
    for order, fill in fills:
        if fill.reverses:
            busted = order.fills.get(trade_id=fill.reverses)
            cost = rebuild(account, order.strategy, order.symbol, busted.pk)
            posting.restate(account, instruments[order.symbol], order.strategy, cost, fill)


def move_fills(account: Account, instrument: Instrument, order: Order, previous: str) -> None:
    """To the position of the order's strategy, from that of its previous one."""
    fills = list(order.fills.all())
    paid = posting.move_fills(account, instrument, order, previous)
    for strategy, entered in ((previous, -paid), (order.strategy, paid)):
        cost = rebuild(account, strategy, order.symbol, fills[0].pk)
        posting.restate(account, instrument, strategy, cost - entered, fills[-1])


def recompute(account: Account, strategy: str, symbol: str) -> Position:
    """The position from nothing but its fills and adjustments."""
    position = Position(account=account, strategy=strategy, symbol=symbol)
    for _ in _replay(position, after_fill_id=0):
        pass
    return position


def rebuild(account: Account, strategy: str, symbol: str, first_changed_fill_id: int) -> Decimal:
    """Work the position out again, from its last checkpoint before that fill. Returns by how much
    that has changed its cost."""
    position, _ = account.positions.get_or_create(strategy=strategy, symbol=symbol)
    cost_before = position.cost
    checkpoints = Checkpoint.objects.filter(position=position)
    checkpoints.filter(fill_id__gte=first_changed_fill_id).delete()
    start = checkpoints.order_by("fill_id").last() or _checkpoint(Position(), 0)
    position.__dict__.update((name, getattr(start, name)) for name in _TOTALS)
    replayed = _replay(position, start.fill_id)
    statements.insert(
        [_checkpoint(position, each) for each in replayed if each % CHECKPOINT_EVERY == 0]
    )
    position.save()
    return position.cost - cost_before


def _checkpoint(position: Position, fill_id: int) -> Checkpoint:
    totals = {name: copy(getattr(position, name)) for name in _TOTALS}
    return Checkpoint(position_id=position.pk, fill_id=fill_id, **totals)


def _replay(position: Position, after_fill_id: int) -> Iterator[int]:
    """Advance the position, and yield the id of each fill taken. A busted fill never happened."""
    account_id, strategy, symbol = position.account_id, position.strategy, position.symbol
    fills = Fill.objects.filter(
        # Always true. It lets PostgreSQL use the two indexes that hold all orders between them.
        Q(order__state__in=OPEN_STATES) | Q(order__state__in=CLOSED_STATES),
        order__account=account_id,
        order__strategy=strategy,
        order__symbol=symbol,
        id__gt=after_fill_id,
    )
    busted = set(fills.exclude(reverses="").values_list("order_id", "reverses"))
    adjustments = Adjustment.objects.filter(
        account=account_id, strategy=strategy, symbol=symbol, after_fill_id__gte=after_fill_id
    ).exclude(position_change=0)
    history: Any = heapq.merge(
        fills.filter(reverses="").values_list(*_REPLAYED, named=True).iterator(),
        adjustments.iterator(),
        key=lambda each: each.after_fill_id if isinstance(each, Adjustment) else each.id,
    )
    for each in history:
        if isinstance(each, Adjustment):
            position.take(each.position_change, each.price)
        elif (each.order_id, each.trade_id) not in busted:
            position.take_fill(each)
            yield each.id
