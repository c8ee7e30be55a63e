"""The Alpaca dialect: the trading API under /v2, the latest trades, and /stream."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import unquote

import orjson

from venues.alpaca.capabilities import ALPACA, CASH
from venues.capabilities import Oco
from venues.simulator.alpaca import activities, pending, shares, stream, wire
from venues.simulator.alpaca.back_office import BackOffice
from venues.simulator.alpaca.shares import refusal
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.records import Change, Denial, Denied, Market, Order
from venues.simulator.routing import Params, Refusal, Route, RoutedDialect
from venues.simulator.streams import Line
from venues.transport import Reply
from venues.types import ZERO, Side, Status, Terms, plain, position_key

_DENIALS = {
    Denial.FUNDS: (40310000, "insufficient buying power"),
    Denial.NOT_REDUCING: (40310000, "insufficient qty available for order"),
    Denial.MARKET_CLOSED: (42210000, "asset is not tradable"),
}
_FILLS_OR_ALL = r"GET /v2/account/activities(?:/(?P<activity_types>\w+))?"


class Alpaca(RoutedDialect):
    capabilities = ALPACA
    clearing = shares.Shares
    markets = shares.MARKETS
    opening_balances = {CASH: "1000000"}
    account_settings = {
        "fee_per_share_sold": "0.0002",
        "pending_fees": "0",
        "pending_seconds": 0,  # How long a cancel or a replace is only accepted.
        "limits_buy_stops": True,  # Turns a buy stop into a stop-limit.
        "can_trade": True,
        "revoked": False,
    }
    key_header = "apca-api-key-id"

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        for archive in self.exchange.archives.values():
            for order in archive.open_orders():
                if order.notes.get("pending"):  # The simulator was stopped in between.
                    pending.finish_later(self.exchange, order)

    def routes(self) -> Mapping[str, Route]:
        one = "/v2/orders/(?P<id>[^/]+)"
        return {
            "GET /v2/clock": ("time", self._time),
            "GET /v2/account": ("holdings", self._account),
            "GET /v2/positions": ("holdings", self._positions),
            "GET /v2/assets(?:/(?P<symbol>[^/]+))?": ("listing", self._assets),
            "GET /v2/stocks/trades/latest": ("prices", self._prices),
            "POST /v2/orders": ("place", self._place),
            "GET /v2/orders": (
                lambda params: (
                    "open_orders" if params.get("status", "open") == "open" else "orders"
                ),
                self._orders,
            ),
            "GET /v2/orders:by_client_order_id": ("look_up", self._look_up),
            f"GET {one}": ("look_up", self._look_up),
            f"DELETE {one}": ("cancel", self._cancel),
            f"PATCH {one}": ("other", self._replace),
            _FILLS_OR_ALL: (
                lambda params: "fills" if params.get("activity_types") == "FILL" else "activities",
                lambda call, params: activities.page(self.view(call), params),
            ),
            "GET /v2beta1/events/activities": ("activities", self._replay),
        }

    def admit(self, call: Call) -> None:
        if not stream.accepts(
            self.exchange, call.given_key, call.headers.get("apca-api-secret-key")
        ):
            raise Refusal(401, {"message": "unauthorized."})
        if self.limits.exceeded(_limit_for(call), call.key, 1):
            raise refusal(42910000, "rate limit exceeded")
        self.limits.add(_limit_for(call), call.key, 1)

    def malformed(self, problem: str) -> Refusal:
        return refusal(40010001, problem)

    def headers(self, call: Call) -> dict[str, str]:
        (limit,) = self.limits.named(_limit_for(call))
        return {
            "x-ratelimit-limit": str(limit.amount),
            **self.limits.headers("x-ratelimit", limit, call.key),
        }

    def trouble(self, kind: Kind, seconds: float) -> Reply:
        """A refusal for too many requests does not say how long to wait."""
        if kind in (Kind.THROTTLE, Kind.BAN):
            return refusal(42910000, "rate limit exceeded").reply
        if kind is Kind.BACKEND_TIMEOUT:
            return refusal(50410000, "request timed out").reply
        return refusal(50010000, "internal server error occurred").reply

    def order_id(self, order: Order) -> str:
        return wire.order_id(order.serial)

    def commands(self) -> object:
        return BackOffice(self.simulator)

    # Markets.

    def _time(self, call: Call, params: Params) -> Any:
        is_open = any(market.matching for market in self.exchange.markets.values())
        return wire.clock(self.clock.now_ms(), is_open)

    def _market(self, symbol: str, code: int) -> Market:
        if symbol not in self.exchange.markets:
            raise refusal(code, f"asset not found for {symbol}")
        return self.exchange.markets[symbol]

    def _assets(self, call: Call, params: Params) -> Any:
        if "symbol" in params:
            return wire.asset(self._market(unquote(params["symbol"]), 40410000))
        assets = map(wire.asset, self.exchange.markets.values())
        return [each for each in assets if params.get("status", each["status"]) == each["status"]]

    def _prices(self, call: Call, params: Params) -> Any:
        markets, now = self.exchange.markets, wire.stamp(self.clock.now_ms())
        return {
            "trades": {
                symbol: {"p": orjson.Fragment(plain(markets[symbol].price)), "s": 100, "t": now}
                for symbol in params["symbols"].split(",")
                if symbol in markets and markets[symbol].listed
            }
        }

    # Orders.

    def _place(self, call: Call, params: Params) -> Any:
        account, archive = self.exchange.accounts[call.key], self.exchange.archives[call.key]
        client_id = params.get("client_order_id") or self._random_id()
        if len(client_id) > 128:
            raise refusal(40010001, "client_order_id must be no more than 128 characters")
        if archive.by_client_id.get(client_id):
            raise refusal(40010001, "client_order_id must be unique")
        if not account.settings["can_trade"]:
            raise refusal(40310000, "account is not authorized to trade")
        place = self._place_oco if params.get("order_class") == "oco" else self._place_simple
        try:
            order = place(call, params, client_id)
        except Denied as denied:
            raise _denial(denied.denial, Side(params["side"])) from None
        # The reply only says that the order was taken, however soon it trades.
        notes = {"waiting": "pending_new", **order.notes}
        taken = replace(order, status=Status.OPEN, executed=ZERO, notes=notes)
        return self._with_legs(replace(taken, updated_ms=order.created_ms))

    def _place_simple(self, call: Call, params: Params, client_id: str) -> Order:
        terms, account = shares.terms_in(params), self.exchange.accounts[call.key]
        market, archive = self._market(terms.symbol, 42210000), self.exchange.archives[call.key]
        if shares.could_meet(terms, archive.open[terms.symbol].values()):
            raise refusal(40310000, "potential wash trade detected. use complex orders")
        if terms.time_in_force in shares.AT_ONCE and not market.matching:
            raise refusal(42210000, "ioc and fok orders are only accepted during market hours")
        if account.settings.get("limits_buy_stops"):
            terms = shares.with_added_limit(terms)
        return self.exchange.place(account, terms, client_id, notes=self._notes(call, terms))

    def _place_oco(self, call: Call, params: Params, client_id: str) -> Order:
        (stop, target), account = shares.legs_in(params), self.exchange.accounts[call.key]
        symbol = self._market(target.symbol, 42210000).rules.symbol
        if account.wallet.totals.get(position_key(symbol), ZERO) * target.side.sign >= 0:
            raise refusal(42210000, "oco orders must be exit orders")
        legs = (stop, self._random_id()), (target, client_id)
        return self.exchange.place_oco(account, Oco.CUTS_STOP, *legs)[1]

    def _random_id(self) -> str:
        return self.simulator.random.randbytes(16).hex()

    def _notes(self, call: Call, terms: Terms) -> dict[str, Any]:
        held = self.exchange.accounts[call.key].wallet.totals.get(position_key(terms.symbol), ZERO)
        queued = {} if self.exchange.markets[terms.symbol].matching else {"waiting": "accepted"}
        return {"short": terms.side is Side.SELL and held <= 0, **queued}

    def _find(self, call: Call, params: Params) -> Order:
        view = self.view(call)
        if "id" in params:
            order = view.order(wire.serial_of(params["id"]))
        else:
            order = next(view.placed_as(params["client_order_id"]), None)
        if not order or order.key != call.key or call.meets(Kind.DENY_ORDER):
            raise refusal(40410000, "order not found")
        return order

    def _look_up(self, call: Call, params: Params) -> Any:
        order = self._find(call, params)
        return self._with_legs(order) if params.get("nested") == "true" else wire.order(order)

    def _with_legs(self, order: Order) -> dict[str, Any]:
        stop = None if order.terms.stop_price else self.exchange.partner(order)
        return {**wire.order(order), "legs": stop and [wire.order(stop)]}

    def _cancel(self, call: Call, params: Params) -> Any:
        order = self.race(call, self._find(call, params))
        if not order.is_open or order.notes.get("pending"):
            raise refusal(42210000, f'order is already in "{wire.status(order)}" state')
        if not call.meets(Kind.IGNORE_CANCEL):
            pending.cancel(self.exchange, order)
        return Reply(204, {}, b"")

    def _replace(self, call: Call, params: Params) -> Any:
        old = self._find(call, params)
        if not old.is_open or old.notes.get("pending") or wire.status(old) == "accepted":
            raise refusal(42210000, f"cannot replace order in {wire.status(old)} status")
        terms = shares.terms_in({**wire.order(old), **params})
        return wire.order(pending.replace(self.exchange, old, terms, params.get("client_order_id")))

    def _orders(self, call: Call, params: Params) -> Any:
        view, status = self.view(call), params.get("status", "open")
        newest_first = params.get("direction", "desc") == "desc"
        low, high = wire.between(params)
        found: Any = view.orders("", "time", low, high, newest_first)
        if status == "open":
            listed = (each for each in view.open_orders() if not wire.is_held(each))
            found = [each for each in listed if low <= each.created_ms <= high]
            found = reversed(found) if newest_first else found
        symbols = params["symbols"].split(",") if params.get("symbols") else self.exchange.markets
        found = (
            o
            for o in found
            if o.terms.symbol in symbols and (status, o.is_open) != ("closed", True)
        )
        return [wire.order(each) for each in islice(found, min(int(params.get("limit", 50)), 500))]

    # The account.

    def _account(self, call: Call, params: Params) -> Any:
        account, wallet = self.exchange.accounts[call.key], self.view(call).wallet
        fees = shares.pending_fees(account)
        return {
            "id": wire.account_id(account.number),
            "account_number": f"PA{account.number:X}",
            "status": "ACTIVE",
            "currency": CASH,
            "cash": plain(wallet.totals.get(CASH, ZERO) - fees),
            "buying_power": plain(wallet.free(CASH) - fees),
            "pending_reg_taf_fees": plain(fees),
            "multiplier": "1",
            "shorting_enabled": True,
            "trading_blocked": not account.settings["can_trade"],
            "account_blocked": False,
            "trade_suspended_by_user": False,
        }

    def _positions(self, call: Call, params: Params) -> Any:
        wallet, markets = self.view(call).wallet, self.exchange.markets
        held = [m for symbol, m in markets.items() if wallet.totals.get(position_key(symbol))]
        return [wire.position(wallet, market) for market in held]

    def _replay(self, call: Call, params: Params) -> Any:
        return activities.replay(self.view(call), self.exchange.archives[call.key].orders, params)

    # The stream.

    def connect(self, line: Line) -> bool:
        line.is_binary = True  # As on a paper account.
        return line.path == "/stream"

    def receive(self, line: Line, message: str) -> None:
        stream.receive(self.simulator, line, message)

    def events(self, change: Change) -> list[Any]:
        return wire.update(change)


def _denial(denial: Denial, side: Side) -> Refusal:
    if denial is Denial.WOULD_TRIGGER:
        way = "less" if side is Side.SELL else "greater"
        return refusal(42210000, f"stop price must be {way} than current price")
    return refusal(*_DENIALS[denial])


def _limit_for(call: Call) -> str:
    return "prices" if call.operation == "prices" else "requests"
