"""What stands before Kraken's endpoints: keys, signatures, nonces, counters and the envelope."""

import base64
import hashlib
import hmac
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from venues.capabilities import RateLimit
from venues.kraken.capabilities import PUBLIC_LIMIT
from venues.payload import decode, whole
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call, json_reply
from venues.simulator.faults import Kind
from venues.simulator.kraken import wire
from venues.simulator.records import Account, Market
from venues.transport import Reply

type Params = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Route:
    handle: Callable[[Call, Params], Any]
    operation: str = "other"  # Which of `faults.OPERATIONS` it is.
    permission: str = ""
    cost: int = 1  # On the key's call counter, if it is private.


class Failure(Exception):
    """An error in Kraken's words."""


def failure(words: str) -> Reply:
    return json_reply({"error": [words]})


def params_of(call: Call) -> Params:
    """Empty if they cannot be read."""
    with suppress(TypeError, ValueError):
        if call.headers.get("content-type", "").startswith("application/json"):
            return {**decode(call.body)}
        return dict(parse_qsl(call.body.decode() if call.method == "POST" else call.query))
    return {}


def is_set(params: Params, flag: str, default: bool = False) -> bool:
    return str(params.get(flag, default)).lower() == "true"


def permissions(account: Account) -> list[str]:
    settings = account.settings
    granted = ["query-funds", "query-open-trades", "query-closed-trades", "query-ledger"]
    granted += ["create-ws-token", *["modify-trades", "close-trades"] * settings["can_trade"]]
    granted += ["withdraw-funds"] * settings["can_withdraw"]
    return [each for each in granted if each not in settings["denied"]]


class Counters:
    """They decay, and are never reset. The amounts are those that the simulator has set."""

    def __init__(self, simulator: Simulator) -> None:
        self._limits, self._clock = simulator.limits, simulator.clock
        self._counts: dict[tuple[RateLimit, str], tuple[float, float]] = {}

    def take(self, name: str, owner: str, cost: int, always: bool = False) -> bool:
        """Says whether there was room. With `always` it is counted even so, up to the limit."""
        if name == PUBLIC_LIMIT.name and self._limits.lifted:
            return True
        (limit,) = self._limits.named(name) or [PUBLIC_LIMIT]
        now = self._clock.true_time()
        count, counted_at = self._counts.get((limit, owner), (0, now))
        count = max(0, count - (now - counted_at) * limit.decay_per_second) + cost
        has_room = count <= limit.amount + 1e-6
        if has_room or always:
            self._counts[limit, owner] = min(count, limit.amount), now
        return has_room


class Gateway:
    def __init__(self, simulator: Simulator) -> None:
        self._exchange = simulator.exchange
        self.counters = Counters(simulator)
        self._nonces: dict[str, int] = {}  # The last of each key.

    def answer(self, call: Call, route: Route) -> Reply:
        params = params_of(call)
        try:
            if call.path.startswith("/0/private/"):
                self._admit(call, params, route)
            elif not self.counters.take(PUBLIC_LIMIT.name, "", 1):
                raise Failure("EGeneral:Too many requests")
            result = route.handle(call, params)
        except Failure as error:
            return failure(str(error))
        except KeyError as error:
            return failure(f"EGeneral:Invalid arguments:{error.args[0]}")
        except ArithmeticError, TypeError, ValueError:
            return failure("EGeneral:Invalid arguments")
        return result if isinstance(result, Reply) else json_reply({"error": [], "result": result})

    def markets(self, params: Params) -> list[Market]:
        """Those that `pair` names, or all. One unknown name fails the request."""
        if "pair" in params:
            return [self.market(each) for each in params["pair"].split(",")]
        return [each for each in self._exchange.markets.values() if each.listed]

    def market(self, pair: str) -> Market:
        for market in self._exchange.markets.values():
            rules = market.rules
            if market.listed and pair in (wire.pair_id(rules), rules.venue_symbol, rules.symbol):
                return market
        raise Failure("EQuery:Unknown asset pair")

    def _admit(self, call: Call, params: Params, route: Route) -> None:
        account = self._exchange.accounts.get(call.key)
        if not account or account.settings["revoked"]:
            raise Failure("EAPI:Invalid key")
        if "nonce" not in params:
            raise Failure("EAPI:Invalid nonce")
        if not _is_signed(call, str(params["nonce"]), account.secret_of(call.given_key)):
            raise Failure("EAPI:Invalid signature")
        # A late request may be held up behind the gateway, where only its deadline can stop it.
        if not (call.meets(Kind.LAND_LATE) or call.meets(Kind.BACKEND_TIMEOUT)):
            if whole(params["nonce"]) <= self._nonces.get(call.given_key, 0):
                raise Failure("EAPI:Invalid nonce")
            self._nonces[call.given_key] = whole(params["nonce"])
        if route.permission and route.permission not in permissions(account):
            raise Failure("EGeneral:Permission denied")
        if not self.counters.take("calls", call.given_key, route.cost):
            raise Failure("EAPI:Rate limit exceeded")


def _is_signed(call: Call, nonce: str, secret: str) -> bool:
    message = call.path.encode() + hashlib.sha256(nonce.encode() + call.body).digest()
    signature = base64.b64encode(hmac.digest(base64.b64decode(secret), message, "sha512"))
    return hmac.compare_digest(signature, call.headers.get("api-sign", "").encode())
