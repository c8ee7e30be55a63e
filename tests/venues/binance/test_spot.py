from dataclasses import replace
from decimal import Decimal

import pytest

from venues.interface import Throttled, Unsupported, VenueError
from venues.types import OrderType, Result, Status


@pytest.fixture
def desk(local_desk):
    return local_desk()


@pytest.mark.parametrize(
    ("status", "code", "message", "result"),
    [
        (400, -2010, "Duplicate order sent.", Result.DUPLICATE),
        (400, -2010, "Market is closed.", Result.REJECTED),
        (400, -1013, "Filter failure: NOTIONAL", Result.REJECTED),
        (400, -1021, "Timestamp for this request is outside", Result.NOT_EXECUTED),
        (401, -2015, "Invalid API-key", Result.NOT_EXECUTED),
        (400, -1000, "An unknown error", Result.UNKNOWN),
        (400, -1001, "Internal error", Result.UNKNOWN),
        (400, -1008, "Server is currently overloaded", Result.UNKNOWN),
        (400, -9999, "A code from the future", Result.UNKNOWN),
        (503, -2010, "Account has insufficient balance", Result.UNKNOWN),
    ],
)
def test_an_error_is_classed_by_status_code_and_message(desk, status, code, message, result):
    desk.fault("reply", status=status, body={"code": code, "msg": message})
    outcome = desk.send(desk.order())
    assert (outcome.result, outcome.backend_timeout) == (result, False)
    assert message in outcome.reason


def test_a_backend_timeout_may_execute_long_after_the_deadline(desk, clock):
    desk.fault("backend_timeout", seconds=20)
    assert desk.send(order := desk.order()).backend_timeout
    clock.shift(19)
    assert desk.look_up(order) is None
    clock.shift(1)
    assert desk.look_up(order).status is Status.FILLED


@pytest.mark.parametrize(("late_seconds", "orders"), [(4, 1), (6, 0)])
def test_a_late_request_lands_only_within_its_window(desk, clock, late_seconds, orders):
    desk.fault("land_late", seconds=late_seconds)
    assert desk.send(desk.order()).result is Result.UNKNOWN
    clock.shift(60)
    assert len(desk.ledger()["orders"]) == orders


@pytest.mark.parametrize(
    ("settings", "movements"),
    [
        ({}, {"BTC": Decimal("0.999"), "USDT": -50_000}),
        ({"fee_asset": "BNB"}, {"BTC": 1, "USDT": -50_000, "BNB": Decimal("-0.1")}),
    ],
)
def test_the_fee_comes_from_the_received_asset_or_a_third(local_desk, settings, movements):
    desk = local_desk(balances={"USDT": 60_000, "BNB": 1}, **settings)
    [fill] = desk.send(desk.order()).report.fills
    assert fill.movements == movements


def test_one_trade_id_may_cover_two_orders(desk):
    for order in (desk.rest(), desk.rest()):
        desk.control.fill(desk.key, order.venue_order_id, trade_id=7)
    assert [fill.trade_id for fill in desk.venue.fills(*desk.span())] == ["7", "7"]


def test_a_delisted_symbol_does_not_hide_the_others(desk):
    venue = desk.following("BTC/USDT", "ETH/USDT")
    desk.rest()
    desk.control.delist("ETH/USDT")
    assert list(venue.prices()) == ["BTC/USDT"]
    assert [rules.symbol for rules in venue.listing(["BTC/USDT", "ETH/USDT"]).rules] == ["BTC/USDT"]
    assert len(venue.open_orders(["BTC/USDT", "ETH/USDT"])) == 1


def test_a_host_without_the_optional_parts_still_serves(desk):
    venue = desk.following("BTC/USDT", "ETH/USDT")
    unread = {"code": -1104, "msg": "Not all sent parameters were read."}
    for operation in ("listing", "prices"):
        desk.control.fault("*", "reply", on=operation, status=400, body=unread)
    assert len(venue.listing(["BTC/USDT", "ETH/USDT"]).rules) == 2
    assert len(venue.prices()) == 2
    desk.control.fault("*", "reply", on="prices", status=500)
    assert len(venue.prices()) == 2
    desk.fault("reply", on=["activities", "other"], times="always", status=404)
    assert venue.activities(desk.opened_at) == []
    assert "Could not check" in venue.check_account()[0]


def test_a_withdrawal_counts_from_when_it_was_asked_for(desk):
    row = {"id": "a", "coin": "BTC", "amount": "1", "transactionFee": "0.1", "status": 4}
    desk.fault("reply", on="activities", status=200, body=[])
    body = [{**row, "applyTime": "2027-01-04 15:00:01"}]
    desk.fault("reply", on="activities", status=200, body=body)
    [activity] = desk.venue.activities(desk.opened_at)
    assert activity.movements == {"BTC": Decimal("-1.1")}


def test_transfers_of_the_funding_wallet_are_left_out(desk):
    desk.control.deposit(desk.key, "BTC", 1)
    desk.control.withdraw(desk.key, "BTC", 2)
    assert len(desk.venue.activities(desk.opened_at)) == 2
    wallets = b'"walletType":0', b'"walletType":1'
    desk.tamper(lambda request, reply: replace(reply, body=reply.body.replace(*wallets)))
    assert desk.venue.activities(desk.opened_at) == []


def test_a_keys_rights_are_checked(desk):
    desk.control.configure(desk.key, can_withdraw=True)
    assert "may withdraw" in desk.venue.check_account()[0]
    desk.control.configure(desk.key, can_trade=False)
    with pytest.raises(Unsupported, match="may not trade"):
        desk.venue.check_account()


def test_an_account_reply_without_balances_is_an_error(desk):
    desk.fault("omit", fields="balances")
    with pytest.raises(VenueError, match="balances"):
        desk.venue.holdings()


def test_an_unknown_status_is_reported_as_unknown(desk):
    order = desk.rest()
    row = {**desk.look_up(order).raw, "status": "FROZEN"}
    desk.fault("reply", on="look_up", status=200, body=row)
    report = desk.look_up(order)
    assert (report.status, report.reason) == (Status.UNKNOWN, "Unknown status FROZEN")


def test_the_budget_runs_out_before_the_venues_limit_on_unfilled_orders(desk, clock):
    for _ in range(50):
        desk.place(OrderType.LIMIT, quantity="0.001", price=desk.away(-2))
    assert desk.venue.reserve_orders(1) == 0
    clock.shift(10)
    assert desk.venue.reserve_orders(60) == 50


def test_reads_leave_budget_for_cancels(desk):
    order = desk.rest()
    with pytest.raises(Throttled, match="budget is spent"):
        for _ in range(300):
            desk.venue.holdings()
    assert desk.venue.cancel(order).result is Result.ACCEPTED


@pytest.mark.simulation
def test_a_ban_is_waited_out(desk, clock):
    order = desk.rest()
    desk.fault("ban", seconds=120)
    assert desk.venue.cancel(order).retry_after_seconds == 120
    clock.shift(100)
    assert desk.venue.cancel(order).result is Result.NOT_EXECUTED
    assert desk.venue.budget_use().blocked_for_seconds == 20
    assert desk.control.status(desk.key)["requests"]["cancel"] == 1
    clock.shift(20)
    assert desk.venue.cancel(order).result is Result.ACCEPTED


@pytest.mark.parametrize("status", [b"HALT", b"BREAK", b"CANCEL_ONLY"])
def test_any_other_status_is_not_trading(desk, status):
    desk.tamper(lambda sent, reply: replace(reply, body=reply.body.replace(b"TRADING", status)))
    assert desk.venue.listing([desk.symbol]).rules == [replace(desk.rules, trading=False)]
