"""What OKX promises."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from venues.capabilities import DuplicateRule, RateLimit, VenueCapabilities
from venues.types import OrderType, TimeInForce

WINDOW_SECONDS = 2
UNFILLED_KEPT_FOR = timedelta(hours=2)


def _per_account(name: str, amount: int) -> RateLimit:
    return RateLimit(name, amount, WINDOW_SECONDS, per_account=True)


# Each endpoint has a limit of its own. Passes pay for all that the capabilities name, as if that
# were one allowance, so those are only the limits that a pass or a catch-up meets first.
SIDE_LIMITS = (
    _per_account("cancels", 60),  # For each instrument, as with orders.
    _per_account("look-ups", 60),
    _per_account("stop look-ups", 20),
    _per_account("open stops", 20),
    _per_account("order history", 40),
    _per_account("order archive", 20),
    _per_account("fill archive", 10),
    _per_account("positions", 10),
    _per_account("leverage", 20),
    _per_account("settings", 5),
    _per_account("fee rates", 5),
    RateLimit("bills", 5, 1, per_account=True),
    _per_account("bill archive", 5),
    RateLimit("connections", 3, 1),
    RateLimit("time", 10, WINDOW_SECONDS),
    RateLimit("instruments", 20, WINDOW_SECONDS),
    RateLimit("tickers", 20, WINDOW_SECONDS),
    RateLimit("funding rates", 10, WINDOW_SECONDS),
    RateLimit("mark prices", 10, WINDOW_SECONDS),
)

_SPOT = VenueCapabilities(
    name="okx",
    title="OKX",
    duplicate_rule=DuplicateRule.REFUSED_WHILE_OPEN,
    client_id_length=32,
    requests_expire=True,
    stops_expire=False,  # The endpoint for algo orders takes no expTime.
    keeps_positions=False,
    locks_funds=False,  # A stop ties up nothing.
    order_types={
        OrderType.MARKET: (),
        OrderType.LIMIT: (TimeInForce.GTC, TimeInForce.IOC, TimeInForce.FOK),
        OrderType.STOP: (),
        OrderType.STOP_LIMIT: (TimeInForce.GTC,),
    },
    post_only=True,
    rate_limits=(
        _per_account("orders", 60),  # For each instrument, but we keep to it across all.
        _per_account("balances", 10),
        _per_account("open orders", 60),
        _per_account("fills", 60),
        _per_account("stop history", 20),
    ),
    cash=("USDT", "USDC", "USD", "EUR"),
    # A balance has sixteen decimals, and a fill's result may be told with fewer.
    other_rounding=Decimal("0.000002"),
    forgets_unfilled_after=UNFILLED_KEPT_FOR,
    needs_passphrase=True,
)

OKX = replace(
    _SPOT,
    perpetuals=replace(_SPOT, keeps_positions=True, has_perpetuals=True, enforces_reduce_only=True),
)
