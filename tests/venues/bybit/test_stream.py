from contextlib import closing
from dataclasses import replace

import pytest

from venues import registry
from venues.bybit import adapter
from venues.interface import VenueError


def test_the_heartbeat_is_answered_and_is_no_event(open_desk, monkeypatch):
    monkeypatch.setattr(adapter, "PING", replace(adapter.PING, every_seconds=0.5))
    with closing(open_desk("bybit").venue.subscribe()) as stream:
        assert [stream.receive(10) for _ in range(4)] == [[]] * 4


def test_a_refused_log_in_names_its_cause(open_desk, redis):
    connection = replace(open_desk("bybit").connection, secret="another-secret")
    with pytest.raises(VenueError, match="The stream was refused: Error sign"):
        registry.connect("bybit", connection, redis).subscribe()
