"""A script computes in floats, so its 50100.8 may arrive as 50100.800000000003."""

from decimal import Decimal
from typing import Any

from madaiops.parsing import reading
from orders.rules.terms import MOST_DECIMALS, MOST_WHOLE_DIGITS
from venues.decimals import bounded
from venues.types import InstrumentSpec, plain

NOISE = Decimal("0.000001")  # Of a step.
SIZES = ("quantity", "target_position", "position_size", "market_position_size")
PRICES = ("price", "stop_price", "stop_loss", "take_profit")
_FINEST = Decimal(1).scaleb(-MOST_DECIMALS)


def without(fields: dict[str, Any], rules: InstrumentSpec) -> dict[str, Any]:
    """Each number that is all but on one of the venue's steps is put on it. Others stay."""
    cleaned = dict(fields)
    for name in fields.keys() & {*SIZES, *PRICES}:
        if (number := _number(fields[name])) is None:
            continue
        tick = rules.tick_below_one if number < 1 and rules.tick_below_one else rules.tick
        step = (rules.step if name in SIZES else tick) or _FINEST
        nearest = round(number / step) * step
        if 0 < abs(number - nearest) <= step * NOISE:
            cleaned[name] = plain(nearest)
    return cleaned


def _number(value: Any) -> Decimal | None:
    """None for anything else, which is refused later with its cause."""
    try:
        number = bounded(reading.number_text(value))
    except ValueError:
        return None
    return number if number.adjusted() < MOST_WHOLE_DIGITS else None
