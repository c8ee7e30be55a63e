"""From a target position to its order.

1. Check it, on the quantity that it comes to now. Then cancel what is left of an earlier target.
2. While the position is about to move, its order waits, and is worked out again afterwards.
3. Where it must pass through flat, an order of its own goes first, and step 2 waits for that.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal

from django.db.models import F, Q, QuerySet

from orders.audit import SYSTEM, Actor
from orders.entry import brackets, cancels
from orders.entry.admission import CLOSES_STRATEGY, Admission, check_limits
from orders.entry.decisions import Decision, Target, client_id, decided
from orders.errors import Conflict, Invalid, Refusal
from orders.models import Fill, Order
from orders.risk import gate
from orders.risk.exits import Exits, bind
from orders.risk.exposure import Exposure, as_pending
from orders.risk.limits import Limiter
from orders.rules import identity
from orders.rules import terms as terms_rules
from orders.rules.events import AnomalyKind, Event, Kind, Source
from orders.rules.states import State
from orders.rules.targets import change_to, first_step
from orders.rules.terms import FEE_ALLOWANCE
from orders.store import order_queries
from orders.store.journal import Journal
from orders.store.risk_queries import Pending
from venues.types import ZERO, OrderType, Side, Terms, plain

EXIT_ROLES = (Order.Role.STOP_LOSS, Order.Role.TAKE_PROFIT)
LONGEST_CLOCK_GAP = timedelta(hours=1)  # Between the venue's clock and ours.
OVERRULED = (
    "Nothing is sent: an exit or an operator has closed the position since this target was set. "
    "Another target opens it again."
)


@dataclass(frozen=True)
class Sizing:
    terms: Terms  # With a quantity of 0 if there is nothing to send.
    why_nothing: str = ""
    first: Terms | None = None  # What must fill before it.
    waits_for: Order | None = None
    giving_way: tuple[Order, ...] = ()  # Earlier targets' orders, and stops that become exits.


def check(journal: Journal, decision: Decision, target: Target) -> tuple[Sizing, Admission]:
    journal.flush()
    strategy, by_person = decision.strategy, decision.actor.is_person
    _check_target(journal, target)
    _check_is_newest(journal, decision)
    sizing = _work_out(journal, strategy, target, by_person)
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
    sizing = _work_out(journal, order.strategy, target, by_person, order)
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
        target_position=order.target_position,
        stop_loss=order.stop_loss,
        take_profit=order.take_profit,
    )
    journal.flush()
    return first


def _work_out(
    journal: Journal, strategy: str, target: Target, by_person: bool, own: Order | None = None
) -> Sizing:
    exits = Exits(Exposure(journal), target.symbol)
    found = order_queries.unsettled(journal.account.pk, strategy, target.symbol)
    others = [
        each
        for each in journal.track(found)
        if each is not own and (each.amending or not (each.is_closed and each.price_complete))
    ]
    earlier = [each for each in others if each.target_position is not None]
    stops = [e for e in exits.protective_stops() if e.strategy == strategy and not e.is_exit]
    counted = [e for e in others if not (e.is_exit or e.is_closed or e in earlier or e in stops)]
    on_order = sum((Side(each.side).sign * each.remaining_quantity for each in counted), ZERO)
    about_to_move = [
        each
        for each in others
        if each in earlier
        or not each.price_complete
        or (each.is_immediate and (own is None or each.pk < own.pk))
        or (each.is_ending and not each.is_exit)
    ]
    sizing = Sizing(
        target.shape, waits_for=next(iter(about_to_move), None), giving_way=(*earlier, *stops)
    )
    position = exits.position(strategy)
    change = change_to(target.position, position, on_order)
    if why := _why_nothing(journal, strategy, target, position, change, by_person, own):
        return replace(sizing, why_nothing=why)
    has_exits = any(each.owner == strategy for each in exits.live)
    step = first_step(change, _must_pass_flat(exits, position, has_exits))
    first = _terms(journal, target, position, step) if step != change else None
    if first and not _is_dust(journal, first):
        rest = _terms(journal, target, position + step, change - step)
        return replace(sizing, terms=rest, first=first)
    terms = _terms(journal, target, position, change)
    if _is_dust(journal, terms) and (position or on_order or not change):
        there = "the rest is below the venue's minimum" if change else "that meets the target"
        live = f" with {plain(on_order)} on order" if on_order else ""
        why = f"Nothing to send: {strategy} holds {plain(position)}{live}, and {there}."
        return replace(sizing, why_nothing=why)
    return replace(sizing, terms=terms)


def _why_nothing(
    journal: Journal,
    strategy: str,
    target: Target,
    position: Decimal,
    change: Decimal,
    by_person: bool,
    own: Order | None,
) -> str:
    """For a bot that only says its last target again, and would be adding to its position."""
    if by_person or change * target.position <= 0:
        return ""
    before = _decisions(journal, strategy, target.symbol)
    last = (before.filter(pk__lt=own.pk) if own else before).last()
    if not last or last.target_position != target.position:
        return ""
    if last.reason == OVERRULED or _was_closed_since(journal, last):
        return OVERRULED
    is_only_fees = abs(change) <= abs(target.position) * FEE_ALLOWANCE
    if is_only_fees and not journal.account.capabilities.keeps_positions:
        return f"Nothing to send: {strategy} holds {plain(position)}, the target less fees."
    return ""


def _was_closed_since(journal: Journal, last: Order) -> bool:
    account, since = journal.account, last.created_at
    by_an_exit = Q(order__stop_price__isnull=False) | Q(order__role__in=EXIT_ROLES)
    fills = Fill.objects.filter(
        by_an_exit | Q(order__origin=Order.Origin.OPERATOR, order__target_position=None),
        account=account,
        venue_time__gt=since - LONGEST_CLOCK_GAP,
        booked_at__gte=since,
        order__strategy=last.strategy,
        order__symbol=last.symbol,
        order__side=Side.reducing(last.target_position or ZERO),
    )
    taken = account.allocations.filter(symbol=last.symbol, source=last.strategy)
    return fills.exists() or taken.filter(created_at__gte=since).exists()


def _decisions(journal: Journal, strategy: str, symbol: str) -> QuerySet[Order]:
    """The strategy's targets, oldest first. One that came too late to be sent set none."""
    own = journal.account.orders.filter(strategy=strategy, symbol=symbol, parent=None)
    in_time = own.filter(replaces=None, send_by__gt=F("created_at"))
    return in_time.filter(target_position__isnull=False).order_by("pk")


def _must_pass_flat(exits: Exits, position: Decimal, has_exits: bool) -> list[Decimal]:
    """A stop that fired during one long order would leave it too long."""
    if not exits.journal.account.capabilities.crosses_zero:
        return [position, exits.position(None)]
    return [position] if has_exits else []


def _terms(journal: Journal, target: Target, position: Decimal, change: Decimal) -> Terms:
    rules, capabilities = journal.instruments[target.symbol].rules, journal.account.capabilities
    side = Side.BUY if change >= 0 else Side.SELL
    reduces = position * change < 0 and abs(change) <= abs(position)
    quantity = terms_rules.less_its_fee(abs(change), side, rules, capabilities)
    return replace(target.shape, side=side, quantity=quantity, reduce_only=reduces)


def _is_dust(journal: Journal, terms: Terms) -> bool:
    instrument = journal.instruments[terms.symbol]
    priced = replace(terms, price=terms.price or instrument.price)
    capabilities = journal.account.capabilities
    return not terms.quantity or terms_rules.is_too_small(priced, instrument.rules, capabilities)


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
    terms_rules.check(terms, rules, journal.account.capabilities)
    if _is_dust(journal, terms):
        problem = f"a {terms.side} of {plain(terms.quantity)} is below the venue's minimum"
        raise Invalid(problem, field="target_position")


def _check_target(journal: Journal, target: Target) -> None:
    rules, capabilities = journal.instruments[target.symbol].rules, journal.account.capabilities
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
    signalled = _decisions(journal, decision.strategy, decision.terms.symbol)
    last = signalled.filter(signal_time__isnull=False).last()
    if last and (last.signal_time, last.sequence) > (decision.signal_time, decision.sequence):
        problem = f"a later signal has already set the target, in {last}"
        raise Conflict(problem, field="signal_time", code="outdated")
