"""Keeping the prices that the ledger is valued at, in the account's currency."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Context, Decimal

from orders.models import Account, Instrument
from orders.rules.postings import Market, Prices
from orders.store import book_queries, price_queries

_DIGITS = Context(prec=12)


def from_symbols(
    account: Account,
    followed: Iterable[Instrument],
    prices: Mapping[str, Decimal],
    rate_of: Prices = lambda quote: None,
) -> dict[str, Decimal]:
    """What these prices of symbols tell, each by the shortest way to the account's currency.
    `rate_of` prices a quote asset that no symbol leads to."""
    markets = [account.market(each) for each in followed if prices.get(each.symbol)]
    rates = {account.currency: Decimal(1)}
    marks = _spread(dict(rates), markets, prices)
    apart = {each.quote for each in markets} - marks.keys()
    rates |= {quote: rate for quote in apart if (rate := rate_of(quote))}
    marks = _spread(marks | rates, markets, prices)
    return {asset: price for asset, price in marks.items() if asset not in rates}


def _spread(
    marks: dict[str, Decimal], markets: list[Market], prices: Mapping[str, Decimal]
) -> dict[str, Decimal]:
    has_grown = True
    while has_grown:
        known = dict(marks)
        for market in markets:
            price = prices[market.symbol]
            if market.quote in known:
                marks.setdefault(market.holding, price * known[market.quote])
            elif market.holding in known:
                marks.setdefault(market.quote, _DIGITS.divide(known[market.holding], price))
        has_grown = len(marks) > len(known)
    return marks


def from_usd(account: Account, usd_prices: Mapping[str, Decimal]) -> dict[str, Decimal]:
    if not (rate := usd_prices.get(account.currency)):
        return {}
    others = {asset: price for asset, price in usd_prices.items() if asset != account.currency}
    return {asset: _DIGITS.divide(price, rate) for asset, price in others.items()}


def record(account: Account, marks: Mapping[str, Decimal], at: datetime) -> None:
    """Of an asset that was never held, each minute's last price is enough."""
    held = book_queries.held_assets(account.pk)
    others = {asset: price for asset, price in marks.items() if asset not in held}
    price_queries.record(account.pk, {a: marks[a] for a in marks.keys() & held}, at)
    minute = at.replace(second=0, microsecond=0)
    price_queries.record(account.pk, others, at, max(minute, account.opened_at or at))
