from decimal import Decimal

import pytest

from tests.madaiops.dashboard.pages import do, text


def path_of_break(world):
    world.run_until(lambda: world.breaks)
    return f"/breaks/{world.breaks[0].pk}/"


@pytest.fixture
def traded_by_hand(world):
    world.venue.trade("BTC/USDT", "buy", "0.2")
    path = path_of_break(world)
    world.run(3)
    return path


def test_missing_money_shows_ours_beside_theirs(world, operator):
    world.venue.withdraw("USDT", "2500.5", record=False)
    page = text(operator.get(path_of_break(world)))
    assert "USDT 1,000,000 997,499.5 -2,500.5" in page
    assert "Small losses have added up" in page


def test_a_break_is_acknowledged_classed_and_reversed(world, operator, traded_by_hand):
    do(operator, traded_by_hand, "acknowledge", these=f"{world.alerts[0].pk}:1", note="Looking")
    page = do(operator, traded_by_hand, "resolve", verdict="manual_trade", note="It was Other")
    assert "Manual trade, by trader" in page
    assert world.alerts[0].acknowledged_by == "trader"
    assert world.breaks[0].resolved_at

    page = do(operator, traded_by_hand, "reverse", note="It was not")
    assert "It was Other" in page
    assert "Reversed, by trader" in page
    assert not world.breaks[0].resolved_at


def test_assigning_moves_the_trade_into_the_strategy(world, operator, traded_by_hand):
    do(operator, traded_by_hand, "assign", strategy="trend")
    assert world.position("trend") == Decimal("0.1998")


def test_the_second_to_resolve_is_told_who_was_first(admin, operator, traded_by_hand):
    do(admin, traded_by_hand, "resolve", verdict="other")
    assert "desk has already resolved" in do(
        operator, traded_by_hand, "resolve", verdict="transfer"
    )


@pytest.mark.parametrize("where", ["break", "history"])
def test_checking_again_brings_a_full_pass(world, operator, traded_by_hand, where):
    before = world.status.sync.verified_at
    do(
        operator,
        traded_by_hand if where == "break" else "/reconciliation/",
        "check",
        account="main",
    )
    world.run(1)
    assert world.status.sync.verified_at > before


@pytest.mark.simulation
def test_the_history_shows_passes_and_both_sides_of_a_healed_difference(world, operator):
    order = world.working("buy", "0.1", "49000")
    world.venue.fault("mute")
    world.venue.fill(order.client_order_id)
    world.run_until(lambda: world.findings("healed"))

    page = text(operator.get("/reconciliation/?account=MAIN&kind=healed"))
    assert "state WORKING FILLED" in page
    assert "matched" in page
    assert "state WORKING" not in text(operator.get("/reconciliation/?kind=break"))
