import json
import os
import subprocess
from contextlib import nullcontext
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command

from madaiops.drill import judging, own_account, scenarios, throwaway
from madaiops.drill.judging import Result, Shown, VenueOrder
from tests.support.installation import MADAIOPS
from tests.support.waiting import wait_until
from venues.alpaca import parsing as alpaca


@pytest.mark.simulation
def test_by_default_it_runs_eight_faults_and_touches_nothing_of_the_users(tmp_path):
    (tmp_path / "scratch").mkdir()
    env = {
        **os.environ,
        "MADAIOPS_DATA_DIR": str(tmp_path / "data"),
        "DATABASE_URL": f"postgresql:///theirs?host={tmp_path}",
        "TMPDIR": str(tmp_path / "scratch"),
    }

    done = subprocess.run([*MADAIOPS, "drill", "--json"], env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)["scenarios"]
    assert [each["name"] for each in found] == list(judging.TITLES)
    assert all(len(each["venue_orders"]) == 1 and each["seconds_to_truth"] >= 0 for each in found)
    assert list((tmp_path / "scratch").iterdir()) == []
    assert not (tmp_path / "data" / "postgres").exists()


def test_a_failure_gives_exit_status_one(monkeypatch, capsys):
    monkeypatch.setattr(throwaway, "stages", lambda venue, markets: nullcontext(markets))
    monkeypatch.setattr(scenarios, "run", lambda casts: [Result("duplicate", problems=["Two."])])

    with pytest.raises(CommandError) as failure:
        call_command("drill", "--json")

    assert failure.value.returncode == 1
    assert json.loads(capsys.readouterr().out)["passed"] is False


@pytest.mark.parametrize(
    ("states", "at_venue", "problem"),
    [
        (["FILLED"], [], "The venue has 0 orders, not 1."),
        (["FILLED"], ["open"], "but the venue has id 7, open"),
        (["WORKING"], ["open"], "not FILLED"),
        (["REJECTED", "FILLED"], ["filled"], "We showed REJECTED, 2 executed, which was never"),
    ],
)
def test_each_kind_of_wrong_screen_is_caught(states, at_venue, problem):
    shown = [(0, Shown(state, Decimal(2))) for state in states]
    orders = [VenueOrder("7", status, Decimal(2)) for status in at_venue]

    (found,) = judging.compare(Result("duplicate", orders, shown), scenarios.FILLED)

    assert problem in found


def test_a_fraction_of_a_share_is_worth_the_dollar_that_alpaca_asks():
    asset = {"symbol": "AAPL", "status": "active", "tradable": True, "fractionable": True}
    price = Decimal(170)
    assert 1 <= own_account._smallest(alpaca.rules(asset), price) * price < Decimal("1.01")


@pytest.mark.simulation
def test_on_an_account_nothing_is_placed_without_a_yes(bot):
    done = bot.installation.cli("drill", "--account", bot.account, input="\n", check=False)

    assert done.returncode == 1
    assert "with REAL money" in done.stderr and "Nothing was placed" in done.stderr
    assert bot.ledger()["orders"] == []


@pytest.mark.simulation
def test_on_an_account_it_uses_tiny_far_orders_and_leaves_the_others_alone(bot):
    theirs = bot.working(quantity="0.00012", price="42500", post_only=True)  # The drill's terms.
    before = bot.get(f"/orders/{theirs['id']}/events")["items"]

    done = bot.installation.cli("drill", "--account", bot.account, input="Yes\n")

    assert "4 of 4 passed" in done.stdout and "in doubt" in done.stdout
    ledger = bot.ledger()
    untouched, *probes = ledger["orders"]
    assert (untouched["status"], ledger["trades"]) == ("open", [])
    assert [(each["status"], each["post_only"]) for each in probes] == [("canceled", True)] * 4
    assert (untouched["price"], untouched["quantity"]) in [
        (each["price"], each["quantity"]) for each in probes
    ]
    for each in probes:
        assert Decimal(each["price"]) <= 42_500
        assert Decimal(each["price"]) * Decimal(each["quantity"]) < 6  # The venue's least is 5.
    after = bot.get(f"/orders/{theirs['id']}/events")["items"]
    assert {(e["state"], e["in_doubt"]) for e in after[len(before) - 1 :]} == {("WORKING", False)}
    assert (bot.status()["trading"], bot.alerts()) == ("active", [])


@pytest.mark.simulation
def test_on_a_paused_account_it_says_so_and_places_nothing(bot):
    bot.shell.cli("kill", bot.account)

    done = bot.installation.cli("drill", "--account", bot.account, "--yes", check=False)

    assert done.returncode == 1 and f"{bot.account} is paused" in done.stderr
    assert bot.get("/orders")["items"] == []


@pytest.mark.simulation
def test_stopped_while_sending_it_leaves_no_order_open_or_in_doubt(bot):
    command = [*MADAIOPS, "drill", "--account", bot.account, "--yes"]
    with subprocess.Popen(command, env=bot.installation.env, stderr=subprocess.PIPE) as drill:
        wait_until(lambda: bot.get("/orders")["items"], "the drill's first order")
        drill.terminate()
        assert b"are being cancelled" in drill.stderr.read()

    assert drill.returncode == 130
    ours = [bot.wait_for(each, "CANCELED") for each in bot.get("/orders")["items"]]
    assert len(ours) == 4 and not any(each["in_doubt"] for each in ours)
    # The repeated order goes through the workers, so it may have been cancelled unsent.
    assert [each["status"] for each in bot.ledger()["orders"]] in (["canceled"] * n for n in (3, 4))
    assert all(each["venue_order_id"] for each in ours if each["sequence"] != 1)
    assert bot.status()["trading"] == "active"
