"""A message that cannot be read is kept and alerted, and leaves its order in doubt."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from orders.models import Order
from orders.rules.events import Event, Kind, Source
from orders.rules.machine import may_be_at_venue
from orders.store.journal import Journal, open_journal
from reconciliation.incidents.alerts import raise_alert
from reconciliation.models import Finding
from reconciliation.rules.alert_kinds import AlertKind
from venues.unreadable import Unreadable, setting_aside

MOST_KEPT, KEPT_PER = 100, timedelta(hours=1)  # Beside those that an order's log has.
_WORD = re.compile(r"[\w.-]+")


@contextmanager
def keeping(account_id: int, source: Source) -> Iterator[None]:
    """Around reading the venue, with no journal open."""
    with setting_aside() as messages:
        try:
            yield
        finally:
            if messages:
                with open_journal(account_id) as journal:
                    keep(journal, source, messages)


def keep(journal: Journal, source: Source, messages: list[Unreadable]) -> None:
    findings = journal.account.findings
    by_key = {_key(each): each for each in messages}
    for known in findings.filter(key__in=by_key).exclude(key="").values_list("key", flat=True):
        del by_key[known]  # Each pass reads the same row again.
    recent = findings.filter(kind=Finding.Kind.UNREADABLE, found_at__gt=journal.now - KEPT_PER)
    room, live = MOST_KEPT - recent.count(), journal.track(journal.account.orders.open())
    for key, message in by_key.items():
        text = json.dumps(message.raw, ensure_ascii=False)
        named = _named_in(text, live)
        for order in named:
            put_in_doubt(journal, order, source, message)
        if room > 0:
            room -= 1
            findings.create(
                kind=Finding.Kind.UNREADABLE,
                cause=AlertKind.UNREADABLE,
                key=key,
                summary=f"{message.cause}.",
                order=next(iter(named), None),
                theirs={"message": text},
            )
            _alert(journal, message, next(iter(named), None))


def put_in_doubt(journal: Journal, order: Order, source: Source, message: Unreadable) -> None:
    is_doubted_already = order.in_doubt and (order.venue_order_id or order.never_resend)
    if may_be_at_venue(order.order_state) and not (order.is_closed or is_doubted_already):
        reason = f"The venue's word on it cannot be read. {message.cause}."
        journal.log(order, Event(Kind.UNREADABLE, source, {"reason": reason}, raw=message.raw))
        _alert(journal, message, order)


def _alert(journal: Journal, message: Unreadable, order: Order | None) -> None:
    about = f" about {order}" if order else ""
    told = f"{journal.account.capabilities.title} sent something{about} that cannot be read."
    raise_alert(journal.account, AlertKind.UNREADABLE, "", f"{told} {message.cause}.", order=order)


def _key(message: Unreadable) -> str:
    return f"unreadable:{hashlib.sha256(repr(message.raw).encode()).hexdigest()}"


def _named_in(text: str, orders: list[Order]) -> list[Order]:
    """By either id, in any field. An adapter may put a kind before the venue's, as in algo:17."""
    words = set(_WORD.findall(text))
    return [
        order
        for order in orders
        if not words.isdisjoint((order.client_order_id, order.venue_order_id.rpartition(":")[2]))
    ]
