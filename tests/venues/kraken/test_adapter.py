from collections import Counter
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from urllib.parse import parse_qsl

import pytest

from tests.support.waiting import wait_until
from tests.venues.conformance.test_money import changes
from venues import registry
from venues.interface import Unsupported, VenueError
from venues.types import ActivityKind, FeeRates, OrderType, Result, Side, Status


def heard(desk, line):
    return [report for message in line.take() for report in desk.venue.parse_event(message)]


def explained(desk):
    total = Counter()
    for record in (*desk.venue.fills(*desk.span()), *desk.venue.activities(desk.span()[1])):
        total.update(record.movements)
    return changes({}, total)


def test_an_order_carries_its_deadline_and_pays_its_fee_in_the_quote(desk):
    requests = desk.tamper(lambda request, reply: reply)
    order = desk.place(
        OrderType.STOP_LIMIT, Side.SELL, price=Decimal(48_000), stop_price=desk.away(-2)
    )
    sent = dict(parse_qsl(requests[0].body.decode()))
    assert sent.pop("nonce")
    assert sent == {
        "pair": "XBTUSD",
        "type": "sell",
        "ordertype": "stop-loss-limit",
        "volume": "1",
        "price": "49000",
        "price2": "48000",
        "timeinforce": "GTC",
        "oflags": "fciq",
        "cl_ord_id": order.client_order_id,
        "deadline": "2027-01-04T15:00:06.000Z",
    }


def test_an_order_too_near_its_deadline_is_not_sent(desk):
    outcome = desk.venue.place(desk.order(), desk.venue.now() - timedelta(seconds=2.5))
    assert outcome.result is Result.NOT_EXECUTED
    assert desk.control.status(desk.key)["requests"]["place"] == 0


@pytest.mark.parametrize(
    ("errors", "result", "flags"),
    [
        (["EService:Deadline elapsed"], Result.UNKNOWN, {"backend_timeout"}),
        (["EService:Unavailable"], Result.UNKNOWN, set()),
        (["EService:Busy"], Result.UNKNOWN, set()),
        (["EGeneral:Internal error:5"], Result.UNKNOWN, set()),
        (["EService:Something new"], Result.UNKNOWN, set()),
        (["EOrder:Insufficient funds", "EDatabase:Internal error"], Result.UNKNOWN, set()),
        (["EOrder:Something new"], Result.UNKNOWN, {"declined"}),
        (["EGeneral:Invalid arguments:cl_ord_id not unique"], Result.DUPLICATE, set()),
        (["EGeneral:Invalid arguments:deadline"], Result.NOT_EXECUTED, set()),
        (["EOrder:Domain rate limit exceeded"], Result.NOT_EXECUTED, set()),
        (["EGeneral:Temporary lockout"], Result.NOT_EXECUTED, set()),
        (["EOrder:Orders limit exceeded"], Result.REJECTED, set()),
        (["EService:Market in post_only mode"], Result.REJECTED, {"doubts_rules"}),
        (["WGeneral:A warning"], Result.UNKNOWN, set()),
    ],
)
def test_an_error_inside_a_success_is_classed_by_its_words(desk, errors, result, flags):
    desk.fault("reply", status=200, body={"error": errors})
    outcome = desk.send(desk.order())
    names = ("backend_timeout", "declined", "doubts_rules")
    assert (outcome.result, {each for each in names if getattr(outcome, each)}) == (result, flags)


def test_a_warning_does_not_spoil_a_success(desk):
    desk.fault("reply", status=200, body={"error": ["WOrder:Note"], "result": {"txid": ["OA-B-C"]}})
    assert desk.send(desk.order()).report.venue_order_id == "OA-B-C"


def test_a_look_up_that_ignores_our_id_proves_nothing(desk):
    desk.rest()
    replies = []
    desk.tamper(lambda request, reply: replies.append(reply) or replies[0])
    desk.venue.open_orders([desk.symbol])
    with pytest.raises(VenueError, match="another order"):
        desk.look_up(desk.order())


def test_a_stop_past_its_trigger_trades_at_once(desk):
    order = desk.place(OrderType.STOP, Side.SELL, stop_price=desk.away(1))
    assert desk.look_up(order).status is Status.FILLED


@pytest.mark.parametrize("typed", ["XBT/USD", "xbtusd", "KRAKEN:XBTUSD", "btc-usd"])
def test_bitcoin_is_btc_in_any_spelling(desk, typed):
    assert [each.symbol for each in desk.venue.listing([typed]).rules] == ["BTC/USD"]


def test_pairs_with_old_and_new_names_are_traded_and_priced(desk):
    for symbol, price in (("DOGE/USD", "0.5"), ("ETH/BTC", "0.5"), ("XTZ/EUR", 2), ("EUR/USD", 2)):
        desk.control.add_symbol(symbol, price)
    desk.control.deposit(desk.key, "EUR", 100)
    symbols = ["DOGE/USD", "ETH/BTC", "XTZ/EUR"]
    venue, (_, since, until) = desk.following(*symbols), desk.span()
    for symbol in symbols:
        desk.control.trade(desk.key, symbol, "buy", 2)
    assert [len(venue.fills(symbol, since, until)) for symbol in symbols] == [1, 1, 1]
    assert [len(venue.orders(symbol, since, until)) for symbol in symbols] == [1, 1, 1]
    assert list(venue.prices()) == symbols
    assert venue.holdings().totals.keys() == {"USD", "EUR", "BTC", "ETH", "DOGE", "XTZ"}
    assert venue.usd_prices(["EUR", "DOGE", "BTC.M", "ETH2.S"]) == {
        "EUR": 2,
        "DOGE": Decimal("0.5"),
        "BTC.M": 50_000,
        "ETH2.S": 3000,
    }


def test_a_coin_is_not_taken_for_one_whose_name_has_a_z_more(desk):
    desk.control.add_symbol("AB/USD", 1)
    desk.control.add_symbol("ABZ/USD", 7)
    venue, (_, since, until) = desk.following("AB/USD"), desk.span()
    desk.control.trade(desk.key, "ABZ/USD", "buy", 1)
    assert venue.fills("AB/USD", since, until) == []
    desk.control.delist("AB/USD")
    assert venue.usd_prices(["AB", "ABZ"]) == {"ABZ": 7}


def test_a_balance_that_earns_by_itself_is_the_asset_itself(desk):
    desk.rest()
    before = desk.venue.holdings()
    desk.control.configure(desk.key, auto_earn=["USD", "BTC"])
    assert desk.venue.holdings() == before


def test_staking_is_a_conversion_into_a_balance_of_its_own(desk):
    desk.control.stake(desk.key, "ETH", 40)
    assert explained(desk) == {"ETH": -40, "ETH.S": 40}
    assert {each.kind for each in desk.venue.activities(desk.span()[1])} == {
        ActivityKind.CONVERSION
    }
    assert desk.venue.holdings().totals["ETH.S"] == 40


@pytest.mark.parametrize("side", ["buy", "sell"])
def test_a_fee_that_was_taken_in_the_coin_is_put_right_from_the_ledger(desk, side):
    before = desk.venue.holdings().totals
    desk.control.configure(desk.key, fee_in_base=True)
    desk.control.trade(desk.key, desk.symbol, side, 2)
    assert explained(desk) == changes(before, desk.venue.holdings().totals)
    assert abs(explained(desk)["USD"]) == 100_000


def test_the_stream_gives_no_fill_that_the_history_tells_otherwise(desk):
    before, line = desk.venue.holdings().totals, desk.transport.subscribe(desk.key)
    desk.control.configure(desk.key, consolidates=True)
    desk.control.set_price(desk.symbol, desk.price, depth=1)
    sweep, whole = desk.place(quantity=3), desk.place(quantity=1)
    maker = desk.rest(quantity=2)
    desk.control.fill(desk.key, maker.venue_order_id, 1)
    streamed = [replace(fill, raw=None) for report in heard(desk, line) for fill in report.fills]
    listed = [replace(fill, raw=None) for fill in desk.venue.fills(*desk.span())]
    assert [each.venue_order_id for each in listed] == [
        each.venue_order_id for each in (sweep, whole, maker)
    ]
    assert streamed == listed[1:]
    assert explained(desk) == changes(before, desk.venue.holdings().totals)


def test_an_order_from_before_the_subscription_is_followed_by_its_snapshot(open_desk):
    desk = open_desk("kraken")
    order = desk.rest()
    stream = desk.following(desk.symbol).subscribe()
    try:
        desk.control.fill(desk.key, order.venue_order_id)
        reports = wait_until(lambda: stream.receive(0.1))
    finally:
        stream.close()
    assert (reports[0].terms, reports[0].status) == (order.terms, Status.FILLED)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"margin_positions": ["XXBTZUSD"]}, "margin positions open, on XXBTZUSD.*Close or settle"),
        ({"credit_used": "5"}, "credit line, in USD.*Repay"),
    ],
)
def test_borrowing_is_refused_on_connecting_and_later(desk, settings, words):
    assert desk.venue.check_account() == []
    desk.control.configure(desk.key, **settings)
    desk.venue.holdings()
    requests = desk.tamper(lambda request, reply: reply)
    with pytest.raises(Unsupported, match=words):
        desk.venue.check_mode()
    assert len(requests) == 1
    with pytest.raises(Unsupported, match=words):
        desk.following(desk.symbol).check_account()


def test_a_key_is_judged_by_its_permissions(desk):
    desk.control.configure(desk.key, can_withdraw=True)
    assert "may withdraw" in desk.venue.check_account()[0]
    desk.control.configure(desk.key, can_trade=False)
    with pytest.raises(Unsupported, match=r"may not trade.*Create & modify orders"):
        desk.venue.check_account()
    desk.control.configure(desk.key, denied=["query-ledger"])
    with pytest.raises(Unsupported, match="switch on: Query ledger entries"):
        desk.venue.check_account()


def test_a_watched_account_is_read_by_post_and_never_written_to(desk, redis):
    order = desk.rest()
    watched = replace(desk.connection, read_only=True)
    venue = registry.connect("kraken", watched, redis, desk.transport)
    assert venue.check_account() == []
    assert venue.open_orders([desk.symbol])
    requests = desk.tamper(lambda request, reply: reply)
    outcomes = venue.place(desk.order(), venue.now()), venue.cancel(order)
    assert ({each.result for each in outcomes}, requests) == ({Result.NOT_EXECUTED}, [])


def test_a_secret_that_is_no_base64_is_named(desk, redis):
    connection = replace(desk.connection, secret="this-is-no-kraken-secret")
    with pytest.raises(VenueError, match="base64"):
        registry.connect("kraken", connection, redis, desk.transport).check_account()


def test_the_accounts_fee_rates_are_told(desk):
    assert desk.venue.fee_rates(desk.symbol) == FeeRates(Decimal("0.0025"), Decimal("0.0025"))
