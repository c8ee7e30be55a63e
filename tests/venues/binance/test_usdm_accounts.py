"""A leveraged account, through the order service and its reconciliation."""

from decimal import Decimal

import pytest

from madaiops.api import holdings
from orders.entry import kills
from orders.errors import Invalid
from tests.support.bots import MARKET
from tests.support.waiting import wait_until
from tests.support.world import OPERATOR
from venues.types import OrderType

BTC, POSITION = "BTC/USDT", "position:BTC/USDT"
STOP = {"type": OrderType.STOP, "stop_price": Decimal(49_000), "reduce_only": True}


@pytest.fixture(params=["stream up", pytest.param("stream muted", marks=pytest.mark.simulation)])
def long(request, make_world):
    """An account that is long 1 BTC at 50,000, on 5,000 USDT."""
    world = make_world("binance-usdm", balances={"USDT": 5025})
    if request.param == "stream muted":
        world.venue.fault("mute")
    world.filled("buy", 1)
    world.run(2)
    return world


def assert_agrees(world, pauses=()):
    world.run(15)  # Longer than any difference may take to settle.
    assert world.balances() == world.venue_balances()
    assert (world.status.pauses, world.breaks) == (list(pauses), [])


def test_a_position_is_reconciled_with_its_margin_and_liquidation_price(long):
    long.control.set_price(BTC, 51_000)
    long.filled("sell", "0.4", reduce_only=True)
    assert_agrees(long)
    assert long.position() == long.balances()[POSITION] == Decimal("0.6")
    details = long.status.sync.position_details[BTC]
    assert (details["mark_price"], details["margin"]) == ("51000", "1530")
    assert 41_000 < Decimal(details["liquidation_price"]) < 42_000


def test_the_api_gives_the_liquidation_price_only_to_those_whom_it_threatens(long):
    def shown():
        return {e.strategy: e.liquidation_price for e in holdings.positions(long.account, None)}

    assert 45_000 < shown()["trend"] < 45_300
    long.filled("sell", "0.4", strategy="hedge")
    assert not 45_000 < (shown()["trend"] or 0) < 45_300
    long.run(3)
    assert 41_000 < shown()["trend"] < 42_500 and shown()["hedge"] is None


def test_funding_is_an_explained_change(long):
    long.venue.pay_funding(BTC, "0.0001")
    assert_agrees(long)
    assert [each.summary for each in long.findings("explained")] == [
        "Funding fee of -5 USDT on BTC/USDT"
    ]


@pytest.mark.parametrize("how", ["liquidation", "deleveraging"])
def test_a_forced_close_is_booked_as_the_venues_order_and_pauses(long, how):
    if how == "liquidation":
        long.control.set_price(BTC, 45_200)
    else:
        long.venue.deleverage(BTC, 1)
    assert long.run_until(lambda: long.status.pauses) < 15
    long.run(15)
    forced = long.account.orders.get(origin="venue")
    assert (forced.state, forced.strategy, forced.fills.count()) == ("FILLED", "", 1)
    assert [each.cause for each in long.breaks] == ["liquidation"]
    assert long.balances() == long.venue_balances()
    assert POSITION not in long.balances()


@pytest.mark.parametrize("fault", [None, "lose_reply", "cut_before"])
def test_a_stop_is_one_order_from_sending_to_its_fill(long, fault):
    if fault:
        long.venue.fault(fault)
    stop = long.working("sell", 1, **STOP)
    long.control.set_price(BTC, 48_900, depth="0.6")
    assert_agrees(long)
    assert (stop.state, stop.fills.count(), long.position()) == ("FILLED", 2, 0)
    assert long.account.orders.count() == len(long.venue_orders) == 2


def test_a_stop_that_fills_while_its_reply_is_lost_is_not_sent_again(long):
    long.venue.fault("cut_after")
    long.venue.lag(5)
    stop = long.place("sell", 1, **STOP)
    long.run_until(lambda: len(long.venue_orders) == 2)
    long.control.set_price(BTC, 48_900)
    assert_agrees(long)
    assert (stop.state, len(long.venue_orders)) == ("FILLED", 2)


@pytest.mark.parametrize("triggered", [False, True])
def test_cancel_all_reaches_a_stop_on_either_endpoint(long, triggered):
    stop = long.working("sell", 1, 49_000, **STOP | {"type": OrderType.STOP_LIMIT})
    if triggered:
        long.control.set_price(BTC, 48_900)
    kills.kill(long.account, OPERATOR, "Going flat")
    (its_pause,) = long.status.pauses
    assert_agrees(long, [its_pause])
    assert (stop.state, long.venue.status()["open_orders"]) == ("CANCELED", 0)


def test_a_stop_cancelled_by_hand_is_noticed(long):
    stop = long.working("sell", 1, **STOP)
    long.venue.cancel(stop.client_order_id)
    assert long.run_until(lambda: stop.state == "CANCELED") < 5


def test_a_stop_placed_by_hand_is_a_foreign_order(long):
    long.venue.trade(BTC, "sell", 1, stop_price=49_000)
    assert long.run_until(lambda: long.status.pauses) < 5
    long.control.set_price(BTC, 48_900)
    long.run(15)
    assert {each.cause for each in long.breaks} == {"foreign_order"}
    assert long.balances() == long.venue_balances()


def test_a_stop_for_the_whole_position_has_no_quantity_and_stays_open(long):
    row = {
        **{"algoId": 7, "clientAlgoId": "web_1", "algoStatus": "NEW", "actualOrderId": ""},
        **{"symbol": "BTCUSDT", "side": "SELL", "orderType": "STOP_MARKET", "quantity": "0"},
        **{"price": "0", "triggerPrice": "45000", "timeInForce": "GTE_GTC", "reduceOnly": False},
        "closePosition": True,
        **dict.fromkeys(("createTime", "updateTime"), long.simulator.clock.now_ms()),
    }
    long.venue.fault("reply", on="open_orders", status=200, body=[row])
    long.run_until(lambda: long.status.pauses)
    adopted = long.account.orders.get(origin="foreign")
    assert (adopted.state, adopted.reduce_only) == ("WORKING", True)


def test_a_reply_without_positions_is_could_not_check_and_not_flat(long):
    long.venue.fault("omit", fields="positions", times="always")
    long.run(40)
    assert long.account.passes.latest("pk").result == "could_not_check"
    assert (long.status.feed, long.breaks) == ("stale", [])
    assert long.account.balances.get(asset=POSITION).theirs == 1


def test_a_fill_is_booked_after_the_listen_key_has_expired_in_silence(make_world):
    world = make_world("binance-usdm")
    order = world.working("buy", 1, 49_000)
    deaf = world.line
    world.venue.expire_listen_key()
    world.venue.fill(order.client_order_id)
    assert_agrees(world)
    assert order.state == "FILLED"
    assert world.line is not deaf


def test_an_account_in_hedge_mode_is_refused(make_world):
    with pytest.raises(Invalid, match=r"hedge mode.*choose One-way Mode"):
        make_world("binance-usdm", hedge_mode=True)


@pytest.mark.production
def test_the_running_service_trades_a_leveraged_account(new_bot, simulator_for):
    bot = new_bot(simulator=simulator_for("binance-usdm")).wait_until_live()
    bot.wait_for(bot.place(**MARKET, quantity="0.03"), "FILLED", average_price="50000")
    protection = {"side": "sell", "type": "stop", "price": None, "reduce_only": True}
    first, second = (bot.working(**protection, stop_price="45000") for _ in range(2))
    bot.fill(first)
    bot.wait_for(first, "FILLED", average_price="50000")
    bot.venue.liquidate(bot.key, BTC)
    bot.wait_for(second, "EXPIRED")
    wait_until(lambda: bot.alerts("liquidation"), "the alert")
    assert bot.status()["trading"] == "paused"


@pytest.mark.parametrize(("muted", "fee_rate"), [(False, "0.0005"), (True, "0.0005"), (False, "0")])
def test_a_result_in_credits_is_booked_in_credits(make_world, muted, fee_rate):
    world = make_world("binance-usdm", settles_in="BNFCR", fee_rate=fee_rate)
    if muted:
        world.venue.fault("mute")
    order = world.working("buy", 1, 49_000)
    world.venue.fill(order.client_order_id)
    world.run_until(lambda: order.state == "FILLED")
    world.control.set_price(BTC, 51_000)
    world.filled("sell", 1)
    assert_agrees(world)
    assert world.balances()["BNFCR"] == 2000 - 100_000 * Decimal(fee_rate)
