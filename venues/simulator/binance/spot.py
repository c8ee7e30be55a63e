"""The Binance Spot dialect: /api/v3, a little of /sapi, and the user stream on /ws-api/v3."""

import itertools
from collections.abc import Mapping
from typing import Any

import orjson

from venues.binance.capabilities import SPOT
from venues.capabilities import Oco
from venues.simulator.binance import spot_rules
from venues.simulator.binance import spot_wire as wire
from venues.simulator.binance.engine import Engine
from venues.simulator.binance.gateway import Route, digits
from venues.simulator.binance.market_data import MarketData, no_markets_at
from venues.simulator.binance.params import ApiError, Params, missing
from venues.simulator.binance.price_range import RangedCash
from venues.simulator.binance.spot_commands import SpotCommands
from venues.simulator.binance.spot_wallet import WalletLists
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.exchange import Leg
from venues.simulator.faults import Kind
from venues.simulator.limits import LIFTED_AMOUNT
from venues.simulator.records import Change, Denial, Denied, Market, Order
from venues.simulator.streams import Line
from venues.simulator.tape import DAY_MS
from venues.types import InstrumentSpec, Status

_NEW_ORDER = (
    "symbol side type timeInForce quantity quoteOrderQty price stopPrice newClientOrderId "
    "newOrderRespType"
)
_NEW_OCO = "symbol side quantity listClientOrderId newOrderRespType " + " ".join(
    place + field for place in ("above", "below") for field in spot_rules.LEG_FIELDS
)
_WRONG_PRICES = (-2010, "The relationship of the prices for the orders is not correct.")
_OTHER_LISTS = (
    "GET /sapi/v1/capital/config/getall",
    "GET /sapi/v1/margin/allPairs",
    "GET /sapi/v1/margin/isolated/allPairs",
)


class Spot(Engine):
    capabilities = SPOT
    clearing = RangedCash
    markets = spot_rules.MARKETS
    opening_balances = {"USDT": "1000000", "BTC": "10", "ETH": "100"}
    account_settings = {
        "fee_rate": "0.001",
        "fee_asset": "",
        "can_trade": True,
        "can_withdraw": False,
        "revoked": False,
    }
    history_window_ms = DAY_MS
    window_error = (-1127, "More than 24 hours between startTime and endTime.")
    client_id_pattern = "^[a-zA-Z0-9-_]{1,36}$"
    denials = {
        Denial.FUNDS: (-2010, "Account has insufficient balance for requested action."),
        Denial.WOULD_TAKE: (-2010, "Order would immediately match and take."),
        Denial.WOULD_TRIGGER: (-2010, "Order would trigger immediately."),
        Denial.MARKET_CLOSED: (-2010, "Market is closed."),
    }
    waived_on_success = ("place", "cancel")

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self._execution_ids = itertools.count(self.clock.now_ms())

    def routes(self) -> Mapping[str, Route]:
        one, span = "symbol orderId origClientOrderId", "startTime endTime limit"
        return {
            "GET /api/v3/ping": Route(lambda call, params: {}, "other", 1, security="none"),
            "GET /api/v3/time": Route(self.server_time, "time", 1, security="none"),
            "GET /api/v3/exchangeInfo": Route(self._info, "listing", 20, "symbol symbols", "none"),
            "GET /api/v3/ticker/price": Route(
                self.prices,
                "prices",
                lambda p: 2 if "symbol" in p else 4,
                "symbol symbols",
                "none",
            ),
            **MarketData(self).routes("/api/v3"),
            "POST /api/v3/order": Route(self._place, "place", 1, _NEW_ORDER),
            "POST /api/v3/orderList/oco": Route(self._place_oco, "place", 1, _NEW_OCO),
            "DELETE /api/v3/order": Route(self._cancel, "cancel", 1, f"{one} newClientOrderId"),
            "DELETE /api/v3/openOrders": Route(self._cancel_all, "cancel", 1, "symbol"),
            "GET /api/v3/order": Route(self.look_up, "look_up", 4, one),
            "GET /api/v3/openOrders": Route(
                self._open_orders, "open_orders", lambda p: 6 if "symbol" in p else 80, "symbol"
            ),
            "GET /api/v3/allOrders": Route(self._orders, "orders", 20, f"symbol orderId {span}"),
            "GET /api/v3/myTrades": Route(
                self._trades,
                "fills",
                lambda p: 5 if "orderId" in p else 20,
                f"symbol orderId fromId {span}",
            ),
            "GET /api/v3/account/commission": Route(self._fee_rates, "other", 20, "symbol"),
            "GET /api/v3/account": Route(self._account, "holdings", 20, "omitZeroBalances"),
            **WalletLists(self).routes(),
            "GET /sapi/v1/account/apiRestrictions": Route(self._key_rights, "other", 0),
            **no_markets_at("/fapi/v1", "/dapi/v1"),
            **dict.fromkeys(_OTHER_LISTS, Route(lambda *_: [], "other", 0)),
        }

    def commands(self) -> object:
        return SpotCommands(self.simulator)

    # Markets.

    def _most_open(self) -> tuple[int, int]:
        """Orders, and stops among them."""
        if self.limits.lifted:
            return LIFTED_AMOUNT, LIFTED_AMOUNT
        return spot_rules.MAX_OPEN_ORDERS, spot_rules.MAX_OPEN_STOPS

    def _info(self, call: Call, params: Params) -> Any:
        most = self._most_open()
        symbols = [spot_rules.symbol_row(market.rules, *most) for market in self.chosen(params)]
        return {**self.exchange_header(), "symbols": symbols}

    # Trading.

    def _place(self, call: Call, params: Params) -> Any:
        market = self.market(params.need("symbol"))
        terms, client_id = self._new_order(call, market, params)
        detail = params.matching("newOrderRespType", "ACK|RESULT|FULL") or (
            "FULL" if params["type"] in ("MARKET", "LIMIT") else "ACK"
        )
        order = self.place(call, terms, client_id)
        return wire.placed(market.rules, order, self.view(call).trades_of(order), detail)

    def _place_oco(self, call: Call, params: Params) -> Any:
        market, account = self.market(params.need("symbol")), self.exchange.accounts[call.key]
        stop, target = (self._new_order(call, market, each) for each in spot_rules.legs_in(params))
        self.count_order(call.key, 2)
        try:
            legs = self.exchange.place_oco(account, Oco.ENDS_STOP, stop, target)
        except Denied as error:
            self.limits.add("orders", call.key, -2)
            is_price = error.denial in (Denial.WOULD_TAKE, Denial.WOULD_TRIGGER)
            raise ApiError(*_WRONG_PRICES if is_price else self.denials[error.denial]) from None
        reports = [wire.placed(market.rules, each, (), "RESULT") for each in legs]
        return wire.order_list(market.rules, reports)

    def _new_order(self, call: Call, market: Market, params: Params) -> Leg:
        terms, client_id = spot_rules.terms_in(params, market), self.new_client_id(params)
        resting = self.exchange.archives[call.key].open[terms.symbol].values()
        most_orders, most_stops = self._most_open()
        if len(resting) >= most_orders:
            raise ApiError(-1013, "Filter failure: MAX_NUM_ORDERS")
        if terms.stop_price and sum(each.awaits_trigger for each in resting) >= most_stops:
            raise ApiError(-1013, "Filter failure: MAX_NUM_ALGO_ORDERS")
        namesakes = self.view(call).placed_as(client_id)
        if any(each.is_open and each.terms.symbol == terms.symbol for each in namesakes):
            raise ApiError(-2010, "Duplicate order sent.")
        return terms, client_id

    def _cancel(self, call: Call, params: Params) -> Any:
        market = self.market(params.need("symbol"))
        cancel_id = self.new_client_id(params)
        order = self.cancel(call, self.find(call, params, market), cancel_id=cancel_id)
        if partner := self.exchange.partner(order):
            legs = sorted((order, partner), key=lambda each: each.serial)
            return wire.order_list(market.rules, [wire.cancelled(market.rules, e) for e in legs])
        pending = {"status": "PENDING_CANCEL"} if order.is_open else {}
        return wire.cancelled(market.rules, order) | pending

    def _cancel_all(self, call: Call, params: Params) -> Any:
        rules = self.market(params.need("symbol")).rules
        if not (orders := self.view(call).open_orders(rules.symbol)):
            raise ApiError(-2011, "Unknown order sent.")
        return [wire.cancelled(rules, self.cancel_by_hand(order)) for order in orders]

    def cancel_by_hand(self, order: Order) -> Order:
        return self.exchange.close(order, Status.CANCELED, cancel_id=self.new_client_id(Params()))

    # The account.

    def client_id(self, order: Order) -> str:
        return wire.client_id(order)

    def queried(self, rules: InstrumentSpec, order: Order) -> dict[str, Any]:
        return wire.queried(rules, order)

    def _open_orders(self, call: Call, params: Params) -> Any:
        return [wire.queried(self.rules_of(each), each) for each in self.open_orders(call, params)]

    def _orders(self, call: Call, params: Params) -> Any:
        rules = self.market(params.need("symbol")).rules
        orders = self.page(self.view(call).orders, rules.symbol, params, "orderId")
        return [wire.queried(rules, order) for order in orders]

    def _trades(self, call: Call, params: Params) -> Any:
        rules = self.market(params.need("symbol")).rules
        return [wire.traded(rules, trade) for trade in self.trades(call, params, rules)]

    def _fee_rates(self, call: Call, params: Params) -> Any:
        rate = str(self.exchange.accounts[call.key].settings["fee_rate"])
        free = dict.fromkeys(("maker", "taker", "buyer", "seller"), "0.00000000")
        return {
            "symbol": self.market(params.need("symbol")).rules.venue_symbol,
            "standardCommission": {**free, "maker": rate, "taker": rate},
            "specialCommission": free,
            "taxCommission": free,
        }

    def _account(self, call: Call, params: Params) -> Any:
        wallet = self.view(call).wallet
        rate = self.exchange.accounts[call.key].settings["fee_rate"]
        omits = params.matching("omitZeroBalances", "true|false") == "true"
        assets = [asset for asset, total in wallet.totals.items() if total or not omits]
        return {
            "commissionRates": {"maker": rate, "taker": rate, "buyer": "0", "seller": "0"},
            "canTrade": True,
            "canWithdraw": True,
            "canDeposit": True,
            "updateTime": self.clock.now_ms(),
            "accountType": "SPOT",
            "balances": [
                {"asset": asset, "free": free, "locked": locked}
                for asset, free, locked in wire.balances(wallet, assets)
            ],
            "permissions": ["SPOT"],
            "uid": self.exchange.accounts[call.key].number,
        }

    def _key_rights(self, call: Call, params: Params) -> Any:
        settings = self.exchange.accounts[call.key].settings
        return {
            "ipRestrict": False,
            "enableReading": True,
            "enableWithdrawals": settings["can_withdraw"],
            "enableSpotAndMarginTrading": settings["can_trade"],
        }

    # The user stream.

    def connect(self, line: Line) -> bool:
        return line.path.partition("?")[0] == "/ws-api/v3"

    def receive(self, line: Line, message: str) -> None:
        request_id = None
        try:
            try:
                request = orjson.loads(message)
                request_id, method = request.get("id"), request["method"]
                params = Params({k: str(v) for k, v in request.get("params", {}).items()})
            except AttributeError, KeyError, ValueError:
                raise missing("method") from None
            if (result := self._stream_request(line, method, params)) is None:
                return
            answer = {"status": 200, "result": result}
        except ApiError as error:
            answer = {"status": error.status, "error": error.payload}
        line.send({"id": request_id, **answer, "rateLimits": self.weight_rows()})

    def _stream_request(self, line: Line, method: str, params: Params) -> Any:
        if method == "ping":
            return {}
        if method != "userDataStream.subscribe.signature":
            raise ApiError(-1020, "This operation is not supported.")
        if fault := self.simulator.meet(params.need("apiKey"), "subscribe"):
            if fault.kind in (Kind.OUTAGE, Kind.CUT_BEFORE, Kind.CUT_AFTER):
                line.close()
            elif fault.kind not in (Kind.HANG, Kind.LOSE_REQUEST, Kind.LOSE_REPLY):
                raise self.error_for(fault.kind, fault.seconds)
            return None
        self.charge(2)
        params.allow(("apiKey", "timestamp", "recvWindow", "signature"))
        account = self.account_of(params["apiKey"])
        signed = "&".join(f"{k}={v}" for k, v in sorted(params.items()) if k != "signature")
        self.verify(account.secret_of(params["apiKey"]), params, signed, self.clock.now_ms())
        if line in self.simulator.streams.lines(account.key):
            raise ApiError(-2035, "User Data Stream subscription already active.")
        self.simulator.streams.subscribe(account.key, line)
        return {"subscriptionId": 0}

    def observe(self, change: Change) -> None:
        """An order's first fill gives back its place in the count of unfilled orders."""
        if change.trade and change.before and not change.before.executed:
            self.limits.add("orders", change.account.key, -5 if change.trade.is_maker else -1)

    def events(self, change: Change) -> list[Any]:
        now_ms, events = self.clock.now_ms(), []
        assets = dict(change.trade.movements) if change.trade else {}
        if order := change.order:
            rules, number = (
                self.rules_of(order),
                next(self._execution_ids),
            )
            events.append(wire.execution_report(rules, change.event, order, change.trade, number))
            assets.update([self.exchange.clearing.lock(order)])
        elif change.entry:
            assets = change.entry.movements
            events += [
                {"e": "balanceUpdate", "E": now_ms, "a": asset, "d": digits(moved), "T": now_ms}
                for asset, moved in assets.items()
            ]
        if rows := wire.balances(change.account.wallet, assets):
            balances = [{"a": asset, "f": free, "l": locked} for asset, free, locked in rows]
            events.append({"e": "outboundAccountPosition", "E": now_ms, "u": now_ms, "B": balances})
        return [{"subscriptionId": 0, "event": event} for event in events]
