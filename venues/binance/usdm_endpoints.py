"""Binance USD-M's requests, with their weights, and what its errors mean."""

from dataclasses import replace

from venues.binance.common import (
    COMMON_ERRORS,
    weight,
)
from venues.budget import Tier
from venues.endpoint import Endpoint
from venues.refusals import ANY_STATUS, ErrorCategory, ErrorMapping
from venues.types import (
    Result,
)

PUBLIC, PRIVATE, V3 = ("fapiPublic",), ("fapiPrivate",), ("fapiPrivateV3",)
EXCHANGE_INFO = Endpoint(PUBLIC, "GET", "exchangeInfo", weight(1), signed=False)
PRICES = Endpoint(("fapiPublicV2",), "GET", "ticker/price", weight(2), signed=False)
PREMIUM_INDEX = Endpoint(PUBLIC, "GET", "premiumIndex", weight(1), signed=False)
FUNDING_RATES = Endpoint(PUBLIC, "GET", "fundingRate", {"funding": 1}, signed=False, lane="funding")
PLACE = Endpoint(PRIVATE, "POST", "order", {"orders": 1})
CANCEL = Endpoint(PRIVATE, "DELETE", "order", weight(1))
LOOK_UP = Endpoint(PRIVATE, "GET", "order", weight(1), Tier.URGENT)
OPEN_ORDERS = Endpoint(PRIVATE, "GET", "openOrders", weight(1))
ORDERS = Endpoint(PRIVATE, "GET", "allOrders", weight(5))
PLACE_STOP = replace(PLACE, path="algoOrder")
CANCEL_STOP = replace(CANCEL, path="algoOrder")
LOOK_UP_STOP = replace(LOOK_UP, path="algoOrder")
OPEN_STOPS = replace(OPEN_ORDERS, path="openAlgoOrders")
STOPS = replace(ORDERS, path="allAlgoOrders")
TRADES = Endpoint(PRIVATE, "GET", "userTrades", weight(5))
ORDER_TRADES = replace(TRADES, tier=Tier.URGENT)
ACCOUNT = Endpoint(V3, "GET", "account", weight(5))
BALANCE = Endpoint(V3, "GET", "balance", weight(5))
POSITIONS = Endpoint(V3, "GET", "positionRisk", weight(5))
POSITION_MODE = Endpoint(PRIVATE, "GET", "positionSide/dual", weight(30))
SETTINGS = Endpoint(PRIVATE, "GET", "accountConfig", weight(5))
SYMBOL_SETTINGS = Endpoint(PRIVATE, "GET", "symbolConfig", weight(5))
FEE_RATES = Endpoint(PRIVATE, "GET", "commissionRate", weight(20))
INCOME = Endpoint(PRIVATE, "GET", "income", weight(30))
LISTEN_KEY = Endpoint(
    PRIVATE, "POST", "listenKey", weight(1), Tier.URGENT, signed=False, changes_nothing=True
)
KEY_RIGHTS = Endpoint(("sapi",), "GET", "account/apiRestrictions", {}, lane="wallet")

TIME = Endpoint(PUBLIC, "GET", "time", weight(1), Tier.URGENT, signed=False)
ALL_OPEN_ORDERS_WEIGHT = 40

_REFUSALS = {
    *(-1109, -1122, -1136, -2010, *range(-2028, -2017), *range(-4007, -4000)),
    *(-4013, -4014, -4015, -4016, -4023, -4024, -4045, -4060, -4061, -4062, -4087, -4088),
    *(-4118, -4120, -4131, -4140, -4141, -4142, -4164, -4183, -4184, -4192, -4210, -4211),
    *(-4400, -4401, -4402, -5021, -5022),
}
ERRORS = (
    ErrorMapping(Result.DUPLICATE, {-4116}),
    ErrorMapping(Result.REJECTED, {-2021}, category=ErrorCategory.WOULD_TRIGGER),
    ErrorMapping(Result.REJECTED, _REFUSALS),
    ErrorMapping(Result.NOT_EXECUTED, {-5028}, category=ErrorCategory.CLOCK_IS_OFF),
    ErrorMapping(Result.NOT_EXECUTED, {-1008}, ANY_STATUS),
    ErrorMapping(Result.UNKNOWN, statuses={408}, category=ErrorCategory.BACKEND_TIMEOUT),
    ErrorMapping(
        Result.UNKNOWN,
        None,
        {503},
        "unknown error, please check",
        ErrorCategory.BACKEND_TIMEOUT,
    ),
    *COMMON_ERRORS,
)
