import uuid
from decimal import Decimal

import pytest

from orders.connectivity import accounts
from orders.entry import cancels, kills
from orders.errors import Conflict, Invalid
from orders.models import Account
from tests.madaiops.dashboard.pages import do, hidden_fields, text
from tests.reconciliation.watching.conftest import writes
from tests.support.waiting import wait_until
from tests.support.world import OPERATOR
from venues.registry import CAPABILITIES
from venues.types import OrderRef, OrderType, Result, Side, Terms

SLOW = pytest.mark.simulation


def with_an_order(world):
    world.venue.trade(world.new, "buy", "10")
    world.venue.trade(world.new, "buy", "5", "90")


@pytest.mark.parametrize("venue", CAPABILITIES)
def test_the_adapter_writes_nothing_even_with_a_key_that_may(watch, venue):
    world = watch(venue, with_an_order)
    world.venue.configure(can_trade=True)
    resting, adapter = world.account.orders.open().get(), world.adapter
    terms = Terms(world.new, Side.BUY, OrderType.MARKET, Decimal(1))
    for outcome in (
        adapter.place(OrderRef(terms, "abc"), adapter.now()),
        adapter.cancel(OrderRef(resting.terms, "", resting.venue_order_id)),
    ):
        assert outcome.result is Result.NOT_EXECUTED
        assert "only watched" in outcome.reason
    assert not writes(world)


def test_it_refuses_to_act_and_a_kill_of_everything_ends_without_it(watch):
    world = watch(before=with_an_order)
    resting = world.account.orders.open().get()
    for act in (
        lambda: world.place("buy", "0.01"),
        lambda: world.aim("1"),
        lambda: world.cancel(resting),
        lambda: world.amend(resting, price="91"),
        lambda: cancels.cancel_selected(world.account_id, cancels.Selection(), OPERATOR),
        lambda: kills.kill(world.account, OPERATOR),
    ):
        with pytest.raises(Conflict, match="main is only watched"):
            act()
    assert world.is_calm
    tally = kills.tally(kills.kill(None, OPERATOR))
    assert (tally.is_done, tally.total) == (True, 0)
    assert world.account.orders.get().state == "WORKING"


@SLOW
@pytest.mark.parametrize("venue", CAPABILITIES)
def test_switched_to_trading_it_keeps_its_history_and_minds_outside_orders(watch, venue):
    world = watch(venue)
    world.venue.trade(world.new, "buy", "10")
    world.run_until(lambda: world.position("", world.new))
    with pytest.raises(Invalid, match=r"not (let this account )?trade"):
        accounts.start_trading(world.account, OPERATOR)
    assert world.account.watched

    world.venue.configure(can_trade=True)
    told = accounts.start_trading(world.account, OPERATOR, **world.venue.add_key())
    assert "outside MadaiOps pauses it" in told[-1]
    world.filled("buy", "1", symbol=world.new)
    assert world.account.orders.filter(state="FILLED").count() == 2
    assert world.is_calm
    world.venue.trade(world.new, "buy", "1")
    world.run_until(lambda: world.status.paused)


@SLOW
def test_the_key_of_another_account_does_not_take_over_its_history(watch):
    world = watch()
    with pytest.raises(Conflict, match="another account"):
        accounts.start_trading(world.account, OPERATOR, **world.control.add_account())
    assert world.account.watched


@SLOW
def test_the_console_adds_shows_and_switches_one_with_no_symbols(make_world, admin):
    world = make_world("binance-usdm")
    keys = world.control.add_account(can_trade=False)
    fields = {"name": "desk", "venue": "binance-usdm", "address": world.account.base_url, **keys}
    assert "symbols: name 1 to" in do(admin, "/manage/", "add", **fields)
    assert "Switch to trading" in do(admin, "/manage/", "add", watched="on", **fields)
    for page in ("/", "/positions/", "/health/", "/kill/", "/manage/"):
        assert "desk live watched" in text(admin.get(page)), page
    assert text(admin.get("/ticket/?account=desk", follow=True))

    page = "/manage/accounts/desk/"
    assert "the key may read" in do(admin, page, "test")
    assert "may not trade" in do(admin, page, "trade")
    world.control.configure(keys["key"], can_trade=True)
    assert "is switched to trading" in do(admin, page, "trade")
    assert not Account.objects.get(name="desk").watched


@SLOW
def test_the_console_says_why_it_does_not_act(watch, admin):
    world = watch("binance-usdm", with_an_order)
    resting, held = world.account.orders.open().get(), world.account.instruments.get()
    assert world.new in text(admin.get(f"/orders/{resting.pk}/"))
    flatten = f"/flatten/main/{uuid.uuid4()}/"
    for reply in (
        admin.post(f"/orders/{resting.pk}/cancel/", follow=True),
        admin.post(flatten, hidden_fields(admin.get(flatten)), follow=True),
        admin.get(f"/positions/{held.pk}/close/", follow=True),
        admin.post("/kill/", {"scope": world.account_id}, follow=True),
    ):
        assert "only watched" in text(reply)
    assert world.account.orders.get().state == "WORKING"


@pytest.mark.production
def test_the_command_watches_and_then_trades(new_bot):
    bot = new_bot("--watch", symbols="", can_trade=False)
    bot.wait_until_live()
    bot.venue.trade(bot.key, "SOL/USDT", "buy", "2")

    def booked():
        return bot.get(f"/accounts/{bot.account}/fills")["items"]

    assert wait_until(booked)[0]["symbol"] == "SOL/USDT"
    listed = bot.shell.cli("account", "list").stdout.splitlines()
    assert "watched" in next(each for each in listed if bot.account in each)
    refused = bot.post(bot.decision())
    assert (refused.status, refused.json()["error"]["code"]) == (409, "watched")
    assert "may not trade" in bot.shell.cli("account", "trade", bot.account, check=False).stderr
    bot.venue.configure(bot.key, can_trade=True)
    assert "switched to trading" in bot.shell.cli("account", "trade", bot.account).stdout
    bot.working()


def with_a_stop(world):
    world.venue.trade(world.new, "buy", "10")
    is_spot = not world.simulator.dialect.capabilities.keeps_positions  # Its fee is in the coin.
    world.venue.trade(
        world.new, "sell", "9" if is_spot else "10", stop_price="90", client_order_id="bots-stop"
    )


@pytest.mark.parametrize(
    ("venue", "seen", "socket"),
    [
        ("binance-usdm", "while watching", "up"),
        pytest.param("binance-usdm", "while watching", "down", marks=SLOW),
        pytest.param("binance-usdm", "at connecting", "up", marks=SLOW),
        *(
            pytest.param(name, "while watching", "up", marks=SLOW)
            for name, capabilities in CAPABILITIES.items()
            if capabilities.has_stops and name != "binance-usdm"
        ),
    ],
)
def test_a_stop_from_before_the_switch_fires_without_a_pause(watch, venue, seen, socket):
    world = watch(venue, with_a_stop) if seen == "at connecting" else watch(venue)
    if seen == "while watching":
        with_a_stop(world)
    world.run_until(lambda: world.account.orders.open().filter(stop_price=90).exists())
    world.settle()
    world.venue.configure(can_trade=True)
    accounts.start_trading(world.account, OPERATOR)
    if socket == "down":
        world.kill_stream_process()
    world.control.set_price(world.new, "89")
    world.run_until(lambda: world.account.orders.filter(side="sell", state="FILLED").exists())
    world.settle()
    assert [each.summary for each in world.breaks] == [] and not world.status.paused
    world.venue.trade(world.new, "buy", "1", "80", client_order_id="bots-stop")
    world.run_until(lambda: world.status.paused)
