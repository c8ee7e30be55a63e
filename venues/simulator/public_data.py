"""What every dialect shows of a market, each in its own words."""

from decimal import Decimal

from venues.simulator.exchange import PRICE_LEVELS, Exchange
from venues.simulator.records import FundingRound, Market
from venues.simulator.tape import DAY_MS, Candle

# Stands for every volume, and for a depth that has no limit. Bots skip a market that shows none.
NOMINAL_QUANTITY = Decimal(1000)
FUNDING_INTERVAL_MS = DAY_MS // 3


def shown_depth(market: Market) -> Decimal:
    return market.depth or NOMINAL_QUANTITY


def book_prices(market: Market, levels: int) -> tuple[list[Decimal], list[Decimal]]:
    """The bids and the asks that an order which takes would meet, the best first."""
    steps = [level * market.rules.tick for level in range(min(levels, PRICE_LEVELS))]
    bids = [market.price - step for step in steps if step < market.price]
    return bids, [market.price + step for step in steps]


def last_day(exchange: Exchange, market: Market) -> Candle:
    now_ms, tape = exchange.clock.now_ms(), exchange.tapes[market.rules.symbol]
    return tape.candles(range(now_ms - DAY_MS, now_ms, DAY_MS + 1), market.price)[0]


def published_funding(exchange: Exchange, market: Market) -> list[FundingRound]:
    """Newest first."""
    now_ms = exchange.clock.now_ms()
    return [each for each in reversed(market.funding) if each.published_ms <= now_ms]
