"""Worked examples. BTC starts at 50,000 and ETH at 3,000, and a spot fee is 0.1%."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import DatabaseError, transaction
from django.utils import timezone

from orders.ledger import allocations, reports
from orders.models import LedgerEntry, Price
from orders.store import price_queries
from reconciliation.incidents import breaks
from tests.orders.ledger.conftest import figures
from tests.support import world as worlds
from tests.support.world import OPERATOR

CASH = {"USDT": "100000"}


def numbers(*texts):
    return tuple(map(Decimal, texts))


def test_a_long_with_a_fee_in_the_coin(make_desk):
    desk = make_desk(balances=CASH)
    desk.filled("buy", "1")  # The fee is 0.001 BTC, so 50 USDT, and 0.999 is held.
    desk.move_to(52000)
    desk.filled("sell", "0.5")  # The fee is 26 USDT.
    desk.move_to(51000)

    assert desk.result() == (1000, 499, -76, 0, 1423)
    period = desk.period()
    assert (period.opening_equity.exact, period.closing_equity.exact) == (100_000, 101_423)
    assert list(period.by_strategy()) == ["trend"]


def test_a_fee_in_a_third_asset_is_valued_when_it_is_paid(make_desk):
    desk = make_desk(balances={**CASH, "BNB": "10"}, fee_asset="BNB")
    price = Decimal(desk.control.prices()["BNB/USDT"])
    fee = desk.filled("buy", "1").fills.get().fee
    desk.control.set_price("BNB/USDT", 2 * price)
    desk.run(65)

    assert desk.result() == (0, 0, -fee * price, 0, -fee * price)
    assert desk.result("")[1] == (10 - fee) * price


def test_a_short_a_reversal_and_funding(make_desk):
    desk = make_desk("binance-usdm", balances=CASH, fee_rate=0)
    desk.filled("sell", "2")
    desk.move_to(49000)
    assert desk.result() == (0, 2000, 0, 0, 2000)

    desk.filled("buy", "3")
    desk.move_to(50000)
    desk.venue.pay_funding("BTC/USDT", "0.0002")
    desk.settle()

    assert desk.result() == (2000, 1000, 0, -10, 2990)
    assert desk.period().closing_equity.exact == 102_990


def test_two_strategies_share_funding_and_keep_their_own_entry_prices(make_desk):
    desk = make_desk("binance-usdm", balances=CASH, fee_rate=0)
    desk.filled("buy", "3")
    desk.move_to(52000)
    desk.filled("sell", "1", strategy="grid")  # The venue settles 2,000. Neither has realized it.
    desk.venue.pay_funding("BTC/USDT", "0.001")
    desk.settle()

    assert desk.result() == (0, 6000, 0, -156, 5844)
    assert desk.result("grid") == (0, 0, 0, 52, 52)
    assert desk.period().closing_equity.exact == 105_896


def test_a_bust_never_happened(make_desk):
    desk = make_desk("alpaca")
    desk.move_to(100)
    desk.filled("buy", "10")
    desk.move_to(120)
    second = desk.filled("buy", "10")
    desk.move_to(130)
    desk.filled("sell", "5")
    assert desk.result()[:2] == (100, 300)

    desk.venue.bust(second.venue_order_id)
    desk.run_until(lambda: desk.position() == 5)

    assert desk.result()[:2] == (150, 150)


def test_a_split_and_a_dividend(make_desk):
    desk = make_desk("alpaca")
    desk.move_to(100)
    desk.filled("buy", "10")
    desk.control.split(desk.symbols[0], 4)
    split_at = timezone.now() + timedelta(milliseconds=1)
    desk.run_until(lambda: desk.position() == 40)
    assert reports.books_as_of(desk.account, split_at).positions["trend", "AAPL"].quantity == 40
    desk.move_to(26)
    desk.venue.pay_dividend(desk.symbols[0], "0.25")
    desk.settle()

    assert desk.result() == (0, 40, 0, 10, 50)
    assert desk.period().total.dividends.exact == 10


def test_what_the_account_came_with_and_transfers_are_no_result(make_desk):
    desk = make_desk(balances={**CASH, "BTC": "2"})
    desk.move_to(51000)
    desk.jump(1)
    desk.venue.deposit("BTC", "1")
    desk.venue.withdraw("USDT", "5000")
    desk.settle()
    allocations.allocate(
        desk.account_id, "BTC/USDT", Decimal(1), source="", target="trend", actor=OPERATOR
    )
    desk.move_to(51500)

    period = desk.period()
    assert (period.opening_equity.exact, period.transfers.exact) == (200_000, 46_000)
    assert (desk.result()[-1], desk.result("")[-1]) == (500, 3000)


def test_a_coin_that_is_not_followed_is_valued_when_it_arrives(make_desk):
    desk = make_desk(balances=CASH)
    desk.control.set_price("SOL/USDT", 100)
    desk.venue.deposit("SOL", "1000")
    desk.settle()
    desk.control.set_price("SOL/USDT", 50)
    desk.run(65)

    period = desk.period()
    assert (period.transfers.exact, period.total.net.exact) == (100_000, -50_000)


def test_a_loss_is_a_result_until_a_person_or_a_record_says_it_was_a_transfer(make_desk):
    desk = make_desk(balances=CASH)
    desk.run(1)
    desk.venue.lag(30, on="activities")
    desk.venue.withdraw("USDT", "700")
    desk.run_until(lambda: desk.breaks)

    def seen():
        return desk.period().transfers.exact, desk.period().total.net.exact

    assert seen() == (0, -700)
    breaks.resolve(desk.breaks[0], "transfer", OPERATOR)
    assert seen() == (-700, 0)
    desk.run_until(lambda: desk.findings("explained"))
    assert seen() == (-700, 0)


def test_an_assigned_trade_takes_its_result_along(make_desk):
    desk = make_desk(balances=CASH, fee_rate=0)
    desk.filled("buy", "1")
    desk.move_to(51000)
    desk.venue.trade("BTC/USDT", "sell", "1")
    desk.run_until(lambda: desk.breaks)
    assert desk.result() == (0, 1000, 0, 0, 1000)

    breaks.assign(desk.breaks[0], "trend", OPERATOR)

    assert desk.result() == (1000, 0, 0, 0, 1000)


def test_results_in_another_currency(make_desk):
    desk = make_desk(symbols=["BTC/USDT", "ETH/USDT"], balances=CASH, fee_rate=0)
    desk.filled("buy", "10", symbol="ETH/USDT")
    desk.move_to(3500, "ETH/USDT")

    period = desk.period(currency="BTC")

    assert figures(period.by_strategy()["trend"]) == numbers("0", "0.1", "0", "0", "0.1")
    assert (period.opening_equity.exact, period.closing_equity.exact) == numbers("2", "2.1")


def test_a_missing_price_is_missing_and_an_old_one_is_stale(make_desk):
    desk = make_desk(balances={**CASH, "BTC": "1", "NOPRICE": "5"})
    desk.filled("buy", "1")
    desk.jump(200)

    period = reports.period(desk.account)

    assert (period.closing_equity.exact, period.closing_equity.missing) == (None, {"NOPRICE"})
    assert period.closing_equity.known == 149_950
    assert period.by_strategy()["trend"].net.exact == -50
    assert period.stale == {"BTC"}
    desk.run(5)
    assert not reports.period(desk.account).stale
    assert reports.period(desk.account, None, period.until).stale == {"BTC"}


@pytest.mark.parametrize(
    ("day", "midnight", "hours"),
    [
        (date(2027, 3, 14), datetime(2027, 3, 15, 4, tzinfo=UTC), 23),
        (date(2027, 11, 7), datetime(2027, 11, 8, 5, tzinfo=UTC), 25),
    ],
)
def test_a_day_ends_at_the_desks_midnight(make_desk, settings, monkeypatch, day, midnight, hours):
    settings.TIME_ZONE = "America/New_York"
    monkeypatch.setattr(worlds, "START", midnight - timedelta(seconds=20))
    desk = make_desk(balances=CASH, fee_rate=0)
    order = desk.working("buy", "1", "49000")
    desk.kill_stream_process()
    desk.move_to(49500)
    desk.jump((midnight - timezone.now()).total_seconds() - 0.5)
    desk.venue.fill(order.client_order_id)  # It trades before midnight, and is booked after it.
    desk.jump(1)
    desk.move_to(49700)

    start, end = reports.bounds(day, day)
    assert (end, end - start) == (midnight, timedelta(hours=hours))
    assert desk.result("trend", start, end) == (0, 500, 0, 0, 500)
    assert desk.result("trend", *reports.today()) == (0, 200, 0, 0, 200)
    assert [each.total.net.exact for each in reports.by_day(desk.account, None, None)] == [500, 200]


def test_positions_and_balances_as_of_any_moment(make_desk):
    desk = make_desk(balances=CASH, fee_rate=0)
    first = desk.filled("buy", "1").fills.get().venue_time
    desk.jump(1000)
    desk.move_to(51000)
    desk.filled("sell", "0.25")
    desk.period()

    before, then, now = (
        reports.books_as_of(desk.account, each) for each in (first - reports.INSTANT, first, None)
    )

    assert (before.balances, before.positions) == ({"USDT": 100_000}, {})
    assert then.balances == {"BTC": 1, "USDT": 50_000}
    held = now.positions["trend", "BTC/USDT"]
    assert (held.quantity, held.entry_price, held.realized) == numbers("0.75", "50000", "250")


def test_slippage_is_against_the_price_at_the_decision(make_desk):
    desk = make_desk(balances=CASH, fee_rate=0)
    desk.control.set_price("BTC/USDT", 50040)

    order = desk.filled("buy", "0.5")

    assert (order.decision_price, order.slippage) == (50000, -20)
    assert desk.period().by_strategy()["trend"].slippage.exact == -20
    desk.account.instruments.update(priced_at=None)
    desk.filled("buy", "0.5")
    assert desk.period().by_strategy()["trend"].slippage.exact is None


def test_the_ledger_is_append_only(make_desk):
    make_desk()
    with pytest.raises(DatabaseError, match="pgtrigger"), transaction.atomic():
        LedgerEntry.objects.update(amount=0)


def test_old_prices_are_thinned_to_the_last_of_each_day(make_desk):
    desk = make_desk(balances=CASH)
    first = datetime(2027, 1, 6, 23, tzinfo=UTC)
    for minutes in range(0, 120, 5):
        at = first + timedelta(minutes=minutes)
        price_queries.record(desk.account_id, {"SOL": Decimal(100 + minutes)}, at)

    kept = Price.objects.filter(asset="SOL").order_by("at").values_list("price", flat=True)
    price_queries.thin(desk.account, first + timedelta(days=2), "UTC")
    assert list(kept.all()) == list(range(110, 220, 15))
    price_queries.thin(desk.account, first + timedelta(days=36), "UTC")
    assert list(kept.all()) == [155, 215]
