"""alpaca-py against the simulator. What it reads must be what the adapter reads."""

from decimal import Decimal

import pytest

from tests.support.waiting import wait_until
from tests.venues.sdks.harness import SdkError

pytestmark = pytest.mark.simulation

PACKAGES = ["alpaca-py==0.45.0"]
SETUP = """
    import threading
    from alpaca.data.historical import StockHistoricalDataClient
    from alpaca.data.requests import StockLatestTradeRequest
    from alpaca.trading.client import TradingClient
    from alpaca.trading.requests import *
    from alpaca.trading.stream import TradingStream

    trading = TradingClient(key, secret, url_override=url)
    data = StockHistoricalDataClient(key, secret, url_override=url)
    buy = {"symbol": "AAPL", "side": "buy", "qty": 10, "time_in_force": "gtc"}
"""


@pytest.fixture
def desk(open_desk, sdk):
    desk = open_desk("alpaca")
    sdk(SETUP, key=desk.key, secret=desk.connection.secret, url=desk.connection.base_url)
    return desk


def ours(desk, theirs):
    return desk.venue.look_up("AAPL", venue_order_id=theirs["id"], client_order_id="")


def test_the_clock_the_assets_and_the_price(desk, sdk):
    assert sdk("trading.get_clock()")["is_open"]
    asset = sdk("trading.get_asset('AAPL')")
    assert asset["tradable"] is desk.rules.trading
    assert asset in sdk("trading.get_all_assets(GetAssetsRequest(status='active'))")
    trades = sdk("data.get_stock_latest_trade(StockLatestTradeRequest(symbol_or_symbols='AAPL'))")
    assert {"AAPL": trades["AAPL"]["price"]} == desk.venue.prices()


def test_the_account_and_its_position(desk, sdk):
    sdk("trading.submit_order(MarketOrderRequest(**buy))")
    account, (position,) = sdk("trading.get_account(), trading.get_all_positions()")
    assert account["id"] == desk.venue.identity()
    held = {"USD": Decimal(account["cash"]), "position:AAPL": Decimal(position["qty"])}
    assert held == desk.venue.holdings().totals == {"USD": 998_000, "position:AAPL": 10}


def test_an_order_is_placed_found_replaced_and_cancelled(desk, sdk):
    place = "trading.submit_order(LimitOrderRequest(**buy, limit_price=190, client_order_id='a'))"
    placed = sdk(place)
    assert sdk("trading.get_order_by_client_id('a')")["id"] == placed["id"]
    assert (ours(desk, placed).client_order_id, ours(desk, placed).terms.price) == ("a", 190)
    with pytest.raises(SdkError, match="must be unique"):
        sdk(place)

    replace = "trading.replace_order_by_id(id, ReplaceOrderRequest(limit_price=191))"
    new = sdk(replace, id=placed["id"])
    wait_until(lambda: ours(desk, placed).status == "canceled")
    assert [each["id"] for each in sdk("trading.get_orders()")] == [new["id"]]
    sdk("trading.cancel_order_by_id(id)", id=new["id"])
    wait_until(lambda: sdk("trading.get_order_by_id(id)")["status"] == "canceled")
    closed = sdk("trading.get_orders(GetOrdersRequest(status='closed', symbols=['AAPL']))")
    assert {e["id"] for e in closed} == {e.venue_order_id for e in desk.venue.orders(*desk.span())}


def test_a_buy_stop_gets_a_limit_and_an_oco_its_leg(desk, sdk):
    sdk("trading.submit_order(MarketOrderRequest(**buy))")
    pair = sdk("""trading.submit_order(LimitOrderRequest(
        **buy | {"side": "sell"}, order_class="oco",
        take_profit=TakeProfitRequest(limit_price=220), stop_loss=StopLossRequest(stop_price=180)))
    """)
    (leg,) = ours(desk, pair).linked
    assert (leg.venue_order_id, leg.terms.stop_price) == (pair["legs"][0]["id"], 180)

    stop = sdk("trading.submit_order(StopOrderRequest(**buy, stop_price=210))")
    assert Decimal(stop["limit_price"]) == ours(desk, stop).terms.price == Decimal("215.25")


def test_the_stream_tells_an_orders_life(desk, sdk):
    sdk("""
        heard = []
        async def hear(update):
            heard.append(update)
        stream = TradingStream(key, secret, url_override=url.replace("http", "ws") + "/stream")
        stream.subscribe_trade_updates(hear)
        threading.Thread(target=stream.run, daemon=True).start()
    """)
    wait_until(lambda: desk.control.status(desk.key)["streams"])
    order = desk.rest(quantity=3)
    desk.control.fill(desk.key, order.venue_order_id, 1)
    desk.venue.cancel(order)

    wait_until(lambda: sdk("bool(heard) and heard[-1].event == 'canceled'"))
    heard = sdk("stream.stop(); heard")
    assert {each["order"]["client_order_id"] for each in heard} == {order.client_order_id}
    (fill,) = desk.venue.order_fills("AAPL", order.venue_order_id)
    traded = [(e["qty"], e["price"]) for e in heard if e["event"] == "partial_fill"]
    assert traded == [(fill.quantity, fill.price)]
