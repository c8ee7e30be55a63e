from contextlib import suppress
from datetime import timedelta

import pytest

from venues.interface import Throttled, VenueError
from venues.types import Result


def refusals(transport):
    """Grows by each error that the venue gives from now on."""
    found, send = [], transport.send

    def noting(request):
        if b'"error":[]' not in (reply := send(request)).body:
            found.append(reply.body)
        return reply

    transport.send = noting
    return found


def paths(requests):
    return [each.url.rpartition("/")[2] for each in requests]


def test_asking_without_pause_uses_the_counter_fully_and_never_passes_it(desk, clock):
    refused, answered = refusals(desk.transport), 0
    for _ in range(120):
        with suppress(Throttled):
            while desk.venue.holdings():
                answered += 1
        clock.shift(1)
    assert (answered, refused) == (20 + 119 // 2, [])


def test_other_reads_leave_room_for_the_balances_and_cancels(desk):
    order = desk.rest()
    with pytest.raises(Throttled):
        while desk.look_up(order):
            pass
    assert desk.venue.holdings().locked
    assert desk.venue.cancel(order).result is Result.ACCEPTED


def test_the_venues_refusal_of_reads_holds_up_no_order_or_cancel(desk):
    desk.control.set_rate_limits(calls=1)
    desk.venue.holdings()
    with pytest.raises(Throttled, match="EAPI:Rate limit exceeded"):
        desk.venue.holdings()
    with pytest.raises(Throttled, match="told us to wait"):
        desk.venue.holdings()
    assert desk.venue.cancel(desk.rest()).result is Result.ACCEPTED


def test_every_cancel_is_done_though_the_counter_of_orders_is_full(desk, clock):
    orders = [desk.rest(quantity="0.01") for _ in range(40)]
    requests = desk.tamper(lambda request, reply: reply)
    assert {desk.venue.cancel(each).result for each in orders} == {Result.ACCEPTED}
    assert desk.control.status(desk.key)["open_orders"] == 0
    assert paths(requests).count("CancelOrderBatch") == 30
    assert desk.venue.reserve_orders(1) == 0
    clock.shift(1)
    assert desk.send(desk.order()).result is Result.ACCEPTED


@pytest.mark.parametrize(("age", "room"), [(0, 116), (20, 121), (300, 125)])
def test_a_cancel_costs_less_the_older_its_order(desk, clock, age, room):
    order = desk.rest()
    clock.shift(age)
    desk.venue.cancel(order)
    assert desk.venue.reserve_orders(200) == room


def test_a_history_longer_than_the_counter_is_read_in_instalments(desk, clock):
    for _ in range(1000):
        desk.control.trade(desk.key, desk.symbol, "buy", "0.001")
        clock.shift(1)
    clock.shift(timedelta(minutes=5))
    refused, waits, fills = refusals(desk.transport), 0, None
    while fills is None:
        try:
            fills = desk.venue.fills(*desk.span())
        except Throttled as error:
            assert (waits := waits + 1) < 3
            clock.shift(error.retry_after_seconds)
    assert (len({each.trade_id for each in fills}), len(fills)) == (1000, 1000)
    assert waits and not refused


def test_a_row_that_appears_late_is_still_found(desk, clock):
    desk.control.lag(desk.key, 59, on="fills")
    desk.control.trade(desk.key, desk.symbol, "buy", 1)
    clock.shift(58)
    assert desk.venue.fills(*desk.span()) == []
    clock.shift(600)
    assert len(desk.venue.fills(*desk.span())) == 1


def test_one_reading_serves_each_symbol_once_and_none_after_the_balances(desk):
    venue, (_, since, until) = desk.following(*desk.symbols), desk.span()
    venue.now()
    requests = desk.tamper(lambda request, reply: reply)
    for symbol in desk.symbols:
        assert venue.orders(symbol, since, until) == venue.fills(symbol, since, until) == []
    assert paths(requests) == ["OpenOrders", "ClosedOrders", "TradesHistory"]
    desk.control.trade(desk.key, "ETH/USD", "buy", 1)
    assert len(venue.fills("ETH/USD", since, until)) == 1
    desk.control.trade(desk.key, "BTC/USD", "buy", 1)
    venue.holdings()
    assert len(venue.fills("BTC/USD", since, until)) == 1


def test_a_revoked_key_is_not_tried_again_and_again(desk, clock):
    desk.control.configure(desk.key, revoked=True)
    requests = desk.tamper(lambda request, reply: reply)
    for _ in range(5):
        with pytest.raises(VenueError, match="Invalid key"):
            desk.venue.holdings()
    assert len(requests) == 1
    desk.control.configure(desk.key, revoked=False)
    clock.shift(30)
    assert desk.venue.holdings().totals
