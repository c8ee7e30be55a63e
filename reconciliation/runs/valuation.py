"""What it takes to size a difference: prices in USD, the tolerance, and the funding that is due."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from orders.ledger import reports
from orders.models import Account
from reconciliation.incidents import stakes
from reconciliation.rules import tolerance
from reconciliation.rules.balances import Amounts
from reconciliation.rules.pass_state import Snapshot
from reconciliation.runs import pricing
from venues.interface import Throttled, Venue, VenueError
from venues.types import POSITION_PREFIX, ZERO, Holdings, position_key

FUNDING_IS_DUE_FOR = timedelta(minutes=5)


@dataclass(frozen=True)
class Valuation:
    prices: Amounts
    tolerance: Decimal
    funding: Amounts  # By settlement asset: what the positions owe, as a negative amount.
    funding_due_at: datetime | None


def read(
    account: Account, venue: Venue, holdings: Holdings, snapshot: Snapshot, gaps: Amounts
) -> Valuation:
    """What cannot be read excuses nothing, but a rate limit is waited for."""
    funding: Amounts = {}
    due_at = None
    try:
        pricing.read_assets(account, venue, {*holdings.totals, *gaps})
        if account.has_perpetuals and tolerance.losses_in(gaps):
            funding, due_at = _funding_due(account, venue, snapshot)
    except Throttled:
        raise
    except VenueError:
        pass
    prices = stakes.usd_prices(account.pk)
    most = tolerance.tolerance(holdings, prices, account.has_perpetuals)
    return Valuation(prices, most, funding, due_at)


def _funding_due(
    account: Account, venue: Venue, snapshot: Snapshot
) -> tuple[Amounts, datetime | None]:
    held = _lately_held(account, snapshot)
    due = {
        symbol: each
        for symbol, each in (venue.funding(held) if held else {}).items()
        if abs(snapshot.venue_time - each.due_at) <= FUNDING_IS_DUE_FOR
    }
    due_times = {each.due_at for each in due.values()}
    balances_at = {time: reports.books_as_of(account, time).balances for time in due_times}
    owed: dict[str, Decimal] = defaultdict(Decimal)
    for symbol, each in due.items():
        position = balances_at[each.due_at].get(position_key(symbol), ZERO)
        owed[each.asset] += min(-position * each.mark_price * each.rate, ZERO)
    return owed, min(due_times, default=None)


def _lately_held(account: Account, snapshot: Snapshot) -> list[str]:
    """A position may have been closed just after its funding."""
    then = reports.books_as_of(account, snapshot.venue_time - FUNDING_IS_DUE_FOR).totals
    now = reports.books_as_of(account).totals
    keys = {*snapshot.totals, *(line.asset for line in now if now[line] != then.get(line))}
    return sorted(k.removeprefix(POSITION_PREFIX) for k in keys if k.startswith(POSITION_PREFIX))
