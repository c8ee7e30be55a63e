"""From a decision to its client order id. Nothing random and no current time goes in."""

import base64
import hashlib
import json
from datetime import UTC, datetime

from orders.rules.names import folded

LONGEST_ID = 32


def by_signal(
    account: str, strategy: str, symbol: str, signal_time: datetime, sequence: int, tag: str
) -> list[object]:
    # Side, quantity and price stay out: other terms must be a conflict, not a second order.
    instant = signal_time.astimezone(UTC).isoformat(timespec="microseconds")
    return ["signal", account, folded(strategy), symbol, instant, sequence, tag]


def by_key(account: str, idempotency_key: str) -> list[object]:
    return ["key", account, idempotency_key]


def by_amend(account: str, idempotency_key: str) -> list[object]:
    return ["amend", account, idempotency_key]


def by_parent(account: str, *lineage: str) -> list[object]:
    """An order that follows from another: a bracket's exit, or a step towards a target position."""
    return ["derived", account, *lineage]


def client_order_id(prefix: str, decision: list[object], venue_limit: int) -> str:
    digest = hashlib.sha256(json.dumps(decision).encode()).digest()
    # A venue without client ids has no limit, but the id still names the decision here.
    length = min(venue_limit or LONGEST_ID, LONGEST_ID)
    return (prefix + base64.b32encode(digest).decode().lower())[:length]
