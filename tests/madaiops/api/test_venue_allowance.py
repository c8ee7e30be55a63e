"""When a bot's question about leverage or fees must leave the allowance to the passes."""

import pytest

from madaiops.api.venue_settings import is_nearly_spent
from venues.capabilities import RateLimit
from venues.interface import BudgetUse


@pytest.mark.parametrize(
    ("limit", "used", "expected"),
    [
        (RateLimit("weight", 100, 60), 61, True),
        (RateLimit("weight", 100, 60), 60, False),
        (RateLimit("requests", 100, 1), 75, False),
        (RateLimit("orders", 100, 60), 100, False),
    ],
)
def test_only_a_long_window_of_reads_counts(limit, used, expected):
    assert is_nearly_spent(BudgetUse([(limit, used)], 0, 0)) is expected
