"""What an account holds when it is first connected is its opening state, not a break."""

from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from django.utils import timezone

from orders.ledger import adjustments, marks
from orders.ledger.reports import INSTANT
from orders.models import Account, Balance
from orders.signals import notify
from orders.store import account_queries, price_queries
from orders.store.journal import Journal, open_journal
from reconciliation.models import Cursor
from reconciliation.runs import pricing
from reconciliation.runs.books import NEVER
from venues.interface import Venue, VenueError
from venues.types import ZERO, Holdings


def open_books(account: Account, venue: Venue, accounted_until: datetime | None = None) -> None:
    """Open the account if it is new, and each symbol that it has begun to follow. On a watched
    account a symbol has traded before it is found, so it is read from `accounted_until`."""
    # Equal snapshots on both sides of a time prove that no trade straddles it.
    before, opened_at, holdings = venue.holdings(), venue.server_time(), venue.holdings()
    if before.totals != holdings.totals and not account.opened_at:
        raise VenueError("The balances are moving; the opening state needs a quiet moment")
    prices = {} if account.opened_at else _opening_prices(account, venue, holdings)
    with open_journal(account.pk) as journal:
        dated = None
        if not journal.account.opened_at:
            dated = opened_at - INSTANT
            price_queries.record(account.pk, prices, dated)
            description = "What the account held when it was connected."
            adjustments.adjust(
                journal,
                "opening",
                holdings.totals,
                dated=dated,
                kind="opening",
                description=description,
            )
            Account.objects.filter(pk=account.pk).update(opened_at=opened_at)
        read_from = opened_at
        if account.watched and account.opened_at:
            opened_at, read_from = account.opened_at, accounted_until or account.opened_at
        _open_instruments(journal, holdings, opened_at, read_from, dated)
        notify(account.pk, "status")


def _opening_prices(account: Account, venue: Venue, holdings: Holdings) -> dict[str, Decimal]:
    """What cannot be read leaves the opening value missing, and must not keep trading waiting."""
    followed = account_queries.instruments(account.pk)
    last = {e.symbol: price for e in followed if (price := e.recent_price(timezone.now()))}
    found = pricing.of_positions(account, holdings)
    with suppress(VenueError):
        last |= venue.prices()
    with suppress(VenueError):
        found |= pricing.of_assets(account, venue, holdings.totals)
    return found | marks.from_symbols(account, followed, last, found.get)


def _open_instruments(
    journal: Journal,
    holdings: Holdings,
    opened_at: datetime,
    read_from: datetime,
    dated: datetime | None,
) -> None:
    account = journal.account
    held = dict(Balance.objects.filter(account=account).values_list("asset", "ours"))
    for instrument in journal.instruments.values():
        if instrument.opened_at:
            continue
        account.instruments.filter(pk=instrument.pk).update(opened_at=opened_at)
        Cursor.objects.create(
            instrument_id=instrument.pk, history_until=read_from, history_read_at=NEVER
        )
        size = held.get(account.holding_key(instrument))
        if account.capabilities_of(instrument.symbol).keeps_positions and size:
            detail = holdings.positions.get(instrument.symbol)
            adjustments.adjust(
                journal,
                f"opening:{instrument.symbol}",
                {},
                dated=dated,
                kind="opening",
                description="The position when the symbol was first followed.",
                symbol=instrument.symbol,
                position_change=size,
                price=(detail and detail.entry_price) or instrument.price or ZERO,
            )
