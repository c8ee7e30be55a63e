"""Bots that keep trading through any trouble, and the audit of what came of it."""

import itertools
import threading
from collections import Counter
from decimal import Decimal

import urllib3

from tests.support.bots import MARKET
from tests.support.waiting import wait_until

TRADERS = 3
PAUSE_SECONDS = 0.25
STATUSES = {"WORKING": "open", "FILLED": "filled", "CANCELED": "canceled"}


class Load:
    """Each decision goes to every address, and is repeated until one acknowledges it."""

    def __init__(self, bot, urls=None, patience_seconds=5):
        self.bot, self.urls = bot, urls or [bot.installation.url]
        self.acknowledged, self.cancelled, self.statuses = {}, set(), Counter()
        self._stop = threading.Event()
        headers = {"Authorization": f"Bearer {bot.token}"}
        self._http = urllib3.PoolManager(
            maxsize=8, retries=False, timeout=patience_seconds, headers=headers
        )
        self._threads = [threading.Thread(target=self._trade, args=[n]) for n in range(TRADERS)]

    def __enter__(self):
        self.bot.shell.cli("limits", "clear", self.bot.account)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _trade(self, trader):
        for turn in itertools.count():
            is_market = turn % 2
            terms = {
                "quantity": "0.001",
                "strategy": f"load-{trader}",
                **(MARKET if is_market else {}),
            }
            order = self._insist("/orders", self.bot.decision(**terms))
            if not order:
                return
            self.acknowledged[order["id"]] = order["client_order_id"]
            self._stop.wait(PAUSE_SECONDS)
            if not is_market and self._insist(f"/orders/{order['id']}/cancel"):
                self.cancelled.add(order["id"])

    def _insist(self, path, body=None):
        while not self._stop.is_set():
            if answers := [each for url in self.urls if (each := self._post(url, path, body))]:
                return answers[0]
            self._stop.wait(PAUSE_SECONDS)
        return None

    def _post(self, url, path, body):
        try:
            reply = self._http.request("POST", f"{url}/api/v1{path}", json=body)
        except urllib3.exceptions.HTTPError:
            return None
        self.statuses[reply.status] += 1
        return reply.json() if reply.status < 300 else None

    def wait_for_trading(self, orders=5):
        """Until that many decisions made from now on have reached the venue."""
        earlier = set(self.acknowledged.values())

        def arrived():
            at_venue = {each["client_order_id"] for each in self.bot.ledger()["orders"]}
            return at_venue & (set(self.acknowledged.values()) - earlier)

        wait_until(lambda: len(arrived()) >= orders, "orders to flow", 120)

    def audit(self):
        """After the load has stopped: nothing lost, nothing doubled, no false alarm."""
        ours = settled(self.bot)
        assert self.acknowledged.items() <= {(o["id"], o["client_order_id"]) for o in ours}
        # A decision that was given two client ids would look like two at the venue.
        assert len({o["sequence"] for o in ours}) == len(ours)
        assert {o["state"] for o in ours if o["type"] == "market"} <= {"FILLED", "EXPIRED"}
        assert {o["state"] for o in ours if o["id"] in self.cancelled} <= {"CANCELED", "EXPIRED"}
        assert set(self.statuses) <= {200, 201, 503}
        assert self.bot.status()["trading"] == "active"
        # A host that is cut off can hold an account's lock twice in a row, which is past the limit.
        fair = {"outage", "stream_silent", "cancel_unconfirmed", "account_locked"}
        # A part that stays down says so, and orders expire meanwhile.
        fair |= {"part_down", "orders_refused"}
        assert [alert for alert in self.bot.alerts() if alert["kind"] not in fair] == []


def doubles(bot):
    counts = Counter(each["client_order_id"] for each in bot.ledger()["orders"])
    return [client_id for client_id, count in counts.items() if count > 1]


def all_orders(bot):
    page = bot.get("/orders", limit=1000)
    orders = page["items"]
    while page["next"]:
        page = bot.get("/orders", limit=1000, cursor=page["next"])
        orders += page["items"]
    return orders


def differences(bot):
    """Where our orders and fills differ from the venue's ledger."""
    ours, ledger = all_orders(bot), bot.ledger()
    never_sent = ("CANCELED", "EXPIRED")
    we_say = {
        (o["venue_order_id"], STATUSES.get(o["state"], o["state"]), Decimal(o["executed_quantity"]))
        if o["venue_order_id"]
        else (o["id"], o["state"], o["reason"])
        for o in ours
        if o["venue_order_id"] or o["state"] not in never_sent
    }
    they_say = {
        (o["venue_order_id"], o["status"], Decimal(o["executed"])) for o in ledger["orders"]
    }
    our_fills = Counter(fill["trade_id"] for order in ours for fill in order["fills"])
    their_fills = Counter(trade["trade_id"] for trade in ledger["trades"])
    return [*(we_say ^ they_say), *(our_fills - their_fills), *(their_fills - our_fills)]


def settled(bot):
    """All of our orders, once they equal the ledger. Also runs `verify`."""
    try:
        wait_until(lambda: not differences(bot), "our books to equal the venue's", 120)
    except AssertionError as error:
        error.add_note(str(differences(bot)[:20]))
        raise
    assert doubles(bot) == []
    bot.shell.cli("verify")
    return all_orders(bot)
