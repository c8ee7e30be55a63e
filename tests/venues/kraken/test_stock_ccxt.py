"""The simulator and the adapter against a client that we did not write."""

import asyncio

import ccxt
import ccxt.pro
import pytest

from tests.support.simulator import stock_ccxt
from tests.support.waiting import wait_until
from venues.types import OrderType, Status


@pytest.fixture
def simulator(simulator_for):
    return simulator_for("kraken")


def unthrottled(kind, simulator, account):
    exchange = stock_ccxt(kind, simulator, account)
    exchange.enableRateLimit = False  # It would take 3 s a request.
    return exchange


def test_ccxt_reads_the_public_data_with_no_key(simulator):
    exchange = unthrottled(ccxt.kraken, simulator, {"key": "", "secret": ""})
    market = exchange.load_markets()["BTC/USD"]
    assert (market["id"], market["active"]) == ("XXBTZUSD", True)
    assert (market["precision"]["price"], market["limits"]["amount"]["min"]) == (0.1, 0.00005)
    assert exchange.fetch_ticker("BTC/USD")["last"] == 50_000
    assert exchange.fetch_tickers()["SOL/USD"]["bid"] == 100
    assert exchange.fetch_order_book("ETH/USD", 2)["asks"][1][0] == 3000.01
    assert len(exchange.fetch_ohlcv("SOL/USD", "5m")) == 720
    assert exchange.fetch_status()["status"] == "ok"
    assert exchange.fetch_time() > 1e12


def test_ccxt_trades_and_the_adapter_reads_the_same(simulator, open_desk):
    desk = open_desk("kraken")
    keys = desk.control.add_key(desk.key)  # Nonces are by key.
    exchange = unthrottled(ccxt.kraken, simulator, keys)
    bought = exchange.fetch_order(exchange.create_order("BTC/USD", "market", "buy", 0.5)["id"])
    assert (bought["status"], bought["filled"], bought["average"]) == ("closed", 0.5, 50_000)
    limit = exchange.create_order("BTC/USD", "limit", "sell", 0.25, 60_000, {"clientOrderId": "a1"})
    stop = exchange.create_order("BTC/USD", "market", "sell", 1, None, {"stopLossPrice": 40_000})
    assert exchange.fetch_balance()["BTC"] == {"free": 9.25, "used": 1.25, "total": 10.5}
    assert desk.venue.holdings().locked == {"BTC": 1.25}
    theirs = [(o["id"], o["clientOrderId"], o["amount"]) for o in exchange.fetch_open_orders()]
    ours = desk.venue.open_orders(["BTC/USD"])
    assert theirs[0] == (limit["id"], ours[0].client_order_id, ours[0].terms.quantity)
    assert (ours[1].venue_order_id, ours[1].terms.stop_price) == (stop["id"], 40_000)
    exchange.cancel_order(limit["id"])
    exchange.cancel_orders([stop["id"]])
    ended = sorted(each["status"] for each in exchange.fetch_closed_orders())
    assert ended == ["canceled", "canceled", "closed"]
    [trade], [fill] = exchange.fetch_my_trades(), desk.venue.fills(*desk.span())
    assert (trade["id"], trade["fee"]["cost"]) == (fill.trade_id, fill.fee)
    assert trade["fee"] == {"currency": "USD", "cost": 62.5}
    entries = {each["currency"]: each["after"] for each in exchange.fetch_ledger()}
    assert entries == {"BTC": 10.5, "USD": 974_937.5}
    assert exchange.fetch_trading_fee("BTC/USD")["taker"] == 0.0025
    with pytest.raises(ccxt.InsufficientFunds):
        exchange.create_order("BTC/USD", "market", "sell", 11)
    with pytest.raises(ccxt.OrderNotFound):
        exchange.cancel_order(limit["id"])


def test_ccxt_reads_the_adapters_order_as_it_was_meant(simulator, open_desk):
    desk = open_desk("kraken")
    order = desk.place(OrderType.STOP_LIMIT, stop_price=desk.away(1), price=desk.away(2))
    exchange = unthrottled(ccxt.kraken, simulator, desk.control.add_key(desk.key))
    [seen] = exchange.fetch_open_orders()
    assert (seen["clientOrderId"], seen["stopLossPrice"]) == (order.client_order_id, 50_500)
    assert seen["price"] == 51_000
    exchange.cancel_order("", params={"clientOrderId": order.client_order_id})
    assert desk.look_up(order).status is Status.CANCELED


@pytest.mark.parametrize("watch", ["watch_my_trades", "watch_orders"])
def test_ccxt_hears_the_executions(simulator, watch):
    account = simulator.control.add_account()

    def trade_once_subscribed():
        wait_until(lambda: simulator.control.status(account["key"])["streams"])
        simulator.control.trade(account["key"], "BTC/USD", "buy", "0.5")

    async def hear():
        async with unthrottled(ccxt.pro.kraken, simulator, account) as exchange:
            heard = getattr(exchange, watch)("BTC/USD")
            both = asyncio.gather(heard, asyncio.to_thread(trade_once_subscribed))
            return (await asyncio.wait_for(both, 30))[0]

    assert [(each["side"], each["amount"]) for each in asyncio.run(hear())] == [("buy", 0.5)]
