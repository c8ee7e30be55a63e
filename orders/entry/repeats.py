"""A decision that comes again. It returns its order, and never makes a second one."""

from dataclasses import replace
from decimal import Decimal

from orders.audit import Actor
from orders.entry import brackets, rounding
from orders.entry.decisions import Decision, HeldPosition, Target
from orders.errors import Conflict
from orders.ledger import reclaiming
from orders.models import Order
from orders.rules import terms as terms_rules
from orders.rules.events import Event, Kind
from orders.store.journal import Journal
from venues.types import Terms, plain

LOGGED_REPEATS = 20  # A bot in a loop must not grow the log without bound.


def count(journal: Journal, order: Order, decision: Decision) -> None:
    if differences := _differences(journal, order, decision):
        raise Conflict(
            f"this decision already made order {order.pk or order.client_order_id} "
            f"with other terms: {'; '.join(differences)}"
        )
    note(journal, order, decision.actor)


def note(journal: Journal, order: Order, actor: Actor) -> None:
    order.repeats += 1
    journal.touch(order)
    if order.repeats <= LOGGED_REPEATS:
        journal.log(order, Event(Kind.REPEATED, actor.source, actor=actor.name))


def kept(said: Decision, fitted: Decision) -> dict[str, object]:
    """What an order keeps of its decision beside the terms, so that a repeat can be recognised
    whatever the price and the venue's steps are by then."""
    options, changed = said.options, {}
    if options.rounds:
        after = _said(fitted)
        changed = {name: value for name, value in _said(said).items() if value != after[name]}
    return {
        **fitted.asked,
        "tag": options.tag,
        "quote_quantity": options.quote_quantity,
        "close_position": options.close_position,
        "unrounded": changed or None,
    }


def reclaim(journal: Journal, order: Order, said: Decision, idempotency_key: str) -> bool:
    """If the order has come back from the venue after a restore, give it its decision again."""
    if order.is_ours:
        return False
    decision = rounding.fitted(journal, said, order)
    terms = decision.terms if isinstance(decision.terms, Terms) else order.terms
    if isinstance(decision.terms, HeldPosition):
        terms = replace(terms, reduce_only=True)
    if not reclaiming.can_reclaim(order, decision.strategy, terms):
        return False
    reclaiming.reclaim(
        journal,
        order,
        decision.strategy,
        terms,
        decision.actor,
        signal_time=decision.signal_time,
        sequence=decision.sequence,
        idempotency_key=idempotency_key,
        **kept(said, decision),
    )
    brackets.attach(journal, order)
    return True


def _differences(journal: Journal, order: Order, decision: Decision) -> list[str]:
    if not order.is_ours:  # The venue does not know every term.
        terms = rounding.fitted(journal, decision, order).terms
        alike = not isinstance(terms, Terms) or reclaiming.has_terms(order, terms)
        return [] if alike else [f"it was {terms_rules.describe(order.terms)}"]
    if order.strategy != decision.strategy:  # Its terms are not this caller's to see.
        return [f"strategy was {order.strategy}, not {decision.strategy}"]
    before = _as_decided(order) | {"tag": order.tag or None, "close_position": order.close_position}
    before |= {name: _as_text(getattr(order, name)) for name in (*decision.asked, "quote_quantity")}
    before |= order.unrounded or {}
    options = decision.options
    now = _said(decision) | {
        "tag": options.tag or None,
        "close_position": options.close_position,
        "quote_quantity": _as_text(options.quote_quantity),
    }
    return [
        f"{name} was {before[name]}, not {now[name]}" for name in now if before[name] != now[name]
    ]


def _as_decided(order: Order) -> dict[str, object]:
    """An exit may have been cut since."""
    if order.pk and order.is_exit:
        for entry in order.log.filter(kind__in=(Kind.DECIDED, Kind.RECLAIMED)):
            return entry.data["terms"]
    return terms_rules.as_json(order.terms)


def _said(decision: Decision) -> dict[str, object]:
    """The terms that the caller gave, as against those that MadaiOps worked out."""
    return _said_of_order(decision) | {k: _as_text(value) for k, value in decision.asked.items()}


def _said_of_order(decision: Decision) -> dict[str, object]:
    match decision.terms:
        case Target() as target:
            terms = terms_rules.as_json(target.shape)
            return {k: v for k, v in terms.items() if k not in ("side", "quantity", "reduce_only")}
        case HeldPosition(symbol, quantity, side):
            given = {"quantity": _as_text(quantity), "side": side}
            return {"symbol": symbol, "reduce_only": True} | {k: v for k, v in given.items() if v}
    terms = terms_rules.as_json(decision.terms)
    if decision.options.quote_quantity or decision.options.close_position:
        del terms["quantity"]
    return terms


def _as_text(number: Decimal | None) -> str | None:
    return None if number is None else plain(number)
