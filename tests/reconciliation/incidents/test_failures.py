"""Nothing fails in silence, and an acknowledgement covers only what was seen."""

from contextlib import suppress
from decimal import Decimal
from unittest.mock import Mock

import pytest

from orders.connectivity import accounts
from orders.errors import Conflict, Refusal
from orders.models import Account
from reconciliation import tasks
from reconciliation.incidents import alerts
from reconciliation.incidents.stakes import Stake
from reconciliation.models import SyncState
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.runs import passes
from tests.support.world import OPERATOR
from venues.interface import VenueError


@pytest.fixture
def committing(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def acknowledge_all(world):
    alerts.acknowledge([each.pk for each in world.alerts], OPERATOR)


@pytest.mark.parametrize(
    ("read", "words"),
    [("prices", "Market prices"), ("activities", "The records"), ("server_time", "clock")],
)
def test_a_read_that_keeps_failing_is_an_alert_with_its_cause(world, monkeypatch, read, words):
    with monkeypatch.context() as patch:
        patch.setattr(world.adapter, read, Mock(side_effect=VenueError("No such luck")))
        world.run(10)
        assert world.is_calm
        world.run_until(lambda: world.alerts, 130)

    (alert,) = world.alerts
    assert alert.kind == "read_failing" and words in alert.message
    assert alert.message.endswith("No such luck.")
    world.run_until(lambda: world.alerts[0].cleared_at)


def test_an_outage_that_turns_critical_needs_a_new_acknowledgement(world):
    world.venue.fault("outage", for_seconds=60)
    world.run_until(lambda: world.alerts)
    acknowledge_all(world)

    world.run_until(lambda: world.alerts[0].severity == "critical")

    assert not world.alerts[0].acknowledged_at


@pytest.mark.parametrize(
    ("kind", "seconds", "renewed"),
    [("bot_silent", 20, True), ("second_instance", 20, False), ("second_instance", 70, True)],
)
def test_a_recurrence_needs_a_new_acknowledgement(world, kind, seconds, renewed):
    alerts.raise_alert(world.account, AlertKind(kind), "trend", "Once.")
    acknowledge_all(world)
    world.jump(seconds)

    again = alerts.raise_alert(world.account, AlertKind(kind), "trend", "Twice.")

    assert (again.count, again.acknowledged_at is None) == (2, renewed)


def test_a_stake_that_creeps_up_needs_a_new_acknowledgement(world):
    def revision_at(usd):
        stake = Stake(f"{usd} USD", Decimal(usd))
        kind = AlertKind.CANCEL_UNCONFIRMED
        return alerts.raise_alert(world.account, kind, "", "Open.", stake=stake).revision

    assert [revision_at(usd) for usd in (100, 105, 90, 109, 112, 120)] == [1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("others_go", [False, True])
def test_a_run_of_refusals_is_an_alert_unless_other_orders_go(world, committing, others_go):
    for _ in range(5):
        with committing(), suppress(Refusal):
            world.place("buy", "0.1", "49000.001")
        if others_go:
            world.place("buy", "0.01", "49000")
        world.run(3)

    told = [each.message for each in world.alerts]
    assert len(told) == (not others_go)
    assert others_go or "trend on BTC/USDT are not getting through. The last: price" in told[0]


def test_an_order_that_waits_in_vain_is_an_alert_in_the_venues_words(world, committing):
    body = {"code": -2015, "msg": "Invalid API-key, IP, or permissions for action."}
    world.venue.fault("reply", status=401, body=body, times="always")

    with committing():
        order = world.place("buy", "0.1")
        world.run_until(lambda: order.state == "EXPIRED")

    (alert,) = world.alerts
    assert alert.kind == "orders_refused" and "Invalid API-key" in alert.message


def test_an_error_of_our_own_is_an_alert_that_turns_critical(world, monkeypatch):
    monkeypatch.setattr(passes, "reconcile", Mock(side_effect=KeyError("secret")))
    monkeypatch.setattr(tasks, "connection", Mock())

    tasks.reconcile(world.account_id)
    assert world.alerts[0].severity == "warning"
    world.jump(10)
    tasks.reconcile(world.account_id)

    (alert,) = world.alerts
    assert alert.message == "Checking the account has failed with KeyError."
    assert alert.severity == "critical"


def connect(world, name, keys):
    options = {"actor": OPERATOR, "base_url": f"http://{name}.invalid"}
    return accounts.add_account(name, world.account.venue, world.symbols, **keys, **options)[0]


@pytest.mark.parametrize("venue", ["binance-spot", "binance-usdm", "alpaca"])
def test_one_venue_account_is_connected_once(make_world, venue):
    world = make_world(venue)
    second_key, other = world.venue.add_key(), connect(world, "other", world.control.add_account())

    with pytest.raises(Conflict, match="already connected as main"):
        connect(world, "again", second_key)
    with pytest.raises(Conflict, match="already connected as main"):
        accounts.replace_keys(other, **second_key, actor=OPERATOR)
    accounts.replace_keys(world.account, **second_key, actor=OPERATOR)


def test_the_same_key_is_refused_where_the_venue_gives_no_id(world):
    Account.objects.update(identity="")
    secret = world.simulator.exchange.accounts[world.key].secret

    with pytest.raises(Conflict, match="already connected as main"):
        connect(world, "again", {"key": world.key, "secret": secret})


def test_a_pair_that_an_earlier_release_let_in_is_an_alert(world):
    Account.objects.update(identity=None)
    again = connect(world, "again", world.venue.add_key())
    SyncState.objects.filter(pk=world.account_id).update(pass_state={})

    world.run_until(lambda: again.alerts.filter(kind="connected_twice").exists(), 5)


def test_an_outage_neither_clears_nor_hides_a_cancel_that_is_not_confirmed(world):
    order = world.working("buy", "2", "49000")
    world.venue.fault("outage", for_seconds=100)
    world.run(40)
    acknowledge_all(world)

    world.cancel(order)
    world.run(30)

    alert = world.account.alerts.get(kind="cancel_unconfirmed", cleared_at=None)
    assert alert.at_stake == "2 BTC, worth 98,000.00 USDT" and not alert.acknowledged_at
