"""bitFlyer's realtime API, as JSON-RPC: logging in, and the channels of orders and prices."""

import hmac
from typing import Any

import orjson

from venues.simulator.bitflyer import wire
from venues.simulator.core import Simulator
from venues.simulator.faults import Kind
from venues.simulator.records import Market
from venues.simulator.streams import Line

ORDER_EVENTS = "child_order_events"
TICKER, EXECUTIONS = "lightning_ticker_", "lightning_executions_"
PUBLIC = "public"  # Lines are filed under this until they subscribe to an account's events.


class Declined(Exception):
    """With JSON-RPC's code and message. bitFlyer does not document its own."""


class Realtime:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._exchange, self._streams = simulator.exchange, simulator.streams

    def receive(self, line: Line, message: str) -> None:
        answer: dict[str, Any] = {"jsonrpc": "2.0", "id": None}
        if "channels" not in line.notes:
            line.notes["channels"] = set()
            self._streams.subscribe(PUBLIC, line)
        try:
            request = orjson.loads(message)
            answer["id"] = request.get("id")
            method = {"auth": self._log_in, "subscribe": self._subscribe}[request["method"]]
            if method(line, request["params"]):
                line.send({**answer, "result": True})
        except Declined as error:
            line.send({**answer, "error": {"code": -32000, "message": str(error)}})
        except AttributeError, KeyError, TypeError, ValueError:
            line.send({**answer, "error": {"code": -32600, "message": "Invalid Request"}})

    def publish_price(self, market: Market) -> None:
        """As a trade of others, and as the ticker."""
        code, now_ms = market.rules.venue_symbol, self._simulator.clock.now_ms()
        time = wire.fine_stamp(now_ms)
        trade = {"id": now_ms, "side": "BUY", "price": wire.figure(market.price), "size": 0.01}
        messages = {
            EXECUTIONS + code: [{**trade, "exec_date": time}],
            TICKER + code: {**wire.ticker(code, market.price, True, now_ms), "timestamp": time},
        }
        now = self._simulator.clock.true_time()
        for key in (PUBLIC, *self._exchange.accounts):
            is_muted = self._simulator.faults.is_set(key, Kind.MUTE, now)
            for line in () if is_muted else self._streams.lines(key):
                # A line without a socket has sent no request, and hears all.
                for channel in sorted(messages.keys() & line.notes.get("channels", messages)):
                    line.send(wire.on_channel(channel, messages[channel]))

    def _log_in(self, line: Line, params: Any) -> bool:
        """Says whether to answer."""
        key, nonce = str(params["api_key"]), params["nonce"]
        if fault := self._simulator.meet(key, "subscribe"):
            if fault.kind not in (Kind.HANG, Kind.LOSE_REQUEST, Kind.LOSE_REPLY):
                line.close()
            return False
        if not (16 <= len(nonce) <= 255 and len(f"{params['timestamp']:d}") in (10, 13)):
            raise Declined("Invalid params")
        account = self._exchange.accounts.get(self._exchange.first_key(key))
        if not account or account.settings["revoked"]:
            raise Declined("Key not found")
        signed = f"{params['timestamp']}{nonce}".encode()
        expected = hmac.digest(account.secret_of(key).encode(), signed, "sha256").hex()
        if params["signature"] != expected:
            raise Declined("Invalid signature")
        if not account.settings.get("can_stream", True):
            raise Declined("Permission denied")
        line.notes["key"] = account.key
        return True

    def _subscribe(self, line: Line, params: Any) -> bool:
        channel = params["channel"]
        if channel == ORDER_EVENTS:
            if "key" not in line.notes:
                raise Declined("Authentication required")
            for filed_under in (PUBLIC, line.notes["key"]):
                self._streams.unsubscribe(filed_under, line)
            self._streams.subscribe(line.notes["key"], line)
        elif not channel.startswith((TICKER, EXECUTIONS)):
            raise Declined("Unknown channel")
        line.notes["channels"].add(channel)
        return True
