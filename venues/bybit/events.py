"""Pairing the stream's trades with their orders, which come in messages of their own."""

import threading
from dataclasses import replace
from typing import Any

from venues.bybit import parsing
from venues.payload import amount, name, number
from venues.recent import Recent
from venues.types import ZERO, ExecutionReport, Fill, InstrumentSpec, Status

REMEMBERED_ORDERS = 5_000


class Pairing:
    """Either may come first. A trade whose order never comes is read from the list of trades."""

    def __init__(self) -> None:
        self._reports: Recent[tuple[str, str], ExecutionReport] = Recent(REMEMBERED_ORDERS)
        self._waiting: Recent[tuple[str, str], list[Fill]] = Recent(REMEMBERED_ORDERS)
        self._lock = threading.Lock()

    def order(self, rules: InstrumentSpec, row: Any) -> ExecutionReport | None:
        if not (report := parsing.order(rules, row)):
            return None
        key = rules.symbol, report.venue_order_id
        with self._lock:
            self._reports.put(key, report)
            return self._with_fills(key, report)

    def trade(self, rules: InstrumentSpec, row: Any) -> ExecutionReport | None:
        realizes = parsing.may_realize(rules, row)
        if realizes and not row.get("execPnl"):
            return None
        fill = parsing.trade(rules, row, number(row["execPnl"]) if realizes else ZERO)
        executed = amount(row["orderQty"] or 0) - amount(row["leavesQty"] or 0)
        key = rules.symbol, name(row["orderId"])
        with self._lock:
            if not (waiting := self._waiting.get(key)):
                self._waiting.put(key, waiting := [])
            waiting.append(fill)
            report = self._reports.get(key)
            if report and (report.status is not Status.OPEN or report.executed == executed):
                return self._with_fills(key, report)
        return None

    def _with_fills(self, key: tuple[str, str], report: ExecutionReport) -> ExecutionReport:
        waiting = self._waiting.get(key) or []
        report = replace(report, fills=tuple(waiting))
        waiting.clear()
        return report
