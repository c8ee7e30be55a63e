"""What happens to an account or a symbol without any order of ours."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import pytest

from tests.support.waiting import wait_until
from tests.venues.conformance import needs
from tests.venues.conformance.test_money import changes
from venues import registry
from venues.interface import VenueError
from venues.types import OrderType, Result, Status


def live_a_little(desk):
    desk.control.reward(desk.key, desk.rules.quote, 3)
    desk.control.move_wallet(desk.key, desk.rules.quote, -700)
    desk.control.move_wallet(desk.key, desk.rules.quote, 200)


def test_rewards_and_moves_between_wallets_are_explained_once(desk):
    before = desk.venue.holdings().totals
    live_a_little(desk)
    found, explained = desk.venue.activities(desk.span()[1]), Counter()
    for activity in found:
        explained.update(activity.movements)
    assert len({(each.kind, each.id) for each in found}) == 3
    assert changes(before, desk.venue.holdings().totals) == explained == {desk.rules.quote: -497}
    assert desk.venue.activities(desk.span()[1], gaps=explained) == found
    assert desk.venue.blind_spots() == []


def test_records_can_lag_behind_the_balance(local_desk, venue_name, clock):
    desk = local_desk(venue_name)
    before = desk.venue.holdings().totals
    desk.control.lag(desk.key, 3, on="activities")
    live_a_little(desk)
    desk.control.reward(desk.key, desk.rules.quote, 1, record=False)
    assert changes(before, desk.venue.holdings().totals) == {desk.rules.quote: -496}
    assert desk.venue.activities(desk.span()[1]) == []
    clock.shift(3)
    assert len(desk.venue.activities(desk.span()[1])) == 3


def test_dollars_cost_no_request(local_desk, venue_name):
    desk = local_desk(venue_name)
    requests = desk.tamper(lambda request, reply: reply)
    assert desk.venue.usd_prices(["USD", "USDT", "BNFCR"]) == {"USD": 1, "USDT": 1, "BNFCR": 1}
    assert requests == []


@needs.coins
def test_an_asset_is_priced_though_it_is_not_followed(desk):
    prices = desk.venue.usd_prices(["BTC", "ETH", "NOPE", desk.rules.quote])
    assert round(prices.pop(desk.rules.quote) * desk.price) == 50_000
    assert {asset: round(price) for asset, price in prices.items()} == {"BTC": 50_000, "ETH": 3000}


def test_every_key_of_an_account_has_its_identity_and_no_other_has(
    desk, open_desk, venue_name, redis
):
    connection = replace(desk.connection, **desk.control.add_key(desk.key))
    second = registry.connect(venue_name, connection, redis)
    order = desk.rest()
    assert second.identity() == desk.venue.identity() != ""
    assert [r.venue_order_id for r in second.open_orders([desk.symbol])] == [order.venue_order_id]
    assert open_desk(venue_name).venue.identity() != desk.venue.identity()
    with pytest.raises(VenueError):
        wrong = replace(connection, secret=desk.connection.secret)
        registry.connect(venue_name, wrong, redis).identity()


def test_a_second_key_hears_the_same_stream(desk, venue_name, redis):
    connection = replace(desk.connection, **desk.control.add_key(desk.key))
    with closing(registry.connect(venue_name, connection, redis).subscribe()) as stream:
        wait_until(lambda: desk.control.status(desk.key)["streams"])
        order = desk.rest()
        assert wait_until(lambda: stream.receive(0.1))[0].venue_order_id == order.venue_order_id


def test_a_halt_shows_in_refusals_and_the_listing_until_it_ends(desk):
    kept, cancelled = desk.rest(), desk.rest()
    desk.control.halt(desk.symbol)
    outcome = desk.send(desk.order())
    assert outcome.result is not Result.ACCEPTED and outcome.doubts_rules
    assert desk.venue.listing([desk.symbol]).rules == [replace(desk.rules, trading=False)]
    assert desk.venue.cancel(cancelled).result is Result.ACCEPTED
    assert desk.look_up(kept).status is Status.OPEN
    desk.control.reopen(desk.symbol)
    assert desk.venue.listing([desk.symbol]).rules == [desk.rules]
    assert desk.send(desk.order()).result is Result.ACCEPTED


def test_a_removed_symbol_is_left_out_and_hides_no_other(desk):
    other = desk.symbols[1]
    venue = desk.following(desk.symbol, other)
    desk.control.delist(desk.symbol)
    assert desk.send(desk.order()).doubts_rules
    assert [rules.symbol for rules in venue.listing([desk.symbol, other]).rules] == [other]
    assert list(venue.prices()) == [other]
    desk.control.reopen(desk.symbol)
    assert desk.venue.listing([desk.symbol]).rules == [desk.rules]


@pytest.mark.parametrize("change", ["halt", "delist"])
def test_asking_after_one_symbol_takes_one_request(local_desk, venue_name, change):
    desk = local_desk(venue_name)
    getattr(desk.control, change)(desk.symbol)
    requests = desk.tamper(lambda request, reply: reply)
    desk.venue.listing([desk.symbol])
    assert len(requests) == 1


@needs.reads_by_symbol
def test_reads_of_a_removed_symbol_say_why_they_fail(desk):
    order = desk.rest()
    desk.control.delist(desk.symbol)
    assert desk.venue.cancel(order).doubts_rules
    for read in (
        lambda: desk.look_up(order),
        lambda: desk.venue.open_orders([desk.symbol]),
        lambda: desk.venue.orders(*desk.span()),
        lambda: desk.venue.fills(*desk.span()),
        lambda: desk.venue.order_fills(desk.symbol, order.venue_order_id),
    ):
        with pytest.raises(VenueError) as caught:
            read()
        assert caught.value.is_about_symbol


@needs.coins
@pytest.mark.parametrize("rules", [{"min_quantity": 2}, {"tick": 9973}, {"step": "0.3"}])
def test_a_refusal_under_new_rules_doubts_ours(desk, rules):
    desk.control.set_rules(desk.symbol, **rules)
    outcome = desk.send(desk.order(OrderType.LIMIT, price=desk.away(-2)))
    assert outcome.result is Result.REJECTED and outcome.doubts_rules


def test_other_failures_are_not_blamed_on_the_symbol(open_desk, venue_name):
    desk = open_desk(venue_name, balances={})
    outcome = desk.send(desk.order(quantity=Decimal(1)))
    assert outcome.result is Result.REJECTED and not outcome.doubts_rules
    desk.fault("error_before", on="open_orders")
    with pytest.raises(VenueError) as caught:
        desk.venue.open_orders([desk.symbol])
    assert not caught.value.is_about_symbol
