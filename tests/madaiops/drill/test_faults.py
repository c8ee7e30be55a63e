"""The drill's scenarios on the shared installation: every venue, and with the stream muted."""

from functools import partial
from itertools import batched

import pytest
from playwright.sync_api import expect

from madaiops.demo.api_client import ApiClient
from madaiops.drill import judging, report, scenarios
from madaiops.drill.stage import Stage
from venues.registry import CAPABILITIES
from venues.simulator.core import first_markets

pytestmark = pytest.mark.simulation

MOST_ACCOUNTS = 24  # At once, on an installation that shares two cores with the other tests.
OTHER_DRILLS = [
    (venue, *each)
    for venue in sorted(CAPABILITIES.keys() - {"binance-spot"})
    for each in scenarios.offered_by(venue)
]


def cut_after_executing(stage):
    return scenarios.order_meets(stage, "cut_after")


@pytest.fixture
def new_stage(new_bot, installation, simulator_for):
    def make(venue="binance-spot", muted=False, market=None):
        market = market or first_markets(venue)[0]
        bot = new_bot(simulator=simulator_for(venue), symbols=market.rules.symbol)
        if muted:
            bot.fault("mute")
        api = ApiClient(installation.url, bot.token)
        return Stage(installation.data, api, bot.account, venue, market, bot.venue, bot.key)

    return make


def failures(results):
    return [result for result in results if result.problems]


def test_one_order_is_placed_and_displayed_with_the_stream_up_or_muted(new_stage, console):
    sending = [*scenarios.SCENARIOS[:5], cut_after_executing]
    casts = [(each, new_stage(muted=muted)) for muted in (False, True) for each in sending]

    results = scenarios.run(casts)

    assert failures(results) == []
    page = console("viewer")
    for result, (_, stage) in zip(results, casts, strict=True):
        assert len(result.venue_orders) == 1
        page.goto(f"/?q={stage.order['client_order_id']}")
        row = page.locator(f"[data-order-id='{stage.order['id']}']")
        expect(row).to_have_attribute("data-state", "FILLED")
    doubted = {r.name for r in results[6:] if any(shown.in_doubt for _, shown in r.shown)}
    assert {"cut_connection", "late_request"} <= doubted


@pytest.mark.parametrize("drills", list(batched(OTHER_DRILLS, MOST_ACCOUNTS, strict=False)))
def test_every_other_venue_keeps_what_its_contract_allows(new_stage, drills):
    casts = [(scenario, new_stage(venue, market=market)) for venue, scenario, market in drills]

    results = scenarios.run(casts)

    named = zip((stage.venue_name for _, stage in casts), results, strict=True)
    assert [(venue, result) for venue, result in named if result.problems] == []


def test_a_doubled_order_fails_the_drill(new_stage, monkeypatch):
    def duplicate(stage):
        trial = scenarios.duplicate(stage)
        twin = partial(stage.venue.trade, stage.key, "BTC/USDT", "buy", 2)
        twin(client_order_id=stage.order["client_order_id"])
        monkeypatch.setattr(judging, "PATIENCE_SECONDS", 1)
        return trial

    monkeypatch.setattr(judging, "WATCH_SECONDS", 0)
    (result,) = scenarios.run([(duplicate, new_stage())])

    assert "The venue has 2 orders, not 1." in result.problems
    assert report.as_text([result]).startswith("FAIL  The same order twice")
