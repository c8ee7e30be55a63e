"""The daily closure, from 04:00 to 04:10 in Japan."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from reconciliation.runs.reading import attempt
from tests.support import world as worlds
from tests.support.waiting import wait_until
from venues.bitflyer.capabilities import BITFLYER
from venues.interface import VenueError
from venues.types import Result

BID = "7400000"
FOUR = datetime(2027, 1, 5, 19, tzinfo=UTC)
NOTICE = "bitFlyer closes daily from 04:00 to 04:10 JST"


@pytest.fixture
def world(make_world, monkeypatch):
    """With a position. To be quick, the venue closes only at 04:08."""
    monkeypatch.setattr(worlds, "START", FOUR + timedelta(minutes=7.8))
    world = make_world("bitflyer")
    world.filled("buy", "0.1")
    return world


def run_to(world, minutes):
    world.run((FOUR + timedelta(minutes=minutes) - timezone.now()).total_seconds())


def close(world, minutes=2, **options):
    run_to(world, 8)
    world.control.close_for_maintenance(minutes * 60, **options)
    world.kill_stream_process()  # The world's stream takes no refusal from the venue.


def reopen(world):
    run_to(world, 10)
    world.stream_is_up = True


@pytest.mark.parametrize(
    ("minutes", "is_covered"), [(-0.1, False), (0, True), (14.9, True), (15, False), (1440, True)]
)
def test_the_hours_are_japans_with_five_minutes_to_spare(minutes, is_covered):
    assert bool(BITFLYER.closure_notice(FOUR + timedelta(minutes=minutes))) is is_covered


@pytest.mark.parametrize("status", [200, 400, 500, 503])
def test_a_refusal_for_maintenance_leaves_no_doubt(local_desk, status):
    desk = local_desk("bitflyer")
    desk.fault("reply", status=status, body={"status": -2, "error_message": "Under maintenance"})
    assert desk.send(desk.order()).result is Result.NOT_EXECUTED


def test_a_closed_market_is_a_halt_only_outside_those_hours(local_desk, clock):
    desk = local_desk("bitflyer")
    desk.control.halt(desk.symbol)
    assert not desk.venue.listing([desk.symbol]).rules[0].trading
    clock.move_to(FOUR)
    assert desk.venue.listing([desk.symbol]).rules[0].trading


def test_the_stream_is_cut_and_comes_back(open_desk):
    desk = open_desk("bitflyer")
    with closing(desk.venue.subscribe()) as stream:
        desk.control.close_for_maintenance(0.3)
        with pytest.raises(VenueError, match="The stream ended"):
            wait_until(lambda: stream.receive(0.1))
    wait_until(lambda: not attempt(lambda: desk.venue.subscribe().close()))


@pytest.mark.simulation
@pytest.mark.parametrize("answers", [False, True])
def test_it_wakes_nobody_and_orders_say_why_they_wait(world, answers):
    resting = world.working("buy", "0.2", BID)
    close(world, answers=answers)
    run_to(world, 8.7)
    world.cancel(resting)
    hasty = world.place("buy", "0.3", send_by=FOUR + timedelta(minutes=9))
    patient = world.place("buy", "0.4", send_by=FOUR + timedelta(minutes=12))

    run_to(world, 9.5)
    assert hasty.state == "EXPIRED" and NOTICE in hasty.reason
    assert patient.state == "PENDING_NEW" and NOTICE in patient.held_reason
    reopen(world)
    run_to(world, 15.2)

    assert (resting.state, patient.state, world.status.feed) == ("CANCELED", "FILLED", "live")
    assert world.is_calm  # The warning of an expired order follows a commit, and here is none.


@pytest.mark.simulation
def test_a_reply_that_it_swallows_pauses_nothing(world):
    run_to(world, 8)
    world.venue.fault("lose_reply")
    order = world.place("buy", "0.2")
    world.submit()
    close(world)

    run_to(world, 9)
    assert order.in_doubt
    reopen(world)
    run_to(world, 11)

    assert order.state == "FILLED" and world.is_calm


@pytest.mark.simulation
def test_one_that_overruns_is_an_outage(world):
    close(world, minutes=30)
    run_to(world, 14.9)
    assert world.is_calm
    run_to(world, 15.2)
    assert [(each.kind, each.severity) for each in world.alerts] == [("outage", "critical")]
