"""OKX's endpoints, and what its errors mean."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from venues.budget import Tier
from venues.endpoint import Endpoint
from venues.refusals import ANY_STATUS, ErrorCategory, ErrorMapping
from venues.types import Result


def _endpoint(api: str, method: str, path: str, limit: str, tier: Tier = Tier.ROUTINE) -> Endpoint:
    """Each has a limit of its own, so a refusal for the rate stops no other."""
    signed = api == "private"
    return Endpoint((api,), method, path, {limit: 1}, tier, signed, lane=limit, waits=True)


_public = partial(_endpoint, "public", "GET")
_read = partial(_endpoint, "private", "GET")
_write = partial(_endpoint, "private", "POST")


@dataclass(frozen=True, slots=True)
class History:
    """A list whose older rows are at an endpoint with a tighter limit."""

    recent: Endpoint
    archive: Endpoint
    recent_for: timedelta
    id_field: str


TIME = _public("public/time", "time", Tier.URGENT)
INSTRUMENTS = _public("public/instruments", "instruments")
TICKERS = _public("market/tickers", "tickers")
FUNDING_RATE = _public("public/funding-rate", "funding rates")
MARK_PRICE = _public("public/mark-price", "mark prices")
CONNECT = _public("ws", "connections", Tier.CANCEL)

PLACE = _write("trade/order", "orders")
PLACE_STOP = _write("trade/order-algo", "orders")
CANCEL = _write("trade/cancel-order", "cancels")
CANCEL_STOP = _write("trade/cancel-algos", "cancels")

LOOK_UP = _read("trade/order", "look-ups", Tier.URGENT)
LOOK_UP_STOP = _read("trade/order-algo", "stop look-ups", Tier.URGENT)
OPEN_ORDERS = _read("trade/orders-pending", "open orders")
OPEN_STOPS = _read("trade/orders-algo-pending", "open stops")
ENDED_STOPS = _read("trade/orders-algo-history", "stop history")
ENDED_ORDERS = History(
    _read("trade/orders-history", "order history"),
    _read("trade/orders-history-archive", "order archive"),
    timedelta(days=7),
    "ordId",
)
FILLS = History(
    _read("trade/fills", "fills"),
    _read("trade/fills-history", "fill archive"),
    timedelta(days=3),
    "billId",
)
BILLS = History(
    _read("account/bills", "bills", Tier.URGENT),
    _read("account/bills-archive", "bill archive"),
    timedelta(days=7),
    "billId",
)
BALANCES = _read("account/balance", "balances")
POSITIONS = _read("account/positions", "positions")
SETTINGS = _read("account/config", "settings", Tier.URGENT)
LEVERAGE = _read("account/leverage-info", "leverage")
FEE_RATES = _read("account/trade-fee", "fee rates")

_KEY_PROBLEMS = {*range(50100, 50116), *range(50119, 50122), 50030, 50035}
_FOR_A_MOMENT = {*range(50017, 50024), 51030}  # Frozen by a liquidation or by funding.
_REFUSALS = {
    *(50000, 50002, 50006, 50007, 50009, 50012, 50014, 50015, 50016, 50024, 50027, 50028, 50029),
    *(50032, 50033, 50038, 50051, 50052, 50059, 50060, 50122, 51415, 54109),
    *range(51000, 51282),
    *range(54000, 54080),
}

# The first match counts. Any other 5xx, and any code that is not here, is UNKNOWN.
ERRORS = (
    ErrorMapping(
        Result.UNKNOWN, {50004, 51054, 51149}, ANY_STATUS, category=ErrorCategory.BACKEND_TIMEOUT
    ),
    ErrorMapping(Result.UNKNOWN, {50013}, category=ErrorCategory.TOO_MANY_REQUESTS),  # "Busy".
    ErrorMapping(Result.UNKNOWN, {50001, 50026, 51412}),
    ErrorMapping(Result.UNKNOWN, {51063, 51400, 51603}, category=ErrorCategory.NO_SUCH_ORDER),
    ErrorMapping(Result.DUPLICATE, {51011, 51016, 51065, 51068}),
    ErrorMapping(Result.NOT_EXECUTED, {50036, 50102, 60006}, category=ErrorCategory.CLOCK_IS_OFF),
    ErrorMapping(
        Result.NOT_EXECUTED, {50011, 50040, 50061}, category=ErrorCategory.TOO_MANY_REQUESTS
    ),
    ErrorMapping(Result.NOT_EXECUTED, {None}, {429}, category=ErrorCategory.TOO_MANY_REQUESTS),
    ErrorMapping(Result.NOT_EXECUTED, {None}, {403}, category=ErrorCategory.FIREWALL),
    ErrorMapping(Result.NOT_EXECUTED, _KEY_PROBLEMS | _FOR_A_MOMENT),
    ErrorMapping(Result.REJECTED, {51001}, category=ErrorCategory.NO_SUCH_SYMBOL),
    ErrorMapping(Result.REJECTED, {51278, 51280}, category=ErrorCategory.WOULD_TRIGGER),
    ErrorMapping(Result.REJECTED, _REFUSALS),
)
