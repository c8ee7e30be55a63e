"""An asset's rough price in dollars, from the tickers of all symbols. Pure functions."""

from collections.abc import Mapping
from decimal import Decimal

from venues.binance.capabilities import EARN_PREFIX
from venues.dollars import dollar_price

_COINS_THAT_LOOK_LIKE_EARN = ("LDO",)


def usd_price(asset: str, tickers: Mapping[str, Decimal]) -> Decimal | None:
    """`tickers` has prices above zero, by the venue's symbol."""
    if price := dollar_price(asset, tickers):
        return price
    if asset.startswith(EARN_PREFIX) and asset not in _COINS_THAT_LOOK_LIKE_EARN:
        return usd_price(asset.removeprefix(EARN_PREFIX), tickers)
    return None
