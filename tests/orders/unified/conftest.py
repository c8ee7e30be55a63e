"""One account with spot and perpetuals. BTC starts at 50,000 on both markets."""

import pytest

from tests.orders.ledger.conftest import make_desk
from venues.registry import CAPABILITIES

__all__ = ["make_desk"]

SPOT, PERPETUAL = "BTC/USDT", "BTC/USDT:USDT"
VENUES = [name for name, capabilities in CAPABILITIES.items() if capabilities.perpetuals]


# The core is the same for all of them, so the quick run takes one.
@pytest.fixture(
    params=[VENUES[0], *(pytest.param(e, marks=pytest.mark.simulation) for e in VENUES[1:])]
)
def open_account(request, make_desk):
    """With 100,000 USDT and no fees, unless told otherwise."""

    def open_(*symbols, **settings):
        usual = {"balances": {"USDT": "100000"}, "fee_rate": 0}
        return make_desk(request.param, symbols, **(usual | settings))

    return open_


@pytest.fixture
def desk(open_account):
    return open_account()
