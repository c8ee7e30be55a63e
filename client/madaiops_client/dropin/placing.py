"""New orders and edits."""

import secrets
import time
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Any

import ccxt

from madaiops_client.dropin import deciding, failures, reading, structures, terms
from madaiops_client.dropin.chains import Chain
from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.dropin.terms import Terms
from madaiops_client.errors import Conflict, MadaiOpsError, OverLimit
from madaiops_client.operations import SEND_WITHIN
from madaiops_client.records import Order
from madaiops_client.steps import Sleep, Steps


def create_order(
    desk: Desk,
    symbol: str,
    type: str,
    side: str,
    amount: Any,
    price: Any = None,
    params: Params = None,
) -> Steps[Structure]:
    order = yield from _place(
        desk, terms.of_new_order(desk, symbol, type, side, amount, price, params)
    )
    return (yield from _answer(desk, order))


def create_orders(
    desk: Desk, orders: list[Structure], params: Params = None
) -> Steps[list[Structure]]:
    """One that fails comes back as rejected, as in ccxt. To raise would hide the others."""
    asked = []
    for order in orders:
        basics = order["symbol"], order["type"], order["side"], order.get("amount")
        own = {**(params or {}), **(order.get("params") or {})}
        asked.append(terms.of_new_order(desk, *basics, order.get("price"), own))
    placed, refused = [], {}
    for place, each in enumerate(asked):
        try:
            placed.append((yield from _place(desk, each)))
        except (MadaiOpsError, ccxt.BaseError) as error:
            refusal = {"status": "rejected", "symbol": each["symbol"], "side": each["side"]}
            refused[place] = desk.exchange.safe_order({**refusal, "info": {"reason": str(error)}})
    chains = iter((yield from deciding.settle(desk, placed, deciding.is_answered)))
    return [refused.get(n) or structures.order(desk, next(chains)) for n in range(len(asked))]


def create_market_order_with_cost(
    desk: Desk, symbol: str, side: str, cost: Any, params: Params = None
) -> Steps[Structure]:
    return create_order(desk, symbol, "market", side, None, None, {**(params or {}), "cost": cost})


def create_market_buy_order_with_cost(
    desk: Desk, symbol: str, cost: Any, params: Params = None
) -> Steps[Structure]:
    return create_market_order_with_cost(desk, symbol, "buy", cost, params)


def create_market_sell_order_with_cost(
    desk: Desk, symbol: str, cost: Any, params: Params = None
) -> Steps[Structure]:
    return create_market_order_with_cost(desk, symbol, "sell", cost, params)


def edit_order(
    desk: Desk,
    id: str,
    symbol: str,
    type: str,
    side: str,
    amount: Any = None,
    price: Any = None,
    params: Params = None,
) -> Steps[Structure]:
    """`amount` is the new total, so a fill that races the edit is not bought twice."""
    params = terms.given(params)
    chain = yield from reading.find(desk, id, symbol, params)
    order, market = chain.last, desk.market(desk.symbol_of(chain.last.symbol))
    if not chain.is_open:
        raise ccxt.OrderNotFound(f"MadaiOps: order {chain.id} is {order.state}, and has ended")
    if side and side.lower() != order.side:
        raise ccxt.InvalidOrder(f"MadaiOps: order {chain.id} is a {order.side}, and stays one")
    if type and not chain.is_take_profit and ("market" if order.price else "limit") in type.lower():
        raise ccxt.NotSupported("MadaiOps cannot change an order's type. Cancel it instead")
    spellings = (
        "triggerPrice",
        "stopPrice",
        "takeProfitPrice" if chain.is_take_profit else "stopLossPrice",
    )
    trigger = terms.level(desk, market, terms.take(params, *spellings))
    limit = terms.level(desk, market, price or None) if order.price else None
    if chain.is_take_profit and trigger:
        is_limit = "market" not in (type or "").lower()
        limit, trigger = terms.target_price(order.side, trigger, limit if is_limit else None), None
    size = None if order.close_position else amount
    asked = {
        "quantity": (size and terms.quantity(desk, market, size), chain.quantity),
        "price": (limit, order.price),
        "stop_price": (trigger, order.stop_price),
    }
    changes = {name: new for name, (new, old) in asked.items() if new and new != old}
    levels = terms.bracket(desk, market, params)
    terms.drop_if_unchanged(params, order)
    terms.refuse_the_rest(desk, market, params)
    for each in filter(None, (changes, levels)):  # MadaiOps takes them one after the other.
        order = yield from _amend(desk, chain, each)
    return (yield from _answer(desk, order))


def _place(desk: Desk, asked: Terms) -> Steps[Order]:
    try:
        return (yield from _decide(desk, asked))
    except ccxt.DuplicateOrderId:
        if not (asked.get("reduce_only") and "quantity" in asked):
            raise
        # The first try may have been cut, as below. MadaiOps compares all the other terms.
        for earlier in (yield from desk.client._orders(key=asked["key"])):
            if earlier.quantity < asked["quantity"]:
                return (yield from _decide(desk, {**asked, "quantity": earlier.quantity}))
        raise
    except OverLimit as refusal:
        # A venue cuts an exit that is too large. To refuse it would leave the position open.
        if refusal.field != "reduce_only" or "quantity" not in asked:
            raise
        if not 0 < (held := (yield from _closable(desk, asked))) < asked["quantity"]:
            raise
        return (yield from _decide(desk, {**asked, "quantity": held}))


def _closable(desk: Desk, asked: Terms) -> Steps[Decimal]:
    market = desk.market(asked["symbol"])
    positions = yield from desk.client._positions()
    held = sum(e.quantity for e in positions if desk.symbol_of(e.symbol) == market["symbol"])
    contracts = (held if asked["side"] == "sell" else -held) / desk.contract_size(market["symbol"])
    try:
        return terms.quantity(desk, market, contracts)
    except ccxt.InvalidOrder:  # It is flat, on the other side, or less than one step.
        return Decimal(0)


def _decide(desk: Desk, asked: Terms) -> Steps[Order]:
    send_by = datetime.now(UTC) + SEND_WITHIN
    attempt = partial(
        desk.client._place, **{**asked, "symbol": desk.name_of(asked["symbol"])}, send_by=send_by
    )
    try:
        return (yield from deciding.record(desk, attempt, asked["key"], send_by))
    except Conflict as conflict:
        raise ccxt.DuplicateOrderId(f"MadaiOps: {conflict}") from None


def _amend(desk: Desk, chain: Chain, changes: Terms) -> Steps[Order]:
    """It names where the order should be, so unlike a new order it is safe for a bot to repeat."""
    key, give_up_at = f"ccxt-{secrets.token_hex(16)}", time.monotonic() + SEND_WITHIN.seconds
    while True:
        try:
            return (yield from desk.client._amend(chain.last, key=key, **changes))
        except Conflict as conflict:
            if conflict.code != "amend_running" or time.monotonic() > give_up_at:
                raise
        yield Sleep(deciding.SLOWEST_LOOK_SECONDS)


def _answer(desk: Desk, order: Order) -> Steps[Structure]:
    (chain,) = yield from deciding.settle(desk, [order], deciding.is_answered)
    if not chain.filled and (failure := failures.of_order(chain.last)):
        raise failure
    return structures.order(desk, chain)


CALLS = (
    create_order,
    create_orders,
    create_market_order_with_cost,
    create_market_buy_order_with_cost,
    create_market_sell_order_with_cost,
    edit_order,
)
