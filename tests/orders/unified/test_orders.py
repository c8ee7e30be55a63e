"""Each market keeps its own rules, positions and exits."""

from decimal import Decimal

import pytest

from orders.errors import Invalid, OverLimit
from tests.orders.unified.conftest import PERPETUAL, SPOT
from tests.support.world import START


def test_one_signal_on_both_markets_is_two_decisions_in_any_spelling(desk):
    def decide(symbol):
        return desk.place("buy", "0.01", symbol=symbol, signal_time=START)

    spot, perpetual = decide(SPOT), decide(PERPETUAL)

    assert (spot.symbol, perpetual.symbol) == (SPOT, PERPETUAL)
    assert {decide(each).pk for each in ("BTCUSDT", "btc-usdt", "BYBIT:BTCUSDT")} == {spot.pk}
    assert {decide(each).pk for each in ("OKX:BTCUSDT.P", "BTC-USDT-SWAP")} == {perpetual.pk}


@pytest.mark.parametrize(
    ("followed", "others", "named"),
    [
        (PERPETUAL, [SPOT, "BTCUSDT", "BTC-USDT"], "a spot market"),
        (SPOT, [PERPETUAL, "BTCUSDT.P", "BTC-USDT-SWAP"], "a perpetual"),
    ],
)
def test_a_market_that_is_not_followed_is_never_swapped_for_the_other(
    open_account, followed, others, named
):
    desk = open_account(followed)
    for typed in others:
        with pytest.raises(Invalid, match=f"it names {named}, and this account follows {followed}"):
            desk.place("buy", "0.01", symbol=typed)


def test_only_the_perpetual_can_be_short(desk):
    with pytest.raises(Invalid, match="no short positions"):
        desk.aim("-0.5", symbol=SPOT)
    desk.aim("-0.5", symbol=PERPETUAL)
    desk.settle()
    assert desk.position(symbol=PERPETUAL) == Decimal("-0.5")


@pytest.mark.parametrize(("held", "other"), [(SPOT, PERPETUAL), (PERPETUAL, SPOT)])
def test_reduce_only_goes_by_the_position_on_its_own_market(desk, held, other):
    desk.filled("buy", "1", symbol=held)
    with pytest.raises(OverLimit, match="at most 0 "):
        desk.place("sell", "1", symbol=other, reduce_only=True)
    desk.filled("sell", "1", symbol=held, reduce_only=True)

    assert desk.venue_orders[-1]["reduce_only"] == (held == PERPETUAL)
    assert desk.venue_balances() == {"USDT": 100_000}


def test_each_bracket_follows_its_own_market(desk):
    desk.filled("buy", "1", stop_loss=49_000, take_profit=52_000)
    desk.filled("sell", "1", symbol=PERPETUAL, stop_loss=53_000, take_profit=48_000)
    desk.settle()
    exits_of_the_short = [("buy", 1, 48_000), ("buy", 1, 53_000)]
    # On spot without an OCO, the stop has the coins and the target is held.
    assert desk.resting() == [*exits_of_the_short, ("sell", 1, 49_000)]

    desk.move_to(52_000)
    desk.run_until(lambda: not desk.position(symbol=SPOT))
    desk.settle()
    assert (desk.position(symbol=PERPETUAL), desk.resting()) == (-1, exits_of_the_short)

    desk.move_to(53_000, PERPETUAL)
    desk.settle()
    assert (desk.resting(), desk.balances()) == ([], {"USDT": 99_000})
    assert desk.is_calm


@pytest.mark.parametrize(("lost", "other"), [(SPOT, PERPETUAL), (PERPETUAL, SPOT)])
def test_an_order_on_the_other_market_does_not_pass_for_a_lost_one(desk, lost, other):
    desk.working("buy", "0.5", "49000", symbol=other)
    desk.venue.fault("cut_before")
    order = desk.working("buy", "0.5", "49000", symbol=lost)

    assert order.attempts == 2
    assert [each["symbol"] for each in desk.venue_orders] == [other, lost]
    assert desk.is_calm


@pytest.mark.parametrize("symbol", [SPOT, PERPETUAL])
def test_an_order_that_rests_by_hand_is_found_on_a_silent_stream(desk, symbol):
    desk.venue.fault("mute")
    desk.venue.trade(symbol, "buy", "0.5", "49000")
    desk.run_until(lambda: desk.breaks, 5)

    assert [(each.cause, each.order.symbol) for each in desk.breaks] == [("foreign_order", symbol)]
