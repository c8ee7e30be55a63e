"""What Bybit promises."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from venues.capabilities import DuplicateRule, RateLimit, VenueCapabilities
from venues.types import OrderType, TimeInForce

_TIMES_IN_FORCE = (TimeInForce.GTC, TimeInForce.IOC, TimeInForce.FOK)

_SPOT = VenueCapabilities(
    name="bybit",
    title="Bybit",
    # Ids must be "always unique", but nothing says how long a closed order's is remembered.
    duplicate_rule=DuplicateRule.REFUSED_WHILE_OPEN,
    client_id_length=36,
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
        RateLimit("requests", 600, 5),
        # Ours. Any five seconds touch at most six of these windows, wherever Bybit's begin.
        RateLimit("requests", 100, 1),
        # Each endpoint has its own. Spot allows twice as many orders and cancels.
        RateLimit("orders", 10, 1, per_account=True),
        RateLimit("cancels", 10, 1, per_account=True),
        RateLimit("open orders", 50, 1, per_account=True),
        RateLimit("order history", 50, 1, per_account=True),
        RateLimit("trades", 50, 1, per_account=True),
        RateLimit("balances", 50, 1, per_account=True),
        RateLimit("positions", 50, 1, per_account=True),
        RateLimit("transactions", 25, 1, per_account=True),
    ),
    # Balances have eight decimals, and a price times a quantity can have more.
    other_rounding=Decimal("0.000002"),
    latest_record=timedelta(hours=1),
    requests_per_look_up=3,
)

BYBIT = replace(
    _SPOT,
    perpetuals=replace(
        _SPOT,
        keeps_positions=True,
        locks_funds=False,
        has_perpetuals=True,
        enforces_reduce_only=True,
    ),
)
