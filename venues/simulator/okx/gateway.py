"""What every OKX request passes: the key, the signature, the clock, the limits, the envelope."""

import base64
import hmac
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from venues.capabilities import RateLimit
from venues.okx.capabilities import OKX, SIDE_LIMITS, WINDOW_SECONDS
from venues.payload import decode, from_iso, to_ms
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.limits import Limits
from venues.simulator.okx.errors import Error
from venues.simulator.records import Account, Market
from venues.simulator.routing import Params, Refusal, RoutedDialect
from venues.transport import Reply

PREFIX = "/api/v5/"
TIMESTAMP_LIFETIME_MS = 30_000
_STOP_LIMITS = [RateLimit(name, 20, WINDOW_SECONDS, True) for name in ("stops", "stop cancels")]
# Writes are counted where they are executed, since their limits are for each instrument.
_LIMIT_OF_READ = {
    "trade/order": "look-ups",
    "trade/order-algo": "stop look-ups",
    "trade/orders-pending": "open orders",
    "trade/orders-algo-pending": "open stops",
    "trade/orders-algo-history": "stop history",
    "trade/orders-history": "order history",
    "trade/orders-history-archive": "order archive",
    "trade/fills": "fills",
    "trade/fills-history": "fill archive",
    "account/balance": "balances",
    "account/positions": "positions",
    "account/leverage-info": "leverage",
    "account/trade-fee": "fee rates",
    "account/config": "settings",
    "account/bills": "bills",
    "account/bills-archive": "bill archive",
    "public/time": "time",
    "public/instruments": "instruments",
    "public/funding-rate": "funding rates",
    "public/mark-price": "mark prices",
    "market/tickers": "tickers",
}


def signature(secret: str, signed: bytes) -> str:
    return base64.b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()


def kind_of(market: Market) -> str:
    return "SWAP" if market.rules.perpetual else "SPOT"


def choice(params: Params, field: str, *allowed: str) -> str:
    if params[field] not in allowed:
        raise Error(51000, field)
    return params[field]


class Gateway(RoutedDialect):
    capabilities = OKX
    key_header = "ok-access-key"

    def __init__(self, simulator: Simulator) -> None:
        simulator.limits = Limits(simulator.clock, (*OKX.rate_limits, *SIDE_LIMITS, *_STOP_LIMITS))
        super().__init__(simulator)

    def admit(self, call: Call) -> None:
        path = call.path.removeprefix(PREFIX)
        if path.startswith(("trade/", "account/", "asset/")):
            self._check_key(call)
        if call.method == "GET" and path in _LIMIT_OF_READ:
            self.count(_LIMIT_OF_READ[path], call.key)

    def count(self, limit: str, key: str) -> None:
        if self.limits.exceeded(limit, key, 1):
            raise Error(50011)
        self.limits.add(limit, key, 1)

    def malformed(self, problem: str) -> Refusal:
        return Error(51000, problem)

    def headers(self, call: Call) -> dict[str, str]:
        return {}  # OKX tells nothing of what is left of a limit.

    def trouble(self, kind: Kind, seconds: float) -> Reply:
        codes = {Kind.THROTTLE: 50011, Kind.BAN: 50011, Kind.BACKEND_TIMEOUT: 50004}
        return Error(codes.get(kind, 50026)).reply

    def account(self, call: Call) -> Account:
        return self.exchange.accounts[call.key]

    def market(self, params: Params) -> Market:
        for market in self.exchange.markets.values():
            if market.listed and market.rules.venue_symbol == params["instId"]:
                return market
        raise Error(51001)

    def chosen(self, params: Params) -> list[Market]:
        """By `instId` and `instType`, of which either may be missing."""
        markets = [self.market(params)] if "instId" in params else self.exchange.markets.values()
        return [each for each in markets if params.get("instType", kind_of(each)) == kind_of(each)]

    def _check_key(self, call: Call) -> None:
        account, headers = self.exchange.accounts.get(call.key), call.headers
        if not account or account.settings["revoked"]:
            raise Error(50111)
        if account.settings["demo"] not in (None, headers.get("x-simulated-trading") == "1"):
            raise Error(50101)
        stamp, signed_ms = headers.get("ok-access-timestamp", ""), None
        with suppress(ValueError):
            signed_ms = to_ms(from_iso(stamp))
        if signed_ms is None:
            raise Error(50112)
        if abs(call.arrived_ms - signed_ms) > TIMESTAMP_LIFETIME_MS:
            raise Error(50102)
        if headers.get("ok-access-passphrase") != account.settings["passphrase"]:
            raise Error(50105)
        target = f"{call.path}?{call.query}" if call.query else call.path
        signed = f"{stamp}{call.method}{target}".encode() + call.body
        if headers.get("ok-access-sign") != signature(account.secret_of(call.given_key), signed):
            raise Error(50113)
        if call.method == "POST" and not account.settings["can_trade"]:
            raise Error(50120)

    def _run(self, handler: Callable[[Call, Params], Any], call: Call, params: Params) -> Any:
        """A handler gets a POST's body as "body", and returns the rows of `data` or a Reply."""
        try:
            body = decode(call.body) if call.body else {}
        except ValueError:
            raise Error(50002) from None
        try:
            result = handler(call, {**params, "body": body})
        except KeyError as error:
            raise Error(50014, error.args[0]) from None
        except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
            raise self.malformed(str(error)) from None
        return result if isinstance(result, Reply) else {"code": "0", "msg": "", "data": result}
