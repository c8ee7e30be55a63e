"""bitFlyer's requests, and what each costs."""

from venues.budget import Tier
from venues.endpoint import Endpoint


def _public(path: str, tier: Tier = Tier.ROUTINE) -> Endpoint:
    return Endpoint(("public",), "GET", path, {"requests": 1}, tier, signed=False)


def _private(method: str, path: str, tier: Tier = Tier.ROUTINE) -> Endpoint:
    return Endpoint(("private",), method, path, {"requests": 1, "private": 1}, tier)


CLOCK = _public("getmarkets", Tier.URGENT)
MARKETS = {"USD": _public("getmarkets/usa"), "EUR": _public("getmarkets/eu")}
HOME_MARKETS = _public("getmarkets")
TICKER = _public("getticker")
PERMISSIONS = _private("GET", "getpermissions")
ADDRESSES = _private("GET", "getaddresses")
COMMISSION = _private("GET", "gettradingcommission")
BALANCE = _private("GET", "getbalance", Tier.URGENT)
BALANCE_HISTORY = _private("GET", "getbalancehistory")
PLACE = _private("POST", "sendchildorder")
CANCEL = _private("POST", "cancelchildorder")
ORDERS = _private("GET", "getchildorders", Tier.URGENT)
EXECUTIONS = _private("GET", "getexecutions", Tier.URGENT)
