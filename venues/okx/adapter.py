"""The OKX adapter: spot and linear swaps on cross margin, in one trading account."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

from redis import Redis

from venues.dollars import DOLLARS, dollar_price
from venues.interface import Connection, Listing, Stream, Unsupported, VenueError
from venues.okx import account_parsing as parse
from venues.okx import endpoints, instruments, order_parsing
from venues.okx.api import PAGE_SIZE
from venues.okx.endpoints import BILLS, FILLS
from venues.okx.order_parsing import STOP_KINDS
from venues.okx.stream import PairedStream
from venues.okx.trading import MARGIN, OkxTrading
from venues.paging import distinct, readable
from venues.payload import amount, name, number, optional, rows, text, understanding
from venues.refusals import Refused
from venues.socket_stream import Ping
from venues.symbols import meant_by
from venues.transport import Reply, Transport
from venues.types import (
    ZERO,
    Activity,
    ExecutionReport,
    FeeRates,
    Funding,
    Holdings,
    InstrumentSpec,
    Leverage,
    position_key,
)
from venues.unreadable import each

PING = Ping("ping", 10, pong="pong")  # OKX closes a socket that is silent for 30 s.
MOST_FILL_PAGES = 10  # In a search for symbols.
MAY_WITHDRAW = "This key may withdraw funds. Switch that off in OKX's API settings."
NO_PERPETUALS = (
    "This account is in Spot mode, so OKX refuses orders on perpetuals. For those, choose Futures "
    "mode under Account mode in its trading settings."
)


class Okx(OkxTrading):
    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._other_swaps: dict[str, InstrumentSpec | None] = {}  # Held, but not followed.

    # The account.

    def check_account(self) -> list[str]:
        def parse_settings(row: Any) -> list[str]:
            parse.check_settings(row)
            rights, must_trade = row["perm"].split(","), not self._connection.read_only
            if must_trade and "trade" not in rights:
                raise Unsupported("This key may not trade. Allow that in OKX's API settings.")
            warnings = [MAY_WITHDRAW] if "withdraw" in rights else []
            return warnings + [NO_PERPETUALS] * (must_trade and row["acctLv"] == parse.SPOT_MODE)

        warnings = self._row(endpoints.SETTINGS, {}, parse_settings)
        self._check_positions()
        return warnings

    def check_mode(self) -> None:
        self._row(endpoints.SETTINGS, {}, parse.check_settings)
        self._check_positions()

    def _check_positions(self) -> None:
        with understanding("A position"):
            for row in filter(parse.contracts, self._read(endpoints.POSITIONS, {}, rows)):
                parse.check_position(row)

    def identity(self) -> str:
        return self._row(endpoints.SETTINGS, {}, lambda row: name(row["uid"]))

    def leverage(self, symbol: str) -> Leverage | None:
        if not (rules := self._followed(symbol)).perpetual:
            return None  # OKX would tell that of margin trading, which our orders never use.
        params = {"instId": rules.venue_symbol, "mgnMode": "cross"}
        times = self._read(endpoints.LEVERAGE, params, lambda listed: amount(listed[0]["lever"]))
        return Leverage(times, is_isolated=False)

    def fee_rates(self, symbol: str) -> FeeRates | None:
        def parse_rates(row: Any) -> FeeRates | None:
            groups = rows(row["feeGroup"])
            rates = {FeeRates(-number(one["maker"]), -number(one["taker"])) for one in groups}
            return rates.pop() if len(rates) == 1 else None

        rules = self._followed(symbol)
        family = {"instType": "SWAP", "instFamily": rules.venue_symbol.removesuffix("-SWAP")}
        params = family if rules.perpetual else instruments.naming(rules)
        return self._row(endpoints.FEE_RATES, params, parse_rates)

    def holdings(self) -> Holdings:
        balances = self._row(endpoints.BALANCES, {}, lambda row: rows(row["details"]))
        positions, details = self._read(endpoints.POSITIONS, {}, rows), {}
        with understanding("The balances and positions"):
            totals = {name(row["ccy"]): number(row["cashBal"]) for row in balances}
            for row in filter(parse.contracts, positions):
                rules = self._swap(name(row["instId"])) if row["instType"] == "SWAP" else None
                symbol, size = (rules.symbol, rules.contract_size) if rules else (row["instId"], 1)
                key = position_key(name(symbol))
                totals[key] = totals.get(key, ZERO) + parse.contracts(row) * size
                details[symbol] = parse.detail(row)
            held = {key: total for key, total in totals.items() if total}
            return Holdings(held, self._locked(balances), details)

    def _swap(self, venue_symbol: str) -> InstrumentSpec | None:
        """For the size of its contracts. None for a kind that we do not trade."""
        if rules := self._rules_by_venue_symbol.get(venue_symbol):
            return rules
        if venue_symbol not in self._other_swaps:
            params = {"instType": "SWAP", "instId": venue_symbol}
            found = self._row(endpoints.INSTRUMENTS, params, instruments.rules_in)
            self._other_swaps[venue_symbol] = found
        return self._other_swaps[venue_symbol]

    def _locked(self, balances: list[Any]) -> dict[str, Decimal]:
        """What is frozen of a dollar coin may be margin, so then the spot orders are added up."""
        frozen = {
            name(row["ccy"]): held for row in balances if (held := amount(row["ordFrozen"] or 0))
        }
        if frozen.keys().isdisjoint(DOLLARS):
            return frozen
        pages = self._list(endpoints.OPEN_ORDERS, {"instType": "SPOT"}, "ordId")
        locked: dict[str, Decimal] = {}
        for amounts in each(distinct(pages, "ordId"), parse.tied_up):
            locked |= {asset: locked.get(asset, ZERO) + held for asset, held in amounts.items()}
        return locked

    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        """Each fill adds bills, and few pages a second are allowed. So behind a full page, only
        transfers and funding are sought."""
        read = partial(self._history, BILLS, since=since, until=self.now() + MARGIN)
        pages = []
        for page in read({}):
            pages.append(page)
            if len(page) >= PAGE_SIZE:
                for kind in (parse.TRANSFER, parse.FUNDING, parse.BOT_TRANSFER):
                    pages += read({"type": kind})
                break
        found = each(distinct(pages, "billId"), parse.bill)
        return sorted((one for one in found if one.time >= since), key=lambda a: (a.time, a.id))

    # The markets.

    def listing(self, symbols: Sequence[str]) -> Listing:
        def wanted(row: Any) -> InstrumentSpec | None:
            """Only those are read, so that a fault in another row does no harm."""
            names = [
                one for one in readable([row], lambda r: instruments.named(r["instId"])) if one
            ]
            return instruments.rules_in(row) if meant_by(symbols, names) else None

        found: list[InstrumentSpec] = []
        for kind in instruments.kinds_meant_by(symbols):
            listed = self._read(endpoints.INSTRUMENTS, {"instType": kind}, rows)
            with understanding("The instruments"):
                found += filter(None, map(wanted, listed))
        return Listing(found, self.capabilities.rate_limits)

    def _tickers(self, kind: str) -> dict[str, Decimal]:
        listed = self._read(endpoints.TICKERS, {"instType": kind}, rows)
        last = each(listed, lambda row: (name(row["instId"]), optional(amount, row["last"])))
        return {venue_symbol: price for venue_symbol, price in last if price}

    def prices(self) -> dict[str, Decimal]:
        followed = self._rules_by_venue_symbol
        return {
            followed[venue_symbol].symbol: price
            for kind in sorted(set(map(instruments.kind_of, followed.values())))
            for venue_symbol, price in self._tickers(kind).items()
            if venue_symbol in followed
        }

    def _ask_usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        tickers = {pair.replace("-", ""): price for pair, price in self._tickers("SPOT").items()}
        return {asset: price for asset in assets if (price := dollar_price(asset, tickers))}

    def funding(self, symbols: Collection[str]) -> dict[str, Funding]:
        return {symbol: found for symbol in symbols if (found := self._funding(symbol))}

    def _funding(self, symbol: str) -> Funding | None:
        pair, _, asset = symbol.partition(":")
        if not asset:  # A kind that we do not trade, under the venue's name.
            return None
        params = {"instId": f"{pair.replace('/', '-')}-SWAP"}
        try:
            last = partial(parse.last_funding, now=self.now())
            rate, due_at = self._row(endpoints.FUNDING_RATE, params, last)
            params["instType"] = "SWAP"
            mark_price = self._row(endpoints.MARK_PRICE, params, lambda row: amount(row["markPx"]))
        except Refused as error:
            if error.is_about_symbol:
                return None
            raise
        return Funding(rate, due_at, mark_price, asset)

    # Finding symbols.

    def markets_of(self, coins: Sequence[str], quote: str) -> list[str]:
        listed = self._tickers("SPOT")
        return [pair for coin in coins if (pair := f"{coin}-{quote}") in listed]

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        stops, orders = self._open_rows({})
        return _symbols_in([*stops, *orders])

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        now = self.now()
        since = max(since, now - FILLS.recent_for / 2)  # The archive lists one kind at a time.
        pages = islice(self._history(FILLS, {}, since, now + MARGIN), MOST_FILL_PAGES)
        return _symbols_in(distinct(pages, "billId"))

    # The stream.

    def subscribe(self) -> Stream:
        with ExitStack() as stack:
            stops = self._socket("/ws/v5/business", "orders-algo")
            stack.callback(stops.close)
            orders = self._socket("/ws/v5/private", "orders")
            stack.pop_all()
        return PairedStream(orders, stops)

    def _socket(self, path: str, channel: str) -> Stream:
        self._pay_for(endpoints.CONNECT)
        stamp, signer = str(int(self.now().timestamp())), self._signer.exchange
        with self._logging_in(path, PING) as stream:
            signed = f"{stamp}GET/users/self/verify".encode()
            credentials = {
                "apiKey": self._connection.key,
                "passphrase": self._connection.passphrase,
                "timestamp": stamp,
                "sign": signer.hmac(signed, signer.secret.encode(), hashlib.sha256, "base64"),
            }
            steps = {"login": credentials, "subscribe": {"channel": channel, "instType": "ANY"}}
            for step, argument in steps.items():
                answer = stream.ask({"op": step, "args": [argument]}, partial(_answers, step))
                if answer["event"] == "error" or answer.get("code", "0") != "0":
                    body = json.dumps(answer, default=str).encode()
                    raise self._refusal(endpoints.CONNECT, Reply(200, {}, body))
        return stream

    def _reports_in(self, event: Any) -> list[ExecutionReport]:
        if "event" not in event:
            read = {"orders": self._order_update, "orders-algo": self._stop_update}
            return each(event["data"], partial(self._update, read[event["arg"]["channel"]]))
        # The last is told a minute before OKX closes the socket for an upgrade.
        if event["event"] in ("error", "channel-conn-count-error", "notice"):
            raise VenueError(f"The stream ended: {text(event.get('msg') or event['event'])}")
        return []

    def _update(self, read: Any, row: Any) -> ExecutionReport | None:
        if rules := self._rules_by_venue_symbol.get(row["instId"]):
            return read(rules, row) if order_parsing.is_about(rules, row) else None
        for venue_symbol in _symbols_in([row]):
            self._sight(venue_symbol)
        return None

    def _order_update(self, rules: InstrumentSpec, row: Any) -> ExecutionReport | None:
        return self._whole_order(rules, row, order_parsing.order_update)

    def _stop_update(self, rules: InstrumentSpec, row: Any) -> ExecutionReport | None:
        """Once it has triggered, its orders speak for it."""
        stop = self._stop(rules, row)
        has_heirs = stop.goes_on and (stop.order_ids or row["state"] == "effective")
        return None if has_heirs or row["ordType"] not in STOP_KINDS else stop.report


def _answers(step: str, message: Any) -> bool:
    return message.get("event") in (step, "error")


def _symbols_in(listed: list[Any]) -> set[str]:
    """Of the kinds that we trade."""

    def traded(row: Any) -> str | None:
        rules = instruments.named(row["instId"])
        return row["instId"] if rules and order_parsing.is_about(rules, row) else None

    return set(each(listed, traded))
