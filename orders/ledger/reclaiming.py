"""Orders that were adopted from the venue, and then prove to be ours."""

from dataclasses import asdict, replace
from typing import Any

from orders.audit import Actor
from orders.models import Order
from orders.models.base import amounts_from_json
from orders.rules import terms as terms_rules
from orders.rules.events import Event, Kind, Source
from orders.store import positions
from orders.store.journal import Journal
from venues.types import ExecutionReport, Fill, Status, Terms


def can_reclaim(order: Order, strategy: str, terms: Terms) -> bool:
    """An operator who has assigned it to another strategy has the last word."""
    return (
        order.origin == Order.Origin.UNRECORDED
        and order.strategy in ("", strategy)
        and has_terms(order, terms)
    )


def has_terms(adopted: Order, terms: Terms) -> bool:
    same_trigger = adopted.stop_price in (None, terms.stop_price)
    return same_trigger and terms_rules.look_alike(terms, adopted.terms)


def reclaim(
    journal: Journal, order: Order, strategy: str, terms: Terms, actor: Actor, **identity: Any
) -> None:
    """Give it back what a restore lost and the venue never knew: its strategy and its decision."""
    columns = {
        **asdict(terms),
        **identity,
        "time_in_force": terms.time_in_force or "",
        "origin": Order.origin_of(actor.is_person),
    }
    Order.objects.filter(pk=order.pk).update(**columns)
    order.__dict__.update(columns)
    data: dict[str, object] = {"strategy": strategy, "terms": terms_rules.as_json(terms)}
    data["reason"] = "Its decision was repeated, so it is ours."
    reassign(journal, order, Event(Kind.RECLAIMED, actor.source, data, actor=actor.name))


def reassign(journal: Journal, order: Order, event: Event) -> None:
    """Log an event that names another strategy, and move the order's fills to its position."""
    previous = order.strategy
    journal.log(order, event)
    journal.flush()
    journal.to_review.symbols.add(order.symbol)
    if order.booked_quantity:
        _, traded_at = min(order.fills.values_list("pk", "venue_time").order_by())
        journal.to_review.note_trade(order.symbol, traded_at)
        if previous != order.strategy:
            instrument = journal.instruments[order.symbol]
            positions.move_fills(journal.account, instrument, order, previous)


def is_mistaken_for_foreign(holder: Order, order: Order) -> bool:
    """For the row that holds the venue id which is now said to be that of `order`."""
    return holder.origin == Order.Origin.FOREIGN and holder.pk > order.pk


def merge(
    journal: Journal, foreign: Order, order: Order, report: ExecutionReport
) -> ExecutionReport:
    """Empty the foreign row. Returns all that it knew, as a report to apply to `order`."""
    rows = list(foreign.fills.all())
    busted = {row.reverses for row in rows}
    standing = [row for row in rows if not row.reverses and row.trade_id not in busted]
    fills = [
        Fill(
            foreign.symbol,
            foreign.venue_order_id,
            row.trade_id,
            foreign.terms.side,
            row.quantity,
            row.price,
            row.fee,
            row.fee_asset,
            row.venue_time,
            amounts_from_json(row.movements),
        )
        for row in standing
    ]
    if foreign.is_closed or foreign.executed_quantity > report.executed:
        status = Status(foreign.state.lower()) if foreign.is_closed else Status.OPEN
        report = replace(
            report, status=status, executed=foreign.executed_quantity, time=foreign.reported_at
        )
    merged = {"merged_into": order.pk, "reason": f"It is {order}, which now has its fills."}
    for row in standing:
        data = {**row.as_event_data(), "replaced_quantity": "0", **merged}
        journal.log(foreign, Event(Kind.BUST, Source.SYSTEM, data))
        journal.book(foreign, row.reversal(row.venue_time, journal.now))
    data = {"venue_order_id": foreign.retired_venue_order_id, **merged}
    journal.log(foreign, Event(Kind.MERGED, Source.SYSTEM, data))
    journal.flush()
    return replace(report, fills=(*fills, *report.fills))
