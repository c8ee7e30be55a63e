"""Brackets and targets, as an operator places, reads and moves them."""

from decimal import Decimal

from orders.models import Order
from tests.madaiops.dashboard.pages import do, text
from tests.madaiops.dashboard.test_ticket import review, send

LEVELS = {"stop_loss": "48000", "take_profit": "52000"}


def test_a_ticket_reviews_its_levels_and_its_orders_read_as_one_family(make_world, operator):
    world = make_world(fee_rate=0)
    reviewed = review(operator, type="market", price="", quantity="0.1", **LEVELS)
    assert "48,000.00: about -200.00 USDT" in text(reviewed).replace("\N{MINUS SIGN}", "-")
    send(operator, reviewed)
    world.settle()

    entry = Order.objects.earliest("pk")
    for part in ("entry", "stop", "target"):
        assert f"{part} of bracket {entry.pk}" in text(operator.get("/"))
    story = text(operator.get(f"/orders/{entry.pk}/"))
    assert "its stop rests at the venue" in story and "sell 0.1 on a stop at 48,000" in story


def test_a_level_on_the_wrong_side_is_shown_at_its_field(world, operator):
    refused = review(operator, stop_loss="49500")
    assert "below the entry's price" in refused.context["form"].errors["stop_loss"][0]


def test_a_ticket_takes_a_target_position(make_world, operator):
    world = make_world("alpaca")
    aim = {"symbol": "AAPL", "type": "market", "side": "", "quantity": "", "price": ""}
    send(operator, review(operator, **aim, target_position="10"))
    world.settle()
    reviewed = review(operator, **aim, target_position="-5")
    assert "sell 10, and once that has filled sell 5 AAPL" in text(reviewed)
    send(operator, reviewed)
    world.settle()
    assert world.position("manual") == -5


def test_an_unprotected_position_is_protected_and_moved_once_each(make_world, operator):
    world = make_world(fee_rate=0)
    world.filled("buy", "0.1")
    asked = {"account": "main", "strategy": "trend", "symbol": "BTC/USDT", **LEVELS, "review": ""}
    assert "Protect…" in text(operator.get("/positions/"))
    reviewed = operator.get(operator.get("/protect/").url, asked)
    assert "Protect 0.1 BTC/USDT of trend" in text(reviewed)
    (page,) = {send(operator, reviewed).url for _ in range(2)}
    world.settle()
    assert "Protect…" not in text(operator.get("/positions/"))

    reviewed = operator.get(operator.get(f"{page}move/").url, {"stop_loss": "49000", "review": ""})
    assert "48,000.00 → 49,000.00" in text(reviewed)
    assert {send(operator, reviewed).url for _ in range(2)} == {page}
    world.settle()
    assert world.resting() == [("sell", Decimal("0.1"), 49_000), ("sell", Decimal("0.1"), 52_000)]
    assert len(world.venue_orders) == 5


def test_a_held_target_is_shown_as_held(make_world, operator):
    world = make_world("binance-usdm")
    world.filled("buy", "0.1", strategy="other")
    world.place("buy", "0.1", **LEVELS)
    world.settle()
    assert "Target, held by MadaiOps 52,000" in text(operator.get("/positions/"))


def test_an_open_order_is_given_to_another_strategy_with_what_it_fills(make_world, operator):
    world = make_world(fee_rate=0)
    order = world.working("buy", "0.1", "49000")
    page = f"/positions/{world.account.instruments.get(symbol='BTC/USDT').pk}/allocate/"
    assert "now belongs to grid" in do(
        operator, page, "allocate_order", order=order.pk, owner="grid"
    )
    world.venue.fill(order.client_order_id, "0.05")
    world.settle()
    assert (world.position(), world.position("grid")) == (0, Decimal("0.05"))
    assert "by quantity" in do(operator, page, "allocate_order", order=order.pk, owner="trend")
