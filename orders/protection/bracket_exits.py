"""Making a bracket's exits. Each id derives from the bracket's and from the exit before it."""

from dataclasses import replace
from datetime import timedelta

from orders.audit import SYSTEM, Actor
from orders.entry.admission import CLOSES_STRATEGY
from orders.entry.decisions import LONGEST_WAIT, client_id, decided
from orders.ledger import reclaiming
from orders.models import Order
from orders.risk.exits import bind
from orders.risk.families import Family, Role
from orders.rules import identity
from orders.rules.brackets import target_terms
from orders.store import order_queries
from venues.types import Terms, TimeInForce

FRESH_PRICE = timedelta(seconds=5)  # A held target goes only on a price as young as this.


def add(family: Family, role: str, terms: Terms) -> Order:
    journal, bracket = family.journal, family.bracket
    journal.flush()
    before, root = family.latest(role), family.latest(Role.ENTRY) or family.orders[0]
    lineage = (bracket.name, role, before.client_order_id if before else "")
    name = client_id(journal.account, identity.by_parent(journal.account.name, *lineage))
    links = {"bracket_id": bracket.pk, "role": role, "parent_id": root.parent_id or root.pk}
    links["tag"] = root.tag
    if found := journal.track(order_queries.by_client_ids(bracket.account_id, [name])):
        order = found[0]  # It was placed after the backup that we were restored from.
        by = Actor(SYSTEM.name, is_person=bracket.origin == Order.Origin.OPERATOR)
        terms = replace(
            terms, quantity=order.quantity, price=order.price, stop_price=order.stop_price
        )
        reclaiming.reclaim(journal, order, bracket.strategy, terms, by, **links)
        family.stored.append(order)
    else:
        is_on_a_price = role == Role.TAKE_PROFIT and terms.time_in_force == TimeInForce.IOC
        send_by = journal.now + (FRESH_PRICE if is_on_a_price else LONGEST_WAIT)
        event = decided(terms, bracket.strategy, send_by, ["those of its bracket"], SYSTEM)
        order = journal.add(terms, event, origin=bracket.origin, client_order_id=name, **links)
    if not order.holder:
        bind(journal, order, CLOSES_STRATEGY)
    return order


def goes_with_its_target(family: Family, stop: Order) -> bool:
    """Whether the stop, which is about to be sent, is one half of an OCO."""
    if family.open_partner:
        return True
    bracket, capabilities = family.bracket, family.capabilities
    may_rest = bracket.take_profit and not (bracket.target_is_held or bracket.ended_at)
    return bool(capabilities.oco and may_rest and stop.is_stop)


def partner_for(family: Family, stop: Order) -> Order:
    """The target is made only now, so that it is always the size of its stop."""
    if partner := family.open_partner:
        return partner
    journal = family.journal
    terms = target_terms(family.side, family.bracket.levels, journal.instruments[stop.symbol].rules)
    assert terms
    partner = add(family, Role.TAKE_PROFIT, replace(terms, quantity=stop.quantity))
    stop.oco_group = partner.oco_group = stop.client_order_id
    journal.touch(stop)
    journal.touch(partner)
    journal.flush()
    return partner
