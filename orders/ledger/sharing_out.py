"""Sharing out a trade that closed the account's position as a whole: a liquidation or "Close all".

The order's own strategy takes over each holder's share at the fills' price, which leaves their
results with them. The holders are those of the moment when it traded, so a fill from before it that
is booked afterwards has it shared out again, by entries for the difference.
"""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal

from django.db.models import Q, QuerySet

from orders.audit import SYSTEM
from orders.ledger import allocations
from orders.models import Fill, Instrument, Order
from orders.rules import sharing
from orders.rules.terms import MOST_DECIMALS
from orders.signals import Changes
from orders.store.journal import Journal
from venues.types import ZERO


def follow(journal: Journal, changes: Changes) -> None:
    for order, fills in changes.booked.items():
        if order.is_shared_out:
            instrument = journal.instruments[order.symbol]
            times = [instrument.shared_out_at, *(fill.venue_time for fill in fills)]
            instrument.shared_out_at = max(filter(None, times))
            Instrument.objects.filter(pk=instrument.pk).update(
                shared_out_at=instrument.shared_out_at
            )
    for symbol, since in sorted(changes.traded_since.items()):
        last = journal.instruments[symbol].shared_out_at
        if last and since <= last:
            for order in _closing_since(journal, symbol, since):
                share_out(journal, order, changes.booked.get(order, []))


def share_out(journal: Journal, order: Order, new_fills: list[Fill]) -> None:
    fills = list(order.fills.all())
    closed = -sum((fill.position_change for fill in fills), ZERO)
    step = journal.instruments[order.symbol].rules.step
    owed = defaultdict(Decimal, sharing.shares(_held_before(journal, order, fills), closed, step))
    for entry in order.shares.all():
        owed[entry.source] -= entry.quantity
    price = _average(new_fills) or _average(fills) or fills[0].price
    moved = {"symbol": order.symbol, "target": order.strategy, "order": order, "price": price}
    for holder, share in sorted(owed.items()):
        if share and holder != order.strategy:
            note = f"Its share of {order}."
            allocations.book(journal, SYSTEM, note, source=holder, quantity=share, **moved)


def _closing_since(journal: Journal, symbol: str, since: datetime) -> list[Order]:
    fills = _fills(journal, symbol).filter(venue_time__gte=since)
    whole = Q(order__origin=Order.Origin.VENUE) | Q(order__closes=Order.Closes.ACCOUNT)
    ids = fills.filter(whole).order_by("venue_time", "pk").values_list("order", flat=True)
    return [order for order in map(journal.order, dict.fromkeys(ids)) if order.is_shared_out]


def _held_before(journal: Journal, order: Order, fills: list[Fill]) -> dict[str, Decimal]:
    """What each holds now, with the order and all that came after it taken back."""
    held = defaultdict(Decimal, allocations.holders(journal, order.symbol))
    traded_at = max(fill.venue_time for fill in fills if not fill.reverses)
    later = _fills(journal, order.symbol).filter(venue_time__gt=traded_at).exclude(order=order)
    undone = {order.pk}
    for order_id, strategy, change in later.values_list(
        "order", "order__strategy", "position_change"
    ):
        held[strategy] -= change
        undone.add(order_id)
    held[order.strategy] -= sum(fill.position_change for fill in fills)
    since_then = Q(order__in=undone) | Q(order=None, created_at__gt=fills[0].booked_at)
    for entry in journal.account.allocations.filter(since_then, symbol=order.symbol):
        held[entry.source] += entry.quantity
        held[entry.target] -= entry.quantity
    return held


def _fills(journal: Journal, symbol: str) -> QuerySet[Fill]:
    return Fill.objects.filter(account=journal.account, order__symbol=symbol)


def _average(fills: list[Fill]) -> Decimal | None:
    change = sum((fill.position_change for fill in fills), ZERO)
    value = sum((fill.position_change * fill.price for fill in fills), ZERO)
    return round(value / change, MOST_DECIMALS) if change else None
