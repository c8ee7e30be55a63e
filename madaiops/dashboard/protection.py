"""How well each position is protected, for the Positions page."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q

from orders.models import Bracket, Instrument, Order, Position
from orders.risk.exits import as_exits
from orders.rules.exits import Sharing, allowed_sizes, by_priority
from orders.rules.states import State
from orders.rules.terms import is_dust
from venues.types import ZERO, Side


@dataclass(frozen=True)
class Protection:
    stops: list[Order]
    targets: list[Order]
    held_targets: list[Decimal]  # Those that MadaiOps keeps, and not the venue.
    percent: int  # Rounded down.
    is_whole: bool  # What is left uncovered is too little for an order.
    result_if_hit: Decimal | None  # On what is covered, if each stop fills at its stop price.


def resting_exits() -> list[Order]:
    """Only what the venue has confirmed, and is not being asked to cancel, counts as protection."""
    resting = Order.objects.open().filter(state__in=(State.WORKING, State.PARTIALLY_FILLED))
    kinds = Q(reduce_only=True) | Q(bound_to_position=True) | Q(stop_price__isnull=False)
    return list(resting.filter(kinds, in_doubt=False).order_by("pk"))


def with_held_targets() -> list[Bracket]:
    return list(Bracket.objects.filter(ended_at=None, target_is_held=True).order_by("pk"))


def protection_of(
    position: Position,
    resting: Sequence[Order],
    held: Sequence[Bracket],
    instrument: Instrument,
    holding: Decimal | None,
) -> Protection:
    """`resting` and `held` are of the position's account and symbol. `holding` is the account's
    position, where the venue lets reduce-only stops close no more than that between them."""
    side = Side.reducing(position.quantity)
    own = [each for each in resting if (each.owner, each.side) == (position.strategy, side)]
    stops = [each for each in own if each.is_stop]
    covers = allowed_sizes(position.quantity, by_priority(as_exits(stops)), Sharing.ALL)
    if holding is not None:
        flagged = as_exits([each for each in resting if each.is_stop and each.is_flagged])
        fillable = allowed_sizes(holding, by_priority(flagged), Sharing.ALL)
        covers = {pk: min(size, fillable.get(pk, size)) for pk, size in covers.items()}
    stops = [each for each in stops if covers.get(each.pk)]
    covered, size = sum(covers.values(), ZERO), abs(position.quantity)
    results = [
        side.sign * covers[each.pk] * (position.entry_price - each.stop_price)
        for each in stops
        if each.stop_price and position.entry_price
    ]
    return Protection(
        stops,
        [each for each in own if not each.is_stop],
        [
            e.take_profit
            for e in held
            if (e.strategy, e.side) == (position.strategy, side) and e.take_profit
        ],
        int(100 * covered / size),
        covered == size
        or (bool(covered) and is_dust(size - covered, instrument.price, instrument.rules)),
        sum(results, ZERO) if results else None,
    )
