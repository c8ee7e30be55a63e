"""Kraken's private reads. Its lists are of the whole account, newest first, in short pages."""

import itertools
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from venues.payload import number, whole
from venues.simulator.dialect import Call, Dialect
from venues.simulator.faults import Kind
from venues.simulator.kraken import wire
from venues.simulator.kraken.gateway import Failure, Gateway, Params, Route, is_set, permissions
from venues.simulator.records import Entry, Order, Trade
from venues.simulator.views import View
from venues.types import ZERO

PAGE = 50
LARGEST_TRADES_PAGE = 100


class AccountData:
    def __init__(self, dialect: Dialect, gateway: Gateway) -> None:
        self._dialect, self._gateway, self._exchange = dialect, gateway, dialect.exchange

    def routes(self) -> dict[str, Route]:
        return {
            "Balance": Route(self._totals, "holdings", "query-funds"),
            "BalanceEx": Route(self._balances, "holdings", "query-funds"),
            "OpenOrders": Route(self._open_orders, "open_orders", "query-open-trades"),
            "ClosedOrders": Route(self._closed_orders, "orders", "query-closed-trades"),
            "QueryOrders": Route(self._query_orders, "look_up", "query-open-trades"),
            "TradesHistory": Route(self._trades, "fills", "query-closed-trades", 2),
            "Ledgers": Route(self._ledger, "activities", "query-ledger", 2),
            "OpenPositions": Route(self._positions, permission="query-open-trades"),
            "TradeVolume": Route(self._fees, permission="query-funds"),
            "GetApiKeyInfo": Route(self._key_info),
        }

    def _totals(self, call: Call, params: Params) -> Any:
        return {asset: row["balance"] for asset, row in self._balances(call, params).items()}

    def _balances(self, call: Call, params: Params) -> Any:
        wallet, settings, rows = self._dialect.view(call).wallet, self._settings(call), {}
        for asset, total in wallet.totals.items():
            held = wallet.locked.get(asset, ZERO)
            if asset in settings["auto_earn"]:  # What is free earns, under another name.
                rows[f"{wire.altname(asset)}.F"] = _balance(total - held, ZERO)
                total = held
            rows[wire.asset_id(asset)] = _balance(total, held)
        if used := Decimal(settings["credit_used"]):
            credit = {"credit": wire.digits(2 * used), "credit_used": wire.digits(used)}
            rows["ZUSD"] = rows.get("ZUSD", _balance(ZERO, ZERO)) | credit
        return rows

    def _open_orders(self, call: Call, params: Params) -> Any:
        view = self._dialect.view(call)
        orders = _placed_as(call, view, params) if "cl_ord_id" in params else view.open_orders()
        return {"open": self._order_rows(view, (each for each in orders if each.is_open), params)}

    def _closed_orders(self, call: Call, params: Params) -> Any:
        view, (low, high) = self._dialect.view(call), _span(params)
        by = params.get("closetime", "both")
        if "cl_ord_id" in params:
            orders = _placed_as(call, view, params)
        else:
            orders = view.orders("", "time", None if by == "close" else low, high)
        closed = {
            (each.updated_ms, each.serial): each
            for each in orders
            if not each.is_open
            and low <= (each.updated_ms if by == "close" else each.created_ms)
            and (each.created_ms if by == "open" else each.updated_ms) <= high
        }
        page, rest = _page(closed, params, PAGE)
        return {"closed": self._order_rows(view, page, params), **rest}

    def _query_orders(self, call: Call, params: Params) -> Any:
        view = self._dialect.view(call)
        orders = [view.order(wire.serial_in(each)) for each in params["txid"].split(",")]
        if call.meets(Kind.DENY_ORDER) or not all(orders):
            raise Failure("EOrder:Invalid order")
        return self._order_rows(view, filter(None, orders), params)

    def _order_rows(self, view: View, orders: Iterable[Order], params: Params) -> Any:
        rows = {}
        for order in orders:
            trades, rules = view.trades_of(order), self._exchange.markets[order.terms.symbol].rules
            row = rows[wire.txid("O", order.serial)] = wire.order_row(rules, order, trades)
            if trades and is_set(params, "trades"):
                row["trades"] = [wire.txid("T", each.serial) for each in trades]
        return rows

    def _trades(self, call: Call, params: Params) -> Any:
        symbol = self._gateway.market(params["pair"]).rules.symbol if "pair" in params else ""
        trades = self._dialect.view(call).trades(symbol, "time", *_span(params))
        merges = self._settings(call)["consolidates"] and is_set(params, "consolidate_taker", True)

        def told_as_one(trade: Trade) -> object:
            return (trade.order_serial,) if merges and not trade.is_maker else trade.serial

        groups = (list(parts) for _, parts in itertools.groupby(trades, told_as_one))
        size = min(whole(params.get("limit", PAGE)), LARGEST_TRADES_PAGE)
        page, rest = _page({(g[0].time_ms, g[0].serial): g for g in groups}, params, size)
        orders, markets = self._exchange.archives[call.key].orders, self._exchange.markets
        rows = {
            wire.txid("T", parts[0].serial): wire.trade_row(
                markets[parts[0].symbol].rules, orders[parts[0].order_serial], parts
            )
            for parts in page
        }
        return {"trades": rows, **rest}

    def _ledger(self, call: Call, params: Params) -> Any:
        view, (low, high) = self._dialect.view(call), _span(params)
        records: list[Trade | Entry] = [*view.trades("", "time", low, None), *view.entries()]
        balances, found = dict(view.wallet.totals), {}
        for record in sorted(records, key=lambda each: each.serial, reverse=True):
            rows = zip(record.movements.items(), wire.ledger_rows(record), strict=True)
            for place, ((asset, change), (ledger_id, row)) in enumerate(rows):
                row["balance"] = wire.digits(balances.get(asset), 4)
                balances[asset] = balances.get(asset, ZERO) - change
                is_wanted = params.get("type", "all") in ("all", row["type"])
                if is_wanted and low <= record.time_ms <= high:
                    found[record.time_ms, 10 * record.serial + place] = ledger_id, row
        page, rest = _page(found, params, PAGE)
        return {"ledger": dict(page), **rest}

    def _positions(self, call: Call, params: Params) -> Any:
        """They are only listed. Nothing here trades on margin."""
        return {
            wire.txid("T", place): {"pair": pair, "posstatus": "open", "type": "buy", "vol": "1.0"}
            for place, pair in enumerate(self._settings(call)["margin_positions"], 1)
        }

    def _fees(self, call: Call, params: Params) -> Any:
        fee = {"fee": wire.digits(100 * Decimal(self._settings(call)["fee_rate"]), 4)}
        fees = {wire.pair_id(each.rules): fee for each in self._gateway.markets(params)}
        return {"currency": "ZUSD", "volume": "0.0000", "fees": fees, "fees_maker": fees}

    def _key_info(self, call: Call, params: Params) -> Any:
        account = self._exchange.accounts[call.key]
        digits = f"{account.number:012X}"
        return {
            "apiKeyName": "simulated",
            "apiKey": call.given_key,
            "nonce": str(params["nonce"]),
            "nonceWindow": 0,
            "permissions": permissions(account),
            "iban": f"AA00 {digits[:4]} {digits[4:8]} {digits[8:]}",
            **dict.fromkeys(("validUntil", "queryFrom", "queryTo"), "0"),
            "ipAllowlist": [],
        }

    def _settings(self, call: Call) -> dict[str, Any]:
        return self._exchange.accounts[call.key].settings


def _balance(total: Decimal, held: Decimal) -> dict[str, str]:
    return {"balance": wire.digits(total, 4), "hold_trade": wire.digits(held, 4)}


def _placed_as(call: Call, view: View, params: Params) -> Iterable[Order]:
    return () if call.meets(Kind.DENY_ORDER) else view.placed_as(params["cl_ord_id"])


def _span(params: Params) -> tuple[int, int]:
    """In milliseconds, with both ends included. On the wire, the start is not."""
    start, end = number(params.get("start", 0)), number(params.get("end", 10**11))
    return int(start * 1000) + 1, int(end * 1000)


def _page[T](
    records: dict[tuple[int, int], T], params: Params, size: int
) -> tuple[list[T], dict[str, Any]]:
    """Of records by their time and serial; and what the reply says of the other pages."""
    places = sorted(records, reverse=True)
    if not is_set(params, "with_cursor"):
        page = places[whole(params.get("ofs", 0)) :][:size]
        return [records[each] for each in page], {"count": len(places)}
    if "cursor" in params:
        last = tuple(map(int, bytes.fromhex(params["cursor"]).split(b":")))
        places = [each for each in places if each < last]
    rest: dict[str, Any] = {"count": 0}
    if len(places) > size:
        rest["cursor"] = {"next": (b"%d:%d" % places[size - 1]).hex()}
    return [records[each] for each in places[:size]], rest
