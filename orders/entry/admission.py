"""Every check that a new order must pass: the venue's rules, pauses, reduce-only and limits."""

from dataclasses import dataclass, replace

from orders.errors import OverLimit, Paused
from orders.models import Order
from orders.risk import gate
from orders.risk.exits import Exits
from orders.risk.exposure import Exposure
from orders.risk.limits import RATE_LIMITS, Limiter
from orders.rules import terms as terms_rules
from orders.rules.terms import FEE_ALLOWANCE
from venues.types import OrderType, Terms

CLOSES_STRATEGY = "It closes that strategy's position."


@dataclass(frozen=True)
class Admission:
    checks: list[str]  # Their names, for the log.
    binds: str = ""  # Why the order is to be bound to its strategy's position, if it is.


def admit(
    limiter: Limiter, strategy: str, terms: Terms, by_person: bool, closes: str = ""
) -> Admission:
    """A stop that protects a position passes a pause and the limits on size. It is then
    reduce-only, and cut to fit."""
    journal = limiter.journal
    rules = journal.instruments[terms.symbol].rules
    terms_rules.check(terms, rules, journal.account.capabilities_of(terms.symbol))
    gate.check_spares_brackets(limiter.exposure, terms)
    if not terms.reduce_only and _competes_with_a_bracket(limiter.exposure, strategy, terms):
        checks = _admit(limiter, strategy, replace(terms, reduce_only=True), by_person).checks
        return Admission(checks, binds="It closes a position that has a bracket.")
    try:
        return _admit(limiter, strategy, terms, by_person, closes)
    except (Paused, OverLimit) as refusal:
        if terms.reduce_only or refusal.field in RATE_LIMITS:
            raise
        if not Exits(limiter.exposure, terms.symbol).would_protect(strategy, terms, FEE_ALLOWANCE):
            raise
    terms = replace(terms, reduce_only=True)
    gate.check_pause(journal, strategy, terms, by_person)
    checks = check_limits(limiter, strategy, terms, by_person)
    return Admission(checks, binds="It was admitted as a protective stop.")


def _competes_with_a_bracket(exposure: Exposure, strategy: str, terms: Terms) -> bool:
    """A plain order within the position would sell what the bracket sells too, so it is taken as an
    exit. A market order is never refused for that."""
    if not exposure.has_bracket(strategy, terms):
        return False
    if terms.type == OrderType.MARKET:
        return terms.quantity <= gate.room_to_reduce(exposure, strategy, terms)
    closable = -terms.side.sign * exposure.position(strategy, terms.symbol)
    return terms.quantity * (1 - FEE_ALLOWANCE) <= closable


def _admit(
    limiter: Limiter, strategy: str, terms: Terms, by_person: bool, closes: str = ""
) -> Admission:
    gate.check_pause(limiter.journal, strategy, terms, by_person)
    exposure, binds = limiter.exposure, ""
    if closes:
        holder = strategy if closes == Order.Closes.STRATEGY else None
        gate.check_closes(exposure, holder, terms)
        binds = CLOSES_STRATEGY if holder else ""
    elif terms.reduce_only and not by_person:
        gate.check_reduces(exposure, strategy, terms)
    elif terms.reduce_only and terms.quantity <= gate.room_to_reduce(exposure, strategy, terms):
        binds = CLOSES_STRATEGY
    elif terms.reduce_only:
        # An operator may also close what the account holds, but not by reversing this strategy.
        reverses = exposure.position(strategy, terms.symbol) * terms.side.sign < 0
        gate.check_reduces(exposure, strategy if reverses else None, terms)
    else:
        gate.check_stop_has_coins(exposure, terms)
        if not by_person:
            gate.check_coins_are_not_anothers(exposure, strategy, terms)
    return Admission(check_limits(limiter, strategy, terms, by_person), binds)


def check_limits(limiter: Limiter, strategy: str, terms: Terms, by_person: bool) -> list[str]:
    """The last of the checks. Returns the names of them all."""
    owners = limiter.check(strategy, terms, by_person)
    return ["the venue's rules", "pauses", *(f"limits of {owner}" for owner in owners)]
