"""What stands before every endpoint: the signature, the rate limits and the reply's envelope."""

import hmac
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from venues.capabilities import RateLimit
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call, json_reply
from venues.simulator.faults import Kind
from venues.simulator.limits import LIFTED_AMOUNT
from venues.simulator.records import Account
from venues.simulator.routing import Params, Refusal, RoutedDialect
from venues.transport import Reply

BAN_MS = 600_000
_TOO_FREQUENT = Reply(403, {"content-type": "text/plain"}, b"access too frequent")
_LIMIT_NAMES = {
    "/v5/order/create": "orders",
    "/v5/order/cancel": "cancels",
    "/v5/order/realtime": "open orders",
    "/v5/order/history": "order history",
    "/v5/execution/list": "trades",
    "/v5/account/wallet-balance": "balances",
    "/v5/position/list": "positions",
    "/v5/account/transaction-log": "transactions",
}


class Declined(Exception):
    """With its code and its words. It comes inside an HTTP 200."""


def signature(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()


class Gateway(RoutedDialect):
    key_header = "x-bapi-api-key"

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self._counted_for = self.limits.current
        self._arrivals: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)

    def enveloped(self, handler: Callable[[Call, Params], Any]) -> Callable[[Call, Params], Any]:
        def answer(call: Call, params: Params) -> Any:
            try:
                return self._envelope(0, "OK", handler(call, params))
            except Declined as error:
                raise self._refusal(*error.args) from None

        return answer

    def account_of(self, given_key: str) -> Account | None:
        account = self.exchange.accounts.get(self.exchange.first_key(given_key))
        return None if not account or account.settings["revoked"] else account

    def answer(self, call: Call) -> Reply:
        by_address = max(self.limits.named("requests"), key=lambda limit: limit.window_seconds)
        if not self._take(("requests",), by_address, by_address.amount):
            self.limits.banned_until_ms = self.clock.now_ms() + BAN_MS
        if self.clock.now_ms() < self.limits.banned_until_ms:
            return _TOO_FREQUENT
        return super().answer(call)

    def admit(self, call: Call) -> None:
        if call.path.startswith("/v5/market/"):
            return
        if not (account := self.account_of(call.given_key)):
            raise self._refusal(10003, "API key is invalid.")
        stamp = call.headers.get("x-bapi-timestamp", "")
        window = call.headers.get("x-bapi-recv-window", "")
        if not (stamp.isdecimal() and (window or "0").isdecimal()):
            raise self.malformed("timestamp or recv_window")
        if not call.arrived_ms - int(window or 5000) <= int(stamp) < call.arrived_ms + 1000:
            raise self._refusal(10002, "The request time exceeds the time window range.")
        opening = stamp + call.given_key + window
        signed = opening.encode() + (call.body or call.query.encode())
        if call.headers.get("x-bapi-sign") != signature(account.secret_of(call.given_key), signed):
            raise self._refusal(10004, f"Error sign! origin_string[{opening}{call.query}]")
        if call.method == "POST" and not account.settings["can_trade"]:
            raise self._refusal(10005, "Permission denied, please check your API key permissions.")
        if (allowance := self._allowance(call)) and not self._take(*allowance):
            raise self._refusal(10006, "Too many visits!")

    def malformed(self, problem: str) -> Refusal:
        return self._refusal(10001, f"params error: {problem}")

    def headers(self, call: Call) -> dict[str, str]:
        if not (allowance := self._allowance(call)):
            return {}
        counter, limit, amount = allowance
        recent = self._recent(counter, limit)
        is_spent = len(recent) >= amount
        reset_ms = recent[0] + 1000 if is_spent and recent else self.clock.now_ms()
        return {
            "x-bapi-limit": str(amount),
            "x-bapi-limit-status": str(amount - len(recent)),
            "x-bapi-limit-reset-timestamp": str(reset_ms),
        }

    def trouble(self, kind: Kind, seconds: float) -> Reply:
        if kind is Kind.BAN:
            return _TOO_FREQUENT
        if kind is Kind.THROTTLE:
            return json_reply(self._envelope(10429, "System level frequency protection", {}), 429)
        if kind is Kind.BACKEND_TIMEOUT:
            return self._refusal(10000, "Server Timeout").reply
        return self._refusal(10016, "Server error.").reply

    def _refusal(self, code: int, message: str) -> Refusal:
        return Refusal(200, self._envelope(code, message, {}))

    def _envelope(self, code: int, message: str, result: Any) -> dict[str, Any]:
        rest = {"result": result, "retExtInfo": {}, "time": self.clock.now_ms()}
        return {"retCode": code, "retMsg": message, **rest}

    # Bybit's windows roll, where the simulator's own are fixed.

    def _allowance(self, call: Call) -> tuple[tuple[str, ...], RateLimit, int] | None:
        if not (name := _LIMIT_NAMES.get(call.path)):
            return None
        limit = self.limits.named(name)[0]
        if b'"spot"' in call.body:
            return (call.key, name, "spot"), limit, 2 * limit.amount
        return (call.key, name), limit, limit.amount

    def _take(self, counter: tuple[str, ...], limit: RateLimit, amount: int) -> bool:
        if len(recent := self._recent(counter, limit)) >= amount:
            return False
        if limit.amount < LIFTED_AMOUNT:
            recent.append(self.clock.now_ms())
        return True

    def _recent(self, counter: tuple[str, ...], limit: RateLimit) -> deque[int]:
        if self._counted_for is not self.limits.current:  # They were set afresh.
            self._counted_for = self.limits.current
            self._arrivals.clear()
        arrivals = self._arrivals[counter]
        while arrivals and arrivals[0] <= self.clock.now_ms() - 1000 * limit.window_seconds:
            arrivals.popleft()
        return arrivals
