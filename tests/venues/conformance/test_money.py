from collections import Counter
from decimal import Decimal

from tests.venues.conformance import needs
from venues.types import ActivityKind, Side


def changes(before, after):
    moved = {key: after.get(key, 0) - before.get(key, 0) for key in {*before, *after}}
    return {key: change for key, change in moved.items() if change}


def test_a_sound_account_has_no_warnings_and_a_price(desk):
    assert not [warning for warning in desk.venue.check_account() if "Could not" in warning]
    assert desk.venue.prices() == {desk.symbol: desk.price}


def test_an_unknown_symbol_is_left_out_of_the_listing(desk):
    unknown = desk.symbol.replace(desk.rules.base, "NOPE")
    assert list(desk.venue.listing([unknown, desk.symbol]).rules) == [desk.rules]


def test_fills_and_activities_explain_every_change_of_the_holdings(desk):
    before = desk.venue.holdings().totals
    desk.control.set_price(desk.symbol, desk.price, depth=1)
    desk.place(quantity=3)
    desk.control.set_price(desk.symbol, desk.away(1))
    desk.place(side=Side.SELL, quantity=2)
    desk.control.fill(desk.key, desk.rest(quantity=2).venue_order_id, 1)
    desk.control.deposit(desk.key, desk.rules.quote, 700)
    desk.control.withdraw(desk.key, desk.rules.quote, 200)
    fills, activities = desk.venue.fills(*desk.span()), desk.venue.activities(desk.span()[1])
    explained = Counter()
    for record in (*fills, *activities):
        explained.update(record.movements)
    assert len(fills) == 5
    assert [each.kind for each in activities].count(ActivityKind.TRANSFER) == 2
    assert changes(before, desk.venue.holdings().totals) == changes({}, explained)


def test_fills_carry_the_ledgers_prices_and_fees_oldest_first(desk):
    order = desk.rest(quantity=3)
    for percent in (-2, -3):
        desk.control.fill(desk.key, order.venue_order_id, 1, desk.away(percent))
    told = [(fill.price, fill.fee) for fill in desk.venue.fills(*desk.span())]
    assert told == [(Decimal(t["price"]), Decimal(t["fee"])) for t in desk.ledger()["trades"]]
    assert len(told) == 2


def test_a_change_without_a_record_shows_only_in_the_holdings(desk):
    before = desk.venue.holdings().totals
    desk.control.deposit(desk.key, desk.rules.quote, 5, record=False)
    assert changes(before, desk.venue.holdings().totals) == {desk.rules.quote: 5}
    assert desk.venue.activities(desk.span()[1]) == []


@needs.locked_funds
def test_an_open_order_shows_in_the_locked_funds(desk):
    before = desk.venue.holdings()
    desk.rest()
    after = desk.venue.holdings()
    assert after.totals == before.totals
    assert after.locked[desk.rules.quote] >= desk.away(-2)


def test_a_trade_by_hand_is_seen(desk):
    by_hand = desk.control.trade(desk.key, desk.symbol, "buy", 1)
    [report], [fill] = desk.venue.orders(*desk.span()), desk.venue.fills(*desk.span())
    assert report.venue_order_id == fill.venue_order_id == by_hand["venue_order_id"]
    assert not report.forced
