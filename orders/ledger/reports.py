"""An account's books at any moment, and its results over any period.

A period runs from `since` up to but without `until`. It begins no earlier than the account was
connected, and with no `until` it ends now. Read several as of one moment inside `one_snapshot`.
"""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise

from django.utils import timezone

from orders.errors import Invalid
from orders.models import Account
from orders.models.ledger import END_OF_TIME
from orders.rules import days, results
from orders.rules.results import Books, Period
from orders.store import account_queries, ledger_queries, price_queries
from orders.store.snapshots import one_snapshot
from venues.types import POSITION_PREFIX

INSTANT = timedelta(microseconds=1)
MOST_DAYS = 3660


def books_as_of(account: Account, moment: datetime | None = None, currency: str = "") -> Books:
    """With what happened at that very moment, and with the price of that currency."""
    return _books(account, [moment and min(moment, END_OF_TIME) + INSTANT], currency)[0]


def period(
    account: Account,
    since: datetime | None = None,
    until: datetime | None = None,
    currency: str = "",
) -> Period:
    """In another currency than the account's, each day is converted at its own closing rate."""
    if currency in ("", account.currency):
        return steps(account, since, until, [], currency)[0]
    return results.joined(by_day(account, since, until, currency))


def by_day(
    account: Account, since: datetime | None, until: datetime | None, currency: str = ""
) -> list[Period]:
    start, end = span(account, since, until)
    if (end - start).days > MOST_DAYS:
        raise Invalid(f"a period may have at most {MOST_DAYS} days", field="since")
    cuts = days.midnights(start, end, timezone.get_default_timezone())
    return steps(account, since, until, cuts, currency)


def steps(
    account: Account,
    since: datetime | None,
    until: datetime | None,
    cuts: Sequence[datetime],
    currency: str = "",
) -> list[Period]:
    """The period, cut at those of these moments that lie inside it."""
    start, end = span(account, since, until)
    is_open = until is None or until > timezone.now()
    moments = [start, *(each for each in cuts if start < each < end), None if is_open else end]
    currency = currency or account.currency
    return [
        results.between(*ends, currency) for ends in pairwise(_books(account, moments, currency))
    ]


def span(
    account: Account, since: datetime | None, until: datetime | None
) -> tuple[datetime, datetime]:
    """The part of a period that the books cover. It may be empty."""
    if since and until and until < since:
        raise Invalid("must not be before since", field="until")
    now = timezone.now()
    opened_at = account.opened_at or now
    end = max(min(until or now, now), opened_at)
    return min(max(since or opened_at, opened_at), end), end


def today() -> tuple[datetime, datetime]:
    return bounds(day := timezone.localdate(), day)


def bounds(first: date, last: date) -> tuple[datetime, datetime]:
    """Of these days, both included, in the desk's time zone."""
    zone = timezone.get_default_timezone()
    return days.start_of(first, zone), days.end_of(last, zone)


def currencies(account: Account) -> list[str]:
    """Those that results can be given in, the account's own first."""
    priced = (
        a for a in price_queries.priced_assets(account.pk) if not a.startswith(POSITION_PREFIX)
    )
    return list(dict.fromkeys([account.currency, *priced]))


def find_currency(account: Account, typed: str) -> str:
    """By default the account's own."""
    currency = typed.strip().upper() or account.currency
    if currency != account.currency and currency not in (known := currencies(account)):
        problem = f"{account} has no price of {typed[:20]!r}; it has {', '.join(known[:20])}"
        raise Invalid(problem, field="currency")
    return currency


@one_snapshot()
def _books(account: Account, moments: Sequence[datetime | None], currency: str) -> list[Books]:
    """Before each moment. None stands for now, with all entries, and may only be the last."""
    past = [each for each in moments if each]
    totals = ledger_queries.totals_before(account.pk, past) if past else []
    if len(past) < len(moments):
        totals.append(ledger_queries.totals(account.pk))
    markets = {e.symbol: account.market(e) for e in account_queries.instruments(account.pk)}
    assets = {line.asset for line in totals[-1]} | {each.quote for each in markets.values()}
    assets = (assets | {currency}) - {account.currency}
    quotes = price_queries.quotes_before(account.pk, assets, [m or END_OF_TIME for m in moments])
    now, has_perpetuals = timezone.now(), account.has_perpetuals
    return [
        Books(min(moment or now, now), sums, prices, markets, account.currency, has_perpetuals)
        for moment, sums, prices in zip(moments, totals, quotes, strict=True)
    ]
