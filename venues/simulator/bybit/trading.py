"""The Bybit dialect: placing and cancelling, and the parts that answer all else."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.bybit.capabilities import BYBIT
from venues.simulator.bybit import wire
from venues.simulator.bybit.account import SETTINGS, AccountData
from venues.simulator.bybit.gateway import Declined, Gateway
from venues.simulator.bybit.lists import Lists, named_orders
from venues.simulator.bybit.markets import MARKETS, MarketData, named
from venues.simulator.bybit.stream import PrivateStream
from venues.simulator.commands import CommandGroup
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.records import Account, Change, Denial, Denied, Market, Order
from venues.simulator.routing import Params, Route, positive
from venues.simulator.streams import Line
from venues.simulator.unified import Unified
from venues.types import OrderType, Side, Status, Terms, TimeInForce, plain

MOST_ORDERS = 500
_CLIENT_ID = re.compile(r"[A-Za-z0-9_-]{0,36}")
_SIDES = {"Buy": Side.BUY, "Sell": Side.SELL}
# On spot, and on a perpetual.
_ERRORS: dict[str, tuple[tuple[int, str], ...]] = {
    Denial.FUNDS: ((170131, "Insufficient balance."), (110007, "ab not enough for new order")),
    Denial.MARKET_CLOSED: (
        (170151, "The trading pair is not open yet"),
        (110134, "Trading on this symbol is suspended. Please try again later"),
    ),
    Denial.NOT_REDUCING: ((110017, "current position is zero, cannot fix reduce-only order qty"),),
    "duplicate": ((170141, "Duplicate clientOrderId"), (110072, "OrderLinkedID is duplicate")),
    "gone": ((170213, "Order does not exist."), (110001, "order not exists or too late to cancel")),
    "tick": ((170134, "Order price decimal too long."), (10001, "Price invalid")),
    "step": ((170137, "Order volume decimal too long"), (10001, "Qty invalid")),
    "small": ((170136, "Order quantity lower than the minimum."), (10001, "Qty invalid")),
    "large": ((170381, "Order quantity too large."), (10001, "Qty invalid")),
    "value": (
        (170140, "Order value exceeded lower limit"),
        (110094, "Order notional value below the lower limit"),
    ),
    "orders": (
        (170810, "Cannot exceed maximum of 500 conditional, TP/SL and active orders."),
        (110020, "Not allowed to have more than 500 active orders."),
    ),
    "stops": (
        (170810, "Cannot exceed maximum of 30 TP/SL orders."),
        (110009, "The number of stop orders exceeds the maximum allowable limit"),
    ),
}


def _declined(why: str, market: Market) -> Declined:
    return Declined(*_ERRORS[why][-1 if market.rules.perpetual else 0])


class Restarts(CommandGroup):
    def __init__(self, simulator: Simulator, lists: Lists) -> None:
        super().__init__(simulator)
        self._lists = lists

    def forget_closed_orders(self, key: str) -> None:
        """As a restart of Bybit's servers does. The history still has them."""
        for category in ("spot", "linear"):
            self._lists.lately_closed.pop((self._account(key).key, category), None)


class Bybit(Gateway):
    capabilities = BYBIT
    clearing = Unified
    markets = MARKETS
    opening_balances = {"USDT": "1000000", "BTC": "10", "ETH": "100"}
    account_settings = SETTINGS

    def routes(self) -> Mapping[str, Route]:
        self._lists, self._stream = Lists(self), PrivateStream(self)
        routes = {
            **MarketData(self.exchange).routes(),
            **AccountData(self).routes(),
            **self._lists.routes(),
            "POST /v5/order/create": ("place", self._place),
            "POST /v5/order/cancel": ("cancel", self._cancel),
        }
        return {path: (kind, self.enveloped(handler)) for path, (kind, handler) in routes.items()}

    def commands(self) -> object:
        return Restarts(self.simulator, self._lists)

    def order_id(self, order: Order) -> str:
        return wire.order_id(order)

    def observe(self, change: Change) -> None:
        self._lists.observe(change)

    def events(self, change: Change) -> list[Any]:
        return self._stream.events(change)

    def connect(self, line: Line) -> bool:
        return line.path.partition("?")[0] == "/v5/private"

    def receive(self, line: Line, message: str) -> None:
        self._stream.receive(line, message)

    def place_by_hand(self, account: Account, terms: Terms, client_id: str) -> Order:
        """The app buys spot at the market by value."""
        market = self.exchange.markets[terms.symbol]
        notes = {"last": plain(market.price)}
        if not market.rules.perpetual:
            notes["filter"] = "tpslOrder"
            if (terms.side, terms.type) == (Side.BUY, OrderType.MARKET):
                notes["value"] = plain(terms.quantity * market.price)
        return self.exchange.place(account, terms, client_id, "hand", notes)

    def _place(self, call: Call, params: Params) -> Any:
        account, market = self.exchange.accounts[call.key], named(self.exchange, params)
        client_id = str(params.get("orderLinkId") or "")
        if not _CLIENT_ID.fullmatch(client_id):
            raise ValueError("orderLinkId")
        if int(params.get("isLeverage", 0)):
            raise Declined(170036, "You haven't enabled Cross Margin Trading yet.")
        is_hedged = bool(int(params.get("positionIdx", 0)))
        if market.rules.perpetual and is_hedged != account.settings["hedge_mode"]:
            raise Declined(10001, "position idx not match position mode")
        terms, notes = _terms(market, params)
        _check_rules(market, terms)
        self._check_room(account, market, terms, client_id)
        terms, notes = _by_direction(market, params, terms, notes)
        try:
            order = self.exchange.place(account, terms, client_id, notes=notes)
        except Denied as error:
            if error.denial is not Denial.WOULD_TAKE:
                raise _declined(error.denial, market) from None
            order = self.exchange.accept(account, terms, client_id, "api", notes)
            self.exchange.close(order, Status.REJECTED)  # The reply does not tell.
        return {"orderId": wire.order_id(order), "orderLinkId": client_id}

    def _check_room(self, account: Account, market: Market, terms: Terms, client_id: str) -> None:
        archive = self.exchange.archives[account.key]
        namesakes = [archive.orders[each] for each in archive.by_client_id.get(client_id, ())]
        if client_id and any(o.is_open or account.settings["keeps_used_ids"] for o in namesakes):
            raise _declined("duplicate", market)
        if self.limits.lifted:
            return
        resting = archive.open_orders(terms.symbol)
        if len(resting) >= MOST_ORDERS:
            raise _declined("orders", market)
        most_stops = 10 if market.rules.perpetual else 30
        if terms.stop_price and sum(map(wire.is_untriggered, resting)) >= most_stops:
            raise _declined("stops", market)

    def _cancel(self, call: Call, params: Params) -> Any:
        market = named(self.exchange, params)
        orders = named_orders(self.view(call), params)
        order = next((each for each in orders if each.terms.symbol == market.rules.symbol), None)
        if not order or call.meets(Kind.DENY_ORDER):
            raise _declined("gone", market)
        if not market.rules.perpetual and params.get("orderFilter", "Order") != wire.filter_of(
            order
        ):
            raise _declined("gone", market)
        if not (order := self.race(call, order)).is_open:
            raise _declined("gone", market)
        if not call.meets(Kind.IGNORE_CANCEL):
            self.exchange.close(order, Status.CANCELED)
        return {"orderId": wire.order_id(order), "orderLinkId": order.client_id}


def _terms(market: Market, params: Params) -> tuple[Terms, dict[str, Any]]:
    rules, side, quantity = market.rules, _SIDES[params["side"]], positive(params["qty"])
    is_limit = {"Limit": True, "Market": False}[params["orderType"]]
    trigger = positive(params["triggerPrice"]) if params.get("triggerPrice") else None
    notes: dict[str, Any] = {"last": plain(market.price)}
    if not rules.perpetual:
        notes["filter"] = params.get("orderFilter", "Order")
        trigger = None if notes["filter"] == "Order" else trigger  # Then it goes at once.
        unit = params.get("marketUnit", "quoteCoin" if side is Side.BUY else "baseCoin")
        if unit == "quoteCoin" and not is_limit:
            notes["value"] = plain(quantity)
            quantity = quantity / (trigger or market.price) // rules.step * rules.step
    in_force = params.get("timeInForce", "GTC")
    terms = Terms(
        rules.symbol, side, OrderType.having(is_limit, bool(trigger)), quantity, stop_price=trigger
    )
    terms = replace(terms, reduce_only=rules.perpetual and params.get("reduceOnly") is True)
    if is_limit:
        post_only = in_force == "PostOnly"
        in_force = TimeInForce.GTC if post_only else TimeInForce(in_force)
        price = positive(params["price"])
        terms = replace(terms, price=price, time_in_force=in_force, post_only=post_only)
    return terms, notes


def _check_rules(market: Market, terms: Terms) -> None:
    rules, quantity = market.rules, terms.quantity
    is_small = quantity * (terms.price or terms.stop_price or market.price) < rules.min_value
    for why, is_broken in (
        ("tick", any(price and price % rules.tick for price in (terms.price, terms.stop_price))),
        ("step", quantity % rules.step),
        ("small", quantity < rules.min_quantity),
        ("large", quantity > (rules.max_quantity if terms.price else rules.max_market_quantity)),
        ("value", is_small and not terms.reduce_only),
    ):
        if is_broken:
            raise _declined(why, market)


def _by_direction(
    market: Market, params: Params, terms: Terms, notes: dict[str, Any]
) -> tuple[Terms, dict[str, Any]]:
    """A trigger waits for whichever way the price must go to reach it. Only a perpetual's order
    names that way, so on spot a stop that the market has passed becomes a take-profit."""
    if not (trigger := terms.stop_price):
        return terms, notes
    gap = trigger - market.price
    if market.rules.perpetual:
        rises = {1: True, 2: False}[int(params["triggerDirection"])]
        prices = f"trigger_price[{plain(trigger)}] {{}} current[{plain(market.price)}]"
        if rises and gap <= 0:
            raise Declined(110092, "expect Rising, but " + prices.format("<="))
        if not rises and gap >= 0:
            raise Declined(110093, "expect Falling, but " + prices.format(">="))
    if gap * terms.side.sign > 0:
        return terms, notes
    limit = {"limit": plain(terms.price)} if terms.price else {"at_market": True}
    price: Decimal = (min if terms.side is Side.BUY else max)(trigger, terms.price or trigger)
    resting = replace(terms, type=OrderType.LIMIT, price=price, stop_price=None)
    return replace(resting, time_in_force=TimeInForce.GTC), notes | limit | {
        "trigger": plain(trigger)
    }
