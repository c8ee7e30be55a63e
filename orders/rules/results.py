"""Equity and results, from the ledger's sums and the prices at two moments.

    closing equity = opening equity + transfers + the net results

Each term comes from its own entries. A position's result is by average cost. What is in no position
belongs to the unallocated rest, whose unrealized result is the change in that holding's price.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from orders.rules.postings import EntryKind, Market
from orders.rules.terms import MOST_DECIMALS
from venues.types import POSITION_PREFIX, ZERO

STALE_AFTER = timedelta(minutes=3)


class Line(NamedTuple):
    strategy: str
    symbol: str
    kind: str
    asset: str


class Sums(NamedTuple):
    amount: Decimal = ZERO
    value: Decimal = ZERO
    cost: Decimal = ZERO
    realized: Decimal = ZERO
    realized_value: Decimal = ZERO
    slippage: Decimal = ZERO
    unvalued: Decimal = ZERO
    unmeasured: Decimal = ZERO

    def plus(self, other: Sums, sign: int = 1) -> Sums:
        return Sums(*(mine + sign * theirs for mine, theirs in zip(self, other, strict=True)))


class Quote(NamedTuple):
    price: Decimal
    confirmed_at: datetime


type Totals = dict[Line, Sums]


@dataclass(frozen=True, slots=True)
class Money:
    """A figure, and the assets whose price it lacks. `known` leaves those out."""

    known: Decimal = ZERO
    missing: frozenset[str] = frozenset()

    def __add__(self, other: Money) -> Money:
        return Money(self.known + other.known, self.missing | other.missing)

    def __sub__(self, other: Money) -> Money:
        return Money(self.known - other.known, self.missing | other.missing)

    def __bool__(self) -> bool:
        return bool(self.shown or self.missing)

    @property
    def shown(self) -> Decimal:
        return round(self.known, MOST_DECIMALS)

    @property
    def exact(self) -> Decimal | None:
        return None if self.missing else self.shown


def lacking(*assets: str) -> Money:
    return Money(missing=frozenset(each.removeprefix(POSITION_PREFIX) for each in assets))


@dataclass(slots=True)
class Result:
    """Costs are negative."""

    realized: Money = Money()  # Before fees. With the adjustments.
    unrealized: Money = Money()  # Its change over the period.
    fees: Money = Money()
    funding: Money = Money()  # With the dividends and rewards.
    # These three are parts of the above, and no further terms.
    adjustments: Money = Money()
    dividends: Money = Money()
    slippage: Money = Money()

    @property
    def net(self) -> Money:
        return self.realized + self.unrealized + self.fees + self.funding

    def __add__(self, other: Result) -> Result:
        return Result(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def __bool__(self) -> bool:
        return any(getattr(self, each.name) for each in fields(self))


@dataclass
class Period:
    currency: str
    since: datetime
    until: datetime
    opening_equity: Money
    closing_equity: Money
    transfers: Money = Money()
    # By strategy and symbol. The unallocated rest has an empty name, and its coins their own.
    results: dict[tuple[str, str], Result] = field(default_factory=lambda: defaultdict(Result))
    stale: frozenset[str] = frozenset()  # Assets whose price at either end was old.

    @property
    def total(self) -> Result:
        return sum(self.results.values(), Result())

    def by_strategy(self) -> dict[str, Result]:
        return self._summed_by(0)

    def by_symbol(self) -> dict[str, Result]:
        return self._summed_by(1)

    def _summed_by(self, place: int) -> dict[str, Result]:
        summed: dict[str, Result] = defaultdict(Result)
        for key, result in self.results.items():
            summed[key[place]] += result
        return dict(sorted(summed.items(), key=lambda each: (not each[0], each[0].casefold())))


@dataclass(frozen=True)
class Held:
    """A position. The amounts are in its quote asset."""

    quantity: Decimal
    cost: Decimal
    realized: Decimal
    fees: dict[str, Decimal]

    @property
    def entry_price(self) -> Decimal:
        return round(self.cost / self.quantity, MOST_DECIMALS) if self.quantity else ZERO


@dataclass(frozen=True)
class Books:
    """An account at one moment. The methods that take a currency give their figure in it."""

    time: datetime
    totals: Totals
    quotes: Mapping[str, Quote]  # In the account's own currency.
    markets: Mapping[str, Market]
    own_currency: str
    has_perpetuals: bool  # Each position key is of one, also where its symbol is not followed.

    @cached_property
    def balances(self) -> dict[str, Decimal]:
        """As the venue counts them, each position under its key."""
        summed: dict[str, Decimal] = defaultdict(Decimal)
        for line, sums in self.totals.items():
            summed[line.asset] += sums.amount
        return {asset: amount for asset, amount in sorted(summed.items()) if amount}

    @cached_property
    def positions(self) -> dict[tuple[str, str], Held]:
        """By strategy and symbol, also those that are flat again."""
        summed: dict[tuple[str, str], Sums] = defaultdict(Sums)
        for line, sums in self.totals.items():
            if self.is_of_a_position(line):
                summed[line[:2]] = summed[line[:2]].plus(sums)
        held = {key: Held(s.amount, s.cost, s.realized, {}) for key, s in sorted(summed.items())}
        for line, sums in self.totals.items():
            if line.kind == EntryKind.FEE and line[:2] in held and sums.amount:
                held[line[:2]].fees[line.asset] = -sums.amount
        return held

    def is_of_a_position(self, line: Line) -> bool:
        return bool(line.symbol) and line.asset == self.markets[line.symbol].holding

    def is_of_a_perpetual(self, line: Line) -> bool:
        return self.is_of_a_position(line) and self.markets[line.symbol].is_perpetual

    @property
    def perpetuals(self) -> list[tuple[str, str]]:
        """Those of the `positions`."""
        return [key for key in self.positions if self.markets[key[1]].is_perpetual]

    def price(self, asset: str, currency: str) -> Decimal | None:
        if asset == currency:
            return Decimal(1)
        price, rate = map(self._own_price, (asset, currency))
        return price / rate if price and rate else None

    def worth(self, amount: Decimal, asset: str, currency: str) -> Money:
        if not amount:
            return Money()
        if (price := self.price(asset, currency)) is None:
            return lacking(currency if self._own_price(asset) else asset)
        return Money(amount * price)

    def exposure(self, strategy: str, symbol: str, currency: str) -> Money:
        """Signed."""
        quantity = self.positions[strategy, symbol].quantity
        return self.worth(quantity, self.markets[symbol].holding, currency)

    def unrealized(self, strategy: str, symbol: str, currency: str) -> Money:
        """Against the position's entry price."""
        if not (held := self.positions.get((strategy, symbol))):
            return Money()
        cost = self.worth(held.cost, self.markets[symbol].quote, currency)
        return _whole(self.exposure(strategy, symbol, currency) - cost)

    def equity(self, currency: str) -> Money:
        """The balances at their prices. A perpetual adds what the venue has not settled yet."""
        assets = _sum(self.worth(n, asset, currency) for asset, n in self._assets.items())
        return assets + _sum(self.unrealized(*key, currency) for key in self.perpetuals)

    @cached_property
    def _assets(self) -> dict[str, Decimal]:
        """The balances, with each perpetual settled by our entry prices and not by the venue's."""
        summed: dict[str, Decimal] = defaultdict(Decimal)
        for line, sums in self.totals.items():
            if self.is_of_a_perpetual(line):
                summed[self.markets[line.symbol].quote] += sums.realized
            elif line.kind != EntryKind.SETTLEMENT:
                summed[line.asset] += sums.amount
        return summed

    @cached_property
    def loose(self) -> dict[str, Decimal]:
        """What is in no position, with what the positions have cost as if it were still cash."""
        summed: dict[str, Decimal] = defaultdict(Decimal)
        for asset, amount, _ in self.loose_parts(self.totals):
            summed[asset] += amount
        return summed

    def loose_parts(self, totals: Totals) -> Iterator[tuple[str, Decimal, Money]]:
        """Each line's part of `loose`, and that part's value when it was entered."""
        for line, sums in totals.items():
            if self.is_of_a_position(line):
                quote = self.markets[line.symbol].quote
                if self.markets[line.symbol].is_perpetual:
                    yield quote, sums.realized, _entered(sums.realized_value, sums, quote)
                else:
                    yield quote, sums.cost, _entered(sums.value + sums.realized_value, sums, quote)
            elif self.is_notional(line):
                yield line.asset, sums.amount, Money()
            elif line.kind != EntryKind.SETTLEMENT:
                yield line.asset, sums.amount, _entered(sums.value, sums, line.asset)

    def is_notional(self, line: Line) -> bool:
        """A perpetual's size is worth nothing by itself."""
        return self.has_perpetuals and line.asset.startswith(POSITION_PREFIX)

    def stale(self, currency: str) -> frozenset[str]:
        in_positions = (
            self.markets[key[1]] for key, held in self.positions.items() if held.quantity
        )
        used = {currency, *self.balances, *(each.holding for each in in_positions)}
        return frozenset(
            asset.removeprefix(POSITION_PREFIX)
            for asset in used - {self.own_currency}
            if asset in self.quotes and self.time - self.quotes[asset].confirmed_at > STALE_AFTER
        )

    def _own_price(self, asset: str) -> Decimal | None:
        if asset == self.own_currency:
            return Decimal(1)
        return self.quotes[asset].price if asset in self.quotes else None


_TERMS = {
    EntryKind.FEE: ("fees",),
    EntryKind.FUNDING: ("funding",),
    EntryKind.DIVIDEND: ("funding", "dividends"),
    EntryKind.REWARD: ("funding",),
    EntryKind.CONVERSION: ("realized", "adjustments"),
    EntryKind.ADJUSTMENT: ("realized", "adjustments"),
}


class _Step:
    """In another currency than the account's, entries are converted at the closing rate."""

    def __init__(self, opening: Books, closing: Books, currency: str) -> None:
        self.opening, self.closing, self.currency = opening, closing, currency
        before = opening.totals
        changes = (
            (line, s.plus(before.get(line, Sums()), -1)) for line, s in closing.totals.items()
        )
        self.changes = {line: sums for line, sums in changes if any(sums)}
        equities = opening.equity(currency), closing.equity(currency)
        self.period = Period(currency, opening.time, closing.time, *equities)
        self.period.stale = opening.stale(currency) | closing.stale(currency)

    def work_out(self) -> Period:
        for line, sums in self.changes.items():
            self._take_entries(line, sums)
        for key in self.closing.positions:
            start, end = (each.unrealized(*key, self.currency) for each in self._ends)
            self._add(key, ("unrealized",), _whole(end - start))
        self._revalue_loose_holdings()
        self.period.results = {key: each for key, each in self.period.results.items() if each}
        return self.period

    @property
    def _ends(self) -> tuple[Books, Books]:
        return self.opening, self.closing

    def _take_entries(self, line: Line, sums: Sums) -> None:
        if self.closing.is_of_a_position(line):
            quote = self.closing.markets[line.symbol].quote
            realized = _entered(sums.realized_value, sums, quote)
            self._add(line[:2], ("realized",), self._exactly(sums.realized, quote, realized))
            slippage = Money(sums.slippage) + (lacking(line.asset) if sums.unmeasured else Money())
            self._add(line[:2], ("slippage",), self._converted(slippage))
        if self.closing.is_notional(line):
            return
        if line.kind == EntryKind.TRANSFER or line.kind in _TERMS:
            value = self._exactly(sums.amount, line.asset, _entered(sums.value, sums, line.asset))
            if line.kind == EntryKind.TRANSFER:
                self.period.transfers += value
            else:
                self._add(line[:2], _TERMS[EntryKind(line.kind)], value)

    def _revalue_loose_holdings(self) -> None:
        entered: dict[str, Money] = defaultdict(Money)
        for asset, _, value in self.closing.loose_parts(self.changes):
            entered[asset] += self._converted(value)
        for asset in self.closing.loose:
            start, end = (
                e.worth(e.loose.get(asset, ZERO), asset, self.currency) for e in self._ends
            )
            self._add(_rest(asset), ("unrealized",), _whole(end - start - entered[asset]))

    def _converted(self, value: Money) -> Money:
        rate = self.closing.worth(value.known, self.closing.own_currency, self.currency)
        return rate + Money(missing=value.missing)

    def _exactly(self, amount: Decimal, asset: str, value: Money) -> Money:
        """What moved in the currency itself needs no rate. The rest's holding of it, which is
        revalued by the rate, takes the difference."""
        converted = self._converted(value)
        if asset != self.currency:
            return converted
        self._add(_rest(asset), ("unrealized",), converted - Money(amount))
        return Money(amount)

    def _add(self, key: tuple[str, str], terms: Iterable[str], value: Money) -> None:
        result = self.period.results[key]
        for term in terms:
            setattr(result, term, getattr(result, term) + value)


def between(opening: Books, closing: Books, currency: str) -> Period:
    return _Step(opening, closing, currency).work_out()


def joined(steps: list[Period]) -> Period:
    """Of periods that follow one another."""
    first, last = steps[0], steps[-1]
    whole = Period(
        first.currency, first.since, last.until, first.opening_equity, last.closing_equity
    )
    whole.transfers = _sum(each.transfers for each in steps)
    whole.stale = first.stale | last.stale
    for step in steps:
        for key, result in step.results.items():
            whole.results[key] += result
    return whole


def _rest(asset: str) -> tuple[str, str]:
    return "", asset.removeprefix(POSITION_PREFIX)


def _entered(value: Decimal, sums: Sums, asset: str) -> Money:
    return Money(value) + lacking(asset) if sums.unvalued else Money(value)


def _whole(figure: Money) -> Money:
    """One side of a difference says nothing without the other."""
    return Money(missing=figure.missing) if figure.missing else figure


def _sum(figures: Iterable[Money]) -> Money:
    return sum(figures, Money())
