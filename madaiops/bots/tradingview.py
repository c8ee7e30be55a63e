"""From the text of a TradingView alert to a signal."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from madaiops.bots import float_noise, typography
from madaiops.parsing import reading
from madaiops.parsing.order_terms import TermsInput
from orders.errors import Invalid
from orders.rules.names import folded
from orders.rules.terms import find_symbol
from venues.types import ZERO, InstrumentSpec, Side, plain

# For the alert's message box. TradingView fills in what is in double braces.
ALERT_TEXT = json.dumps(
    {
        "symbol": "{{exchange}}:{{ticker}}",
        "side": "{{strategy.order.action}}",
        "quantity": "{{strategy.order.contracts}}",
        "position_size": "{{strategy.position_size}}",
        "order_id": "{{strategy.order.id}}",
        "time": "{{time}}",
        "fired_at": "{{timenow}}",
        "round": True,
    }
)
OTHER_NAMES = {
    "ticker": "symbol",
    "action": "side",
    "order_action": "side",
    "contracts": "quantity",
    "order_contracts": "quantity",
    "qty": "quantity",
    "order_type": "type",
    "id": "order_id",
    "signal_time": "time",
    "bar_time": "time",
    "timenow": "fired_at",
}
# Any other unknown field is refused: ignoring a trailing stop or a leverage would be dangerous.
REMARKS = (
    "comment",
    "order_comment",
    "interval",
    "close",
    "prev_market_position",
    "prev_market_position_size",
)
FREE_TEXTS = ("order_id", "tag", "strategy")  # The author's own, and kept as typed.
LEVELS = ("stop_loss", "take_profit")
NEVER_EMPTY = (*LEVELS, "target_position")  # Or a stop would be dropped.
# How TradingView names the orders of `strategy.close`, `strategy.close_all` and a margin call.
EXIT_IDS = ("Close entry(s) order", "Close position order", "Margin call")
_EPOCH = re.compile(r"[0-9]{10}(\.[0-9]{1,6})?|[0-9]{13}")


def _time(value: Any) -> datetime:
    if not _EPOCH.fullmatch(text := str(value).strip()):
        return reading.instant(value)
    unit = 1000 if len(text) == 13 and text.isdigit() else 1_000_000
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(Decimal(text) * unit))


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, Decimal) else value


def _tidy(order_id: str) -> str:
    """Only its hash is kept, so it may hold whatever the script's author typed."""
    return unicodedata.normalize("NFC", " ".join(order_id.split()))


Time = Annotated[datetime, PlainValidator(_time)]
Direction = Annotated[Literal["long", "short", "flat"], BeforeValidator(reading.lower)]


class Signal(TermsInput):
    time: Time
    fired_at: Time | None = None
    order_id: Annotated[str, BeforeValidator(_number_as_text), AfterValidator(_tidy)] = ""
    sequence: reading.Whole = 0
    position_size: reading.RoundablePosition | None = None
    market_position_size: reading.RoundablePosition | None = None
    market_position: Direction | None = None

    @property
    def fired(self) -> datetime:
        return self.fired_at or self.time

    @property
    def change(self) -> Decimal | None:
        """What the script has traded, with a minus for a sale."""
        return self.side.sign * self.quantity if self.side and self.quantity else None

    @property
    def position(self) -> Decimal | None:
        """What the script holds after that trade, if it says."""
        sizes = [e for e in (self.position_size, self.market_position_size) if e is not None]
        if not sizes:
            return ZERO if self.market_position == "flat" else None
        return -abs(sizes[0]) if self.market_position == "short" else sizes[0]

    @property
    def is_exit(self) -> bool:
        """It says in some way that it opens nothing."""
        reduces = {"long": Side.SELL, "short": Side.BUY}.get(self.market_position or "")
        is_partial = reduces is not None and self.side == reduces
        return self.reduce_only or is_partial or self.order_id.startswith(EXIT_IDS)


def _squashed(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.lower())


_NAMES = {
    _squashed(prefix + name): OTHER_NAMES.get(name, name)
    for name in (*Signal.model_fields, *OTHER_NAMES, *REMARKS, "exchange")
    for prefix in ("", "strategy.")
}


def read(body: bytes, strategy: str, followed: Iterable[InstrumentSpec]) -> Signal:
    """Its symbol is then the account's own spelling."""
    fields = _fields(_parsed(body))
    if folded(str(fields.pop("strategy", strategy))) != folded(strategy):
        raise Invalid(f"this webhook is for {strategy}", field="strategy")
    if "type" not in fields and "price" in fields:
        raise Invalid(
            'could be a limit or just the last price: add "type": "limit", or leave it out',
            field="price",
        )
    exchange = fields.pop("exchange", "")
    if isinstance(fields.get("symbol"), str):
        rules = _instrument(fields["symbol"], exchange, followed)
        fields = float_noise.without(fields, rules) | {"symbol": rules.symbol}
    levels = {name: fields.pop(name) for name in LEVELS if name in fields}
    if "fired_at" in fields:
        fields.setdefault("time", fields["fired_at"])
    if fields.keys() & {"side", "quantity"} or not levels:
        fields.setdefault("type", "market")  # Levels alone are for the position that is held.
    signal = reading.validate(Signal, fields)
    _check_position(signal)
    if signal.position == 0 or not levels:  # A flat script's levels are stale, empty or NaN.
        return signal
    return reading.validate(Signal, fields | _filled_in(levels))


def _parsed(body: bytes) -> dict[str, Any]:
    """A refusal is about the message as it was sent."""
    try:
        as_sent = reading.parse_json(body)
    except Invalid:
        if straight := _straightened(body):
            return straight
        raise
    # Curly quotes between two straight ones can hide whole fields inside a valid text.
    return as_sent if body.isascii() else max(as_sent, _straightened(body), key=len)


def _straightened(body: bytes) -> dict[str, Any]:
    try:
        text = body.decode(json.detect_encoding(body))
        return reading.parse_json(typography.straightened(text).encode())
    except Invalid, UnicodeError:
        return {}


def _fields(sent: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for typed, value in sent.items():
        name = _NAMES.get(_squashed(typography.as_seen(typed)), typed.strip().lower())
        if isinstance(value, str) and name not in FREE_TEXTS:
            value = typography.as_seen(value)
        if name in REMARKS or value is None or (value == "" and name not in NEVER_EMPTY):
            continue
        if name in fields:
            raise Invalid(f"is given twice, once as {typed[:40]}", field=name[:40])
        if isinstance(value, str) and "{{" in value:
            raise Invalid(
                f"TradingView did not fill in {value[:60]!r}; placeholders that start with "
                "`strategy.` work only in a strategy's alert",
                field=name[:40],
            )
        fields[name] = value
    return fields


def _instrument(typed: str, exchange: object, followed: Iterable[InstrumentSpec]) -> InstrumentSpec:
    rules = find_symbol(typed, followed)
    if exchange and "/" not in rules.symbol:  # Abroad, that ticker is another company's.
        find_symbol(f"{str(exchange).strip()}:{rules.symbol}", [rules])
    return rules


def _filled_in(levels: dict[str, Any]) -> dict[str, Any]:
    for name, value in levels.items():
        if value == "":
            raise Invalid("is empty; give a number, or leave it out", field=name)
    return levels


def _check_position(signal: Signal) -> None:
    """Where it is said in several ways, they must agree."""
    position, direction = signal.position, signal.market_position
    if position is None:
        return
    if signal.target_position not in (None, position):
        raise Invalid(f"differs from the position of {plain(position)}", field="target_position")
    if signal.position_size is None and position and not direction:
        raise Invalid("has no sign; add market_position", field="market_position_size")
    if signal.market_position_size is not None and signal.market_position_size != abs(position):
        raise Invalid(f"must be {plain(abs(position))}", field="market_position_size")
    if direction and direction != ("long" if position > 0 else "short" if position else "flat"):
        problem = f"is {direction}, but the position is {plain(position)}"
        raise Invalid(problem, field="market_position")
