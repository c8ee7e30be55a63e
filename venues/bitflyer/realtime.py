"""bitFlyer's realtime API: an account's order events, and the followed symbols' prices."""

import hmac
import math
import secrets
from typing import Any

from venues import clock, unreadable
from venues.bitflyer import parsing
from venues.bitflyer.markets import Markets
from venues.interface import Stream, VenueError
from venues.payload import name, text, to_ms
from venues.socket_stream import SocketStream
from venues.types import OrderEvent

ORDER_EVENTS = "child_order_events"
# The ticker is sent only so often. Trades come at once, but a quiet market has none.
PRICE_CHANNELS = ("lightning_executions_", "lightning_ticker_")
REFUSED_SECONDS = 60  # bitFlyer may shut out an address that keeps causing errors.
PERMISSION = (
    'It needs the permission "Receive order events". Meanwhile orders and prices are polled, so a '
    "fill or a price can be many seconds late."
)


class Realtime(Markets):
    stream_origins = ("wss://ws.lightstream.bitflyer.com", "")
    _refused: tuple[float, str] = (-math.inf, "")  # When, and in what words.

    def subscribe(self) -> Stream:
        refused_at, problem = self._refused
        if clock.steady() - refused_at < REFUSED_SECONDS:
            raise VenueError(problem)
        log_in = self._log_in()
        with self._logging_in("/json-rpc") as stream:
            if refusal := _call(stream, "auth", log_in) or _subscribe(stream, ORDER_EVENTS):
                problem = f"The stream did not accept the key ({refusal}). {PERMISSION}"
                self._refused = (clock.steady(), problem)
                raise VenueError(problem)
            for code in self._rules_by_venue_symbol:
                for prefix in PRICE_CHANNELS:
                    _subscribe(stream, prefix + code)  # If that is refused, the price is polled.
        return stream

    def _log_in(self) -> dict[str, Any]:
        timestamp, nonce = to_ms(self.now()), secrets.token_hex(16)
        secret, signed = self._signer.exchange.secret.encode(), f"{timestamp}{nonce}".encode()
        return {
            "api_key": self._connection.key,
            "timestamp": timestamp,
            "nonce": nonce,
            "signature": hmac.digest(secret, signed, "sha256").hex(),
        }

    def _reports_in(self, event: Any) -> list[OrderEvent]:
        if event.get("method") != "channelMessage":
            return []
        channel, message = name(event["params"]["channel"]), event["params"]["message"]
        if channel == ORDER_EVENTS:
            return unreadable.each(message, self._order_event)
        for prefix in PRICE_CHANNELS:
            rules = self._rules_by_venue_symbol.get(channel.removeprefix(prefix))
            if rules and (priced := parsing.streamed_price(message)):
                self._quotes.put(rules.symbol, *priced, now=self._clock.now())
        return []

    def _order_event(self, row: Any) -> OrderEvent | None:
        code = name(row["product_code"])
        if parsing.is_spot(code):
            self._sight(code)
        rules = self._rules_by_venue_symbol.get(code)
        return parsing.order_event(rules, row) if rules else None


def _subscribe(stream: SocketStream, channel: str) -> str:
    return _call(stream, "subscribe", {"channel": channel})


def _call(stream: SocketStream, method: str, params: dict[str, Any]) -> str:
    """The venue's words if it refuses. One call is open at a time, so all have the same id."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    answer = stream.ask(request, lambda message: "method" not in message)
    if answer.get("result") is True:
        return ""
    return text((answer.get("error") or {}).get("message") or "no reason given")
