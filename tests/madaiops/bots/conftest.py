import json
import re
from decimal import Decimal

import pytest
from django.utils import timezone

from madaiops.bots import webhooks
from madaiops.bots.tradingview import ALERT_TEXT
from tests.support.world import OPERATOR, START, Live
from venues.types import plain

RELEASED_TEXT = json.dumps(
    {
        "symbol": "{{exchange}}:{{ticker}}",
        "side": "{{strategy.order.action}}",
        "quantity": "{{strategy.order.contracts}}",
        "order_id": "{{strategy.order.id}}",
        "time": "{{time}}",
        "fired_at": "{{timenow}}",
    }
)
TEXTS = {"new": ALERT_TEXT, "released": RELEASED_TEXT}


class Script:
    """A strategy on TradingView. It keeps its own position, and hears nothing back."""

    def __init__(self, world, text):
        self.world, self.text, self.holds = world, text, Decimal(0)
        path = webhooks.create(world.account, "trend", OPERATOR)
        self.webhook = webhooks.find(path.removeprefix("/hooks/"))

    def fire(self, change, id=None, **more):
        """The message for a trade, all in one bar."""
        change, symbol = Decimal(change), self.world.symbols[0]
        self.holds += change
        values = {
            "exchange": "BINANCE" if "/" in symbol else "NASDAQ",
            "ticker": symbol.replace("/", ""),
            "strategy.order.action": "buy" if change > 0 else "sell",
            "strategy.order.contracts": plain(abs(change)),
            "strategy.order.id": id or ("Long" if change > 0 else "Short"),
            "strategy.position_size": plain(self.holds),
            "time": f"{START:%Y-%m-%dT%H:%M:%SZ}",
            "timenow": f"{timezone.now():%Y-%m-%dT%H:%M:%SZ}",
        }
        filled = re.sub("{{(.*?)}}", lambda match: values[match[1]], self.text)
        return json.dumps(json.loads(filled) | more).encode()

    def deliver(self, body):
        return Live(webhooks.receive(self.webhook, body).order.pk)

    def send(self, *arguments, **more):
        self.world.jump(1)
        return self.deliver(self.fire(*arguments, **more))

    def trade(self, *arguments, **more):
        """Returns the real position afterwards."""
        self.send(*arguments, **more)
        self.world.settle()
        return self.world.position()

    @property
    def alerts(self):
        return [each for each in self.world.alerts if each.kind != "stream_silent"]

    @property
    def told(self):
        return " ".join(each.message + each.latest for each in self.alerts)


@pytest.fixture
def make_script(make_world):
    def make(form, venue="binance-spot", **settings):
        if venue == "binance-spot":
            settings = {"fee_rate": "0.001", "balances": {"USDT": 200_000}} | settings
        return Script(make_world(venue, **settings), TEXTS[form])

    return make


@pytest.fixture(params=TEXTS)
def form(request):
    return request.param


@pytest.fixture
def slow_fills(monkeypatch):
    """The broker takes each order at once, and fills it a moment later. `settle` waits for that."""

    def delay(world, seconds=1):
        exchange, settle, held = world.simulator.exchange, world.settle, []
        release = exchange.release

        def release_later(order):
            held.append(order)
            world.later(seconds, fill_oldest)
            return order

        def fill_oldest():
            order = exchange.archives[world.key].orders[held.pop(0).serial]
            if order.is_open:
                release(order)

        def settle_when_filled():
            world.run_until(lambda: not world.account.orders.open().exists())
            settle()

        monkeypatch.setattr(exchange, "release", release_later)
        monkeypatch.setattr(world, "settle", settle_when_filled)

    return delay
