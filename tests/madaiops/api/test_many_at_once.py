import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.bots import MARKET
from tests.support.waiting import wait_until


def batch(bot, orders, **options):
    return bot.request("POST", "/orders/batch", {"orders": orders}, **options)


def outcomes(bot, orders):
    reply = batch(bot, orders)
    assert reply.status == 200, reply.data
    return reply.json()["items"]


def cancel(bot, **wanted):
    reply = bot.request("POST", "/orders/cancel", wanted)
    assert reply.status == 200, reply.data
    return [[each["id"] for each in reply.json()[part]] for part in ("items", "spared")]


def test_each_order_of_a_batch_has_its_own_outcome(shared_bot):
    bot = shared_bot.wait_until_live()
    first, single = bot.decision(), bot.decision(signal_time=None)
    earlier = bot.post(single, headers={"Idempotency-Key": "k"}).json()
    cases = [
        (first, 201, None),
        (first, 200, None),
        (first | {"quantity": "0.02"}, 409, None),
        (single | {"key": "k"}, 200, None),
        (single, 422, "signal_time"),
        (single | {"key": "clé"}, 422, "key"),
        (bot.decision(price="49000.123"), 422, "price"),
        (bot.decision(price="60000"), 422, "collar_percent"),
        (bot.decision(account="another"), 403, "account"),
        (bot.decision(symbol="\ud800"), 422, "symbol"),
        ("an order", 422, "orders"),
        (bot.decision(price="48000"), 201, None),
    ]
    sent = json.dumps({"orders": [order for order, *_ in cases]})
    items = bot.request("POST", "/orders/batch", body=sent).json()["items"]
    seen = [(each["status"], each["error"] and each["error"]["field"]) for each in items]
    assert seen == [case[1:] for case in cases]
    assert items[0]["order"]["id"] == items[1]["order"]["id"]
    assert items[3]["order"]["id"] == earlier["id"]

    assert batch(bot, [first] * 101).json()["error"]["field"] == "orders"
    assert batch(bot, [first], headers={"Idempotency-Key": "all"}).status == 422
    assert len(bot.get("/orders")["items"]) == 3


def test_a_full_batch_that_is_sent_again_makes_each_order_once_in_one_commit(shared_bot):
    bot = shared_bot
    late = {"send_by": "2020-01-01T00:00:00Z", "tag": "ladder"}  # So the venue has no work.
    orders = [bot.decision(price=str(48000 + n), **late) for n in range(100)]
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda each: outcomes(bot, each), (orders, orders[::-1]))
    assert [e["order"]["id"] for e in one] == [e["order"]["id"] for e in reversed(other)]
    assert sorted(each["status"] for each in one + other) == [200] * 100 + [201] * 100
    commits = bot.installation.sql(
        "SELECT DISTINCT entry.xmin::text FROM orders_logentry entry JOIN orders_order "
        "ON orders_order.id = order_id WHERE tag = 'ladder' AND kind = 'decided'"
    )
    assert len(commits) == 1


def test_a_cancel_by_filter_takes_what_matches_and_spares_stops(bot):
    bot.wait_for(bot.place(**MARKET, quantity="0.1"), "FILLED", price_complete=True)
    stop = {"side": "sell", "type": "stop_limit", "stop_price": "45000", "price": "44900"}
    stop = bot.working(**stop, tag="a")
    tagged, other = bot.working(tag="a"), bot.place(tag="b")
    ether = bot.place(symbol="ETH/USDT", price="2900", strategy="grid")
    bot.amend(tagged, price="48000")
    replacement = wait_until(lambda: bot.order(tagged)["replaced_by"], "the replacement")

    for empty in ({}, {"tag": None}, {"tag": ""}, {"include_stops": True}, {"symbol": "DOGE"}):
        assert bot.request("POST", "/orders/cancel", empty).status == 422
    assert cancel(bot, strategy="nobody") == cancel(bot, tag="b", side="sell") == [[], []]
    assert cancel(bot, tag="a") == [[replacement], [stop["id"]]]
    assert cancel(bot, symbol="ethusdt", strategy="GRID") == [[ether["id"]], []]
    for each in ({"id": replacement}, ether):
        bot.wait_for(each, "CANCELED")
    assert cancel(bot, all=True) == [[other["id"]], [stop["id"]]]
    bot.wait_for(other, "CANCELED")
    assert bot.wait_for(stop, "WORKING")["reduce_only"]
    assert cancel(bot, all=True, include_stops=True) == [[stop["id"]], []]
    bot.wait_for(stop, "CANCELED")
