import re
from base64 import b64encode
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.simulator import SimulatorProcess
from tests.support.waiting import wait_until
from tests.venues.conformance import needs
from venues import registry, rest
from venues.interface import REQUEST_LIFETIME, Throttled, VenueError
from venues.types import OrderType, Result, Status

SPOILED = ["cut_after", "error_after", "html_after", "garbage_after", "truncate_after"]
READS = {
    "look_up": lambda desk, order: desk.look_up(order),
    "open_orders": lambda desk, order: desk.venue.open_orders([desk.symbol]),
    "orders": lambda desk, order: desk.venue.orders(*desk.span()),
    "fills": lambda desk, order: desk.venue.fills(*desk.span()),
    "holdings": lambda desk, order: desk.venue.holdings(),
}


@pytest.mark.parametrize("fault", [*SPOILED, "lose_reply", "delay_reply", "backend_timeout"])
def test_an_executed_order_without_a_clear_reply_is_unknown_and_sent_once(desk, fault, monkeypatch):
    monkeypatch.setattr(rest, "PLACE_TIMEOUT_SECONDS", 0.3 if "reply" in fault else 30)
    desk.fault(fault, seconds=60 if fault == "delay_reply" else 0)
    assert desk.send(desk.order()).result is Result.UNKNOWN
    [report] = wait_until(lambda: desk.venue.orders(*desk.span()))
    assert report.status is Status.FILLED
    assert desk.control.status(desk.key)["requests"]["place"] == 1


@pytest.mark.parametrize("fault", ["cut_before", "error_before", "backend_timeout_lost"])
def test_a_lost_request_is_unknown_too(desk, fault):
    desk.fault(fault)
    assert desk.send(desk.order()).result is Result.UNKNOWN
    assert desk.control.status(desk.key)["requests"]["place"] == 1
    assert desk.ledger()["orders"] == []


@pytest.mark.parametrize("body", [{}, [], None, "OK"])
def test_a_success_that_names_no_order_is_unknown(desk, body):
    desk.fault("reply_after", status=200, body=body)
    assert desk.send(desk.order()).result is Result.UNKNOWN


@needs.client_ids
def test_an_order_whose_reply_was_lost_is_found_by_our_id(desk):
    desk.fault("cut_after")
    desk.send(order := desk.order())
    assert desk.reaches(order, Status.FILLED).client_order_id == order.client_order_id


@needs.client_ids
@needs.stops
def test_a_stop_whose_reply_was_lost_is_found_by_our_id(desk):
    desk.fault("cut_after")
    desk.send(order := desk.order(OrderType.STOP, stop_price=desk.away(1)))
    waiting = desk.look_up(order)
    desk.control.set_price(desk.symbol, desk.away(2))
    assert desk.reaches(order, Status.FILLED).venue_order_id == waiting.venue_order_id


def test_a_cancel_is_sent_once_when_the_connection_is_cut(desk):
    order = desk.rest()
    desk.fault("cut_before", on="cancel")
    assert desk.venue.cancel(order).result is Result.UNKNOWN
    assert desk.control.status(desk.key)["requests"]["cancel"] == 1


def test_a_refused_connection_is_surely_not_executed(desk, redis):
    with SimulatorProcess(desk.capabilities.name) as gone:
        connection = replace(desk.connection, base_url=gone.url)
    venue = registry.connect(desk.capabilities.name, connection, redis)
    assert venue.place(desk.order(), desk.venue.now()).result is Result.NOT_EXECUTED


@needs.deadlines
def test_a_request_past_its_deadline_is_not_executed(desk):
    signed_at = desk.venue.now() - REQUEST_LIFETIME - timedelta(seconds=1)
    assert desk.venue.place(desk.order(), signed_at).result is Result.NOT_EXECUTED
    assert desk.ledger()["orders"] == []


@needs.deadlines
@pytest.mark.parametrize("skew_seconds", [-60, 60])
def test_a_clock_that_is_off_costs_one_request(desk, skew_seconds):
    desk.control.set_clock_skew(skew_seconds)
    order = desk.order()
    assert desk.send(order).result is Result.NOT_EXECUTED
    assert desk.send(order).result is Result.ACCEPTED


def test_being_throttled_stops_further_orders(desk):
    desk.fault("throttle", seconds=100)
    outcome = desk.send(desk.order())
    assert outcome.result is Result.NOT_EXECUTED
    assert outcome.retry_after_seconds > 0
    assert desk.venue.reserve_orders(1) == 0


@needs.one_allowance
def test_a_throttled_order_stops_reads_too(desk):
    desk.fault("throttle", seconds=100)
    desk.send(desk.order())
    with pytest.raises(Throttled):
        desk.venue.holdings()
    assert desk.control.status(desk.key)["requests"]["holdings"] == 0


@pytest.mark.parametrize("read", READS)
def test_a_failed_read_is_an_error_and_never_an_empty_answer(desk, read):
    order = desk.rest()
    faults = [(fault, {}) for fault in SPOILED] + [("reply", {"status": 200, "body": {}})]
    for fault, options in faults:
        desk.fault(fault, on="*", times="always", **options)
        with pytest.raises(VenueError):
            READS[read](desk, order)
        desk.control.reset_faults(desk.key)


def test_a_wrong_secret_is_named_and_not_shown(desk, redis):
    connection = replace(desk.connection, secret=b64encode(b"not the secret of this key").decode())
    with pytest.raises(VenueError) as error:
        registry.connect(desk.capabilities.name, connection, redis).check_account()
    assert re.search(r"HTTP 4|code \S+", str(error.value))
    assert connection.secret not in str(error.value)
    assert connection.key not in str(error.value)
