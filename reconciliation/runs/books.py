"""Our side of the balances, as the comparison needs it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from django.utils import timezone

from orders.models import Account, Instrument
from orders.store import book_queries, venue_side_queries
from orders.store.venue_side_queries import Activity
from reconciliation.rules import balances
from reconciliation.rules.balances import SETTLING, Move, SymbolExposure
from reconciliation.rules.pass_state import Snapshot
from venues.interface import Venue
from venues.types import ZERO, Holdings, Side

NEVER = datetime.fromtimestamp(0, UTC)
# How far a snapshot may trail our fills. The short reach is tried first, as it usually does.
REACHES = (timedelta(seconds=1), timedelta(seconds=60))


@dataclass(frozen=True)
class Books:
    account: Account
    totals: dict[str, Decimal]
    recent: list[Move]

    def difference(self, snapshot: Snapshot) -> dict[str, Decimal]:
        return balances.difference(
            snapshot.totals,
            snapshot.venue_time,
            self.totals,
            self.recent,
            self.account.capabilities.rounding_of,
        )


def take_snapshot(venue: Venue) -> tuple[Holdings, Snapshot]:
    taken_at, venue_time = timezone.now(), venue.now()
    holdings = venue.holdings()
    totals = {key: amount for key, amount in holdings.totals.items() if amount}
    return holdings, Snapshot(totals=totals, taken_at=taken_at, venue_time=venue_time)


def read(account: Account, moves_since: datetime, booked_since: datetime | None = None) -> Books:
    booked_since = booked_since or NEVER
    totals, moves = book_queries.balances_and_moves(account.pk, moves_since, booked_since)
    return Books(account, totals, [Move(*move) for move in moves])


def to_compare_with(
    account: Account, snapshots: list[Snapshot], equal_at: datetime | None = None
) -> Books:
    """Books that reach back as far as it takes to judge these snapshots, oldest first. No snapshot
    trails by long what the venue had already shown at `equal_at`."""
    for reach, booked_since in zip(REACHES, (None, equal_at), strict=True):
        books = read(account, snapshots[0].venue_time - reach, booked_since)
        if any(not books.difference(snapshot) for snapshot in snapshots[-2:]):
            break
    return books


def lock_of(instrument: Instrument, side: str) -> str:
    """The asset that an open order on this side ties up."""
    return instrument.rules.quote if side == Side.BUY else instrument.rules.base


def spare_locks(
    account: Account, instruments: Mapping[str, Instrument], holdings: Holdings
) -> dict[str, Decimal]:
    """Locked funds beyond what the open orders that we know of would tie up."""
    expected: dict[str, Decimal] = defaultdict(Decimal)
    for symbol, side, amount in venue_side_queries.funds_tied_up(account.pk):
        if account.capabilities_of(symbol).locks_funds:
            expected[lock_of(instruments[symbol], side)] += amount
    return balances.subtract(holdings.locked, expected)


def exposures(
    account: Account, instruments: Mapping[str, Instrument], at: datetime
) -> list[SymbolExposure]:
    found = venue_side_queries.activity_by_symbol(account.pk, at - SETTLING)
    return [_exposure(account, instruments[e.symbol], e) for e in found if e.symbol in instruments]


def _exposure(account: Account, instrument: Instrument, orders: Activity) -> SymbolExposure:
    price = instrument.price or ZERO
    return SymbolExposure(
        capabilities=account.capabilities_of(instrument.symbol),
        holding=account.holding_key(instrument),
        quote=instrument.rules.quote,
        value=orders.quantity * price,
        both_sides=orders.both_sides,
        unsettled=orders.unsettled,
        in_doubt=orders.in_doubt,
        buying=orders.buying,
        selling=orders.selling,
        lowest_price=min(price, orders.lowest_price or price),
        highest_price=max(price, orders.highest_price or price),
    )
