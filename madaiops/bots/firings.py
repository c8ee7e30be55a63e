"""Whether a signal is new, a repeat, or too late.

One order id can trade several times in a bar. A delivery that is tried again has the same text, so
the time of firing and the position tell those trades apart.
"""

from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import QuerySet

from madaiops.bots.models import TakenSignal
from madaiops.bots.tradingview import Signal
from madaiops.parsing.order_terms import TermsInput
from orders.entry.decisions import SEND_WITHIN, client_id
from orders.errors import Conflict, Invalid
from orders.models import Account, Order
from orders.rules import identity
from orders.store import order_queries
from orders.store.journal import Journal
from venues.types import plain


def tag_of(signal: Signal) -> str:
    """Its part of the decision's name. No order id has a line break."""
    if signal.fired == signal.time and signal.position is None:
        return signal.order_id
    trade = [] if signal.position is None else [signal.change, signal.position]
    return "\n".join([signal.order_id, signal.fired.isoformat(), *map(_as_text, trade)])


def order_named(journal: Journal, strategy: str, signal: Signal, tag: str) -> Order | None:
    account = journal.account
    name = identity.by_signal(
        account.name, strategy, signal.symbol, signal.time, signal.sequence, tag
    )
    found = order_queries.by_client_ids(account.pk, [client_id(account, name)])
    return next(iter(journal.track(found)), None)


def was_taken_by_order_id(journal: Journal, strategy: str, signal: Signal) -> bool:
    """Earlier releases named a decision by its order id alone, and kept no `TakenSignal`."""
    order = order_named(journal, strategy, signal, signal.order_id)
    if not order or TakenSignal.objects.filter(order=order).exists():
        return False
    if not order.send_by:  # It has come back from the venue after a restore.
        return True
    # That counts from the firing. If the sender's clock was ahead of ours it counts from the
    # arrival, which is no whole second, and the firing may have been later.
    fired = order.send_by - SEND_WITHIN
    return signal.fired <= (order.send_by if fired.microsecond else fired)


def keep(order: Order, signal: Signal) -> None:
    TakenSignal.objects.create(
        order=order,
        fired_at=signal.fired,
        change=signal.change,
        position=signal.position,
        terms=_terms(signal),
    )


def check_is_same(taken: TakenSignal, signal: Signal) -> None:
    before, now = taken.terms, _terms(signal)
    differences = [
        f"{name} was {before.get(name)}, not {now.get(name)}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    if differences:
        raise Conflict(
            f"this signal already made order {taken.pk} with other terms: {'; '.join(differences)}"
        )


def check_is_newest(account: Account, strategy: str, signal: Signal) -> None:
    """Signals can overtake each other on their way, and an older target must not win."""
    last, before = [*targets_taken(account, strategy, signal.symbol)[:2], None, None][:2]
    if last and (signal.fired < last.fired_at or _was_overtaken(signal, last, before)):
        problem = f"a later signal has already set the target, in order {last.pk}"
        raise Conflict(problem, field="fired_at", code="outdated")


def _was_overtaken(signal: Signal, last: TakenSignal, before: TakenSignal | None) -> bool:
    """Within one second only the positions give the order: 10 to 0 came before 0 to -10."""
    if signal.fired != last.fired_at or signal.position is None or last.position is None:
        return False
    if not (signal.change and last.change) or signal.position != last.position - last.change:
        return False
    start = signal.position - signal.change
    # There and back reads the same both ways. Then the first is the one that follows `before`.
    return start != last.position or (before is not None and before.position == start)


def targets_taken(account: Account, strategy: str, symbol: str) -> QuerySet[TakenSignal]:
    """Newest first."""
    return TakenSignal.objects.filter(
        order__account=account,
        order__strategy=strategy,
        order__symbol=symbol,
        order__target_position__isnull=False,
    ).order_by("-pk")


def send_by(signal: Signal, now: datetime) -> datetime:
    field = "fired_at" if signal.fired_at else "time"
    age = timedelta(seconds=int((now - signal.fired).total_seconds()))
    if age >= SEND_WITHIN:
        hint = "" if signal.fired_at else '. If it is a bar\'s time, add "fired_at": "{{timenow}}"'
        raise Invalid(
            f"the signal is too old: {age} ago, and at most {SEND_WITHIN.seconds} s may pass{hint}",
            field=field,
            code="too_old",
        )
    if -age > SEND_WITHIN:
        raise Invalid(f"is {-age} in the future; is the time zone right?", field=field)
    return min(signal.fired, now) + SEND_WITHIN


def _terms(signal: Signal) -> dict[str, str]:
    given = {name: getattr(signal, name) for name in TermsInput.model_fields}
    return {name: _as_text(value) for name, value in given.items() if value is not None}


def _as_text(value: object) -> str:
    return plain(value) if isinstance(value, Decimal) else str(value)
