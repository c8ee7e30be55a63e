"""Alpaca's /stream: logging in, and listening to trade updates."""

from typing import Any

import orjson

from venues.simulator.core import Simulator
from venues.simulator.exchange import Exchange
from venues.simulator.faults import Kind
from venues.simulator.streams import Line


def accepts(exchange: Exchange, key: Any, secret: Any) -> bool:
    account = exchange.accounts.get(exchange.first_key(str(key)))
    if not account or account.settings["revoked"]:
        return False
    return account.secret_of(str(key)) == secret


def receive(simulator: Simulator, line: Line, message: str) -> None:
    try:
        request = orjson.loads(message)
        if request["action"] == "listen":
            return _listen(simulator, line, "trade_updates" in request["data"]["streams"])
        keys = request.get("data", request)
        key, secret = (
            keys.get("key_id", keys.get("key")),
            keys.get("secret_key", keys.get("secret")),
        )
    except AttributeError, KeyError, TypeError, ValueError:
        return line.send({"action": "error", "data": {"error_message": "invalid request"}})
    if fault := simulator.meet(str(key), "subscribe"):
        is_silent = fault.kind in (Kind.HANG, Kind.LOSE_REQUEST, Kind.LOSE_REPLY)
        return None if is_silent else line.close()
    exchange = simulator.exchange
    line.notes["key"] = exchange.first_key(key) if accepts(exchange, key, secret) else ""
    return _authorization(line, "authenticate")


def _listen(simulator: Simulator, line: Line, wanted: bool) -> None:
    if not (key := line.notes.get("key")):
        return _authorization(line, "listen")
    simulator.streams.unsubscribe(key, line)
    if wanted:
        simulator.streams.subscribe(key, line)
    return line.send({"stream": "listening", "data": {"streams": ["trade_updates"] * wanted}})


def _authorization(line: Line, action: str) -> None:
    status = "authorized" if line.notes.get("key") else "unauthorized"
    line.send({"stream": "authorization", "data": {"status": status, "action": action}})
