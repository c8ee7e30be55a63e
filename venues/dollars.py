"""The assets that count as one US dollar, for a rough value."""

from collections.abc import Mapping
from decimal import Decimal

# In the order in which their markets are tried for a price.
DOLLARS = ("USDT", "USDC", "FDUSD", "USD", "USD1", "TUSD", "USDP", "DAI", "BFUSD", "BNFCR")


def dollar_price(asset: str, tickers: Mapping[str, Decimal]) -> Decimal | None:
    """Against a dollar, or else through bitcoin. `tickers` is above zero, by names like BTCUSDT."""
    if price := _against_dollars(asset, tickers):
        return price
    in_bitcoin, bitcoin = tickers.get(f"{asset}BTC"), _against_dollars("BTC", tickers)
    return in_bitcoin * bitcoin if in_bitcoin and bitcoin else None


def _against_dollars(asset: str, tickers: Mapping[str, Decimal]) -> Decimal | None:
    if asset in DOLLARS:
        return Decimal(1)
    for dollar in DOLLARS:
        if price := tickers.get(asset + dollar):
            return price
        if price := tickers.get(dollar + asset):  # As in USDTTRY.
            return 1 / price
    return None
