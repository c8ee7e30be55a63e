"""What a target position comes to now: its order, what goes first, or why nothing is sent."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal

from django.db.models import F, Q, QuerySet

from orders.entry.decisions import Target
from orders.models import Fill, Order
from orders.risk.exits import Exits
from orders.risk.exposure import Exposure
from orders.rules import terms as terms_rules
from orders.rules.targets import change_to, first_step
from orders.rules.terms import FEE_ALLOWANCE
from orders.store import order_queries
from orders.store.journal import Journal
from venues.types import ZERO, Side, Terms, plain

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


@dataclass(frozen=True)
class Outlook:
    """Where things will stand once the orders that trade at once, and any target, have filled."""

    position: Decimal
    account_position: Decimal
    resting: Decimal  # What a target would count beside that.
    has_open_target: bool


def outlook(journal: Journal, strategy: str, symbol: str) -> Outlook:
    exits = Exits(Exposure(journal), symbol)
    live = [each for each in _unsettled(exits, strategy) if not each.is_ending]
    stops = _plain_stops(exits, strategy)
    targets = [each.target_position for each in live if each.target_position is not None]
    others = [each for each in live if each.target_position is None and each not in stops]
    resting = _to_come(each for each in others if not (each.is_immediate or each.is_exit))
    now = exits.position(strategy)
    if targets:
        then = targets[-1] - resting
    else:
        then = now + _to_come(each for each in others if each.is_immediate)
    return Outlook(then, exits.position(None) + then - now, resting, bool(targets))


def work_out(
    journal: Journal, strategy: str, target: Target, by_person: bool, own: Order | None = None
) -> Sizing:
    exits = Exits(Exposure(journal), target.symbol)
    others = [each for each in _unsettled(exits, strategy) if each is not own]
    earlier = [each for each in others if each.target_position is not None]
    stops = _plain_stops(exits, strategy)
    on_order = _to_come(e for e in others if not (e.is_exit or e in earlier or e in stops))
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
    if first and not is_dust(journal, first):
        rest = _terms(journal, target, position + step, change - step)
        return replace(sizing, terms=rest, first=first)
    terms = _terms(journal, target, position, change)
    if is_dust(journal, terms) and (position or on_order or not change):
        there = "the rest is below the venue's minimum" if change else "that meets the target"
        live = f" with {plain(on_order)} on order" if on_order else ""
        why = f"Nothing to send: {strategy} holds {plain(position)}{live}, and {there}."
        return replace(sizing, why_nothing=why)
    return replace(sizing, terms=terms)


def _unsettled(exits: Exits, strategy: str) -> list[Order]:
    journal = exits.journal
    found = journal.track(order_queries.unsettled(journal.account.pk, strategy, exits.symbol))
    return [e for e in found if e.amending or not (e.is_closed and e.price_complete)]


def _plain_stops(exits: Exits, strategy: str) -> list[Order]:
    return [e for e in exits.protective_stops() if e.strategy == strategy and not e.is_exit]


def _to_come(orders: Iterable[Order]) -> Decimal:
    return sum((Side(e.side).sign * e.remaining_quantity for e in orders if not e.is_closed), ZERO)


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
    before = earlier_targets(journal, strategy, target.symbol)
    last = (before.filter(pk__lt=own.pk) if own else before).last()
    if not last or last.target_position != target.position:
        return ""
    is_half_done = own is not None and own.children.exists()
    if is_half_done or (position * target.position < 0 and _has_entered_since(journal, last)):
        return ""
    if last.reason == OVERRULED or _was_closed_since(journal, last):
        return OVERRULED
    is_only_fees = abs(change) <= abs(target.position) * FEE_ALLOWANCE
    if is_only_fees and not journal.account.capabilities_of(target.symbol).keeps_positions:
        return f"Nothing to send: {strategy} holds {plain(position)}, the target less fees."
    return ""


def _has_entered_since(journal: Journal, last: Order) -> bool:
    """The bot has gone the other way by a plain order, so this target is a new one."""
    return journal.account.orders.filter(
        pk__gt=last.pk,
        strategy=last.strategy,
        symbol=last.symbol,
        origin=Order.Origin.BOT,
        side=Side.reducing(last.target_position or ZERO),
        reduce_only=False,
        stop_price=None,
        executed_quantity__gt=0,
    ).exists()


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


def earlier_targets(journal: Journal, strategy: str, symbol: str) -> QuerySet[Order]:
    """The strategy's targets, oldest first. One that came too late to be sent set none."""
    own = journal.account.orders.filter(strategy=strategy, symbol=symbol, parent=None)
    in_time = own.filter(replaces=None, send_by__gt=F("created_at"))
    return in_time.filter(target_position__isnull=False).order_by("pk")


def _must_pass_flat(exits: Exits, position: Decimal, has_exits: bool) -> list[Decimal]:
    """A stop that fired during one long order would leave it too long."""
    if not exits.capabilities.crosses_zero:
        return [position, exits.position(None)]
    return [position] if has_exits else []


def _terms(journal: Journal, target: Target, position: Decimal, change: Decimal) -> Terms:
    rules = journal.instruments[target.symbol].rules
    capabilities = journal.account.capabilities_of(target.symbol)
    side = Side.BUY if change >= 0 else Side.SELL
    reduces = position * change < 0 and abs(change) <= abs(position)
    quantity = terms_rules.less_its_fee(abs(change), side, rules, capabilities)
    return replace(target.shape, side=side, quantity=quantity, reduce_only=reduces)


def is_dust(journal: Journal, terms: Terms) -> bool:
    instrument = journal.instruments[terms.symbol]
    priced = replace(terms, price=terms.price or instrument.price)
    capabilities = journal.account.capabilities_of(terms.symbol)
    return not terms.quantity or terms_rules.is_too_small(priced, instrument.rules, capabilities)
