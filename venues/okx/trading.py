"""Orders at OKX: placing, cancelling and reading them.

A stop is an algo order, which makes an ordinary order with a new id when it triggers. We report
both as one order, under the stop's id.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any

from redis import Redis

from venues.endpoint import Command, Endpoint
from venues.interface import Connection, VenueError
from venues.okx import endpoints
from venues.okx import order_parsing as parse
from venues.okx.api import OkxApi, only
from venues.okx.capabilities import UNFILLED_KEPT_FOR
from venues.okx.endpoints import ENDED_ORDERS, FILLS
from venues.okx.instruments import naming
from venues.okx.order_parsing import AT_THE_MARKET, STOP_PREFIX, Stop
from venues.paging import Params, distinct, readable
from venues.payload import evidence, from_ms, name, optional, understanding
from venues.recent import Recent
from venues.transport import Transport
from venues.types import (
    ZERO,
    ExecutionReport,
    Fill,
    InstrumentSpec,
    OrderRef,
    Outcome,
    Result,
    Status,
    Terms,
    TimeInForce,
    plain,
)
from venues.unreadable import each

OUR_STOPS = "conditional,oco"  # Only these two kinds can be listed together.
LOOK_UPS_WORTH_A_LIST = 5
MARGIN = timedelta(minutes=1)
_MADE_BY_A_STOP = ("6", "7")  # Of an order's `source`.


class OkxTrading(OkxApi):
    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        self._stops: Recent[str, Stop] = Recent(2_000)  # By the id that we report.
        # By symbol and order id: the id that we report it under, and when it was made.
        self._orders: Recent[tuple[str, str], tuple[str, datetime | None]] = Recent(50_000)

    # Placing and cancelling.

    def _placing(self, order: OrderRef) -> Command:
        terms, client_id = order.terms, order.client_order_id
        rules, is_stop = self._followed(terms.symbol), terms.stop_price is not None
        # Without a clOrdId, even on a stop, ccxt would add an id and a broker's tag of its own.
        params = {**_order_params(rules, terms), "clOrdId": client_id}
        if is_stop:
            params["algoClOrdId"] = client_id

        def parse_reply(listed: Any) -> ExecutionReport:
            """It names the order, and says nothing of what became of it."""
            row = only(listed)
            if row["algoClOrdId" if is_stop else "clOrdId"] != client_id:
                raise ValueError("it is about another order")
            venue_id = STOP_PREFIX + name(row["algoId"]) if is_stop else name(row["ordId"])
            made_at = optional(from_ms, row.get("ts"))
            return ExecutionReport(
                terms, venue_id, client_id, Status.OPEN, ZERO, None, made_at, raw=evidence(row)
            )

        return Command(endpoints.PLACE_STOP if is_stop else endpoints.PLACE, params, parse_reply)

    def cancel(self, order: OrderRef) -> Outcome:
        outcome = super().cancel(order)
        is_answered = (outcome.raw or {}).get("status") in (200, 400)
        was_refused = is_answered and outcome.result in (Result.UNKNOWN, Result.REJECTED)
        if not (was_refused and order.venue_order_id.startswith(STOP_PREFIX)):
            return outcome
        try:  # The stop may have triggered.
            stop = self._ask_stop(self._followed(order.terms.symbol), order.venue_order_id)
        except VenueError:
            return outcome
        made = stop.order_ids if stop and stop.goes_on else ()
        outcomes = [self.cancel(replace(order, venue_order_id=order_id)) for order_id in made]
        unsent = (one for one in outcomes if one.result is Result.NOT_EXECUTED)
        return next(chain(unsent, outcomes), outcome)

    def _cancelling(self, order: OrderRef) -> Command:
        number = order.venue_order_id.removeprefix(STOP_PREFIX)
        is_stop = number != order.venue_order_id
        field = "algoId" if is_stop else "ordId"

        def parse_reply(listed: Any) -> None:
            """It is only accepted, and not yet done."""
            if only(listed)[field] != number:
                raise ValueError("it is about another order")

        params = {"instId": self._followed(order.terms.symbol).venue_symbol, field: number}
        return Command(endpoints.CANCEL_STOP if is_stop else endpoints.CANCEL, params, parse_reply)

    # One order, one stop, and the two as one.

    def _ask(self, endpoint: Endpoint, rules: InstrumentSpec, field: str, wanted: str) -> Any:
        """Its row, or None if the venue says that there is no such order."""

        def checked(listed: Any) -> Any:
            row = only(listed)
            if (row[field], row["instId"]) != (wanted, rules.venue_symbol):
                raise ValueError("it is about another order")
            return row

        symbol = {"instId": rules.venue_symbol} if endpoint is endpoints.LOOK_UP else {}
        return self._one(endpoint, {**symbol, field: wanted}, checked)

    def _ask_order(self, rules: InstrumentSpec, field: str, wanted: str) -> ExecutionReport | None:
        if not (row := self._ask(endpoints.LOOK_UP, rules, field, wanted)):
            return None
        with understanding("An order"):
            if not (report := self._whole_order(rules, row)):
                raise VenueError("The order is sized in the quote asset, and has no quantity yet")
            return report

    def _ask_stop(self, rules: InstrumentSpec, venue_id: str, client_id: str = "") -> Stop | None:
        by = (
            ("algoId", venue_id.removeprefix(STOP_PREFIX))
            if venue_id
            else ("algoClOrdId", client_id)
        )
        row = self._ask(endpoints.LOOK_UP_STOP, rules, *by)
        with understanding("A stop"):
            return self._stop(rules, row) if row else None

    def _stop(self, rules: InstrumentSpec, row: Any) -> Stop:
        stop = parse.stop(rules, row)
        self._stops.put(stop.report.venue_order_id, stop)
        return stop

    def _orders_of(self, rules: InstrumentSpec, order_ids: Iterable[str]) -> list[ExecutionReport]:
        found = [self._ask(endpoints.LOOK_UP, rules, "ordId", order_id) for order_id in order_ids]
        with understanding("An order"):
            reports = [report for row in found if row and (report := parse.order(rules, row))]
        if len(reports) < len(found):
            raise VenueError("The stop has triggered, and the venue does not show its order")
        return reports

    def _whole_order(
        self,
        rules: InstrumentSpec,
        row: Any,
        read: Callable[[InstrumentSpec, Any], ExecutionReport | None] = parse.order,
    ) -> ExecutionReport | None:
        """An order's report, under its stop's id if it came of one."""
        if not (report := read(rules, row)):
            return None
        whole = report
        if row.get("algoId"):
            stop = self._stops.get(stop_id := STOP_PREFIX + name(row["algoId"]))
            if not stop or (stop.goes_on and stop.report.terms.quantity != report.terms.quantity):
                stop = self._ask_stop(rules, stop_id)
            if stop and stop.goes_on:
                others = (one for one in stop.order_ids if one != report.venue_order_id)
                whole = parse.under(stop, [report, *self._orders_of(rules, others)])
            elif not stop and (row.get("algoClOrdId") or row.get("source") in _MADE_BY_A_STOP):
                raise VenueError("An order came of a stop that the venue does not show yet")
        known = whole.venue_order_id, report.created_at
        self._orders.put((rules.symbol, report.venue_order_id), known)
        return whole

    def _whole_stop(self, rules: InstrumentSpec, stop: Stop) -> ExecutionReport:
        made = self._orders_of(rules, stop.order_ids) if stop.goes_on else []
        return parse.under(stop, made) if made else stop.report

    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        rules = self._followed(symbol)
        if not venue_order_id.startswith(STOP_PREFIX):
            if venue_order_id:
                return self._ask_order(rules, "ordId", venue_order_id)
            if report := self._ask_order(rules, "clOrdId", client_order_id):
                return report
        stop = self._ask_stop(rules, venue_order_id, client_order_id)
        return (
            None if not stop or self._is_forgotten(rules, stop) else self._whole_stop(rules, stop)
        )

    def _is_forgotten(self, rules: InstrumentSpec, stop: Stop) -> bool:
        """OKX keeps a stop for longer than an order of it that has ended unfilled."""
        is_old = stop.report.time and self.now() - stop.report.time > UNFILLED_KEPT_FOR
        asked = (self._ask(endpoints.LOOK_UP, rules, "ordId", one) for one in stop.order_ids)
        return bool(is_old and stop.goes_on and stop.order_ids) and not any(asked)

    # Lists.

    def _open_rows(self, params: Params) -> tuple[list[Any], list[Any]]:
        """Stops come first, so that one that triggers between the two lists is not missed."""
        stops = chain.from_iterable(
            self._list(endpoints.OPEN_STOPS, {**params, "ordType": kinds}, "algoId")
            for kinds in (OUR_STOPS, "trigger")
        )
        orders = self._list(endpoints.OPEN_ORDERS, params, "ordId")
        return distinct(stops, "algoId"), distinct(orders, "ordId")

    def _reports(
        self, wanted: Sequence[InstrumentSpec], stops: list[Any], orders: list[Any]
    ) -> list[ExecutionReport]:
        by_name = {rules.venue_symbol: rules for rules in wanted}

        def read(is_stop: bool, row: Any) -> ExecutionReport | None:
            if not ((rules := by_name.get(row["instId"])) and parse.is_about(rules, row)):
                return None
            if is_stop:
                return self._whole_stop(rules, self._stop(rules, row))
            return self._whole_order(rules, row)

        found = (*each(stops, partial(read, True)), *each(orders, partial(read, False)))
        return list({(one.terms.symbol, one.venue_order_id): one for one in found}.values())

    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        wanted = [self._followed(symbol) for symbol in symbols]
        params = naming(wanted[0]) if len(wanted) == 1 else {}
        return self._reports(wanted, *self._open_rows(params)) if wanted else []

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        """The open lists come first, so that an order which ends meanwhile is in the others."""
        rules = self._followed(symbol)
        stops, orders = self._open_rows(naming(rules))
        stops += distinct(self._stops_that_ended_waiting(rules, since), "algoId")
        orders += distinct(self._history(ENDED_ORDERS, naming(rules), since, until), "ordId")
        return [
            report
            for report in self._reports([rules], stops, orders)
            # A stop counts as made when it triggered, too.
            if since <= max(filter(None, (report.created_at, report.time)), default=since)
            and (report.created_at or until) <= until
        ]

    def _stops_that_ended_waiting(
        self, rules: InstrumentSpec, since: datetime
    ) -> Iterator[list[Any]]:
        """The list takes no span of time, and one state at a time."""
        for state in ("canceled", "order_failed"):
            params = {**naming(rules), "ordType": OUR_STOPS, "state": state}
            for page in self._list(endpoints.ENDED_STOPS, params, "algoId"):
                yield page
                if any(readable(page, lambda row: from_ms(row["cTime"]) < since)):
                    break

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        """A fill does not say whether its order came of a stop. The order does."""
        rules = self._followed(symbol)
        fills = self._fills(rules, {}, since, until)
        order_ids = {fill.venue_order_id for fill in fills}
        if sum(not self._orders.get((symbol, one)) for one in order_ids) > LOOK_UPS_WORTH_A_LIST:
            pages = self._history(ENDED_ORDERS, naming(rules), since - MARGIN, until)
            self._reports([rules], [], distinct(pages, "ordId"))
        ids = {one: self._known(rules, one)[0] for one in order_ids}
        return [replace(fill, venue_order_id=ids[fill.venue_order_id]) for fill in fills]

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        rules, order_ids = self._followed(symbol), [venue_order_id]
        if venue_order_id.startswith(STOP_PREFIX):
            if not (stop := self._ask_stop(rules, venue_order_id)):
                raise VenueError("The venue does not show this stop")
            order_ids = [*stop.order_ids] if stop.goes_on else []
        found, now = [], self.now()
        for order_id in order_ids:
            since = self._known(rules, order_id)[1] or now - FILLS.recent_for
            fills = self._fills(rules, {"ordId": order_id}, since - MARGIN, now + MARGIN)
            found += [fill for fill in fills if fill.venue_order_id == order_id]
        return [replace(fill, venue_order_id=venue_order_id) for fill in found]

    def _fills(
        self, rules: InstrumentSpec, params: Params, since: datetime, until: datetime
    ) -> list[Fill]:
        pages = self._history(FILLS, {**naming(rules), **params}, since, until)
        fills = each(distinct(pages, "billId")[::-1], partial(parse.fill, rules))
        return sorted(fills, key=lambda fill: fill.time)

    def _known(self, rules: InstrumentSpec, order_id: str) -> tuple[str, datetime | None]:
        """The id that an order is reported under, and when it was made, as far as is shown yet."""
        if not self._orders.get((rules.symbol, order_id)):
            row = self._ask(endpoints.LOOK_UP, rules, "ordId", order_id)
            self._reports([rules], [], [row] if row else [])
        return self._orders.get((rules.symbol, order_id)) or (order_id, None)


def _order_params(rules: InstrumentSpec, terms: Terms) -> dict[str, Any]:
    """Spot is always for cash: OKX refuses that in the modes where an order could borrow."""
    params: dict[str, Any] = {
        "instId": rules.venue_symbol,
        "tdMode": "cross" if rules.perpetual else "cash",
        "side": terms.side.value,
        "sz": plain(terms.quantity / rules.contract_size),
    }
    if terms.reduce_only and rules.perpetual:
        params["reduceOnly"] = True
    is_spot_market = terms.price is None and not rules.perpetual
    if is_spot_market and (terms.stop_price is None or terms.side.sign > 0):
        params["tgtCcy"] = "base_ccy"  # Or a purchase's size would be in the quote asset.
    if terms.stop_price is not None:
        price = plain(terms.price) if terms.price else AT_THE_MARKET
        levels = {"slTriggerPx": plain(terms.stop_price), "slOrdPx": price}
        return {**params, **levels, "ordType": "conditional", "slTriggerPxType": "last"}
    if terms.price is None:
        # Without banAmend, OKX cuts an order down to the funds.
        return {**params, "ordType": "market", **({"banAmend": True} if is_spot_market else {})}
    in_force = terms.time_in_force or TimeInForce.GTC
    kind = "limit" if in_force is TimeInForce.GTC else in_force.lower()
    return {**params, "ordType": "post_only" if terms.post_only else kind, "px": plain(terms.price)}
