"""The bitFlyer dialect: Lightning's spot markets under /v1, and /json-rpc."""

import heapq
import hmac
from collections.abc import Iterable, Mapping
from decimal import Decimal
from email.utils import format_datetime
from itertools import chain, islice
from typing import Any

from venues.bitflyer.capabilities import BITFLYER
from venues.payload import from_ms
from venues.simulator.bitflyer import wire
from venues.simulator.bitflyer.maintenance import Maintenance
from venues.simulator.bitflyer.realtime import ORDER_EVENTS, Realtime
from venues.simulator.bitflyer.yen import MARKETS, Yen
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.records import Account, Change, Denial, Denied, Market, Order, Trade
from venues.simulator.routing import Params, Refusal, Route, RoutedDialect, positive
from venues.simulator.streams import Line
from venues.transport import Reply
from venues.types import ZERO, OrderType, Side, Status, Terms, TimeInForce

MOST_ROWS = 500
YEN_PER_DOLLAR = 150
_IDS = ("child_order_acceptance_id", "child_order_id")
_TOO_MANY = (-1, "Over API limit per period, per IP address", 429)


def refusal(code: int, message: str, status: int = 400) -> Refusal:
    return Refusal(status, {"status": code, "error_message": message, "data": None})


class Bitflyer(RoutedDialect):
    capabilities = BITFLYER
    clearing = Yen
    markets = MARKETS
    opening_balances = {"JPY": "150000000", "BTC": "10", "ETH": "100"}
    account_settings = {
        "fee_rate": "0.0015",
        "can_trade": True,
        "can_withdraw": False,
        "can_stream": True,  # The key's permission to receive order events.
        "fails_orders_with": "",  # A reason: orders get an id, and never reach the book.
        "revoked": False,
    }
    key_header = "access-key"

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self.maintenance = Maintenance(simulator)
        self.realtime = Realtime(simulator)
        assert isinstance(self.exchange.clearing, Yen)
        self.exchange.clearing.on_price = self.realtime.publish_price

    def routes(self) -> Mapping[str, Route]:
        return {
            "GET /v1/(get)?markets": ("listing", self._markets),
            "GET /v1/(get)?markets/(usa|eu)": ("listing", lambda call, params: []),
            "GET /v1/(get)?ticker": ("prices", self._ticker),
            "GET /v1/me/getpermissions": ("other", self._permissions),
            "GET /v1/me/getaddresses": ("other", self._addresses),
            "GET /v1/me/gettradingcommission": ("other", self._commission),
            "GET /v1/me/getbalance": ("holdings", self._balance),
            "GET /v1/me/getbalancehistory": ("activities", self._history),
            "POST /v1/me/sendchildorder": ("place", self._place),
            "POST /v1/me/cancelchildorder": ("cancel", self._cancel),
            "GET /v1/me/getchildorders": (_kind_of_list, self._orders),
            "GET /v1/me/getexecutions": ("fills", self._executions),
        }

    def admit(self, call: Call) -> None:
        """The timestamp is signed, but the documents promise no limit to its age."""
        names = ["requests"]
        if call.path.startswith("/v1/me/"):
            account = self.exchange.accounts.get(call.key)
            if not account or account.settings["revoked"]:
                raise refusal(-500, "Key not found", 401)
            target = f"{call.path}?{call.query}" if call.query else call.path
            signed = f"{call.headers.get('access-timestamp', '')}{call.method}{target}".encode()
            secret = account.secret_of(call.given_key)
            expected = hmac.digest(secret.encode(), signed + call.body, "sha256").hex()
            if call.headers.get("access-sign") != expected:
                raise refusal(-500, "Invalid signature", 401)
            if call.method == "POST" and not account.settings["can_trade"]:
                raise refusal(-500, "Permission denied", 401)
            if self.maintenance.is_under_way and call.operation == "place":
                raise refusal(-2, "Market status is closed.")
            if self.maintenance.is_under_way and not self.maintenance.answers:
                raise refusal(-2, "Under maintenance", 200)
            names += ["private", "orders"] if call.operation == "place" else ["private"]
        if any(self.limits.exceeded(name, call.key, 1) for name in names):
            raise refusal(*_TOO_MANY)
        for name in names:
            self.limits.add(name, call.key, 1)

    def malformed(self, problem: str) -> Refusal:
        return refusal(-100, f"Invalid parameter: {problem}")

    def headers(self, call: Call) -> dict[str, str]:
        headers = {"date": format_datetime(from_ms(self.clock.now_ms()), usegmt=True)}
        told = {"x-ratelimit": "private" if call.path.startswith("/v1/me/") else "requests"}
        if call.operation == "place":
            told["x-orderrequest-ratelimit"] = "orders"
        for prefix, name in told.items():
            limit = self.limits.named(name)[0]
            headers |= self.limits.headers(prefix, limit, call.key)
            headers[f"{prefix}-period"] = str(self.limits.seconds_left(limit))
        return headers

    def trouble(self, kind: Kind, seconds: float) -> Reply:
        if kind in (Kind.THROTTLE, Kind.BAN):
            return refusal(*_TOO_MANY).reply
        if kind is Kind.BACKEND_TIMEOUT:
            return refusal(-208, "Order is not accepted. Please try again later.").reply
        return Refusal(500, {"Message": "An error has occurred."}).reply

    def order_id(self, order: Order) -> str:
        return wire.order_id(order)

    def placed_as(self, order: Order) -> str:
        return ""

    def commands(self) -> object:
        return self.maintenance

    def connect(self, line: Line) -> bool:
        return line.path == "/json-rpc" and not self.maintenance.is_under_way

    def receive(self, line: Line, message: str) -> None:
        self.realtime.receive(line, message)

    def events(self, change: Change) -> list[Any]:
        if not change.order:
            return []
        rules = self.exchange.markets[change.order.terms.symbol].rules
        event = wire.order_event(rules, change.order, change)
        return [wire.on_channel(ORDER_EVENTS, [event])] if event else []

    # Markets.

    def _market(self, params: Params) -> Market:
        market = self.exchange.markets.get(str(params["product_code"]).replace("_", "/"))
        if not (market and market.listed):
            raise refusal(-100, "Invalid product")
        return market

    def _markets(self, call: Call, params: Params) -> Any:
        codes = [each.rules.venue_symbol for each in self.exchange.markets.values() if each.listed]
        spot = [{"product_code": code, "market_type": "Spot"} for code in codes]
        return [*spot, {"product_code": "FX_BTC_JPY", "market_type": "FX"}]

    def _ticker(self, call: Call, params: Params) -> Any:
        """BTC_USD has a ticker only, which follows that of BTC_JPY."""
        if params["product_code"] == "BTC_USD":
            market = self.exchange.markets["BTC/JPY"]
            price = round(market.price / YEN_PER_DOLLAR, 2)
        else:
            market = self._market(params)
            price = market.price
        is_running = market.rules.trading and not self.maintenance.is_under_way
        return wire.ticker(params["product_code"], price, is_running, self.clock.now_ms())

    # Orders.

    def _place(self, call: Call, params: Params) -> Any:
        rules = self._market(params).rules
        kind = {"MARKET": OrderType.MARKET, "LIMIT": OrderType.LIMIT}[params["child_order_type"]]
        side, size = {"BUY": Side.BUY, "SELL": Side.SELL}[params["side"]], positive(params["size"])
        terms = Terms(rules.symbol, side, kind, size)
        if kind is OrderType.LIMIT:
            price, lasts = positive(params["price"]), params.get("time_in_force", "GTC")
            if price % rules.tick or lasts not in ("GTC", "IOC", "FOK"):
                raise refusal(-104, "Invalid price or time in force")
            terms = Terms(rules.symbol, side, kind, size, price, time_in_force=TimeInForce(lasts))
        if size < rules.min_quantity or size % rules.step:
            raise refusal(-110, f"The minimum order size is {rules.min_quantity} {rules.base}.")
        try:
            order = self._take(self.exchange.accounts[call.key], terms)
        except Denied as denied:
            if denied.denial is Denial.FUNDS:
                raise refusal(-200, "Insufficient funds") from None
            raise refusal(-2, "Under maintenance") from None
        return {"child_order_acceptance_id": wire.order_id(order)}

    def _take(self, account: Account, terms: Terms) -> Order:
        if not (reason := account.settings.get("fails_orders_with")):
            return self.exchange.place(account, terms, "")
        order = self.exchange.accept(account, terms, "", "api", {"reason": reason})
        return self.exchange.close(order, Status.REJECTED)

    def _named(self, call: Call, params: Params) -> Order | None:
        symbol = self._market(params).rules.symbol
        given = params.get(_IDS[0]) or params[_IDS[1]]
        serial = str(given).rpartition("-")[2]
        order = self.view(call).order(int(serial)) if serial.isdecimal() else None
        if not order or call.meets(Kind.DENY_ORDER):
            return None
        is_it = given in (wire.order_id(order), wire.order_id(order, "JOR"))
        return order if is_it and order.terms.symbol == symbol else None

    def _cancel(self, call: Call, params: Params) -> Any:
        """The answer is the same whether or not there is such an order."""
        order = self._named(call, params)
        if order and not call.meets(Kind.IGNORE_CANCEL):
            order = self.race(call, order)
            if order.is_open:
                self.exchange.close(order, Status.CANCELED)
        return Reply(200, {}, b"")

    def _orders(self, call: Call, params: Params) -> Any:
        view, rules = self.view(call), self._market(params).rules
        state = params.get("child_order_state")
        found: Iterable[Order]
        if _kind_of_list(params) == "look_up":
            found = filter(None, [self._named(call, params)])
        else:
            is_paged = params.keys() & {"before", "after"}
            found = () if is_paged else reversed(view.open_orders(rules.symbol))
            if state != "ACTIVE":
                every = view.orders(rules.symbol, "number", *_between(params), newest_first=True)
                found = chain(found, (order for order in every if not order.is_open))
        # An order that ended without a fill is never listed.
        listed = (o for o in found if (o.is_open or o.executed) and state in (None, wire.state(o)))
        return [wire.order(rules, order, view.trades_of(order)) for order in _page(listed, params)]

    # The account.

    def _executions(self, call: Call, params: Params) -> Any:
        view, (low, high) = self.view(call), _between(params)
        found: Iterable[Trade]
        if params.keys() & _IDS:
            trades = view.trades_of(order) if (order := self._named(call, params)) else []
            found = [trade for trade in reversed(trades) if low <= trade.number <= high]
        else:
            found = view.trades(self._market(params).rules.symbol, "number", low, high, True)
        orders = self.exchange.archives[call.key].orders
        return [wire.execution(trade, orders[trade.order_serial]) for trade in _page(found, params)]

    def _balance(self, call: Call, params: Params) -> Any:
        wallet = self.view(call).wallet
        return [
            {
                "currency_code": currency,
                "amount": wire.figure(total),
                "available": wire.figure(wallet.free(currency)),
            }
            for currency, total in {"JPY": ZERO, **wallet.totals}.items()
        ]

    def _history(self, call: Call, params: Params) -> Any:
        view, (low, high) = self.view(call), _between(params)
        currency = params.get("currency_code", "JPY")
        lists: list[Any] = [view.trades("", "time", None, None, True), reversed(view.entries())]
        records = heapq.merge(*lists, key=lambda record: -record.serial)
        found = (
            each for each in records if low <= each.serial <= high and currency in each.movements
        )
        return [wire.history_row(record, currency) for record in _page(found, params)]

    def _commission(self, call: Call, params: Params) -> Any:
        self._market(params)
        rate = self.exchange.accounts[call.key].settings["fee_rate"]
        return {"commission_rate": wire.figure(Decimal(rate))}

    def _addresses(self, call: Call, params: Params) -> Any:
        address = f"simulated-{self.exchange.accounts[call.key].number:x}"
        return [{"type": "NORMAL", "currency_code": "BTC", "address": address}]

    def _permissions(self, call: Call, params: Params) -> Any:
        settings = self.exchange.accounts[call.key].settings
        methods = ("GET /v1/me/", "POST /v1/me/") if settings["can_trade"] else "GET /v1/me/"
        paths = [route.split()[1] for route in self.routes() if route.startswith(methods)]
        return [*paths, "/v1/me/withdraw"] if settings["can_withdraw"] else paths


def _kind_of_list(params: Params) -> str:
    if params.keys() & _IDS:
        return "look_up"
    return "open_orders" if params.get("child_order_state") == "ACTIVE" else "orders"


def _between(params: Params) -> tuple[int, int]:
    return int(params.get("after", 0)) + 1, int(params.get("before", 2**62)) - 1


def _page(found: Iterable[Any], params: Params) -> Iterable[Any]:
    return islice(found, min(int(params.get("count", 100)), MOST_ROWS))
