"""Binance USD-M's contracts, and which new orders pass their filters."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.simulator.binance import spot_rules
from venues.simulator.binance.gateway import digits
from venues.simulator.binance.params import ApiError, Params, missing
from venues.simulator.records import Market
from venues.types import InstrumentSpec, OrderType, Side, Terms, TimeInForce

PRICE_BAND = (Decimal("0.95"), Decimal("1.05"))
ORDER_TYPES = {"MARKET": OrderType.MARKET, "LIMIT": OrderType.LIMIT}
STOP_TYPES = {"STOP_MARKET": OrderType.STOP, "STOP": OrderType.STOP_LIMIT}
_STEP = Decimal("0.001")
_CONTRACT: dict[str, Any] = {
    "step": _STEP,
    "min_quantity": _STEP,
    "max_value": Decimal(0),
    "perpetual": True,
}
MARKETS = tuple(
    replace(each, rules=replace(each.rules, **_CONTRACT)) for each in spot_rules.MARKETS
)


def symbol_row(rules: InstrumentSpec) -> dict[str, Any]:
    down, up = map(str, PRICE_BAND)
    return {
        "symbol": rules.venue_symbol,
        "pair": rules.venue_symbol,
        "contractType": "PERPETUAL",
        "deliveryDate": 4133404800000,
        "status": "TRADING" if rules.trading else "SETTLING",
        "baseAsset": rules.base,
        "quoteAsset": rules.quote,
        "marginAsset": rules.quote,
        "filters": [
            *spot_rules.size_filters(rules),
            {"filterType": "MIN_NOTIONAL", "notional": digits(rules.min_value)},
            {"filterType": "PERCENT_PRICE", "multiplierUp": up, "multiplierDown": down},
        ],
        "orderTypes": [*ORDER_TYPES, *STOP_TYPES],
        "timeInForce": ["GTC", "IOC", "FOK", "GTX"],
    }


def terms_in(params: Params, market: Market, is_stop: bool) -> Terms:
    side = params.choice("side", ("BUY", "SELL"), -1117, "Invalid side.")
    if not is_stop and params.need("type") in STOP_TYPES:
        message = "Order type not supported for this endpoint. Use the Algo Order API instead."
        raise ApiError(-4120, message)
    kinds = STOP_TYPES if is_stop else ORDER_TYPES
    kind = kinds[params.choice("type", kinds, -1116, "Invalid orderType.")]
    in_force = None
    if kind in (OrderType.LIMIT, OrderType.STOP_LIMIT):
        params.need("price")
        if is_stop:
            params.setdefault("timeInForce", "GTC")
        choices = ("GTC", "IOC", "FOK", "GTX")
        in_force = params.choice("timeInForce", choices, -1115, "Invalid timeInForce.")
    else:
        params.refuse("price", "timeInForce")
    if is_stop:
        params.need("triggerPrice")
    if (quantity := params.decimal("quantity")) is None:
        raise missing("quantity")
    terms = Terms(
        symbol=market.rules.symbol,
        side=Side(side.lower()),
        type=kind,
        quantity=quantity,
        price=params.decimal("price"),
        stop_price=params.decimal("triggerPrice"),
        time_in_force=TimeInForce(in_force.replace("GTX", "GTC")) if in_force else None,
        post_only=in_force == "GTX",
        reduce_only=params.matching("reduceOnly", "true|false") == "true",
    )
    _check_filters(terms, market)
    return terms


def _check_filters(terms: Terms, market: Market) -> None:
    rules, quantity = market.rules, terms.quantity
    for price in (terms.price, terms.stop_price):
        if price is not None and price < rules.min_price:
            raise ApiError(-4013, "Price less than min price.")
        if price and price > rules.max_price:
            raise ApiError(-4002, "Price greater than max price.")
        if price and price % rules.tick:
            raise ApiError(-4014, "Price not increased by tick size.")
    if quantity < rules.min_quantity:
        raise ApiError(-4004, "Quantity less than min quantity.")
    if quantity > (rules.max_quantity if terms.price else rules.max_market_quantity):
        raise ApiError(-4005, "Quantity greater than max quantity.")
    if quantity % rules.step:
        raise ApiError(-4023, "Qty not increased by step size.")
    reference = terms.stop_price or market.price
    if terms.price and terms.side is Side.BUY and terms.price > reference * PRICE_BAND[1]:
        raise ApiError(-4016, "Price is higher than mark price multiplier cap.")
    if terms.price and terms.side is Side.SELL and terms.price < reference * PRICE_BAND[0]:
        raise ApiError(-4024, "Price is lower than mark price multiplier floor.")
    if quantity * (terms.price or reference) < rules.min_value and not terms.reduce_only:
        least = f"no smaller than {rules.min_value}"
        raise ApiError(-4164, f"Order's notional must be {least} (unless you choose reduce only)")
