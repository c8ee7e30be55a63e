"""The service's watch over itself. A call of `check` stands for a second."""

import threading
from unittest import mock

import pytest
import redis
from django.db import connection

from madaiops.bots import hearing
from madaiops.launcher import repeating
from madaiops.launcher.ports import free_port
from madaiops.monitoring import heartbeats, parts
from madaiops.monitoring.outside import FAILURES_IN_A_BLIP, OutsideHeartbeat
from madaiops.notifications import channels
from madaiops.notifications.models import Channel
from reconciliation.rules.alert_kinds import AlertKind
from tests.madaiops.notifications.sending import alert, deliver
from tests.support.inbox import SECRET
from tests.support.world import OPERATOR


@pytest.fixture(autouse=True)
def long_running(monkeypatch, redis_url):
    monkeypatch.setattr(heartbeats, "STARTED", heartbeats.STARTED - 3600)
    yield
    redis.from_url(redis_url).delete(*map(heartbeats.key, heartbeats.ROLES))


def work(*, but=None):
    if but != "web":
        hearing.listen()
    for role in heartbeats.ROLES:
        if role == but:
            heartbeats.client().delete(heartbeats.key(role))
        else:
            heartbeats.beat.run(role)


def watch(world, watcher, seconds, *, without=None):
    for _ in range(seconds):
        world.jump(1)
        work(but=without)
        watcher.check()


def standing(world):
    return list(world.account.alerts.filter(cleared_at=None))


@pytest.mark.parametrize("part", ["web", "worker-submit"])
def test_a_part_that_stops_for_more_than_a_blip_is_one_alert_until_it_is_back(world, part):
    watcher = parts.PartsWatch()
    for _ in range(2):
        watch(world, watcher, 1)
        watch(world, watcher, parts.BLIP_SECONDS - 1, without=part)
    assert standing(world) == []
    watch(world, watcher, 10, without=part)
    assert [(each.cause, each.revision) for each in standing(world)] == [(part, 1)]
    watch(world, watcher, 11)
    assert standing(world) == []


def test_a_part_has_longer_to_start(world):
    watcher = parts.PartsWatch()
    watch(world, watcher, parts.START_SECONDS - 1, without="streams")
    assert standing(world) == []
    watch(world, watcher, 1, without="streams")
    assert [each.cause for each in standing(world)] == ["streams"]


def test_without_redis_only_redis_is_blamed(world, monkeypatch, tmp_path):
    watcher = parts.PartsWatch()
    watch(world, watcher, 1)
    monkeypatch.setattr(heartbeats, "client", lambda: redis.from_url(f"unix://{tmp_path}/none"))
    watch(world, watcher, parts.BLIP_SECONDS)
    assert [each.cause for each in standing(world)] == ["redis"]


def test_a_repeated_step_that_keeps_failing_raises_an_alert_with_its_cause(world, monkeypatch):
    stop, tries = threading.Event(), iter(range(3))

    def count_orders():
        if next(tries) == 2:
            stop.set()
        raise ValueError("no such column")

    monkeypatch.setattr(repeating, "BLIP_SECONDS", 0)
    with mock.patch.object(connection, "close"):  # The test's transaction is on it.
        repeating.repeat(count_orders, 0, stop)
    (raised,) = standing(world)
    assert "count_orders keeps failing. ValueError: no such column" in raised.message
    world.jump(parts.STEP_MENDED_AFTER.total_seconds())
    watch(world, parts.PartsWatch(), 1)
    assert standing(world) == []


def test_the_monitor_is_pinged_only_while_all_works_and_people_can_be_told(world, inbox, settings):
    def pings(**trouble):
        before = inbox.pings
        work(**trouble)
        OutsideHeartbeat().beat()
        return inbox.pings > before

    settings.HEARTBEAT_URL = inbox.ping_url
    assert not pings()
    channels.add("desk", inbox.url, False, OPERATOR)
    assert pings()
    assert not pings(but="worker-reconcile")
    alert(world)
    world.jump(121)
    assert not pings()
    deliver(world)
    assert pings()
    Channel.objects.update(failures=5)
    assert not pings()


@pytest.mark.parametrize("cause", ["HTTP status 404", "could not be reached"])
def test_pings_that_keep_failing_raise_an_alert_without_the_url(world, inbox, settings, cause):
    channels.add("desk", inbox.url, False, OPERATOR)
    nobody = f"http://127.0.0.1:{free_port()}/{SECRET}"
    settings.HEARTBEAT_URL = inbox.ping_url if "404" in cause else nobody
    inbox.status, heartbeat = 404, OutsideHeartbeat()
    work()
    for _ in range(FAILURES_IN_A_BLIP + 1):
        assert standing(world) == []
        heartbeat.beat()
    (raised,) = standing(world)
    assert raised.kind == AlertKind.MONITOR_UNREACHED
    assert cause in raised.message and SECRET not in raised.message
    settings.HEARTBEAT_URL, inbox.status = inbox.ping_url, 200
    heartbeat.beat()
    assert standing(world) == []
