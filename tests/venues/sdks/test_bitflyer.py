"""Stock ccxt against the simulator, since bitFlyer has no SDK. It reads as the adapter does."""

from decimal import Decimal

import ccxt
import pytest


@pytest.fixture
def desk(open_desk):
    return open_desk("bitflyer")


@pytest.fixture
def stock(desk):
    exchange = ccxt.bitflyer({"apiKey": desk.key, "secret": desk.connection.secret})
    exchange.enableRateLimit = False
    exchange.urls["api"] = dict.fromkeys(exchange.urls["api"], desk.connection.base_url)
    yield exchange
    exchange.session.close()


def exact(number):
    return Decimal(str(number))


def test_markets_prices_and_fees(desk, stock):
    spot = {symbol for symbol, market in stock.load_markets().items() if market["spot"]}
    assert spot == {each.symbol for each in desk.venue.listing(["BTC/JPY", "ETH/JPY"]).rules}
    assert {"BTC/JPY": stock.fetch_ticker("BTC/JPY")["last"]} == desk.venue.prices()
    rate = exact(stock.fetch_trading_fee("BTC/JPY")["taker"])
    assert rate == desk.venue.fee_rates("BTC/JPY").taker == Decimal("0.0015")


def test_an_order_is_placed_filled_in_part_and_cancelled(desk, stock):
    order_id = stock.create_order("BTC/JPY", "limit", "buy", 0.3, 7_400_000)["id"]
    desk.control.fill(desk.key, order_id, "0.1")
    (theirs,), (ours,) = stock.fetch_open_orders("BTC/JPY"), desk.venue.open_orders(["BTC/JPY"])
    told = theirs["id"], exact(theirs["amount"]), exact(theirs["filled"]), theirs["price"]
    assert told == (order_id, ours.terms.quantity, ours.executed, ours.terms.price)

    balance, holdings = stock.fetch_balance(), desk.venue.holdings()
    assert {asset: exact(total) for asset, total in balance["total"].items()} == holdings.totals
    assert balance["used"]["JPY"] == holdings.locked["JPY"] == 1_480_000
    (trade,), (fill,) = stock.fetch_my_trades("BTC/JPY"), desk.venue.fills(*desk.span())
    told = trade["id"], trade["order"], exact(trade["amount"]), trade["price"]
    assert told == (fill.trade_id, order_id, fill.quantity, fill.price)

    stock.cancel_order(order_id, "BTC/JPY")
    assert stock.fetch_order(order_id, "BTC/JPY")["status"] == "canceled"


def test_a_market_order_fills_and_a_refusal_is_an_error(desk, stock):
    order_id = stock.create_order("BTC/JPY", "market", "sell", 0.1)["id"]
    assert [each["id"] for each in stock.fetch_closed_orders("BTC/JPY")] == [order_id]
    with pytest.raises(ccxt.ExchangeError, match="Insufficient funds"):
        stock.create_order("BTC/JPY", "market", "sell", 100)
