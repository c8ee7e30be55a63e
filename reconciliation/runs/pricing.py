"""Reading prices: of the followed symbols every few seconds, and of other assets each minute."""

from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal

from django.conf import settings

from orders.connectivity import instruments
from orders.ledger import marks
from orders.models import Account
from orders.models.base import amounts_to_json
from orders.store import account_queries, book_queries, price_queries
from reconciliation.incidents import stakes
from reconciliation.models import SyncState
from venues.interface import Venue, VenueError
from venues.types import POSITION_PREFIX, Holdings, position_key

LEAP = Decimal("0.05")  # Of a price, from one reading to the next.


def read_symbols(
    account: Account, venue: Venue, read_records: Callable[[], object]
) -> dict[str, Decimal]:
    """A split is booked before its price is, or that would look like a loss."""
    prices = venue.prices()
    if _may_have_split(account, prices):
        with suppress(VenueError):  # The price may as well be a real loss.
            read_records()
    instruments.store_prices(account, prices)
    followed, now = account_queries.instruments(account.pk), venue.now()
    rate_of = price_queries.prices_at(account, now)
    marks.record(account, marks.from_symbols(account, followed, prices, rate_of), now)
    return prices


def _may_have_split(account: Account, prices: dict[str, Decimal]) -> bool:
    if not account.holds_shares:
        return False
    leapt = {
        position_key(each.symbol)
        for each in account_queries.instruments(account.pk)
        if each.price and abs(prices.get(each.symbol, each.price) / each.price - 1) > LEAP
    }
    return bool(leapt and leapt.intersection(book_queries.held_assets(account.pk)))


def read_assets(account: Account, venue: Venue, keys: Collection[str]) -> None:
    marks.record(account, of_assets(account, venue, keys), venue.now())


def note_positions(account: Account, venue: Venue, holdings: Holdings) -> None:
    marks.record(account, of_positions(account, holdings), venue.now())


def of_assets(account: Account, venue: Venue, keys: Collection[str]) -> dict[str, Decimal]:
    """In the account's currency, where no followed symbol tells. An asset that has left keeps its
    last price in USD, since its loss still counts."""
    followed = account_queries.instruments(account.pk)
    trading = {each.symbol: each.price for each in followed if each.price and each.rules.trading}
    told = marks.from_symbols(account, followed, trading)
    assets = {key for key in keys if not key.startswith(POSITION_PREFIX)}
    assets |= {"USD", settings.DESK_CURRENCY, *(each.rules.quote for each in followed)}
    asked = venue.usd_prices(sorted(assets - told.keys()))
    usd_prices = stakes.usd_prices(account.pk) | asked
    if rate := usd_prices.get(account.currency):
        usd_prices |= {asset: told[asset] * rate for asset in assets & told.keys()}
    SyncState.objects.filter(pk=account.pk).update(usd_prices=amounts_to_json(usd_prices))
    return marks.from_usd(account, asked)


def of_positions(account: Account, holdings: Holdings) -> dict[str, Decimal]:
    """A broker's own marks, for the shares that are not followed."""
    if account.has_perpetuals or not holdings.positions:
        return {}
    followed = {each.symbol for each in account_queries.instruments(account.pk)}
    return {
        position_key(symbol): detail.mark_price
        for symbol, detail in holdings.positions.items()
        if detail.mark_price and symbol not in followed
    }
