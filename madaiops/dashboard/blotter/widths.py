"""What each column must have room for.

A browser can skip the rows that are out of sight only if none of them decides a column's width. So
the head holds an unseen sample of each text in its column, and the rows follow the head.
"""

from collections.abc import Iterable, Mapping
from typing import Any

_SAMPLES = {
    "id": "{id}",
    "account": "{account}",
    "strategy": "{strategy}{origin}",
    "symbol": "{symbol}",
    "type": "{type}",
    "price": "{stop_price}{price}",
    "quantity": "{quantity}",
    "executed": "{executed}",
    "remaining": "{remaining}",
    "average": "{average}{incomplete}",
}
_ONE_DIGIT = str.maketrans("123456789", "0" * 9)  # All digits are equally wide.


def shape(cells: Mapping[str, Any]) -> tuple[str, ...]:
    extras = {
        "origin": cells["origin"] and " " * 6 + cells["origin"],  # As wide as its badge.
        "stop_price": cells["stop_price"] and f"stop {cells['stop_price']}, ",
        "incomplete": " incomplete" * cells["incomplete"],
    }
    values = {**cells, **extras}
    return tuple(sample.format_map(values).translate(_ONE_DIGIT) for sample in _SAMPLES.values())


def samples(shapes: Iterable[tuple[str, ...]]) -> dict[str, str]:
    """By column, one to a line."""
    columns = zip(*set(shapes), strict=True)
    return {
        name: "\n".join(sorted(set(texts))) for name, texts in zip(_SAMPLES, columns, strict=False)
    }
