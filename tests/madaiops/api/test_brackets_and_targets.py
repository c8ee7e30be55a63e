"""The new terms, as a bot sends them to a running service."""

from tests.support.bots import MARKET
from tests.support.waiting import wait_until

NO_ENTRY = dict.fromkeys(("side", "type", "quantity", "price"))


def resting(bot):
    found = (each for each in bot.ledger()["orders"] if each["status"] == "open")
    return sorted((each["quantity"], each["stop_price"] or each["price"]) for each in found)


def test_an_entry_names_its_exits_and_any_of_them_moves_the_bracket(bot):
    entry = bot.place(**MARKET, stop_loss="49000", take_profit=52000)
    wait_until(lambda: resting(bot) == [("0.00999", "49000"), ("0.00999", "52000")])

    bracket = bot.order(entry)["bracket"]
    stop, target = (bot.order({"id": bracket[each]}) for each in ("stop_order", "target_order"))
    assert [(each["role"], each["parent"]) for each in (entry, stop, target)] == [
        ("entry", None),
        ("stop_loss", entry["id"]),
        ("take_profit", entry["id"]),
    ]
    assert bot.amend(entry, stop_loss="49500").json()["bracket"]["stop_loss"] == "49500"
    wait_until(lambda: resting(bot) == [("0.00999", "49500"), ("0.00999", "52000")])


def test_a_target_is_reached_then_protected_and_then_closed(bot):
    bot.wait_for(bot.place(**NO_ENTRY, target_position=" +0.020"), "FILLED", price_complete=True)
    assert bot.place(**NO_ENTRY, stop_loss="49000")["quantity"] == "0.01998"
    wait_until(lambda: resting(bot) == [("0.01998", "49000")])

    flat = bot.wait_for(bot.place(**NO_ENTRY, target_position="-0.0"), "FILLED")

    assert (flat["target_position"], flat["side"], resting(bot)) == ("0", "sell", [])


def test_terms_that_contradict_each_other_are_refused_by_name(bot):
    for changes, message in [
        ({"target_position": 1}, "side: must be left out with a target_position"),
        ({**NO_ENTRY, "target_position": "--1"}, "target_position: '--1' is not a number"),
        ({**NO_ENTRY, "target_position": "1e999999999"}, "target_position: "),
        ({**NO_ENTRY, "stop_loss": 1, "price": 2}, "price: must be left out to protect"),
        ({**NO_ENTRY, "stop_loss": 49_000}, "symbol: trend holds no BTC/USDT"),
        ({"side": None, "stop_loss": 48_000}, "side: is required"),
        (NO_ENTRY, "side: is required; type: is required; quantity: is required"),
    ]:
        reply = bot.post(bot.decision(**changes))
        assert reply.status == 422 and reply.json()["error"]["message"].startswith(message)
    assert bot.get("/orders")["items"] == []
