import json

import pytest

from venues.alpaca import parsing
from venues.interface import Unsupported, VenueError
from venues.transport import NoReply, Reply
from venues.types import ActivityKind, Result, Status


@pytest.fixture
def desk(local_desk):
    return local_desk("alpaca")


@pytest.mark.parametrize(
    ("status", "code", "message", "result"),
    [
        (422, 40010001, "client_order_id must be unique", Result.DUPLICATE),
        (422, 40010001, "qty must be > 0", Result.REJECTED),
        (403, 40310000, "insufficient buying power", Result.REJECTED),
        (403, None, "forbidden.", Result.NOT_EXECUTED),
        (401, None, "unauthorized.", Result.NOT_EXECUTED),
        (429, 42910000, "rate limit exceeded", Result.NOT_EXECUTED),
        (409, 40910000, "a code from the future", Result.UNKNOWN),
        (500, 40310000, "insufficient buying power", Result.UNKNOWN),
        (504, 50410000, "request timed out", Result.UNKNOWN),
    ],
)
def test_an_error_is_classed_by_status_code_and_message(desk, status, code, message, result):
    desk.fault("reply", status=status, body={"code": code, "message": message})
    outcome = desk.send(desk.order())
    assert (outcome.result, outcome.backend_timeout) == (result, status == 504)
    assert message in outcome.reason


@pytest.mark.parametrize("body", [{"code": 40410000, "message": "endpoint not found"}, "Not Found"])
def test_a_404_that_is_not_about_the_order_is_a_failed_look_up(desk, body):
    order = desk.rest()
    desk.fault("reply", on="look_up", status=404, body=body)
    with pytest.raises(VenueError):
        desk.look_up(order)


def test_an_unknown_status_is_reported_as_unknown(desk):
    order = desk.rest()
    row = {**desk.look_up(order).raw, "status": "teleported"}
    desk.fault("reply", on="look_up", status=200, body=row)
    assert desk.look_up(order).status is Status.UNKNOWN


def test_a_blocked_account_and_a_crypto_pair_are_refused_with_the_reason(desk):
    with pytest.raises(Unsupported, match="by their ticker"):
        desk.venue.listing(["BTC/USD"])
    desk.control.configure(desk.key, can_trade=False)
    with pytest.raises(Unsupported, match="does not let this account trade"):
        desk.venue.check_account()


@pytest.mark.parametrize("status", [404, 501, None])
def test_a_failing_replay_hides_no_fee_and_its_busts_are_read_later(desk, clock, status):
    order = desk.place()
    clock.shift(5)
    desk.control.bust(desk.key, order.venue_order_id)
    desk.control.charge_fee(desk.key, "3")
    clock.shift(600)
    failures = [status]

    def fail_once(request, reply):
        if "/events/" not in request.url or not failures:
            return reply
        if not failures.pop():
            raise NoReply("timed out")
        return Reply(status, {}, b"")

    desk.tamper(fail_once)
    first = {each.kind for each in desk.venue.activities(desk.opened_at)}
    assert "Busts and corrections cannot be read" in desk.venue.blind_spots()[0]
    second = {each.kind for each in desk.venue.activities(desk.opened_at)}
    assert (first, second) == ({ActivityKind.FEE}, {ActivityKind.FEE, ActivityKind.BUST})
    assert desk.venue.blind_spots() == []


def test_an_order_of_option_legs_is_passed_over(desk):
    legs = {"id": "1", "order_class": "mleg", "status": "new"}
    desk.fault("reply", on="open_orders", status=200, body=[legs])
    assert desk.venue.open_orders([desk.symbol]) == []
    event = {"stream": "trade_updates", "data": {"event": "new", "order": legs}}
    assert desk.venue.parse_event(json.dumps(event)) == []


def test_the_list_of_assets_serves_where_single_ones_are_not_found(desk):
    desk.tamper(lambda sent, reply: Reply(404, {}, b"") if "/assets/" in sent.url else reply)
    assert desk.venue.listing([desk.symbol, "NOPE"]).rules == [desk.rules]


def test_an_orders_fills_take_one_request_however_many_came_since(desk):
    order = desk.place(quantity=3)
    for _ in range(150):
        desk.control.trade(desk.key, desk.symbol, "buy", 1)
    requests = desk.tamper(lambda request, reply: reply)
    fills = desk.venue.order_fills(desk.symbol, order.venue_order_id)
    assert ([each.quantity for each in fills], len(requests)) == ([3], 1)


@pytest.mark.parametrize(("status", "quantity"), [("partially_filled", 0), ("filled", 2)])
def test_an_order_for_a_sum_of_money_has_no_quantity_until_it_has_filled(desk, status, quantity):
    row = {**desk.look_up(desk.place()).raw, "qty": None, "notional": "900", "filled_qty": "2"}
    assert parsing.order(row | {"status": status}).terms.quantity == quantity


def test_the_orders_of_a_group_are_known_by_its_id_or_else_by_size_and_time(desk):
    row = {**desk.look_up(desk.rest()).raw, "order_class": "oco"}
    first, second, cut = (
        parsing.order(row | more).oco_group
        for more in ({"group_id": "a"}, {"group_id": "b"}, {"group_id": "a", "qty": "0.5"})
    )
    assert first == cut != second
    assert parsing.order(row).oco_group == parsing.order(row | {"id": "other"}).oco_group != ""
