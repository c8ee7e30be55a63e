"""More rows than any venue's page holds, with times that tie. In process, to move the clock."""

from datetime import timedelta

import pytest

ROWS = 1100


@pytest.fixture
def desk(local_desk, venue_name):
    desk = local_desk(venue_name)
    desk.control.set_rate_limits(lifted=True)
    desk.venue = desk.following(desk.symbol)  # On the limits that the venue now tells.
    return desk


def repeat(clock, action):
    for count in range(ROWS):
        action()
        if count % 7 == 0:
            clock.shift(timedelta(days=8) if count == 700 else timedelta(milliseconds=300))


def test_every_order_and_fill_is_read_across_pages_and_days(desk, clock):
    repeat(clock, lambda: desk.control.trade(desk.key, desk.symbol, "buy", "0.01"))

    ids = [each["venue_order_id"] for each in desk.ledger()["orders"]]
    assert [fill.venue_order_id for fill in desk.venue.fills(*desk.span())] == ids
    assert sorted(each.venue_order_id for each in desk.venue.orders(*desk.span())) == sorted(ids)


@pytest.mark.simulation
def test_every_fill_of_one_order_is_read(desk, clock):
    order = desk.rest(quantity=12)
    repeat(clock, lambda: desk.control.fill(desk.key, order.venue_order_id, "0.01"))

    fills = desk.venue.order_fills(desk.symbol, order.venue_order_id)
    assert len(fills) == len({fill.trade_id for fill in fills}) == ROWS


def test_a_fill_is_found_behind_many_of_other_orders(desk, clock):
    order = desk.place()
    repeat(clock, lambda: desk.control.trade(desk.key, desk.symbol, "buy", "0.01"))

    assert [
        fill.quantity for fill in desk.venue.order_fills(desk.symbol, order.venue_order_id)
    ] == [1]
