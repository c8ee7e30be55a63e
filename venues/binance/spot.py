"""The Binance Spot adapter."""

import hashlib
import itertools
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from redis import Redis

from venues.binance import spot_parsing as parse
from venues.binance import wallet_lists
from venues.binance.capabilities import SPOT
from venues.binance.common import (
    COMMON_ERRORS,
    ORDER_CURSOR,
    TRADE_CURSOR,
    Binance,
    is_ours,
    rate_limits_in,
    rules_in,
    weight,
)
from venues.binance.wallet import Wallet
from venues.binance.wallet_parsing import with_earn_units
from venues.budget import Tier
from venues.interface import Connection, Listing, Stream, Unsupported, VenueError
from venues.payload import name, rows, to_ms, whole
from venues.refusals import ErrorCategory, ErrorMapping, Refused
from venues.rest import Command, Endpoint
from venues.symbols import as_pairs, meant_by
from venues.transport import HttpTransport, Reply, Transport
from venues.types import (
    Activity,
    ExecutionReport,
    FeeRates,
    Fill,
    Holdings,
    OrderRef,
    OrderType,
    Result,
    Side,
    Status,
    TimeInForce,
    plain,
)

PUBLIC, PRIVATE = ("public",), ("private",)
EXCHANGE_INFO = Endpoint(PUBLIC, "GET", "exchangeInfo", weight(20), signed=False)
PRICE = Endpoint(PUBLIC, "GET", "ticker/price", weight(2), signed=False)
PRICES = Endpoint(PUBLIC, "GET", "ticker/price", weight(4), signed=False)
PLACE = Endpoint(PRIVATE, "POST", "order", {**weight(1), "orders": 1})
PLACE_OCO = replace(PLACE, path="orderList/oco")
CANCEL = Endpoint(PRIVATE, "DELETE", "order", weight(1))
LOOK_UP = Endpoint(PRIVATE, "GET", "order", weight(4), Tier.URGENT)
OPEN_ORDERS = Endpoint(PRIVATE, "GET", "openOrders", weight(6))
ORDERS = Endpoint(PRIVATE, "GET", "allOrders", weight(20))
TRADES = Endpoint(PRIVATE, "GET", "myTrades", weight(20))
ORDER_TRADES = Endpoint(PRIVATE, "GET", "myTrades", weight(5), Tier.URGENT)
ACCOUNT = Endpoint(PRIVATE, "GET", "account", weight(20))
FEE_RATES = Endpoint(PRIVATE, "GET", "account/commission", weight(20))
SUBSCRIBE = Endpoint(PRIVATE, "", "userDataStream.subscribe.signature", weight(4))

MAX_SYMBOLS_PER_REQUEST = 100
ALL_OPEN_ORDERS_WEIGHT = 80
MOST_GUESSES = 20  # Of the symbols that may have traded. Each costs a request.
ORDER_TYPES = {
    OrderType.MARKET: "MARKET",
    OrderType.LIMIT: "LIMIT",
    OrderType.STOP: "STOP_LOSS",
    OrderType.STOP_LIMIT: "STOP_LOSS_LIMIT",
}


class BinanceSpot(Binance):
    capabilities = SPOT
    origin = "https://api.binance.com"
    testnet_origin = "https://testnet.binance.vision"
    stream_origins = ("wss://ws-api.binance.com", "wss://ws-api.testnet.binance.vision")
    errors = (
        ErrorMapping(Result.DUPLICATE, {-1010, -1013, -2010}, words="duplicate order"),
        ErrorMapping(
            Result.REJECTED, {-2010}, words="would trigger", category=ErrorCategory.WOULD_TRIGGER
        ),
        ErrorMapping(Result.REJECTED, {-2010, -1158, -1165, -1166, -1196, -1197}),
        *COMMON_ERRORS,
    )
    side_limits = wallet_lists.RATE_LIMITS
    order_costs = PLACE.costs
    cancel_costs = CANCEL.costs
    waived_on_success = frozenset({"weight"})
    time_endpoint = Endpoint(PUBLIC, "GET", "time", weight(1), Tier.URGENT, signed=False)
    tickers_endpoint = PRICES
    history_window = timedelta(hours=24)

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._wallet = Wallet(
            self._read,
            # A simulator in this process has one thread, and must see requests in a fixed order.
            side_by_side=isinstance(transport, HttpTransport),
            is_stand_in=bool(connection.base_url),
        )

    def check_account(self) -> list[str]:
        must_trade = not self._connection.read_only
        if not self._read(ACCOUNT, {}, lambda account: account["canTrade"]) and must_trade:
            raise Unsupported("Binance does not let this account trade. Ask its support why.")
        try:
            may_withdraw, may_trade = self._read(
                wallet_lists.KEY_RIGHTS,
                {},
                lambda key: (key["enableWithdrawals"], key.get("enableSpotAndMarginTrading", True)),
            )
        except VenueError as error:
            return [f"Could not check whether this key may withdraw: {error}"]
        if must_trade and not may_trade:
            raise Unsupported("This key may not trade. Enable spot trading in API Management.")
        if may_withdraw:
            return ["This key may withdraw funds. Switch that off in Binance's API Management."]
        return []

    def identity(self) -> str:
        return self._read(ACCOUNT, {}, lambda reply: name(reply["uid"]) if "uid" in reply else "")

    def listing(self, symbols: Sequence[str]) -> Listing:
        listing = self._listing(sorted(as_pairs(symbols)))
        wanted = {each.symbol: each for each in meant_by(symbols, listing.rules)}
        return replace(listing, rules=list(wanted.values()))

    def _listing(self, names: list[str]) -> Listing:
        """One unknown symbol fails the whole request, so halve the list until it stands alone."""
        if 0 < len(names) <= MAX_SYMBOLS_PER_REQUEST:
            try:
                return self._read(EXCHANGE_INFO, _naming(names), _parse_listing)
            except Refused as error:
                if error.status != 400:
                    raise
                if not error.is_about_symbol:  # It dislikes the filter, not a symbol.
                    return self._read(EXCHANGE_INFO, {}, _parse_listing)
        if len(names) <= 1:
            return Listing((), self._connection.rate_limits)
        first, second = self._listing(names[::2]), self._listing(names[1::2])
        limits = first.rate_limits if first.rules else second.rate_limits
        return Listing([*first.rules, *second.rules], limits)

    def prices(self) -> dict[str, Decimal]:
        names = list(self._rules_by_venue_symbol)
        if 1 < len(names) <= MAX_SYMBOLS_PER_REQUEST:
            try:
                return self._read(PRICES, _naming(names), self._prices_in)
            except Refused as error:
                if error.is_about_symbol:  # One that is gone fails the whole request.
                    return self._read(PRICES, {}, self._prices_in)
        prices: dict[str, Decimal] = {}
        for each in names:
            try:
                prices |= self._read(PRICE, _naming([each]), self._prices_in)
            except Refused as error:
                if not error.is_about_symbol:
                    raise
        return prices

    def fee_rates(self, symbol: str) -> FeeRates | None:
        params = {"symbol": self._followed(symbol).venue_symbol}
        return self._read(FEE_RATES, params, parse.fee_rates)

    def _placing(self, order: OrderRef) -> Command:
        terms = order.terms
        rules = self._followed(terms.symbol)
        params = {
            "symbol": rules.venue_symbol,
            "side": terms.side.upper(),
            "type": "LIMIT_MAKER" if terms.post_only else ORDER_TYPES[terms.type],
            "quantity": plain(terms.quantity),
            "newClientOrderId": order.client_order_id,
            "newOrderRespType": "FULL",
        }
        if terms.price is not None:
            params["price"] = plain(terms.price)
            if not terms.post_only:
                params["timeInForce"] = str(terms.time_in_force or TimeInForce.GTC)
        if terms.stop_price is not None:
            params["stopPrice"] = plain(terms.stop_price)
        return Command(PLACE, params, partial(parse.placed, rules, order))

    def _placing_oco(self, target: OrderRef, stop: OrderRef) -> Command:
        terms = target.terms
        rules = self._followed(terms.symbol)
        assert terms.price and stop.terms.stop_price
        gain, loss = ("above", "below") if terms.side is Side.SELL else ("below", "above")
        params = {
            "symbol": rules.venue_symbol,
            "side": terms.side.upper(),
            "quantity": plain(terms.quantity),
            f"{gain}Type": "LIMIT_MAKER",
            f"{gain}Price": plain(terms.price),
            f"{gain}ClientOrderId": target.client_order_id,
            f"{loss}Type": "STOP_LOSS",
            f"{loss}StopPrice": plain(stop.terms.stop_price),
            f"{loss}ClientOrderId": stop.client_order_id,
            "newOrderRespType": "RESULT",
        }
        return Command(PLACE_OCO, params, partial(parse.placed_oco, rules, target))

    def _cancelling(self, order: OrderRef) -> Command:
        rules = self._followed(order.terms.symbol)
        params = {"symbol": rules.venue_symbol, "orderId": order.venue_order_id}
        if is_ours(order.client_order_id):  # An adopted order's id may not fit the suffix.
            params["newClientOrderId"] = order.client_order_id + parse.CANCEL_SUFFIX
        return Command(
            CANCEL, params, lambda row: parse.cancelled(rules, order.venue_order_id, row)
        )

    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        rules = self._followed(symbol)

        def parse_order(row: Any) -> ExecutionReport:
            report = parse.order(rules, row)
            if venue_order_id:
                is_it = report.venue_order_id == venue_order_id
            else:  # A cancel by hand has overwritten the id that we asked for.
                is_it = (
                    report.client_order_id == client_order_id or report.status is Status.CANCELED
                )
                report = replace(report, client_order_id=client_order_id)
            if not is_it:
                raise ValueError("it is about another order")
            return report

        by = (
            {"orderId": venue_order_id}
            if venue_order_id
            else {"origClientOrderId": client_order_id}
        )
        return self._one(LOOK_UP, {"symbol": rules.venue_symbol, **by}, parse_order)

    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        return self._open(OPEN_ORDERS, ALL_OPEN_ORDERS_WEIGHT, symbols, parse.order)

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        rules = self._followed(symbol)
        return self._history(
            ORDERS, rules, (since, until), ORDER_CURSOR, partial(parse.order, rules)
        )

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        rules = self._followed(symbol)
        parse_trade = partial(parse.trade, rules)
        return self._history(TRADES, rules, (since, until), TRADE_CURSOR, parse_trade)

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        rules = self._followed(symbol)
        return self._fills_of(ORDER_TRADES, rules, venue_order_id, partial(parse.trade, rules))

    def holdings(self) -> Holdings:
        return self._read(ACCOUNT, {}, parse.holdings)

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        if self._connection.testnet:
            return []
        reading = self._wallet.read(since, self.now() + timedelta(seconds=1))
        self._blind_spots = reading.blind_spots
        return [with_earn_units(each, gaps) for each in reading.activities]

    def markets_of(self, coins: Sequence[str], quote: str) -> list[str]:
        listed = self._tickers()
        return [coin + quote for coin in coins if coin + quote in listed]

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        return self._symbols_in(OPEN_ORDERS, ALL_OPEN_ORDERS_WEIGHT)

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        """Trades are listed only by symbol, so ask about the pairs of what has moved."""
        pairs = set(map("".join, itertools.permutations(moved, 2)))
        pairs -= self._rules_by_venue_symbol.keys()
        guesses = sorted(pairs & self._tickers().keys())[:MOST_GUESSES] if pairs else []

        def is_recent(latest: Any) -> bool:
            return any(whole(row["time"]) >= to_ms(since) for row in rows(latest))

        return {e for e in guesses if self._read(TRADES, {"symbol": e, "limit": 1}, is_recent)}

    def subscribe(self) -> Stream:
        self.now()
        self._budget.spend(SUBSCRIBE.costs, Tier.URGENT)
        with self._logging_in("/ws-api/v3") as stream:
            request = {"id": "subscribe", "method": SUBSCRIBE.path, "params": self._credentials()}
            answer = stream.ask(request, lambda message: "status" in message)
            if answer["status"] != 200:
                error = json.dumps(answer["error"], default=str).encode()
                raise self._refusal(SUBSCRIBE, Reply(answer["status"], {}, error))
        return stream

    def _credentials(self) -> dict[str, Any]:
        """The WebSocket API signs its parameters sorted by name, and not percent-encoded."""
        params = {"apiKey": self._connection.key, "timestamp": to_ms(self.now())}
        payload = "&".join(f"{field}={value}" for field, value in params.items())
        secret, signer = self._signer.exchange.secret, self._signer.exchange
        if "PRIVATE KEY" not in secret:
            signature = signer.hmac(payload.encode(), secret.encode(), hashlib.sha256)
        elif len(secret) > 120:  # As ccxt tells the two kinds apart for REST.
            signature = signer.rsa(payload, secret, "sha256")
        else:
            signature = signer.eddsa(payload.encode(), secret, "ed25519")
        return {**params, "signature": signature}

    def _reports_in(self, event: Any) -> list[ExecutionReport]:
        if event["event"]["e"] == "executionReport":
            self._sight(event["event"]["s"])
        return parse.event(self._rules_by_venue_symbol, event)


def _naming(names: list[str]) -> dict[str, str]:
    if len(names) == 1:
        return {"symbol": names[0]}
    return {"symbols": json.dumps(names, separators=(",", ":"), ensure_ascii=False)}


def _parse_listing(info: Any) -> Listing:
    return Listing([rules_in(row) for row in rows(info["symbols"])], rate_limits_in(info))
