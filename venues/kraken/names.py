"""Kraken's names. Bitcoin is XXBT in a balance, XBT in a pair and BTC on the stream."""

from collections.abc import Mapping
from decimal import Decimal

from venues.dollars import dollar_price

_SHORT = {"BTC": "XBT", "DOGE": "XDG"}
# A table, since XTZ and ZRX have no prefix.
_OLD_COINS = ("BTC", "DOGE", "ETC", "ETH", "LTC", "MLN", "REP", "XLM", "XMR", "XRP", "ZEC")
_OLD_CASH = ("ARS", "AUD", "CAD", "EUR", "GBP", "JPY", "MXN", "USD")
_IDS = {
    **{coin: "X" + _SHORT.get(coin, coin) for coin in _OLD_COINS},
    **{cash: "Z" + cash for cash in _OLD_CASH},
}
_USUAL = {theirs: ours for table in (_SHORT, _IDS) for ours, theirs in table.items()}
_AUTO_EARN = ".F"  # Orders spend it as the asset itself. Staked balances, such as .S, they do not.


def asset(their_name: str) -> str:
    coin, dot, suffix = their_name.removesuffix(_AUTO_EARN).partition(".")
    return _USUAL.get(coin, coin) + dot + suffix


def pair_names(base: str, quote: str) -> list[str]:
    """The short one, as orders have it, and any that an old pair has in trades and tickers."""
    short = _SHORT.get(base, base) + _SHORT.get(quote, quote)
    if base not in _IDS and base != "USDT":  # AIO/USD is not AIOZUSD: that is AIOZ/USD.
        return [short]
    return [short, _IDS.get(base, base) + _IDS.get(quote, quote)]


def price_in(base: str, quote: str, tickers: Mapping[str, Decimal]) -> Decimal | None:
    return next(filter(None, map(tickers.get, pair_names(base, quote))), None)


def usd_price(asset: str, tickers: Mapping[str, Decimal]) -> Decimal | None:
    """A staked balance, such as DOT.S or DOT28.S, is worth its coin."""
    coin, dot, _ = asset.partition(".")
    if dot:
        return usd_price(coin, tickers) or usd_price(coin.rstrip("0123456789"), tickers)
    pairs = ((asset, "USD"), ("USD", asset), (asset, "BTC"), ("BTC", "USD"))
    prices = {"".join(pair): price for pair in pairs if (price := price_in(*pair, tickers))}
    return dollar_price(asset, prices)
