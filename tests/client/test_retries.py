import pytest
from madaiops_client import Invalid, OutcomeUnknown, Unreachable

from madaiops.launcher.ports import free_port

ORDER = ("BTC/USDT", "buy", "0.01")


def test_lost_and_garbled_replies_are_retried_as_the_very_same_decision(proxy, connect, bot):
    proxy.mishaps = ["lose the reply", (502, b"<html>"), (200, b'{"id'), (404, b"no upstream")]
    order = connect(proxy.url).place(*ORDER, key="once")
    assert proxy.orders == [proxy.orders[0]] * 5 and proxy.orders[0]["send_by"]
    bot.wait_for({"id": order.id}, "FILLED")
    assert len(bot.ledger()["orders"]) == 1


def test_without_an_answer_the_outcome_is_unknown_and_a_repeat_finds_it(proxy, connect, bot):
    client = connect(proxy.url, retry_seconds=0)
    proxy.mishaps = ["lose the reply"]
    with pytest.raises(OutcomeUnknown):
        client.place(*ORDER, key="once")
    (recorded,) = bot.get("/orders")["items"]
    assert client.place(*ORDER, key="once").id == recorded["id"]


def test_a_refusal_after_an_unanswered_try_is_no_failure(proxy, connect, bot):
    bot.shell.cli("kill", bot.account)
    proxy.mishaps = ["lose the request"]
    with pytest.raises(OutcomeUnknown, match="paused"):
        connect(proxy.url).place(*ORDER, key="once")


@pytest.mark.crash
def test_a_batch_is_retried_whole_and_each_order_is_judged_by_itself(proxy, connect, bot):
    buy = {"symbol": "BTC/USDT", "side": "buy", "quantity": "0.01"}
    batch = [buy | {"key": "once"}, buy | {"key": "dear", "price": 60000}, buy]
    proxy.mishaps = ["lose the reply"]
    order, *errors = connect(proxy.url).place_batch(batch)
    assert proxy.orders == [proxy.orders[0]] * 2
    assert list(map(type, errors)) == [OutcomeUnknown, Invalid]
    assert [each["id"] for each in bot.get("/orders")["items"]] == [order.id]


def test_a_service_that_is_down_is_no_failure_either(connect):
    client = connect(f"http://127.0.0.1:{free_port()}", retry_seconds=0.1)
    with pytest.raises(OutcomeUnknown):
        client.place(*ORDER, key="once")
    with pytest.raises(Unreachable):
        client.orders()
