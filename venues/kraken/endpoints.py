"""Kraken's endpoints, and what its errors mean. They are text in a 200, with no number."""

from functools import partial

from venues.budget import Tier
from venues.endpoint import Endpoint
from venues.refusals import ANY_STATUS, ErrorCategory, ErrorMapping
from venues.types import Result


def _public(path: str, tier: Tier) -> Endpoint:
    costs, waits = {"public": 1}, tier is not Tier.ROUTINE
    return Endpoint(("public",), "GET", path, costs, tier, signed=False, lane="public", waits=waits)


def _read(path: str, cost: int = 1, tier: Tier = Tier.URGENT) -> Endpoint:
    costs = {"calls": cost}
    return Endpoint(("private",), "POST", path, costs, tier, lane="calls", changes_nothing=True)


# Prices may be read each second, which is all that the limit earns. So the rest goes first.
PRICES = _public("Ticker", Tier.ROUTINE)
ALL_PRICES = _public("Ticker", Tier.URGENT)
PAIRS = _public("AssetPairs", Tier.URGENT)
TIME = _public("Time", Tier.CANCEL)
# Cancels are no calls, so their reserve is left to the balances, which every pass begins with.
# A proof of absence needs the lists too, so they are as urgent as a look-up.
BALANCES = _read("BalanceEx", tier=Tier.CANCEL)
LOOK_UP = _read("QueryOrders")
STREAM_TOKEN = _read("GetWebSocketsToken")
KEY_INFO = _read("GetApiKeyInfo")
MARGIN_POSITIONS = _read("OpenPositions")
OPEN_ORDERS = _read("OpenOrders")
CLOSED_ORDERS = _read("ClosedOrders")
TRADES = _read("TradesHistory", 2)
LEDGER = _read("Ledgers", 2)
FEE_RATES = _read("TradeVolume", tier=Tier.ROUTINE)
LISTS = (OPEN_ORDERS, CLOSED_ORDERS, TRADES, LEDGER)
PLACE = Endpoint(("private",), "POST", "AddOrder", {"orders": 1})
CANCEL = Endpoint(("private",), "POST", "CancelOrder", {}, Tier.CANCEL)
CANCEL_BATCH = Endpoint(("private",), "POST", "CancelOrderBatch", {}, Tier.CANCEL)


def _all(result: Result, *words: str, category: ErrorCategory | None = None) -> list[ErrorMapping]:
    return [ErrorMapping(result, words=each.lower(), category=category) for each in words]


_unknown = partial(_all, Result.UNKNOWN)
_not_executed = partial(_all, Result.NOT_EXECUTED)
_rejected = partial(_all, Result.REJECTED)

UNKNOWN_KEY = "EAPI:Invalid key"
NEVER_GIVEN_ID = "EOrder:Invalid order"
TOO_MANY_ORDERS = "EOrder:Rate limit exceeded"
ERRORS = (
    # Kraken says that the order may have been placed all the same.
    ErrorMapping(
        Result.UNKNOWN, None, ANY_STATUS, "deadline elapsed", ErrorCategory.BACKEND_TIMEOUT
    ),
    *_unknown("EService:Unavailable", "EService:Busy", "EService:Timeout", "Internal error"),
    *_all(Result.DUPLICATE, "cl_ord_id not unique", "client_order_id_in_use"),
    *_not_executed("EGeneral:Temporary lockout", category=ErrorCategory.BANNED),
    *_not_executed(
        TOO_MANY_ORDERS, "EOrder:Domain rate limit", category=ErrorCategory.TOO_MANY_ORDERS
    ),
    *_not_executed(
        *("Rate limit exceeded", "Too many requests", "Throttled"),
        category=ErrorCategory.TOO_MANY_REQUESTS,
    ),
    ErrorMapping(Result.NOT_EXECUTED, statuses={429}, category=ErrorCategory.TOO_MANY_REQUESTS),
    ErrorMapping(Result.NOT_EXECUTED, {None}, {403}, category=ErrorCategory.FIREWALL),
    *_not_executed("Invalid arguments:deadline", category=ErrorCategory.CLOCK_IS_OFF),
    *_not_executed(UNKNOWN_KEY, "EAPI:Invalid signature", "Invalid nonce", "Permission denied"),
    *_unknown("EOrder:Unknown order", category=ErrorCategory.NO_SUCH_ORDER),
    *_rejected("Unknown asset pair", "Invalid asset pair", category=ErrorCategory.NO_SUCH_SYMBOL),
    *_rejected("EOrder:Insufficient", "minimum not met", "EOrder:Tick size check failed"),
    *_rejected("EOrder:Invalid price", "orders limit exceeded", "EService:Market in"),
    *_rejected("EGeneral:Invalid arguments", "ETrade:Invalid request", "EAuth:Account"),
    *_rejected("EAccount:Invalid permissions", "EBM:limit exceeded"),
    # Any other trouble of a service is no refusal of the order.
    ErrorMapping(Result.UNKNOWN, {"EService", "EDatabase"}),
)
SIGNS_OF_NEW_RULES = r"market in \w+ mode|minimum not met|tick size|invalid price|arguments:volume"
