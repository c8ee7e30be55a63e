"""Rows that the simulator does not make."""

import json
from decimal import Decimal

import pytest

from venues.kraken import ledger, parsing
from venues.payload import Malformed
from venues.types import ActivityKind, InstrumentSpec, OrderType, Status
from venues.unreadable import setting_aside

RULES = InstrumentSpec("BTC/USD", "XBTUSD", "BTC", "USD")


def order_row(ordertype="limit", price="100", price2="0", leverage="none", **more):
    described = {"pair": "XBTUSD", "type": "buy", "ordertype": ordertype, "leverage": leverage}
    row = {"descr": described | {"price": price, "price2": price2}, "status": "open", "opentm": 9}
    return row | {"vol": "2", "vol_exec": "0", "stopprice": "0", "oflags": "fciq", **more}


def read(row):
    return parsing.order(RULES, {"id": "O1", **row})


def event(**row):
    row = {"order_id": "O1", "order_status": "new", "timestamp": "2027-01-04T15:00:00Z", **row}
    return json.dumps({"channel": "executions", "type": "update", "data": [row]})


def opening(**more):
    terms = {"symbol": "BTC/USD", "side": "buy", "order_type": "limit", "order_qty": 2}
    return event(**{"exec_type": "pending_new", **terms, "limit_price": 100, **more})


@pytest.mark.parametrize(
    ("row", "terms"),
    [
        (order_row("iceberg"), (OrderType.LIMIT, 100, None)),
        (order_row("take-profit-limit", price2="99"), (OrderType.STOP_LIMIT, 99, 100)),
        # Once it has triggered, `stopprice` is where the market was.
        (order_row("stop-loss", stopprice="101"), (OrderType.STOP, None, 100)),
        (order_row("stop-loss", price="0", stopprice="101"), (OrderType.STOP, None, 101)),
        (order_row("trailing-stop", "+5%", stopprice="105"), (OrderType.STOP, None, 105)),
        (order_row("trailing-stop-limit", "+5", "-1", stopprice="7"), (OrderType.STOP, None, 7)),
    ],
)
def test_an_owners_order_has_every_price_that_its_type_needs(row, terms):
    found = read(row).terms
    assert (found.type, found.price, found.stop_price) == terms


def test_closed_means_filled_only_if_all_has_filled():
    short = order_row("market", status="closed", vol_exec="1.5")
    assert read(short).status is Status.EXPIRED
    for_money = read(short | {"vol": "150", "oflags": "fciq,viqc"})
    assert (for_money.status, for_money.terms.quantity) == (Status.FILLED, Decimal("1.5"))


def test_a_new_status_is_unknown_and_named():
    report = read(order_row(status="parked"))
    assert (report.status, report.reason) == (Status.UNKNOWN, "Kraken calls it parked")


def test_an_unreadable_row_is_set_aside_and_one_on_margin_left_out(desk):
    rows = {"O1": order_row(vol="?"), "O2": order_row(), "O3": order_row(leverage="5:1"), "O4": 7}
    body = {"error": [], "result": {"open": rows}}
    desk.fault("reply", on="open_orders", status=200, body=body, times=2)
    with pytest.raises(Malformed):
        desk.venue.open_orders([desk.symbol])
    with setting_aside() as kept:
        assert [each.venue_order_id for each in desk.venue.open_orders([desk.symbol])] == ["O2"]
    assert [each.raw["id"] for each in kept] == ["O1", "O4"]


@pytest.mark.parametrize(
    ("kind", "subtype", "asset", "amount", "fee", "expected"),
    [
        ("withdrawal", "", "XXBT", "-2", "1", (ActivityKind.TRANSFER, {"BTC": -3})),
        ("earn", "reward", "XBT.F", "4", "1", (ActivityKind.REWARD, {"BTC": 3})),
        ("earn", "autoallocation", "ZUSD", "-5", "0", (ActivityKind.CONVERSION, {"USD": -5})),
        ("transfer", "stakingfromspot", "DOT.S", "5", "0", (ActivityKind.CONVERSION, {"DOT.S": 5})),
        ("spend", "dustsweeping", "XTZ", "-5", "0", (ActivityKind.CONVERSION, {"XTZ": -5})),
        ("rollover", "", "ZEUR", "0", "2", (ActivityKind.FEE, {"EUR": -2})),
        ("brandnew", "", "ZRX", "5", "0", (ActivityKind.CONVERSION, {"ZRX": 5})),
    ],
)
def test_a_ledger_entry_moves_its_amount_less_its_fee(kind, subtype, asset, amount, fee, expected):
    row = {"id": "L1", "refid": "F1", "time": 9, "type": kind, "subtype": subtype, "asset": asset}
    [activity] = ledger.activities([row | {"amount": amount, "fee": fee}], [RULES])
    assert (activity.kind, activity.movements) == expected


def test_an_amend_by_hand_changes_the_terms_that_later_messages_get(desk):
    desk.venue.parse_event(opening())
    desk.venue.parse_event(event(exec_type="amended", order_qty=3, limit_price=101))
    [report] = desk.venue.parse_event(event(exec_type="canceled", order_status="canceled"))
    assert (report.terms.quantity, report.terms.price, report.status) == (3, 101, Status.CANCELED)


@pytest.mark.parametrize(
    "message",
    [
        event(exec_type="new"),
        opening(order_qty=0, cash_order_qty=50),
        opening(margin=True),
        opening(order_type="trailing-stop", triggers={"price": 5, "price_type": "pct"}),
        '{"channel": "heartbeat"}',
        '{"method": "pong"}',
    ],
)
def test_a_message_without_whole_terms_reports_nothing(desk, message):
    assert desk.venue.parse_event(message) == []
