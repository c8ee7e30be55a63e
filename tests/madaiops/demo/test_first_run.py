"""One `madaiops up` with the demo, from its first start to a start without it."""

import json
import re
import shlex
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from madaiops.demo.api_client import ApiClient
from tests.support.installation import Installation
from tests.support.shell import Shell
from tests.support.waiting import wait_until
from venues.simulator.control import Control

pytestmark = [pytest.mark.crash, pytest.mark.xdist_group("demo")]

RESTING = {"strategy": "mine", "symbol": "BTC/USDT", "side": "buy", "type": "limit"}
RESTING |= {"quantity": "0.01", "price": "40000", "signal_time": "2027-01-04T15:30:00Z"}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("demo"), demo=True) as running:
        printed = re.search(r"madaiops (token add .*)", running.output)[1]
        running.token = running.cli(*shlex.split(printed)).stdout.strip()
        running.api = ApiClient(running.url, running.token).call
        with Shell(running) as shell:
            code = "from madaiops.demo import paper; print(*paper._credentials())"
            running.key, running.secret = shell.python(code).split()
        yield running


def venue_url(demo):
    return demo.sql("SELECT base_url FROM orders_account")[0]["base_url"]


def place_and_fill(demo, sequence, between):
    order = demo.api("POST", "/orders", {**RESTING, "sequence": sequence})
    wait_until(lambda: demo.api("GET", f"/orders/{order['id']}")["state"] == "WORKING")
    between()
    Control(venue_url(demo)).fill(demo.key, order["client_order_id"])
    wait_until(lambda: demo.api("GET", f"/orders/{order['id']}")["state"] == "FILLED")


def test_the_bot_keeps_the_paper_account_busy(demo):
    def states():
        return {order["state"] for order in demo.api("GET", "/orders?strategy=demo")["items"]}

    def resting_roles():
        found = demo.api("GET", "/orders?strategy=demo-swing&state=WORKING")["items"]
        return {order["role"] for order in found}

    wait_until(lambda: {"WORKING", "FILLED"} <= states(), seconds=120)
    wait_until(lambda: resting_roles() == {"stop_loss", "take_profit"})
    assert demo.api("GET", "/accounts/paper")["paper"] is True
    assert [a for a in demo.api("GET", "/alerts")["items"] if a["kind"] != "outage"] == []


def test_the_simulator_is_started_again_with_its_orders(demo):
    def kill_simulator():
        demo.kill("simulator")
        address = urlsplit(venue_url(demo))
        wait_until(lambda: socket.socket().connect_ex((address.hostname, address.port)) == 0)

    place_and_fill(demo, 1, kill_simulator)


def test_nothing_is_lost_when_everything_is_killed_and_the_venue_must_move(demo):
    def power_cut():
        old = urlsplit(venue_url(demo))
        demo.kill_everything()
        with socket.create_server((old.hostname, old.port)):
            demo.start()

    place_and_fill(demo, 2, power_cut)
    assert demo.api("GET", "/accounts/paper")["trading"] == "active"
    demo.cli("verify")


def test_no_key_is_in_the_logs_or_readable_in_the_database(demo):
    stored = json.dumps(demo.sql("SELECT * FROM orders_account"), default=str)
    stored += json.dumps(demo.sql("SELECT raw FROM orders_logentry"))
    for secret in (demo.key, demo.secret, demo.token):
        assert secret not in stored + demo.output
        assert subprocess.run(["grep", "-rq", secret, demo.data / "logs"]).returncode == 1


def test_without_the_demo_the_paper_account_is_off(demo):
    demo.stop()
    demo.demo = False
    demo.start()

    assert "simulator" not in demo.running_parts()
    assert "switched off" in demo.cli("account", "list").stdout
    wait_until(lambda: not demo.api("GET", "/alerts?open=true")["items"])
