"""What bitFlyer promises."""

from datetime import time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from venues.capabilities import DailyClosure, DuplicateRule, RateLimit, VenueCapabilities
from venues.types import OrderType, TimeInForce

BITFLYER = VenueCapabilities(
    name="bitflyer",
    title="bitFlyer",
    duplicate_rule=DuplicateRule.NO_CLIENT_ID,
    client_id_length=0,
    requests_expire=False,
    keeps_positions=False,
    locks_funds=True,
    order_types={
        OrderType.MARKET: (),
        OrderType.LIMIT: (TimeInForce.GTC, TimeInForce.IOC, TimeInForce.FOK),
    },
    post_only=False,
    rate_limits=(
        RateLimit("requests", 500, 300),
        RateLimit("private", 500, 300, per_account=True),
        RateLimit("orders", 300, 300, per_account=True),
        # It holds only for sizes up to 0.1, but passing it costs an hour: we keep to it for all.
        RateLimit("orders", 100, 60, per_account=True),
    ),
    cash=("JPY", "USD", "EUR"),
    # A fill's value is rounded to the smallest unit of the quote currency.
    rounding={
        "JPY": Decimal(100),
        "USD": Decimal("0.5"),
        "EUR": Decimal("0.5"),
        "BTC": Decimal("0.0000005"),
    },
    forgets_unfilled_orders=True,
    sale_fee_in_base=Decimal("0.0015"),
    streams_steps=True,
    streams_prices=True,
    daily_closure=DailyClosure(
        time(4, tzinfo=ZoneInfo("Asia/Tokyo")), timedelta(minutes=10), overrun=timedelta(minutes=5)
    ),
)
