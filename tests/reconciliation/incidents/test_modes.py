"""A mode that cannot be booked is switched on while the account is connected."""

import pytest

from orders.errors import Paused
from reconciliation.incidents import breaks, resuming
from tests.support.world import OPERATOR


def has_clean_pass(world):
    return resuming.checklist(world.account)[-1].met


def test_it_pauses_until_the_mode_is_switched_back(make_world):
    world = make_world("binance-usdm")
    world.venue.configure(hedge_mode=True)

    world.run_until(lambda: world.status.paused, 65)

    (finding,) = world.breaks
    assert "choose One-way Mode" in world.alerts[0].message
    with pytest.raises(Paused, match="a mode that cannot be booked"):
        world.place("buy", "0.1")
    breaks.resolve(finding, "other", OPERATOR)
    world.run(12)
    assert (len(world.breaks), has_clean_pass(world)) == (2, False)

    world.venue.configure(hedge_mode=False)
    world.run_until(lambda: has_clean_pass(world), 15)
