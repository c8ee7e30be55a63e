"""Which differences in the balances are ordinary life, and which are breaks. Values are in USD."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal

from reconciliation.rules.balances import Amounts
from venues.types import POSITION_PREFIX, ZERO, Holdings, InstrumentSpec, position_key

SHARE_OF_EQUITY = Decimal("0.0005")
MOST = Decimal(50)
WINDOW = timedelta(hours=24)  # Over which losses add up.
RECORD_WAIT = timedelta(seconds=60)
WIDEST_SPREAD = Decimal("0.1")
LARGEST_TRANSFER_FEE = Decimal("0.05")  # Of the amount.


def tolerance(holdings: Holdings, prices: Amounts, has_perpetuals: bool) -> Decimal:
    """What has no price adds nothing to the equity, which errs on the strict side."""
    totals = holdings.totals
    equity = sum((amount * prices.get(key, ZERO) for key, amount in totals.items()), ZERO)
    for symbol, detail in holdings.positions.items():
        if detail.mark_price:
            paid = (detail.entry_price or detail.mark_price) if has_perpetuals else ZERO
            equity += totals.get(position_key(symbol), ZERO) * (detail.mark_price - paid)
    return min(max(equity, ZERO) * SHARE_OF_EQUITY, MOST)


def worth(amounts: Amounts, prices: Amounts) -> Decimal | None:
    """Whichever way each went. None if one cannot be valued."""
    if not amounts.keys() <= prices.keys():
        return None
    return sum((abs(amount) * prices[key] for key, amount in amounts.items()), ZERO)


def losses_in(amounts: Amounts) -> dict[str, Decimal]:
    return {key: amount for key, amount in amounts.items() if amount < 0}


def is_a_trade(gaps: Amounts, followed: Iterable[InstrumentSpec], prices: Amounts) -> bool:
    """A position has changed, or cash that is no dust was exchanged for about its worth."""
    if any(key.startswith(POSITION_PREFIX) for key in gaps):
        return True
    for each in followed:
        if (cash := gaps.get(each.quote)) and abs(cash) >= each.min_value:
            got = worth({key: gap for key, gap in gaps.items() if gap * cash < 0}, prices)
            paid = worth({each.quote: cash}, prices)
            if got is None or (paid and abs(got - paid) <= paid * WIDEST_SPREAD):
                return True
    return False


def into_savings(gaps: Amounts, prefix: str) -> dict[str, Decimal]:
    """The part that has only moved between an asset and the venue's savings of it."""
    saved = {key: -gaps.get(prefix + key, ZERO) for key in gaps} if prefix else {}
    moved = overlap(gaps, saved)
    return moved | {prefix + key: -amount for key, amount in moved.items()}


def as_announced(moved: Decimal, announced: Decimal) -> Decimal:
    """How much of a move an announcement covers. It may be a fee apart, but no further."""
    if abs(moved - announced) > abs(announced) * LARGEST_TRANSFER_FEE:
        return ZERO
    return min(moved, announced, key=abs)


def overlap(first: Amounts, second: Mapping[str, Decimal]) -> dict[str, Decimal]:
    """As much of each asset as both have moved the same way."""
    return {
        key: min(amount, second[key], key=abs)
        for key, amount in first.items()
        if amount * second.get(key, ZERO) > 0
    }


def negated(amounts: Amounts) -> dict[str, Decimal]:
    return {key: -amount for key, amount in amounts.items()}
