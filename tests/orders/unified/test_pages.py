"""The console, with a coin held and its perpetual sold short."""

import pytest

from tests.madaiops.dashboard.conftest import operator
from tests.madaiops.dashboard.pages import hidden_fields, text
from tests.madaiops.dashboard.test_ticket import close, send
from tests.orders.unified.conftest import PERPETUAL

__all__ = ["operator"]


@pytest.fixture
def hedged(desk):
    desk.filled("buy", "1", stop_loss=45_000)
    desk.filled("sell", "1", symbol=PERPETUAL, stop_loss=56_000)
    desk.move_to(52_000)
    desk.move_to(52_050, PERPETUAL)
    desk.settle()
    return desk


def test_closing_the_coin_leaves_the_perpetual_and_flattening_closes_both(hedged, operator):
    send(operator, close(operator, hedged, strategy="trend"))
    hedged.settle()
    assert (hedged.position(symbol=PERPETUAL), hedged.resting()) == (-1, [("buy", 1, 56_000)])

    hedged.filled("buy", "0.5")
    reviewed = operator.get("/flatten/main/", follow=True)
    assert "sell 0.5 BTC/USDT at market" in text(reviewed)
    assert "buy 1 BTC/USDT:USDT at market" in text(reviewed)
    operator.post(reviewed.wsgi_request.get_full_path(), hidden_fields(reviewed))
    hedged.settle()
    assert (hedged.balances(), hedged.resting()) == ({"USDT": 99_950}, [])
    assert hedged.is_calm
