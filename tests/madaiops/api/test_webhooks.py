import json
import re
import shlex
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from madaiops.bots.tradingview import ALERT_TEXT
from tests.support.tools import CHECKOUT


class Hook:
    def __init__(self, bot):
        self.bot = bot
        self.path = bot.shell.cli("webhook", "add", "tv", "--account", bot.account).stdout.strip()
        self.fired_at = datetime.now(UTC)
        self.bar = self.fired_at - timedelta(hours=4)

    def alert(self, action="buy", contracts="0.01", id="Long", ago=timedelta(), position="0.01"):
        """The text that the console offers, filled in as TradingView does it."""
        values = {
            **{"exchange": "BINANCE", "ticker": "BTCUSDT", "strategy.order.id": id},
            **{"strategy.order.action": action, "strategy.order.contracts": contracts},
            "time": f"{self.bar - ago:%Y-%m-%dT%H:%M:%SZ}",
            "strategy.position_size": position,
            "timenow": f"{self.fired_at - ago:%Y-%m-%dT%H:%M:%SZ}",
        }
        text = ALERT_TEXT
        for name, value in values.items():
            text = text.replace("{{" + name + "}}", value)
        return text

    def send(self, body, method="POST"):
        url, headers = self.bot.installation.url + self.path, {"Content-Type": "text/plain"}
        return urllib3.request(method, url, body=body, headers=headers, retries=False, timeout=60)

    def refused(self):
        return self.bot.installation.sql(
            "SELECT cause, body FROM bots_refusedsignal refused JOIN bots_webhook hook "
            "ON hook.id = webhook_id JOIN orders_account account ON account.id = account_id "
            "WHERE name = %s ORDER BY refused.id",
            self.bot.account,
        )


@pytest.fixture
def hook(new_bot):
    return Hook(new_bot())


def test_the_example_in_the_docs_trades(hook):
    page = (CHECKOUT / "docs/tradingview.md").read_text()
    command, text = re.findall(r"```\w+\n(.*?)\n```", page, re.DOTALL)
    arguments = shlex.split(command.replace("main", hook.bot.account))[1:]
    hook.path = hook.bot.shell.cli(*arguments).stdout.strip()
    assert text == ALERT_TEXT
    order = hook.bot.wait_for(hook.send(hook.alert()).json(), "FILLED")
    assert (order["strategy"], order["target_position"]) == ("breakout", "0.01")


def test_a_webhook_delivered_four_times_is_one_order(hook):
    replies = [hook.send(hook.alert()) for _ in range(4)]
    assert [reply.status for reply in replies] == [201, 200, 200, 200]
    order = hook.bot.wait_for(replies[-1].json(), "FILLED")
    assert (order["strategy"], order["symbol"], order["type"]) == ("tv", "BTC/USDT", "market")
    assert len(hook.bot.ledger()["orders"]) == 1


def test_an_entry_and_an_exit_on_one_bar_are_two_decisions(hook):
    entry = hook.send(hook.alert("buy", id="Long")).json()
    hook.bot.wait_for(entry, "FILLED")
    exit = hook.send(hook.alert("sell", id="Close entry(s) order Long", position="0")).json()
    hook.bot.wait_for(exit, "FILLED")
    assert [each["side"] for each in hook.bot.ledger()["orders"]] == ["buy", "sell"]


def test_a_webhook_that_is_days_old_is_refused_visibly(hook):
    reply = hook.send(body := hook.alert(ago=timedelta(days=3)))
    assert (reply.status, reply.json()["error"]["code"]) == (422, "too_old")
    (kept,) = hook.refused()
    assert "too old: 3 days" in kept["cause"] and kept["body"] == body
    assert hook.bot.get("/orders")["items"] == []


def test_one_signal_with_other_terms_raises_an_alert(hook):
    bodies = [hook.alert(contracts=size, position="") for size in ("0.01", "0.02")]
    assert [hook.send(body).status for body in bodies] == [201, 409]
    (alert,) = hook.bot.alerts("signal_conflict")
    assert "quantity was 0.01, not 0.02" in alert["message"]
    assert (alert["severity"], alert["acknowledged_by"], alert["cleared_at"]) == (
        "warning",
        None,
        None,
    )


@pytest.mark.production
def test_a_signal_that_meets_a_held_lock_alerts(hook, installation):
    hook.bot.wait_until_live()
    with installation.connect() as stranger, stranger.transaction():
        lock = "SELECT 1 FROM orders_account WHERE name = %s FOR NO KEY UPDATE"
        stranger.execute(lock, [hook.bot.account])
        assert hook.send(hook.alert()).status == 503
    (alert,) = hook.bot.alerts("signal_refused")
    assert "could not take it" in alert["message"]


@pytest.mark.production
def test_refused_signals_are_bounded_in_number_and_size(hook):
    for number in range(105):
        assert hook.send(b"%d \0\xff" % number + b"x" * 5000).status == 422
    kept = hook.refused()
    assert [int(each["body"].split()[0]) for each in kept] == list(range(5, 105))
    assert {len(each["body"]) for each in kept} == {1000}


def test_a_slash_after_the_address_changes_nothing(hook):
    assert hook.send(hook.alert()).status == 201
    hook.path += "/"
    assert hook.send(hook.alert()).status == 200


def test_a_revoked_webhook_is_gone(hook):
    assert hook.send(None, "GET").status == 405
    hook.bot.shell.cli("webhook", "revoke", "TV", "--account", hook.bot.account)
    assert hook.send(hook.alert()).status == 404
    assert Hook(hook.bot).send(hook.alert()).status == 201


def test_the_secret_stays_out_of_logs_and_tables(hook, installation):
    secret = hook.path.removeprefix("/hooks/")
    assert hook.send(json.dumps({secret: secret, "side": secret})).status == 422
    assert hook.send(json.dumps({"token": hook.bot.token})).status == 422
    assert hook.send("x" * 100_000).status == 413
    for mistyped in ("/hook/", "/Hooks/", "/api/v1/", "/"):
        hook.path = mistyped + secret
        assert hook.send(hook.alert()).status == 404
    stored = [installation.sql(f"SELECT * FROM {t}") for t in ("bots_webhook", "orders_auditentry")]
    kept = f"{stored}{hook.refused()}{installation.logs(10_000)}"
    assert "Not Found: /hook/[hidden]" in kept
    assert secret[:30] not in kept and hook.bot.token[:30] not in kept


def test_a_signal_may_be_a_target_with_a_stop_or_only_protect_what_is_held(bot):
    hook, now = Hook(bot), datetime.now(UTC).isoformat()
    signal = {"ticker": "BINANCE:BTCUSDT", "timenow": now}

    aimed = hook.send(json.dumps({**signal, "id": "Long", "Target_Position": "0.02"})).json()
    bot.wait_for(aimed, "FILLED", price_complete=True)
    stop = hook.send(json.dumps({**signal, "id": "Guard", "stop_loss": 49000})).json()

    assert bot.wait_for(stop, "WORKING")["quantity"] == "0.01998"
