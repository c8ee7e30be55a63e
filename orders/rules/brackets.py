"""Which exits a bracket should have. A fill, a price and a restart all just ask again."""

from dataclasses import dataclass
from decimal import Decimal

from orders.errors import Invalid
from orders.rules.terms import check_price, placeable
from venues.capabilities import VenueCapabilities
from venues.types import ZERO, InstrumentSpec, OrderType, Side, Terms, TimeInForce, plain


@dataclass(frozen=True, slots=True)
class Levels:
    stop_loss: Decimal | None = None
    take_profit: Decimal | None = None

    def __bool__(self) -> bool:
        return bool(self.stop_loss or self.take_profit)

    @property
    def field(self) -> str:
        """The one to name in a refusal of the whole bracket."""
        return "stop_loss" if self.stop_loss else "take_profit"


@dataclass(frozen=True, slots=True)
class Situation:
    size: Decimal  # Of the position, what the bracket covers.
    room: Decimal  # Of that, what a resting order may take: the rest is being closed just now.
    trigger_is_passed: bool = False  # The venue has refused the stop for that reason.
    target_may_rest: bool = True
    target_is_reached: bool = False


@dataclass(frozen=True, slots=True)
class WantedExits:
    stop: Terms | None
    target: Terms | None


def wanted_exits(
    side: Side,
    levels: Levels,
    situation: Situation,
    rules: InstrumentSpec,
    capabilities: VenueCapabilities,
) -> WantedExits:
    """`side` is that of the exits. One that would be too small for the venue is left out."""

    def of(terms: Terms | None, size: Decimal) -> Terms | None:
        return terms and placeable(terms, size, rules, capabilities)

    if situation.trigger_is_passed:
        in_force = capabilities.default_time_in_force(OrderType.MARKET)
        at_market = _exit(rules, side, OrderType.MARKET, in_force)
        return WantedExits(of(at_market, situation.size), None)
    stop = of(stop_terms(side, levels, rules, capabilities), situation.room)
    if situation.target_may_rest and (stop or not levels.stop_loss):
        return WantedExits(stop, of(target_terms(side, levels, rules), situation.room))
    if situation.target_is_reached and not situation.target_may_rest:
        at_once = target_terms(side, levels, rules, TimeInForce.IOC)
        return WantedExits(stop, of(at_once, situation.size))
    return WantedExits(stop, None)


def stop_terms(
    side: Side, levels: Levels, rules: InstrumentSpec, capabilities: VenueCapabilities
) -> Terms | None:
    if not levels.stop_loss:
        return None
    in_force = capabilities.default_time_in_force(OrderType.STOP)
    return _exit(rules, side, OrderType.STOP, in_force, stop_price=levels.stop_loss)


def target_terms(
    side: Side, levels: Levels, rules: InstrumentSpec, in_force: TimeInForce = TimeInForce.GTC
) -> Terms | None:
    if not levels.take_profit:
        return None
    return _exit(rules, side, OrderType.LIMIT, in_force, price=levels.take_profit)


def is_reached(side: Side, take_profit: Decimal, price: Decimal) -> bool:
    return side.sign * (take_profit - price) >= 0


def check_levels(
    side: Side, levels: Levels, rules: InstrumentSpec, references: dict[str, Decimal]
) -> None:
    """The stop must be on the losing side of each named price, and the target on the other."""
    sides = (
        ("stop_loss", levels.stop_loss, side.sign),
        ("take_profit", levels.take_profit, -side.sign),
    )
    for field, level, direction in sides:
        if not level:
            continue
        check_price(field, level, rules)
        for name, price in references.items():
            if direction * (level - price) <= 0:
                way = "above" if direction > 0 else "below"
                held = "long" if side == Side.SELL else "short"
                problem = f"for a {held} position it must be {way} {name}, {plain(price)}"
                raise Invalid(f"{problem}, but it is {plain(level)}", field=field)


def _exit(
    rules: InstrumentSpec,
    side: Side,
    kind: OrderType,
    in_force: TimeInForce | None,
    price: Decimal | None = None,
    stop_price: Decimal | None = None,
) -> Terms:
    return Terms(rules.symbol, side, kind, ZERO, price, stop_price, in_force, reduce_only=True)
