"""An asset's rough price in dollars, from the tickers of all symbols. Pure functions."""

from collections.abc import Mapping
from decimal import Decimal

from venues.binance.capabilities import EARN_PREFIX
from venues.dollars import DOLLARS

_COINS_THAT_LOOK_LIKE_EARN = ("LDO",)


def usd_price(asset: str, tickers: Mapping[str, Decimal]) -> Decimal | None:
    """`tickers` has prices above zero, by the venue's symbol."""
    if price := _against_dollars(asset, tickers):
        return price
    in_bitcoin, bitcoin = tickers.get(f"{asset}BTC"), _against_dollars("BTC", tickers)
    if in_bitcoin and bitcoin:
        return in_bitcoin * bitcoin
    if asset.startswith(EARN_PREFIX) and asset not in _COINS_THAT_LOOK_LIKE_EARN:
        return usd_price(asset.removeprefix(EARN_PREFIX), tickers)
    return None


def _against_dollars(asset: str, tickers: Mapping[str, Decimal]) -> Decimal | None:
    if asset in DOLLARS:
        return Decimal(1)
    for dollar in DOLLARS:
        if price := tickers.get(asset + dollar):
            return price
        if price := tickers.get(dollar + asset):  # As in USDTTRY.
            return 1 / price
    return None
