from dataclasses import replace
from decimal import Decimal

import pytest

from venues import registry
from venues.interface import Unsupported, VenueError
from venues.types import ActivityKind, FeeRates, Leverage, Side


def connect(desk, redis, **changes):
    return registry.connect("okx", replace(desk.connection, **changes), redis, desk.transport)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"hedge_mode": True}, "choose One-way mode"),
        ({"account_level": 3}, "Multi-currency margin mode.*Choose Futures mode"),
        ({"account_level": 4}, "Portfolio margin mode.*Choose Futures mode"),
        ({"account_level": 1, "borrows": True}, "switch borrowing off"),
        ({"isolated": True}, "BTC-USDT-SWAP is on isolated margin"),
    ],
)
def test_a_mode_that_cannot_be_booked_is_refused_with_what_to_change(swap, settings, advice):
    swap.place(side=Side.SELL)
    swap.venue.check_mode()
    swap.control.configure(swap.key, **settings)
    for check in (swap.venue.check_account, swap.venue.check_mode):
        with pytest.raises(Unsupported, match=advice):
            check()
    assert swap.venue.holdings().totals["position:BTC/USDT:USDT"] == -1


def test_a_margin_position_is_refused(swap, rewrite):
    swap.place()
    borrowed = {"instType": "MARGIN", "instId": "BTC-USDT"}
    rewrite(swap, "positions", lambda rows: [{**row, **borrowed} for row in rows])
    with pytest.raises(Unsupported, match="has borrowed"):
        swap.venue.check_mode()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"can_withdraw": True}, "may withdraw"),
        ({"account_level": 1, "hedge_mode": True}, "Spot mode"),
    ],
)
def test_what_is_only_worth_knowing_is_a_warning(local_desk, settings, words):
    [warning] = local_desk("okx", **settings).venue.check_account()
    assert words in warning


def test_a_key_that_only_reads_can_watch_but_not_trade(local_desk, redis):
    desk = local_desk("okx", can_trade=False)
    assert connect(desk, redis, read_only=True).check_account() == []
    with pytest.raises(Unsupported, match="may not trade"):
        desk.venue.check_account()


def test_a_wrong_passphrase_is_named_and_not_shown(spot, redis):
    with pytest.raises(VenueError, match="PASSPHRASE incorrect") as caught:
        connect(spot, redis, passphrase="Not-The-One-1").check_account()
    assert "Not-The-One" not in str(caught.value)


def test_the_leverage_and_the_fees_are_the_accounts(local_desk):
    desk = local_desk("okx", perpetual=True, leverage=7, fee_rate="0.0005")
    assert desk.venue.leverage(desk.symbol) == Leverage(7, is_isolated=False)
    assert desk.venue.fee_rates(desk.symbol) == FeeRates(Decimal("0.0005"), Decimal("0.0005"))


def test_a_kind_that_we_do_not_trade_is_held_under_the_venues_name(swap, rewrite):
    swap.place()
    dated = {"instType": "FUTURES", "instId": "BTC-USDT-270326"}
    rewrite(swap, "positions", lambda rows: [{**row, **dated} for row in rows])
    assert swap.venue.holdings().totals["position:BTC-USDT-270326"] == 100
    assert swap.venue.funding(["BTC-USDT-270326"]) == {}


def test_an_announced_or_inverse_swap_is_not_listed_and_an_odd_row_does_no_harm(swap, rewrite):
    def with_others(rows):
        announced = {"instId": "NEW-USDT-SWAP", "state": "preopen", "tickSz": ""}
        inverse = {**rows[0], "instId": "BTC-USD-SWAP", "ctType": "inverse"}
        return [{"instId": ""}, announced, inverse, *rows]

    rewrite(swap, "instruments", with_others)
    assert swap.venue.listing(["NEWUSDT.P", "BTC-USD-SWAP", swap.symbol]).rules == [swap.rules]


def test_transfers_and_funding_are_found_behind_many_trades_in_a_few_requests(swap):
    swap.control.deposit(swap.key, "USDT", 5)
    swap.place()
    swap.control.pay_funding(swap.key, swap.symbol)
    for _ in range(300):
        swap.control.trade(swap.key, "ETH/USDT", "buy", "0.01")
    requests = swap.tamper(lambda request, reply: reply)
    found = swap.venue.activities(swap.span()[1])
    assert [each.kind for each in found] == [ActivityKind.TRANSFER, ActivityKind.FUNDING]
    assert len(requests) == 4


@pytest.mark.parametrize(
    ("kind", "subtype", "expected"),
    [
        ("12", "201", [ActivityKind.TRANSFER]),
        ("28", "236", [ActivityKind.CONVERSION]),
        ("999", "999", [ActivityKind.REWARD]),
        ("27", "318", []),
        ("16", "307", []),
        ("5", "106", []),
    ],
)
def test_a_bill_explains_a_change_unless_it_is_a_trade_or_a_loan(
    spot, rewrite, kind, subtype, expected
):
    spot.control.deposit(spot.key, "USDT", 5)
    rewrite(spot, "bills", lambda rows: [{**row, "type": kind, "subType": subtype} for row in rows])
    assert [each.kind for each in spot.venue.activities(spot.span()[1])] == expected


def test_funding_is_known_while_it_is_settled_and_afterwards(swap, clock):
    swap.place()
    due_at = swap.venue.now()
    swap.control.pay_funding(swap.key, swap.symbol, "0.0003", rate_lag=30)
    for _ in range(2):
        clock.shift(20)
        found = swap.venue.funding([swap.symbol])[swap.symbol]
        assert (found.rate, found.asset) == (Decimal("0.0003"), "USDT")
        assert abs(found.due_at - due_at).total_seconds() < 0.01


def test_many_accounts_at_one_address_take_turns_to_ask_the_time(spot, redis):
    times = [connect(spot, redis).now() for _ in range(12)]
    assert 0 < (times[-1] - times[0]).total_seconds() < 3


def test_the_locked_funds_are_those_of_the_spot_orders_on_both_sides(spot):
    spot.rest(), spot.control.fill(spot.key, spot.rest(quantity=2).venue_order_id, 1)
    spot.control.trade(spot.key, "ETH/USDT", "sell", 4, 3_100)
    spot.control.trade(spot.key, "ETH/USDT:USDT", "buy", 4, 2_900)
    assert spot.venue.holdings().locked == {"USDT": 98_000, "ETH": 4}
