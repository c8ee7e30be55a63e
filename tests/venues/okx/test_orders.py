import json
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from venues import registry
from venues.interface import Throttled
from venues.types import OrderType, Result, Side, Status, TimeInForce


def sent(desk, order):
    requests = desk.tamper(lambda request, reply: reply)
    assert desk.send(order).result is Result.ACCEPTED
    return json.loads(requests[-1].body), requests[-1].headers


def test_a_swap_is_sent_in_contracts_and_told_in_coins(swap):
    body, _ = sent(swap, swap.order(quantity="0.0123"))
    assert (body["sz"], body["tdMode"]) == ("1.23", "cross")
    assert [fill.quantity for fill in swap.venue.fills(*swap.span())] == [Decimal("0.0123")]
    assert (swap.rules.step, swap.rules.contract_size) == (Decimal("0.0001"), Decimal("0.01"))


@pytest.mark.parametrize("stop_price", [None, Decimal(51_000)])
def test_a_spot_purchase_is_for_cash_in_coins_and_has_no_brokers_tag(spot, stop_price):
    kind = OrderType.STOP if stop_price else OrderType.MARKET
    body, headers = sent(spot, spot.order(kind, quantity=2, stop_price=stop_price))
    assert (body["tdMode"], body["tgtCcy"], body["sz"]) == ("cash", "base_ccy", "2")
    assert "tag" not in body
    assert ("expTime" in headers) == body.get("banAmend", False) == (stop_price is None)


@pytest.mark.parametrize("level", [3, 4])
def test_a_spot_order_fails_rather_than_borrow_after_the_mode_has_changed(spot, level):
    spot.control.configure(spot.key, account_level=level)
    assert spot.send(spot.order()).result is Result.REJECTED


def test_a_late_request_dies_for_an_order_but_not_for_a_stop(spot, clock):
    for order in (spot.order(), spot.order(OrderType.STOP, stop_price=spot.away(1))):
        spot.fault("land_late", seconds=20)
        assert spot.send(order).result is Result.UNKNOWN
    clock.shift(21)
    assert [each["type"] for each in spot.ledger()["orders"]] == ["stop"]
    assert spot.capabilities.for_type(OrderType.MARKET).can_prove_absence
    assert not spot.capabilities.for_type(OrderType.STOP).may_resend


@pytest.mark.parametrize(
    ("status", "code", "own_code", "result", "flag"),
    [
        (200, "1", "51008", Result.REJECTED, None),
        (200, "1", "51008_1000", Result.REJECTED, None),
        (200, "0", "51000", Result.REJECTED, None),
        (200, "1", "54109", Result.REJECTED, None),
        (200, "1", "51280", Result.REJECTED, "would_trigger"),
        (200, "1", "51065", Result.DUPLICATE, None),
        (200, "1", "51030", Result.NOT_EXECUTED, None),
        (200, "1", "51149", Result.UNKNOWN, "backend_timeout"),
        (400, "50004", None, Result.UNKNOWN, "backend_timeout"),
        (200, "50001", None, Result.UNKNOWN, None),
        (500, "51008", None, Result.UNKNOWN, None),
        (200, "1", "59999", Result.UNKNOWN, "declined"),
    ],
)
def test_an_error_is_classed_by_the_orders_own_code(spot, status, code, own_code, result, flag):
    rows = [{"sCode": own_code, "sMsg": "Why"}] if own_code else []
    spot.fault("reply", status=status, body={"code": code, "msg": "Why", "data": rows})
    outcome = spot.send(spot.order())
    flags = [
        name for name in ("would_trigger", "backend_timeout", "declined") if getattr(outcome, name)
    ]
    assert (outcome.result, flags) == (result, [flag] if flag else [])
    assert outcome.reason.startswith("Why")


def test_an_envelope_that_only_says_failed_is_no_refusal(spot):
    spot.fault("reply_after", status=200, body={"code": "1", "msg": "Failed", "data": []})
    assert spot.send(spot.order()).result is Result.UNKNOWN


def test_a_limit_that_is_hit_stops_only_its_own_endpoint(spot):
    order = spot.rest()
    spot.fault("throttle", on="holdings")
    with pytest.raises(Throttled):
        spot.venue.holdings()
    refused_at = spot.venue.now()
    assert spot.venue.cancel(order).result is Result.ACCEPTED
    assert spot.venue.open_orders([spot.symbol]) == []
    assert spot.venue.now() == refused_at
    spot.venue.holdings()
    assert spot.venue.now() - refused_at >= timedelta(seconds=2)


def test_an_order_that_the_venue_ends_says_why(spot):
    spot.control.set_price(spot.symbol, spot.price, depth=1)
    limit = {"type": OrderType.LIMIT, "quantity": 2, "price": spot.price}
    ended = [
        spot.look_up(spot.place(**limit, **more))
        for more in ({"time_in_force": TimeInForce.IOC}, {"post_only": True})
    ]
    assert [(each.status, each.reason) for each in ended] == [
        (Status.EXPIRED, "The rest could not be filled at once"),
        (Status.REJECTED, "It is post-only, and would have traded at once"),
    ]


def test_a_reduce_only_order_is_told_as_the_venue_cut_it(swap):
    swap.place(quantity=1)
    report = swap.look_up(swap.place(side=Side.SELL, quantity=3, reduce_only=True))
    assert (report.status, report.terms.quantity, report.executed) == (Status.FILLED, 1, 1)


def test_a_purchase_by_hand_for_an_amount_of_cash_has_the_quantity_that_it_got(spot, rewrite):
    spot.control.trade(spot.key, spot.symbol, "buy", "0.002")
    for_cash = {"sz": "100", "tgtCcy": "quote_ccy"}
    rewrite(spot, "orders-history", lambda rows: [{**row, **for_cash} for row in rows])
    [report] = spot.venue.orders(*spot.span())
    assert report.terms.quantity == report.executed == Decimal("0.002")


@pytest.mark.parametrize(
    ("fields", "movements"),
    [
        ({"fee": "-50", "feeCcy": "USDT"}, {"BTC": 1, "USDT": -50_050}),
        ({"fee": "5", "feeCcy": "USDT"}, {"BTC": 1, "USDT": -49_995}),
        ({"fee": "", "tradeQuoteCcy": "USDC"}, {"BTC": 1, "USDC": -50_000}),
    ],
)
def test_a_fill_moves_the_assets_that_it_names(spot, rewrite, fields, movements):
    spot.place()
    rewrite(spot, "trade/fills", lambda rows: [{**row, **fields} for row in rows])
    assert [fill.movements for fill in spot.venue.fills(*spot.span())] == [movements]


@pytest.mark.parametrize("fields", [{"instType": "MARGIN"}, {"ordId": ""}, {"subType": "236"}])
def test_what_is_not_a_spot_orders_trade_is_no_fill(spot, rewrite, fields):
    spot.place()
    rewrite(spot, "trade/fills", lambda rows: [{**row, **fields} for row in rows])
    assert spot.venue.fills(*spot.span()) == []


def test_old_fills_come_from_the_archive_and_an_unfilled_order_is_forgotten(spot, clock):
    filled, unfilled = spot.place(), spot.rest()
    spot.venue.cancel(unfilled)
    clock.shift(timedelta(days=10))
    venue = spot.following(spot.symbol)
    assert len(venue.order_fills(spot.symbol, filled.venue_order_id)) == 1
    assert [r.venue_order_id for r in venue.orders(*spot.span())] == [filled.venue_order_id]
    assert spot.look_up(unfilled) is None


@pytest.mark.parametrize("demo", [False, True])
def test_a_key_works_only_in_its_own_environment(local_desk, redis, demo):
    desk = local_desk("okx", demo=demo)
    results = {}
    for testnet in (False, True):
        connection = replace(desk.connection, testnet=testnet)
        desk.venue = registry.connect("okx", connection, redis, desk.transport)
        results[testnet] = desk.send(desk.order()).result
    assert results == {demo: Result.ACCEPTED, not demo: Result.NOT_EXECUTED}
