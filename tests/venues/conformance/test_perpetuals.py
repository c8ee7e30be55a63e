"""Leveraged positions, alone or in one wallet with coins."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from operator import attrgetter

import pytest

from tests.support.waiting import wait_until
from tests.venues.conformance import needs
from tests.venues.conformance.test_money import changes
from venues.registry import CAPABILITIES
from venues.symbols import has_settlement_asset
from venues.types import ActivityKind, OrderType, Result, Side, Status, position_key


def explained(desk, venue, symbols):
    _, since, until = desk.span()
    fills = [fill for symbol in symbols for fill in venue.fills(symbol, since, until)]
    moved = Counter()
    for record in (*fills, *venue.activities(since)):
        moved.update(record.movements)
    return changes({}, moved)


@needs.perpetuals
def test_a_short_position_is_told_in_coins_with_its_prices(desk):
    desk.place(side=Side.SELL, quantity=100)
    desk.control.set_price(desk.symbol, desk.away(1))
    holdings = desk.venue.holdings()
    detail = holdings.positions[desk.symbol]
    assert holdings.totals[position_key(desk.symbol)] == -100
    assert (detail.entry_price, detail.mark_price) == (desk.price, desk.away(1))
    assert detail.liquidation_price > desk.away(1)
    assert holdings.totals[desk.rules.quote] == Decimal(desk.ledger()["balances"][desk.rules.quote])


@needs.perpetuals
@pytest.mark.parametrize(("side", "paid"), [(Side.BUY, -10), (Side.SELL, 10)])
def test_funding_is_a_record_of_its_symbol_with_a_published_rate(desk, side, paid):
    desk.place(side=side, quantity=2)
    desk.control.pay_funding(desk.key, desk.symbol, "0.0001")
    [record] = desk.venue.activities(desk.span()[1])
    assert (record.kind, record.symbol) == (ActivityKind.FUNDING, desk.symbol)
    assert record.movements == {desk.rules.quote: paid}
    due = desk.venue.funding([desk.symbol])[desk.symbol]
    assert (due.rate, due.asset) == (Decimal("0.0001"), desk.rules.quote)


@needs.perpetuals
def test_a_reduce_only_order_never_opens_a_position(desk):
    desk.place()
    for _ in range(2):
        desk.send(desk.order(side=Side.SELL, reduce_only=True))
    assert position_key(desk.symbol) not in desk.ledger()["balances"]


@needs.perpetuals
def test_a_liquidation_is_a_forced_order_and_is_explained_in_full(desk):
    before = desk.venue.holdings().totals
    desk.place(quantity=2)
    desk.control.set_price(desk.symbol, desk.away(-5))
    desk.control.liquidate(desk.key, desk.symbol)
    [forced] = [each for each in desk.venue.orders(*desk.span()) if each.forced]
    assert (forced.terms.side, forced.executed, forced.status) == (Side.SELL, 2, Status.FILLED)
    after = desk.venue.holdings().totals
    assert changes(before, after) == explained(desk, desk.venue, [desk.symbol])


@pytest.fixture
def both(desk):
    """An adapter on a coin and its perpetual, and the perpetual's name."""
    perpetual = f"{desk.symbol}:{desk.rules.quote}"
    desk.venue = desk.following(desk.symbol, perpetual)
    return desk.venue, perpetual


def on(symbol, order):
    return replace(order, terms=replace(order.terms, symbol=symbol))


@needs.both_markets
def test_the_markets_agree_on_what_the_core_asks_of_a_whole_account(venue_name, perpetual):
    whole = attrgetter(
        *("client_id_length", "rate_limits", "rounding", "other_rounding"),
        *("crosses_zero", "forgets_unfilled_orders", "requests_expire", "stops_expire"),
    )
    capabilities = CAPABILITIES[venue_name]
    assert whole(capabilities) == whole(capabilities.perpetuals)


@needs.both_markets
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((each, "BTC/USDT") for each in ("BTC/USDT", "BTCUSDT", "btc-usdt")),
        *((each, "BTC/USDT:USDT") for each in ("BTC/USDT:USDT", "BTCUSDT.P", "BTC-USDT-SWAP")),
    ],
)
def test_a_spelling_means_one_market(desk, typed, meant):
    [rules] = desk.venue.listing([typed]).rules
    assert (rules.symbol, rules.base, rules.quote) == (meant, "BTC", "USDT")
    assert rules.perpetual == has_settlement_asset(meant)


@needs.both_markets
def test_a_coin_and_its_perpetual_are_kept_apart(desk, both):
    venue, perpetual = both
    before = venue.holdings().totals
    desk.control.set_price(perpetual, desk.away(1))
    desk.place(quantity=3)
    assert desk.send(on(perpetual, desk.order(side=Side.SELL, quantity=2))).result == "accepted"
    desk.control.pay_funding(desk.key, perpetual)
    assert venue.prices() == {desk.symbol: desk.price, perpetual: desk.away(1)}
    for symbol, quantity in ((desk.symbol, 3), (perpetual, 2)):
        span = (symbol, *desk.span()[1:])
        assert [(each.symbol, each.quantity) for each in venue.fills(*span)] == [(symbol, quantity)]
        assert [each.terms.symbol for each in venue.orders(*span)] == [symbol]
    after = venue.holdings().totals
    assert changes(before, after) == explained(desk, venue, [desk.symbol, perpetual])
    assert changes({}, after) == {k: Decimal(n) for k, n in desk.ledger()["balances"].items()}


@needs.both_markets
def test_margin_is_not_among_the_locked_funds(desk, both):
    venue, perpetual = both
    desk.send(on(perpetual, desk.order()))
    resting = desk.send(on(perpetual, desk.order(OrderType.LIMIT, price=desk.away(-2))))
    assert resting.result is Result.ACCEPTED
    assert not any(venue.holdings().locked.values())
    assert venue.open_orders([desk.symbol]) == []
    assert [each.terms.symbol for each in venue.open_orders([desk.symbol, perpetual])] == [
        perpetual
    ]


@needs.both_markets
def test_a_position_shows_though_only_spot_is_followed(desk):
    perpetual = f"{desk.symbol}:{desk.rules.quote}"
    desk.control.trade(desk.key, perpetual, "sell", 2)
    assert desk.venue.holdings().totals[position_key(perpetual)] == -2


@needs.both_markets
def test_the_stream_tells_each_order_by_its_own_market(desk, both):
    venue, perpetual = both
    with closing(venue.subscribe()) as stream:
        wait_until(lambda: desk.control.status(desk.key)["streams"])
        sent = [desk.order(quantity=3), on(perpetual, desk.order(side=Side.SELL, quantity=2))]
        reports = []
        for order in sent:
            desk.send(order)

        def filled():
            reports.extend(stream.receive(0.1))
            return {each.client_order_id for each in reports if each.status is Status.FILLED}

        wait_until(lambda: len(filled()) == 2)
    told = {(each.client_order_id, each.terms.symbol, each.terms.quantity) for each in reports}
    assert told == {(e.client_order_id, e.terms.symbol, e.terms.quantity) for e in sent}
