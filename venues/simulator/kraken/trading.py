"""Placing and cancelling at Kraken, and what its orders cost."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.kraken.capabilities import cancel_cost
from venues.payload import from_iso, number, to_ms
from venues.simulator.clearing import Cash, rounded_up
from venues.simulator.dialect import Call, Dialect
from venues.simulator.faults import Kind
from venues.simulator.kraken import wire
from venues.simulator.kraken.gateway import Failure, Gateway, Params, Route, is_set
from venues.simulator.records import Account, Denial, Denied, Event, Market, Order, Trade
from venues.types import InstrumentSpec, OrderType, Side, Status, Terms, TimeInForce

MOST_OPEN_ORDERS = 80  # On one pair.
DEADLINE_MS = range(2_000, 60_001)  # How far ahead it may be.
_CLIENT_ID = re.compile(r"[ -~]{1,18}|[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_TYPES = {words: kind for kind, words in wire.ORDER_TYPES.items()}
_DENIALS = {
    Denial.FUNDS: "EOrder:Insufficient funds",
    Denial.MARKET_CLOSED: "EService:Market in cancel_only mode",
}


class KrakenCash(Cash):
    """Each order says in which of its two assets it pays the fee."""

    def admit(self, account: Account, terms: Terms, value: Decimal) -> None:
        super().admit(account, terms, value * (1 + Decimal(account.settings["fee_rate"])))

    def fee(self, account: Account, rules: InstrumentSpec, trade: Trade) -> tuple[str, Decimal]:
        share = trade.quantity * Decimal(account.settings["fee_rate"])
        if self.exchange.archives[trade.key].orders[trade.order_serial].notes["fee"] == "fcib":
            return rules.base, rounded_up(share)
        return rules.quote, rounded_up(share * trade.price)


class Trading:
    def __init__(self, dialect: Dialect, gateway: Gateway) -> None:
        self._dialect, self._gateway, self._exchange = dialect, gateway, dialect.exchange

    def routes(self) -> dict[str, Route]:
        return {
            "AddOrder": Route(self._add, "place", "modify-trades", 0),
            "CancelOrder": Route(self._cancel, "cancel", "close-trades", 0),
            "CancelOrderBatch": Route(self._cancel_batch, "cancel", "close-trades", 0),
        }

    def enter(
        self, account: Account, terms: Terms, client_id: str, origin: str, fee_flag: str
    ) -> Order:
        """What other venues refuse is accepted here, and then ended or triggered."""
        exchange, notes = self._exchange, {"fee": fee_flag}
        try:
            return exchange.place(account, terms, client_id, origin, notes)
        except Denied as denied:
            if denied.denial in _DENIALS:
                raise
            price = terms.price or exchange.markets[terms.symbol].price
            exchange.clearing.admit(account, terms, terms.quantity * price)
            order = exchange.accept(account, terms, client_id, origin, notes)
        if terms.post_only:
            return exchange.close(order, Status.REJECTED)
        now_ms = exchange.clock.now_ms()
        return exchange.release(exchange.update(Event.TRIGGERED, order, triggered_ms=now_ms))

    def _add(self, call: Call, params: Params) -> Any:
        if "deadline" in params:
            ahead_ms = to_ms(from_iso(params["deadline"])) - call.arrived_ms
            if ahead_ms not in DEADLINE_MS:
                raise Failure("EGeneral:Invalid arguments:deadline")
        market, flags = self._gateway.market(params["pair"]), params.get("oflags", "").split(",")
        if not self._gateway.counters.take("orders", call.key + market.rules.symbol, 1):
            raise Failure("EOrder:Rate limit exceeded")
        terms, client_id = _terms(market, params, flags), params.get("cl_ord_id", "")
        self._check_room(call, terms, client_id, params)
        if is_set(params, "validate"):
            return {"descr": {"order": f"{terms.side} {params['volume']} {params['pair']}"}}
        usual = "fciq" if terms.side is Side.BUY else "fcib"
        fee_flag = next((each for each in ("fciq", "fcib") if each in flags), usual)
        try:
            order = self.enter(self._exchange.accounts[call.key], terms, client_id, "api", fee_flag)
        except Denied as denied:
            raise Failure(_DENIALS[denied.denial]) from None
        summary = wire.order_row(market.rules, order, [])["descr"]["order"]
        return {"txid": [wire.txid("O", order.serial)], "descr": {"order": summary}}

    def _check_room(self, call: Call, terms: Terms, client_id: str, params: Params) -> None:
        archive = self._exchange.archives[call.key]
        if client_id and ("userref" in params or not _CLIENT_ID.fullmatch(client_id)):
            raise Failure("EGeneral:Invalid arguments:cl_ord_id")
        if client_id and self._open_as(call, client_id):
            raise Failure("EGeneral:Invalid arguments:cl_ord_id not unique")
        is_limited = not self._dialect.simulator.limits.lifted
        if is_limited and len(archive.open[terms.symbol]) >= MOST_OPEN_ORDERS:
            raise Failure("EOrder:Orders limit exceeded")

    def _open_as(self, call: Call, client_id: str) -> Order | None:
        archive = self._exchange.archives[call.key]
        orders = (archive.orders[each] for each in archive.by_client_id.get(client_id, []))
        return next((each for each in orders if each.is_open), None)

    def _cancel(self, call: Call, params: Params) -> Any:
        if "cl_ord_id" in params:
            order = self._open_as(call, params["cl_ord_id"])
        else:
            order = self._exchange.archives[call.key].orders.get(wire.serial_in(params["txid"]))
        if order and order.is_open and not self._charge(order, always=False):
            raise Failure("EOrder:Rate limit exceeded")
        if not (order and self._end(call, order)):
            raise Failure("EOrder:Unknown order")
        return {"count": 1, "pending": call.meets(Kind.IGNORE_CANCEL)}

    def _cancel_batch(self, call: Call, params: Params) -> Any:
        """It is taken whatever the counter says."""
        known, count = self._exchange.archives[call.key].orders, 0
        for each in params["orders"]:
            if (order := known.get(wire.serial_in(str(each)))) and order.is_open:
                self._charge(order, always=True)
                count += self._end(call, order)
        return {"count": count}

    def _charge(self, order: Order, always: bool) -> bool:
        cost = cancel_cost((self._exchange.clock.now_ms() - order.created_ms) / 1000)
        return self._gateway.counters.take("orders", order.key + order.terms.symbol, cost, always)

    def _end(self, call: Call, order: Order) -> bool:
        if call.meets(Kind.DENY_ORDER) or not self._dialect.race(call, order).is_open:
            return False
        if not call.meets(Kind.IGNORE_CANCEL):
            self._exchange.close(order, Status.CANCELED)
        return True


def _terms(market: Market, params: Params, flags: list[str]) -> Terms:
    rules = market.rules
    if params["ordertype"] not in _TYPES or "leverage" in params or "viqc" in flags:
        raise Failure("EAPI:Feature disabled")
    terms = Terms(
        rules.symbol, Side(params["type"]), _TYPES[params["ordertype"]], number(params["volume"])
    )
    if terms.type in (OrderType.STOP, OrderType.STOP_LIMIT):
        terms = replace(terms, stop_price=_price(rules, params["price"]))
    if terms.type in (OrderType.LIMIT, OrderType.STOP_LIMIT):
        terms = replace(
            terms,
            price=_price(rules, params["price2" if terms.stop_price else "price"]),
            time_in_force=TimeInForce(params.get("timeinforce", "GTC")),
            post_only="post" in flags and not terms.stop_price,
        )
    if terms.quantity < rules.min_quantity:
        raise Failure("EOrder:Order minimum not met")
    if terms.quantity % rules.step:
        raise Failure("EGeneral:Invalid arguments:volume")
    if terms.quantity * (terms.price or market.price) < rules.min_value:
        raise Failure("EOrder:Cost minimum not met")
    return terms


def _price(rules: InstrumentSpec, text: str) -> Decimal:
    if (price := number(text)) <= 0:
        raise Failure("EOrder:Invalid price")
    if price % rules.tick:
        raise Failure("EOrder:Tick size check failed")
    return price
