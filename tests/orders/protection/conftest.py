from decimal import Decimal

import pytest

WITH_STOPS = ["binance-spot", "binance-usdm", "alpaca"]


@pytest.fixture
def make_desk(make_world):
    """A world with no fees, where `unit` is a handy size and `at(98)` is 98% of the price."""

    def make(venue, **settings):
        fees = {} if venue == "alpaca" else {"fee_rate": 0}
        world = make_world(venue, **(fees | settings))
        price = Decimal(world.control.prices()[world.symbols[0]])
        world.unit = Decimal(1) if venue == "alpaca" else Decimal("0.01")
        world.at = lambda percent: price * percent / 100
        world.levels = {"stop_loss": world.at(98), "take_profit": world.at(104)}
        world.move_to = lambda percent, **more: world.control.set_price(
            world.symbols[0], world.at(percent), **more
        )
        world.told = lambda: [each.kind for each in world.alerts if each.kind != "stream_silent"]
        return world

    return make


@pytest.fixture(params=WITH_STOPS)
def desk(request, make_desk):
    return make_desk(request.param)
