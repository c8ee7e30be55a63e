from datetime import timedelta

import pytest

from reconciliation.housekeeping import watchdog


@pytest.fixture
def world(make_world):
    return make_world("bitflyer")


@pytest.fixture(params=["stream", "polling"])
def either_way(request, make_world, monkeypatch):
    """With the stream up, and with it down. The warning about that is then held off."""
    world = make_world("bitflyer")
    if request.param == "polling":
        monkeypatch.setattr(watchdog, "STREAM_PATIENCE", timedelta(days=1))
        world.kill_stream_process()
    return world
