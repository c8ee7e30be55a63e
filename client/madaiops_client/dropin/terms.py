"""ccxt's arguments for an order, as the terms of `Client.place`.

Each reader takes its parameters out of `params`. What is left is refused: a parameter that was
dropped in silence would make another order than the bot meant.
"""

import secrets
from decimal import Context, Decimal, InvalidOperation
from typing import Any

import ccxt

from madaiops_client.dropin import names
from madaiops_client.dropin.chains import TAKE_PROFIT
from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.records import Order

Terms = dict[str, Any]

_STOP_TYPES = ("stop", "stop_market", "stop_limit", "stop_loss", "stop_loss_limit")
_TARGET_TYPES = ("take_profit", "take_profit_market", "take_profit_limit")
_TYPES = ("market", "limit", "limit_maker", *_STOP_TYPES, *_TARGET_TYPES)
_RISING = ("ascending", "above", "up", "1")
_FALLING = ("descending", "below", "down", "2")
_TRIGGER_SOURCES = ("workingType", "triggerBy", "triggerPriceType", "slTriggerPxType")
# These change nothing about the order: always, or with these values.
_IDLE = ("recvWindow", "newOrderRespType", "trading_agreement")
_IDLE_WITH = {
    "positionSide": ("both",),
    "posSide": ("net",),
    "positionIdx": ("0",),
    "tdMode": ("cash",),
    "type": ("spot", "swap", "future"),
}


def given(params: Params) -> dict[str, Any]:
    """A copy, without what is switched off."""
    return {name: each for name, each in (params or {}).items() if each is not None}


def take(params: dict[str, Any], *spellings: str) -> Any:
    found = [params.pop(name) for name in spellings if name in params]
    return found[0] if found else None


def is_on(value: Any) -> bool:
    return str(value).lower() in ("true", "1")


def of_new_order(
    desk: Desk, symbol: str, type: str, side: str, amount: Any, price: Any, params: Params
) -> Terms:
    market, params, side = desk.market(symbol), given(params), side.lower()
    kind = type.lower().replace("-", "_")
    if kind not in _TYPES:
        raise ccxt.NotSupported(f"MadaiOps has no order of the type {type}")
    if "limit" in kind and not price:
        raise ccxt.ArgumentsRequired(f"A {type} order needs a price")
    client_id = take(params, *names.PARAMS) or secrets.token_hex(16)
    terms: Terms = {
        "symbol": market["symbol"],
        "side": side,
        "key": names.key_of(desk.settings.strategy, client_id),
        "price": None if "market" in kind or kind == "stop_loss" else level(desk, market, price),
        **_lifetime(params, kind),
        **bracket(desk, market, params),
    }
    terms |= _trigger(desk, market, params, kind, terms)
    terms |= _size(desk, market, params, amount)
    if terms["price"]:
        terms["type"] = "stop_limit" if terms.get("stop_price") else "limit"
    else:
        terms["type"] = "stop" if terms.get("stop_price") else "market"
        if terms["time_in_force"] in ("GTC", "IOC"):  # Bots say so of every order.
            terms["time_in_force"] = None
    refuse_the_rest(desk, market, params)
    return terms


def quantity(desk: Desk, market: Structure, amount: Any) -> Decimal:
    """Rounded down, as ccxt does."""
    return _to_precision(desk, market, "amount", amount) * desk.contract_size(market["symbol"])


def level(desk: Desk, market: Structure, price: Any) -> Decimal | None:
    """Rounded to the nearest tick, as ccxt does."""
    if price is None:
        return None
    return _to_precision(desk, market, "price", price)


def _to_precision(desk: Desk, market: Structure, kind: str, number: Any) -> Decimal:
    """ccxt knows no steps of bitFlyer's. There only a float's noise is taken off."""
    if market["precision"].get(kind) is None:
        return Context(prec=12).create_decimal(_positive(number))
    rounded = getattr(desk.exchange, f"{kind}_to_precision")
    return Decimal(rounded(market["symbol"], _positive(number)))


def bracket(desk: Desk, market: Structure, params: dict[str, Any]) -> Terms:
    terms = {}
    for name, term in (("stopLoss", "stop_loss"), ("takeProfit", "take_profit")):
        if asked := take(params, name):
            leg = given(asked) if isinstance(asked, dict) else {"triggerPrice": asked}
            trigger, limit = take(leg, "triggerPrice", "stopPrice"), take(leg, "price")
            _note_source(desk, take(leg, "priceType", "triggerPriceType"))
            take(leg, "type")
            if leg:
                raise ccxt.NotSupported(f"MadaiOps takes no {min(leg)} in {name}")
            if not (trigger or limit):
                raise ccxt.ArgumentsRequired(f"{name} needs a triggerPrice")
            if trigger and limit:
                desk.warn_once(f"MadaiOps works a {name} from its triggerPrice, without its price")
            terms[term] = level(desk, market, trigger or limit)
    return terms


def target_price(side: str, trigger: Decimal, limit: Decimal | None) -> Decimal:
    """Of a limit order that cannot fill before the market has reached the trigger."""
    return (min if side == "buy" else max)(trigger, limit or trigger)


def drop_if_unchanged(params: dict[str, Any], order: Order) -> None:
    """Bots repeat an order's other terms when they edit it."""
    kept = {
        "reduceOnly": order.reduce_only,
        "closePosition": order.close_position,
        "postOnly": order.post_only,
        "timeInForce": "PO" if order.post_only else order.time_in_force,
    }
    take(params, *(name for name, value in kept.items() if params.get(name) == value))


def refuse_the_rest(desk: Desk, market: Structure, params: dict[str, Any]) -> None:
    take(params, *_IDLE)
    if market["contract"] and (mode := take(params, "marginMode", "tdMode")):
        desk.warn_once(f"The margin mode is as set at the venue, though an order asks for {mode}")
    for name, value in params.items():
        if value is not False and str(value).lower() not in _IDLE_WITH.get(name, ()):
            raise ccxt.NotSupported(f"MadaiOps takes no {name}={value!r} with an order")


def _lifetime(params: dict[str, Any], kind: str) -> Terms:
    in_force = str(take(params, "timeInForce") or "").upper()
    is_maker = in_force in ("PO", "GTX", "POSTONLY")
    return {
        "time_in_force": None if is_maker else in_force or None,
        "post_only": is_on(take(params, "postOnly", "post_only"))
        or is_maker
        or kind == "limit_maker",
    }


def _trigger(
    desk: Desk, market: Structure, params: dict[str, Any], kind: str, terms: Terms
) -> Terms:
    plain = take(params, "triggerPrice", "stopPrice")
    loss, profit = take(params, "stopLossPrice"), take(params, "takeProfitPrice")
    reduces, is_buy = take(params, "reduceOnly", "reduce_only"), terms["side"] == "buy"
    _note_source(desk, take(params, *_TRIGGER_SOURCES))
    if len([each for each in (plain, loss, profit) if each]) > 1:
        raise ccxt.NotSupported(
            "An order has one trigger. For a bracket, give stopLoss, takeProfit"
        )
    found: Terms = {"reduce_only": bool(loss or profit) if reduces is None else is_on(reduces)}
    if not (trigger := level(desk, market, plain or loss or profit or None)):
        if kind in _STOP_TYPES + _TARGET_TYPES:
            raise ccxt.ArgumentsRequired(f"A {kind} order needs a triggerPrice")
        return found
    direction = str(params.get("triggerDirection")).lower()
    is_target = bool(profit) or kind in _TARGET_TYPES
    if direction in _RISING or direction in _FALLING:
        del params["triggerDirection"]
        is_target = (direction in _RISING) != is_buy
    if not is_target:
        return found | {"stop_price": trigger}
    return found | {
        "price": target_price(terms["side"], trigger, terms["price"]),
        "tag": TAKE_PROFIT,
    }


def _size(desk: Desk, market: Structure, params: dict[str, Any], amount: Any) -> Terms:
    if is_on(take(params, "closePosition")):
        if not market["contract"]:
            raise ccxt.NotSupported("closePosition is only for contracts. Give an amount")
        return {"reduce_only": True, "close_position": True}
    if cost := take(params, "cost", "quoteOrderQty"):
        return {"quote_quantity": Decimal(_positive(cost))}
    return {"quantity": quantity(desk, market, amount)}


def _note_source(desk: Desk, source: Any) -> None:
    if source and str(source).lower() not in ("last", "lastprice", "contract_price"):
        desk.warn_once(f"MadaiOps's stops trigger on the last price, and not on {source}")


def _positive(number: Any) -> str:
    """As text, which ccxt takes whatever kind of number the bot has."""
    try:
        if 0 < (exact := Decimal(str(number))) < Decimal("1e15"):
            return format(exact, "f")
    except InvalidOperation:
        pass
    raise ccxt.InvalidOrder(f"An amount or a price must be a number above zero, not {number}")
