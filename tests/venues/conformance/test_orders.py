from dataclasses import replace
from decimal import Decimal

import pytest

from orders.rules.terms import added_limit
from tests.support.waiting import wait_until
from tests.venues.conformance import needs
from venues.capabilities import DuplicateRule
from venues.types import OrderType, Result, Side, Status, TimeInForce


def test_a_market_order_fills_once_with_its_price(desk):
    order = desk.place()
    assert desk.reaches(order, Status.FILLED).executed == 1
    [fill] = desk.venue.order_fills(desk.symbol, order.venue_order_id)
    assert (fill.side, fill.quantity, fill.price) == (Side.BUY, 1, desk.price)
    [at_venue] = desk.ledger()["orders"]
    assert at_venue["venue_order_id"] == order.venue_order_id == fill.venue_order_id


def test_a_resting_order_is_reported_with_the_terms_that_were_sent(desk):
    order = desk.rest()
    [listed] = desk.venue.open_orders([desk.symbol])
    for report in (listed, desk.look_up(order), *desk.venue.orders(*desk.span())):
        assert report.terms == order.terms
        assert (report.venue_order_id, report.status) == (order.venue_order_id, Status.OPEN)


def test_a_cancel_keeps_what_was_filled(desk):
    order = desk.rest(quantity=3)
    desk.control.fill(desk.key, order.venue_order_id, 1)
    assert desk.venue.cancel(order).result is Result.ACCEPTED
    assert desk.reaches(order, Status.CANCELED).executed == 1
    assert desk.venue.open_orders([desk.symbol]) == []


@needs.client_ids
def test_a_cancelled_order_is_still_known_by_our_id(desk):
    order = desk.rest()
    desk.venue.cancel(order)
    assert desk.reaches(order, Status.CANCELED).client_order_id == order.client_order_id
    assert [r.client_order_id for r in desk.venue.orders(*desk.span())] == [order.client_order_id]


def test_a_fill_that_beats_the_cancel_is_never_reported_as_cancelled(desk):
    order = desk.rest()
    desk.fault("fill_before_cancel")
    report = desk.venue.cancel(order).report
    assert report is None or report.status is Status.FILLED
    assert desk.reaches(order, Status.FILLED).executed == 1


def test_a_cancel_that_is_never_done_is_never_reported_as_done(desk):
    order = desk.rest()
    desk.fault("ignore_cancel")
    report = desk.venue.cancel(order).report
    assert report is None or report.status is Status.OPEN
    assert desk.look_up(order).status is Status.OPEN


def test_an_order_beyond_the_funds_is_rejected_with_a_reason(open_desk, venue_name):
    desk = open_desk(venue_name, balances={})
    outcome = desk.send(desk.order())
    assert outcome.result is Result.REJECTED
    assert outcome.reason
    assert desk.ledger()["orders"] == []


def test_a_price_off_the_tick_is_rejected_and_never_rounded(desk):
    price = desk.away(-2) + desk.rules.tick * Decimal("0.6")
    assert desk.send(desk.order(OrderType.LIMIT, price=price)).result is Result.REJECTED
    assert desk.ledger()["orders"] == []


@needs.post_only
def test_a_post_only_order_rests_or_is_rejected(desk):
    crossing = desk.order(OrderType.LIMIT, price=desk.away(1), post_only=True)
    if (outcome := desk.send(crossing)).result is not Result.REJECTED:
        assert outcome.result is Result.ACCEPTED  # Some venues take it first, and then end it.
        desk.reaches(crossing, Status.REJECTED)
    order = desk.place(OrderType.LIMIT, price=desk.away(-1), post_only=True)
    assert desk.look_up(order).terms == order.terms
    assert desk.ledger()["trades"] == []


@needs.immediate_orders
@pytest.mark.parametrize(("time_in_force", "filled"), [(TimeInForce.IOC, 1), (TimeInForce.FOK, 0)])
def test_an_immediate_order_does_not_rest(desk, time_in_force, filled):
    desk.control.set_price(desk.symbol, desk.price, depth=1)
    order = desk.order(OrderType.LIMIT, quantity=2, price=desk.price, time_in_force=time_in_force)
    assert desk.send(order).result in (Result.ACCEPTED, Result.REJECTED)
    assert desk.venue.open_orders([desk.symbol]) == []
    assert sum(fill.quantity for fill in desk.venue.fills(*desk.span())) == filled


@needs.stops
@pytest.mark.parametrize("kind", [OrderType.STOP, OrderType.STOP_LIMIT])
def test_a_stop_keeps_its_id_from_waiting_to_filled(desk, kind):
    limit = desk.away(3) if kind is OrderType.STOP_LIMIT else None
    order = desk.place(kind, stop_price=desk.away(1), price=limit)
    [waiting] = desk.venue.open_orders([desk.symbol])
    terms = order.terms
    if added := added_limit(terms, waiting.terms):
        terms = replace(terms, type=OrderType.STOP_LIMIT, price=added)
    assert (waiting.venue_order_id, waiting.terms) == (order.venue_order_id, terms)
    desk.control.set_price(desk.symbol, desk.away(2))
    assert desk.reaches(order, Status.FILLED).executed == 1
    [fill] = desk.venue.fills(*desk.span())
    assert (fill.venue_order_id, fill.price) == (order.venue_order_id, desk.away(2))
    assert desk.venue.order_fills(desk.symbol, order.venue_order_id) == [fill]
    [report] = desk.venue.orders(*desk.span())
    assert (report.venue_order_id, report.status) == (order.venue_order_id, Status.FILLED)


@needs.stops
@pytest.mark.parametrize("triggered", [False, True])
def test_a_stop_can_be_cancelled_before_and_after_it_triggers(desk, triggered):
    order = desk.place(OrderType.STOP_LIMIT, stop_price=desk.away(1), price=desk.away(1))
    if triggered:
        desk.control.set_price(desk.symbol, desk.away(2))
    [listed] = desk.venue.open_orders([desk.symbol])
    assert (listed.venue_order_id, listed.terms) == (order.venue_order_id, order.terms)
    assert desk.venue.cancel(order).result is Result.ACCEPTED
    wait_until(lambda: desk.control.status(desk.key)["open_orders"] == 0)
    assert desk.look_up(order).status is Status.CANCELED


@needs.client_ids
def test_a_used_id_is_treated_as_the_contract_says(desk):
    order = desk.rest()
    assert desk.send(order).result is Result.DUPLICATE
    desk.control.fill(desk.key, order.venue_order_id)
    allowed = {
        DuplicateRule.REFUSED_FOR_GOOD: [Result.DUPLICATE],
        DuplicateRule.REFUSED_WHILE_OPEN: [Result.ACCEPTED],
        DuplicateRule.UNDOCUMENTED: [Result.DUPLICATE, Result.ACCEPTED],
    }
    result = desk.send(order).result
    assert result in allowed[desk.capabilities.duplicate_rule]
    assert len(desk.ledger()["orders"]) == (1 if result is Result.DUPLICATE else 2)


@needs.client_ids
def test_the_longest_id_of_the_contract_is_taken_and_found(desk):
    order = desk.order(OrderType.LIMIT, price=desk.away(-2))
    order = replace(order, client_order_id="a1".ljust(desk.capabilities.client_id_length, "z"))
    assert desk.look_up(order) is None
    placed = desk.send(order).report
    assert desk.look_up(order).venue_order_id == placed.venue_order_id
    named = replace(order, venue_order_id=placed.venue_order_id)
    assert desk.venue.cancel(named).result is Result.ACCEPTED
