"""From a target position to its order.

1. Check it, on the quantity that it comes to now. Then cancel what is left of an earlier target.
2. While the position is about to move, its order waits, and is worked out again afterwards.
3. Where it must pass through flat, an order of its own goes first, and step 2 waits for that.
"""

from dataclasses import replace

from orders.audit import SYSTEM, Actor
from orders.entry import brackets, cancels
from orders.entry.admission import CLOSES_STRATEGY, Admission, check_limits
from orders.entry.decisions import Decision, Target, client_id, decided
from orders.entry.sizing import OVERRULED, Sizing, earlier_targets, is_dust, work_out
from orders.errors import Conflict, Invalid, Refusal
from orders.models import Order
from orders.risk import gate
from orders.risk.exits import Exits, bind
from orders.risk.exposure import Exposure, as_pending
from orders.risk.limits import Limiter
from orders.rules import identity
from orders.rules import terms as terms_rules
from orders.rules.events import AnomalyKind, Event, Kind, Source
from orders.rules.states import State
from orders.store.journal import Journal
from orders.store.risk_queries import Pending
from venues.types import OrderType, Side, Terms, plain


def check(journal: Journal, decision: Decision, target: Target) -> tuple[Sizing, Admission]:
    journal.flush()
    strategy, by_person = decision.strategy, decision.actor.is_person
    _check_target(journal, target)
    _check_is_newest(journal, decision)
    sizing = work_out(journal, strategy, target, by_person)
    exposure, terms = _exposure(journal, strategy, sizing), sizing.terms
    for each in filter(None, (sizing.first, terms if terms.quantity else None)):
        _check_terms(journal, each)
        gate.check_pause(journal, strategy, each, by_person)
    if terms.reduce_only and terms.type != OrderType.MARKET and not sizing.waits_for:
        gate.check_reduces(exposure, strategy, terms)
    if decision.levels and target.position and sizing.why_nothing != OVERRULED:
        exits, side = Exits(exposure, target.symbol), Side.reducing(target.position)
        is_flat = side.sign * exits.position(strategy) >= 0
        entry = terms if is_flat and terms.quantity else None
        brackets.check_pause(journal, strategy, side, target.symbol, decision.levels, by_person)
        is_new = not any(e.bracket.stop_loss for e in exits.brackets_of(strategy, side))
        brackets.check(
            exits, strategy, side, abs(target.position), decision.levels, entry, adds_a_stop=is_new
        )
    # With nothing to send, only the limits on rate apply.
    counted = terms if terms.quantity else replace(terms, reduce_only=True)
    return sizing, Admission(check_limits(Limiter(exposure), strategy, counted, by_person))


def begin(journal: Journal, order: Order, sizing: Sizing, actor: Actor) -> None:
    order.awaits_sizing = True
    journal.flush()
    for earlier in sizing.giving_way:
        if earlier.target_position is not None:
            cancels.end_chain(journal, earlier, actor, f"The target of {order} takes its place.")
    journal.flush()
    if sizing.waits_for:
        carry_on(journal, order)
    else:
        _act(journal, order, sizing)
    journal.flush()


def carry_on(journal: Journal, order: Order) -> None:
    """Work it out, if what it waits for has ended."""
    assert order.target_position is not None
    terms, by_person = order.terms, order.origin == Order.Origin.OPERATOR
    target = Target(
        order.symbol,
        order.target_position,
        terms.type,
        terms.price,
        terms.time_in_force,
        terms.post_only,
    )
    sizing = work_out(journal, order.strategy, target, by_person, order)
    if sizing.waits_for:
        journal.hold(order, f"Waiting for {sizing.waits_for} to end.")
        return
    try:
        if sizing.first and (step := order.children.exclude(state=State.FILLED).first()):
            raise Conflict(f"{step}, which had to fill first, is {step.state}")
        limiter = Limiter(_exposure(journal, order.strategy, sizing))
        for each in filter(None, (sizing.first, sizing.terms if sizing.terms.quantity else None)):
            _check_terms(journal, each)
        if sizing.terms.quantity:
            limiter.check_size(order.strategy, sizing.terms, by_person)
    except Refusal as refusal:
        order.awaits_sizing = False
        journal.log(order, Event(Kind.BLOCKED, Source.SYSTEM, {"reason": f"Not sent: {refusal}."}))
    else:
        _act(journal, order, sizing)


def _act(journal: Journal, order: Order, sizing: Sizing) -> None:
    if sizing.terms != order.terms:
        why = {"reason": "The position has moved meanwhile."}
        journal.restate(order, sizing.terms, Event(Kind.RESTATED, Source.SYSTEM, why))
    for stop in sizing.giving_way:
        if stop.is_stop and stop.is_ours and (sizing.terms.quantity or order.levels):
            bind(journal, stop, f"The target of {order} counts it as an exit.")
    sent = _add_first(journal, order, sizing.first) if sizing.first else order
    if sent.reduce_only and sent.origin == Order.Origin.OPERATOR:
        bind(journal, sent, CLOSES_STRATEGY)
    if sizing.why_nothing != OVERRULED and not (sizing.first and sizing.first.reduce_only):
        brackets.attach(journal, sent)
    if sizing.first:
        journal.hold(order, f"Waiting for {sent} to end.")
        return
    order.awaits_sizing, order.due_at = False, journal.now
    journal.hold(order, "")
    if not sizing.terms.quantity:
        event = Event(Kind.WITHDRAWN, Source.SYSTEM, {"reason": sizing.why_nothing})
        journal.log(order, event)
        if sizing.why_nothing == OVERRULED:
            journal.flag(AnomalyKind.TARGET_MISSED, order, event, {})


def _add_first(journal: Journal, order: Order, terms: Terms) -> Order:
    assert order.send_by
    name = identity.by_parent(
        journal.account.name, order.client_order_id, str(order.children.count())
    )
    first = journal.add(
        terms,
        decided(terms, order.strategy, order.send_by, [f"those of {order}"], SYSTEM),
        origin=order.origin,
        client_order_id=client_id(journal.account, name),
        parent_id=order.pk,
        tag=order.tag,
        target_position=order.target_position,
        stop_loss=order.stop_loss,
        take_profit=order.take_profit,
    )
    journal.flush()
    return first


def _exposure(journal: Journal, strategy: str, sizing: Sizing) -> Exposure:
    """As it will be when the order goes."""
    assumed = [as_pending(each, -1) for each in sizing.giving_way if not each.is_closed]
    if first := sizing.first:
        assumed.append(
            Pending(strategy, first.symbol, first.side, first.reduce_only, 0, first.quantity)
        )
    return Exposure(journal, assumed=assumed)


def _check_terms(journal: Journal, terms: Terms) -> None:
    rules = journal.instruments[terms.symbol].rules
    terms_rules.check(terms, rules, journal.account.capabilities_of(terms.symbol))
    if is_dust(journal, terms):
        problem = f"a {terms.side} of {plain(terms.quantity)} is below the venue's minimum"
        raise Invalid(problem, field="target_position")


def _check_target(journal: Journal, target: Target) -> None:
    rules = journal.instruments[target.symbol].rules
    capabilities = journal.account.capabilities_of(target.symbol)
    if target.type not in (OrderType.MARKET, OrderType.LIMIT):
        raise Invalid("a target position takes a market or a limit order", field="type")
    terms_rules.check_shape(target.shape, capabilities)
    if target.position < 0 and not capabilities.keeps_positions:
        raise Invalid(f"{capabilities.title} has no short positions", field="target_position")
    if target.position:
        terms_rules.check_number("target_position", abs(target.position), rules.step)


def _check_is_newest(journal: Journal, decision: Decision) -> None:
    if not decision.signal_time:
        return
    signalled = earlier_targets(journal, decision.strategy, decision.terms.symbol)
    last = signalled.filter(signal_time__isnull=False).last()
    if last and (last.signal_time, last.sequence) > (decision.signal_time, decision.sequence):
        problem = f"a later signal has already set the target, in {last}"
        raise Conflict(problem, field="signal_time", code="outdated")
