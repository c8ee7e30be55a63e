"""OKX's two private sockets: one tells of orders, and the other of stops."""

from typing import Any

from venues.payload import decode, number, rows
from venues.simulator.faults import Kind
from venues.simulator.okx import wire
from venues.simulator.okx.gateway import TIMESTAMP_LIFETIME_MS, Gateway, signature
from venues.simulator.okx.wire import Row
from venues.simulator.records import Change, Event
from venues.simulator.streams import Line
from venues.types import Status

IDLE_SECONDS = 30
_CHANNELS = {"/ws/v5/private": "orders", "/ws/v5/business": "orders-algo"}
_CONNECTION = {"connId": "a1b2c3d4"}


class SocketError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.event = {"event": "error", "code": str(code), "msg": message}


class Sockets:
    def __init__(self, gateway: Gateway) -> None:
        self._simulator, self._exchange = gateway.simulator, gateway.exchange
        self._clock = gateway.clock

    def connect(self, line: Line) -> bool:
        if not (channel := _CHANNELS.get(line.path.partition("?")[0])):
            return False
        line.notes |= {"channel": channel, "filters": [], "busy_at": self._clock.true_time()}
        line.wants = lambda message: self._passes(line, message)
        self._close_if_idle(line)
        return True

    def receive(self, line: Line, message: str) -> None:
        line.notes["busy_at"] = self._clock.true_time()
        if message == "ping":
            return line.send_text("pong")
        echoed: Row = {}
        try:
            request = decode(message)
            echoed = {"id": request["id"]} if "id" in request else {}
            act = {"login": self._log_in, "subscribe": self._subscribe}[request["op"]]
            answers = [answer for each in rows(request["args"]) for answer in act(line, each)]
        except SocketError as error:
            answers = [error.event]
        except ArithmeticError, AttributeError, KeyError, TypeError, ValueError:
            answers = [SocketError(60012, "Invalid request").event]
        for answer in answers:
            line.send({**echoed, **answer, **_CONNECTION})
        return None

    def events(self, change: Change) -> list[Any]:
        if not (order := change.order):
            return []
        rules, before = self._exchange.markets[order.terms.symbol].rules, change.before
        updates = []
        if wire.is_stop(order) and (
            not before or wire.stop_state(before) != wire.stop_state(order)
        ):
            updates.append(("orders-algo", wire.stop_row(rules, order)))
        if wire.is_on_the_book(order) and change.event is not Event.NOTED:
            trades = self._exchange.archives[order.key].trades_of.get(order.serial, [])
            row = wire.order_row(rules, order, trades)
            update = wire.order_update(row, change.trade)
            if order.status is Status.FILLED and not (rules.perpetual or order.terms.price):
                # A spot market order ends in an update of its own, which has no fill.
                updates.append(("orders", {**update, "state": "partially_filled"}))
                update = wire.order_update(row, None)
            updates.append(("orders", update))
        owner = {"instType": "ANY", "uid": str(change.account.number)}
        return [{"arg": {"channel": channel, **owner}, "data": [row]} for channel, row in updates]

    def _log_in(self, line: Line, given: Row) -> list[Row]:
        key = self._exchange.first_key(given["apiKey"])
        fault = self._simulator.meet(key, "subscribe")
        if fault and fault.kind in (Kind.HANG, Kind.LOSE_REQUEST, Kind.LOSE_REPLY):
            return []
        if fault:
            raise SocketError(64007, "Operation login failed due to WebSocket internal error")
        account, stamp = self._exchange.accounts.get(key), given["timestamp"]
        if not account or account.settings["revoked"]:
            raise SocketError(60005, "Invalid apiKey")
        if abs(self._clock.now_ms() - 1000 * number(stamp)) > TIMESTAMP_LIFETIME_MS:
            raise SocketError(60006, "Timestamp request expired")
        if given["passphrase"] != account.settings["passphrase"]:
            raise SocketError(60024, "Wrong passphrase")
        signed = f"{stamp}GET/users/self/verify".encode()
        if given["sign"] != signature(account.secret_of(given["apiKey"]), signed):
            raise SocketError(60007, "Invalid sign")
        line.notes["key"] = key
        return [{"event": "login", "code": "0", "msg": ""}]

    def _subscribe(self, line: Line, asked: Row) -> list[Row]:
        if "key" not in line.notes:
            raise SocketError(60011, "Please log in")
        if asked["channel"] != line.notes["channel"]:
            raise SocketError(60018, f"Wrong URL or channel:{asked['channel']} doesn't exist")
        wanted = {"instType": asked["instType"], "instId": asked.get("instId") or "ANY"}
        line.notes["filters"].append({k: value for k, value in wanted.items() if value != "ANY"})
        streams = self._simulator.streams
        if line not in streams.lines(line.notes["key"]):
            streams.subscribe(line.notes["key"], line)
        answers: list[Row] = [{"event": "subscribe", "arg": asked}]
        if asked["channel"] == "orders":
            answers.append({"event": "channel-conn-count", "channel": "orders", "connCount": "1"})
        return answers

    def _passes(self, line: Line, message: Any) -> bool:
        is_wanted = message["arg"]["channel"] == line.notes["channel"] and any(
            each.items() <= message["data"][0].items() for each in line.notes["filters"]
        )
        if is_wanted:
            line.notes["busy_at"] = self._clock.true_time()
        return is_wanted

    def _close_if_idle(self, line: Line) -> None:
        """The protocol's own pings do not count."""
        left_seconds = line.notes["busy_at"] + IDLE_SECONDS - self._clock.true_time()
        if left_seconds <= 0:
            line.close()
        elif not line.closed:
            self._clock.later(left_seconds, lambda: self._close_if_idle(line))
