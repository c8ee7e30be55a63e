"""How large each exit of one position may be, so that together they never take it past flat."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from venues.types import ZERO, Side


@dataclass(frozen=True, slots=True)
class Exit:
    id: int  # The older of two has the lower one.
    side: Side
    size: Decimal  # What it may yet take off the position.
    is_stop: bool
    price: Decimal | None = None  # A stop's trigger, or a target's limit.
    goes_first: bool = False  # It trades at once, so those that rest give way to it.


class Sharing(Enum):
    """Which exits must fit into the position together."""

    ALL = auto()
    BY_KIND = auto()  # Stops, and the others. Whichever fills first has the other kind cut.
    NONE = auto()  # The venue stops each one at flat.


def by_priority(exits: Iterable[Exit]) -> list[Exit]:
    """Stops come before targets, and of each kind the one that the market would reach first."""

    def rank(each: Exit) -> tuple[bool, bool, Decimal, int]:
        outward = each.side.sign if each.is_stop else -each.side.sign
        distance = outward * each.price if each.price else Decimal("Infinity")
        return not each.goes_first, not each.is_stop, distance, each.id

    return sorted(exits, key=rank)


def allowed_sizes(position: Decimal, exits: Iterable[Exit], sharing: Sharing) -> dict[int, Decimal]:
    """In the order given. Long 0.7 with stops of 0.5 and 0.5: they may be 0.5 and 0.2."""
    taken: dict[object, Decimal] = defaultdict(Decimal)
    allowed = {}
    for each in exits:
        kind = {Sharing.ALL: None, Sharing.BY_KIND: each.is_stop, Sharing.NONE: each.id}[sharing]
        room = -each.side.sign * position - taken[each.side, kind]
        allowed[each.id] = max(min(each.size, room), ZERO)
        taken[each.side, kind] += allowed[each.id]
    return allowed
