from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.waiting import wait_until
from tests.venues.conformance import needs
from venues.interface import VenueError
from venues.types import OrderType, Status


@pytest.fixture
def stream(desk):
    with closing(desk.venue.subscribe()) as opened:
        wait_until(lambda: desk.control.status(desk.key)["streams"])
        yield opened


def until(stream, condition):
    """Every report up to one that meets the condition."""
    reports = []
    wait_until(lambda: reports.extend(stream.receive(0.1)) or any(map(condition, reports)))
    return reports


@needs.whole_reports
def test_the_stream_follows_an_order_to_its_end(desk, stream):
    order = desk.rest(quantity=3)
    desk.control.fill(desk.key, order.venue_order_id, 1)
    desk.venue.cancel(order)
    reports = until(stream, lambda report: report.status is Status.CANCELED)
    assert {(r.venue_order_id, r.client_order_id, r.terms) for r in reports} == {
        (order.venue_order_id, order.client_order_id, order.terms)
    }
    assert (reports[0].executed, reports[-1].executed) == (0, 1)


@needs.whole_reports
def test_a_fill_is_the_same_in_the_reply_the_stream_and_the_history(desk, stream):
    desk.control.set_price(desk.symbol, desk.price, depth=1)
    reply = desk.send(desk.order(quantity=2)).report
    reports = until(stream, lambda report: report.status is Status.FILLED)
    history = [replace(fill, raw=None) for fill in desk.venue.fills(*desk.span())]
    assert len(history) == 2
    for fill in (fill for report in (reply, *reports) for fill in report.fills):
        assert replace(fill, raw=None, time=history[0].time) in [
            replace(each, time=history[0].time) for each in history
        ]


@needs.stops
def test_a_stop_keeps_its_id_on_the_stream(desk, stream):
    order = desk.place(OrderType.STOP, stop_price=desk.away(1))
    desk.control.set_price(desk.symbol, desk.away(2))
    reports = until(stream, lambda report: report.status is Status.FILLED)
    assert {report.venue_order_id for report in reports} == {order.venue_order_id}


@needs.whole_reports
def test_reordered_events_arrive_as_they_were_sent(desk, stream):
    order = desk.rest(quantity=3)
    desk.fault("reorder_events")
    desk.control.fill(desk.key, order.venue_order_id, 1)
    desk.control.fill(desk.key, order.venue_order_id, 1)
    reports = until(stream, lambda report: report.executed == 1)
    assert [report.executed for report in reports if report.executed] == [2, 1]


def test_nothing_is_replayed_after_a_mute(desk, stream):
    desk.fault("mute")
    desk.rest()
    desk.control.reset_faults(desk.key)
    heard = desk.rest()
    reports = until(stream, lambda report: report.venue_order_id == heard.venue_order_id)
    assert {report.venue_order_id for report in reports} == {heard.venue_order_id}


@pytest.mark.parametrize("ending", ["cut", "unreadable"])
def test_the_end_of_a_stream_is_an_error(desk, stream, ending):
    if ending == "cut":
        desk.control.cut_streams(desk.key)
    else:
        desk.control.send_event(desk.key, 7)
    with pytest.raises(VenueError):
        until(stream, lambda report: False)


def test_a_refused_subscription_is_an_error(desk):
    desk.fault("error_before", on="subscribe")
    with pytest.raises(VenueError):
        desk.venue.subscribe()
