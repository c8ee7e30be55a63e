"""The `executions` channel. Only an order's first message has its terms."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import orjson

from venues.payload import decode
from venues.simulator.dialect import Call, Dialect
from venues.simulator.kraken import wire
from venues.simulator.kraken.gateway import Params, Route
from venues.simulator.records import Change, Event, Order, Trade
from venues.simulator.streams import Line
from venues.types import ZERO, Status, plain

TOKEN_SECONDS = 900
SNAPSHOT_TRADES = 50


class Executions:
    def __init__(self, dialect: Dialect) -> None:
        self._simulator, self._exchange = dialect.simulator, dialect.exchange
        self._tokens: dict[str, tuple[str, float]] = {}  # Each with its account and expiry.
        self._sequences = Counter[str]()

    def routes(self) -> dict[str, Route]:
        return {"GetWebSocketsToken": Route(self._token, "subscribe", "create-ws-token")}

    def _token(self, call: Call, params: Params) -> Any:
        token = self._simulator.random.randbytes(20).hex()
        self._tokens[token] = call.key, self._simulator.clock.true_time() + TOKEN_SECONDS
        return {"token": token, "expires": TOKEN_SECONDS}

    def connect(self, line: Line) -> bool:
        status = {"api_version": "v2", "connection_id": 1, "system": "online", "version": "2.0.0"}
        line.send({"channel": "status", "type": "update", "data": [status]})
        return line.path == "/v2"

    def receive(self, line: Line, message: str) -> None:
        try:
            request = decode(message)
            answer = {key: request[key] for key in ("method", "req_id") if key in request}
            if request["method"] == "ping":
                line.send({**answer, "method": "pong"})
            else:
                self._subscribe(line, answer, request["params"])
        except KeyError, TypeError, ValueError:
            line.send({"error": "Malformed request", "success": False})

    def _subscribe(self, line: Line, answer: Params, params: Params) -> None:
        key, expiry = self._tokens.get(params["token"], ("", 0))
        if (answer["method"], params["channel"]) != ("subscribe", "executions"):
            return line.send({**answer, "success": False, "error": "Channel not supported"})
        if expiry < self._simulator.clock.true_time():
            return line.send({**answer, "success": False, "error": "ESession:Invalid session"})
        line.send({**answer, "success": True, "result": {"channel": "executions"}})
        archive, rows = self._exchange.archives[key], []
        if params.get("snap_trades"):
            latest = list(archive.trades.values())[-SNAPSHOT_TRADES:]
            rows += [_trade(archive.orders[each.order_serial], each) for each in latest]
        if params.get("snap_orders", True):
            rows += [_opening(each, "new") | _totals(each) for each in archive.open_orders()]
        line.send({"channel": "executions", "type": "snapshot", "data": rows, "sequence": 1})
        return self._simulator.streams.subscribe(key, line)

    def events(self, change: Change) -> list[Any]:
        messages = []
        for row in _steps(change.order, change) if change.order else ():
            self._sequences[change.account.key] += 1
            sequence = self._sequences[change.account.key] + 1
            messages.append(
                {"channel": "executions", "type": "update", "data": [row], "sequence": sequence}
            )
        return messages


def _steps(order: Order, change: Change) -> list[dict[str, Any]]:
    if change.event is Event.ACCEPTED:
        return [_opening(order, "pending_new"), _step(order, "new")]
    if change.event is Event.TRIGGERED:
        triggers = {"status": "triggered"}
        return [_step(order, "new") | {"order_status": "triggered", "triggers": triggers}]
    if change.trade:  # Even the last fill says "partially_filled".
        last = [_step(order, "filled") | _totals(order)] if order.status is Status.FILLED else []
        return [_trade(order, change.trade), *last]
    if change.event is Event.CLOSED:
        status, reason = wire.ending(order)
        return [_step(order, status) | _totals(order) | {"reason": reason}]
    return []


def _step(order: Order, kind: str) -> dict[str, Any]:
    ids = {"cl_ord_id": order.client_id} if wire.client_id(order) else {"order_userref": 0}
    return {
        "order_id": wire.txid("O", order.serial),
        **ids,
        "exec_type": kind,
        "order_status": kind,
        "timestamp": _time(order.updated_ms),
    }


def _opening(order: Order, kind: str) -> dict[str, Any]:
    terms = order.terms
    row = _step(order, kind) | _market(order)
    row |= {
        "order_qty": _number(terms.quantity),
        "limit_price": _number(terms.price),
        "stop_price": _number(terms.stop_price),
        "time_in_force": terms.time_in_force or "GTC",
        "fee_ccy_pref": order.notes["fee"],
    }
    if terms.post_only:
        row["post_only"] = True
    if terms.stop_price:
        row["triggers"] = {
            "reference": "last",
            "price": _number(terms.stop_price),
            "price_type": "static",
            "status": "untriggered" if order.awaits_trigger else "triggered",
        }
    return row


def _trade(order: Order, trade: Trade) -> dict[str, Any]:
    fee = {"asset": trade.symbol.partition("/")[2], "qty": _number(wire.fee_in_quote(trade))}
    return {
        **_step(order, "trade"),
        **_market(order),
        **_totals(order),
        "order_status": "partially_filled",
        "timestamp": _time(trade.time_ms),
        "exec_id": wire.txid("T", trade.serial),
        "trade_id": trade.number,
        "last_qty": _number(trade.quantity),
        "last_price": _number(trade.price),
        "cost": _number(trade.quantity * trade.price),
        "liquidity_ind": "m" if trade.is_maker else "t",
        "fees": [fee],
    }


def _market(order: Order) -> dict[str, Any]:
    terms = order.terms
    return {"symbol": terms.symbol, "side": terms.side, "order_type": wire.ORDER_TYPES[terms.type]}


def _totals(order: Order) -> dict[str, Any]:
    average = round(order.value / (order.executed or 1), 5)
    totals = {"cum_qty": order.executed, "cum_cost": order.value, "avg_price": average}
    return {field: _number(value) for field, value in totals.items()}


def _number(value: Decimal | None) -> orjson.Fragment:
    """A JSON number, not text."""
    return orjson.Fragment(plain(value or ZERO))


def _time(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
