"""Fills, whose results and orders come apart from them, and the transaction log."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest

from venues.types import ActivityKind, Side, Status
from venues.unreadable import setting_aside


def close_at_a_gain(desk):
    desk.place(quantity=2)
    desk.control.set_price(desk.symbol, 51_000)
    return desk.place(side=Side.SELL)


def edit_rows(desk, path, change):
    def changed(request, reply):
        if path not in request.url:
            return reply
        body = json.loads(reply.body)
        body["result"]["list"] = change(body["result"]["list"])
        return replace(reply, body=json.dumps(body).encode())

    return desk.tamper(changed)


def test_a_closing_fill_has_its_result_on_the_stream_and_in_the_list(perpetual):
    line = perpetual.transport.subscribe(perpetual.key)
    order = close_at_a_gain(perpetual)
    heard = [f for m in line.take() for r in perpetual.venue.parse_event(m) for f in r.fills]
    (listed,) = perpetual.venue.order_fills(perpetual.symbol, order.venue_order_id)
    assert listed.movements == heard[1].movements == {"position:BTC/USDT:USDT": -1, "USDT": 949}


def test_a_result_is_asked_for_once(perpetual):
    close_at_a_gain(perpetual)
    first = perpetual.venue.fills(*perpetual.span())
    requests = perpetual.tamper(lambda request, reply: reply)
    assert perpetual.venue.fills(*perpetual.span()) == first
    assert not [each for each in requests if "transaction-log" in each.url]


def test_a_fill_waits_for_its_result_but_not_for_ever(perpetual, clock):
    order = close_at_a_gain(perpetual)
    edit_rows(perpetual, "transaction-log", lambda rows: [])
    assert perpetual.venue.order_fills(perpetual.symbol, order.venue_order_id) == []
    clock.shift(30)
    (fill,) = perpetual.venue.order_fills(perpetual.symbol, order.venue_order_id)
    assert fill.movements == {"position:BTC/USDT:USDT": -1, "USDT": -51}


def test_a_closing_trade_that_is_heard_without_its_result_is_left_to_the_list(perpetual):
    line = perpetual.transport.subscribe(perpetual.key)
    close_at_a_gain(perpetual)
    messages = [each.replace("execPnl", "other") for each in line.take()]
    reports = [r for message in messages for r in perpetual.venue.parse_event(message)]
    assert (reports[-1].status, reports[-1].fills) == (Status.FILLED, ())


@pytest.mark.parametrize("order_first", [False, True])
def test_a_trade_and_its_order_are_paired_whichever_comes_first(spot, order_first):
    order = spot.rest(quantity=3)
    line = spot.transport.subscribe(spot.key)
    for _ in range(3):
        spot.control.fill(spot.key, order.venue_order_id, 1)
        messages = line.take()[:: -1 if order_first else 1]
        reports = [r for message in messages for r in spot.venue.parse_event(message)]
        assert [fill.quantity for report in reports for fill in report.fills] == [1]
        assert {report.terms for report in reports} == {order.terms}


def test_a_purchase_by_value_is_reported_in_coins(spot):
    line = spot.transport.subscribe(spot.key)
    spot.control.set_price(spot.symbol, spot.price, depth="0.2")
    spot.control.trade(spot.key, spot.symbol, "buy", "0.5")
    (heard,) = [r for message in line.take() for r in spot.venue.parse_event(message)]
    (listed,) = spot.venue.orders(*spot.span())
    assert (listed.raw["qty"], listed.terms.quantity) == ("25000", Decimal("0.5"))
    assert (heard.terms, heard.status, len(heard.fills)) == (listed.terms, Status.FILLED, 3)


def test_funding_is_no_fill(perpetual):
    perpetual.place()
    line = perpetual.transport.subscribe(perpetual.key)
    perpetual.control.pay_funding(perpetual.key, perpetual.symbol, "0.0001")
    assert [perpetual.venue.parse_event(message) for message in line.take()] == [[]]
    assert len(perpetual.venue.fills(*perpetual.span())) == 1
    (paid,) = perpetual.venue.activities(perpetual.span()[1])
    assert (paid.kind, paid.symbol) == (ActivityKind.FUNDING, perpetual.symbol)
    assert paid.movements == {"USDT": -5}


def test_a_forced_trade_without_an_order_is_given_one(perpetual):
    perpetual.place(quantity=2)
    forced = perpetual.control.deleverage(perpetual.key, perpetual.symbol, 1)
    edit_rows(perpetual, "/v5/order/", lambda rows: [])
    report = perpetual.venue.look_up(
        perpetual.symbol, venue_order_id=forced["venue_order_id"], client_order_id=""
    )
    assert (report.forced, report.terms.side, report.executed) == (True, Side.SELL, 1)


@pytest.mark.parametrize(
    ("side", "fee", "asset"),
    [("Buy", "1", "BTC"), ("Sell", "1", "USDT"), ("Buy", "-1", "USDT"), ("Sell", "-1", "BTC")],
)
def test_a_spot_fee_that_names_no_coin_follows_the_documented_rule(spot, side, fee, asset):
    spot.place()
    told = {"side": side, "execFee": fee, "feeCurrency": ""}
    edit_rows(spot, "execution/list", lambda rows: [row | told for row in rows])
    assert [fill.fee_asset for fill in spot.venue.fills(*spot.span())] == [asset]


@pytest.mark.parametrize(
    ("told", "status", "reason"),
    [
        ({"orderStatus": "Filled", "rejectReason": "EC_OrigClOrdIDDoesNotExist"}, "filled", ""),
        ({"orderStatus": "Rejected", "rejectReason": "EC_Others"}, "expired", "EC_Others"),
        (
            {"cancelType": "CancelByUser", "rejectReason": "EC_BySelfMatch"},
            "expired",
            "EC_BySelfMatch",
        ),
        ({"cancelType": "CancelByReduceOnly"}, "expired", "CancelByReduceOnly"),
        ({"orderStatus": "Paused"}, "unknown", "Unknown status Paused"),
    ],
)
def test_how_a_partly_filled_order_ended(perpetual, told, status, reason):
    order = perpetual.rest(quantity=2)
    perpetual.control.fill(perpetual.key, order.venue_order_id, 1)
    told = {"orderStatus": "Cancelled"} | told
    edit_rows(perpetual, "order/realtime", lambda rows: [row | told for row in rows])
    report = perpetual.look_up(order)
    assert (report.status, report.reason) == (status, reason)


def test_two_records_under_one_id_are_both_kept(spot, clock):
    for amount in (5, 7):
        spot.control.deposit(spot.key, "USDT", amount)
        clock.shift(1)
    edit_rows(spot, "transaction-log", lambda rows: [row | {"id": "1_A"} for row in rows])
    assert [each.movements["USDT"] for each in spot.venue.activities(spot.span()[1])] == [5, 7]


def test_an_unreadable_trade_is_set_aside_and_the_rest_are_read(spot):
    spot.place(), spot.place()
    edit_rows(spot, "execution/list", lambda rows: rows and [rows[0] | {"execQty": "?"}, *rows[1:]])
    with setting_aside() as unreadable:
        assert len(spot.venue.fills(*spot.span())) == 1
    assert [each.raw["execQty"] for each in unreadable] == ["?"]
