"""From rows to what the API returns."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from django.db.models import QuerySet

from madaiops.api import outputs
from madaiops.api.inputs import Paging
from orders.models import Fill, Instrument, Order
from orders.rules.terms import find_symbol
from orders.store import book_queries, bracket_queries


def page(
    found: QuerySet[Any],
    paging: Paging,
    show: Callable[[list[Any]], Sequence[outputs.Output]],
    newest_first: bool = True,
) -> outputs.Page[Any]:
    """The cursor is the last id of the page before, so a late page costs no more than the first."""
    if paging.cursor is not None:
        found = found.filter(**{"id__lt" if newest_first else "id__gt": paging.cursor})
    items = list(found.order_by("-id" if newest_first else "id")[: paging.limit + 1])
    more, items = len(items) > paging.limit, items[: paging.limit]
    return outputs.Page(items=list(show(items)), next=str(items[-1].pk) if more else None)


def short_page(items: Sequence[outputs.Output], paging: Paging) -> outputs.Page[Any]:
    """A short list comes whole, unless a limit is given. The cursor counts the items before."""
    start = paging.cursor or 0
    end = start + paging.limit if "limit" in paging.model_fields_set else len(items)
    return outputs.Page(items=list(items[start:end]), next=str(end) if end < len(items) else None)


def symbol_meant_by(account_id: int, typed: str | None) -> str:
    followed = Instrument.objects.filter(account=account_id)
    return find_symbol(typed, (each.rules for each in followed)).symbol if typed else ""


def as_is(shape: type[outputs.Output]) -> Callable[[Any], list[outputs.Output]]:
    return lambda items: [shape.model_validate(item) for item in items]


def show_orders(account_name: str, orders: Sequence[Order]) -> list[outputs.Order]:
    fills = defaultdict(list)
    if traded := [order.pk for order in orders if order.booked_quantity or order.corrected_at]:
        for fill in book_queries.fills_of(traded):
            fills[fill.order_id].append(fill)
    brackets = _brackets({order.bracket_id for order in orders if order.bracket_id})
    return [
        _show_order(account_name, order, fills[order.pk], brackets.get(order.bracket_id or 0))
        for order in orders
    ]


def _brackets(ids: set[int]) -> dict[int, outputs.Bracket]:
    if not ids:
        return {}
    # The brackets first: one that reads as ended has then had all its exits.
    brackets, latest = bracket_queries.by_ids(ids), bracket_queries.latest_in_each_role(ids)
    return {
        each.pk: outputs.Bracket(
            **each.__dict__,
            stop_order=latest.get((each.pk, Order.Role.STOP_LOSS)),
            target_order=latest.get((each.pk, Order.Role.TAKE_PROFIT)),
        )
        for each in brackets
    }


def _show_order(
    account_name: str, order: Order, fills: list[Fill], bracket: outputs.Bracket | None
) -> outputs.Order:
    # Fills that were booked after the order's row was read would contradict it.
    totals = accumulate(fill.quantity for fill in fills)
    known = max((n for n, sum in enumerate(totals, 1) if sum == order.booked_quantity), default=0)
    return outputs.Order.model_validate(
        {
            **order.__dict__,
            "account": account_name,
            "reduce_only": order.reduce_only or order.is_exit,
            "reason": order.doubt_reason or order.reason or order.held_reason,
            "remaining_quantity": order.remaining_quantity,
            "average_price": order.average_price,
            "slippage": order.slippage,
            "price_complete": order.price_complete,
            "replaces": order.replaces_id,
            "replaced_by": order.replaced_by_id,
            "parent": order.parent_id,
            "bracket": bracket,
            "fills": fills[:known],
        }
    )
