import pytest

from venues.budget import Budget, Tier
from venues.capabilities import RateLimit
from venues.interface import Throttled

CALLS = RateLimit("calls", 20, 40, per_account=True, decays=True)
ONE = {"calls": 1}


@pytest.fixture
def budget(redis, clock):
    return Budget(redis, "decay", "key", [CALLS])


def used(budget):
    return budget.use().used[0][1]


def test_a_count_falls_steadily_and_no_window_resets_it(budget, clock):
    budget.spend({"calls": 20}, Tier.CANCEL)
    counts = []
    for _ in range(5):
        clock.shift(10)
        counts.append(used(budget))
    assert counts == [15, 10, 5, 0, 0]


def test_the_wait_is_until_the_request_fits_its_tier(budget, clock):
    budget.spend({"calls": 18}, Tier.URGENT)
    with pytest.raises(Throttled) as caught:
        budget.spend({"calls": 2}, Tier.ROUTINE)
    assert caught.value.retry_after_seconds == 10
    clock.shift(9)
    with pytest.raises(Throttled):
        budget.spend({"calls": 2}, Tier.ROUTINE)
    clock.shift(1)
    budget.spend({"calls": 2}, Tier.ROUTINE)


def test_a_count_stops_at_its_limit(budget, clock):
    budget.settle({}, {"calls": 500}, {})
    clock.shift(10)
    assert used(budget) == 15


def test_what_is_held_does_not_decay_and_is_not_held_for_ever(budget, clock):
    assert budget.hold(ONE, Tier.CANCEL, wanted=25) == 20
    clock.shift(30)
    assert used(budget) == 20
    clock.shift(11)
    assert used(budget) == 0


def test_a_clock_that_wavers_earns_nothing(budget):
    budget.spend({"calls": 10}, Tier.CANCEL)
    for offset in (1, 0, 1, 0, 1):
        budget.set_clock_offset(offset)
        budget.spend(ONE, Tier.CANCEL)
    assert used(budget) == 15
