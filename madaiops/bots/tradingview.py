"""From the text of a TradingView alert to a decision."""

import json
import re
import unicodedata
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator

from madaiops.parsing import reading
from madaiops.parsing.order_terms import TermsInput
from orders.audit import Actor
from orders.entry.decisions import SEND_WITHIN, Decision
from orders.errors import Invalid
from orders.rules.names import folded

# For the alert's message box. TradingView fills in what is in double braces.
ALERT_TEXT = json.dumps(
    {
        "symbol": "{{exchange}}:{{ticker}}",
        "side": "{{strategy.order.action}}",
        "quantity": "{{strategy.order.contracts}}",
        "order_id": "{{strategy.order.id}}",
        "time": "{{time}}",
        "fired_at": "{{timenow}}",
    }
)
OTHER_NAMES = {
    "ticker": "symbol",
    "action": "side",
    "contracts": "quantity",
    "qty": "quantity",
    "order_type": "type",
    "id": "order_id",
    "signal_time": "time",
    "bar_time": "time",
    "timenow": "fired_at",
}
# Any other unknown field is refused: ignoring a trailing stop or a leverage would be dangerous.
REMARKS = ("comment", "exchange", "interval", "close", "position_size", "market_position")
NEVER_EMPTY = ("stop_loss", "take_profit", "target_position")  # Or a stop would be dropped.
_EPOCH = re.compile(r"[0-9]{10}(\.[0-9]{1,6})?|[0-9]{13}")


def _time(value: Any) -> datetime:
    if not _EPOCH.fullmatch(text := str(value).strip()):
        return reading.instant(value)
    unit = 1000 if len(text) == 13 and text.isdigit() else 1_000_000
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(Decimal(text) * unit))


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, Decimal) else value


Time = Annotated[datetime, PlainValidator(_time)]


class Signal(TermsInput):
    time: Time
    fired_at: Time | None = None
    order_id: Annotated[str, BeforeValidator(_number_as_text)] = ""
    sequence: reading.Whole = 0


def decision_from(body: bytes, strategy: str, actor: Actor, now: datetime) -> Decision:
    fields = _fields(reading.parse_json(_with_straight_quotes(body)))
    if folded(str(fields.pop("strategy", strategy))) != folded(strategy):
        raise Invalid(f"this webhook is for {strategy}", field="strategy")
    if "type" not in fields and "price" in fields:
        raise Invalid(
            'could be a limit or just the last price: add "type": "limit", or leave it out',
            field="price",
        )
    defaults = {"time": fields["fired_at"]} if "fired_at" in fields else {}
    if fields.keys() & {"side", "quantity"} or not fields.keys() & {"stop_loss", "take_profit"}:
        defaults["type"] = "market"  # Levels alone are for the position that is held.
    signal = reading.validate(Signal, {**defaults, **fields})
    # Only its hash is kept, so it may hold whatever the script's author typed.
    order_id = unicodedata.normalize("NFC", " ".join(signal.order_id.split()))
    return Decision(
        strategy,
        signal.terms,
        actor,
        signal_time=signal.time,
        sequence=signal.sequence,
        tag=order_id,
        send_by=_send_by(signal, now),
        levels=signal.levels,
        received_at=now,
    )


def _with_straight_quotes(body: bytes) -> bytes:
    """A word processor or a phone curls them all. Beside straight ones, they are just text."""
    if b'"' in body:
        return body
    return body.replace("\u201c".encode(), b'"').replace("\u201d".encode(), b'"')


def _fields(sent: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for typed, value in sent.items():
        name = OTHER_NAMES.get(typed.strip().lower(), typed.strip().lower())
        if name in NEVER_EMPTY and value == "":
            raise Invalid("is empty; give a number, or leave it out", field=name)
        if name in REMARKS or value in ("", None):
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


def _send_by(signal: Signal, now: datetime) -> datetime:
    fired_at, field = signal.fired_at or signal.time, "fired_at" if signal.fired_at else "time"
    age = timedelta(seconds=int((now - fired_at).total_seconds()))
    if age >= SEND_WITHIN:
        hint = "" if signal.fired_at else '. If it is a bar\'s time, add "fired_at": "{{timenow}}"'
        raise Invalid(
            f"the signal is too old: {age} ago, and at most {SEND_WITHIN.seconds} s may pass{hint}",
            field=field,
            code="too_old",
        )
    if -age > SEND_WITHIN:
        raise Invalid(f"is {-age} in the future; is the time zone right?", field=field)
    return min(fired_at, now) + SEND_WITHIN
