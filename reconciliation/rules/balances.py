"""Comparing our books with a snapshot of the venue's, on an account that never stands still."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from venues.capabilities import VenueCapabilities
from venues.types import POSITION_PREFIX, ZERO

type Amounts = Mapping[str, Decimal]

SETTLING = timedelta(seconds=10)
SHORT_WAIT = timedelta(seconds=2)
SECOND_LOOK = timedelta(seconds=1.4)  # At a difference that no order of ours could have made.
LATEST_LIST = timedelta(seconds=60)  # How far the venue's lists may lag.
ROUND_TRIP_COST = Decimal("0.05")  # Spread and fees, at the very most.


@dataclass(frozen=True, slots=True)
class Move:
    """A fill or another change in our books, at its time on the venue's clock."""

    time: datetime
    amounts: Amounts


@dataclass(frozen=True, slots=True)
class SymbolExposure:
    """What our live and just-closed orders on one symbol could do to the balances."""

    capabilities: VenueCapabilities  # Of the symbol.
    holding: str
    quote: str
    value: Decimal  # In the quote asset.
    both_sides: bool
    unsettled: bool  # An attempt has no answer, or reported fills are missing.
    in_doubt: bool
    buying: Decimal  # What is not booked yet of its buys and of its sells.
    selling: Decimal
    lowest_price: Decimal  # Of the market and the orders.
    highest_price: Decimal


def subtract(left: Amounts, right: Amounts) -> dict[str, Decimal]:
    gaps = {key: left.get(key, ZERO) - right.get(key, ZERO) for key in {*left, *right}}
    return {key: gap for key, gap in gaps.items() if gap}


def beyond(rounding_of: Callable[[str], Decimal], gaps: Amounts) -> dict[str, Decimal]:
    return {key: gap for key, gap in gaps.items() if abs(gap) > rounding_of(key)}


def difference(
    theirs: Amounts,
    taken_at: datetime,
    ours: Amounts,
    recent: Sequence[Move],
    rounding_of: Callable[[str], Decimal],
) -> dict[str, Decimal]:
    """Theirs minus ours, at the point among the `recent` moves (newest first) that fits best.

    A snapshot may have been taken before any of them. It fits best where the fewest assets differ,
    and of those points, nearest to its own time.
    """
    gaps = subtract(theirs, ours)
    best: dict[str, Decimal] = {}
    best_fit, undone_at = None, None
    for move in (*recent, None):
        if not (off := beyond(rounding_of, gaps)):
            return off
        too_late = move.time - taken_at if move else timedelta()
        too_early = taken_at - undone_at if undone_at else timedelta()
        fit = (len(off), max(too_late, too_early, timedelta()))
        if best_fit is None or fit < best_fit:
            best, best_fit = off, fit
        if move:
            undone_at = move.time
            for key, amount in move.amounts.items():
                gaps[key] = gaps.get(key, ZERO) + amount
    return best


def patience(gaps: Amounts, exposures: Iterable[SymbolExposure]) -> timedelta | None:
    """How long a difference may be lag. None is "for as long as that order is in doubt"."""
    wait = SECOND_LOOK
    for exposure in exposures:
        holding, quote = gaps.get(exposure.holding), gaps.get(exposure.quote)
        capabilities = exposure.capabilities
        if capabilities.has_perpetuals:  # A fill may cost nothing.
            like_a_fill = bool(holding)
        elif capabilities.keeps_positions:  # Cash and positions are read one after the other.
            like_a_fill = bool(holding or (quote and abs(quote) <= exposure.value))
        else:
            like_a_fill = bool(holding and quote and holding * quote < 0)
        like_a_round_trip = (
            exposure.both_sides and quote and abs(quote) <= exposure.value * ROUND_TRIP_COST
        )
        if exposure.in_doubt and like_a_fill:
            return None
        if like_a_fill or like_a_round_trip or (exposure.unsettled and holding):
            wait = SETTLING
    return wait


def could_be_a_trade(gaps: Amounts) -> bool:
    """A position has changed, or something came as something else left."""
    is_exchange = min(gaps.values()) < 0 < max(gaps.values())
    return is_exchange or any(key.startswith(POSITION_PREFIX) for key in gaps)


def fits_our_orders(
    gaps: Amounts, exposures: Iterable[SymbolExposure], usd_prices: Amounts
) -> bool:
    """Whether fills that the venue has not listed yet could make up the whole difference."""
    filled = [
        each
        for each in exposures
        if each.holding in gaps and -each.selling <= gaps[each.holding] <= each.buying
    ]
    rest = {key: gap for key, gap in gaps.items() if key not in {e.holding for e in filled}}
    if not (filled and rest and rest.keys() <= usd_prices.keys()):
        return False
    costs = [
        sorted(
            gaps[each.holding] * price * usd_prices.get(each.quote, ZERO)
            for price in (each.lowest_price, each.highest_price)
        )
        for each in filled
    ]
    slack = ROUND_TRIP_COST * sum(max(map(abs, each)) for each in costs)
    in_cash = [
        cost
        for each, cost in zip(filled, costs, strict=True)
        if not each.capabilities.has_perpetuals
    ]
    least, most = sum(low for low, _ in in_cash), sum(high for _, high in in_cash)
    paid = -sum(gap * usd_prices[key] for key, gap in rest.items())
    return least - slack <= paid <= most + slack
