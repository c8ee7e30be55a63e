"""How sums of money are rounded and worded."""

from collections.abc import Iterable

from orders.rules.results import Money
from venues.dollars import DOLLARS

TERMS = ("realized", "unrealized", "fees", "funding", "net")
# A hundredth of a coin can be much money, so only these are rounded to cents.
IN_CENTS = {*DOLLARS, "USD", "EUR", "GBP", "CHF", "JPY", "AUD", "CAD", "BRL", "TRY"}
COIN_DECIMALS = 6


def decimals(currency: str) -> int:
    return 2 if currency in IN_CENTS else COIN_DECIMALS


def listed(names: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, names)))


def in_words(value: Money, currency: str, *, signed: bool = False) -> str:
    text = f"{value.known:{'+' if signed else ''}z,.{decimals(currency)}f} {currency}"
    if not value.missing:
        return text
    lack = f"no price of {listed(value.missing)}"
    return f"{text} (incomplete: {lack})" if value.shown else f"not known ({lack})"
