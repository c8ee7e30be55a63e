"""May a new order go now? Asked at intake, and again in the transaction that records an attempt.

Cancels ask only whether the account is watched.
"""

from datetime import timedelta
from decimal import Decimal

from orders.errors import Conflict, Invalid, OverLimit, Paused
from orders.models import Account, Order
from orders.risk.exits import Exits
from orders.risk.exposure import Exposure
from orders.rules.clock import is_recent
from orders.rules.terms import STOP_TYPES, less_its_fee
from orders.store import starts
from orders.store.journal import Journal
from venues.types import ZERO, OrderType, Side, Terms, plain

FRESHNESS = timedelta(seconds=30)
MOVE_INSTEAD = "its bracket has the rest, so amend that one's stop_loss or take_profit instead"


def check_not_watched(account: Account) -> None:
    """The adapter would send nothing anyway. This says why, before anything is recorded."""
    if account.watched:
        problem = f"{account} is only watched: MadaiOps places, changes and cancels nothing there"
        raise Conflict(f"{problem} until it is switched to trading", code="watched")


def check_pause(
    journal: Journal, strategy: str, terms: Terms, by_person: bool, *, resend_ordered: bool = False
) -> None:
    """The one rule for who may pass a pause."""
    check_not_watched(journal.account)
    if resend_ordered:  # An operator has asked for this very order, during the pause.
        return
    if not journal.account.enabled:
        raise Paused(f"{journal.account} is switched off")
    for pause in journal.pauses:
        # A pause must not leave a position unprotected. Otherwise a person's word binds every bot.
        protects = terms.type in STOP_TYPES and not pause.refuses_stops
        passes = terms.reduce_only and (by_person or protects or not pause.by_person)
        if pause.strategy in ("", strategy) and not passes:
            what = f"strategy {pause.strategy}" if pause.strategy else journal.account.name
            raise Paused(f"{what} was paused by {pause.actor}: {pause.reason}")


def room_to_reduce(exposure: Exposure, holder: str | None, terms: Terms) -> Decimal:
    """A strategy's resting exits give way to its market order. A stop rests beside a plain order
    that would close the position, and is cut if that fills. So does any exit where the venue knows
    reduce-only, and there a new one may take the place of the strategy's others."""
    exits = Exits(exposure, terms.symbol)
    is_enforced = exits.capabilities.enforces_reduce_only
    if holder and terms.type == OrderType.MARKET:
        urgent = exits.urgent_size(holder, terms.side)
        if is_enforced:
            return max(-terms.side.sign * exits.position(holder) - urgent, ZERO)
        resting = exposure.exiting(holder, terms.symbol, terms.side) - urgent
        return exposure.reducible(holder, terms.symbol, terms.side, freed=resting)
    if holder and not exposure.leaving and exits.may_stand_by(terms):
        staying = [each for each in exits.wanted if each.is_bracket_exit or each.is_immediate]
        return exits.room(holder, terms, among=staying)
    if terms.type in STOP_TYPES or is_enforced:
        return exits.room(holder, terms, among=exits.wanted)
    return exposure.reducible(holder, terms.symbol, terms.side)


def check_reduces(exposure: Exposure, holder: str | None, terms: Terms) -> None:
    if terms.quantity > (room := room_to_reduce(exposure, holder, terms)):
        hint = f"; {MOVE_INSTEAD}" if holder and exposure.has_bracket(holder, terms) else ""
        raise OverLimit(
            f"a {terms.side} of {plain(terms.quantity)} could do more than reduce the position; "
            f"counting live orders, at most {plain(room)} {terms.symbol} surely reduces it{hint}",
            field="reduce_only",
        )


def check_trigger(journal: Journal, stop: Order, trigger: Decimal | None) -> None:
    """The venue would refuse the replacement, and by then the old stop is gone."""
    market = journal.instruments[stop.symbol].recent_price(journal.now)
    if stop.is_stop and trigger and market and Side(stop.side).sign * (trigger - market) <= 0:
        problem = f"a {stop.side} stop at {plain(trigger)} would trigger at once"
        raise Invalid(f"{problem}, with the market at {plain(market)}", field="stop_price")


def check_coins_are_not_anothers(exposure: Exposure, strategy: str, terms: Terms) -> None:
    """A spot venue would sell them without a word, and their holder's exit would then fail."""
    symbol = terms.symbol
    capabilities = exposure.journal.account.capabilities_of(symbol)
    if terms.side != Side.SELL or capabilities.keeps_positions:
        return
    if not (theirs := exposure.held_by_others(strategy, symbol)):
        return
    offered = exposure.on_order(strategy, symbol, terms.side)
    offered -= Exits(exposure, symbol).size_with_plain_stops(strategy, terms.side)
    rules = exposure.journal.instruments[symbol].rules
    own = less_its_fee(exposure.holding(symbol) - theirs, terms.side, rules, capabilities)
    if terms.quantity > (left := max(own - offered, ZERO)):
        problem = (
            f"{strategy} can sell {plain(left)} {symbol}, as other strategies hold {plain(theirs)}"
        )
        raise OverLimit(f"insufficient coins: {problem}", field="holding")


def check_stop_has_coins(exposure: Exposure, terms: Terms) -> None:
    """A spot venue that locks no coins for a stop would take it, and fail it when it triggers."""
    symbol = terms.symbol
    capabilities = exposure.journal.account.capabilities_of(symbol)
    is_unchecked = not (capabilities.keeps_positions or capabilities.locks_funds)
    if is_unchecked and terms.type in STOP_TYPES and terms.side == Side.SELL:
        held = exposure.holding(symbol) + exposure.on_order(None, symbol, Side.BUY)
        if terms.quantity > held:
            problem = f"the account has {plain(held)} {symbol}, counting live purchases"
            raise OverLimit(f"insufficient coins for this stop: {problem}", field="holding")


def check_number_of_stops(exits: Exits, field: str) -> None:
    """That one more is within the venue's limit. A bracket has its place before its entry fills."""
    if most := exits.journal.instruments[exits.symbol].rules.max_stops:
        plain_stops = [e for e in exits.wanted if e.is_stop and not e.is_bracket_exit]
        count = len(plain_stops) + sum(bool(each.bracket.stop_loss) for each in exits.families)
        if count >= most:
            problem = f"{exits.capabilities.title} allows {most} stops on"
            raise OverLimit(
                f"{problem} {exits.symbol}, and {count} are open or planned", field=field
            )


def check_spares_brackets(exposure: Exposure, terms: Terms) -> None:
    """A resting order must not make the venue refuse a stop that a bracket has been promised."""
    own = exposure.leaving and exposure.leaving.bracket_id
    stopped = [
        e for e in exposure.brackets if e.symbol == terms.symbol and e.stop_loss and e.pk != own
    ]
    if stopped and terms.type in STOP_TYPES:
        check_number_of_stops(Exits(exposure, terms.symbol), "stop_price")
    capabilities = exposure.journal.account.capabilities_of(terms.symbol)
    if capabilities.refuses_wash_trades and terms.type != OrderType.MARKET:
        for bracket in stopped:
            if bracket.side != terms.side and not bracket.take_profit:
                problem = (
                    f"{capabilities.title} takes no {terms.side} beside a lone {bracket.side} stop"
                )
                raise Invalid(f"{problem}, which a bracket of {bracket.strategy} has", field="side")


def check_closes(exposure: Exposure, holder: str | None, terms: Terms) -> None:
    """The position may have changed, or been closed by someone else, since the review."""
    if (terms.type, terms.reduce_only) != (OrderType.MARKET, True):
        raise Invalid("a Close is a reduce-only market order", field="type")
    if terms.quantity > (left := Exits(exposure, terms.symbol).left_to_close(holder, terms.side)):
        problem = f"counting live orders, only {plain(left)} is left to close"
        raise OverLimit(problem, field="quantity")


def staleness(journal: Journal, symbol: str) -> str:
    """Why the symbol is not fresh enough to send on, or an empty text."""
    checked_at = journal.instruments[symbol].checked_at
    account = journal.account
    if not checked_at or checked_at < account.started_at or starts.is_on_new_server(account):
        return f"Waiting for the first check of {symbol} at the venue."
    if not is_recent(checked_at, journal.now, FRESHNESS):
        problem = f"The venue has not confirmed {symbol} for over {FRESHNESS.seconds} s."
        return f"{problem} {account.capabilities.closure_notice(journal.now)}".strip()
    return ""
