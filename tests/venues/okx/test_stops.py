"""A stop and the orders that it makes are told as one order."""

from decimal import Decimal

import pytest

from venues.interface import VenueError
from venues.okx import order_parsing as parse
from venues.types import InstrumentSpec, OrderType, Side, Status

BITCOIN = InstrumentSpec("BTC/USDT", "BTC-USDT", "BTC", "USDT")


def stop_row(**fields):
    levels = {"slTriggerPx": "40000", "slOrdPx": "-1", "side": "sell", "sz": "3"}
    return {
        "algoId": "7",
        "ordType": "conditional",
        "state": "live",
        "cTime": "5",
        **levels,
        **fields,
    }


def made(order_id, size, filled, state):
    row = {"ordId": order_id, "clOrdId": "", "ordType": "market", "side": "sell", "state": state}
    return parse.order(
        BITCOIN, {**row, "sz": size, "accFillSz": filled, "cTime": "6", "uTime": "7"}
    )


def test_a_stop_by_hand_keeps_its_id_for_an_adapter_that_never_saw_it_wait(spot):
    stop = spot.control.trade(spot.key, spot.symbol, "sell", 1, stop_price=spot.away(-1))
    spot.control.set_price(spot.symbol, spot.away(-2))
    [fill] = spot.following(spot.symbol).fills(*spot.span())
    [report] = spot.following(spot.symbol).orders(*spot.span())
    assert fill.venue_order_id == report.venue_order_id == stop["venue_order_id"]
    assert (report.status, report.terms.stop_price) == (Status.FILLED, spot.away(-1))


def test_a_stop_locks_nothing_and_fails_if_its_coins_are_gone(spot):
    stop = spot.place(OrderType.STOP, Side.SELL, quantity=8, stop_price=spot.away(-1))
    spot.place(side=Side.SELL, quantity=5)
    spot.control.set_price(spot.symbol, spot.away(-2))
    report = spot.look_up(stop)
    assert (report.status, report.reason) == (Status.EXPIRED, "Its order failed, with code 51008")
    assert report in spot.venue.orders(*spot.span())
    assert spot.venue.order_fills(spot.symbol, stop.venue_order_id) == []


def test_a_stops_order_is_never_passed_off_as_foreign_while_its_stop_does_not_show(spot):
    spot.place(OrderType.STOP, stop_price=spot.away(1))
    spot.control.set_price(spot.symbol, spot.away(2))
    spot.fault("deny_order", on="look_up", times="always")
    with pytest.raises(VenueError, match="does not show yet"):
        spot.venue.orders(*spot.span())


@pytest.mark.parametrize(
    ("state", "orders", "expected"),
    [
        ("partially_effective", [("1", "2", "2", "filled")], (Status.OPEN, 3, 2)),
        ("effective", [("1", "2", "2", "filled"), ("2", "1", "0", "live")], (Status.OPEN, 3, 2)),
        (
            "effective",
            [("1", "2", "2", "filled"), ("2", "1", "1", "filled")],
            (Status.FILLED, 3, 3),
        ),
        ("effective", [("1", "2", "2", "filled")], (Status.FILLED, 2, 2)),
        ("live", [("1", "3", "3", "filled")], (Status.FILLED, 3, 3)),
    ],
)
def test_a_stop_that_is_split_or_cut_is_the_sum_of_its_orders(state, orders, expected):
    whole = parse.under(parse.stop(BITCOIN, stop_row(state=state)), [made(*o) for o in orders])
    assert (whole.status, whole.terms.quantity, whole.executed) == expected


@pytest.mark.parametrize(
    ("fields", "quantity"),
    [
        ({"sz": "", "closeFraction": "1"}, 0),
        ({"side": "buy", "sz": "100", "tgtCcy": "quote_ccy"}, Decimal("0.0025")),
        ({"side": "buy", "sz": "100", "tgtCcy": ""}, Decimal("0.0025")),
    ],
)
def test_a_stop_without_a_quantity_in_coins_ends_as_it_triggers(fields, quantity):
    stop = parse.stop(BITCOIN, stop_row(state="effective", ordIdList=["9"], **fields))
    assert not stop.goes_on
    assert (stop.report.status, stop.report.terms.quantity) == (Status.EXPIRED, quantity)
