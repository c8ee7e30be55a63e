"""Recording a decision. The caller is answered only once it is committed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from orders import audit
from orders.entry import brackets, repeats, rounding, targets
from orders.entry.admission import Admission, admit
from orders.entry.decisions import (
    LONGEST_KEY,
    LONGEST_WAIT,
    SEND_WITHIN,
    Decision,
    HeldPosition,
    Target,
    client_id,
    decided,
)
from orders.errors import Invalid, OverLimit, Refusal
from orders.models import Order, Strategy
from orders.risk.exits import bind
from orders.risk.exposure import Exposure
from orders.risk.limits import Limiter
from orders.rules import identity
from orders.rules import terms as terms_rules
from orders.rules.events import Event, Kind, Source
from orders.rules.names import clean_name, folded
from orders.signals import Refused, tell_of_refusal
from orders.store import order_queries, strategies
from orders.store.journal import Journal, open_journal
from venues.types import Terms

TOO_OLD = "It was not sent before its send_by time, so it never will be."
_SUBJECT_TO_RULES = ("symbol", "quantity", "price", "stop_price", "stop_loss", "take_profit")


@dataclass(frozen=True)
class Placed:
    order: Order
    is_new: bool


@dataclass(frozen=True)
class Checked:
    """What a decision would come to now."""

    terms: Terms
    admission: Admission
    sizing: targets.Sizing | None = None  # Of a target position.


def place(account_id: int, decision: Decision) -> Placed:
    (result,) = place_many(account_id, [decision])
    if isinstance(result, Refusal):
        raise result
    return result


def place_many(account_id: int, decisions: Sequence[Decision]) -> list[Placed | Refusal]:
    """Take decisions in the order given, in one commit. One's refusal leaves the others be."""
    with open_journal(account_id) as journal:
        return take_all(journal, decisions)


def take_all(journal: Journal, decisions: Sequence[Decision]) -> list[Placed | Refusal]:
    owners: dict[str, Strategy] = {}  # By folded name.
    named = [_named(journal, decision, owners) for decision in decisions]
    valid = [each for each in named if isinstance(each, tuple)]
    known = _earlier_orders(journal, valid)
    for decision, name in valid:  # First, since it moves positions that limits read.
        _reclaim(journal, known, decision, name)
    limiter = Limiter(Exposure(journal))
    results: list[Placed | Refusal] = []
    for each in named:
        try:
            results.append(each if isinstance(each, Refusal) else _take(limiter, known, *each))
        except Refusal as refusal:
            results.append(refusal)
        if isinstance(each, tuple) and (each[0].levels or isinstance(each[0].terms, Target)):
            limiter = Limiter(Exposure(journal))  # It has written what the last one had read.
    for decision, result in zip(decisions, results, strict=True):
        if isinstance(result, Invalid | OverLimit):
            _note_refusal(journal, decision, result)
    recorded = {each.order.strategy for each in results if isinstance(each, Placed)}
    for strategy in owners.values():
        if strategy.name in recorded:
            strategies.mark_traded(strategy)
    return results


def _note_refusal(journal: Journal, decision: Decision, refusal: Refusal) -> None:
    symbol = ""
    with suppress(Invalid):
        symbol = journal.symbol_meant_by(decision.terms.symbol)
    if symbol and isinstance(refusal, Invalid) and refusal.field in _SUBJECT_TO_RULES:
        journal.doubt_rules(symbol)
    if not decision.actor.is_person and refusal.field != "strategy":
        strategy = strategies.find(journal.account.pk, decision.strategy)
        tell_of_refusal(Refused(journal.account, strategy, symbol, f"{refusal}."))


def preview(journal: Journal, decision: Decision) -> Checked:
    """Run every check that `place` will run, and record nothing."""
    strategy = strategies.find(journal.account.pk, decision.strategy)
    decision = rounding.fitted(journal, _in_normal_form(journal, decision, strategy))
    return _check(Limiter(Exposure(journal)), decision)


def _check(limiter: Limiter, decision: Decision) -> Checked:
    exposure, strategy, terms = limiter.exposure, decision.strategy, decision.terms
    if isinstance(terms, Target):
        sizing, admission = targets.check(limiter.journal, decision, terms)
        return Checked(sizing.terms, admission, sizing)
    if isinstance(terms, HeldPosition):
        terms = brackets.first_exit(exposure, strategy, terms, decision.levels)
    elif decision.levels:
        brackets.check_entry(exposure, strategy, terms, decision.levels)
    by_person = decision.actor.is_person
    return Checked(terms, admit(limiter, strategy, terms, by_person, decision.closes))


def _named(
    journal: Journal, decision: Decision, owners: dict[str, Strategy]
) -> tuple[Decision, str] | Refusal:
    """The decision in its normal form, with its client order id."""
    account = journal.account
    try:
        owner = folded(clean_name(decision.strategy, "strategy"))
        decision = _in_normal_form(journal, decision, decision.strategy)
    except Refusal as refusal:
        return refusal
    if owner not in owners:
        owners[owner] = strategies.about_to_trade(account.pk, decision.strategy)
    strategy, symbol = owners[owner].name, decision.terms.symbol
    if time := decision.signal_time:
        name = identity.by_signal(
            account.name, strategy, symbol, time, decision.sequence, decision.tag
        )
    elif decision.idempotency_key:
        name = identity.by_key(account.name, decision.idempotency_key)
    else:
        return Invalid("give it, or an Idempotency-Key header", field="signal_time")
    return replace(decision, strategy=strategy), client_id(account, name)


def _in_normal_form(journal: Journal, decision: Decision, strategy: str) -> Decision:
    key = decision.idempotency_key
    key = key and clean_name(key, "Idempotency-Key", LONGEST_KEY)
    terms = decision.terms
    symbol = journal.symbol_meant_by(terms.symbol)
    capabilities = journal.account.capabilities_of(symbol)
    match terms:
        case Target():
            in_force = terms_rules.with_defaults(terms.shape, symbol, capabilities).time_in_force
            terms = replace(terms, symbol=symbol, time_in_force=in_force)
        case HeldPosition():
            terms = replace(terms, symbol=symbol)
        case Terms():
            terms = terms_rules.with_defaults(terms, symbol, capabilities)
    return replace(decision, strategy=strategy, terms=terms, idempotency_key=key)


def _earlier_orders(journal: Journal, named: list[tuple[Decision, str]]) -> dict[str, Order]:
    """By client id and by key. With both a signal and a key, either one makes a repeat."""
    keys = [each.idempotency_key for each, _ in named if each.idempotency_key]
    found = order_queries.by_either_name(journal.account.pk, [name for _, name in named], keys)
    return {name: order for order in journal.track(found) for name in _names(order)}


def _names(order: Order) -> list[str]:
    return [
        order.client_order_id,
        *([f"key {order.idempotency_key}"] if order.idempotency_key else []),
    ]


def _reclaim(journal: Journal, known: dict[str, Order], decision: Decision, name: str) -> None:
    order, key = known.get(name), decision.idempotency_key
    if order and repeats.reclaim(journal, order, decision, "" if f"key {key}" in known else key):
        known.update(dict.fromkeys(_names(order), order))


def _take(limiter: Limiter, known: dict[str, Order], decision: Decision, name: str) -> Placed:
    journal, actor = limiter.journal, decision.actor
    if order := known.get(name) or known.get(f"key {decision.idempotency_key}"):
        repeats.count(journal, order, decision)
        return Placed(order, is_new=False)
    send_by = decision.send_by or decision.received_at + SEND_WITHIN
    if send_by - journal.now > LONGEST_WAIT:
        raise Invalid("must be at most 24 hours ahead", field="send_by")
    fitted = rounding.fitted(journal, decision)
    checked = _check(limiter, fitted)
    order = journal.add(
        checked.terms,
        decided(checked.terms, decision.strategy, send_by, checked.admission.checks, actor),
        origin=Order.origin_of(actor.is_person),
        client_order_id=name,
        closes=decision.closes,
        idempotency_key=decision.idempotency_key,
        signal_time=decision.signal_time,
        sequence=decision.sequence,
        **repeats.kept(decision, fitted),
    )
    has_fee_to_spare = (
        order.is_exit and journal.account.capabilities_of(order.symbol).sale_fee_in_base
    )
    if order.close_position or has_fee_to_spare:
        journal.to_review.symbols.add(order.symbol)
    if checked.admission.binds:
        bind(journal, order, checked.admission.binds)
    if send_by <= journal.now:
        journal.log(order, Event(Kind.TOO_OLD, Source.SYSTEM, {"reason": TOO_OLD}))
    elif checked.sizing:
        targets.begin(journal, order, checked.sizing, actor)
    else:
        brackets.attach(journal, order)
    if actor.is_person:
        what = terms_rules.describe(checked.terms)
        audit.record(actor, "order placed", journal.account, what, client_order_id=name)
    known.update(dict.fromkeys(_names(order), order))
    return Placed(order, is_new=True)
