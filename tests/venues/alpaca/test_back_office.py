"""What the broker does to an account by itself."""

from decimal import Decimal

import pytest

from venues.types import TimeInForce


def causes(world, kind):
    return [found.cause for found in world.findings(kind)]


def test_a_bust_is_a_reversing_entry_and_one_break(world):
    order = world.filled("buy", "10")
    world.run(5)

    world.venue.bust(order.venue_order_id)
    world.run(130)

    assert causes(world, "break") == ["bust"] and world.status.paused
    assert [alert.kind for alert in world.alerts] == ["bust"]
    assert (order.executed_quantity, world.position(), order.is_closed) == (0, 0, True)
    assert order.fills.count() == 2
    assert world.balances() == world.venue_balances()


@pytest.mark.simulation
def test_a_bust_of_one_fill_leaves_the_order_working(world):
    order = world.working("buy", "10", "190")
    for quantity in (3, 4):
        world.venue.fill(order.venue_order_id, quantity)
    world.run(5)

    world.venue.bust(order.venue_order_id)
    world.run(70)

    assert (order.state, order.executed_quantity, world.position()) == ("PARTIALLY_FILLED", 3, 3)
    assert causes(world, "break") == ["bust"]


@pytest.mark.simulation
@pytest.mark.parametrize(("quantity", "state"), [(10, "FILLED"), (6, "CANCELED")])
def test_a_correction_replaces_the_fill(world, quantity, state):
    order = world.filled("buy", "10")
    world.run(5)

    world.venue.correct(order.venue_order_id, quantity, "199.5")
    world.run(130)

    assert (order.state, order.executed_quantity) == (state, quantity)
    assert (order.average_price, world.position()) == (Decimal("199.5"), quantity)
    assert causes(world, "break") == ["bust"]
    assert world.balances() == world.venue_balances()


@pytest.mark.simulation
@pytest.mark.parametrize(("ratio", "held", "entry"), [("4", (40, 120), 50), ("0.1", (1, 3), 2000)])
def test_a_split_overnight_is_explained_and_open_orders_are_flagged(world, ratio, held, entry):
    world.filled("buy", "10")
    world.filled("buy", "30", strategy="carry")
    world.control.close_market()
    queued = world.working("sell", "1", "9000")

    world.control.split("AAPL", ratio)
    world.run(70)

    assert (world.position(), world.position("carry")) == held
    assert {each.entry_price for each in world.account.positions.all()} == {entry}
    assert (causes(world, "explained"), world.breaks, world.status.paused) == (["split"], [], False)
    (alert,) = world.alerts
    assert alert.kind == "split" and "Open orders to review: 1" in alert.message
    assert len(queued.entries("flagged")) == 1


@pytest.mark.simulation
def test_an_order_that_a_split_replaces_is_a_new_order_for_a_person_to_assign(world):
    world.filled("buy", "10")
    order = world.working("buy", "10", "180", time_in_force=TimeInForce.GTC)

    world.control.split("AAPL", 2)
    world.run(70)

    adjusted = world.account.orders.get(origin="foreign")
    assert order.state == "CANCELED" and "Replaced" in order.reason
    assert (adjusted.quantity, adjusted.price, world.position()) == (20, 90, 20)
    assert (causes(world, "explained"), causes(world, "break")) == (["split"], ["foreign_order"])


@pytest.mark.simulation
def test_dividends_fees_and_transfers_are_explained(world):
    world.filled("buy", "3000")
    world.venue.configure(fee_per_share_sold="0.01")
    world.filled("sell", "1000")
    world.run(70)  # The fee is already held back from the cash, but has no record yet.
    assert causes(world, "explained") == []

    world.control.close_market()
    world.run(70)
    assert causes(world, "explained") == []
    world.control.open_market()
    world.run(20)
    world.venue.pay_dividend("AAPL", "0.26")
    world.run(20)
    world.venue.withdraw("USD", 1000)
    world.run(20)

    assert [found.summary for found in world.findings("explained")] == [
        "Fee (FEE): -10 USD.",
        "Dividend (DIV) on AAPL: 520 USD.",
        "Transfer (CSW): -1000 USD.",
    ]
    assert world.balances() == world.venue_balances()
    assert world.is_calm


@pytest.mark.simulation
def test_fees_smaller_than_the_rounding_raise_no_alarm(world):
    for _ in range(6):
        world.venue.charge_fee("0.3")
        world.run(8)
    world.run(130)

    assert causes(world, "explained") == ["fee"] * 6
    assert world.is_calm


def test_a_small_fee_is_not_booked_as_rounding_while_the_records_cannot_be_read(world):
    world.venue.fault("error_before", on="activities", for_seconds=10)
    world.venue.charge_fee("0.4")

    world.run(20)

    assert list(world.account.adjustments.values_list("kind", flat=True)) == ["opening", "fee"]
    assert world.is_calm


def test_cash_that_nothing_explains_is_a_break(world):
    world.venue.withdraw("USD", 200, record=False)

    world.run_until(lambda: world.status.paused, 20)

    assert causes(world, "break") == ["balance_mismatch"]
