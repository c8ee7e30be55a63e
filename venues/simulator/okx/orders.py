"""Placing and cancelling. A reply only acknowledges, and has a code for each order in it."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial

from venues.simulator.dialect import Call, json_reply
from venues.simulator.faults import Kind
from venues.simulator.okx import wire
from venues.simulator.okx.errors import Error
from venues.simulator.okx.gateway import Gateway, choice
from venues.simulator.okx.markets import MOST_STOPS
from venues.simulator.okx.wire import Row
from venues.simulator.records import Denial, Denied, Market, Order
from venues.simulator.routing import Params, Route, positive
from venues.simulator.views import View
from venues.transport import Reply
from venues.types import ZERO, OrderType, Side, Status, Terms, TimeInForce, position_key

MOST_ORDERS = 500  # Open on one instrument.
_CLIENT_ID = re.compile("[A-Za-z0-9]{0,32}")
_LIMIT_TYPES = {
    "limit": TimeInForce.GTC,
    "post_only": TimeInForce.GTC,
    "ioc": TimeInForce.IOC,
    "fok": TimeInForce.FOK,
}
_STOP_LEVELS = {"conditional": ("slTriggerPx", "slOrdPx"), "trigger": ("triggerPx", "orderPx")}


def named(view: View, params: Params, is_stop: bool) -> Order | None:
    """By the venue's id, or else the newest with the client's."""
    venue_field, client_field = ("algoId", "algoClOrdId") if is_stop else ("ordId", "clOrdId")
    if venue_field in params:
        order = view.order(
            int(params[venue_field]) - (wire.STOP_IDS if is_stop else wire.ORDER_IDS)
        )
        return (
            order if order and (wire.is_stop if is_stop else wire.is_on_the_book)(order) else None
        )
    if client_field not in params:
        raise Error(50015, f"{venue_field} or {client_field}")
    return next(
        (o for o in view.placed_as(params[client_field]) if wire.is_stop(o) == is_stop), None
    )


class Orders:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._exchange = gateway, gateway.exchange

    def routes(self) -> dict[str, Route]:
        def route(operation: str, act: Callable[[Call, Params], Row], limit: str) -> Route:
            return operation, partial(self._each, act, limit, False)

        def batch(operation: str, act: Callable[[Call, Params], Row], limit: str) -> Route:
            return operation, partial(self._each, act, limit, True)

        return {
            "POST trade/order": route("place", self._place, "orders"),
            "POST trade/batch-orders": batch("place", self._place, "orders"),
            "POST trade/order-algo": route("place", self._place_stop, "stops"),
            "POST trade/cancel-order": route("cancel", self._cancel, "cancels"),
            "POST trade/cancel-algos": batch("cancel", self._cancel_stop, "stop cancels"),
        }

    def _each(
        self,
        act: Callable[[Call, Params], Row],
        limit: str,
        is_batch: bool,
        call: Call,
        params: Params,
    ) -> Reply:
        if isinstance(params["body"], list) != is_batch:
            raise Error(50002)
        results = []
        for given in params["body"] if is_batch else [params["body"]]:
            item = {field: value for field, value in given.items() if value not in ("", None)}
            self._gateway.count(limit, f"{call.key} {item['instId']}")
            echoed = {field: item.get(field, "") for field in ("clOrdId", "algoClOrdId", "tag")}
            result = {"ordId": "", **echoed, "ts": str(self._gateway.clock.now_ms())}
            try:
                results.append({**result, **act(call, item), "sCode": "0", "sMsg": ""})
            except Error as error:
                results.append({**result, "sCode": error.code, "sMsg": error.message})
        failed = sum(each["sCode"] != "0" for each in results)
        code, words = ("1", "All operations failed") if failed == len(results) else ("2", "")
        summary = {"code": code, "msg": words} if failed else {"code": "0", "msg": ""}
        return json_reply({**summary, "data": results})

    # Placing.

    def _place(self, call: Call, params: Params) -> Row:
        if call.arrived_ms > int(call.headers.get("exptime", call.arrived_ms)):
            raise Error(50036)
        market, kind = (
            self._market(call, params),
            choice(params, "ordType", "market", *_LIMIT_TYPES),
        )
        price = None if kind == "market" else _price(market, params, "px")
        terms, notes = _terms(market, params, price, None)
        terms = replace(terms, time_in_force=_LIMIT_TYPES.get(kind), post_only=kind == "post_only")
        held = self._gateway.account(call).wallet.totals.get(position_key(terms.symbol), ZERO)
        if terms.reduce_only and 0 < -terms.side.sign * held < terms.quantity:
            terms = replace(terms, quantity=abs(held))
        return {"ordId": wire.order_id(self._enter(call, terms, params, notes))}

    def _place_stop(self, call: Call, params: Params) -> Row:
        """It takes no expTime."""
        market, kind = self._market(call, params), choice(params, "ordType", *_STOP_LEVELS)
        trigger_field, price_field = _STOP_LEVELS[kind]
        price = None if str(params[price_field]) == "-1" else _price(market, params, price_field)
        terms, notes = _terms(market, params, price, _price(market, params, trigger_field))
        return {"algoId": wire.stop_id(self._enter(call, terms, params, {**notes, "kind": kind}))}

    def _market(self, call: Call, params: Params) -> Market:
        """Which the account's mode must allow, in the way that the order asks."""
        market, settings = self._gateway.market(params), self._gateway.account(call).settings
        level = int(settings["account_level"])
        if not market.rules.perpetual:
            if level == 2 and params["tdMode"] in ("cross", "isolated"):
                raise Error(54000)
            choice(params, "tdMode", "cash" if level <= 2 else "cross")
            return market
        if level == 1:
            raise Error(51010)
        choice(params, "tdMode", "cross")
        if settings["hedge_mode"] or params.get("posSide", "net") != "net":
            raise Error(51000, "posSide")
        return market

    def _enter(self, call: Call, terms: Terms, params: Params, notes: Row) -> Order:
        account, is_stop = self._gateway.account(call), terms.stop_price is not None
        field = "algoClOrdId" if is_stop else "clOrdId"
        if not _CLIENT_ID.fullmatch(client_id := params.get(field, "")):
            raise Error(51000, field)
        self._check_room(call, terms, client_id)
        try:
            return self._exchange.place(account, terms, client_id, notes=notes)
        except Denied as denied:
            if denied.denial is not Denial.WOULD_TAKE:
                raise _error(denied.denial, terms) from None
        order = self._exchange.accept(account, terms, client_id, "api")
        return self._exchange.close(order, Status.REJECTED)  # Only after it was acknowledged.

    def _check_room(self, call: Call, terms: Terms, client_id: str) -> None:
        archive, is_stop = self._exchange.archives[call.key], terms.stop_price is not None
        for order in map(archive.orders.__getitem__, archive.by_client_id.get(client_id, ())):
            is_pending = order.is_open and (order.awaits_trigger or not is_stop)
            if client_id and is_pending and wire.is_stop(order) == is_stop:
                raise Error(51065 if is_stop else 51016)
        if not self._gateway.limits.lifted:
            alike = sum(o.awaits_trigger == is_stop for o in archive.open_orders(terms.symbol))
            if alike >= (MOST_STOPS if is_stop else MOST_ORDERS):
                raise Error(51261, MOST_STOPS) if is_stop else Error(51025)

    # Cancelling.

    def _cancel(self, call: Call, params: Params) -> Row:
        order = self._to_cancel(call, params, is_stop=False)
        self._close(call, order)
        return {"ordId": wire.order_id(order)}

    def _cancel_stop(self, call: Call, params: Params) -> Row:
        order = self._to_cancel(call, params, is_stop=True)
        if not order.awaits_trigger:
            raise Error(51416)
        self._close(call, order)
        return {"algoId": wire.stop_id(order)}

    def _to_cancel(self, call: Call, params: Params, is_stop: bool) -> Order:
        symbol = self._gateway.market(params).rules.symbol
        order = named(self._gateway.view(call), params, is_stop)
        if not order or order.terms.symbol != symbol or call.meets(Kind.DENY_ORDER):
            raise Error(51400)
        return self._gateway.race(call, order)

    def _close(self, call: Call, order: Order) -> None:
        if not order.is_open:
            raise Error(51400)
        if not call.meets(Kind.IGNORE_CANCEL):
            self._exchange.close(order, Status.CANCELED)


def _price(market: Market, params: Params, field: str) -> Decimal:
    if (price := positive(params[field])) % market.rules.tick:
        raise Error(51000, field)
    return price


def _terms(
    market: Market, params: Params, price: Decimal | None, trigger: Decimal | None
) -> tuple[Terms, Row]:
    """With notes. A spot purchase at the market is sized in the quote asset, unless it says not."""
    rules, side, notes = market.rules, Side(choice(params, "side", *Side)), {}
    quantity = positive(params["sz"]) * rules.contract_size
    unit = params.get("tgtCcy", "quote_ccy" if side is Side.BUY else "base_ccy")
    if unit == "quote_ccy" and not (rules.perpetual or price):
        quantity = quantity / (trigger or market.price) // rules.step * rules.step
        notes["spend"] = str(params["sz"])
    if quantity < rules.min_quantity:
        raise Error(51020)
    if quantity % rules.step:
        raise Error(51121)
    reduce_only = params.get("reduceOnly") in (True, "true")
    if reduce_only and not rules.perpetual:
        raise Error(51205)
    in_force = TimeInForce.GTC if price else None
    terms = Terms(
        rules.symbol,
        side,
        OrderType.having(bool(price), bool(trigger)),
        quantity,
        price,
        trigger,
        in_force,
    )
    return replace(terms, reduce_only=reduce_only), notes


def _error(denial: Denial, terms: Terms) -> Error:
    if denial is Denial.FUNDS:
        return Error(51008, "balance")
    if denial is Denial.WOULD_TRIGGER:
        return Error(51278 if terms.side is Side.BUY else 51280)
    return Error(51169 if denial is Denial.NOT_REDUCING else 51022)
