"""What Alpaca promises."""

from decimal import Decimal

from venues.capabilities import DuplicateRule, Oco, RateLimit, VenueCapabilities
from venues.types import OrderType, TimeInForce

CASH = "USD"
_DAY, _GTC = TimeInForce.DAY, TimeInForce.GTC
_AT_ONCE = (TimeInForce.IOC, TimeInForce.FOK)


def rate_limits(requests_a_minute: int) -> tuple[RateLimit, ...]:
    return (
        RateLimit("requests", requests_a_minute, 60, per_account=True),
        # Our own cap: a burst of orders must leave room to find out what became of them.
        RateLimit("orders", requests_a_minute // 2, 60, per_account=True),
        RateLimit("prices", 200, 60, per_account=True),
    )


ALPACA = VenueCapabilities(
    name="alpaca",
    title="Alpaca",
    # Users see a used id refused, but Alpaca does not say for how long, and warns not to resend.
    duplicate_rule=DuplicateRule.UNDOCUMENTED,
    client_id_length=48,
    requests_expire=False,
    keeps_positions=True,
    locks_funds=False,  # Buying power moves with prices, so it tells nothing of open orders.
    order_types={
        OrderType.MARKET: (_DAY, _GTC, *_AT_ONCE),
        OrderType.LIMIT: (_DAY, _GTC, *_AT_ONCE),
        OrderType.STOP: (_GTC, _DAY),  # Protection should not lapse at the close unasked.
        OrderType.STOP_LIMIT: (_GTC, _DAY),
    },
    post_only=False,
    rate_limits=rate_limits(200),
    cash=(CASH,),
    rounding={CASH: Decimal("0.5")},  # Cash is kept in cents, and a fill's value is not.
    fractions_need=_DAY,
    oco=Oco.CUTS_STOP,
    crosses_zero=False,
    refuses_wash_trades=True,
)
