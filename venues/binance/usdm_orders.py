"""Orders, stops and fills on Binance USD-M.

A stop waits in a service of its own, and turns into an ordinary order with a new id when it
triggers. We report both as one order, under the stop's id.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from redis import Redis

from venues import unreadable
from venues.binance import usdm_endpoints as api
from venues.binance import usdm_parsing as parse
from venues.binance.common import (
    ORDER_CURSOR,
    PAGE_SIZE,
    TRADE_CURSOR,
    Binance,
)
from venues.binance.usdm_parsing import STOP_PREFIX, STOP_SUFFIX
from venues.endpoint import Command
from venues.interface import Connection, VenueError
from venues.paging import readable
from venues.payload import Malformed, name, rows
from venues.recent import Recent
from venues.refusals import Refused
from venues.transport import Transport
from venues.types import (
    ExecutionReport,
    Fill,
    InstrumentSpec,
    OrderRef,
    Outcome,
    Result,
    TimeInForce,
    plain,
)

STOP_CURSOR = ("algoId", "algoId")


class UsdmOrders(Binance):
    order_costs = api.PLACE.costs
    cancel_costs = api.CANCEL.costs
    history_window = timedelta(days=7)

    def __init__(self, connection: Connection, redis: Redis, transport: Transport) -> None:
        super().__init__(connection, redis, transport)
        # Our stops by client id, each with the id of the order that it turned into.
        self._stops: Recent[str, tuple[ExecutionReport, str]] = Recent(2_000)
        # By symbol and order id: the id that we report the order under.
        self._reported_as: Recent[tuple[str, str], str] = Recent(50_000)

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

        return Command(api.PLACE_STOP if terms.stop_price else api.PLACE, params, parse_reply)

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
            return Command(
                api.CANCEL, {"symbol": rules.venue_symbol, "orderId": number}, parse_reply
            )
        return Command(api.CANCEL_STOP, {"algoId": number}, parse_reply)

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
        return self._one(api.LOOK_UP_STOP, by, partial(self._stop, rules))

    def _ask_order(self, rules: InstrumentSpec, **by: str) -> ExecutionReport | None:
        params = {"symbol": rules.venue_symbol, **by}
        return self._one(api.LOOK_UP, params, partial(parse.order, rules))

    def _whole_order(self, report: ExecutionReport) -> ExecutionReport:
        """An order's report, under its stop's id if it came of one of ours."""
        rules = self._rules[report.terms.symbol]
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
                return self._whole_order(report)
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
            stops = self._open(api.OPEN_STOPS, api.ALL_OPEN_ORDERS_WEIGHT, symbols, self._stop)
        orders = self._open(api.OPEN_ORDERS, api.ALL_OPEN_ORDERS_WEIGHT, symbols, parse.order)
        waiting = [stop for stop, successor in stops if not successor]
        whole = _each_whole(orders, self._whole_order)
        return list({(r.terms.symbol, r.venue_order_id): r for r in (*waiting, *whole)}.values())

    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        rules, span, stops = self._followed(symbol), (since, until), []
        with self._if_served():
            stops = self._history(api.STOPS, rules, span, STOP_CURSOR, partial(self._stop, rules))
        orders = self._history(api.ORDERS, rules, span, ORDER_CURSOR, partial(parse.order, rules))
        found = {each.venue_order_id: each for each in _each_whole(orders, self._whole_order)}
        successors = {stop.venue_order_id: successor for stop, successor in stops}
        rest = _each_whole(
            [stop for stop, _ in stops if stop.venue_order_id not in found],
            lambda stop: self._whole_stop(rules, stop, successors[stop.venue_order_id]),
        )
        return [*found.values(), *rest]

    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        rules = self._followed(symbol)
        parse_trade = partial(parse.trade, rules)
        fills = self._history(api.TRADES, rules, (since, until), TRADE_CURSOR, parse_trade)
        listed = self._unknown_orders(rules, {fill.venue_order_id for fill in fills})
        ids: dict[str, str] = {}

        def under_its_order(fill: Fill) -> Fill:
            """A trade does not say whether its order came of a stop. The order does."""
            if (order_id := fill.venue_order_id) not in ids:
                known = self._reported_as.get((symbol, order_id))
                if not known:
                    report = listed.get(order_id) or self._ask_order(rules, orderId=order_id)
                    known = self._whole_order(report).venue_order_id if report else None
                ids[order_id] = known or order_id
            return replace(fill, venue_order_id=ids[order_id])

        return _each_whole(fills, under_its_order)

    def _unknown_orders(self, rules: InstrumentSpec, ids: set[str]) -> dict[str, ExecutionReport]:
        """As many as are cheaper to list than to look up."""
        unknown = {each for each in ids if not self._reported_as.get((rules.symbol, each))}
        found: dict[str, ExecutionReport] = {}
        while len(unknown) > api.ORDERS.costs["weight"]:
            first = min(unknown, key=int)
            params = {"symbol": rules.venue_symbol, "orderId": first, "limit": PAGE_SIZE}
            page = readable(self._read(api.ORDERS, params, rows), partial(parse.order, rules))
            found |= {each.venue_order_id: each for each in page if each.venue_order_id in unknown}
            unknown -= {first, *found}
        return found

    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]:
        rules, order_id = self._followed(symbol), venue_order_id
        if venue_order_id.startswith(STOP_PREFIX):
            if not (found := self._ask_stop(rules, venue_order_id)):
                raise VenueError("The venue does not show this stop")
            if not self._whole_stop(rules, *found).executed:
                return []
            order_id = found[1]
        fills = self._fills_of(api.ORDER_TRADES, rules, order_id, partial(parse.trade, rules))
        return [replace(fill, venue_order_id=venue_order_id) for fill in fills]

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        stops: set[str] = set()
        with self._if_served():
            stops = self._symbols_in(api.OPEN_STOPS, api.ALL_OPEN_ORDERS_WEIGHT)
        return stops | self._symbols_in(api.OPEN_ORDERS, api.ALL_OPEN_ORDERS_WEIGHT)


def _each_whole[T: (ExecutionReport, Fill)](found: list[T], complete: Callable[[T], T]) -> list[T]:
    """Completing one may take a look-up. If that cannot be read, only this one is set aside."""
    whole = []
    for each in found:
        try:
            whole.append(complete(each))
        except Malformed as error:
            unreadable.set_aside(error, each.raw)
    return whole
