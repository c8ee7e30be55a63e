"""Carrying out an amend: cancel, wait for the venue's final executed quantity, place what is left.

Where the venue keeps two stops from overshooting, the replacement goes first and leaves no gap.
"""

from dataclasses import asdict, dataclass, replace
from decimal import Decimal

from orders import audit
from orders.audit import SYSTEM, Actor
from orders.entry import cancels
from orders.entry.decisions import LONGEST_WAIT, SEND_WITHIN, client_id, decided
from orders.ledger import reclaiming
from orders.models import Amend, Order
from orders.risk.exits import Exits, as_exits, bind
from orders.risk.exposure import Exposure
from orders.rules import identity
from orders.rules import terms as terms_rules
from orders.rules.events import AnomalyKind, Event, Kind
from orders.rules.exits import Sharing, by_priority
from orders.rules.states import State
from orders.store import order_queries
from orders.store.journal import Journal
from venues.types import ZERO, Side, Terms, plain

_OWN_KEY = " exit "  # No caller's key begins with a space.
_INHERITED = (
    *("signal_time", "sequence", "tag", "bracket_id", "role"),
    *("stop_loss", "take_profit", "target_position", "close_position"),
)


@dataclass(frozen=True)
class Change:
    """What is None stays. `quantity` is the new total, earlier fills included."""

    quantity: Decimal | None = None
    price: Decimal | None = None
    stop_price: Decimal | None = None

    @classmethod
    def of(cls, request: Amend) -> Change:
        return cls(request.quantity, request.price, request.stop_price)


def replace_with(journal: Journal, order: Order, wanted: Terms, why: str) -> None:
    """Our own amend of an exit, to one that may still take `wanted.quantity` off its position."""
    total = executed_by_replaced(journal, order) + order.booked_quantity + wanted.quantity
    key = f"{_OWN_KEY}{order.pk}"
    if earlier := order.amends.count():  # A replacement that went first may have failed.
        key += f" {earlier}"
    begin(journal, order, key, SYSTEM, Change(total, wanted.price, wanted.stop_price), why)


def is_own_replacement(order: Order) -> bool:
    """Whether `replace_with` made it. It then does nothing that was not already admitted."""
    last = Amend.objects.filter(order=order.replaces_id or 0).order_by("pk").last()
    return bool(last and last.idempotency_key.startswith(_OWN_KEY))


def begin(
    journal: Journal, original: Order, key: str, actor: Actor, change: Change, why: str
) -> None:
    total = new_total(journal, original, change.quantity)
    request = record(journal, original, key, actor, **asdict(change), total=total)
    original.amending = True
    figures = asdict(replace(change, quantity=total))
    data = {name: number and plain(number) for name, number in figures.items()}
    journal.log(original, Event(Kind.AMEND_ASKED, actor.source, data, actor=actor.name))
    rest = rest_of(original, total - executed_by_replaced(journal, original), change)
    if _may_overlap(journal, original, rest) and not placed_before(journal, key):
        _add_replacement(journal, original, request, rest)
    else:
        cancels.ask_cancel(journal, original, actor, why)
    if actor.is_person:
        audit.record(actor, "amend requested", journal.account, str(original), **data)


def record(journal: Journal, order: Order, key: str, actor: Actor, **columns: object) -> Amend:
    return Amend.objects.create(
        account=journal.account,
        idempotency_key=key,
        order_id=order.pk,
        actor=actor.name,
        by_person=actor.is_person,
        created_at=journal.now,
        **columns,
    )


def carry_on(journal: Journal, original: Order) -> None:
    """Take the next step of an order's amend, if one is due."""
    if original.is_closed:
        finish(journal, original)
    elif not original.is_ending:
        replacement = placed_before(journal, _running(original).idempotency_key)
        assert replacement
        if replacement.is_closed and not replacement.executed_quantity:
            why = f"Its replacement, {replacement}, is {replacement.state}, so it stays."
            cancels.end_amend(journal, original, Amend.Result.ABANDONED, why, SYSTEM)
        elif replacement.venue_order_id or not _may_overlap(journal, original, replacement.terms):
            cancels.ask_cancel(journal, original, SYSTEM, f"For {replacement}.")


def finish(journal: Journal, original: Order) -> None:
    """The amended order has ended, so what it executed is final."""
    request = _running(original)
    executed = executed_by_replaced(journal, original) + original.executed_quantity
    rest = rest_of(original, request.total - executed, Change.of(request))
    terms, rules = _fitted(journal, original, rest), journal.instruments[original.symbol].rules
    covered = f"{plain(executed)} had executed, which covers the new total."
    replacement = placed_before(journal, request.idempotency_key)
    if replacement and replacement.is_ours and rest.quantity <= 0:
        cancels.end_order(journal, replacement, SYSTEM, covered)
        cancels.end_amend(journal, original, Amend.Result.NOTHING_LEFT, covered, SYSTEM)
    elif replacement:
        if not replacement.is_ours:
            terms = replace(terms, quantity=replacement.quantity, price=replacement.price)
            actor, lineage = Actor(request.actor, request.by_person), _lineage(original)
            reclaiming.reclaim(journal, replacement, original.strategy, terms, actor, **lineage)
            _bind_as(journal, replacement, original)
        _hand_over(journal, original, replacement)
    elif terms.quantity <= 0:
        reason = covered if rest.quantity <= 0 else "No position is left for it to reduce."
        cancels.end_amend(journal, original, Amend.Result.NOTHING_LEFT, reason, SYSTEM)
    elif terms_rules.is_too_small(terms, rules, journal.account.capabilities_of(terms.symbol)):
        reason = f"The remaining {plain(terms.quantity)} is dust: below the venue's minimum."
        event = cancels.end_amend(journal, original, Amend.Result.DUST, reason, SYSTEM)
        if not original.is_bracket_exit:
            journal.flag(AnomalyKind.DUST, original, event, {})
    else:
        _hand_over(journal, original, _add_replacement(journal, original, request, terms))
    if original.is_exit or original.role:
        journal.to_review.symbols.add(original.symbol)


def placed_before(journal: Journal, key: str) -> Order | None:
    """The amend's replacement, if it went first, or has come back from the venue after its record
    was lost."""
    found = order_queries.by_client_ids(journal.account.pk, [_replacement_id(journal, key)])
    return journal.track(found)[0] if found else None


def new_total(journal: Journal, original: Order, quantity: Decimal | None) -> Decimal:
    return quantity or executed_by_replaced(journal, original) + original.quantity


def rest_of(original: Order, quantity: Decimal, change: Change) -> Terms:
    return replace(
        original.terms_in_force,
        quantity=quantity,
        price=change.price or original.price,
        stop_price=change.stop_price or original.stop_price,
    )


def executed_by_replaced(journal: Journal, original: Order) -> Decimal:
    """By all the orders before it in its chain."""
    if not original.replaces_id:
        return ZERO
    journal.flush()
    return order_queries.executed_in_chain(original.replaces_id)


def _running(original: Order) -> Amend:
    return Amend.objects.get(order_id=original.pk, result=Amend.Result.RUNNING)


def _may_overlap(journal: Journal, stop: Order, rest: Terms) -> bool:
    """If both stops fired, the venue would stop them at flat, which one of them asks for anyway."""
    if not (stop.is_stop and stop.is_flagged and stop.state == State.WORKING and rest.quantity > 0):
        return False
    if not journal.account.capabilities_of(stop.symbol).enforces_reduce_only:
        return False
    exits = Exits(Exposure(journal), stop.symbol)
    size = abs(exits.position(stop.holder))
    return (
        exits.sharing(stop.holder) is Sharing.NONE
        and rest.quantity <= size <= max(stop.quantity, rest.quantity)
        and exits.venue_flag_holds(stop.holder, Side(stop.side), size)
    )


def _fitted(journal: Journal, original: Order, rest: Terms) -> Terms:
    """An exit's position may have shrunk while its cancel was on the way."""
    if not original.is_exit or rest.quantity <= 0:
        return rest
    exits = Exits(Exposure(journal, leaving=original), original.symbol)
    # Those that rank behind it and are being replaced are fitted in their turn.
    others = [each for each in exits.wanted if each.replaces_id != original.pk]
    ranked = [each.id for each in by_priority(as_exits([original, *others]))]
    behind = ranked[ranked.index(original.pk) :]
    ahead = [each for each in others if not (each.amending and each.pk in behind)]
    room = exits.room(original.holder, rest, among=ahead)
    rules = journal.instruments[original.symbol].rules
    return terms_rules.sized(rest, room, rules, exits.capabilities)


def _add_replacement(journal: Journal, original: Order, request: Amend, terms: Terms) -> Order:
    actor = Actor(request.actor, request.by_person)
    send_by = request.created_at + SEND_WITHIN
    if original.is_bracket_exit or (original.is_exit and original.is_stop):
        send_by = journal.now + LONGEST_WAIT  # However long an outage lasts, it is still needed.
    replacement = journal.add(
        terms,
        decided(terms, original.strategy, send_by, ["those of the amend"], actor),
        origin=original.origin if actor == SYSTEM else Order.origin_of(actor.is_person),
        client_order_id=_replacement_id(journal, request.idempotency_key),
        **_lineage(original),
    )
    _bind_as(journal, replacement, original)
    journal.flush()
    return replacement


def _lineage(original: Order) -> dict[str, object]:
    parent_id = original.parent_id or (original.pk if original.bracket_id else None)
    inherited = {name: getattr(original, name) for name in _INHERITED}
    return {**inherited, "replaces_id": original.pk, "parent_id": parent_id}


def _bind_as(journal: Journal, replacement: Order, original: Order) -> None:
    if original.is_exit and original.holder and not (replacement.is_exit and replacement.holder):
        bind(journal, replacement, f"As {original} was.")


def _hand_over(journal: Journal, original: Order, replacement: Order) -> None:
    original.replaced_by_id = replacement.pk
    reason = f"Replaced by {replacement} for the remaining {plain(replacement.quantity)}."
    cancels.end_amend(journal, original, Amend.Result.REPLACED, reason, SYSTEM)


def _replacement_id(journal: Journal, key: str) -> str:
    return client_id(journal.account, identity.by_amend(journal.account.name, key))
