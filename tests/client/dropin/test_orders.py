import ccxt
import pytest
from ccxt.base.types import Position
from madaiops_client.ccxt import binanceus

from tests.support.waiting import wait_until

BTC, PERPETUAL, ETH = "BTC/USDT", "BTC/USDT:USDT", "ETH/USDT:USDT"
slow = pytest.mark.production


def ids(orders):
    return [each["id"] for each in orders]


def test_an_order_is_placed_edited_and_cancelled_under_one_id(spot):
    exchange = spot.exchange()
    order = exchange.createLimitBuyOrder(BTC, 0.020009, 49_000.004, {"clientOrderId": "grid:1"})
    assert (order["status"], order["amount"], order["price"]) == ("open", 0.02, 49_000)
    assert order.keys() >= exchange.safe_order({}).keys()
    spot.bot.fill(order["info"], "0.005")
    edited = exchange.edit_order(order["id"], BTC, "limit", "buy", 0.03, 48_000)
    assert (edited["id"], edited["clientOrderId"]) == (order["id"], "grid:1")
    assert (edited["amount"], edited["filled"], edited["remaining"]) == (0.03, 0.005, 0.025)
    assert [each["quantity"] for each in spot.at_venue("open")] == ["0.025"]
    assert ids(exchange.fetch_open_orders(BTC)) == ids(exchange.fetch_orders()) == [order["id"]]
    assert exchange.fetch_balance()["USDT"]["used"] == 1200
    ended = exchange.cancel_order_with_client_order_id("grid:1")
    assert (ended["status"], ended["average"], ended["cost"]) == ("canceled", 49_000, 245)
    assert ids(exchange.fetch_canceled_orders(BTC)) == [order["id"]]
    assert exchange.fetch_open_orders() == exchange.fetch_closed_orders() == []


def test_a_market_order_returns_filled_and_its_name_makes_no_second(spot):
    exchange, named = spot.exchange(), {"clientOrderId": "signal-7"}
    order = exchange.create_order(BTC, "market", "buy", 0.5, None, named)
    assert (order["status"], order["filled"], order["average"]) == ("closed", 0.5, 50_000)
    assert order["fee"] == {"currency": "BTC", "cost": 0.0005}
    assert exchange.fetch_balance()["total"]["BTC"] == 10.4995
    (trade,) = exchange.fetch_my_trades(BTC, order["timestamp"] - 5000)
    assert (trade["order"], trade["amount"], trade["fee"]) == (order["id"], 0.5, order["fee"])
    assert exchange.fetch_order_trades(order["id"], BTC) == [trade]
    assert exchange.create_order(BTC, "market", "buy", 0.5, None, named)["id"] == order["id"]
    with pytest.raises(ccxt.DuplicateOrderId):
        exchange.create_order(BTC, "market", "buy", 0.4, None, named)
    with pytest.raises(ccxt.OrderNotFound, match="has filled"):
        exchange.cancel_order(order["id"], BTC)
    assert len(spot.at_venue()) == 1


@slow
def test_refusals_are_ccxts_exceptions(spot):
    exchange = spot.exchange()
    for error, *order in [
        (ccxt.InsufficientFunds, BTC, "market", "sell", 11),
        (ccxt.OrderImmediatelyFillable, BTC, "limit", "buy", 1, 50_001, {"postOnly": True}),
        (ccxt.InvalidOrder, BTC, "limit", "buy", 1, 60_000),
        (ccxt.InvalidOrder, BTC, "market", "buy", float("nan")),
        (ccxt.InvalidOrder, BTC, "market", "sell", 1, None, {"reduceOnly": True}),
        (ccxt.BadSymbol, "SOL/USDT", "market", "buy", 1),
        (ccxt.ArgumentsRequired, BTC, "limit", "buy", 1),
        (ccxt.ArgumentsRequired, BTC, "stop_market", "sell", 1),
        (ccxt.NotSupported, BTC, "market", "buy", 1, None, {"test": True}),
        (ccxt.NotSupported, BTC, "market", "buy", 1, None, {"marginMode": "cross"}),
        (ccxt.NotSupported, BTC, "market", "sell", 1, None, {"trailingPercent": 2}),
    ]:
        with pytest.raises(error):
            exchange.create_order(*order)
    for unknown in ("123456789", "9" * 30, "a-venue-id"):
        with pytest.raises(ccxt.OrderNotFound):
            exchange.fetch_order(unknown, BTC)
    assert exchange.fetch_open_orders("SOL/USDT") == exchange.fetch_my_trades("SOL/USDT") == []
    with pytest.raises(ccxt.AuthenticationError):
        spot.exchange(token="not-a-token").fetch_balance()
    spot.bot.shell.cli("kill", spot.bot.account)
    with pytest.raises(ccxt.OperationRejected, match="paused"):
        exchange.create_order(BTC, "market", "buy", 1)
    assert spot.at_venue() == []


@slow
def test_an_order_goes_only_where_the_bot_believes(spot, futures):
    with pytest.raises(ccxt.NotSupported, match="is at binance-spot"):
        spot.exchange(binanceus).create_order(BTC, "market", "buy", 1)
    practising = spot.exchange()
    practising.load_markets()
    practising.isSandboxModeEnabled = True  # As `set_sandbox_mode`, which also moves its urls.
    with pytest.raises(ccxt.PermissionDenied, match="real money"):
        practising.create_order(BTC, "market", "buy", 1)
    on_spot = futures.exchange()
    on_spot.set_markets(practising.markets)
    with pytest.raises(ccxt.BadSymbol, match="spot market"):
        on_spot.create_order(BTC, "market", "buy", 1)
    assert spot.at_venue() == futures.at_venue() == []


@slow
def test_cost_batches_and_orders_that_cannot_rest(spot):
    exchange = spot.exchange()
    assert exchange.create_market_buy_order_with_cost(BTC, 1000)["filled"] == 0.02
    missed = exchange.create_order(BTC, "limit", "buy", 0.01, 49_000, {"timeInForce": "IOC"})
    assert (missed["status"], missed["filled"]) == ("expired", 0)
    buy = {"symbol": BTC, "type": "limit", "side": "buy", "amount": 0.01}
    batch = exchange.create_orders([{**buy, "price": each} for each in (48_000, 70_000, 47_000)])
    assert [each["status"] for each in batch] == ["open", "rejected", "open"]
    assert ids(exchange.fetch_orders(BTC, limit=1)) == [batch[2]["id"]]
    assert ids(exchange.fetch_orders(BTC, missed["timestamp"], 2)) == ids([missed, batch[0]])
    ended = exchange.cancel_orders([batch[0]["id"], batch[2]["id"]], BTC)
    assert [each["status"] for each in ended] == ["canceled"] * 2 and not spot.at_venue("open")


@slow
def test_two_bots_share_an_account(spot):
    trend, grid, named = spot.exchange(), spot.exchange(strategy="grid"), {"clientOrderId": "1"}
    grid.create_order(BTC, "market", "buy", 2, None, named)
    theirs = grid.create_order(BTC, "limit", "sell", 1, 51_000)
    own = trend.create_order(BTC, "limit", "sell", 0.5, 52_000, named)
    assert trend.fetch_balance()["BTC"] == {"free": 9.5, "used": 0.5, "total": 10}
    assert grid.fetch_balance()["BTC"] == {"free": 10.498, "used": 1.5, "total": 11.998}
    narrow = spot.bot.shell.cli(
        "token", "add", "narrow", "--account", spot.bot.account, "--strategy", "trend"
    )
    alone = spot.exchange(token=narrow.stdout.strip())
    assert alone.fetch_balance()["BTC"] == trend.fetch_balance()["BTC"]
    assert ids(trend.fetch_orders()) == [own["id"]] and trend.fetch_my_trades() == []
    for call in (trend.fetch_order, trend.cancel_order):
        with pytest.raises(ccxt.OrderNotFound):
            call(theirs["id"])
    assert ids(trend.cancel_all_orders()) == [own["id"]]
    assert [each["price"] for each in spot.at_venue("open")] == ["51000"]


@slow
def test_a_bracket_rests_and_its_stop_moves(spot):
    exchange = spot.exchange()
    entry = exchange.create_order_with_take_profit_and_stop_loss(
        BTC, "market", "buy", 1, None, 55_000, 45_000
    )
    assert (entry["takeProfitPrice"], entry["stopLossPrice"]) == (55_000, 45_000)

    def levels():
        return sorted(each["stop_price"] or each["price"] for each in spot.at_venue("open"))

    wait_until(lambda: levels() == ["45000", "55000"], "both exits")
    assert exchange.fetch_balance()["used"]["BTC"] == 0.999
    (stop,) = [each for each in exchange.fetch_open_orders(BTC) if each["triggerPrice"]]
    moved = exchange.edit_order(
        stop["id"], BTC, "market", "sell", 0.999, None, {"stopPrice": 46_000}
    )
    wait_until(lambda: levels() == ["46000", "55000"], "the stop to move")
    now = exchange.fetch_order(moved["id"])
    assert (now["status"], now["triggerPrice"]) == ("open", 46_000)
    other = exchange.create_order_with_take_profit_and_stop_loss(
        "ETH/USDT", "market", "buy", 1, stopLoss=2900
    )
    assert other["takeProfitPrice"] is None


@slow
def test_a_short_has_its_own_position_and_a_stop_that_follows_it(futures):
    futures.bot.venue.configure(futures.bot.key, leverage=5)
    exchange = futures.exchange()
    futures.exchange(strategy="grid").create_order("ETH/USDT:USDT", "market", "buy", 1)
    exchange.create_order(PERPETUAL, "market", "sell", 1)
    (position,) = exchange.fetch_positions()
    assert (position["symbol"], position["side"], position["contracts"]) == (PERPETUAL, "short", 1)
    assert (position["entryPrice"], position["initialMargin"]) == (50_000, 10_000)
    assert position.keys() <= Position.__annotations__.keys()
    assert exchange.fetch_balance()["used"]["USDT"] == 10_600
    futures.bot.venue.pay_funding(futures.bot.key, BTC, "0.0001")
    (paid,) = wait_until(lambda: exchange.fetch_funding_history(PERPETUAL), "the funding", 120)
    assert (paid["symbol"], paid["code"], paid["amount"]) == (PERPETUAL, "USDT", 5)
    stop = exchange.create_order(PERPETUAL, "market", "buy", 1, None, {"stopLossPrice": 52_000})
    target = exchange.create_take_profit_order(PERPETUAL, "market", "buy", 1, None, 48_000)
    assert stop["reduceOnly"] and (target["reduceOnly"], target["price"]) == (True, 48_000)
    assert ids(exchange.fetch_open_orders(params={"trigger": True})) == ids([stop, target])
    exchange.create_order(PERPETUAL, "market", "buy", 0.4, None, {"reduceOnly": True})

    def is_cut():
        now = exchange.fetch_order(stop["id"], PERPETUAL, {"stop": True})
        assert (now["id"], now["status"]) == (stop["id"], "open")
        return now["amount"] == 0.6

    wait_until(is_cut, "the stop to be cut")
    exchange.cancel_order(target["id"], PERPETUAL, {"trigger": True})
    wait_until(lambda: [e["stop_price"] for e in futures.at_venue("open")] == ["52000"], "the stop")
    too_large = exchange.create_reduce_only_order(PERPETUAL, "market", "buy", 1)
    assert too_large["filled"] == 0.6
    assert exchange.fetch_positions() == [] and not exchange.fetch_position(PERPETUAL)["contracts"]


@slow
def test_close_position_takes_what_is_held_once(futures):
    exchange, closing = futures.exchange(), {"closePosition": True, "clientOrderId": "out"}
    exchange.create_order(PERPETUAL, "market", "buy", 0.3)
    first, again = (
        exchange.create_order(PERPETUAL, "market", "sell", None, None, closing) for _ in range(2)
    )
    assert (first["filled"], again["id"], exchange.fetch_positions()) == (0.3, first["id"], [])


@slow
def test_a_close_position_stop_closes_what_was_added_after_it(futures):
    exchange, closing = futures.exchange(), {"closePosition": True, "stopPrice": 2900}
    futures.exchange(strategy="grid").create_order(ETH, "market", "buy", 5)
    exchange.create_order(ETH, "market", "buy", 1)
    stop = exchange.create_order(ETH, "STOP_MARKET", "sell", None, None, closing)
    exchange.create_order(ETH, "market", "buy", 2)
    wait_until(lambda: [e["quantity"] for e in futures.at_venue("open")] == ["3"], "it to grow")
    futures.bot.venue.fill(futures.bot.key, futures.at_venue("open")[0]["venue_order_id"])
    wait_until(lambda: exchange.fetch_order(stop["id"])["status"] == "closed", "it to fill")
    assert (exchange.fetch_order(stop["id"])["filled"], exchange.fetch_positions()) == (3, [])


@slow
def test_on_usdm_a_take_profit_is_a_trigger_order_as_in_ccxt(futures):
    exchange, trigger = futures.exchange(), {"trigger": True}
    exchange.create_order(PERPETUAL, "market", "buy", 1)
    plain = exchange.create_order(PERPETUAL, "limit", "sell", 1, 54_000, {"reduceOnly": True})
    target = exchange.create_take_profit_order(PERPETUAL, "market", "sell", 1, None, 52_000)
    stop = exchange.create_stop_loss_order(PERPETUAL, "market", "sell", 1, None, 49_000)
    moved = {"takeProfitPrice": 53_000}
    edited = exchange.edit_order(target["id"], PERPETUAL, "market", "sell", 1, None, moved)
    assert (target["triggerPrice"], edited["triggerPrice"]) == (52_000, 53_000)
    restarted = futures.exchange()
    assert ids(restarted.fetch_open_orders(PERPETUAL)) == [plain["id"]]
    assert ids(restarted.cancel_all_orders(PERPETUAL)) == [plain["id"]]
    assert ids(restarted.cancel_all_orders(PERPETUAL, trigger)) == ids([target, stop])
    assert futures.at_venue("open") == []


@slow
def test_a_stop_is_trailed_by_place_then_cancel_beside_another_holder(futures):
    exchange = futures.exchange(wait_seconds=600)  # A stop that stands by must not be waited for.
    for each in (exchange, futures.exchange(strategy="grid")):
        each.create_order(PERPETUAL, "market", "buy", 1)
    old = exchange.create_stop_loss_order(PERPETUAL, "market", "sell", 1, None, 49_000)
    for level in (49_500, 49_200):
        new = exchange.create_stop_loss_order(PERPETUAL, "market", "sell", 1, None, level)
        assert exchange.cancel_order(old["id"], PERPETUAL, {"stop": True})["status"] == "canceled"
        assert (old := new)["status"] == "open"
    wait_until(lambda: [e["stop_price"] for e in futures.at_venue("open")] == ["49200"], "the stop")


@slow
def test_a_repeat_of_an_exit_that_was_cut_returns_that_order(futures):
    exchange, named = futures.exchange(), {"reduceOnly": True, "clientOrderId": "out"}
    exchange.create_order(PERPETUAL, "market", "buy", 0.3)
    first = exchange.create_order(PERPETUAL, "market", "sell", 1, None, named)
    exchange.create_order(PERPETUAL, "market", "buy", 2)
    again = exchange.create_order(PERPETUAL, "market", "sell", 1, None, named)
    assert (first["filled"], again["id"], again["filled"]) == (0.3, first["id"], 0.3)
    with pytest.raises(ccxt.DuplicateOrderId):
        exchange.create_order(PERPETUAL, "limit", "sell", 1, 51_000, named)
    assert (len(futures.at_venue()), exchange.fetch_position(PERPETUAL)["contracts"]) == (3, 2)
