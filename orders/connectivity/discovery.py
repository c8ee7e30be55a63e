"""What a watched account is found to use when it is connected."""

from collections.abc import Mapping
from decimal import Decimal

from venues.interface import Venue
from venues.types import POSITION_PREFIX, ZERO

DUST = Decimal(1)  # In USD.


def survey(venue: Venue) -> tuple[str, list[str]]:
    """The cash that it holds most of, and its symbols, those that matter most first."""
    holdings = venue.holdings()
    totals = holdings.totals
    cash = max(venue.capabilities.cash, key=lambda asset: totals.get(asset, ZERO))
    found = [*positions_in(totals), *sorted(venue.symbols_with_orders(holdings.locked))]
    if not venue.capabilities.keeps_positions:
        found += venue.markets_of(_coins(venue, totals), cash)
    return cash, list(dict.fromkeys(found))


def positions_in(totals: Mapping[str, Decimal]) -> list[str]:
    held = (key for key, size in totals.items() if size and key.startswith(POSITION_PREFIX))
    return sorted(key.removeprefix(POSITION_PREFIX) for key in held)


def _coins(venue: Venue, totals: Mapping[str, Decimal]) -> list[str]:
    """The most valuable first. Each symbol costs requests, so dust is left out."""
    coins = [asset for asset in sorted(totals) if asset not in venue.capabilities.cash]
    prices = venue.usd_prices(coins)
    worth = {coin: totals[coin] * prices[coin] if coin in prices else DUST for coin in coins}
    return sorted((coin for coin in coins if worth[coin] >= DUST), key=lambda coin: -worth[coin])
