"""The lists of Binance's wallet API."""

import time
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest

from tests.venues.conformance.test_money import changes
from venues.interface import Throttled, VenueError
from venues.simulator.dialect import json_reply
from venues.types import ActivityKind


@pytest.fixture
def desk(local_desk):
    return local_desk("binance-spot")


def answer(desk, path, body, status=200):
    desk.tamper(lambda sent, reply: json_reply(body, status) if path in sent.url else reply)


def movements(desk, **options):
    return [each.movements for each in desk.venue.activities(desk.opened_at, **options)]


def test_dust_and_earn_explain_all_that_they_move_and_lag_like_the_rest(desk, clock):
    desk.control.deposit(desk.key, "SOL", "0.0123", record=False)
    before = desk.venue.holdings().totals
    desk.control.lag(desk.key, 3, on="activities")
    desk.control.convert_dust(desk.key, ["SOL", "ETH"])
    desk.control.earn(desk.key, "BTC", 3)
    desk.control.earn(desk.key, "BTC", -1)
    assert movements(desk) == []
    clock.shift(3)
    found, explained = desk.venue.activities(desk.opened_at), Counter()
    for activity in found:
        explained.update(activity.movements)
    assert [each.kind for each in found] == [ActivityKind.CONVERSION] * 3
    assert changes(before, desk.venue.holdings().totals) == explained
    assert explained["LDBTC"] == 2


def test_earn_units_that_are_worth_more_than_a_coin_leave_no_loss(desk):
    desk.control.earn(desk.key, "USDT", 1000, units=900)
    gaps = {"USDT": Decimal(-1000), "LDUSDT": Decimal(900)}
    assert movements(desk, gaps=gaps) == [gaps]
    assert movements(desk, gaps=gaps | {"USDT": -1100}) == [{"USDT": -1000, "LDUSDT": 1000}]


def test_only_what_spot_paid_into_earn_leaves_it(desk):
    row = {"asset": "BTC", "amount": "3", "time": int(time.time() * 1000), "status": "SUCCESS"}
    rows = [
        {**row, "purchaseId": 1, "sourceAccount": "FUNDING"},
        {**row, "purchaseId": 2, "sourceAccount": "SPOTANDFUNDING", "amtFromSpot": "1"},
        {**row, "purchaseId": 3, "sourceAccount": "SPOT", "status": "FAILED"},
    ]
    answer(desk, "/subscriptionRecord", {"rows": rows, "total": 3})
    assert movements(desk) == [{"LDBTC": 3}, {"BTC": -1, "LDBTC": 3}, {"BTC": -1}]


def test_a_distribution_can_be_a_debit(desk):
    row = {"id": 1, "asset": "OLD", "amount": "5", "divTime": int(time.time() * 1000)}
    answer(desk, "assetDividend", {"rows": [{**row, "direction": -1}], "total": 1})
    assert movements(desk) == [{"OLD": -5}]


def test_an_earn_balance_is_priced_as_its_coin_and_a_real_coin_is_not(desk):
    for symbol, price in {"O/USDT": 7, "USDT/TRY": 40, "XMR/BTC": "0.002"}.items():
        desk.control.add_symbol(symbol, price)
    requests = desk.tamper(lambda request, reply: reply)
    prices = desk.venue.usd_prices(["LDBTC", "LDUSDT", "LDO", "TRY", "XMR"])
    assert prices == {"LDBTC": 50_000, "LDUSDT": 1, "TRY": Decimal("0.025"), "XMR": 100}
    assert len(requests) == 1
    desk.control.add_symbol("LDO/USDT", 2)
    assert desk.venue.usd_prices(["LDO", "LDLDO"]) == {"LDO": 2, "LDLDO": 2}


def test_long_lists_are_read_to_their_end(desk, clock):
    for count in range(520):
        desk.control.reward(desk.key, "BNB", "0.00000433")
        if count < 210:
            desk.control.move_wallet(desk.key, "USDT", -1)
        clock.shift(timedelta(minutes=1))
    clock.shift(timedelta(days=100))
    kinds = Counter(each.kind for each in desk.venue.activities(desk.opened_at))
    assert kinds == {ActivityKind.REWARD: 520, ActivityKind.TRANSFER: 210}


def test_a_list_that_the_key_may_not_read_is_named_and_hides_no_other(desk):
    desk.control.reward(desk.key, "BNB", 1)
    answer(desk, "asset/transfer", {"code": -1002, "msg": "You are not authorized."}, 401)
    assert movements(desk) == [{"BNB": 1}]
    [spot] = desk.venue.blind_spots()
    assert spot.startswith("Transfers between wallets cannot be read: You are not authorized.")


def test_a_failing_list_is_an_error_until_that_has_lasted(desk, clock):
    desk.control.reward(desk.key, "BNB", 1)
    send = desk.transport.send
    answer(desk, "dribblet", {}, 503)
    with pytest.raises(VenueError, match="503"):
        movements(desk)
    clock.shift(10)
    assert movements(desk) == [{"BNB": 1}]
    assert "Dust conversions" in desk.venue.blind_spots()[0]
    desk.transport.send = send
    movements(desk)
    assert desk.venue.blind_spots() == []


def test_the_lists_keep_to_their_own_limits_and_leave_trading_its_weight(desk, clock):
    before = desk.venue.budget_use()
    for _ in range(9):
        movements(desk)
    with pytest.raises(Throttled) as caught:
        movements(desk)
    assert caught.value.retry_after_seconds <= 1
    assert desk.venue.budget_use() == before
    clock.shift(1)
    assert movements(desk) == []


def test_the_lists_are_asked_side_by_side(open_desk):
    desk = open_desk("binance-spot")
    desk.fault("delay_reply", on="activities", times="always", seconds=0.5)
    started = time.monotonic()
    assert movements(desk) == []
    assert time.monotonic() - started < 3
    assert desk.control.status(desk.key)["requests"]["activities"] == 19
