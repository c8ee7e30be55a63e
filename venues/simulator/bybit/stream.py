"""The private stream: the log-in, its heartbeat, and the topics `order` and `execution`."""

from typing import Any

import orjson

from venues.simulator.bybit import wire
from venues.simulator.bybit.gateway import Gateway, signature
from venues.simulator.bybit.markets import category_of
from venues.simulator.faults import Kind
from venues.simulator.records import Change, Event
from venues.simulator.streams import Line
from venues.types import ActivityKind, plain

TOPICS = ("order", "execution")


class PrivateStream:
    def __init__(self, dialect: Gateway) -> None:
        self._dialect = dialect
        self._simulator = dialect.simulator
        self._clock = dialect.clock

    def receive(self, line: Line, message: str) -> None:
        try:
            request = orjson.loads(message)
            reply = {"op": request["op"], "req_id": request.get("req_id", ""), "conn_id": "0"}
            if request["op"] == "ping":
                return line.send(reply | {"op": "pong", "args": [str(self._clock.now_ms())]})
            acts: dict[str, Any] = {"auth": self._log_in, "subscribe": self._subscribe}
            problem = acts[request["op"]](line, *request["args"])
        except AttributeError, KeyError, TypeError, ValueError:
            reply, problem = {"op": "", "conn_id": "0"}, "Params Error"
        if problem is not None:
            line.send(reply | {"success": not problem, "ret_msg": problem})
        return None

    def _log_in(self, line: Line, key: str, expires_ms: int, signed: str) -> str | None:
        """What is wrong, if anything. None is no answer at all."""
        if fault := self._simulator.meet(key, "subscribe"):
            if fault.kind not in (Kind.HANG, Kind.LOSE_REQUEST, Kind.LOSE_REPLY):
                line.close()
            return None
        if not (account := self._dialect.account_of(key)):
            return "API key is invalid."
        if int(expires_ms) <= self._clock.now_ms():
            return "Params Error"
        if signed != signature(account.secret_of(key), f"GET/realtime{expires_ms}".encode()):
            return "Error sign"
        line.notes["key"] = account.key
        return ""

    def _subscribe(self, line: Line, *topics: str) -> str:
        if not (key := line.notes.get("key")):
            return "Request not authorized"
        if unknown := [topic for topic in topics if topic not in TOPICS]:
            return f"error:handler not found,topic:{unknown[0]}"
        wanted = line.notes["topics"] = {*line.notes.get("topics", ()), *topics}
        unwanted = set(TOPICS) - wanted
        line.wants = lambda message: (
            not (isinstance(message, dict) and message.get("topic") in unwanted)
        )
        self._simulator.streams.unsubscribe(key, line)
        self._simulator.streams.subscribe(key, line)
        return ""

    def events(self, change: Change) -> list[Any]:
        """A trade and its order's new state come apart, the trade first."""
        markets, order, entry = self._dialect.exchange.markets, change.order, change.entry
        if entry and entry.kind is ActivityKind.FUNDING:
            paid = wire.funding_row(markets[entry.symbol].rules, entry)
            return [self._message("execution", entry.symbol, paid)]
        if not order:
            return []
        rules = markets[order.terms.symbol].rules
        row = wire.order_row(rules, order)
        row["lastPriceOnCreated"] = row.pop("basePrice", order.notes.get("last", ""))
        if change.event is Event.TRIGGERED:
            row["orderStatus"] = "Triggered"
        messages = [self._message("order", rules.symbol, row)]
        if trade := change.trade:
            traded = wire.trade_row(rules, order, trade, order.remaining)
            traded["execPnl"] = plain(trade.realized)
            messages.insert(0, self._message("execution", rules.symbol, traded))
        return messages

    def _message(self, topic: str, symbol: str, row: dict[str, Any]) -> dict[str, Any]:
        now_ms, data = self._clock.now_ms(), [{"category": category_of(symbol), **row}]
        return {"topic": topic, "id": f"{topic}_{now_ms}", "creationTime": now_ms, "data": data}
