"""BTC starts at 50,000. Its tick is 0.01, its step 0.00001, and an order is worth at least 5."""

import json
from decimal import Decimal

import pytest
from django.utils import timezone

from madaiops.bots import tradingview
from madaiops.parsing import reading
from madaiops.parsing.order_terms import TermsInput
from orders.entry import intake
from orders.errors import Conflict, Invalid
from orders.models import Order
from tests.support.world import BOT


def send(world, key, **fields):
    said = reading.validate(TermsInput, {"symbol": "BTC/USDT", **fields})
    levels = {"stop_loss": said.stop_loss, "take_profit": said.take_profit}
    return world.decide(said.terms, idempotency_key=key, **levels)


def numbers(*texts):
    return tuple(map(Decimal, texts))


def test_round_gives_no_more_and_no_worse_and_a_repeat_is_judged_as_it_was_typed(world):
    buy = {"side": "buy", "type": "limit", "quantity": "0.012349", "price": "49000.129"}
    order = send(world, "buy", **buy, round=True, stop_loss="48000.001", take_profit="52000.001")
    assert (order.quantity, order.price) == numbers("0.01234", "49000.12")
    assert (order.stop_loss, order.take_profit) == numbers("48000.01", "52000.01")

    sell = {"side": "sell", "type": "limit", "quantity": str(0.1 + 0.2), "round": True}
    order = send(world, "sell", **sell, price="51000.0000000000000000000000000000001")
    assert (order.quantity, order.price) == numbers("0.3", "51000.01")
    almost = send(world, "almost", **buy | {"quantity": "0.0" + "9" * 40}, round=True)
    assert almost.quantity == Decimal("0.09999")

    assert send(world, "almost", **buy | {"quantity": "0.0" + "9" * 40}, round=True).pk == almost.pk
    with pytest.raises(Conflict, match="quantity was"):
        send(world, "almost", **buy | {"quantity": "0.099991"}, round=True)
    with pytest.raises(Invalid, match="below the minimum"):
        send(world, "tiny", **buy | {"quantity": "0.000009"}, round=True)
    with pytest.raises(Invalid, match="not a multiple"):
        send(world, "exact", **buy)
    with pytest.raises(Invalid, match="at most 12 decimals"):
        send(world, "float", **sell | {"round": False}, price="51000")


def test_a_target_and_a_held_position_are_rounded_too(make_world):
    world = make_world("binance-usdm")
    target = send(world, "short", target_position="-0.1239", round=True, tag="swing")
    world.settle()
    assert (world.position(), target.tag) == (Decimal("-0.123"), "swing")
    stop = send(world, "stop", stop_loss="51000.119", round=True)
    assert (stop.side, stop.stop_price) == ("buy", Decimal("51000.11"))
    assert send(world, "short", target_position="-0.1239", round=True, tag="swing").pk == target.pk
    assert send(world, "stop", stop_loss="51000.119", round=True).pk == stop.pk


def test_a_quote_quantity_is_worked_out_once(world):
    buy = {"side": "buy", "type": "market", "quote_quantity": "1000.4", "tag": "dca"}
    order = send(world, "buy", **buy)
    assert order.quantity == Decimal("0.02")
    resting = send(world, "limit", **buy | {"type": "limit", "price": "30000"})
    assert resting.quantity == Decimal("0.03334")
    world.control.set_price("BTC/USDT", 40000)
    world.run_until(lambda: world.account.instruments.get(symbol="BTC/USDT").price == 40000)
    assert send(world, "later", **buy).quantity == Decimal("0.02501")
    with pytest.raises(Invalid, match=r"quote_quantity: .*below the venue's minimum"):
        send(world, "tiny", **buy | {"quote_quantity": "4"})
    with pytest.raises(Invalid, match="quote_quantity: must be left out"):
        send(world, "both", **buy, quantity="1")

    world.jump(61)
    with pytest.raises(Invalid, match="quote_quantity: needs a price"):
        send(world, "unpriced", **buy)
    assert send(world, "buy", **buy).pk == order.pk
    for other in (
        {"quote_quantity": "1000.41"},
        {"quote_quantity": None, "quantity": "0.02"},
        {"side": "sell"},
        {"tag": None},
    ):
        with pytest.raises(Conflict):
            send(world, "buy", **buy | other)


def test_after_a_restore_the_repeat_takes_the_quantity_that_the_venue_has(world):
    buy = {"side": "buy", "type": "market", "quote_quantity": "1000", "tag": "dca"}
    order = send(world, "buy", **buy)
    lost = {"quote_quantity": None, "tag": "", "idempotency_key": ""}
    Order.objects.filter(pk=order.pk).update(origin=Order.Origin.UNRECORDED, **lost)
    world.account.instruments.update(price=40000)
    assert send(world, "buy", **buy).pk == order.pk
    assert (order.origin, order.tag, order.quantity) == ("bot", "dca", Decimal("0.02"))


def test_a_webhook_takes_them_and_its_tag_names_nothing(world):
    now = timezone.now()

    def signal(**more):
        sent = {"symbol": "BTCUSDT", "side": "buy", "time": now.isoformat(), "order_id": "Long"}
        decision = tradingview.decision_from(json.dumps(sent | more).encode(), "tv", BOT, now)
        return intake.place(world.account_id, decision).order

    order = signal(quote_quantity=500, tag="breakout")
    assert (order.quantity, order.tag) == (Decimal("0.01"), "breakout")
    with pytest.raises(Conflict, match="tag was breakout"):
        signal(quote_quantity=500, tag="other")
    assert signal(order_id="2", quantity=1 / 30, round="true").quantity == Decimal("0.03333")
