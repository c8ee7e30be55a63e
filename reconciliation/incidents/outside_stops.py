"""Some venues end a stop as it triggers, and go on with a new order under the stop's client id."""

from datetime import timedelta

from django.db.models import Q

from orders.models import Order
from orders.rules.states import State
from reconciliation.rules.alert_kinds import AlertKind

HANDOVER = timedelta(minutes=1)


def came_of_an_accepted_stop(order: Order) -> bool:
    """Of one that was there before outside orders were minded: at connecting, or while watching."""
    client_id, mark, _ = order.client_order_id.rpartition(f"~{order.symbol}~")
    if order.is_stop or not client_id:  # An order is named so if its client id was taken.
        return False
    before = order.account.orders.filter(
        Q(client_order_id=client_id) | Q(client_order_id__startswith=client_id + mark),
        symbol=order.symbol,
        pk__lt=order.pk,
    )
    stop = before.order_by("pk").last()  # So each stop answers for one order.
    if not (stop and stop.is_stop and stop.side == order.side):
        return False
    if stop.findings.filter(cause=AlertKind.FOREIGN_ORDER).exists():
        return False
    has_just_ended = stop.state == State.EXPIRED and order.created_at - stop.updated_at < HANDOVER
    is_within = not stop.quantity or order.quantity <= stop.quantity  # 0 is for the whole position.
    is_outside = stop.origin in (Order.Origin.OPENING, Order.Origin.FOREIGN)
    return is_outside and is_within and (has_just_ended or not stop.is_closed)
