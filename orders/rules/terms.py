"""Checking an order's terms against its symbol and venue. Nothing is ever rounded in silence."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from orders.errors import Invalid
from venues.capabilities import VenueCapabilities
from venues.symbols import meant_by
from venues.types import ZERO, InstrumentSpec, OrderType, Side, Terms, TimeInForce, plain

MOST_WHOLE_DIGITS = 15
MOST_DECIMALS = 12
PRICED_TYPES = (OrderType.LIMIT, OrderType.STOP_LIMIT)
STOP_TYPES = (OrderType.STOP, OrderType.STOP_LIMIT)
FEE_ALLOWANCE = Decimal("0.01")  # Of a size: a fee in the coin leaves less than was bought.
WIDEST_ADDED_LIMIT = Decimal("1.04")  # Times the stop price, and rounded up to a cent.


def find_symbol(typed: str, followed: Iterable[InstrumentSpec]) -> InstrumentSpec:
    """The one that it means, in any spelling."""
    followed = list(followed)
    matches = [rules for rules in followed if rules.symbol == typed] or meant_by([typed], followed)
    if len({rules.symbol for rules in matches}) == 1:
        return matches[0]
    choices = ", ".join(sorted({rules.symbol for rules in matches or followed})[:20])
    problem = "could mean" if matches else "is unknown; this account follows"
    if not matches and (others := meant_by([typed], map(_other_market, followed))):
        market = "a perpetual" if others[0].perpetual else "a spot market"
        problem = f"is unknown: it names {market}, and this account follows"
    raise Invalid(f"{typed[:40]!r} {problem} {choices}", field="symbol")


def _other_market(rules: InstrumentSpec) -> InstrumentSpec:
    """The perpetual of a spot pair, or the reverse."""
    return replace(rules, symbol=rules.symbol.partition(":")[0], perpetual=not rules.perpetual)


def with_defaults(terms: Terms, symbol: str, capabilities: VenueCapabilities) -> Terms:
    """Spell out what was left unsaid, so that equal orders compare equal."""
    if terms.type == OrderType.LIMIT and terms.stop_price is not None:
        terms = replace(terms, type=OrderType.STOP_LIMIT)
    if terms.type == OrderType.MARKET and terms.stop_price is not None:
        terms = replace(terms, type=OrderType.STOP)
    offered = capabilities.order_types.get(terms.type, ())
    time_in_force = terms.time_in_force or capabilities.default_time_in_force(terms.type)
    # Where the venue takes none, naming the way that the type works anyway changes nothing.
    harmless = (TimeInForce.GTC, TimeInForce.IOC if terms.type == OrderType.MARKET else None)
    if not offered and time_in_force in harmless:
        time_in_force = None
    return replace(terms, symbol=symbol, time_in_force=time_in_force)


def check(terms: Terms, rules: InstrumentSpec, capabilities: VenueCapabilities) -> None:
    if not rules.trading:
        raise Invalid(f"the venue is not trading {rules.symbol} now", field="symbol")
    check_shape(terms, capabilities)
    most = largest(terms, rules)
    check_number("quantity", terms.quantity, rules.step, rules.min_quantity, most)
    if terms.quantity % 1 and _must_be_whole(terms, capabilities):
        needs = f"takes a fractional quantity only as {capabilities.fractions_need}"
        raise Invalid(f"{capabilities.title} {needs}", field="time_in_force")
    for field, price in (("price", terms.price), ("stop_price", terms.stop_price)):
        if price is not None:
            check_price(field, price, rules)
    if terms.price is not None:
        value = terms.quantity * terms.price
        worth = f"the order is worth {plain(value)} {rules.quote}"
        if value < rules.min_value and not _needs_no_value(terms, capabilities):
            raise Invalid(f"{worth}; the minimum is {plain(rules.min_value)}", field="quantity")
        if 0 < rules.max_value < value:
            raise Invalid(f"{worth}; the maximum is {plain(rules.max_value)}", field="quantity")


def largest(terms: Terms, rules: InstrumentSpec) -> Decimal:
    """The quantity that one such order may have, or 0 for any."""
    if terms.type in PRICED_TYPES or not rules.max_market_quantity:
        return rules.max_quantity
    return min(rules.max_market_quantity, rules.max_quantity or rules.max_market_quantity)


def is_immediate(terms: Terms) -> bool:
    """It trades at once or not at all."""
    at_once = terms.time_in_force in (TimeInForce.IOC, TimeInForce.FOK)
    return terms.type == OrderType.MARKET or (at_once and terms.type not in STOP_TYPES)


def check_price(field: str, price: Decimal, rules: InstrumentSpec) -> None:
    check_size(field, price)
    tick = rules.tick_below_one if price < 1 and rules.tick_below_one else rules.tick
    check_number(field, price, tick, rules.min_price, rules.max_price)


def is_dust(quantity: Decimal, price: Decimal | None, rules: InstrumentSpec) -> bool:
    """Something, but less than the venue would take in an order."""
    size = abs(quantity)
    too_cheap = price is not None and size * price < rules.min_value
    return size > 0 and (size < max(rules.min_quantity, rules.step) or too_cheap)


def is_too_small(terms: Terms, rules: InstrumentSpec, capabilities: VenueCapabilities) -> bool:
    price = None if _needs_no_value(terms, capabilities) else terms.price or terms.stop_price
    return is_dust(terms.quantity, price, rules)


def sized(
    terms: Terms, size: Decimal, rules: InstrumentSpec, capabilities: VenueCapabilities
) -> Terms:
    """With as much of `size` as the venue's steps allow."""
    quantity = size // 1 if _must_be_whole(terms, capabilities) else rounded_down(size, rules)
    return replace(terms, quantity=quantity)


def placeable(
    terms: Terms, size: Decimal, rules: InstrumentSpec, capabilities: VenueCapabilities
) -> Terms | None:
    terms = sized(terms, size, rules, capabilities)
    return terms if terms.quantity > 0 and not is_too_small(terms, rules, capabilities) else None


def less_its_fee(
    size: Decimal, side: Side, rules: InstrumentSpec, capabilities: VenueCapabilities
) -> Decimal:
    """The order that takes no more than `size` off a position."""
    rate = capabilities.sale_fee_in_base if side == Side.SELL else ZERO
    return rounded_down(size / (1 + rate), rules)


def _must_be_whole(terms: Terms, capabilities: VenueCapabilities) -> bool:
    return capabilities.fractions_need not in (None, terms.time_in_force)


def _needs_no_value(terms: Terms, capabilities: VenueCapabilities) -> bool:
    """A venue that knows reduce-only orders lets them close a position however small."""
    return terms.reduce_only and capabilities.enforces_reduce_only


def rounded_down(quantity: Decimal, rules: InstrumentSpec) -> Decimal:
    return quantity - quantity % rules.step if rules.step else quantity


def check_size(field: str, number: Decimal) -> None:
    if not number.is_finite() or number <= 0:
        raise Invalid("must be a number above zero", field=field)
    if number.adjusted() >= MOST_WHOLE_DIGITS:
        raise Invalid(f"must have at most {MOST_WHOLE_DIGITS} whole digits", field=field)
    if number != number.quantize(Decimal(1).scaleb(-MOST_DECIMALS)):
        nearest = round(number, MOST_DECIMALS)
        example = f", as in {plain(nearest)}" if nearest else ""
        raise Invalid(f"must have at most {MOST_DECIMALS} decimals{example}", field=field)


def check_shape(terms: Terms, capabilities: VenueCapabilities) -> None:
    offered = capabilities.order_types.get(terms.type)
    if offered is None:
        raise Invalid(
            f"{capabilities.title} takes {', '.join(capabilities.order_types)}", field="type"
        )
    if terms.time_in_force and terms.time_in_force not in offered:
        takes = ", ".join(offered) or "none"
        raise Invalid(f"a {terms.type} order here takes {takes}", field="time_in_force")
    for field, value, types in (
        ("price", terms.price, PRICED_TYPES),
        ("stop_price", terms.stop_price, STOP_TYPES),
    ):
        if (value is None) == (terms.type in types):
            needs = "needs one" if value is None else "takes none"
            raise Invalid(f"a {terms.type} order {needs}", field=field)
    if terms.post_only and not capabilities.post_only:
        raise Invalid(f"{capabilities.title} has no post-only orders", field="post_only")
    if terms.post_only and (terms.type, terms.time_in_force) != (OrderType.LIMIT, TimeInForce.GTC):
        raise Invalid("only a GTC limit order can be post-only", field="post_only")


def check_number(
    field: str, number: Decimal, step: Decimal, least: Decimal = ZERO, most: Decimal = ZERO
) -> None:
    check_size(field, number)
    if number < least:
        raise Invalid(f"{plain(number)} is below the minimum of {plain(least)}", field=field)
    if 0 < most < number:
        raise Invalid(f"{plain(number)} is above the maximum of {plain(most)}", field=field)
    if step and (rest := number % step):
        nearest = " and ".join(plain(n) for n in (number - rest, number - rest + step) if n)
        raise Invalid(
            f"{plain(number)} is not a multiple of {plain(step)}; the nearest valid are {nearest}",
            field=field,
        )


def as_json(terms: Terms) -> dict[str, object]:
    return {
        "symbol": terms.symbol,
        "side": str(terms.side),
        "type": str(terms.type),
        "quantity": plain(terms.quantity),
        "price": None if terms.price is None else plain(terms.price),
        "stop_price": None if terms.stop_price is None else plain(terms.stop_price),
        "time_in_force": terms.time_in_force and str(terms.time_in_force),
        "post_only": terms.post_only,
        "reduce_only": terms.reduce_only,
    }


def describe(terms: Terms) -> str:
    at = "at market" if terms.price is None else f"at {plain(terms.price)}"
    stop = "" if terms.stop_price is None else f", stop {plain(terms.stop_price)}"
    return f"{terms.side} {plain(terms.quantity)} {terms.symbol} {at}{stop}"


def look_alike(ours: Terms, theirs: Terms) -> bool:
    """Whether a venue's order could be ours, going by what every venue reports."""
    if (ours.symbol, ours.side, ours.quantity) != (theirs.symbol, theirs.side, theirs.quantity):
        return False
    both_at_market = ours.price is None and theirs.type not in PRICED_TYPES
    return ours.price == theirs.price or both_at_market or bool(added_limit(ours, theirs))


def added_limit(ours: Terms, theirs: Terms) -> Decimal | None:
    """The limit that a broker has put on our buy stop, a little above its stop price."""
    if (ours.side, ours.type, theirs.type) != (Side.BUY, OrderType.STOP, OrderType.STOP_LIMIT):
        return None
    stop, limit = ours.stop_price, theirs.price
    if not (stop and limit and stop == theirs.stop_price):
        return None
    return limit if stop <= limit < stop * WIDEST_ADDED_LIMIT + Decimal("0.01") else None
