"""An order's family: its bracket's entry and exits, or the steps to a target position."""

from typing import Any

from django.db.models import Q

from madaiops.dashboard.blotter.lines import cells
from orders.models import Order
from orders.risk import families
from orders.store.journal import Journal

SHOWN = 20


def family_of(order: Order) -> dict[str, Any] | None:
    if not order.bracket_id and order.target_position is None:
        return None
    root = order.parent_id or order.pk
    related = Q(pk=root) | Q(parent=root)
    if order.bracket_id:
        related |= Q(bracket=order.bracket_id, quantity__gt=0)
    newest = list(Order.objects.filter(related).order_by("-pk")[: SHOWN + 1])
    found = {"members": [cells(each) for each in newest[:SHOWN][::-1]], "more": len(newest) > SHOWN}
    if not order.bracket_id:
        return found
    family = families.by_id(Journal(order.account), order.bracket_id)
    stops = [each for each in family.orders if each.is_stop and each.is_bracket_exit]
    return {
        **found,
        "bracket": family.bracket,
        "size": max(family.size, 0),
        "stop_rests": any(each.is_resting for each in stops),
    }
