import random
from collections import Counter
from contextlib import suppress
from decimal import Decimal

import pytest

from venues.simulator.control import Control, ControlError
from venues.simulator.core import Simulator


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["binance-spot", "binance-usdm"])
def test_random_trading_neither_makes_nor_loses_money(name, seed, clock):
    simulator, chance = Simulator(name, seed=seed), random.Random(seed)
    control = Control(simulator)
    key = control.add_account(balances={"USDT": 2000})["key"]
    wallet, archive = simulator.exchange.accounts[key].wallet, simulator.exchange.archives[key]
    for _ in range(1000):
        price, stop = (chance.choice([None, chance.randint(90, 110)]) for _ in range(2))
        side, quantity = chance.choice(["buy", "sell"]), chance.randint(1, 9)
        with suppress(ControlError):
            control.trade(key, "SOL/USDT", side, quantity, price, stop)
        control.set_price("SOL/USDT", chance.randint(90, 110), chance.choice([None, 2]))
        if chance.random() < 0.3 and (resting := archive.open_orders()):
            control.cancel(key, chance.choice(resting).client_id)
        assert wallet.free("SOL") >= 0
        assert sum(wallet.locked.values()) == sum(order.locked for order in archive.open_orders())

    expected = Counter({"USDT": Decimal(2000)})
    for record in (*archive.trades.values(), *archive.entries):
        expected.update(record.movements)
    assert Counter(wallet.totals) == expected
    assert len(archive.trades) > 50
    for order in archive.orders.values():
        traded = sum(trade.quantity for trade in archive.trades_of[order.serial])
        assert traded == order.executed <= order.terms.quantity
