"""pybit, Bybit's own SDK, against the simulator. What it does, the adapter must read alike."""

from decimal import Decimal

import pytest

from tests.support.waiting import wait_until
from tests.venues.sdks.harness import SdkError
from venues.types import OrderType, Status

pytestmark = pytest.mark.simulation

PACKAGES = ["pybit==5.17.0"]

BOTH = pytest.mark.parametrize("category", ["spot", "linear"])


@pytest.fixture
def desk(open_desk, sdk, category):
    desk = open_desk("bybit", perpetual=category == "linear")
    sdk(
        "from pybit import unified_trading\n"
        "client = unified_trading.HTTP(api_key=key, api_secret=secret, max_retries=1)\n"
        "client.endpoint = url\n"
        "named = {'category': category, 'symbol': 'BTCUSDT'}",
        key=desk.key,
        secret=desk.connection.secret,
        url=desk.connection.base_url,
        category=category,
    )
    return desk


def result(sdk, call, **values):
    return sdk(f"client.{call}['result']", **values)


@BOTH
def test_market_data(desk, sdk):
    assert int(result(sdk, "get_server_time()")["timeSecond"]) > 0
    (instrument,) = result(sdk, "get_instruments_info(**named)")["list"]
    assert Decimal(instrument["priceFilter"]["tickSize"]) == desk.rules.tick
    assert result(sdk, "get_tickers(**named)")["list"][0]["lastPrice"] == "50000"
    assert result(sdk, "get_orderbook(**named)")["a"][0][0] == "50000"
    assert len(result(sdk, "get_kline(**named, interval=5, limit=4)")["list"]) == 4


@BOTH
def test_the_account(desk, sdk):
    assert str(result(sdk, "get_api_key_information()")["userID"]) == desk.venue.identity()
    assert result(sdk, "get_account_info()")["marginMode"] == "REGULAR_MARGIN"
    assert result(sdk, "spot_margin_trade_get_status_and_leverage()")["spotMarginMode"] == "0"
    (rates,) = result(sdk, "get_fee_rates(**named)")["list"]
    assert Decimal(rates["takerFeeRate"]) == desk.venue.fee_rates(desk.symbol).taker
    (wallet,) = result(sdk, "get_wallet_balance(accountType='UNIFIED')")["list"]
    totals = {row["coin"]: Decimal(row["walletBalance"]) for row in wallet["coin"]}
    assert totals == desk.venue.holdings().totals


@BOTH
def test_an_orders_life(desk, sdk):
    place = (
        "place_order(**named, side='Buy', orderType='Limit', qty=2, price=49000, orderLinkId='a')"
    )
    order_id = result(sdk, place)["orderId"]
    with pytest.raises(SdkError, match=r"170141|110072"):
        result(sdk, place)
    desk.control.fill(desk.key, order_id, 1)
    (row,) = result(sdk, "get_open_orders(**named)")["list"]
    assert (row["orderId"], row["orderStatus"]) == (order_id, "PartiallyFilled")
    assert result(sdk, "cancel_order(**named, orderLinkId='a')")["orderId"] == order_id
    assert len(result(sdk, "get_order_history(**named)")["list"]) == 1
    (trade,) = result(sdk, "get_executions(**named)")["list"]
    (report,), (fill,) = desk.venue.orders(*desk.span()), desk.venue.fills(*desk.span())
    assert (report.client_order_id, report.status, report.executed) == ("a", Status.CANCELED, 1)
    assert (fill.trade_id, fill.fee) == (trade["execId"], Decimal(trade["execFee"]))


@pytest.mark.parametrize("category", ["spot"])
def test_a_market_buy_is_by_value_unless_told(desk, sdk):
    result(sdk, "place_order(**named, side='Buy', orderType='Market', qty='100.01')")
    (report,) = desk.venue.orders(*desk.span())
    assert report.raw["orderStatus"] == "PartiallyFilledCanceled"
    assert (report.terms.quantity, report.status) == (Decimal("0.002"), Status.FILLED)


@pytest.mark.parametrize("category", ["linear"])
def test_a_position_its_stop_and_its_funding(desk, sdk):
    result(sdk, "place_order(**named, side='Sell', orderType='Market', qty=1)")
    (position,) = result(sdk, "get_positions(**named)")["list"]
    detail = desk.venue.holdings().positions[desk.symbol]
    assert (position["side"], Decimal(position["liqPrice"])) == ("Sell", detail.liquidation_price)
    stop = "triggerPrice=51000, triggerDirection=1, reduceOnly=True, positionIdx=0"
    result(sdk, f"place_order(**named, side='Buy', orderType='Market', qty=1, {stop})")
    (report,) = desk.venue.open_orders([desk.symbol])
    assert (report.terms.type, report.terms.reduce_only) == (OrderType.STOP, True)
    desk.control.pay_funding(desk.key, desk.symbol, "0.0001")
    assert result(sdk, "get_funding_rate_history(**named)")["list"][0]["fundingRate"] == "0.0001"
    assert result(sdk, "get_transaction_log(type='SETTLEMENT')")["list"][0]["funding"] == "5"


@BOTH
def test_a_cursor_is_signed_as_it_came(desk, sdk):
    orders = [desk.rest() for _ in range(3)]
    first = result(sdk, "get_open_orders(**named, limit=2)")
    rest = result(sdk, "get_open_orders(**named, cursor=cursor)", cursor=first["nextPageCursor"])
    listed = [row["orderId"] for row in (*first["list"], *rest["list"])]
    assert listed == [order.venue_order_id for order in reversed(orders)]


@BOTH
def test_the_private_stream(desk, sdk):
    sdk(
        "unified_trading.PRIVATE_WSS = url.replace('http', 'ws') + '/v5/private'\n"
        "socket = unified_trading.WebSocket(\n"
        "    'private', testnet=False, api_key=key, api_secret=secret, private_auth_expire=30\n"
        ")\n"
        # pybit notes a subscription only after sending it, and exits if the answer is quicker.
        "import threading\n"
        "heard, noting, handle = [], threading.Lock(), socket.callback\n"
        "def handle_once_noted(message):\n"
        "    with noting:\n"
        "        handle(message)\n"
        "socket.callback = handle_once_noted\n"
        "with noting:\n"
        "    socket.execution_stream(heard.append)\n"
        "    socket.order_stream(heard.append)"
    )

    def hears_a_fill():
        order = desk.place(quantity=Decimal("0.01"))
        for _ in range(20):
            rows = sdk("import time; time.sleep(0.05); [m['data'][0] for m in heard]")
            ours = [row for row in rows if row["orderId"] == order.venue_order_id]
            if {row.get("execType") or row["orderStatus"] for row in ours} >= {"Trade", "Filled"}:
                return True
        return False

    try:
        assert wait_until(hears_a_fill)  # pybit does not wait for its subscriptions.
    finally:
        sdk("socket.exit()")
