"""What strategies really send, in the text to paste and in that of the first release."""

from decimal import Decimal

import pytest

from orders.errors import Invalid


def test_on_spot_an_exit_sells_what_the_entry_brought_after_fees(make_script, form):
    script = make_script(form)
    assert [script.trade(each) for each in ("0.5", "-0.5")] == [Decimal("0.4995"), 0]
    assert not script.alerts


def test_a_strategy_that_is_always_in_the_market_reverses_on_alpaca(make_script, form):
    script = make_script(form, "alpaca")
    assert [script.trade(each) for each in (10, -20, 20)] == [10, -10, 10]
    assert not script.alerts


def test_an_entry_waits_for_the_exit_before_it(make_script, form, slow_fills):
    script = make_script(form, "alpaca")
    script.trade(10)
    slow_fills(script.world)
    script.send(-10, "Exit")
    script.world.step()
    assert script.trade(-10) == -10
    assert not script.alerts


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("new", {}),
        ("released", {"market_position": "flat"}),
        ("released", {"position_size": 0}),
    ],
)
def test_a_flat_exit_whose_entry_never_came_only_warns(make_script, form, said):
    script = make_script(form, "binance-usdm")
    script.fire("0.1")
    assert script.trade("-0.1", **said) == 0
    assert script.world.venue_orders == []
    assert [(each.kind, each.severity) for each in script.alerts] == [("signal_refused", "warning")]


def test_one_order_id_trades_twice_in_a_bar_and_a_repeat_does_not(make_script, form):
    script = make_script(form, "binance-usdm")
    first = script.fire("0.1")
    order = script.deliver(first)
    script.world.settle()
    script.world.jump(1)
    second = script.fire("0.1")
    orders = [script.deliver(each).pk for each in (second, first, second)]
    script.world.settle()
    assert orders[1] == order.pk != orders[0] == orders[2]
    assert (script.world.position(), script.alerts) == (Decimal("0.2"), [])


def test_a_floats_noise_is_read_as_meant_and_what_is_refused_alerts(make_script, form):
    script = make_script(form, "binance-usdm")
    order = script.send("0.29999999999999993", type="limit", price="50100.800000000003")
    script.world.settle()
    assert (order.price, script.world.position()) == (Decimal("50100.8"), Decimal("0.3"))
    assert not script.alerts

    with pytest.raises(Invalid):
        script.send("0.1234567", round=False, position_size=None)
    assert "not a multiple" in script.told

    late = script.fire("0.1")
    script.world.jump(61)
    with pytest.raises(Invalid):
        script.deliver(late)
    assert "too old" in script.told


def test_a_ticker_of_another_country_buys_nothing(make_script, form):
    script = make_script(form, "alpaca")
    ticker = script.world.symbols[0]
    for said in ({"symbol": f"LSE:{ticker}"}, {"symbol": ticker, "exchange": "TSX"}):
        with pytest.raises(Invalid, match="is unknown"):
            script.send(10, **said)
    assert (script.world.account.orders.count(), script.alerts[0].count) == (0, 2)


def test_a_partial_exit_opens_nothing_once_the_position_has_gone(make_script):
    script = make_script("new", "binance-usdm")
    script.fire("0.1")

    with pytest.raises(Invalid, match="it is an exit"):
        script.send("-0.05")

    assert [each.kind for each in script.alerts] == ["signal_refused"]
