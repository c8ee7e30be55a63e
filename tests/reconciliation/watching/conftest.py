import re
from unittest import mock

import pytest

from orders.connectivity import accounts
from tests.madaiops.dashboard.conftest import admin

__all__ = ["admin"]

READS_BY_POST = {
    "kraken": {
        *("GetApiKeyInfo", "BalanceEx", "OpenPositions", "Ledgers"),
        *("OpenOrders", "ClosedOrders", "QueryOrders", "TradesHistory"),
    }
}


def writes(world):
    """The requests so far that are not known to be reads."""
    assert world.sent
    others = {each.url.rpartition("/")[2] for each in world.sent if each.method != "GET"}
    return others - READS_BY_POST.get(world.account.venue, set())


@pytest.fixture
def watch(make_world):
    """Makes a world whose account is watched, with a read-only key and no symbols given. It keeps
    its requests in `sent`."""
    add_account = accounts.add_account

    def add_watched(name, venue, symbols, **options):
        return add_account(name, venue, [], watched=True, **options)

    def make(venue="binance-spot", before=lambda world: None, **settings):
        def prepare(world):
            # A market that the account has never used, at a price of 100.
            world.new = re.sub(r"^\w+", "NEW", world.symbols[0])
            world.sent, send = [], world.wire.send
            world.wire.send = lambda request: world.sent.append(request) or send(request)
            world.control.add_symbol(world.new, "100")
            before(world)
            world.venue.configure(can_trade=False)

        with mock.patch.object(accounts, "add_account", add_watched):
            return make_world(venue, before=prepare, **settings)

    return make
