import json
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.waiting import wait_until
from venues import registry
from venues.interface import VenueError
from venues.okx import adapter
from venues.simulator.core import Simulator
from venues.simulator.streams import Line
from venues.types import OrderType, Status


def heard(desk, line):
    return [report for message in line.take() for report in desk.venue.parse_event(message)]


def test_both_sockets_are_heard_and_kept_alive(open_desk, monkeypatch):
    monkeypatch.setattr(adapter, "PING", replace(adapter.PING, every_seconds=0.5))
    desk, reports = open_desk("okx"), []
    with closing(desk.venue.subscribe()) as stream:
        assert stream.receive(1.2) == []  # Long enough to end it, if a ping got no answer.
        stop, order = desk.place(OrderType.STOP, stop_price=desk.away(1)), desk.rest()
        desk.venue.cancel(stop)
        wait_until(lambda: reports.extend(stream.receive(0.1)) or len(reports) == 3)
    assert {(each.venue_order_id, each.status) for each in reports} == {
        (stop.venue_order_id, Status.OPEN),
        (stop.venue_order_id, Status.CANCELED),
        (order.venue_order_id, Status.OPEN),
    }


def test_a_wrong_passphrase_is_refused_at_the_log_in(open_desk, redis):
    connection = replace(open_desk("okx").connection, passphrase="Not-The-One-1")
    with pytest.raises(VenueError, match="Wrong passphrase"):
        registry.connect("okx", connection, redis).subscribe()


def test_the_venue_closes_a_socket_that_is_silent_for_30_seconds(clock):
    simulator, lines = Simulator("okx"), [Line("/ws/v5/private") for _ in range(2)]
    assert all(map(simulator.dialect.connect, lines))
    clock.shift(20)
    simulator.dialect.receive(lines[0], "ping")
    clock.shift(11)
    simulator.clock.run_due()
    assert [(line.take(), line.closed) for line in lines] == [(["pong"], False), ([], True)]


@pytest.mark.parametrize("event", ["channel-conn-count-error", "notice", "error"])
def test_a_subscription_that_is_taken_away_ends_the_stream(spot, event):
    with pytest.raises(VenueError, match="The stream ended"):
        spot.venue.parse_event(json.dumps({"event": event}))


def test_a_spot_market_order_ends_in_an_update_without_a_fill(spot):
    line = spot.transport.subscribe(spot.key)
    spot.place()
    told = [(each.status, each.executed, len(each.fills)) for each in heard(spot, line)]
    assert told == [(Status.OPEN, 0, 0), (Status.OPEN, 1, 1), (Status.FILLED, 1, 0)]


def test_a_liquidations_fill_is_left_to_the_list_which_has_its_id(swap):
    swap.place()
    line = swap.transport.subscribe(swap.key)
    swap.control.liquidate(swap.key, swap.symbol)
    report = heard(swap, line)[-1]
    assert (report.forced, report.executed, report.fills) == (True, 1, ())
    [fill] = swap.venue.order_fills(swap.symbol, report.venue_order_id)
    assert fill.trade_id.startswith("-")


def test_an_algo_order_that_is_no_stop_is_left_out(spot):
    line = spot.transport.subscribe(spot.key)
    spot.place(OrderType.STOP, stop_price=spot.away(1))
    [message] = line.take()
    assert len(spot.venue.parse_event(message)) == 1
    assert spot.venue.parse_event(message.replace("conditional", "chase")) == []
