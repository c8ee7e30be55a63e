"""One simulated venue: an exchange, a dialect, and the faults between them and the caller."""

import math
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from pkgutil import resolve_name

import orjson

from venues.simulator.clock import Clock
from venues.simulator.dialect import Call, Dialect, json_reply
from venues.simulator.exchange import Exchange
from venues.simulator.faults import Fault, Faults, Kind, without
from venues.simulator.journal import Journal
from venues.simulator.limits import Limits
from venues.simulator.records import Change, Market
from venues.simulator.streams import Streams
from venues.simulator.views import Lag, View
from venues.transport import Reply

DIALECTS = {
    "binance-spot": "venues.simulator.binance.spot:Spot",
    "binance-usdm": "venues.simulator.binance.usdm:Usdm",
    "alpaca": "venues.simulator.alpaca.trading:Alpaca",
    "bitflyer": "venues.simulator.bitflyer.lightning:Bitflyer",
    "bybit": "venues.simulator.bybit.trading:Bybit",
    "okx": "venues.simulator.okx.dialect:Okx",
    "kraken": "venues.simulator.kraken.spot:Kraken",
}
VOLATILITY = 0.0002  # Of one step of the price.
DEPTH_VALUES = (200, 5000)  # The range of what one price level offers, in the quote asset.
_HTML = {"content-type": "text/html"}
_GATEWAY_PAGE = b"<html><head><title>502 Bad Gateway</title></head><body>Bad Gateway</body></html>"


@dataclass(frozen=True, slots=True)
class Answer:
    """What the caller gets, and when. Without a reply, the connection is cut."""

    reply: Reply | None
    delay_seconds: float = 0


CUT = Answer(None)
SILENCE = Answer(None, math.inf)


def first_markets(venue: str) -> list[Market]:
    """Its first, and where it has perpetuals beside spot, the first of those."""
    dialect = resolve_name(DIALECTS[venue])
    perpetuals = [each for each in dialect.markets if each.rules.perpetual]
    return [dialect.markets[0], *(perpetuals[:1] if dialect.capabilities.perpetuals else [])]


class Simulator:
    def __init__(
        self,
        venue: str = "binance-spot",
        *,
        clock: Callable[[], float] = lambda: time.time(),
        seed: int = 0,
        state: Path | None = None,
    ) -> None:
        dialect: type[Dialect] = resolve_name(DIALECTS[venue])
        self.clock = Clock(clock)
        self.random = random.Random(seed)
        self.exchange = Exchange(self.clock, dialect.clearing)
        self.faults = Faults()
        self.streams = Streams(self.clock, self.faults)
        self.limits = Limits(self.clock, dialect.capabilities.rate_limits)
        self.lags: dict[str, dict[str, Lag]] = {}  # By key and operation.
        self.requests: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.latency_seconds = 0.0
        self._journal = Journal(state, venue) if state else None
        if self._journal:
            for record in self._journal.load():
                self.exchange.keep(record)
            self.exchange.resume()
            self.exchange.on_record = self._journal.note
        for market in dialect.markets:
            if market.rules.symbol not in self.exchange.markets:
                self.exchange.keep(replace(market))
        self.dialect = dialect(self)
        self.exchange.on_change = self._announce

    def handle(self, call: Call) -> Answer:
        self.clock.run_due()
        call.given_key, call.operation = self.dialect.identify(call)
        call.key = self.exchange.first_key(call.given_key)
        call.arrived_ms = self.clock.now_ms()
        call.fault = self.meet(call.key, call.operation)
        answer = (
            self._misbehave(call, call.fault) if call.fault else Answer(self.dialect.answer(call))
        )
        self.commit()
        if self.latency_seconds:
            return Answer(answer.reply, answer.delay_seconds + self.latency_seconds)
        return answer

    def meet(self, key: str, operation: str) -> Fault | None:
        """Count a request, and find the fault that is set for it."""
        key = self.exchange.first_key(key)
        self.requests[key if key in self.exchange.accounts else ""][operation] += 1
        return self.faults.take(key, operation, self.clock.true_time())

    def view(self, key: str, operation: str) -> View:
        archive = self.exchange.archives[key]
        if lag := self.lags.get(key, {}).get(operation):
            return lag.view(archive, self.clock.true_time())
        return View(archive, self.exchange.accounts[key].wallet)

    def drift(self) -> None:
        """Move every price one random step, with a new random depth."""
        for market in self.exchange.markets.values():
            rules = market.rules
            moved = market.price * Decimal(f"{self.random.gauss(1, VOLATILITY):.8f}")
            depth = self.random.randint(*DEPTH_VALUES) / market.price
            market.depth = max(1, round(depth / rules.step)) * rules.step
            self.exchange.set_price(market, max(1, round(moved / rules.tick)) * rules.tick)

    def commit(self) -> None:
        """Call before anything is sent out."""
        if self._journal:
            self._journal.commit()

    def _land(self, call: Call) -> None:
        call.arrived_ms = self.clock.now_ms()
        self.dialect.answer(call)

    def _misbehave(self, call: Call, fault: Fault) -> Answer:
        match fault.kind:
            case Kind.LOSE_REQUEST | Kind.HANG:
                return SILENCE
            case Kind.CUT_BEFORE | Kind.OUTAGE:
                return CUT
            case Kind.ERROR_BEFORE | Kind.THROTTLE:
                return Answer(self.dialect.trouble(fault.kind, fault.seconds))
            case Kind.BAN:
                return Answer(self.dialect.trouble(Kind.BAN, fault.until - self.clock.true_time()))
            case Kind.REPLY:
                return Answer(json_reply(fault.body, fault.status))
            case Kind.LAND_LATE:
                self.clock.later(fault.seconds, lambda: self._land(call))
                return CUT
            case Kind.BACKEND_TIMEOUT | Kind.BACKEND_TIMEOUT_LOST:
                if fault.kind is Kind.BACKEND_TIMEOUT:
                    self.clock.later(fault.seconds, lambda: self.dialect.answer(call))
                return Answer(self.dialect.trouble(Kind.BACKEND_TIMEOUT, 0))
        return self._spoil(self.dialect.answer(call), fault)

    def _spoil(self, reply: Reply, fault: Fault) -> Answer:
        match fault.kind:
            case Kind.LOSE_REPLY:
                return SILENCE
            case Kind.CUT_AFTER:
                return CUT
            case Kind.DELAY_REPLY:
                return Answer(reply, fault.seconds)
            case Kind.ERROR_AFTER:
                reply = self.dialect.trouble(fault.kind, 0)
            case Kind.HTML_AFTER:
                reply = Reply(502, _HTML, _GATEWAY_PAGE)
            case Kind.GARBAGE_AFTER:
                reply = Reply(200, reply.headers, b"\x00\xff\xfe not json")
            case Kind.TRUNCATE_AFTER:
                reply = replace(reply, body=reply.body[: len(reply.body) // 2])
            case Kind.REPLY_AFTER:
                reply = json_reply(fault.body, fault.status)
            case Kind.OMIT if reply.body:
                body = without(orjson.loads(reply.body), fault.fields)
                reply = replace(reply, body=orjson.dumps(body))
        return Answer(reply)

    def _announce(self, change: Change) -> None:
        key = change.account.key
        self.dialect.observe(change)
        for lag in self.lags.get(key, {}).values():
            lag.note(change, self.clock.true_time())
        if self.streams.lines(key):
            self.streams.publish(key, self.dialect.events(change), change.order is not None)
