"""A fresh account on a running installation and simulator, with a token to trade it."""

import itertools
import secrets
from datetime import UTC, datetime

import pytest
import urllib3
from redis import Redis

from tests.support.shell import Shell
from tests.support.waiting import wait_until

RESTING = {
    "symbol": "BTC/USDT",
    "side": "buy",
    "type": "limit",
    "quantity": "0.01",
    "price": "49000",
}
MARKET = {"type": "market", "price": None}


class Bot:
    """`options` go to `account add`, and `at_venue` to the simulator's `add_account`."""

    def __init__(
        self, installation, shell, simulator, *options, symbols="BTC/USDT,ETH/USDT", **at_venue
    ):
        self.installation, self.shell, self.venue = installation, shell, simulator.control
        self.account = f"account-{secrets.token_hex(4)}"
        keys = self.venue.add_account(**at_venue)
        self.key, self.secret = keys["key"], keys["secret"]
        shell.cli(
            *("account", "add", self.account, "--venue", simulator.venue, "--symbols", symbols),
            *("--base-url", simulator.url, *options),
            env={f"MADAIOPS_VENUE_{name.upper()}": value for name, value in keys.items()},
        )
        self.token = shell.cli("token", "add", "tester", "--account", self.account).stdout.strip()
        self._http = urllib3.PoolManager(maxsize=64, retries=False, timeout=60)
        self._sequence, self._signal_time = itertools.count(), datetime.now(UTC).isoformat()

    def request(self, method, path, json=None, *, headers=None, **options):
        """The raw reply, with `.status` and `.json()`. `path` is under /api/v1."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        url = f"{self.installation.url}/api/v1{path}"
        return self._http.request(method, url, json=json, headers=headers, **options)

    def get(self, path, **query):
        return _expect(200, self.request("GET", path, fields=query))

    def decision(self, **changes):
        """A new decision: a buy that rests, unless changed. A field set to None is left out."""
        identity = {"signal_time": self._signal_time, "sequence": next(self._sequence)}
        fields = {"account": self.account, "strategy": "trend", **RESTING, **identity, **changes}
        return {name: value for name, value in fields.items() if value is not None}

    def post(self, decision, **options):
        return self.request("POST", "/orders", decision, **options)

    def place(self, **changes):
        return _expect(201, self.post(self.decision(**changes)))

    def working(self, **changes):
        return self.wait_for(self.place(**changes), "WORKING")

    def order(self, order):
        return self.get(f"/orders/{order['id']}")

    def cancel(self, order):
        return _expect(200, self.request("POST", f"/orders/{order['id']}/cancel"))

    def amend(self, order, key=None, **changes):
        headers = {"Idempotency-Key": key or secrets.token_hex(8)}
        return self.request("POST", f"/orders/{order['id']}/amend", changes, headers=headers)

    def wait_for(self, order, state=None, seconds=60, **fields):
        """The order, once it has that state and those fields."""
        wanted, seen = {**fields, **({"state": state} if state else {})}, {}

        def arrived():
            seen.update(self.order(order))
            return wanted.items() <= seen.items()

        try:
            wait_until(arrived, wanted, seconds)
        except AssertionError as error:
            error.add_note(f"Last seen: {seen}")
            raise
        return seen

    def status(self):
        return self.get(f"/accounts/{self.account}")

    def wait_until_live(self):
        wait_until(lambda: self.status()["feed"] == "live", "a live feed")
        return self

    def alerts(self, kind=None):
        return [each for each in self.get("/alerts")["items"] if kind in (None, each["kind"])]

    def limits(self, *options):
        return self.shell.cli("limits", "set", self.account, *options)

    def ledger(self):
        """What the venue really holds."""
        return self.venue.ledger(self.key)

    def fault(self, kind, **options):
        self.venue.fault(self.key, kind, **options)

    def fill(self, order, *quantity_and_price):
        self.venue.fill(self.key, order["client_order_id"], *quantity_and_price)

    def retire(self):
        """Spares the installation from following this account for the rest of the run."""
        self.shell.cli("account", "set", self.account, "--no-enabled")
        self._http.clear()


def forget_spent_budget(installation, simulator):
    """Accounts at one address share a request budget, which a run of quick tests would use up.

    The venue's own count goes too: the first account at an address holds it against the documented
    limits, until it has read that they are lifted.
    """
    simulator.control.set_rate_limits(lifted=True)
    with Redis.from_url(installation.redis_url) as client:
        for key in client.keys("budget:*"):
            client.delete(key)


def _expect(status, reply):
    assert reply.status == status, reply.data
    return reply.json()


@pytest.fixture(scope="session")
def shell(installation):
    with Shell(installation) as running:
        yield running


@pytest.fixture
def new_bot(installation, shell, simulator):
    """Makes bots, with the arguments of `Bot`. It does not wait for their feeds."""
    made = []
    forget_spent_budget(installation, simulator)

    def make(*options, simulator=simulator, **more):
        made.append(Bot(installation, shell, simulator, *options, **more))
        return made[-1]

    yield make
    for each in made:
        each.retire()


@pytest.fixture
def bot(new_bot):
    """A bot on a fresh account whose feed is live."""
    return new_bot().wait_until_live()
