"""The dialect, spoken to by hand and not through our adapter."""

import hmac
import json
import time
from urllib.parse import urlencode

import pytest

from venues.simulator.control import Control
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call

LIMIT = {"side": "BUY", "type": "LIMIT", "timeInForce": "GTC", "quantity": "0.01", "price": "40000"}


@pytest.fixture
def ask(clock):
    simulator = Simulator()
    Control(simulator).add_account("key", "secret")

    def ask_(method, path, secret="secret", age_ms=0, **params):
        params = {"symbol": "BTCUSDT", **params, "timestamp": int(time.time() * 1000) - age_ms}
        query = urlencode({name: value for name, value in params.items() if value is not None})
        query += "&signature=" + hmac.new(secret.encode(), query.encode(), "sha256").hexdigest()
        call = Call(method, f"/api/v3/{path}", query, {"x-mbx-apikey": "key"}, b"")
        ask_.reply = simulator.handle(call).reply
        return json.loads(ask_.reply.body)

    return ask_


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"secret": "wrong"}, -1022),
        ({"age_ms": 5001}, -1021),
        ({"age_ms": -1000}, -1021),
        ({"recvWindow": 60_001}, -1131),
        ({"symbol": "BTC/USDT"}, -1121),
        ({"side": "buy"}, -1117),
        ({"timeInForce": None}, -1102),
        ({"type": "MARKET"}, -1106),
        ({"quantity": "1e-2"}, -1100),
        ({"quantity": "0.000000001"}, -1111),
        ({"quantity": "0.010001"}, -1013),
        ({"quantity": "0.0001"}, -1013),
        ({"price": "40000.001"}, -1013),
        ({"price": "9000"}, -1013),
        ({"newClientOrderId": "a" * 37}, -1100),
        ({"reduceOnly": "true"}, -1104),
        ({"type": "STOP_LOSS_LIMIT", "stopPrice": "49000"}, -2010),
    ],
)
def test_a_faulty_order_is_refused(ask, change, code):
    assert ask("POST", "order", **LIMIT | change)["code"] == code
    assert ask("GET", "allOrders") == []


def test_a_cancel_overwrites_and_frees_the_client_id(ask):
    ask("POST", "order", **LIMIT, newClientOrderId="mine")
    cancelled = ask("DELETE", "order", origClientOrderId="mine", newClientOrderId="other")
    assert (cancelled["origClientOrderId"], cancelled["clientOrderId"]) == ("mine", "other")
    assert ask("GET", "order", origClientOrderId="mine")["code"] == -2013
    assert ask("DELETE", "order", orderId=1)["code"] == -2011
    assert ask("POST", "order", **LIMIT, newClientOrderId="mine")["orderId"] == 2


def test_history_has_pages_and_a_window(ask):
    for _ in range(3):
        ask("POST", "order", **LIMIT)

    def ids(**params):
        return [row["orderId"] for row in ask("GET", "allOrders", limit=2, **params)]

    assert (ids(), ids(orderId=1), ids(startTime=1)) == ([2, 3], [1, 2], [1, 2])
    assert ask("GET", "allOrders", startTime=1, endTime=86_400_002)["code"] == -1127
    assert ask("GET", "myTrades", startTime=1, fromId=1)["code"] == -1128


def test_unfilled_orders_are_limited_and_filled_ones_are_not(ask):
    for _ in range(60):
        assert ask("POST", "order", **LIMIT | {"price": "50000"})["status"] == "FILLED"
    codes = [ask("POST", "order", **LIMIT).get("code") for _ in range(51)]
    assert codes == [None] * 50 + [-1015]
    assert (ask.reply.status, ask.reply.headers["retry-after"]) == (429, "9")


def test_whoever_ignores_429_is_banned(ask, clock):
    statuses = []
    for _ in range(330):
        ask("GET", "allOrders")
        statuses.append(ask.reply.status)
    assert statuses == [200] * 300 + [429] * 20 + [418] * 10
    clock.shift(60)
    assert ask("GET", "allOrders")["code"] == -1003
    clock.shift(60)
    assert ask("GET", "allOrders") == []
    assert ask.reply.headers["x-mbx-used-weight-1m"] == "20"
