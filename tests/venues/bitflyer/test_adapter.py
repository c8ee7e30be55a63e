from decimal import Decimal

import pytest

from venues.bitflyer.adapter import MOST_OPEN_ORDERS
from venues.interface import Unsupported, VenueError
from venues.types import Result, Status


@pytest.fixture
def desk(local_desk):
    return local_desk("bitflyer")


@pytest.mark.parametrize(
    ("status", "code", "message", "result"),
    [
        (400, -200, "Insufficient funds", Result.REJECTED),
        (400, -110, "The minimum order size is 0.001 BTC.", Result.REJECTED),
        (400, -208, "Order is not accepted. Please try again later.", Result.UNKNOWN),
        (401, -500, "Key not found", Result.NOT_EXECUTED),
        (429, -1, "Over API limit per period", Result.NOT_EXECUTED),
        (400, -1, "An unknown error", Result.UNKNOWN),
        (200, -200, "Insufficient funds", Result.REJECTED),
        (200, -2, "Under maintenance", Result.NOT_EXECUTED),
        (200, -208, "Order is not accepted. Please try again later.", Result.UNKNOWN),
        (500, -200, "Insufficient funds", Result.UNKNOWN),
    ],
)
def test_an_error_is_classed_by_status_code_and_message(desk, status, code, message, result):
    desk.fault("reply", status=status, body={"status": code, "error_message": message})
    outcome = desk.send(desk.order())
    assert outcome.result is result
    assert message in outcome.reason


def test_a_list_of_open_orders_that_may_be_cut_short_is_an_error(desk):
    for _ in range(MOST_OPEN_ORDERS):
        desk.control.trade(desk.key, desk.symbol, "buy", "0.001", price=desk.away(-2))
    with pytest.raises(VenueError, match="more open orders than one list can show"):
        desk.venue.open_orders([desk.symbol])


def test_a_key_that_may_withdraw_gets_a_warning_and_the_cfd_is_refused(desk):
    desk.control.configure(desk.key, can_withdraw=True)
    assert desk.venue.check_account() == ["This key may withdraw funds. Make one that may not."]
    with pytest.raises(Unsupported, match="Only spot"):
        desk.venue.listing(["FX_BTC_JPY"])


def test_a_cancel_that_is_answered_with_an_error_inside_a_success_was_not_accepted(desk):
    order, error = desk.rest(), {"status": -2, "error_message": "Under maintenance"}
    desk.fault("reply", on="cancel", status=200, body=error)
    assert desk.venue.cancel(order).result is Result.NOT_EXECUTED


@pytest.mark.parametrize("noisy", [0.09999999999999999, 0.10000000000000002])
def test_the_noise_of_a_float_changes_no_state_and_no_balance(desk, noisy):
    order = desk.place(quantity="0.1")
    row = {**desk.look_up(order).raw, "executed_size": noisy}
    desk.fault("reply", on="look_up", status=200, body=[row])
    report = desk.look_up(order)
    assert (report.status, report.executed) == (Status.FILLED, Decimal("0.1"))
    balance = {"currency_code": "ETH", "amount": noisy, "available": 0.1}
    desk.fault("reply", on="holdings", status=200, body=[balance])
    holdings = desk.venue.holdings()
    assert (holdings.totals, holdings.locked) == ({"ETH": Decimal("0.1")}, {})


def test_a_key_that_may_not_read_addresses_tells_no_identity(desk):
    desk.fault("reply", on="other", times=2, status=200, body=["/v1/me/getbalance"])
    assert desk.venue.identity() == ""
    assert "getaddresses" in desk.venue.check_account()[0]


def test_a_gap_in_any_currency_has_its_history_read(desk):
    desk.control.reward(desk.key, "XRP", 5)
    assert desk.venue.activities(desk.span()[1]) == []
    [activity] = desk.venue.activities(desk.span()[1], gaps={"XRP": 5})
    assert activity.movements == {"XRP": 5}
