"""Binance Spot's symbols, and which new orders pass their filters."""

from decimal import Decimal
from typing import Any

from venues.simulator.binance.gateway import digits
from venues.simulator.binance.params import ApiError, Params, missing
from venues.simulator.records import Market
from venues.types import InstrumentSpec, OrderType, Side, Terms, TimeInForce

MAX_OPEN_ORDERS, MAX_OPEN_STOPS = 200, 5
PRICE_BAND = (Decimal("0.2"), Decimal(5))
# Each type, with the parameters that it needs. It takes none of the others.
TYPES = {
    "LIMIT": (OrderType.LIMIT, ("timeInForce", "price")),
    "LIMIT_MAKER": (OrderType.LIMIT, ("price",)),
    "MARKET": (OrderType.MARKET, ()),
    "STOP_LOSS": (OrderType.STOP, ("stopPrice",)),
    "STOP_LOSS_LIMIT": (OrderType.STOP_LIMIT, ("timeInForce", "price", "stopPrice")),
}
# What follows "above" or "below" in an OCO's parameters, and its name in a single order.
LEG_FIELDS = {
    "Type": "type",
    "Price": "price",
    "StopPrice": "stopPrice",
    "TimeInForce": "timeInForce",
    "ClientOrderId": "newClientOrderId",
}


def _market(base: str, price: int, step: str) -> Market:
    rules = InstrumentSpec(
        symbol=f"{base}/USDT",
        venue_symbol=f"{base}USDT",
        base=base,
        quote="USDT",
        tick=Decimal("0.01"),
        min_price=Decimal("0.01"),
        max_price=Decimal(1_000_000),
        step=Decimal(step),
        min_quantity=Decimal(step),
        max_quantity=Decimal(9000),
        max_market_quantity=Decimal(1000),
        min_value=Decimal(5),
        max_value=Decimal(9_000_000),
    )
    return Market(rules, Decimal(price))


MARKETS = (
    _market("BTC", 50_000, "0.00001"),
    _market("ETH", 3000, "0.0001"),
    _market("BNB", 500, "0.001"),
    _market("SOL", 100, "0.001"),
)


def symbol_row(rules: InstrumentSpec, max_open_orders: int, max_open_stops: int) -> dict[str, Any]:
    down, up = map(str, PRICE_BAND)
    return {
        "symbol": rules.venue_symbol,
        "status": "TRADING" if rules.trading else "BREAK",
        "baseAsset": rules.base,
        "baseAssetPrecision": 8,
        "quoteAsset": rules.quote,
        "quotePrecision": 8,
        "quoteAssetPrecision": 8,
        "baseCommissionPrecision": 8,
        "quoteCommissionPrecision": 8,
        "orderTypes": list(TYPES),
        "icebergAllowed": False,
        "ocoAllowed": True,
        "quoteOrderQtyMarketAllowed": True,
        "allowTrailingStop": False,
        "cancelReplaceAllowed": False,
        "isSpotTradingAllowed": True,
        "isMarginTradingAllowed": False,
        "filters": [
            *size_filters(rules),
            {
                "filterType": "PERCENT_PRICE_BY_SIDE",
                "bidMultiplierUp": up,
                "bidMultiplierDown": down,
                "askMultiplierUp": up,
                "askMultiplierDown": down,
                "avgPriceMins": 0,
            },
            {
                "filterType": "NOTIONAL",
                "minNotional": digits(rules.min_value),
                "applyMinToMarket": True,
                "maxNotional": digits(rules.max_value),
                "applyMaxToMarket": False,
                "avgPriceMins": 0,
            },
            {"filterType": "MAX_NUM_ORDERS", "maxNumOrders": max_open_orders},
            {"filterType": "MAX_NUM_ALGO_ORDERS", "maxNumAlgoOrders": max_open_stops},
        ],
        "permissions": [],
        "permissionSets": [["SPOT"]],
        "defaultSelfTradePreventionMode": "NONE",
        "allowedSelfTradePreventionModes": ["NONE"],
    }


def size_filters(rules: InstrumentSpec) -> list[dict[str, str]]:
    lot = {"minQty": digits(rules.min_quantity), "stepSize": digits(rules.step)}
    return [
        {
            "filterType": "PRICE_FILTER",
            "minPrice": digits(rules.min_price),
            "maxPrice": digits(rules.max_price),
            "tickSize": digits(rules.tick),
        },
        {"filterType": "LOT_SIZE", **lot, "maxQty": digits(rules.max_quantity)},
        {"filterType": "MARKET_LOT_SIZE", **lot, "maxQty": digits(rules.max_market_quantity)},
    ]


def terms_in(params: Params, market: Market) -> Terms:
    side = params.choice("side", ("BUY", "SELL"), -1117, "Invalid side.")
    word = params.choice("type", TYPES, -1116, "Invalid orderType.")
    kind, needed = TYPES[word]
    for name in ("timeInForce", "price", "stopPrice"):
        if name in needed:
            params.need(name)
        else:
            params.refuse(name)
    if "timeInForce" in needed:
        params.choice("timeInForce", ("GTC", "IOC", "FOK"), -1115, "Invalid timeInForce.")
    quantity = params.decimal("quantity")
    if (value := params.decimal("quoteOrderQty")) is not None:
        if quantity is not None or kind is not OrderType.MARKET:
            params.refuse("quoteOrderQty")
        quantity = value / market.price // market.rules.step * market.rules.step
    if quantity is None:
        raise missing("quantity")
    terms = Terms(
        symbol=market.rules.symbol,
        side=Side(side.lower()),
        type=kind,
        quantity=quantity,
        price=params.decimal("price"),
        stop_price=params.decimal("stopPrice"),
        time_in_force=TimeInForce(params["timeInForce"]) if "timeInForce" in needed else None,
        post_only=word == "LIMIT_MAKER",
    )
    if failed := _failed_filter(terms, market):
        raise ApiError(-1013, f"Filter failure: {failed}")
    return terms


def legs_in(params: Params) -> tuple[Params, Params]:
    """An OCO's stop and its target, each in the words of a single order."""
    shared = {name: params.need(name) for name in ("side", "quantity")}
    above, below = (
        Params(shared | {LEG_FIELDS[n]: params[at + n] for n in LEG_FIELDS if at + n in params})
        for at in ("above", "below")
    )
    stop, target = (below, above) if shared["side"] == "SELL" else (above, below)
    if target.need("type") != "LIMIT_MAKER" or not stop.need("type").startswith("STOP_LOSS"):
        raise ApiError(-1158, "Order type not supported in OCO.")
    return stop, target


def _failed_filter(terms: Terms, market: Market) -> str:
    rules, quantity = market.rules, terms.quantity
    for price in (terms.price, terms.stop_price):
        if price is not None and not _fits(price, rules.min_price, rules.max_price, rules.tick):
            return "PRICE_FILTER"
    if terms.price and not PRICE_BAND[0] <= terms.price / market.price <= PRICE_BAND[1]:
        return "PERCENT_PRICE_BY_SIDE"
    if not _fits(quantity, rules.min_quantity, rules.max_quantity, rules.step):
        return "LOT_SIZE"
    if terms.type is OrderType.MARKET and 0 < rules.max_market_quantity < quantity:
        return "MARKET_LOT_SIZE"
    value = quantity * (terms.price or terms.stop_price or market.price)
    if value < rules.min_value or (terms.price and 0 < rules.max_value < value):
        return "NOTIONAL"
    return ""


def _fits(number: Decimal, least: Decimal, most: Decimal, step: Decimal) -> bool:
    return number > 0 and least <= number <= (most or number) and not (step and number % step)
