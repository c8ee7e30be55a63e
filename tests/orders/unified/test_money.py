"""Worked examples of coins and perpetuals in one wallet."""

from decimal import Decimal

import pytest

from madaiops.reporting import desk as overview
from madaiops.reporting import statement
from orders.errors import OverLimit
from orders.ledger import allocations, reports
from orders.risk import limit_settings
from tests.orders.ledger.conftest import figures
from tests.orders.ledger.test_results import numbers
from tests.orders.unified.conftest import PERPETUAL, SPOT
from tests.support.world import OPERATOR
from venues.types import position_key

SHORT = position_key(PERPETUAL)


def test_one_strategy_holds_the_coin_and_is_short_its_perpetual(open_account):
    desk = open_account(fee_rate="0.001")
    desk.filled("buy", "1")  # The fee is 0.001 BTC, so 50 USDT.
    desk.move_to(50_100, PERPETUAL)
    desk.filled("sell", "1", symbol=PERPETUAL)  # The fee is 50.1 USDT.
    desk.move_to(52_000)
    desk.move_to(52_050, PERPETUAL)
    desk.venue.pay_funding(PERPETUAL, "0.0001")  # The short is paid 5.205.
    desk.settle()

    period = desk.period()
    assert figures(period.results["trend", SPOT]) == (0, 1998, -50, 0, 1948)
    assert figures(period.results["trend", PERPETUAL]) == numbers(
        "0", "-1950", "-50.1", "5.205", "-1994.895"
    )
    assert period.closing_equity.exact == Decimal("99953.105")
    assert desk.balances() == {"BTC": Decimal("0.999"), "USDT": Decimal("49955.105"), SHORT: -1}
    listed = statement.holdings(reports.books_as_of(desk.account), "USDT")
    assert {each.name: (each.value.exact, each.is_perpetual) for each in listed} == {
        "BTC": (51_948, False),
        "USDT": (Decimal("49955.105"), False),
        PERPETUAL: (-1950, True),
    }

    desk.filled("buy", "0.5", symbol=PERPETUAL, reduce_only=True)  # The fee is 26.025.
    assert desk.result() == numbers("-975", "1023", "-126.125", "5.205", "-72.92")
    assert desk.period().closing_equity.exact == Decimal("99927.08")
    assert desk.is_calm


def test_funding_goes_to_who_holds_the_perpetual_and_not_the_coin(desk):
    desk.filled("buy", "1")
    desk.filled("sell", "3", symbol=PERPETUAL, strategy="hedge")
    desk.filled("buy", "1", symbol=PERPETUAL, strategy="grid")
    desk.move_to(51_000)
    desk.move_to(51_000, PERPETUAL)
    desk.venue.pay_funding(PERPETUAL, "0.001")  # 51 for each coin.
    desk.settle()

    assert desk.result("trend") == (0, 1000, 0, 0, 1000)
    assert desk.result("hedge") == (0, -3000, 0, 153, -2847)
    assert desk.result("grid") == (0, 1000, 0, -51, 949)
    assert desk.period().closing_equity.exact == 99_102
    assert desk.is_calm


def test_a_liquidation_leaves_the_coins_and_their_stop_alone(desk):
    desk.filled("buy", "1", stop_loss=45_000)
    desk.filled("sell", "2", symbol=PERPETUAL, stop_loss=55_000)
    desk.settle()
    desk.move_to(51_000, PERPETUAL)
    desk.venue.liquidate(PERPETUAL)  # It loses 2,000, and the fee is 0.25% of 102,000.
    desk.settle()

    assert (desk.position(symbol=SPOT), desk.position(symbol=PERPETUAL)) == (1, 0)
    assert desk.resting() == [("sell", 1, 45_000)]
    assert desk.balances() == {"BTC": 1, "USDT": 47_745}
    assert [each.cause for each in desk.breaks] == ["liquidation"]
    period = desk.period()
    assert period.results["trend", PERPETUAL].realized.exact == -2000
    assert ("trend", SPOT) not in period.results
    assert period.closing_equity.exact == 97_745


def test_what_was_held_at_connecting_is_unallocated_on_each_market(open_account):
    def before(world):
        world.venue.trade(SPOT, "buy", "1")
        world.venue.trade(PERPETUAL, "sell", "2")
        world.control.set_price(PERPETUAL, 50_500)
        world.jump(2)

    desk = open_account(before=before)
    assert desk.period().opening_equity.exact == 99_000
    assert overview.exposure(reports.books_as_of(desk.account), "", "USDT").exact == 151_000

    for symbol in (SPOT, PERPETUAL):
        sides = {"source": "", "target": "trend"}
        allocations.allocate(desk.account_id, symbol, Decimal(1), actor=OPERATOR, **sides)
    desk.move_to(51_000)

    assert [desk.position("trend", each) for each in (SPOT, PERPETUAL)] == [1, -1]
    assert [desk.position("", each) for each in (SPOT, PERPETUAL)] == [0, -1]
    assert desk.result("trend") == (0, 1000, 0, 0, 1000)
    assert desk.period().closing_equity.exact == 100_000
    assert desk.is_calm


def test_the_loss_limit_sets_one_leg_against_the_other(desk):
    limit_settings.set_limits(desk.account, "", {"max_daily_loss": Decimal(1000)}, OPERATOR)
    desk.filled("buy", "1")
    desk.filled("sell", "1", symbol=PERPETUAL)
    desk.control.set_price(SPOT, 45_000)
    desk.move_to(45_900, PERPETUAL)
    desk.run(3)
    assert desk.is_calm

    desk.control.set_price(PERPETUAL, 46_000)
    desk.run_until(lambda: desk.alerts, 3)
    with pytest.raises(OverLimit, match="only exits pass"):
        desk.place("sell", "0.1", symbol=PERPETUAL)
    desk.filled("buy", "1", symbol=PERPETUAL)


@pytest.mark.parametrize(("loss", "pauses"), [("9.4", False), ("9.6", True)])
def test_the_tolerance_counts_coins_in_full_and_a_perpetual_by_its_result(
    open_account, loss, pauses
):
    desk = open_account(balances={"USDT": "20000"})
    desk.filled("buy", "0.2")
    desk.filled("sell", "1", symbol=PERPETUAL)
    desk.move_to(51_000, PERPETUAL)  # Equity is 19,000, and 0.05% of that 9.5.
    desk.venue.withdraw("USDT", loss, record=False)
    desk.settle()

    assert desk.status.paused == pauses


def test_the_loss_limit_prices_a_hedged_coin_that_is_not_followed_before_it_trips(open_account):
    desk = open_account(PERPETUAL, balances={"USDT": "100000", "BTC": "1"})
    limit_settings.set_limits(desk.account, "", {"max_daily_loss": Decimal(1000)}, OPERATOR)
    desk.filled("sell", "1")
    desk.control.set_price(SPOT, 52_000)
    desk.move_to(52_000)
    desk.run(3)
    assert desk.is_calm

    desk.control.set_price(PERPETUAL, 53_000)
    desk.run_until(lambda: desk.alerts, 3)
