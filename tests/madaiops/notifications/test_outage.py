"""The channels hear of PostgreSQL's own trouble. A call of `tell` stands for a second."""

from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest
import redis
from django.db import DatabaseError, connection

from madaiops.launcher.database import connect_directly
from madaiops.notifications import carrier, outage
from madaiops.notifications.outage import BLIP_SECONDS, OutageWatch
from tests.support.waiting import wait_until

pytestmark = pytest.mark.django_db

ADD_CHANNEL = """
    INSERT INTO notifications_channel
        (name, service, sealed_url, critical_only, held_until, retry_at, failures, problem,
        account_ids, created_at, read_until)
    VALUES ('phone', %s, %s, true, now(), now(), 0, '', '[]', now(), now())
"""
DOWN, BACK = "MadaiOps: PostgreSQL is down (critical)", "MadaiOps: PostgreSQL is back"


@pytest.fixture
def timers(inbox):
    with connect_directly() as database:  # Committed, as a probe has a connection of its own.
        database.execute(ADD_CHANNEL, carrier.seal(inbox.url))
        both = [OutageWatch(), OutageWatch()]
        run(both, 1)
        yield both
        database.execute("DELETE FROM notifications_channel")


def run(timers, seconds):
    for timer in timers:
        with suppress(DatabaseError):
            timer.probe()
        for _ in range(seconds):
            timer.tell()


@contextmanager
def read_only():
    name = connection.settings_dict["NAME"]
    with connect_directly() as database:
        database.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        try:
            yield
        finally:
            database.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")


def outlast_a_blip(timers):
    for _ in range(2):  # A probe in between, which must not count as a success.
        run(timers, BLIP_SECONDS - 1)


def titles(inbox):
    return [message["title"] for message in inbox.messages]


def test_two_timers_tell_of_each_outage_and_its_end_once_and_of_no_blip(timers, inbox):
    with read_only():
        run(timers, BLIP_SECONDS - 1)
    run(timers, 1)
    assert titles(inbox) == []
    for _ in range(2):
        with read_only():
            outlast_a_blip(timers)
        run(timers, 2)
    assert titles(inbox) == [DOWN, BACK, DOWN, BACK]


def test_it_is_tried_until_it_arrives_and_then_repeated(timers, inbox, monkeypatch):
    monkeypatch.setattr(outage, "RETRY_SECONDS", 0)
    monkeypatch.setattr(outage, "REPEAT_AFTER", timedelta(seconds=1))
    inbox.status = 500
    with read_only():
        outlast_a_blip(timers[:1])
        inbox.status = 200
        wait_until(lambda: run(timers[:1], 1) or titles(inbox) == [DOWN, DOWN])


def test_it_is_told_without_redis_too(timers, inbox, monkeypatch):
    monkeypatch.setattr(outage, "client", lambda: redis.from_url("unix:///nonexistent"))
    with read_only():
        outlast_a_blip(timers[:1])
    assert titles(inbox) == [DOWN]
