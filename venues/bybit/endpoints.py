"""Bybit's endpoints, and what its errors mean."""

from dataclasses import replace

from venues.budget import Tier
from venues.endpoint import Endpoint
from venues.refusals import ANY_STATUS, ErrorCategory, ErrorMapping
from venues.types import Result


def _public(path: str) -> Endpoint:
    path, costs = f"v5/market/{path}", {"requests": 1}
    return Endpoint(("public",), "GET", path, costs, signed=False, waits=True)


def _private(path: str, limit: str, method: str = "GET") -> Endpoint:
    """`limit` is its own. When that is spent, no other endpoint need wait."""
    costs = {"requests": 1, limit: 1}
    return Endpoint(("private",), method, f"v5/{path}", costs, lane=limit, waits=True)


TIME = replace(_public("time"), tier=Tier.URGENT)
INSTRUMENTS = _public("instruments-info")
TICKERS = _public("tickers")
TICKER_FOR_A_STOP = replace(TICKERS, tier=Tier.URGENT, waits=False)
FUNDING_RATES = _public("funding/history")
PLACE = _private("order/create", "orders", "POST")
CANCEL = _private("order/cancel", "cancels", "POST")
REAL_TIME = _private("order/realtime", "open orders")
HISTORY = _private("order/history", "order history")
LOOK_UP = replace(REAL_TIME, tier=Tier.URGENT)
LOOK_UP_IN_HISTORY = replace(HISTORY, tier=Tier.URGENT)
TRADES = _private("execution/list", "trades")
ORDER_TRADES = replace(TRADES, tier=Tier.URGENT)
TRANSACTIONS = _private("account/transaction-log", "transactions")
WALLET = _private("account/wallet-balance", "balances")
POSITIONS = _private("position/list", "positions")
ACCOUNT = _private("account/info", "settings")
PRICE_LIMITS = _private("account/user-setting-config", "settings")
FEE_RATES = _private("account/fee-rate", "settings")
SPOT_MARGIN = _private("spot-margin-trade/state", "settings")
KEY = _private("user/query-api", "settings")

NO_SUCH_ORDER = (110001, 170143, 170213)
NEVER_HAD_SPOT_MARGIN = {176002, 176007, 176008, 176009}

_TIME_OUTS = {10000, 170007, 170035, 170146, 170147}
_SERVER_FAULTS = {10014, 10016, 170001, 170032, 170234, 3400214}
_KEY_PROBLEMS = {-2015, 10003, 10004, 10005, 10007, 10009, 10010, 33004}
_TOO_LATE_OR_EARLY_TO_CANCEL = {110008, 110010, 110079, 110141, 170139, 170142, 170190, 170191}
_REFUSALS = {
    *(10001, 10008, 10024, 10027, 10029, 30208, 30209, 30228, 3200306, 3200403),
    *(110003, 110004, 110006, 110007, 110009, 110012, 110017, 110020, 110021, 110023, 110039),
    *(110040, 110042, 110044, 110045, 110063, 110066, 110074, 110085, 110086, 110089, 110090),
    *(110094, 110103, 110118, 110120, 110121, 110123, 110124, 110125, 110132, 110134),
    *(170033, 170105, 170115, 170116, 170117, 170124, *range(170130, 170135), 170136, 170137),
    *(170140, 170148, 170151, 170157, 170159, *range(170192, 170205), 170206, 170209, 170210),
    *(170217, 170218, 170224, 170241, 170341, 170346, 170371, 170372, 170381, 170382, 170810),
}
_NO_SYMBOL = ErrorMapping(Result.REJECTED, {10001}, category=ErrorCategory.NO_SUCH_SYMBOL)

# Nearly all come inside an HTTP 200. Any 5xx, and any code that is not here, is UNKNOWN.
ERRORS = (
    ErrorMapping(Result.UNKNOWN, _TIME_OUTS, ANY_STATUS, category=ErrorCategory.BACKEND_TIMEOUT),
    ErrorMapping(Result.UNKNOWN, _SERVER_FAULTS | _TOO_LATE_OR_EARLY_TO_CANCEL),
    # These two concern the address, and so every endpoint.
    ErrorMapping(Result.NOT_EXECUTED, statuses={403, 429}, category=ErrorCategory.BANNED),
    ErrorMapping(Result.NOT_EXECUTED, {170005}, category=ErrorCategory.TOO_MANY_ORDERS),
    ErrorMapping(
        Result.NOT_EXECUTED, {429, 10006, 170222}, category=ErrorCategory.TOO_MANY_REQUESTS
    ),
    ErrorMapping(Result.NOT_EXECUTED, {10002}, category=ErrorCategory.CLOCK_IS_OFF),
    ErrorMapping(
        Result.NOT_EXECUTED, {-1}, words="request expired", category=ErrorCategory.CLOCK_IS_OFF
    ),
    ErrorMapping(Result.NOT_EXECUTED, _KEY_PROBLEMS),
    ErrorMapping(Result.NOT_EXECUTED, statuses={401}),
    ErrorMapping(Result.DUPLICATE, {110072, 170141}),
    ErrorMapping(Result.UNKNOWN, NO_SUCH_ORDER, category=ErrorCategory.NO_SUCH_ORDER),
    ErrorMapping(Result.REJECTED, {110092, 110093}, category=ErrorCategory.WOULD_TRIGGER),
    replace(_NO_SYMBOL, codes={170121}),
    replace(_NO_SYMBOL, words="symbol invalid"),
    replace(_NO_SYMBOL, words="not supported symbol"),
    ErrorMapping(Result.REJECTED, _REFUSALS),
)
