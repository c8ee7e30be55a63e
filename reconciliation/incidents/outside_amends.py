"""On a watched account, a bot may change an order's price or size and keep its id."""

from collections.abc import Sequence
from dataclasses import replace

from orders.models import Order
from orders.rules.events import Event, Kind, Source
from orders.rules.terms import describe
from orders.store import order_queries
from orders.store.journal import Journal
from venues.types import ExecutionReport, OrderType, Terms


def any_in(account_id: int, reports: Sequence[ExecutionReport]) -> bool:
    """It needs no lock."""
    return any(_new_terms(*each) for each in _with_orders(account_id, reports))


def follow(journal: Journal, source: Source, reports: Sequence[ExecutionReport]) -> None:
    """Before the reports are booked, or a larger fill would be taken for an overfill."""
    for found, report in _with_orders(journal.account.pk, reports):
        (order,) = journal.track([found])
        if terms := _new_terms(order, report):
            data = {"reason": f"It was amended at the venue, from {describe(order.terms)}."}
            journal.restate(order, terms, Event(Kind.RESTATED, source, data, report.time))


def _with_orders(
    account_id: int, reports: Sequence[ExecutionReport]
) -> list[tuple[Order, ExecutionReport]]:
    """Each known order with the last report on it."""
    last = {(each.terms.symbol, each.venue_order_id): each for each in reports}
    known = order_queries.by_venue_ids(account_id, [venue_id for _, venue_id in last])
    return [(e, last[key]) for e in known if (key := (e.symbol, e.venue_order_id)) in last]


def _new_terms(order: Order, report: ExecutionReport) -> Terms | None:
    ours, told = order.terms, report.terms
    is_old = report.time and order.reported_at and report.time < order.reported_at
    if order.is_closed or is_old or told.type != ours.type or told.type == OrderType.MARKET:
        return None
    new = replace(ours, quantity=told.quantity, price=told.price, stop_price=told.stop_price)
    return new if new != ours and new.quantity >= order.executed_quantity else None
