"""Strategies and the unallocated rest always add up to what the account holds."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orders.errors import Conflict, Invalid
from orders.ledger import allocations
from orders.rules.sharing import shares
from orders.store.journal import Journal
from reconciliation.incidents import breaks
from reconciliation.streams import holding
from tests.support.world import OPERATOR

BTC = "BTC/USDT"


def allocate(world, quantity, target, source="", **more):
    return allocations.allocate(
        world.account_id,
        "btcusdt",
        Decimal(quantity),
        source=source,
        target=target,
        actor=OPERATOR,
        **more,
    )


def holders(world):
    held = allocations.holders(Journal(world.account), BTC)
    return {name: size for name, size in held.items() if size}


def realized(world):
    return dict(world.account.positions.exclude(realized=0).values_list("strategy", "realized"))


@pytest.fixture
def perpetual(make_world):
    return make_world("binance-usdm")


def test_what_the_account_came_with_is_allocated_then_protected(make_world):
    world = make_world("binance-usdm", before=lambda w: w.venue.trade(BTC, "buy", "0.5"))
    allocate(world, "0.5", "trend")
    stop = world.working("sell", "0.5", stop_price=Decimal(49_000), reduce_only=True)
    assert holders(world) == {"trend": Decimal("0.5")}
    world.control.set_price(BTC, 48_900)
    world.run_until(lambda: stop.state == "FILLED" and not holders(world))
    assert [world.position(name) for name in ("trend", "")] == [0, 0]


def test_coins_that_were_sold_but_never_bought_are_netted_with_no_order(world):
    world.filled("sell", "0.5")
    allocate(world, "0.5", "trend", price=Decimal(40_000))
    assert (holders(world), realized(world)) == ({"": Decimal("9.5")}, {"trend": 5000})
    assert len(world.venue_orders) == 1


def test_an_outside_trade_on_spot_leaves_no_position_behind(world):
    world.venue.trade(BTC, "buy", "1")
    world.run_until(lambda: world.position("") == Decimal("0.999"))
    allocate(world, "2", "trend")
    assert (world.position(""), holders(world)) == (0, {"": Decimal("8.999"), "trend": 2})


def test_opposite_sides_are_netted_and_the_netting_reversed(perpetual):
    perpetual.filled("buy", "1")
    perpetual.filled("sell", "1", strategy="grid")
    entry = allocate(perpetual, "1", "Trend", source="GRID")
    assert holders(perpetual) == {}
    allocations.reverse(entry, OPERATOR)
    assert holders(perpetual) == {"trend": 1, "grid": -1}
    with pytest.raises(Conflict):
        allocations.reverse(entry, OPERATOR)


def test_the_givers_stop_is_cut_to_what_it_keeps(perpetual):
    perpetual.filled("buy", "1")
    stop = perpetual.working("sell", "1", stop_price=Decimal(49_000), reduce_only=True)
    allocate(perpetual, "0.4", "grid", source="trend")
    perpetual.run_until(lambda: stop.replaced_by_id)
    assert stop.replaced_by.quantity == Decimal("0.6")


@pytest.mark.parametrize(
    ("quantity", "source"), [("10.1", ""), ("-1", ""), ("1", "nobody"), ("0", "")]
)
def test_nobody_gives_what_they_do_not_hold(world, quantity, source):
    with pytest.raises(Invalid, match="quantity"):
        allocate(world, quantity, "trend", source)


def test_a_form_allocates_once(world):
    assert allocate(world, "1", "trend", key="one") == allocate(world, "1", "trend", key="one")
    assert world.position() == 1
    with pytest.raises(Conflict):
        allocate(world, "2", "trend", key="one")


def test_a_liquidation_leaves_each_holder_flat_with_its_share_of_the_loss(perpetual):
    perpetual.filled("buy", "1")
    perpetual.filled("buy", "3", strategy="grid")
    perpetual.control.set_price(BTC, 49_000)
    perpetual.venue.liquidate(BTC)
    perpetual.run_until(lambda: perpetual.breaks and not holders(perpetual))
    assert realized(perpetual) == {"trend": -1000, "grid": -3000}
    assert not breaks.can_assign(perpetual.breaks[0])


def test_deleveraging_is_shared_by_size(perpetual):
    perpetual.filled("buy", "1")
    perpetual.filled("buy", "3", strategy="grid")
    perpetual.venue.deleverage(BTC, "2")
    perpetual.run_until(lambda: perpetual.position() != 1)
    assert holders(perpetual) == {"trend": Decimal("0.5"), "grid": Decimal("1.5")}


@given(
    st.lists(st.integers(-50, 200), min_size=1, max_size=5),
    st.integers(1, 1000),
    st.sampled_from([1, -1]),
)
def test_shares_add_up_stay_on_the_step_and_reverse_nobody(sizes, closed, sign):
    step = Decimal("0.001")
    held = {str(n): sign * size * step for n, size in enumerate(sizes)}
    if sum(sizes) <= 0:
        return
    closed = sign * min(closed, sum(sizes)) * step
    given_up = shares(held, closed, step)
    assert sum(given_up.values()) == closed
    for holder, share in given_up.items():
        assert share % step == 0 and share * held[holder] >= 0 and abs(share) <= abs(held[holder])


@pytest.mark.parametrize("gone", ["sold", "passed on"])
def test_what_has_gone_since_cannot_be_given_back(world, gone):
    entry = allocate(world, "2", "trend")
    if gone == "sold":
        world.filled("sell", "1")
    else:
        allocate(world, "1", "grid", source="trend")
    with pytest.raises(Conflict, match="trend now holds 1 "):
        allocations.reverse(entry, OPERATOR)


def test_a_liquidation_that_is_booked_ahead_of_earlier_fills_still_leaves_all_flat(make_world):
    world = make_world("binance-usdm")
    world.filled("buy", "1")
    late = world.working("buy", "3", "49000", strategy="grid")
    world.venue.fill(late.client_order_id)
    world.jump(0.1)
    world.simulator.exchange.clearing.liquidate(
        world.simulator.exchange.accounts[world.key], "USDT"
    )
    events = [each for message in world.line.take() for each in world.adapter.parse_event(message)]

    for report in reversed(events):
        holding.apply(world.account_id, [report])

    assert [world.position(name) for name in ("trend", "grid", "")] == [0, 0, 0]
    assert world.account.positions.get(strategy="grid").realized == 3000
