"""Bybit's symbols, their rules, prices and funding. Pure functions.

A spot pair and its perpetual have the same name there, and differ in their `category`.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from venues.dollars import DOLLARS
from venues.payload import amount, from_ms, name, number, optional, rows, whole
from venues.types import Funding, InstrumentSpec
from venues.unreadable import each

SPOT, LINEAR = "spot", "linear"
SETTLED_IN = "USDT"  # Contracts in USDC settle their result every eight hours, with no trade.
LONGEST_LAG = timedelta(minutes=5)  # Of the history of funding rates.


def category_of(rules: InstrumentSpec) -> str:
    return LINEAR if rules.perpetual else SPOT


def naming(rules: InstrumentSpec) -> dict[str, str]:
    """A symbol as requests name it."""
    return {"category": category_of(rules), "symbol": rules.venue_symbol}


def contract_name(venue_symbol: Any) -> str:
    """The same whether or not it is followed. Any but a USDT perpetual keeps Bybit's name."""
    base, found, rest = name(venue_symbol).rpartition(SETTLED_IN)
    return f"{base}/{SETTLED_IN}:{SETTLED_IN}" if base and found and not rest else venue_symbol


def spelling(category: str, venue_symbol: Any) -> str:
    """One that `listing` takes, and that cannot be mistaken for the other category's."""
    return contract_name(venue_symbol) if category == LINEAR else f"BYBIT:{name(venue_symbol)}"


def rules_in(category: str, row: Any) -> InstrumentSpec | None:
    """None for what we do not trade, or is delisted."""
    is_perpetual = category == LINEAR
    if row["status"] == "Closed" or (
        is_perpetual and (row["contractType"], row["settleCoin"]) != ("LinearPerpetual", SETTLED_IN)
    ):
        return None
    filters = {**row["priceFilter"], **row["lotSizeFilter"]}

    def rule(*fields: str) -> Decimal:
        return amount(next(filter(None, map(filters.get, fields)), 0))

    base, quote = name(row["baseCoin"]), name(row["quoteCoin"])
    return InstrumentSpec(
        symbol=contract_name(row["symbol"]) if is_perpetual else f"{base}/{quote}",
        venue_symbol=name(row["symbol"]),
        base=base,
        quote=quote,
        trading=row["status"] == "Trading",
        tick=rule("tickSize"),
        min_price=rule("minPrice"),
        max_price=rule("maxPrice"),
        step=rule("qtyStep", "basePrecision"),
        min_quantity=rule("minOrderQty"),
        max_quantity=rule("maxLimitOrderQty", "maxOrderQty"),
        max_market_quantity=rule("maxMktOrderQty", "maxMarketOrderQty"),
        min_value=rule("minNotionalValue", "minOrderAmt"),
        perpetual=is_perpetual,
        max_stops=10 if is_perpetual else 30,
    )


def last_prices(tickers: Any) -> dict[str, Decimal]:
    """By Bybit's symbol."""

    def priced(row: Any) -> tuple[str, Decimal] | None:
        price = optional(amount, row["lastPrice"])
        return (name(row["symbol"]), price) if price else None

    return dict(each(tickers, priced))


def usd_price(asset: str, spot_prices: Mapping[str, Decimal]) -> Decimal | None:
    direct = (spot_prices.get(asset + dollar) for dollar in DOLLARS)
    inverse = (
        1 / spot_prices[dollar + asset] for dollar in DOLLARS if dollar + asset in spot_prices
    )
    return next(filter(None, direct), None) or next(inverse, None)


def latest_funding(ticker: Any, history: Any, now: datetime) -> Funding | None:
    """The running rate stands in for a final one that the history does not have yet."""
    mark_price, due_at = amount(ticker["markPrice"]), from_ms(ticker["nextFundingTime"] or 0)
    if due_at > now:
        due_at -= timedelta(hours=whole(ticker.get("fundingIntervalHour") or 0))
    rates = {from_ms(x["fundingRateTimestamp"]): x["fundingRate"] for x in rows(history)}
    if now - LONGEST_LAG < due_at <= now and (running := optional(number, ticker["fundingRate"])):
        rates.setdefault(due_at, running)
    if not rates:
        return None
    return Funding(number(rates[max(rates)]), max(rates), mark_price, SETTLED_IN)
