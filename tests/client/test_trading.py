from datetime import UTC, datetime
from decimal import Decimal

import pytest
from madaiops_client import (
    Conflict,
    Invalid,
    NotFound,
    OverLimit,
    Paused,
    SecondInstance,
    StillOpen,
)

BAR = datetime(2027, 1, 4, 15, 30, tzinfo=UTC)


def test_an_order_from_decision_to_position(connect, bot):
    client = connect()
    cursor = client.cursor()
    order = client.place("BTC/USDT", "buy", 0.1, Decimal("4.9E+4"), signal_time=BAR)
    assert (order.quantity, order.price, order.signal_time) == (Decimal("0.1"), 49000, BAR)
    bot.fill(bot.wait_for({"id": order.id}, "WORKING"), "0.04")
    with pytest.raises(StillOpen):
        client.wait(order, timeout=0.05)
    client.amend(order, price="50100", key="chase")
    last = client.wait(order, timeout=60)
    assert (last.state, last.replaces, last.executed_quantity) == (
        "FILLED",
        order.id,
        Decimal("0.06"),
    )
    assert client.cancel(order).state == client.order(order.id).state == "CANCELED"
    assert [each.id for each in client.orders()] == [last.id, order.id]
    assert client.orders(open=True) == []
    assert [each.quantity for each in client.positions()] == [Decimal("0.0999")]
    assert connect(strategy="other").positions() == []
    assert "USDT" in [each.asset for each in client.balances()]
    fills = (event.fill for event in client.events(cursor) if event.fill)
    assert [next(fills), next(fills)] == client.order(order).fills + last.fills


@pytest.mark.production
def test_a_batch_and_the_money(connect):
    client = connect()
    (market,) = client.markets("btcusdt")
    assert (market.tick, market.last_price) == (Decimal("0.01"), 50000)
    buy = {"symbol": "BTC/USDT", "side": "buy"}
    bought, refused = client.place_batch(
        [buy | {"quote_quantity": 500.1, "key": "a"}, buy | {"quantity": 1 / 3, "key": "b"}]
    )
    assert (type(refused), refused.field) == (Invalid, "quantity")
    resting = client.place("BTC/USDT", "buy", 1 / 30, 49000.129, key="b", round=True, tag="dip")
    assert (resting.quantity, resting.price) == (Decimal("0.03333"), Decimal("49000.12"))
    assert [each.id for each in client.orders(tag="dip", since=BAR.date())] == [resting.id]
    assert [each.id for each in client.cancel_orders(tag="dip").items] == [resting.id]

    assert client.wait(bought).slippage == 0
    (fill,) = client.fills(since=BAR)
    assert (fill.order_id, fill.quantity) == (bought.id, Decimal("0.01"))
    assert [each.value for each in client.ledger(kind="fee")] == [Decimal("-0.5")]
    (day,) = client.pnl(group_by="day").items
    assert (day.day, day.net) == (fill.time.date(), Decimal("-0.5"))
    assert [each.fees for each in client.positions(as_of=fill.time)] == [{"BTC": fill.fee}]
    assert {each.free for each in client.balances(as_of=fill.time)} == {None}
    assert client.alerts() == []


def test_each_refusal_is_an_error_of_its_own(connect, bot):
    client = connect()
    client.place("BTC/USDT", "buy", "0.01", "49000", key="first")
    with pytest.raises(Conflict):
        client.place("BTC/USDT", "buy", "0.02", "49000", key="first")
    with pytest.raises(OverLimit, match="collar_percent"):
        client.place("BTC/USDT", "buy", "0.01", "60000", key="dear")
    with pytest.raises(Invalid, match="no time zone"):
        client.place("BTC/USDT", "buy", "0.01", signal_time=BAR.replace(tzinfo=None))
    with pytest.raises(NotFound):
        client.cancel(10**9)
    bot.shell.cli("kill", bot.account)
    with pytest.raises(Paused):
        client.place("BTC/USDT", "buy", "0.01", key="late")


def test_the_same_bot_twice_makes_one_order_and_an_alert_that_names_both(connect, bot):
    first, second = connect(instance="tokyo"), connect(instance="paris")
    order = first.place("BTC/USDT", "buy", "0.01", signal_time=BAR)
    with pytest.raises(SecondInstance, match="tokyo"):
        second.place("BTC/USDT", "buy", "0.01", signal_time=BAR)
    (alert,) = bot.alerts("second_instance")
    assert [each.at_stake for each in first.alerts()] == [alert["at_stake"]]
    assert "tokyo" in alert["message"] and "paris" in alert["message"]
    first.close()
    assert second.wait(second.place("BTC/USDT", "buy", "0.01", signal_time=BAR)).id == order.id
    assert len(bot.ledger()["orders"]) == 1
