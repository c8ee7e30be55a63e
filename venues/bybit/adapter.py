"""The Bybit adapter, for a unified account in one-way mode that does not borrow."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any

from redis import Redis

from venues.bybit import endpoints as api
from venues.bybit import markets, modes, parsing, wallet
from venues.bybit.capabilities import BYBIT
from venues.bybit.events import Pairing
from venues.bybit.markets import LINEAR, SPOT, category_of, naming
from venues.bybit.reading import WHOLE_CATEGORIES, BybitReading
from venues.endpoint import Command, Endpoint
from venues.interface import REQUEST_LIFETIME, Connection, Listing, Stream, VenueError
from venues.paging import Params
from venues.payload import amount, evidence, name, number, rows, text, to_ms, understanding
from venues.refusals import Refused
from venues.socket_stream import Ping
from venues.symbols import meant_by
from venues.transport import Transport
from venues.types import (
    ZERO,
    ExecutionReport,
    FeeRates,
    Funding,
    Holdings,
    Leverage,
    OrderRef,
    Outcome,
    Result,
    Side,
    Status,
    TimeInForce,
    plain,
)
from venues.unreadable import each

MOST_SINGLE_SYMBOLS = 5  # For more, the whole list is cheaper.
MOST_SEARCHED_PAGES = 10
USUAL_PERPETUAL = "BTCUSDT"  # It tells the position mode before any symbol is followed.
PING = Ping('{"op": "ping"}', every_seconds=20)


@dataclass(frozen=True, slots=True)
class _OfKind(OrderRef):
    kind: str = ""  # A spot order's `orderFilter`.


class Bybit(BybitReading):
    stream_origins = ("wss://stream.bybit.com", "wss://stream-testnet.bybit.com")
    order_costs = api.PLACE.costs
    cancel_costs = api.CANCEL.costs

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._pairing = Pairing()

    # The account.

    def check_account(self) -> list[str]:
        key, is_for_trading = self._read(api.KEY, {}, dict), not self._connection.read_only
        info, coins = self._check_mode()
        with understanding("The account's settings"):
            warnings = modes.key_warnings(key, is_for_trading)
            if not is_for_trading:
                return warnings
            modes.check_may_trade(key)
            warnings += modes.collateral_warnings(info, coins)
        try:
            return warnings + self._read(api.PRICE_LIMITS, {}, modes.price_limit_warnings)
        except Refused as error:
            return [*warnings, f"Could not check whether Bybit may move a limit price: {error}"]

    def check_mode(self) -> None:
        self._check_mode()

    def _check_mode(self) -> tuple[Any, list[Any]]:
        """Each contract has its own position mode, and a flat one shows it only if asked by name.
        One that is not asked refuses our orders in hedge mode, and shows once it is held."""
        info = self._read(api.ACCOUNT, {}, dict)
        with understanding("The account's settings"):
            modes.check_type(info)
            try:
                self._read(api.SPOT_MARGIN, {}, modes.check_spot_margin)
            except Refused as error:
                if error.code not in api.NEVER_HAD_SPOT_MARGIN:
                    raise
            modes.check_debts(coins := self._coins())
            modes.check_one_way(self._positions(WHOLE_CATEGORIES[LINEAR]))
            followed = [symbol for category, symbol in self._by_name if category == LINEAR]
            for symbol in followed[:MOST_SINGLE_SYMBOLS] if self._rules else [USUAL_PERPETUAL]:
                named = {"category": LINEAR, "symbol": symbol}
                modes.check_one_way(self._of_a_symbol(api.POSITIONS, named))
        return info, coins

    def identity(self) -> str:
        return self._read(api.KEY, {}, lambda key: name(key["userID"] or key["userIDInt64"]))

    def holdings(self) -> Holdings:
        coins, positions = self._coins(), self._positions(WHOLE_CATEGORIES[LINEAR])
        with understanding("The holdings"):
            return wallet.holdings(coins, positions)

    def leverage(self, symbol: str) -> Leverage | None:
        if not (rules := self._followed(symbol)).perpetual:
            return None
        mode = self._read(api.ACCOUNT, {}, lambda info: info["marginMode"])
        times = self._read(api.POSITIONS, naming(rules), lambda x: amount(x["list"][0]["leverage"]))
        return Leverage(times, is_isolated=mode == "ISOLATED_MARGIN")

    def fee_rates(self, symbol: str) -> FeeRates | None:
        def parse(reply: Any) -> FeeRates:
            (row,) = rows(reply["list"])
            return FeeRates(number(row["makerFeeRate"]), number(row["takerFeeRate"]))

        return self._read(api.FEE_RATES, naming(self._followed(symbol)), parse)

    def _coins(self) -> list[Any]:
        return self._read(api.WALLET, {"accountType": "UNIFIED"}, wallet.coins_in)

    def _positions(self, params: Params) -> list[Any]:
        return list(chain.from_iterable(self._listed(api.POSITIONS, params)))

    # Markets.

    def _of_a_symbol(self, endpoint: Endpoint, named: Params) -> list[Any]:
        """No rows if the venue does not know it."""
        try:
            return self._read(endpoint, named, lambda reply: rows(reply["list"]))
        except Refused as error:
            if error.is_about_symbol:
                return []
            raise

    def listing(self, symbols: Sequence[str]) -> Listing:
        if len(symbols) <= MOST_SINGLE_SYMBOLS and all(symbol in self._rules for symbol in symbols):
            asked = (naming(self._rules[symbol]) for symbol in symbols)
            lists = [(x["category"], self._of_a_symbol(api.INSTRUMENTS, x)) for x in asked]
        else:
            spot = self._read(api.INSTRUMENTS, {"category": SPOT}, lambda reply: reply["list"])
            contracts = self._listed(api.INSTRUMENTS, {"category": LINEAR})
            lists = [(SPOT, spot), *((LINEAR, page) for page in contracts)]
        found = (each(listed, partial(markets.rules_in, category)) for category, listed in lists)
        return Listing(meant_by(symbols, chain.from_iterable(found)), BYBIT.rate_limits)

    def prices(self) -> dict[str, Decimal]:
        found: dict[str, Decimal] = {}
        for category in (SPOT, LINEAR):
            followed = [rules for rules in self._rules.values() if category_of(rules) == category]
            if len(followed) > MOST_SINGLE_SYMBOLS:
                last = self._last_prices(category)
            else:
                listed = [
                    row for x in followed for row in self._of_a_symbol(api.TICKERS, naming(x))
                ]
                last = markets.last_prices(listed)
            found |= {x.symbol: last[x.venue_symbol] for x in followed if x.venue_symbol in last}
        return found

    def _last_prices(self, category: str) -> dict[str, Decimal]:
        params = {"category": category}
        return self._read(api.TICKERS, params, lambda reply: markets.last_prices(reply["list"]))

    def _ask_usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        last = self._last_prices(SPOT)
        return {asset: price for asset in assets if (price := markets.usd_price(asset, last))}

    def funding(self, symbols: Collection[str]) -> dict[str, Funding]:
        found = {}
        for symbol in filter(lambda symbol: ":" in symbol, symbols):
            named = {"category": LINEAR, "symbol": symbol.partition(":")[0].replace("/", "")}
            if tickers := self._of_a_symbol(api.TICKERS, named):
                history = self._of_a_symbol(api.FUNDING_RATES, {**named, "limit": 1})
                with understanding("The funding rate"):
                    if latest := markets.latest_funding(tickers[0], history, self.now()):
                        found[symbol] = latest
        return found

    # Placing and cancelling.

    def place(self, order: OrderRef, signed_at: datetime) -> Outcome:
        if price := self._price_past_its_stop(order):
            self.release_orders(1)
            reason = f"The price of {plain(price)} has passed its stop price"
            return Outcome(Result.REJECTED, reason, would_trigger=True)
        return super().place(order, signed_at)

    def _price_past_its_stop(self, order: OrderRef) -> Decimal | None:
        """Spot would take such a stop as a take-profit. If one gets through, its terms differ."""
        terms, rules = order.terms, self._rules.get(order.terms.symbol)
        if terms.stop_price and rules and not rules.perpetual:
            with suppress(VenueError):  # A stop is too urgent to wait for a price.
                listed = self._of_a_symbol(api.TICKER_FOR_A_STOP, naming(rules))
                price = markets.last_prices(listed).get(rules.venue_symbol)
                if price and terms.side.sign * (price - terms.stop_price) >= ZERO:
                    return price
        return None

    def _placing(self, order: OrderRef) -> Command:
        terms, rules = order.terms, self._followed(order.terms.symbol)
        params: dict[str, Any] = {
            **naming(rules),
            "side": terms.side.title(),
            "orderType": "Market",
            "qty": plain(terms.quantity),
            "orderLinkId": order.client_order_id,
        }
        if terms.price is not None:
            in_force = (
                "PostOnly" if terms.post_only else str(terms.time_in_force or TimeInForce.GTC)
            )
            params |= {"orderType": "Limit", "price": plain(terms.price), "timeInForce": in_force}
        if rules.perpetual:
            params |= {"positionIdx": 0, "reduceOnly": terms.reduce_only}
        else:
            params["isLeverage"] = 0  # It never borrows.
            if terms.price is None:
                params["marketUnit"] = "baseCoin"  # Otherwise a buy's quantity is taken as cash.
        if terms.stop_price is not None:
            params["triggerPrice"] = plain(terms.stop_price)
            if rules.perpetual:
                rises = terms.side is Side.BUY
                params |= {"triggerDirection": 1 if rises else 2, "triggerBy": "LastPrice"}
            else:
                params["orderFilter"] = "tpslOrder"  # The kind that sets its funds aside.

        def parse_receipt(row: Any) -> ExecutionReport:
            """It only confirms receipt. The stream or a look-up tells the rest."""
            if row["orderLinkId"] != order.client_order_id:
                raise ValueError("it is about another order")
            ids = name(row["orderId"]), order.client_order_id
            return ExecutionReport(terms, *ids, Status.OPEN, ZERO, None, raw=evidence(row))

        return Command(api.PLACE, params, parse_receipt)

    def cancel(self, order: OrderRef) -> Outcome:
        """Spot must be told the order's kind, and a stop's changes as it triggers."""
        kind, rules = (
            "tpslOrder" if order.terms.stop_price else "Order",
            self._rules.get(order.terms.symbol),
        )
        if not rules or rules.perpetual:
            return super().cancel(order)
        outcome = super().cancel(_OfKind(order.terms, "", order.venue_order_id, kind))
        if _says_no_such_order(outcome):
            params = {**naming(rules), "orderId": order.venue_order_id}
            with suppress(VenueError):
                if (actual := self._read(api.LOOK_UP, params, parsing.open_kind)) not in ("", kind):
                    return super().cancel(_OfKind(order.terms, "", order.venue_order_id, actual))
        return outcome

    def _cancelling(self, order: OrderRef) -> Command:
        def parse_receipt(row: Any) -> None:
            if row["orderId"] != order.venue_order_id:
                raise ValueError("it is about another order")

        params = {**naming(self._followed(order.terms.symbol)), "orderId": order.venue_order_id}
        if isinstance(order, _OfKind):
            params["orderFilter"] = order.kind
        return Command(api.CANCEL, params, parse_receipt)

    # Finding symbols.

    def markets_of(self, coins: Sequence[str], quote: str) -> list[str]:
        listed = self._last_prices(SPOT)
        return [f"{coin}/{quote}" for coin in coins if coin + quote in listed]

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        found = set()
        for category, params in WHOLE_CATEGORIES.items():
            found |= self._unfollowed(category, self._listed(api.REAL_TIME, params))
        return found

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        found, until = set(), self.now() + REQUEST_LIFETIME
        for category in (SPOT, LINEAR):
            pages = self._between(api.TRADES, {"category": category}, since, until)
            found |= self._unfollowed(category, islice(pages, MOST_SEARCHED_PAGES))
        return found

    def _unfollowed(self, category: str, pages: Iterable[list[Any]]) -> set[str]:
        named = {symbol for page in pages for symbol in each(page, lambda row: name(row["symbol"]))}
        return {markets.spelling(category, x) for x in named if (category, x) not in self._by_name}

    # The stream.

    def subscribe(self) -> Stream:
        self.now()  # It may take a request, which must not come between connecting and logging in.
        with self._logging_in("/v5/private", PING) as stream:
            expires_ms = to_ms(self.now() + REQUEST_LIFETIME)
            log_in = [self._connection.key, expires_ms, self._sign(f"GET/realtime{expires_ms}")]
            for operation, args in (("auth", log_in), ("subscribe", ["order", "execution"])):
                answer = stream.ask({"op": operation, "args": args}, lambda x: "success" in x)
                if answer["success"] is not True:
                    raise VenueError(f"The stream was refused: {text(answer.get('ret_msg'))}")
        return stream

    def _sign(self, message: str) -> str:
        exchange = self._signer.exchange
        if "PRIVATE KEY" in exchange.secret:
            return exchange.rsa(message, exchange.secret, "sha256")
        return exchange.hmac(message.encode(), exchange.secret.encode(), hashlib.sha256)

    def _reports_in(self, event: Any) -> list[ExecutionReport]:
        if "op" in event or (topic := event["topic"]) not in ("order", "execution"):
            return []

        def parse(row: Any) -> ExecutionReport | None:
            category = row["category"]
            if not (rules := self._by_name.get((category, row["symbol"]))):
                if category in WHOLE_CATEGORIES:
                    self._sight(markets.spelling(category, row["symbol"]))
                return None
            if topic == "order":
                return self._pairing.order(rules, row)
            return self._pairing.trade(rules, row) if parsing.is_trade(row) else None

        return each(event["data"], parse)


def _says_no_such_order(outcome: Outcome) -> bool:
    body = (outcome.raw or {}).get("body")
    return isinstance(body, dict) and body.get("retCode") in api.NO_SUCH_ORDER
