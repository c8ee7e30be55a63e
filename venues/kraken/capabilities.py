"""What Kraken promises."""

from datetime import timedelta
from decimal import Decimal

from venues.capabilities import DuplicateRule, RateLimit, VenueCapabilities
from venues.types import OrderType, TimeInForce

_CASH = ("USD", "EUR", "USDT", "USDC", "GBP", "CAD", "AUD", "CHF")
# Kraken names one a second, and no burst.
PUBLIC_LIMIT = RateLimit("public", 15, 15, decays=True)

KRAKEN = VenueCapabilities(
    name="kraken",
    title="Kraken",
    duplicate_rule=DuplicateRule.REFUSED_WHILE_OPEN,
    client_id_length=18,  # A longer one must be a UUID.
    requests_expire=True,
    keeps_positions=False,
    locks_funds=True,
    order_types={
        OrderType.MARKET: (),
        OrderType.LIMIT: (TimeInForce.GTC, TimeInForce.IOC, TimeInForce.FOK),
        OrderType.STOP: (),
        OrderType.STOP_LIMIT: (TimeInForce.GTC,),
    },
    post_only=True,
    # Of the Intermediate tier. No reply tells an account's tier, or what is left of a limit.
    rate_limits=(
        RateLimit("calls", 20, 40, per_account=True, decays=True),
        RateLimit("orders", 125, 54, per_account=True, decays=True),
    ),
    cash=_CASH,
    # A trade's cost and fee are told to the pair's decimals, and booked to the asset's.
    rounding={**dict.fromkeys(_CASH, Decimal("0.05")), "JPY": Decimal(5)},
    other_rounding=Decimal("0.000005"),
    latest_record=timedelta(minutes=5),  # A ledger entry is the change itself.
    requests_per_look_up=2,
)


def cancel_cost(age_seconds: float) -> int:
    """What cancelling an order of this age adds to the count of orders."""
    steps = ((5, 8), (10, 6), (15, 5), (45, 4), (90, 2), (300, 1))
    return next((cost for seconds, cost in steps if age_seconds < seconds), 0)
