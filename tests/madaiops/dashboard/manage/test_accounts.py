import pytest

from orders.models import Account, AuditEntry
from tests.madaiops.dashboard.pages import do
from venues.registry import CAPABILITIES

PAGE = "/manage/accounts/main/"


def form(world, **at_venue):
    fields = {"name": "second", "venue": "binance-spot", "symbols": "btc/usdt ETH/USDT"}
    return {**fields, "address": world.account.base_url, **world.control.add_account(**at_venue)}


@pytest.mark.parametrize("venue", CAPABILITIES)
def test_an_account_at_each_venue_is_connected_and_gets_new_keys(make_world, admin, venue):
    world = make_world(venue)
    fields = form(world) | {"venue": venue, "symbols": ", ".join(world.symbols)}

    assert "The connection works" in do(admin, "/manage/", "add", **fields)

    added = Account.objects.get(name="second")
    assert {each.symbol for each in added.instruments.all()} == {*world.symbols}
    other_key = world.control.add_key(fields["key"])
    assert "The new key works" in do(admin, "/manage/accounts/second/", "keys", **other_key)


def test_a_passphrase_is_asked_for_by_name_and_never_echoed(make_world, admin):
    fields = form(make_world("okx")) | {"venue": "okx"}
    assert "must not be empty" in do(admin, "/manage/", "add", **fields | {"passphrase": " "})
    page = do(admin, "/manage/", "add", **fields | {"passphrase": "a-wrong-one"})
    assert "Not done" in page
    assert "a-wrong-one" not in page
    assert Account.objects.count() == 1


def test_a_key_that_may_withdraw_is_warned_about(world, admin):
    page = do(admin, "/manage/", "add", **form(world, can_withdraw=True))
    assert "The connection works" in page
    assert "may withdraw" in page
    assert "may withdraw" in do(admin, "/manage/accounts/second/", "test")
    assert "may withdraw" not in do(admin, PAGE, "test")


def test_a_refused_account_keeps_the_form_but_never_echoes_the_secret(world, admin):
    fields = {**form(world), "secret": "not-the-right-one"}
    reply = admin.post("/manage/", {"do": "add", **fields})
    assert "Not done" in reply.text
    assert 'value="btc/usdt ETH/USDT"' in reply.text
    assert fields["secret"] not in reply.text
    assert fields["key"] not in reply.text
    assert Account.objects.count() == 1


def test_a_revoked_key_fails_the_test_and_replaces_no_working_one(world, admin):
    keys, before = world.control.add_account(), world.account.credentials
    world.control.configure(keys["key"], revoked=True)
    assert "Not done" in do(admin, PAGE, "keys", **keys)
    assert world.account.credentials == before
    world.venue.configure(revoked=True)
    assert "Not done" in do(admin, PAGE, "test")


def test_switches_symbols_and_keys_change_and_are_audited(world, admin):
    do(admin, PAGE, "switch", switch="shared", to="on")
    assert "does not list NOPE/USDT" in do(admin, PAGE, "follow", symbols="NOPE/USDT")
    do(admin, PAGE, "follow", symbols="sol/usdt")
    do(admin, PAGE, "keys", **world.control.add_account())

    assert world.account.shared
    assert world.account.instruments.filter(symbol="SOL/USDT").exists()
    done = AuditEntry.objects.filter(actor="desk").order_by("pk").values_list("action", flat=True)
    assert list(done) == ["account changed", "symbols added", "keys replaced"]
