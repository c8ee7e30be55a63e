from copy import copy

from tests.support.bots import MARKET


def narrowed(bot, *options):
    other = copy(bot)
    issued = bot.shell.cli("token", "add", "narrow", "--account", bot.account, *options)
    other.token = issued.stdout.strip()
    return other


def changes(bot, order, strategy):
    """Twice, since a token that has been seen takes a shorter way."""
    holder = {"strategy": strategy, "instance": "one"}
    for _ in range(2):
        yield bot.post(bot.decision(strategy=strategy))
        yield bot.request("POST", f"/orders/{order['id']}/cancel")
    yield bot.request("POST", "/orders/cancel", {"strategy": strategy})
    yield bot.amend(order, price="48000")
    yield bot.request("POST", "/leases", holder)
    yield bot.request("POST", "/leases/release", holder)


def test_a_read_only_token_reads_all_and_changes_nothing(bot):
    order, reader = bot.working(), narrowed(bot, "--read-only")
    assert {reply.status for reply in changes(reader, order, "trend")} == {403}
    assert reader.request("POST", "/orders/batch", {"orders": [bot.decision()]}).status == 403
    assert [each["state"] for each in reader.get("/orders")["items"]] == ["WORKING"]
    assert "read the account" in bot.shell.cli("token", "list", "--account", bot.account).stdout


def test_a_strategys_token_neither_sees_nor_touches_another(bot):
    trend = narrowed(bot, "--strategy", "TREND")
    bot.wait_for(bot.place(**MARKET, strategy="grid"), "FILLED")
    others = bot.working(strategy="grid")
    assert {reply.status for reply in changes(trend, others, "grid")} == {403}
    for path in (
        f"/orders/{others['id']}",
        f"/orders/{others['id']}/events",
        "/orders?strategy=grid",
        *(f"/accounts/{bot.account}/{part}?strategy=grid" for part in ("fills", "ledger", "pnl")),
    ):
        assert trend.request("GET", path).status == 403

    trend.wait_for(trend.place(**MARKET), "FILLED")
    trend.wait_for(trend.cancel(trend.working()), "CANCELED")
    parts = ("positions", "fills", "ledger", "pnl")
    for path in ("/orders", "/events", *(f"/accounts/{bot.account}/{part}" for part in parts)):
        assert {each["strategy"] for each in trend.get(path)["items"]} == {"trend"}
    assert trend.get(f"/accounts/{bot.account}/pnl")["closing_equity"] is None
    batch = trend.request("POST", "/orders/batch", {"orders": [bot.decision(strategy="grid")]})
    assert [each["status"] for each in batch.json()["items"]] == [403]
    assert trend.request("POST", "/orders/cancel", {"all": True}).json()["items"] == []
    assert bot.order(others)["state"] == "WORKING"

    for strategy in ("trend", "grid"):
        for instance in ("first", "second") * 2:
            bot.request("POST", "/leases", {"strategy": strategy, "instance": instance})
    assert len(bot.alerts("second_instance")) == 2
    assert ["trend" in each["message"] for each in trend.alerts("second_instance")] == [True]
