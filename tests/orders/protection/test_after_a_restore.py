"""A backup that is older than a bracket's exits never leads to a second set of them."""

import pytest

from tests.reconciliation.runs.test_gaps import forgotten, restore

pytestmark = pytest.mark.simulation


def stops(desk):
    return [size for _, size, level in desk.resting() if level == desk.at(98)]


def test_exits_that_were_placed_after_the_backup_are_not_doubled(desk):
    entry = desk.working("buy", 10 * desk.unit, desk.at(99), **desk.levels)
    with forgotten(desk):
        desk.venue.fill(entry.client_order_id)
    restore(desk)
    desk.run(20)
    assert (stops(desk), len(desk.resting())) == ([10 * desk.unit], 2)
    assert desk.status.paused


@pytest.mark.parametrize("filled", [False, True])
def test_a_forgotten_entry_gets_its_bracket_back_with_its_decision(desk, filled):
    def decide():
        terms = ("buy", 10 * desk.unit, desk.at(99))
        return desk.place(*terms, **desk.levels, idempotency_key="entry")

    with forgotten(desk):
        client_id = decide().client_order_id
        desk.run(1)
        if filled:
            desk.venue.fill(client_id)
    restore(desk)
    desk.run(20)
    decide()
    if not filled:
        desk.venue.fill(client_id)
    desk.run(20)
    assert (stops(desk), len(desk.resting())) == ([10 * desk.unit], 2)
