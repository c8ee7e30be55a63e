"""Accounts taken together. Paper, testnet and live money are never added to one another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from orders.ledger import reports
from orders.models import Account, Limits
from orders.rules.results import Books, Money, Period, Result

MODES = ("live", "testnet", "paper")


def mode_of(account: Account) -> str:
    return "paper" if account.paper else "testnet" if account.testnet else "live"


def by_mode(accounts: Iterable[Account]) -> dict[str, list[Account]]:
    """Live first."""
    grouped = defaultdict(list)
    for account in accounts:
        grouped[mode_of(account)].append(account)
    return {mode: grouped[mode] for mode in MODES if mode in grouped}


def currencies(accounts: Iterable[Account]) -> list[str]:
    """Those that any of them has a price of, the desk's own first."""
    priced = {currency for each in accounts for currency in reports.currencies(each)}
    return [settings.DESK_CURRENCY, *sorted(priced - {settings.DESK_CURRENCY, ""})]


def has_books(account: Account, since: datetime, until: datetime) -> bool:
    """For any part of that time."""
    return bool(account.opened_at and account.opened_at < until and since <= timezone.now())


def at_their_loss_limit() -> list[Limits]:
    reached = Limits.objects.exclude(loss_reached_until=None).select_related("account")
    return [each for each in reached.order_by("pk") if each.is_at_its_loss_limit]


def exposure(books: Books, strategy: str, currency: str) -> Money:
    """Longs and shorts, added by size. The unallocated rest also has the coins in no position."""
    parts = [books.exposure(*key, currency) for key in books.positions if key[0] == strategy]
    if not strategy:
        owned = (each for each in books.markets.values() if not each.is_perpetual)
        traded = {each.holding for each in owned} - {books.own_currency}
        parts += [books.worth(n, a, currency) for a, n in books.loose.items() if a in traded]
    return sum((Money(abs(each.known), each.missing) for each in parts), Money())


@dataclass(frozen=True)
class Total:
    """Of one mode's accounts over one period."""

    mode: str
    periods: dict[Account, Period]
    unread: list[Account]  # The venue has not yet told what these hold.

    @property
    def equity(self) -> Money:
        return sum((each.closing_equity for each in self.periods.values()), Money())

    @property
    def transfers(self) -> Money:
        return sum((each.transfers for each in self.periods.values()), Money())

    @property
    def result(self) -> Result:
        return sum((each.total for each in self.periods.values()), Result())

    @property
    def stale(self) -> set[str]:
        return {asset for each in self.periods.values() for asset in each.stale}

    @property
    def missing(self) -> frozenset[str]:
        return (self.equity + self.transfers + self.result.net).missing


def totals(
    accounts: Iterable[Account], since: datetime, until: datetime, currency: str
) -> Iterator[Total]:
    for mode, alike in by_mode(accounts).items():
        periods = {
            each: reports.period(each, since, until, currency)
            for each in alike
            if has_books(each, since, until)
        }
        unread = [each for each in alike if not each.opened_at and each.created_at < until]
        if periods or unread:
            yield Total(mode, periods, unread)
