"""What Binance's venues promise."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from venues.capabilities import DuplicateRule, Oco, RateLimit, VenueCapabilities
from venues.types import OrderType, TimeInForce

EARN_PREFIX = "LD"  # BTC in a flexible Earn product shows among the balances as LDBTC.
_TIMES_IN_FORCE = (TimeInForce.GTC, TimeInForce.IOC, TimeInForce.FOK)

SPOT = VenueCapabilities(
    name="binance-spot",
    title="Binance Spot",
    duplicate_rule=DuplicateRule.REFUSED_WHILE_OPEN,
    client_id_length=32,  # Of the venue's 36, which leaves room for a cancel's suffix.
    requests_expire=True,
    keeps_positions=False,
    locks_funds=True,
    order_types={
        OrderType.MARKET: (),
        OrderType.LIMIT: _TIMES_IN_FORCE,
        OrderType.STOP: (),
        OrderType.STOP_LIMIT: _TIMES_IN_FORCE,
    },
    post_only=True,
    rate_limits=(
        RateLimit("weight", 6_000, 60),
        RateLimit("orders", 50, 10, per_account=True),
        RateLimit("orders", 160_000, 86_400, per_account=True),
        RateLimit("requests", 300_000, 300),
    ),
    cash=("USDT", "USDC", "FDUSD", "EUR"),
    # Balances have eight decimals, and a price times a quantity can have more.
    other_rounding=Decimal("0.000002"),
    oco=Oco.ENDS_STOP,
    savings_prefix=EARN_PREFIX,
)

USDM = replace(
    SPOT,
    name="binance-usdm",
    title="Binance USD-M",
    keeps_positions=True,
    locks_funds=False,  # Neither a stop nor an order that reduces ties up margin.
    has_perpetuals=True,
    enforces_reduce_only=True,
    oco=None,
    forgets_unfilled_after=timedelta(days=3),
    cash=("USDT", "USDC"),
    savings_prefix="",
    rate_limits=(
        RateLimit("weight", 2_400, 60),
        RateLimit("orders", 300, 10, per_account=True),
        RateLimit("orders", 1_200, 60, per_account=True),
    ),
)
