"""One call makes at most one order, and no error that would invite a second."""

import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ccxt
import pytest
import urllib3
from madaiops_client.dropin import placing

from tests.support.waiting import wait_until

pytestmark = pytest.mark.production
BUY = ("BTC/USDT", "market", "buy", 0.01)


@pytest.fixture
def line(spot):
    """An exchange behind a proxy. Each of `mishaps` gets one order to send or not, unanswered."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(*self.ask(None))

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if not (self.path.endswith("/orders") and mishaps):
                self.reply(*self.ask(body))
            else:
                mishaps.pop(0)(lambda: self.ask(body))

        def ask(self, body):
            url = spot.bot.installation.url + self.path
            reply = urllib3.request(self.command, url, body=body, headers=dict(self.headers))
            return reply.status, reply.data

        def reply(self, status, data):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    mishaps = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        exchange = spot.exchange(url=f"http://127.0.0.1:{server.server_port}")
        exchange.fetch_balance()
        exchange._desk.client._retry_seconds = 0  # So that the client gives up at every try.
        yield exchange, mishaps
        exchange._desk.client.close()
        server.shutdown()


def test_it_is_repeated_under_one_name_until_madaiops_answers(spot, line):
    exchange, mishaps = line
    mishaps += [lambda send: None, lambda send: send(), lambda send: send()]
    assert exchange.create_order(*BUY)["status"] == "closed"
    assert len(spot.at_venue()) == 1 and not mishaps


def test_a_refusal_after_an_unanswered_try_is_raised_only_once_that_cannot_land(
    spot, line, monkeypatch
):
    exchange, mishaps = line
    monkeypatch.setattr(placing, "SEND_WITHIN", timedelta(seconds=2))
    spot.bot.limits("--max-order-value", "100")
    delayed = []
    mishaps.append(delayed.append)
    with pytest.raises(ccxt.InvalidOrder):
        exchange.create_order(*BUY)
    spot.bot.limits("--max-order-value", "none")
    delayed[0]()
    (order,) = spot.bot.get("/orders")["items"]
    assert order["state"] == "EXPIRED" and spot.at_venue() == []


def test_an_order_in_doubt_comes_back_open_and_later_shows_its_fill(spot):
    exchange = spot.exchange(wait_seconds=0.5)
    spot.bot.fault("cut_before", on="look_up", times="always")
    spot.bot.fault("cut_before")
    order = exchange.create_order(*BUY)
    assert (order["status"], order["filled"]) == ("open", 0)
    wait_until(lambda: exchange.fetch_order(order["id"])["info"]["in_doubt"], "the doubt")
    assert [each["id"] for each in exchange.fetch_open_orders()] == [order["id"]]
    spot.bot.venue.reset_faults(spot.bot.key)
    wait_until(lambda: exchange.fetch_order(order["id"])["status"] == "closed", "the fill")
    assert len(spot.at_venue()) == 1


def test_a_cancel_tells_of_a_racing_fill_and_is_open_until_the_venue_has_done_it(spot):
    exchange = spot.exchange()
    raced, stuck = (exchange.create_limit_buy_order("BTC/USDT", 0.02, 49_000) for _ in range(2))
    spot.bot.fault("fill_before_cancel", quantity="0.01")
    ended = exchange.cancel_order(raced["id"])
    assert (ended["status"], ended["filled"], ended["average"]) == ("canceled", 0.01, 49_000)
    spot.bot.fault("ignore_cancel")
    assert spot.exchange(wait_seconds=0.5).cancel_order(stuck["id"])["status"] == "open"
    spot.bot.venue.reset_faults(spot.bot.key)
