"""The `executions` channel. Only an order's first message has its terms, so they are remembered."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from venues.kraken import parsing
from venues.payload import amount, evidence, from_iso, name, number, optional
from venues.recent import Recent
from venues.types import ZERO, ExecutionReport, Fill, InstrumentSpec, OrderType, Status, Terms

REMEMBERED_ORDERS = 20_000


class Executions:
    """`sight` is told of each symbol that is not followed."""

    def __init__(self, rules: Mapping[str, InstrumentSpec], sight: Callable[[str], None]) -> None:
        self._rules, self._sight = rules, sight
        self.known = Recent[str, ExecutionReport](REMEMBERED_ORDERS)

    def remember(self, report: ExecutionReport) -> ExecutionReport:
        self.known.put(report.venue_order_id, replace(report, fills=(), raw=None))
        return report

    def report(self, row: Any) -> ExecutionReport | None:
        """None also for an order whose terms we have not heard. A pass finds that one."""
        if "symbol" in row and row["symbol"] not in self._rules:
            self._sight(name(row["symbol"]))
            return None
        if not (last := self.known.get(name(row["order_id"])) or _opening(row)):
            return None
        terms = _amended(last.terms, row)
        executed = amount(row.get("cum_qty", last.executed))
        reason = row.get("reason") or row.get("cancel_reason")
        status, reason = parsing.status(row["order_status"], reason, terms, executed)
        report = replace(
            last,
            terms=terms,
            status=status,
            executed=executed,
            time=from_iso(row["timestamp"]),
            reason=reason,
            fills=_fills(self._rules[terms.symbol], terms, row),
            raw=evidence(row),
        )
        return self.remember(report)


def _opening(row: Any) -> ExecutionReport | None:
    """An order for a sum of money has no quantity, and one with a relative price no price yet.
    One on margin is not ours to book."""
    if not (row.get("order_qty") and "symbol" in row) or row.get("margin"):
        return None
    terms = parsing.terms(
        row["symbol"],
        row["side"],
        row["order_type"],
        amount(row["order_qty"]),
        _limit(row),
        _trigger(row),
        row.get("time_in_force"),
        row.get("post_only") is True,
    )
    if terms.type is not OrderType.MARKET and not (terms.price or terms.stop_price):
        return None
    is_new = row["exec_type"] == "pending_new"
    client_id = optional(name, row.get("cl_ord_id")) or ""
    created_at = from_iso(row["timestamp"]) if is_new else None
    return ExecutionReport(terms, row["order_id"], client_id, Status.OPEN, ZERO, None, created_at)


def _amended(terms: Terms, row: Any) -> Terms:
    if not (row["exec_type"] in ("amended", "restated") or row.get("amended")):
        return terms
    return replace(
        terms,
        quantity=amount(row.get("order_qty", terms.quantity)),
        price=terms.price and (_limit(row) or terms.price),
        stop_price=terms.stop_price and (_trigger(row) or terms.stop_price),
    )


def _limit(row: Any) -> Decimal | None:
    is_absolute = row.get("limit_price_type", "static") == "static"
    return optional(amount, row.get("limit_price")) if is_absolute else None


def _trigger(row: Any) -> Decimal | None:
    triggers = row.get("triggers") or {"price": row.get("stop_price")}
    is_absolute = triggers.get("price_type", "static") == "static"
    return optional(amount, triggers.get("price" if is_absolute else "actual_price"))


def _fills(rules: InstrumentSpec, terms: Terms, row: Any) -> tuple[Fill, ...]:
    """Only a fill that the history will tell in the same way.

    That joins a taker's fills into one, and Kraken does not say whether the stream does. A maker's
    fill, or a whole order's, is the same either way. The others are left to the history.
    """
    if row["exec_type"] != "trade":
        return ()
    quantity, fees = amount(row["last_qty"]), row.get("fees", ())
    stands_alone = row.get("liquidity_ind") == "m" or quantity == terms.quantity
    if not stands_alone or {fee["asset"] for fee in fees} != {rules.quote}:
        return ()
    fill = parsing.fill(
        rules,
        row,
        venue_order_id=row["order_id"],
        trade_id=name(row["exec_id"]),
        side=terms.side,
        quantity=quantity,
        price=amount(row["last_price"]),
        fee=sum((number(fee["qty"]) for fee in fees), ZERO),
        fee_asset=rules.quote,
        time=from_iso(row["timestamp"]),
    )
    return (fill,)
