"""Alpaca's requests, and what each costs."""

from venues.budget import Tier
from venues.endpoint import Endpoint


def _trading(method: str, path: str, tier: Tier = Tier.ROUTINE) -> Endpoint:
    """The key goes in a header, with no timestamp. Its limit is its own, not the address's."""
    return Endpoint(("trader", "private"), method, path, {"requests": 1}, tier, False, "requests")


CLOCK = _trading("GET", "v2/clock", Tier.URGENT)
ACCOUNT = _trading("GET", "v2/account", Tier.URGENT)
POSITIONS = _trading("GET", "v2/positions", Tier.URGENT)
ASSET = _trading("GET", "v2/assets/{symbol}")
ASSETS = _trading("GET", "v2/assets")
PLACE = _trading("POST", "v2/orders")
CANCEL = _trading("DELETE", "v2/orders/{id}")
BY_ID = _trading("GET", "v2/orders/{id}")
BY_CLIENT_ID = _trading("GET", "v2/orders:by_client_order_id", Tier.URGENT)
OPEN_ORDERS = _trading("GET", "v2/orders", Tier.URGENT)
ORDERS = _trading("GET", "v2/orders")
FILLS = _trading("GET", "v2/account/activities/FILL")
ACTIVITIES = _trading("GET", "v2/account/activities")
EVENTS = _trading("GET", "v2beta1/events/activities")
PRICES = Endpoint(
    ("market", "private"),
    "GET",
    "v2/stocks/trades/latest",
    {"prices": 1},
    signed=False,
    lane="prices",
)
