"""The Binance USD-M adapter, for perpetual contracts in one-way mode.

A stop waits in a service of its own, and turns into an ordinary order with a new id when it
triggers. We report both as one order, under the stop's id.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from redis import Redis

from venues import unreadable
from venues.backlog import Backlog
from venues.binance import funding
from venues.binance import usdm_parsing as parse
from venues.binance.capabilities import USDM
from venues.binance.common import (
    COMMON_ERRORS,
    ORDER_CURSOR,
    PAGE_SIZE,
    TRADE_CURSOR,
    Binance,
    rate_limits_in,
    rules_in,
    weight,
)
from venues.binance.listen_key import ListenKeyStream
from venues.binance.usdm_parsing import STOP_PREFIX, STOP_SUFFIX
from venues.budget import Counts, Tier
from venues.capabilities import RateLimit
from venues.interface import Connection, Listing, Stream, Unsupported, VenueError
from venues.paging import by_number, readable
from venues.payload import amount, from_ms, name, optional, rows, to_ms, understanding
from venues.recent import Recent
from venues.refusals import ANY_STATUS, ErrorCategory, ErrorMapping, Refused
from venues.rest import Command, Endpoint
from venues.symbols import meant_by
from venues.transport import Transport
from venues.types import (
    POSITION_PREFIX,
    Activity,
    ExecutionReport,
    FeeRates,
    Fill,
    Funding,
    Holdings,
    InstrumentSpec,
    Leverage,
    OrderRef,
    Outcome,
    Result,
    TimeInForce,
    plain,
)

PUBLIC, PRIVATE, V3 = ("fapiPublic",), ("fapiPrivate",), ("fapiPrivateV3",)
EXCHANGE_INFO = Endpoint(PUBLIC, "GET", "exchangeInfo", weight(1), signed=False)
PRICES = Endpoint(("fapiPublicV2",), "GET", "ticker/price", weight(2), signed=False)
PREMIUM_INDEX = Endpoint(PUBLIC, "GET", "premiumIndex", weight(1), signed=False)
FUNDING_RATES = Endpoint(PUBLIC, "GET", "fundingRate", {"funding": 1}, signed=False, lane="funding")
PLACE = Endpoint(PRIVATE, "POST", "order", {"orders": 1})
CANCEL = Endpoint(PRIVATE, "DELETE", "order", weight(1))
LOOK_UP = Endpoint(PRIVATE, "GET", "order", weight(1), Tier.URGENT)
OPEN_ORDERS = Endpoint(PRIVATE, "GET", "openOrders", weight(1))
ORDERS = Endpoint(PRIVATE, "GET", "allOrders", weight(5))
PLACE_STOP = replace(PLACE, path="algoOrder")
CANCEL_STOP = replace(CANCEL, path="algoOrder")
LOOK_UP_STOP = replace(LOOK_UP, path="algoOrder")
OPEN_STOPS = replace(OPEN_ORDERS, path="openAlgoOrders")
STOPS = replace(ORDERS, path="allAlgoOrders")
TRADES = Endpoint(PRIVATE, "GET", "userTrades", weight(5))
ORDER_TRADES = replace(TRADES, tier=Tier.URGENT)
ACCOUNT = Endpoint(V3, "GET", "account", weight(5))
BALANCE = Endpoint(V3, "GET", "balance", weight(5))
POSITIONS = Endpoint(V3, "GET", "positionRisk", weight(5))
POSITION_MODE = Endpoint(PRIVATE, "GET", "positionSide/dual", weight(30))
SETTINGS = Endpoint(PRIVATE, "GET", "accountConfig", weight(5))
SYMBOL_SETTINGS = Endpoint(PRIVATE, "GET", "symbolConfig", weight(5))
FEE_RATES = Endpoint(PRIVATE, "GET", "commissionRate", weight(20))
INCOME = Endpoint(PRIVATE, "GET", "income", weight(30))
LISTEN_KEY = Endpoint(
    PRIVATE, "POST", "listenKey", weight(1), Tier.URGENT, signed=False, changes_nothing=True
)
KEY_RIGHTS = Endpoint(("sapi",), "GET", "account/apiRestrictions", {}, lane="wallet")

WALLET_ORIGIN = "https://api.binance.com"
ALL_OPEN_ORDERS_WEIGHT = 40
STOP_CURSOR = ("algoId", "algoId")
INCOME_OVERLAP = timedelta(hours=1)
MOST_INCOME_PAGES = 10  # In a search for symbols.

HEDGE_MODE = (
    "This account is in hedge mode, where a symbol has a long and a short position at once. Close "
    "its positions and orders, then choose One-way Mode under Preferences, Position Mode in "
    "Binance Futures."
)
_REFUSALS = {
    *(-1109, -1122, -1136, -2010, *range(-2028, -2017), *range(-4007, -4000)),
    *(-4013, -4014, -4015, -4016, -4023, -4024, -4045, -4060, -4061, -4062, -4087, -4088),
    *(-4118, -4120, -4131, -4140, -4141, -4142, -4164, -4183, -4184, -4192, -4210, -4211),
    *(-4400, -4401, -4402, -5021, -5022),
}


class BinanceUsdm(Binance):
    capabilities = USDM
    origin = "https://fapi.binance.com"
    testnet_origin = "https://demo-fapi.binance.com"
    stream_origins = ("wss://fstream.binance.com", "wss://fstream.binancefuture.com")
    errors = (
        ErrorMapping(Result.DUPLICATE, {-4116}),
        ErrorMapping(Result.REJECTED, {-2021}, category=ErrorCategory.WOULD_TRIGGER),
        ErrorMapping(Result.REJECTED, _REFUSALS),
        ErrorMapping(Result.NOT_EXECUTED, {-5028}, category=ErrorCategory.CLOCK_IS_OFF),
        ErrorMapping(Result.NOT_EXECUTED, {-1008}, ANY_STATUS),
        ErrorMapping(Result.UNKNOWN, statuses={408}, category=ErrorCategory.BACKEND_TIMEOUT),
        ErrorMapping(
            Result.UNKNOWN,
            None,
            {503},
            "unknown error, please check",
            ErrorCategory.BACKEND_TIMEOUT,
        ),
        *COMMON_ERRORS,
    )
    order_costs = PLACE.costs
    cancel_costs = CANCEL.costs
    time_endpoint = Endpoint(PUBLIC, "GET", "time", weight(1), Tier.URGENT, signed=False)
    tickers_endpoint = PRICES
    side_limits = (RateLimit("funding", 500, 300),)
    history_window = timedelta(days=7)

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        # Our stops by client id, each with the id of the order that it turned into.
        self._stops: Recent[str, tuple[ExecutionReport, str]] = Recent(2_000)
        # By symbol and order id: the id that we report the order under.
        self._reported_as: Recent[tuple[str, str], str] = Recent(50_000)
        self._income = Backlog(INCOME_OVERLAP)
        self._has_credits: bool | None = None  # Until the account has been read.

    def _counts_in(self, endpoint: Endpoint, headers: Mapping[str, str]) -> Counts:
        """Binance says to ignore the weight that comes with the prices."""
        return {} if endpoint in (PRICES, KEY_RIGHTS) else super()._counts_in(endpoint, headers)

    def check_mode(self) -> None:
        def check(settings: Any) -> None:
            if settings["dualSidePosition"]:
                raise Unsupported(HEDGE_MODE)

        with self._if_served():
            return self._read(SETTINGS, {}, check)
        self._read(POSITION_MODE, {}, check)  # It weighs six times as much.

    def check_account(self) -> list[str]:
        self.check_mode()
        self.holdings()
        return [
            "The futures API does not tell whether this key may withdraw. Make sure it may not."
        ]

    def _origin_of(self, endpoint: Endpoint) -> str:
        is_elsewhere = endpoint is KEY_RIGHTS and not self._connection.base_url
        return WALLET_ORIGIN if is_elsewhere else self._origin

    def check_may_trade(self) -> list[str]:
        """Only the wallet API tells a key's rights, and the test system has none."""
        if self._connection.testnet:
            return ["The test system does not tell whether this key may trade."]
        try:
            may_trade = self._read(KEY_RIGHTS, {}, lambda key: key["enableFutures"])
        except VenueError as error:
            return [f"Could not check whether this key may trade: {error}"]
        if not may_trade:
            raise Unsupported("This key may not trade. Enable futures in API Management.")
        return []

    def identity(self) -> str:
        def parse_alias(balances: Any) -> str:
            aliases = (row.get("accountAlias") for row in rows(balances))
            return next(map(name, filter(None, aliases)), "")

        return self._read(BALANCE, {}, parse_alias)

    def listing(self, symbols: Sequence[str]) -> Listing:
        def parse_listing(info: Any) -> Listing:
            listed = rows(info["symbols"])
            perpetual = (rules_in(row) for row in listed if "PERPETUAL" in row["contractType"])
            return Listing(meant_by(symbols, perpetual), rate_limits_in(info))

        return self._read(EXCHANGE_INFO, {}, parse_listing)

    def prices(self) -> dict[str, Decimal]:
        return self._read(PRICES, {}, self._prices_in)

    def leverage(self, symbol: str) -> Leverage | None:
        venue_symbol = self._followed(symbol).venue_symbol

        def parse_settings(reply: Any) -> Leverage:
            (row,) = (each for each in rows(reply) if each["symbol"] == venue_symbol)
            return Leverage(amount(row["leverage"]), row["marginType"].upper() == "ISOLATED")

        return self._read(SYMBOL_SETTINGS, {"symbol": venue_symbol}, parse_settings)

    def fee_rates(self, symbol: str) -> FeeRates | None:
        params = {"symbol": self._followed(symbol).venue_symbol}
        return self._read(FEE_RATES, params, parse.fee_rates)

    def funding(self, symbols: Collection[str]) -> dict[str, Funding]:
        return {symbol: found for symbol in symbols if (found := self._funding(symbol))}

    def _funding(self, symbol: str) -> Funding | None:
        rules = self._rules.get(symbol)
        params = {"symbol": rules.venue_symbol if rules else symbol.replace("/", "")}
        try:
            index = self._read(PREMIUM_INDEX, params, dict)
            history = self._read(FUNDING_RATES, {**params, "limit": 2}, rows)
        except Refused as error:
            if error.outcome.doubts_rules:  # It is gone, or being settled.
                return None
            raise
        asset = parse.CREDITS if self._may_have_credits() else symbol.partition("/")[2]
        with understanding("The funding rate"):
            return funding.latest(index, history, self.now(), asset)

    # Placing and cancelling.

    def _placing(self, order: OrderRef) -> Command:
        terms, client_id = order.terms, order.client_order_id
        rules = self._followed(terms.symbol)
        params = {
            "symbol": rules.venue_symbol,
            "side": terms.side.upper(),
            "quantity": plain(terms.quantity),
        }
        if terms.price is not None:
            in_force = "GTX" if terms.post_only else str(terms.time_in_force or TimeInForce.GTC)
            params |= {"price": plain(terms.price), "timeInForce": in_force}
        if terms.reduce_only:
            params["reduceOnly"] = "true"
        if terms.stop_price is None:
            params |= {"type": terms.type.upper(), "newClientOrderId": client_id}
            params["newOrderRespType"] = "RESULT"
        else:
            params |= {"algoType": "CONDITIONAL", "clientAlgoId": client_id + STOP_SUFFIX}
            params["type"] = "STOP_MARKET" if terms.price is None else "STOP"
            params["triggerPrice"] = plain(terms.stop_price)

        def parse_reply(row: Any) -> ExecutionReport:
            report = self._stop(rules, row)[0] if terms.stop_price else parse.order(rules, row)
            if (report.client_order_id, report.terms.side) != (client_id, terms.side):
                raise ValueError("it is about another order")
            return replace(report, created_at=report.created_at or report.time)

        return Command(PLACE_STOP if terms.stop_price else PLACE, params, parse_reply)

    def cancel(self, order: OrderRef) -> Outcome:
        outcome = super().cancel(order)
        was_refused = outcome.result is Result.UNKNOWN and (outcome.raw or {}).get("status") == 400
        if not (was_refused and order.venue_order_id.startswith(STOP_PREFIX)):
            return outcome
        try:  # The stop may have triggered.
            found = self._ask_stop(self._followed(order.terms.symbol), order.venue_order_id)
        except VenueError:
            return outcome
        if not (found and found[1]):
            return outcome
        outcome = super().cancel(replace(order, venue_order_id=found[1]))
        return replace(outcome, report=outcome.report and parse.under(found[0], outcome.report))

    def _cancelling(self, order: OrderRef) -> Command:
        rules, venue_id = self._followed(order.terms.symbol), order.venue_order_id
        number = venue_id.removeprefix(STOP_PREFIX)

        def parse_reply(row: Any) -> ExecutionReport | None:
            if name(row["orderId" if number == venue_id else "algoId"]) != number:
                raise ValueError("it is about another order")
            return parse.order(rules, row) if number == venue_id else None

        if number == venue_id:
            return Command(CANCEL, {"symbol": rules.venue_symbol, "orderId": number}, parse_reply)
        return Command(CANCEL_STOP, {"algoId": number}, parse_reply)

    # Stops and their successors.

    @contextmanager
    def _if_served(self) -> Iterator[None]:
        """A stand-in at a base URL may lack an endpoint, such as those of stops."""
        try:
            yield
        except Refused as error:
            if not (self._connection.base_url and error.status == 404):
                raise

    def _stop(self, rules: InstrumentSpec, row: Any) -> tuple[ExecutionReport, str]:
        return self._remember(*parse.stop(rules, row))

    def _remember(self, stop: ExecutionReport, successor: str) -> tuple[ExecutionReport, str]:
        if parse.is_marked(client_id := stop.raw["clientAlgoId"]):
            self._stops.put(client_id, (stop, successor))
        return stop, successor

    def _ask_stop(
        self, rules: InstrumentSpec, venue_id: str, client_id: str = ""
    ) -> tuple[ExecutionReport, str] | None:
        number = venue_id.removeprefix(STOP_PREFIX)
        by = {"algoId": number} if number else {"clientAlgoId": client_id}
        return self._one(LOOK_UP_STOP, by, partial(self._stop, rules))

    def _ask_order(self, rules: InstrumentSpec, **by: str) -> ExecutionReport | None:
        params = {"symbol": rules.venue_symbol, **by}
        return self._one(LOOK_UP, params, partial(parse.order, rules))

    def _whole_order(self, rules: InstrumentSpec, report: ExecutionReport) -> ExecutionReport:
        """An order's report, under its stop's id if it came of one of ours."""
        order_id, client_id = report.venue_order_id, report.client_order_id
        if parse.is_marked(client_id):
            known = self._stops.get(client_id)
            if not known or known[1] not in ("", order_id):
                known = self._ask_stop(rules, "", client_id)
            if not known:
                return report
            if known[1] in ("", order_id):
                report = parse.under(known[0], report)
        self._reported_as.put((rules.symbol, order_id), report.venue_order_id)
        return report

    def _whole_stop(
        self, rules: InstrumentSpec, stop: ExecutionReport, successor_id: str
    ) -> ExecutionReport:
        """A stop's report, with the news of its successor. Others' stops end as they trigger."""
        if not (successor_id and parse.is_marked(stop.raw["clientAlgoId"])):
            return stop
        if not (successor := self._ask_order(rules, orderId=successor_id)):
            raise VenueError("The stop has triggered, and its order cannot be found yet")
        is_heir = successor.client_order_id == stop.raw["clientAlgoId"]
        return parse.under(stop, successor) if is_heir else stop

    # Reading.

    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        rules = self._followed(symbol)
        if not venue_order_id.startswith(STOP_PREFIX):
            by = {"orderId": venue_order_id, "origClientOrderId": client_order_id}
            which = "orderId" if venue_order_id else "origClientOrderId"
            if report := self._ask_order(rules, **{which: by[which]}):
                if by[which] not in (report.venue_order_id, report.client_order_id):
                    raise VenueError("The venue answered about another order")
                return self._whole_order(rules, report)
            if venue_order_id:
                return None
        found = None
        with self._if_served():
            found = self._ask_stop(rules, venue_order_id, client_order_id + STOP_SUFFIX)
        return self._whole_stop(rules, *found) if found else None

    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        # Stops come first, so that one that triggers between the two lists is not missed.
        stops = []
        with self._if_served():
            stops = self._open(OPEN_STOPS, ALL_OPEN_ORDERS_WEIGHT, symbols, self._stop)
        orders = self._open(OPEN_ORDERS, ALL_OPEN_ORDERS_WEIGHT, symbols, parse.order)
        waiting = [stop for stop, successor in stops if not successor]
        whole = [self._whole_order(self._rules[each.terms.symbol], each) for each in orders]
        return list({(r.terms.symbol, r.venue_order_id): r for r in (*waiting, *whole)}.values())

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        rules, span, stops = self._followed(symbol), (since, until), []
        with self._if_served():
            stops = self._history(STOPS, rules, span, STOP_CURSOR, partial(self._stop, rules))
        orders = self._history(ORDERS, rules, span, ORDER_CURSOR, partial(parse.order, rules))
        found = {r.venue_order_id: r for r in (self._whole_order(rules, each) for each in orders)}
        rest = [each for each in stops if each[0].venue_order_id not in found]
        return [*found.values(), *(self._whole_stop(rules, *each) for each in rest)]

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        rules = self._followed(symbol)
        parse_trade = partial(parse.trade, rules)
        fills = self._history(TRADES, rules, (since, until), TRADE_CURSOR, parse_trade)
        ids = self._ids_to_report(rules, {fill.venue_order_id for fill in fills})
        return [replace(fill, venue_order_id=ids[fill.venue_order_id]) for fill in fills]

    def _ids_to_report(self, rules: InstrumentSpec, order_ids: set[str]) -> dict[str, str]:
        """A trade does not say whether its order came of a stop. The order does."""
        ids = {each: self._reported_as.get((rules.symbol, each)) for each in order_ids}
        unknown = {each for each, known in ids.items() if not known}
        for first in sorted(unknown, key=int):
            if first in unknown and len(unknown) > ORDERS.costs["weight"]:
                params = {"symbol": rules.venue_symbol, "orderId": first, "limit": PAGE_SIZE}
                page = readable(self._read(ORDERS, params, rows), partial(parse.order, rules))
                for report in page:
                    if report.venue_order_id in unknown:
                        unknown.remove(report.venue_order_id)
                        ids[report.venue_order_id] = self._whole_order(rules, report).venue_order_id
            if first in unknown and (alone := self._ask_order(rules, orderId=first)):
                ids[first] = self._whole_order(rules, alone).venue_order_id
            unknown.discard(first)
        return {each: known or each for each, known in ids.items()}

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        rules, order_id = self._followed(symbol), venue_order_id
        if venue_order_id.startswith(STOP_PREFIX):
            if not (found := self._ask_stop(rules, venue_order_id)):
                raise VenueError("The venue does not show this stop")
            if not self._whole_stop(rules, *found).executed:
                return []
            order_id = found[1]
        fills = self._fills_of(ORDER_TRADES, rules, order_id, partial(parse.trade, rules))
        return [replace(fill, venue_order_id=venue_order_id) for fill in fills]

    def holdings(self) -> Holdings:
        names = self._rules_by_venue_symbol

        def parse_account(account: Any) -> Holdings:
            if any(row.get("positionSide", "BOTH") != "BOTH" for row in rows(account["positions"])):
                raise Unsupported(HEDGE_MODE)
            self._has_credits = any(row["asset"] == parse.CREDITS for row in account["assets"])
            return Holdings(parse.totals(account, names))

        holdings = self._read(ACCOUNT, {}, parse_account)
        if not any(key.startswith(POSITION_PREFIX) for key in holdings.totals):
            return holdings
        details = self._read(POSITIONS, {}, lambda reply: parse.details(reply, names))
        return replace(holdings, positions=details)

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        """Each fill adds rows. A read that the budget cuts short goes on where it stopped."""
        since, now, found = from_ms(to_ms(since)), self.now(), list[Activity]()
        until_ms = to_ms(now) + 1000
        start_ms = min(to_ms(self._income.unread_from(since)), until_ms)
        for listed in self._income_pages(start_ms, until_ms):
            found += unreadable.each(listed, parse.income)
            times = readable(listed, lambda row: from_ms(row["time"]))
            if len(listed) >= PAGE_SIZE and times and times[-1] > times[0]:
                self._income.extend(since, times[-1], found)
        return self._income.extend(since, now, found)

    def _income_pages(self, start_ms: int, end_ms: int) -> Iterator[list[Any]]:
        params = {"startTime": start_ms, "endTime": end_ms, "limit": PAGE_SIZE, "page": 1}
        return self._pages(INCOME, params, by_number("page", PAGE_SIZE))

    # Finding symbols.

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        stops: set[str] = set()
        with self._if_served():
            stops = self._symbols_in(OPEN_STOPS, ALL_OPEN_ORDERS_WEIGHT)
        return stops | self._symbols_in(OPEN_ORDERS, ALL_OPEN_ORDERS_WEIGHT)

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        """A round trip leaves no position, but its fees and its result are in the income."""
        pages = self._income_pages(to_ms(since), to_ms(self.now()) + 1000)
        listed = [row for page in itertools.islice(pages, MOST_INCOME_PAGES) for row in page]
        return set(unreadable.each(listed, lambda row: optional(name, row.get("symbol"))))

    # The stream.

    def subscribe(self) -> Stream:
        renew = partial(self._read, LISTEN_KEY, {}, lambda reply: name(reply["listenKey"]))
        # With the key in the path, the live venue is reported to connect and then send nothing.
        return ListenKeyStream(self._stream_url("/private/ws?listenKey="), renew, self.parse_event)

    def _reports_in(self, event: Any) -> list[ExecutionReport]:
        if event["e"] == "listenKeyExpired":
            raise VenueError("The stream's listen key has expired")
        if event["e"] not in ("ORDER_TRADE_UPDATE", "ALGO_UPDATE"):
            return []
        if not (rules := self._rules_by_venue_symbol.get(event["o"]["s"])):
            self._sight(event["o"]["s"])
            return []
        if event["e"] == "ORDER_TRADE_UPDATE":
            report = parse.order_event(rules, event)
            is_unclear = any(parse.hides_settlement(rules, each) for each in report.fills)
            if is_unclear and self._may_have_credits():
                report = replace(report, fills=())  # The list of trades names the asset.
            return [self._whole_order(rules, report)]
        stop, successor = self._remember(*parse.stop_event(rules, event))
        # Once one of our stops has triggered, its successor's events speak for it.
        has_triggered = successor or event["o"]["X"] in ("TRIGGERING", "TRIGGERED", "FINISHED")
        return [] if has_triggered and parse.is_marked(event["o"]["caid"]) else [stop]

    def _may_have_credits(self) -> bool:
        if self._has_credits is None:
            with suppress(VenueError):
                self.holdings()
        return self._has_credits is not False
