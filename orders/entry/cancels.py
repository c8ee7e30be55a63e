"""Asking for a cancel. It is a durable intent: `sending` repeats it until the order has ended."""

from dataclasses import dataclass

from orders import audit
from orders.audit import Actor
from orders.models import Amend, Order
from orders.risk import families
from orders.risk.exits import Exits, bind
from orders.risk.exposure import Exposure, covers
from orders.risk.families import Family
from orders.rules import machine
from orders.rules.events import Event, Kind
from orders.signals import notify
from orders.store import order_queries, strategies
from orders.store.journal import Journal, open_journal


@dataclass(frozen=True)
class Selection:
    """What is left empty matches everything. The strategy and the symbol may be as typed."""

    strategy: str = ""
    symbol: str = ""
    side: str = ""
    tag: str = ""
    include_stops: bool = False


def cancel(account_id: int, order_id: int, actor: Actor) -> Order:
    """Success however often it is called. Cancelling any order of an amend's chain ends it all."""
    with open_journal(account_id) as journal:
        order = journal.order(order_id)
        if end_chain(journal, last_in_chain(journal, order), actor) and actor.is_person:
            audit.record(actor, "cancel requested", journal.account, str(order))
    return order


def cancel_selected(
    account_id: int, selection: Selection, actor: Actor
) -> tuple[list[Order], list[Order]]:
    """The live orders that match: those being cancelled, and those spared. An operator's Close and
    an order of no strategy are always spared, since no bot has placed them."""
    with open_journal(account_id) as journal:
        symbol = selection.symbol and journal.symbol_meant_by(selection.symbol)
        matching = [
            each
            for each in journal.track(cancellable(account_id, selection.strategy))
            if symbol in ("", each.symbol)
            and selection.side in ("", each.side)
            and selection.tag in ("", each.tag)
        ]
        chosen = [each for each in matching if each.strategy and not each.closes]
        if not selection.include_stops:
            stops = spare_stops(journal, chosen)
            chosen = [each for each in chosen if each not in stops]
        for order in chosen:
            end_chain(journal, order, actor)
    taken = set(chosen)
    return chosen, [each for each in matching if each not in taken]


def cancel_all(
    journal: Journal, actor: Actor, reason: str, strategy: str = "", *, keep_stops: bool = False
) -> list[int]:
    """Every live order of a strategy, or of the account, foreign ones included. What keeps the
    stops also keeps an operator's Close, which may have taken their place."""
    chosen = journal.track(cancellable(journal.account.pk, strategy))
    if keep_stops:
        spared = spare_stops(journal, chosen)
        chosen = [each for each in chosen if not (each in spared or each.closes)]
    else:
        scope = strategies.find(journal.account.pk, strategy) or None
        for family in families.load(journal, journal.account.brackets.filter(ended_at=None)):
            if covers(scope, family.bracket.strategy):
                end_bracket(family, actor, reason)
    for order in chosen:
        end_chain(journal, order, actor, reason)
    if chosen or actor.is_person:
        audit.record(actor, "cancel all", journal.account, strategy, orders=len(chosen))
    return [order.pk for order in chosen]


def spare_stops(journal: Journal, among: list[Order]) -> set[Order]:
    """They become reduce-only, since whoever would have looked after them is stopped. A bracket is
    spared whole: on most venues its target cannot go without its stop."""
    exposure, spared = Exposure(journal), set()
    for symbol in {each.symbol for each in among if each.is_stop}:
        spared.update(set(among).intersection(Exits(exposure, symbol).protective_stops()))
    replaced = {each.pk for each in spared} | {each.replaces_id for each in spared}
    spared.update(
        each
        for each in among
        if each.is_bracket_exit or (each.is_stop and {each.pk, each.replaces_id or 0} & replaced)
    )
    for stop in sorted(spared, key=lambda each: each.pk):
        if stop.is_ours and not stop.is_exit:
            bind(journal, stop, "It was spared as a protective stop.")
    return spared


def cancellable(account_id: int, strategy: str) -> list[Order]:
    """What `cancel_all` would take. It needs no lock."""
    scope = strategies.find(account_id, strategy) or None
    return [each for each in order_queries.cancellable(account_id) if covers(scope, each.strategy)]


def last_in_chain(journal: Journal, order: Order) -> Order:
    while order.replaced_by_id:
        order = journal.order(order.replaced_by_id)
    return order


def end_chain(journal: Journal, order: Order, actor: Actor, reason: str = "") -> bool:
    """Someone wants it gone, so nothing takes its place. A bracket ends with its stop, and goes on
    without its target. Says whether this asked for anything new."""
    if order.awaits_sizing:
        for step in journal.track(order.children.order_by("pk")):
            end_order(journal, step, actor, reason)
    if not (order.is_bracket_exit and order.bracket_id):
        return end_order(journal, order, actor, reason)
    family = families.by_id(journal, order.bracket_id)
    bracket = family.bracket
    if bracket.ended_at:
        return end_order(journal, order, actor, reason)
    if order.role == Order.Role.STOP_LOSS or not bracket.stop_loss:
        why = reason or f"{actor.name} cancelled {order}."
        end_bracket(family, actor, why)
        return True
    had_target = bool(bracket.take_profit)
    bracket.change(take_profit=None, target_is_held=False)
    journal.to_review.symbols.add(order.symbol)
    # The venue would cancel the stop along with it. That is replaced instead, as in any move.
    if not (order is family.partner and order.venue_order_id):
        end_order(journal, order, actor, reason)
    return had_target


def end_bracket(family: Family, actor: Actor, why: str, sparing: Order | None = None) -> None:
    """With what is left of its entry, which could no longer be protected."""
    journal = family.journal
    family.bracket.change(ended_at=journal.now, reason=why, target_is_held=False)
    notify(journal.account.pk, "orders")
    for order in family.orders:
        if order is not sparing and (order.is_bracket_exit or order.side != family.side):
            end_order(journal, order, actor, why)


def end_order(journal: Journal, order: Order, actor: Actor, reason: str = "") -> bool:
    """And any amend of it."""
    was_amending = order.amending
    if was_amending:
        end_amend(journal, order, Amend.Result.ABANDONED, "Cancelled; nothing replaces it.", actor)
    if was_amending and order.is_stop:  # Its replacement may have gone ahead.
        for other in Exits(Exposure(journal), order.symbol).live:
            if other.replaces_id == order.pk:
                end_order(journal, other, actor, reason)
    return ask_cancel(journal, order, actor, reason) or was_amending


def ask_cancel(journal: Journal, order: Order, actor: Actor, reason: str = "") -> bool:
    """Says whether this asked for anything new."""
    if order.is_ending:
        return False
    order.awaits_sizing = False
    journal.log(order, Event(Kind.CANCEL_ASKED, actor.source, {"reason": reason}, actor=actor.name))
    if not machine.may_be_at_venue(order.order_state):
        data = {"reason": "Cancelled before it was sent."}
        journal.log(order, Event(Kind.WITHDRAWN, actor.source, data, actor=actor.name))
    if order.is_stop and order.is_ours and order.oco_group:
        for partner in journal.track(order_queries.in_oco_group(order.account_id, order.oco_group)):
            ask_cancel(journal, partner, actor, f"With {order}, its stop.")
    return True


def end_amend(journal: Journal, order: Order, result: str, reason: str, actor: Actor) -> Event:
    Amend.objects.filter(order_id=order.pk, result=Amend.Result.RUNNING).update(result=result)
    order.amending = False
    data = {"result": str(result), "reason": reason}
    event = Event(Kind.AMEND_ENDED, actor.source, data, actor=actor.name)
    journal.log(order, event)
    return event
