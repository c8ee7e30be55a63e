"""Cancels. Each waits for the order's end, so that what it returns has every fill."""

import ccxt

from madaiops_client.dropin import deciding, reading, structures, terms
from madaiops_client.dropin.chains import Chain
from madaiops_client.dropin.desk import Desk, Params, Structure
from madaiops_client.steps import Steps


def cancel_order(
    desk: Desk, id: str, symbol: str | None = None, params: Params = None
) -> Steps[Structure]:
    chain = yield from reading.find(desk, id, symbol, terms.given(params), may_be_stale=True)
    (order,) = yield from _cancel(desk, [chain])
    if order["status"] == "closed":  # A bot takes a cancel that succeeds to mean no fill.
        raise ccxt.OrderNotFound(f"MadaiOps: order {chain.id} has filled, and was not cancelled")
    return order


def cancel_orders(
    desk: Desk, ids: list[str], symbol: str | None = None, params: Params = None
) -> Steps[list[Structure]]:
    client_ids = terms.take(terms.given(params), "clientOrderIds", "origClientOrderIdList") or []
    chains = []
    for id, client_id in (*((each, None) for each in ids or ()), *((None, e) for e in client_ids)):
        by_name = {"clientOrderId": client_id}
        chains.append((yield from reading.find(desk, id, symbol, by_name, may_be_stale=True)))
    return (yield from _cancel(desk, chains))


def cancel_all_orders(
    desk: Desk, symbol: str | None = None, params: Params = None
) -> Steps[list[Structure]]:
    chains = yield from reading.listed(desk, symbol, None, None, params, open=True)
    if desk.venue == "bybit" and not reading.wants_conditional(params):
        # It lists all kinds together, but on spot cancels only the plain ones.
        chains = [each for each in chains if ":" in each.last.symbol or not each.is_conditional]
    if desk.venue == "bybit" and not symbol:  # There, ccxt cancels on one kind of market.
        kind, _ = desk.exchange.handle_market_type_and_params(
            "cancelAllOrders", None, terms.given(params)
        )
        chains = [each for each in chains if (":" in each.last.symbol) != (kind == "spot")]
    return (yield from _cancel(desk, chains))


def _cancel(desk: Desk, chains: list[Chain]) -> Steps[list[Structure]]:
    orders = []
    for chain in chains:
        orders.append((yield from desk.client._cancel(chain.last)))
    chains = yield from deciding.settle(desk, orders, deciding.has_ended)
    return [structures.order(desk, each) for each in chains]


CALLS = (cancel_order, cancel_orders, cancel_all_orders)
