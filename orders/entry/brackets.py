"""Taking a bracket, and moving its levels. One that could not be kept is refused here, before its
entry is sent. `orders.protection` then places its exits."""

from dataclasses import asdict, replace
from decimal import Decimal

from orders import audit
from orders.audit import Actor
from orders.entry.admission import check_limits
from orders.entry.decisions import HeldPosition
from orders.errors import Conflict, Invalid, OverLimit
from orders.models import Bracket, Order
from orders.risk import families, gate
from orders.risk.exits import Exits, as_exits
from orders.risk.exposure import Exposure
from orders.risk.families import Family, Role
from orders.risk.gate import MOVE_INSTEAD
from orders.risk.limits import Limiter
from orders.rules import terms as terms_rules
from orders.rules.brackets import Levels, check_levels, stop_terms, target_terms
from orders.rules.events import Event, Kind
from orders.rules.terms import FEE_ALLOWANCE
from orders.store.journal import Journal
from venues.types import ZERO, OrderType, Side, Terms, plain

MARKET, ENTRY = "the market", "the entry's price"


def check_entry(exposure: Exposure, strategy: str, entry: Terms, levels: Levels) -> None:
    if entry.reduce_only:
        how = "to protect what is held, leave out the type and any other price"
        raise Invalid(f"a reduce-only order opens nothing; {how}", field=levels.field)
    exits, side = Exits(exposure, entry.symbol), entry.side.opposite
    terms_rules.check(entry, exits.journal.instruments[entry.symbol].rules, exits.capabilities)
    closed_first = max(side.sign * exits.position(strategy), ZERO)
    if entry.quantity <= closed_first:
        problem = f"this {entry.side} only reduces the position of {strategy}"
        raise Invalid(f"{problem}, so it opens nothing to protect", field=levels.field)
    check(exits, strategy, side, entry.quantity - closed_first, levels, entry)


def first_exit(exposure: Exposure, strategy: str, held: HeldPosition, levels: Levels) -> Terms:
    """The stop of a bracket on a held position, or if it has none its target."""
    exits = Exits(exposure, held.symbol)
    rules, capabilities = exits.journal.instruments[held.symbol].rules, exits.capabilities
    if not (position := exits.position(strategy)):
        raise Invalid(f"{strategy} holds no {held.symbol} to protect", field="symbol")
    side = Side.reducing(position)
    if held.side not in (None, side):
        raise Invalid(f"{strategy} holds {plain(position)}, which a {side} closes", field="side")
    _check_offered(exits, levels)
    terms = stop_terms(side, levels, rules, capabilities) or target_terms(side, levels, rules)
    assert terms
    uncovered = _uncovered(exits, strategy, bool(levels.stop_loss))
    quantity = held.quantity or terms_rules.sized(terms, uncovered, rules, capabilities).quantity
    if not 0 < quantity <= uncovered:
        how = MOVE_INSTEAD if exits.brackets_of(strategy, side) else "amend those, or cancel them"
        problem = f"of the {plain(abs(position))} that {strategy} holds, {plain(uncovered)} is free"
        raise OverLimit(f"{problem} of other orders; {how}", field="quantity")
    check(exits, strategy, side, quantity, levels)
    return replace(terms, quantity=quantity)


def check(
    exits: Exits,
    strategy: str,
    side: Side,
    size: Decimal,
    levels: Levels,
    entry: Terms | None = None,
    *,
    adds_a_stop: bool = True,
) -> None:
    """That exits on `side` could be placed for a position of that size."""
    journal, capabilities = exits.journal, exits.capabilities
    rules = journal.instruments[exits.symbol].rules
    _check_offered(exits, levels)
    for checked, prices in _references(exits, levels, entry):
        check_levels(side, checked, rules, prices)
    if size % 1 and capabilities.fractions_need:
        problem = f"{capabilities.title} keeps an exit for a fraction only until the close"
        raise Invalid(f"a bracket needs whole shares, since {problem}", field="quantity")
    least = size * (1 - FEE_ALLOWANCE) if entry and not capabilities.keeps_positions else size
    both = stop_terms(side, levels, rules, capabilities), target_terms(side, levels, rules)
    for field, terms in zip(("stop_loss", "take_profit"), both, strict=True):
        if terms and not terms_rules.placeable(terms, least, rules, capabilities):
            raise Invalid("at that price, the exit would be below the venue's minimum", field=field)
    if levels.stop_loss and adds_a_stop:
        _check_room_for_a_stop(exits, strategy, side, levels)


def attach(journal: Journal, order: Order) -> None:
    """Open the bracket that the order's decision asks for, if it asks for one."""
    if not order.levels or order.target_position == 0:
        return
    if order.target_position is not None:
        cover_position(journal, order)
    elif order.reduce_only:
        bracket = _open(journal, order, Side(order.side), carried=order.quantity)
        _join(journal, order, bracket, Role.STOP_LOSS if order.is_stop else Role.TAKE_PROFIT)
    else:
        _join(journal, order, _open(journal, order, Side(order.side).opposite), Role.ENTRY)
        if not order.venue_order_id:  # Nothing can have filled, so there is nothing to review.
            return
    journal.to_review.symbols.add(order.symbol)


def cover_position(journal: Journal, order: Order) -> None:
    """A target position's levels are for all of it. Brackets that it has are moved to them, so that
    a stop which stays the same is not touched."""
    assert order.target_position
    exits, side = Exits(Exposure(journal), order.symbol), Side.reducing(order.target_position)
    existing = exits.brackets_of(order.strategy, side)
    covered = sum((each.size for each in existing), ZERO)
    uncovered = max(-side.sign * exits.position(order.strategy) - covered, ZERO)
    if order.side != side and not order.bracket_id:  # Reclaimed, its fills are in the position.
        uncovered -= order.executed_quantity
    for family in existing:
        _set_levels(family.bracket, order.levels)
    bracket = existing[0].bracket if existing else _open(journal, order, side)
    bracket.change(carried=bracket.carried + uncovered)
    _join(journal, order, bracket, Role.ENTRY)


def check_move(journal: Journal, order: Order, asked: Levels, actor: Actor) -> Family:
    """`order` is any of the bracket's. A level that is not asked for stays."""
    if not order.bracket_id:
        raise Invalid(f"{order} has no bracket", field=asked.field)
    family = families.by_id(journal, order.bracket_id)
    if family.bracket.ended_at:
        raise Conflict(f"the bracket of {order} has ended. {family.bracket.reason}")
    exposure, size = Exposure(journal), max(family.size, ZERO)
    entry = None if size else next((each.terms for each in family.open_entries), None)
    size += sum(each.remaining_quantity for each in family.open_entries)
    adds_a_stop = not family.bracket.stop_loss
    exits = Exits(exposure, order.symbol)
    whole = size // 1 if exits.capabilities.fractions_need else size
    check(exits, order.strategy, family.side, whole, asked, entry, adds_a_stop=adds_a_stop)
    by_person = actor.is_person
    terms = check_pause(journal, order.strategy, family.side, order.symbol, asked, by_person)
    check_limits(Limiter(exposure), order.strategy, terms, by_person)
    return family


def check_pause(
    journal: Journal, strategy: str, side: Side, symbol: str, asked: Levels, by_person: bool
) -> Terms:
    """New levels pass a pause as such exits would. Returns the one that passes the fewest."""
    rules = journal.instruments[symbol].rules
    capabilities = journal.account.capabilities_of(symbol)
    terms = target_terms(side, asked, rules) or stop_terms(side, asked, rules, capabilities)
    assert terms
    gate.check_pause(journal, strategy, terms, by_person)
    return terms


def move(journal: Journal, order: Order, asked: Levels, actor: Actor) -> None:
    bracket = check_move(journal, order, asked, actor).bracket
    _set_levels(bracket, asked)
    data = {name: level and plain(level) for name, level in asdict(bracket.levels).items()}
    journal.log(order, Event(Kind.BRACKET_MOVED, actor.source, data, actor=actor.name))
    journal.to_review.symbols.add(order.symbol)
    if actor.is_person:
        audit.record(actor, "bracket moved", journal.account, str(order), **data)


def check_entry_price(journal: Journal, order: Order, entry: Terms) -> None:
    """An amend must not take an entry to the wrong side of its bracket's levels."""
    assert order.bracket_id
    family = families.by_id(journal, order.bracket_id)
    if entry.side != family.side and not family.size:
        exits, levels = Exits(Exposure(journal), order.symbol), family.bracket.levels
        check(exits, order.strategy, family.side, entry.quantity, levels, entry, adds_a_stop=False)


def _check_offered(exits: Exits, levels: Levels) -> None:
    capabilities = exits.capabilities
    if not capabilities.has_stops:
        problem = f"{capabilities.title} has no stop orders, so it cannot keep a bracket"
        raise Invalid(problem, field=levels.field)


def _references(
    exits: Exits, levels: Levels, entry: Terms | None
) -> list[tuple[Levels, dict[str, Decimal]]]:
    """Which prices the levels must stand apart from. A limit that is beyond the market fills at
    the market, so the stop must allow for both."""
    own = {}
    if entry:
        prices = {ENTRY: entry.price, "the entry's stop price": entry.stop_price}
        own = {name: price for name, price in prices.items() if price}
    if entry and entry.stop_price:
        return [(levels, own)]
    market = exits.journal.instruments[exits.symbol].recent_price(exits.journal.now)
    if market is None and not own:
        raise Invalid(
            f"cannot be checked without a recent price of {exits.symbol}", field=levels.field
        )
    at_market = {MARKET: market} if market else {}
    return [(levels, own or at_market), (Levels(levels.stop_loss), at_market)]


def _check_room_for_a_stop(exits: Exits, strategy: str, side: Side, levels: Levels) -> None:
    capabilities = exits.capabilities
    gate.check_number_of_stops(exits, "stop_loss")
    if capabilities.refuses_wash_trades and not levels.take_profit:
        opposite = exits.journal.account.orders.open().filter(
            symbol=exits.symbol, side=side.opposite, oco_group="", target_position=None
        )
        for other in exits.journal.track(opposite.exclude(type=OrderType.MARKET).order_by("pk")):
            ends_with_its_position = other.is_exit and other.holder == strategy
            if not (other.is_ending or ends_with_its_position):
                problem = f"{capabilities.title} refuses a {side} stop while {other} is open"
                raise Invalid(f"{problem}, unless it has a take_profit too", field="stop_loss")


def _uncovered(exits: Exits, strategy: str, for_a_stop: bool) -> Decimal:
    own = [e for e in exits.wanted if e.owner == strategy and not e.is_bracket_exit]
    if is_enforced := exits.capabilities.enforces_reduce_only:
        own = [each for each in own if each.is_stop == for_a_stop]
    side = Side.reducing(position := exits.position(strategy))
    taken = [each.size for each in as_exits(own) if each.side == side]
    taken += [each.size for each in exits.brackets_of(strategy, side)]
    free = max(abs(position) - sum(taken), ZERO)
    return (
        free if is_enforced else min(free, exits.exposure.reducible(strategy, exits.symbol, side))
    )


def _open(journal: Journal, order: Order, side: Side, carried: Decimal = ZERO) -> Bracket:
    return Bracket.objects.create(
        account_id=order.account_id,
        name=order.client_order_id,
        origin=order.origin,
        strategy=order.strategy,
        symbol=order.symbol,
        side=side,
        **asdict(order.levels),
        carried=carried,
        created_at=journal.now,
    )


def _join(journal: Journal, order: Order, bracket: Bracket, role: str) -> None:
    order.bracket_id, order.role = bracket.pk, role
    journal.touch(order)


def _set_levels(bracket: Bracket, asked: Levels) -> None:
    """One that is left out stays."""
    levels = Levels(asked.stop_loss or bracket.stop_loss, asked.take_profit or bracket.take_profit)
    was_refused = bracket.target_was_refused and levels.take_profit == bracket.take_profit
    bracket.change(**asdict(levels), target_was_refused=was_refused)
