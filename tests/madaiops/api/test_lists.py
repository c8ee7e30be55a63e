def ids(page):
    return [each["id"] for each in page["items"]]


def test_pages_run_newest_first_without_gap_or_repeat_while_orders_arrive(new_bot):
    bot = new_bot()
    placed = [bot.place()["id"] for _ in range(6)]
    first = bot.get("/orders", limit=3)
    bot.place()
    last = bot.get("/orders", limit=3, cursor=first["next"])
    assert ids(first) + ids(last) == placed[::-1]
    assert last["next"] is None


def test_filters_combine(new_bot):
    bot = new_bot()
    trend, grid = bot.place(), bot.place(strategy="grid")
    ether = bot.place(strategy="grid", symbol="ETH/USDT", price="2900")
    expired = bot.place(send_by="2020-01-01T00:00:00Z")
    assert ids(bot.get("/orders", strategy="grid")) == [ether["id"], grid["id"]]
    assert ids(bot.get("/orders", strategy="grid", symbol="btcusdt")) == [grid["id"]]
    assert ids(bot.get("/orders", state="expired", account=bot.account)) == [expired["id"]]
    assert ids(bot.get("/orders", open="true", strategy="trend")) == [trend["id"]]
    assert ids(bot.get("/orders", open="true", state="EXPIRED")) == []


def test_an_order_is_found_by_its_names_and_its_time(shared_bot):
    bot = shared_bot
    ended = bot.place(tag="grid 1", send_by="2020-01-01T00:00:00Z")
    keyed = bot.post(bot.decision(tag="grid 1"), headers={"Idempotency-Key": "level 7"}).json()
    last = bot.place()
    assert ids(bot.get("/orders", tag="grid 1")) == [keyed["id"], ended["id"]]
    assert ids(bot.get("/orders", tag="grid 1", open="true")) == [keyed["id"]]
    assert ids(bot.get("/orders", tag="grid 1", until=keyed["created_at"])) == [ended["id"]]
    assert ids(bot.get("/orders", key="level 7")) == [keyed["id"]]
    assert ids(bot.get("/orders", client_order_id=ended["client_order_id"])) == [ended["id"]]
    assert ids(bot.get("/orders", since=keyed["created_at"])) == [last["id"], keyed["id"]]
    assert ids(bot.get("/orders", key="level 7", strategy="other")) == []
    for name in ("key", "client_order_id", "tag"):  # Or the newest order would pass for it.
        assert bot.request("GET", f"/orders?{name}=").status == 422


def test_an_orders_log_is_paged_oldest_first(new_bot):
    bot = new_bot()
    path = f"/orders/{bot.place(send_by='2020-01-01T00:00:00Z')['id']}/events"
    first = bot.get(path, limit=1)
    rest = bot.get(path, cursor=first["next"])
    assert [each["kind"] for each in first["items"] + rest["items"]] == ["decided", "too_old"]


def test_a_short_list_comes_whole_unless_a_limit_is_given(shared_bot):
    path = f"/accounts/{shared_bot.wait_until_live().account}/balances"
    first = shared_bot.get(path, limit=2)
    rest = shared_bot.get(path, limit=2, cursor=first["next"])
    assert (len(first["items"]), rest["next"]) == (2, None)
    assert first["items"] + rest["items"] == shared_bot.get(path)["items"]
