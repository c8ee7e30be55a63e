"""Placing, cancelling and finding orders, where Bybit differs from the rest."""

import json
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from venues.interface import Throttled
from venues.types import OrderRef, OrderType, Result, Side, Status


def refuse(desk, code, message="", status=200):
    desk.fault("reply", status=status, body={"retCode": code, "retMsg": message, "result": {}})


def test_a_spot_order_never_borrows_and_names_no_broker(spot):
    requests = spot.tamper(lambda request, reply: reply)
    spot.place(quantity=2)
    (request,) = requests
    assert json.loads(request.body)["isLeverage"] == 0
    assert "Referer" not in request.headers
    assert spot.ledger()["orders"][0]["executed"] == "2"  # Coins, not USDT.


def test_the_same_name_in_the_other_category_is_another_symbol(spot):
    venue = spot.following("BTC/USDT", "ETH/USDT", "BTC/USDT:USDT")
    spot.control.set_price("BTC/USDT:USDT", 50_100)
    spot.control.trade(spot.key, "BTC/USDT:USDT", "buy", 1, 40_000)
    spot.control.trade(spot.key, "BTC/USDT", "buy", 2, 40_000)
    listed = venue.open_orders(["BTC/USDT", "ETH/USDT", "BTC/USDT:USDT"])
    assert {r.terms.symbol: r.terms.quantity for r in listed} == {"BTC/USDT": 2, "BTC/USDT:USDT": 1}
    assert venue.prices() == {"BTC/USDT": 50_000, "ETH/USDT": 3000, "BTC/USDT:USDT": 50_100}


@pytest.mark.parametrize("is_perpetual", [False, True])
@pytest.mark.parametrize(("side", "percent"), [(Side.SELL, 1), (Side.SELL, 0), (Side.BUY, -1)])
def test_a_stop_that_the_market_has_passed_is_refused(local_desk, is_perpetual, side, percent):
    desk = local_desk("bybit", perpetual=is_perpetual)
    outcome = desk.send(desk.order(OrderType.STOP, side, stop_price=desk.away(percent)))
    assert (outcome.result, outcome.would_trigger) == (Result.REJECTED, True)
    assert desk.ledger()["orders"] == []
    assert desk.venue.reserve_orders(10) >= 9


@pytest.mark.parametrize("kind", [OrderType.STOP, OrderType.STOP_LIMIT])
def test_a_spot_stop_that_became_a_take_profit_is_not_reported_as_a_stop(spot, kind):
    spot.control.fault("*", "error_before", on="prices")
    limit = spot.price if kind is OrderType.STOP_LIMIT else None
    order = spot.place(kind, Side.SELL, stop_price=spot.away(1), price=limit)
    report = spot.look_up(order)
    assert (report.terms.type, report.terms.price) == (OrderType.LIMIT, spot.away(1))
    assert "take-profit" in report.reason
    assert spot.venue.cancel(replace(order, terms=report.terms)).result is Result.ACCEPTED
    assert spot.look_up(order).status is Status.CANCELED


def test_a_spot_stop_sets_its_coins_aside(spot):
    spot.place(OrderType.STOP, Side.SELL, stop_price=spot.away(-1))
    assert spot.venue.holdings().locked == {"BTC": 1}


def test_a_cancel_that_comes_too_late_is_sent_once(spot):
    order = spot.rest()
    spot.fault("fill_before_cancel")
    assert spot.venue.cancel(order).result is Result.UNKNOWN
    assert spot.control.status(spot.key)["requests"]["cancel"] == 1


@pytest.mark.parametrize("filled", [0, 1, 3])
def test_an_order_is_found_after_a_restart_of_the_venue(perpetual, filled):
    order = perpetual.rest(quantity=3)
    if filled:
        perpetual.control.fill(perpetual.key, order.venue_order_id, filled)
    perpetual.venue.cancel(order)
    perpetual.control.forget_closed_orders(perpetual.key)
    found = perpetual.look_up(OrderRef(order.terms, order.client_order_id))
    assert (found.venue_order_id, found.executed) == (order.venue_order_id, filled)
    assert [r.status for r in perpetual.venue.orders(*perpetual.span())] == [found.status]


def test_an_unfilled_order_is_forgotten_after_a_day(spot, clock):
    spot.venue.cancel(order := spot.rest())
    spot.control.forget_closed_orders(spot.key)
    clock.shift(timedelta(hours=25))
    assert spot.look_up(order) is None


def test_a_history_that_lags_hides_no_order(spot):
    order = spot.place()
    spot.tamper(
        lambda request, reply: (
            replace(reply, body=b'{"retCode":0,"result":{"list":[],"nextPageCursor":""}}')
            if "order/history" in request.url
            else reply
        )
    )
    assert [r.venue_order_id for r in spot.venue.orders(*spot.span())] == [order.venue_order_id]


def test_a_used_id_that_is_still_remembered_is_a_duplicate(local_desk):
    desk = local_desk("bybit", keeps_used_ids=True)
    assert desk.send(desk.place()).result is Result.DUPLICATE


@pytest.mark.parametrize(
    ("code", "result", "may_be_resent"),
    [
        (10000, Result.UNKNOWN, False),
        (170007, Result.UNKNOWN, False),
        (170146, Result.UNKNOWN, False),
        (10016, Result.UNKNOWN, True),
        (999999, Result.UNKNOWN, False),
        (10006, Result.NOT_EXECUTED, True),
    ],
)
def test_errors_inside_a_success(spot, code, result, may_be_resent):
    refuse(spot, code)
    outcome = spot.send(spot.order())
    assert outcome.result is result
    assert (not (outcome.backend_timeout or outcome.declined)) == may_be_resent


def test_an_endpoints_limit_holds_up_no_other(spot):
    order = spot.rest()
    refuse(spot, 10006, "Too many visits!")
    spot.send(spot.order())
    assert spot.venue.reserve_orders(1) == 0
    assert spot.venue.cancel(order).result is Result.ACCEPTED


def test_a_ban_of_the_address_is_sat_out_for_ten_minutes(spot, clock):
    spot.fault("ban", seconds=1)
    assert spot.send(spot.order()).retry_after_seconds == 600
    clock.shift(599)
    assert spot.venue.reserve_orders(1) == 0


def test_reads_as_fast_as_the_budget_allows_meet_no_limit(spot, clock):
    replies = []
    spot.tamper(lambda request, reply: replies.append(reply.status) or reply)
    until = spot.venue.now() + timedelta(seconds=7)
    while spot.venue.now() < until:
        spot.venue.server_time()
    assert len(replies) > 600 and set(replies) == {200}


def test_the_simulators_window_rolls_and_the_order_over_it_is_not_executed(perpetual, clock):
    clock.shift(0.9)
    for _ in range(10):
        perpetual.place(quantity=Decimal("0.01"))
    assert perpetual.venue.reserve_orders(1) == 0
    clock.shift(0.2)
    outcome = perpetual.send(perpetual.order())
    assert (outcome.result, outcome.retry_after_seconds) == (Result.NOT_EXECUTED, 1)
    assert len(perpetual.ledger()["orders"]) == 10


def test_a_read_that_the_venue_throttles_says_to_wait(spot):
    spot.fault("reply", on="holdings", status=200, body={"retCode": 10006, "retMsg": "Too many"})
    with pytest.raises(Throttled):
        spot.venue.holdings()
