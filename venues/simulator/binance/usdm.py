"""The Binance USD-M dialect: /fapi, and the user stream on /private/ws."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from venues.binance.capabilities import USDM
from venues.binance.usdm_parsing import STOP_SUFFIX
from venues.simulator.binance import usdm_rules
from venues.simulator.binance import usdm_wire as wire
from venues.simulator.binance.engine import Engine, page_size
from venues.simulator.binance.gateway import Route, digits
from venues.simulator.binance.listen_keys import ListenKeys
from venues.simulator.binance.market_data import MarketData, no_markets_at
from venues.simulator.binance.params import ApiError, Params, missing
from venues.simulator.binance.usdm_commands import UsdmCommands
from venues.simulator.core import Simulator
from venues.simulator.dialect import Call
from venues.simulator.faults import Kind
from venues.simulator.margin import Margin, Position
from venues.simulator.public_data import FUNDING_INTERVAL_MS
from venues.simulator.records import Change, Denial, Market, Order
from venues.simulator.streams import Line
from venues.simulator.tape import DAY_MS
from venues.simulator.views import View
from venues.types import POSITION_PREFIX, ZERO, InstrumentSpec, Status, TimeInForce, position_key

UNFILLED_KEPT_MS = 3 * DAY_MS
_TERMS = "symbol side type positionSide timeInForce quantity price reduceOnly newOrderRespType"


class Usdm(Engine):
    capabilities = USDM
    clearing = Margin
    markets = usdm_rules.MARKETS
    opening_balances = {"USDT": "1000000"}
    account_settings = {
        "fee_rate": "0.0005",
        "leverage": 20,
        "hedge_mode": False,
        "settles_in": "",  # "BNFCR" is Credits Trading Mode.
        "can_trade": True,
        "revoked": False,
    }
    client_id_pattern = r"^[\.A-Z\:/a-z0-9_-]{1,36}$"
    history_window_ms = 7 * DAY_MS
    window_error = (-4165, "Maximum time interval is 7 days.")
    denials = {
        Denial.FUNDS: (-2019, "Margin is insufficient."),
        Denial.WOULD_TAKE: (-5022, "The Post Only order could not be executed as maker."),
        Denial.WOULD_TRIGGER: (-2021, "Order would immediately trigger."),
        Denial.NOT_REDUCING: (-2022, "ReduceOnly Order is rejected."),
        Denial.MARKET_CLOSED: (-4141, "Symbol is closed."),
    }

    def __init__(self, simulator: Simulator) -> None:
        self.listen_keys = ListenKeys(simulator)
        super().__init__(simulator)
        self.margin = Margin(self.exchange)

    def routes(self) -> Mapping[str, Route]:
        one, stop = "symbol orderId origClientOrderId", "algoId clientAlgoId"
        span, new_stop = "symbol startTime endTime limit", "algoType triggerPrice clientAlgoId"

        def listing(params: Params) -> int:
            return 1 if "symbol" in params else 40

        return {
            "GET /fapi/v1/ping": Route(lambda call, params: {}, "other", 1, security="none"),
            "GET /fapi/v1/time": Route(self.server_time, "time", 1, security="none"),
            "GET /fapi/v1/exchangeInfo": Route(self._info, "listing", 1, security="none"),
            "GET /fapi/v2/ticker/price": Route(self.prices, "prices", 2, "symbol", "none"),
            "GET /fapi/v1/premiumIndex": Route(self._premium_index, "prices", 1, "symbol", "none"),
            "GET /fapi/v1/fundingRate": Route(self._rates, "prices", 0, span, "none"),
            **MarketData(self).routes("/fapi/v1", "markPriceKlines"),
            **no_markets_at("/api/v3", "/dapi/v1"),
            "POST /fapi/v1/order": Route(self._place, "place", 0, f"{_TERMS} newClientOrderId"),
            "POST /fapi/v1/algoOrder": Route(self._place, "place", 0, f"{_TERMS} {new_stop}"),
            "DELETE /fapi/v1/order": Route(self._cancel, "cancel", 1, one),
            "DELETE /fapi/v1/algoOrder": Route(self._cancel_stop, "cancel", 1, stop),
            "GET /fapi/v1/order": Route(self.look_up, "look_up", 1, one),
            "GET /fapi/v1/algoOrder": Route(self._look_up_stop, "look_up", 1, stop),
            "GET /fapi/v1/openOrders": Route(self._open, "open_orders", listing, "symbol"),
            "GET /fapi/v1/openAlgoOrders": Route(self._open, "open_orders", listing, "symbol"),
            "GET /fapi/v1/allOrders": Route(self._orders, "orders", 5, f"{span} orderId"),
            "GET /fapi/v1/allAlgoOrders": Route(self._stops, "orders", 5, f"{span} algoId"),
            "GET /fapi/v1/userTrades": Route(self._trades, "fills", 5, f"{span} orderId fromId"),
            "GET /fapi/v3/account": Route(self._account, "holdings", 5),
            "GET /fapi/v3/balance": Route(self._balances, "holdings", 5),
            "GET /fapi/v3/positionRisk": Route(self._positions, "holdings", 5),
            "GET /fapi/v1/positionSide/dual": Route(self._position_mode, "other", 30),
            "GET /fapi/v1/accountConfig": Route(self._settings, "other", 5),
            "GET /fapi/v1/symbolConfig": Route(self._symbol_settings, "other", 5, "symbol"),
            "GET /fapi/v1/commissionRate": Route(self._fee_rates, "other", 20, "symbol"),
            "GET /sapi/v1/account/apiRestrictions": Route(self._key_rights, "other", 0),
            "GET /fapi/v1/income": Route(
                self._income, "activities", 30, "startTime endTime limit incomeType"
            ),
            "POST /fapi/v1/listenKey": Route(
                self.listen_keys.renew, "subscribe", 1, security="key"
            ),
            "PUT /fapi/v1/listenKey": Route(self.listen_keys.renew, "subscribe", 1, security="key"),
        }

    def commands(self) -> object:
        return UsdmCommands(self.simulator, self.listen_keys)

    def order_id(self, order: Order) -> str:
        is_stop = order.terms.stop_price is not None
        return f"algo:{wire.FIRST_ALGO_ID + order.serial}" if is_stop else str(order.number)

    def placed_as(self, order: Order) -> str:
        return order.client_id.removesuffix(STOP_SUFFIX)

    def client_id(self, order: Order) -> str:
        return wire.client_id(order)

    def queried(self, rules: InstrumentSpec, order: Order) -> dict[str, Any]:
        return wire.queried(rules, order)

    def find(self, call: Call, params: Params, market: Market) -> Order | None:
        order = super().find(call, params, market)
        return None if not order or order.awaits_trigger or self._is_forgotten(order) else order

    def _is_forgotten(self, order: Order) -> bool:
        is_old = self.clock.now_ms() - order.created_ms > UNFILLED_KEPT_MS
        return is_old and not (order.is_open or order.executed)

    def _info(self, call: Call, params: Params) -> Any:
        symbols = [usdm_rules.symbol_row(market.rules) for market in self.listed()]
        return {**self.exchange_header(), "symbols": symbols}

    def _premium_index(self, call: Call, params: Params) -> Any:
        """It moves on to the next funding once the last is in the history."""
        market, now_ms = self.market(params.need("symbol")), self.clock.now_ms()
        coming_ms, rate = (now_ms // FUNDING_INTERVAL_MS + 1) * FUNDING_INTERVAL_MS, ZERO
        if market.funding and (last := market.funding[-1]).published_ms > now_ms:
            coming_ms, rate = last.time_ms, last.rate
        return {
            "symbol": market.rules.venue_symbol,
            "markPrice": digits(market.price),
            "lastFundingRate": digits(rate),
            "nextFundingTime": coming_ms,
            "time": now_ms,
        }

    def _rates(self, call: Call, params: Params) -> Any:
        market, now_ms = self.market(params.need("symbol")), self.clock.now_ms()
        start, end = params.integer("startTime") or 0, params.integer("endTime") or now_ms
        return [
            {
                "symbol": market.rules.venue_symbol,
                "fundingTime": each.time_ms,
                "fundingRate": digits(each.rate),
                "markPrice": digits(each.mark_price),
            }
            for each in market.funding
            if each.published_ms <= now_ms and start <= each.time_ms <= end
        ][-page_size(params, 200) :]

    # Trading.

    def _place(self, call: Call, params: Params) -> Any:
        market, is_stop = self.market(params.need("symbol")), call.path.endswith("algoOrder")
        if is_stop:
            params.choice("algoType", ("CONDITIONAL",), -1130, "Invalid algoType.")
        terms = usdm_rules.terms_in(params, market, is_stop)
        is_hedged = self.exchange.accounts[call.key].settings["hedge_mode"]
        if is_hedged or params.get("positionSide", "BOTH") != "BOTH":
            raise ApiError(-4061, "Order's position side does not match user's setting.")
        client_id = self.new_client_id(params, "clientAlgoId" if is_stop else "newClientOrderId")
        detail = params.matching("newOrderRespType", "ACK|RESULT")
        if any(
            o.is_open and o.awaits_trigger == is_stop for o in self.view(call).placed_as(client_id)
        ):
            raise ApiError(-4116, "ClientOrderId is duplicated.")
        all_or_nothing = terms.time_in_force is TimeInForce.FOK and not is_stop
        if all_or_nothing and self.exchange.on_offer(terms) < terms.quantity:
            raise ApiError(-5021, "The FOK order could not be filled immediately.")
        held = self.exchange.accounts[call.key].wallet.totals.get(position_key(terms.symbol), ZERO)
        if terms.reduce_only and not is_stop and 0 < -terms.side.sign * held < terms.quantity:
            terms = replace(terms, quantity=abs(held))
        order = self.place(call, terms, client_id)
        if is_stop:
            return wire.algo(market.rules, order)
        if detail != "RESULT":
            order = replace(order, status=Status.OPEN, executed=ZERO)
        return wire.answered(market.rules, order)

    def _cancel(self, call: Call, params: Params) -> Any:
        market = self.market(params.need("symbol"))
        return wire.answered(market.rules, self.cancel(call, self.find(call, params, market)))

    def _cancel_stop(self, call: Call, params: Params) -> Any:
        stop = self._find_stop(call, params)
        stop = self.cancel(call, stop if stop and stop.awaits_trigger else None)
        ids = {"algoId": wire.FIRST_ALGO_ID + stop.serial, "clientAlgoId": stop.client_id}
        return {**ids, "code": "200", "msg": "success"}

    # Orders and trades.

    def _find_stop(self, call: Call, params: Params) -> Order | None:
        view, algo_id = self.view(call), params.integer("algoId")
        if algo_id is None and not params.get("clientAlgoId"):
            raise missing("algoId")
        if call.meets(Kind.DENY_ORDER):
            return None
        by_id = algo_id is not None and [view.order(algo_id - wire.FIRST_ALGO_ID)]
        found = by_id or view.placed_as(params["clientAlgoId"])
        stops = (each for each in found if each and each.terms.stop_price)
        return next((each for each in stops if not self._is_forgotten(each)), None)

    def _look_up_stop(self, call: Call, params: Params) -> Any:
        if not (stop := self._find_stop(call, params)):
            raise ApiError(-2013, "Order does not exist.")
        return wire.algo(self.rules_of(stop), stop)

    def _open(self, call: Call, params: Params) -> Any:
        wants_stops = "Algo" in call.path
        show = wire.algo if wants_stops else wire.queried
        orders = self.open_orders(call, params)
        return [
            show(self.rules_of(each), each) for each in orders if each.awaits_trigger == wants_stops
        ]

    def _orders(self, call: Call, params: Params) -> Any:
        rules = self.market(params.need("symbol")).rules
        orders = self.page(
            partial(_engine_orders, self.view(call)), rules.symbol, params, "orderId"
        )
        return [wire.queried(rules, order) for order in orders if not self._is_forgotten(order)]

    def _stops(self, call: Call, params: Params) -> Any:
        rules = self.market(params.need("symbol")).rules
        if (first := params.integer("algoId")) is not None:
            params["algoId"] = str(max(first - wire.FIRST_ALGO_ID, 0))
        rows = partial(self.view(call).orders, kind="stops")
        stops = self.page(rows, rules.symbol, params, "algoId")
        return [wire.algo(rules, stop) for stop in stops if not self._is_forgotten(stop)]

    def _trades(self, call: Call, params: Params) -> Any:
        rules = self.market(params.need("symbol")).rules
        return [wire.traded(rules, trade) for trade in self.trades(call, params, rules)]

    # The account.

    def _key_rights(self, call: Call, params: Params) -> Any:
        may_trade = self.exchange.accounts[call.key].settings["can_trade"]
        return {"enableReading": True, "enableFutures": may_trade}

    def _position_mode(self, call: Call, params: Params) -> Any:
        return {"dualSidePosition": self.exchange.accounts[call.key].settings["hedge_mode"]}

    def _settings(self, call: Call, params: Params) -> Any:
        in_credits = bool(self.exchange.accounts[call.key].settings.get("settles_in"))
        rights = {"canTrade": True, "canDeposit": True, "canWithdraw": True}
        mode = {**self._position_mode(call, params), "multiAssetsMargin": in_credits}
        return {"feeTier": 0, **rights, **mode, "updateTime": 0, "tradeGroupId": -1}

    def _symbol_settings(self, call: Call, params: Params) -> Any:
        markets = [self.market(params["symbol"])] if "symbol" in params else self.listed()
        return [
            {
                "symbol": market.rules.venue_symbol,
                "marginType": "CROSSED",
                "isAutoAddMargin": False,
                "leverage": int(self.exchange.accounts[call.key].settings["leverage"]),
                "maxNotionalValue": "100000000",
            }
            for market in markets
        ]

    def _fee_rates(self, call: Call, params: Params) -> Any:
        symbol = self.market(params.need("symbol")).rules.venue_symbol
        rate = str(self.exchange.accounts[call.key].settings["fee_rate"])
        return {"symbol": symbol, "makerCommissionRate": rate, "takerCommissionRate": rate}

    def _account(self, call: Call, params: Params) -> Any:
        account, wallet = self.exchange.accounts[call.key], self.view(call).wallet
        settles_in = account.settings.get("settles_in")
        totals = {settles_in: ZERO, **wallet.totals} if settles_in else wallet.totals
        assets = [
            {
                "asset": asset,
                "walletBalance": digits(total),
                "openOrderInitialMargin": digits(wallet.locked.get(asset)),
                "availableBalance": digits(self.margin.available(account, wallet, asset)),
            }
            for asset, total in totals.items()
            if not asset.startswith(POSITION_PREFIX)
        ]
        positions = [self._position(call, each) for each in self.margin.positions(wallet)]
        return {"assets": assets, "positions": positions}

    def _balances(self, call: Call, params: Params) -> Any:
        alias = f"{self.exchange.accounts[call.key].number:x}"
        return [
            {"accountAlias": alias, "asset": row["asset"], "balance": row["walletBalance"]}
            for row in self._account(call, params)["assets"]
        ]

    def _position(self, call: Call, position: Position) -> dict[str, Any]:
        settings = self.exchange.accounts[call.key].settings
        side = "LONG" if position.size > 0 else "SHORT"
        return {
            "symbol": position.market.rules.venue_symbol,
            "positionSide": side if settings["hedge_mode"] else "BOTH",
            "positionAmt": digits(position.size),
            "notional": digits(position.size * position.market.price),
            "isolatedMargin": "0",
            "initialMargin": digits(position.value / int(settings["leverage"])),
            "maintMargin": digits(position.maintenance),
        }

    def _positions(self, call: Call, params: Params) -> Any:
        wallet = self.view(call).wallet
        return [
            {
                **(row := self._position(call, each)),
                "entryPrice": digits(each.entry_price),
                "markPrice": digits(each.market.price),
                "unRealizedProfit": digits(each.unrealized),
                "liquidationPrice": digits(self.margin.liquidation_price(wallet, each)),
                "marginAsset": each.market.rules.quote,
                "positionInitialMargin": row["initialMargin"],
            }
            for each in self.margin.positions(wallet)
        ]

    def _income(self, call: Call, params: Params) -> Any:
        view, end = self.view(call), params.integer("endTime") or self.clock.now_ms()
        start = params.integer("startTime") or end - 7 * DAY_MS
        entries = [entry for entry in view.entries() if start <= entry.time_ms <= end]
        trades: Iterator[Any] = view.trades("", "time", start, end)
        records = heapq.merge(trades, entries, key=lambda record: record.time_ms)
        rows = (row for record in records for row in wire.incomes(record))
        wanted = (row for row in rows if params.get("incomeType") in (None, row["incomeType"]))
        return list(islice(wanted, page_size(params, 100)))

    # The user stream.

    def connect(self, line: Line) -> bool:
        return self.listen_keys.connect(line)

    def receive(self, line: Line, message: str) -> None:
        self.listen_keys.receive(line, message)

    def events(self, change: Change) -> list[Any]:
        events, order, wallet = [], change.order, change.account.wallet
        if record := change.trade or change.entry:
            now_ms = self.clock.now_ms()
            balances = [
                {"a": asset, "wb": digits(wallet.totals[asset])}
                for asset in record.movements
                if not asset.startswith(POSITION_PREFIX)
            ]
            positions = [
                {"s": each.market.rules.venue_symbol, "pa": digits(each.size), "ps": "BOTH"}
                for each in self.margin.positions(wallet)
            ]
            update = {"m": "ORDER" if order else "ADJUSTMENT", "B": balances, "P": positions}
            events.append({"e": "ACCOUNT_UPDATE", "E": now_ms, "T": now_ms, "a": update})
        if order:
            events += wire.order_events(self.rules_of(order), change.event, order, change.trade)
        return events


def _engine_orders(
    view: View, symbol: str, by: str, low: int | None, high: int | None, newest_first: bool = False
) -> Iterator[Order]:
    """The orders that the engine has seen: a stop only from when it triggered."""
    orders = view.orders(symbol, by, low, high, newest_first)
    triggered = view.orders(symbol, by, low, high, newest_first, kind="triggered")
    return heapq.merge(
        (order for order in orders if not order.terms.stop_price),
        (order for order in triggered if not order.awaits_trigger),
        key=lambda o: o.number if by == "number" else o.triggered_ms or o.created_ms,
        reverse=newest_first,
    )
