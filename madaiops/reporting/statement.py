"""An account's statement for a range of the desk's days."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from django.utils import timezone

from madaiops.reporting import figures
from madaiops.reporting.desk import has_books
from madaiops.reporting.entries import Entries
from orders.errors import Invalid
from orders.ledger import reports
from orders.models import Account
from orders.rules.postings import EntryKind
from orders.rules.results import Books, Money, Period, Result
from orders.store.snapshots import one_snapshot
from venues.types import POSITION_PREFIX, ZERO

HEADINGS = {
    EntryKind.FILL: "trades",
    EntryKind.SETTLEMENT: "trades",
    EntryKind.FEE: "fees",
    EntryKind.FUNDING: "funding",
    EntryKind.DIVIDEND: "funding",
    EntryKind.REWARD: "funding",
    EntryKind.TRANSFER: "transfers",
}
OTHER = "other"
MOVEMENTS = ("opening", *dict.fromkeys(HEADINGS.values()), OTHER, "closing")


def heading_of(kind: str) -> str:
    return HEADINGS.get(EntryKind(kind), OTHER)


def _name(asset: str) -> str:
    return asset.removeprefix(POSITION_PREFIX)


@dataclass(frozen=True)
class Holding:
    asset: str
    amount: Decimal
    price: Decimal | None
    value: Money  # Its part of the equity: for a perpetual, what the venue has not settled.
    is_perpetual: bool
    is_stale: bool

    @property
    def name(self) -> str:
        return _name(self.asset)


def holdings(books: Books, currency: str) -> list[Holding]:
    """Their values add up to the equity."""
    unsettled: dict[str, Money] = defaultdict(Money)
    for line, sums in books.totals.items():
        if books.is_of_a_perpetual(line):
            quote = books.markets[line.symbol].quote
            unsettled[line.asset] += books.worth(sums.realized, quote, currency)
        elif line.kind == EntryKind.SETTLEMENT:
            holding = books.markets[line.symbol].holding
            unsettled[holding] -= books.worth(sums.amount, line.asset, currency)
    for strategy, symbol in books.perpetuals:
        unsettled[books.markets[symbol].holding] += books.unrealized(strategy, symbol, currency)
    found, stale = [], books.stale(currency)
    for asset in sorted({*books.balances, *unsettled}):
        amount = books.balances.get(asset, ZERO)
        is_perpetual = books.has_perpetuals and asset.startswith(POSITION_PREFIX)
        value = unsettled[asset] if is_perpetual else books.worth(amount, asset, currency)
        if amount or value:
            price, is_stale = books.price(asset, currency), _name(asset) in stale
            found.append(Holding(asset, amount, price, value, is_perpetual, is_stale))
    return found


@dataclass(frozen=True)
class Statement:
    account: Account
    first_day: date
    last_day: date
    period: Period
    opening: Books
    closing: Books
    entries: Entries
    is_final: bool  # Its last day has ended.

    @property
    def opening_holdings(self) -> list[Holding]:
        return holdings(self.opening, self.period.currency)

    @property
    def closing_holdings(self) -> list[Holding]:
        return holdings(self.closing, self.period.currency)

    @property
    def results(self) -> list[tuple[str, str, Result]]:
        """By strategy and symbol, the unallocated rest last."""
        keys = sorted(self.period.results, key=lambda key: (not key[0], key[0].casefold(), key[1]))
        return [(*key, self.period.results[key]) for key in keys]

    @property
    def movements(self) -> list[tuple[str, dict[str, Decimal]]]:
        """For each asset, the way from its opening to its closing balance."""
        moved: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
        for end, books, sign in (("closing", self.closing, 1), ("opening", self.opening, -1)):
            for line, sums in books.totals.items():
                moved[line.asset, end] += sums.amount
                moved[line.asset, heading_of(line.kind)] += sign * sums.amount
        rows = []
        for asset in sorted({asset for asset, _ in moved}):
            amounts = {each: moved[asset, each] for each in MOVEMENTS}
            if any(amounts.values()):
                rows.append((_name(asset), amounts))
        return rows

    @property
    def has_settlements(self) -> bool:
        closing = self.closing.totals.items()
        settled = ((line, sums) for line, sums in closing if line.kind == EntryKind.SETTLEMENT)
        return any(self.opening.totals.get(line) != sums for line, sums in settled)

    @property
    def difference(self) -> Money:
        """What keeps the two sides from being equal. With every price known, it is nothing."""
        period = self.period
        return period.closing_equity - period.opening_equity - period.transfers - period.total.net

    @property
    def fails_to_tie(self) -> bool:
        left = self.difference.exact
        return bool(left and round(left, figures.decimals(self.period.currency)))


def statement(account: Account, first_day: date, last_day: date, currency: str = "") -> Statement:
    since, until = reports.bounds(first_day, last_day)
    if not account.opened_at:
        raise Invalid(f"the venue has not yet told what {account} holds", field="account")
    if not has_books(account, since, until):
        opened_on = timezone.localdate(account.opened_at)
        raise Invalid(f"the books of {account} run from {opened_on} to today", field="since")
    currency = reports.find_currency(account, currency)
    is_final = until <= timezone.now()
    end = until if is_final else None
    start = reports.span(account, since, end)[0]
    with one_snapshot(patient=True):
        period = reports.period(account, since, end, currency)
        opening = reports.books_as_of(account, start - reports.INSTANT, currency)
        closing = reports.books_as_of(account, end and end - reports.INSTANT, currency)
        entries = Entries.of(account, start, end)
    return Statement(account, first_day, last_day, period, opening, closing, entries, is_final)
