from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from venues.binance import funding
from venues.payload import to_ms
from venues.types import Funding


def at(hour, seconds=0):
    return datetime(2027, 1, 4, tzinfo=UTC) + timedelta(hours=hour, seconds=seconds)


@pytest.mark.parametrize("rate_lag", [0, 5])
def test_funding_shows_at_once_on_a_symbol_that_is_not_followed(local_desk, clock, rate_lag):
    desk = local_desk("binance-usdm")
    desk.control.trade(desk.key, "ETH/USDT", "buy", 1)
    assert desk.venue.funding(["ETH/USDT"]) == {}
    desk.control.pay_funding(desk.key, "ETH/USDT", "0.0003", record=False, rate_lag=rate_lag)
    expected = {"ETH/USDT": Funding(Decimal("0.0003"), at(15, 1), Decimal(3000), "USDT")}
    for _ in range(2):
        assert desk.venue.funding(["ETH/USDT", "GONE/USDT"]) == expected
        clock.shift(10)
    assert desk.venue.activities(desk.opened_at) == []


@pytest.mark.parametrize(
    ("now", "coming", "due_at", "rate"),
    [
        (at(16, 2), at(24), at(16), 2),  # The index has moved on, and the history not yet.
        (at(16, 2), at(17), at(16), 2),  # And the interval has been shortened.
        (at(16, 2), at(16), at(16), 2),
        (at(16, -2), at(16), at(8), 1),
        (at(13, 2), at(16), at(8), 1),
        (at(12, 2), at(16), at(8), 1),  # Halfway between two is no funding time.
        (at(8, 2), at(16), at(8), 1),
    ],
)
def test_the_latest_funding_is_found_before_the_history_has_it(now, coming, due_at, rate):
    index = {"markPrice": "9", "lastFundingRate": "2", "nextFundingTime": to_ms(coming)}
    history = [{"fundingTime": to_ms(at(hour)) + 3, "fundingRate": "1"} for hour in (0, 8)]
    assert funding.latest(index, history, now, "USDT") == Funding(rate, due_at, 9, "USDT")
