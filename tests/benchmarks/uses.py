"""Each thing that people and bots do, through each interface. `Uses.all` names them."""

import asyncio
import itertools
import json
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlencode
from uuid import uuid4

import urllib3
from madaiops_client import Client
from websockets.sync.client import connect

from tests.benchmarks.console import page_socket
from tests.benchmarks.load import SMALL
from tests.benchmarks.past import DAYS
from tests.support.bots import MARKET, RESTING
from tests.support.waiting import wait_until

LAST_PASS = "SELECT * FROM reconciliation_pass WHERE {} AND started_at > %s ORDER BY id DESC"
UNACKNOWLEDGE = "UPDATE reconciliation_alert SET acknowledged_at = NULL WHERE id = %s"
REBUILD = """
import time
from orders.store import positions
from orders.store.journal import open_journal
began = time.perf_counter()
with open_journal(1) as journal:
    positions.rebuild(journal.account, "strategy-1", "BTC/USDT", {fill_id})
print(time.perf_counter() - began)
"""
CHECK_NOW = """
from orders.connectivity import accounts
from orders import audit
from reconciliation.runs import scheduling
scheduling.check_now(accounts.find({name!r}), audit.SYSTEM)
"""


class Uses:
    """A use that returns a float has timed itself, in seconds."""

    def __init__(self, bench, bot, history):
        self.bench, self.bot, self.history = bench, bot, history
        self.url, self.cookie = bench.installation.url, bench.signed_in()
        self.http, self.serial = urllib3.PoolManager(retries=False), itertools.count()
        self.client = Client(self.url, bot.token, strategy="client")
        self.hook = bot.shell.cli("webhook", "add", "hook", "--account", bot.account).stdout.strip()
        self.metrics_token = bot.shell.python(
            "from django.conf import settings; print(settings.METRICS_TOKEN)"
        )
        self.terms = {**RESTING, **SMALL, "account": bot.account, "strategy": "manual"}
        for _ in range(50):
            bot.working(**SMALL)

    def all(self):
        """By interface, and then by name. Those that add orders come after those that read."""
        account, old = self.bot.account, self.history // 2
        day = (datetime.now(UTC) - timedelta(days=DAYS // 2)).date()
        days = f"since={day}&until={day + timedelta(days=20)}"
        month, moment = f"since={day}&until={day + timedelta(days=30)}", f"{day}T12:07:30Z"
        filters = ["", f"account={account}", "strategy=strategy-3", "strategy=rare"]
        filters += ["symbol=ETH/USDT", "state=CANCELED", "state=REJECTED", "state=open"]
        filters += ["state=in_doubt", days, f"before={old}", f"strategy=strategy-2&{days}"]
        searches = [old, f"old-{old}", f"trade-{old + 1}", "nothing"]
        pages = [f"/orders/{old}/", "/positions/", "/health/", "/kill/", "/alerts/"]
        pages += ["/alerts/history/", "/reconciliation/", "/resume/", "/breaks/1/", "/limits/"]
        pages += ["/bots/", "/audit/", "/audit/?actor=person+1", f"/audit/?{days}", "/manage/"]
        pages += [f"/manage/accounts/{account}/", "/manage/users/", "/manage/tokens/"]
        pages += ["/alerts/1/", "/handover/", "/transfers/", "/setup/"]
        pages += ["/manage/channels/", "/profile/", "/export/orders.csv?strategy=rare"]
        pages += ["/export/fills.csv?strategy=rare", "/healthz"]
        lists = ["", "open=true", "strategy=rare", "symbol=ETH/USDT", "state=CANCELED"]
        calls = [f"/orders?{each}" for each in (*lists, f"cursor={old}")]
        calls += [f"/orders/{old}", f"/orders/{old}/events", "/alerts", "/alerts?open=true"]
        calls += [f"/accounts/{account}{part}" for part in ("", "/positions", "/balances")]
        money = ["markets", "fills", "ledger", "pnl", f"pnl?{month}", f"positions?as_of={moment}"]
        money += [f"balances?as_of={moment}", f"fills?{days}", f"ledger?{days}"]
        calls += [f"/accounts/{account}/{each}" for each in money]
        calls += [f"/events?wait=0&after={each}" for each in ("now", 0, 10 * old)]
        commands = ["account list", f"limits show {account}", "export orders --strategy rare"]
        return {
            "blotter": {f"/?{each}": partial(self.page, f"/?{each}") for each in filters},
            "search": {f"/?q={each}": partial(self.page, f"/?q={each}") for each in searches},
            "other pages": {
                **{each: partial(self.page, each) for each in pages},
                "/ticket/": partial(self.page, self.ticket()),
                "/metrics": partial(self.page, "/metrics"),
            },
            "API reads": {each: partial(self.call, each) for each in calls},
            "sockets": {"a blotter's first rows": self.first_push, "feed, a page": self.feed},
            "passes": {
                "routine": self.routine_pass,
                "full": self.full_pass,
                "a position rebuilt after a bust": self.rebuild,
            },
            "command line": {each: partial(self.command, each) for each in commands},
            "API writes": {
                "place": lambda: self.bot.place(**SMALL, **MARKET),
                "place, until the feed has its fill": self.place_and_hear,
                "cancel": partial(self.change, self.bot.cancel),
                "amend": partial(self.change, self.amend),
            },
            "client": {"place and wait": self.place_and_wait, "positions": self.client.positions},
            "webhook": {"signal": self.signal},
            "leases": {"renew": self.lease},
            "forms": {
                "review a ticket": lambda: self.page(
                    f"{self.ticket()}?review&{urlencode(self.terms)}"
                ),
                "send a ticket": lambda: self.submit(self.ticket(), **self.terms),
                "cancel": partial(
                    self.change, lambda one: self.submit(f"/orders/{one['id']}/cancel/")
                ),
                "amend": partial(self.change, self.amend_by_form),
                "acknowledge": self.acknowledge,
                "kill a strategy": self.kill,
                "pause": partial(self.submit, "/pause/", scope="all"),
            },
        }

    def page(self, path):
        headers = {"Cookie": self.cookie, "Authorization": f"Bearer {self.metrics_token}"}
        reply = self.http.request("GET", self.url + path, headers=headers)
        assert reply.status == 200, (path, reply.status)

    def submit(self, path, **fields):
        """Returns where it leads."""
        token = self.cookie.partition("csrftoken=")[2].partition(";")[0]
        headers = {"Cookie": self.cookie, "X-CSRFToken": token}
        reply = self.http.request("POST", self.url + path, fields=fields, headers=headers)
        assert reply.status == 302, (path, reply.status)
        return reply.headers["Location"]

    def ticket(self):
        return f"/ticket/{uuid4()}/"

    def amend_by_form(self, order):
        self.submit(f"/orders/{order['id']}/amend/{uuid4()}/", price="48000")

    def acknowledge(self):
        alert_id = self.history // 20
        self.bench.installation.sql(UNACKNOWLEDGE, alert_id)
        began = time.perf_counter()
        self.submit("/alerts/", do="acknowledge", these=alert_id)
        return time.perf_counter() - began

    def kill(self):
        """With one order open, until its tally is shown."""
        strategy = f"doomed-{next(self.serial)}"
        self.bot.working(**SMALL, strategy=strategy)
        began = time.perf_counter()
        self.page(self.submit("/kill/", scope=f"1:{strategy}"))
        return time.perf_counter() - began

    def lease(self):
        claim = {"strategy": "leased", "instance": "only"}
        assert self.bot.request("POST", "/leases", claim).status == 200

    def call(self, path):
        reply = self.bot.request("GET", path)
        assert reply.status == 200, reply.data

    def command(self, text):
        self.bench.installation.cli(*text.split())

    def first_push(self):
        async def listen():
            async with page_socket(self.url, self.cookie) as socket:
                began = time.perf_counter()
                while "data-order-id" not in await socket.receive_str():
                    pass
                return time.perf_counter() - began

        return asyncio.run(listen())

    def _feed(self, after):
        return connect(
            f"{self.url.replace('http', 'ws')}/api/v1/events?after={after}",
            additional_headers={"Authorization": f"Bearer {self.bot.token}"},
            proxy=None,
        )

    def feed(self):
        began = time.perf_counter()
        with self._feed(5 * self.history) as socket:
            assert json.loads(socket.recv())["items"]
            return time.perf_counter() - began

    def place_and_hear(self):
        with self._feed("now") as socket:
            socket.recv()
            began, order = time.perf_counter(), self.bot.place(**SMALL, **MARKET)
            wanted = {"order_id": order["id"], "type": "fill"}.items()
            while not any(wanted <= each.items() for each in json.loads(socket.recv())["items"]):
                pass
            return time.perf_counter() - began

    def change(self, how):
        order = self.bot.working(**SMALL)
        began = time.perf_counter()
        how(order)
        return time.perf_counter() - began

    def amend(self, order):
        assert self.bot.amend(order, price="48000").status == 200

    def place_and_wait(self):
        order = self.client.place("BTC/USDT", "buy", "0.001", key=f"key-{next(self.serial)}")
        assert self.client.wait(order).state == "FILLED"

    def signal(self):
        body = {"symbol": "BTCUSDT", "side": "buy", **SMALL, "time": datetime.now(UTC).isoformat()}
        assert self.http.request("POST", self.url + self.hook, json=body).status == 201

    def routine_pass(self):
        return self._pass_after(datetime.now(UTC), 'NOT "full"')

    def full_pass(self):
        now = datetime.now(UTC)
        self.bot.shell.python(CHECK_NOW.format(name=self.bot.account))
        return self._pass_after(now, '"full"')

    def _pass_after(self, now, which):
        last, *_ = wait_until(lambda: self.bench.installation.sql(LAST_PASS.format(which), now))
        return (last["finished_at"] - last["started_at"]).total_seconds()

    def rebuild(self):
        """Of a fill that 5,000 others have followed."""
        return float(self.bot.shell.python(REBUILD.format(fill_id=self.history - 5000)))
