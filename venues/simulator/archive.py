"""One account's orders, trades and entries, indexed so that no request walks its history."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator

from venues.simulator.records import Entry, Order, Trade


class Series:
    """Serials in the order of one figure: a number, or a time."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, int]] = []

    def add(self, figure: int, serial: int) -> None:
        insort(self._rows, (figure, serial))

    def between(self, low: int | None, high: int | None, newest_first: bool) -> Iterator[int]:
        """Both ends are included."""
        start = 0 if low is None else bisect_left(self._rows, (low,))
        stop = len(self._rows) if high is None else bisect_left(self._rows, (high + 1,))
        places = range(start, stop)
        return (self._rows[place][1] for place in (places[::-1] if newest_first else places))


class Archive:
    def __init__(self) -> None:
        self.orders: dict[int, Order] = {}
        self.trades: dict[int, Trade] = {}
        self.entries: list[Entry] = []
        self.open: defaultdict[str, dict[int, Order]] = defaultdict(dict)  # By symbol and serial.
        self.by_number: dict[tuple[str, int], int] = {}
        self.by_client_id: defaultdict[str, list[int]] = defaultdict(list)
        self.trades_of: defaultdict[int, list[Trade]] = defaultdict(list)
        # By kind (orders, stops, triggered, trades), symbol or "" for all, and "number" or "time".
        self.series: defaultdict[tuple[str, str, str], Series] = defaultdict(Series)

    def keep_order(self, order: Order) -> None:
        symbol = order.terms.symbol
        before = self.orders.get(order.serial)
        if order.triggered_ms and not (before and before.triggered_ms):
            self._list("triggered", symbol, order.number, order.triggered_ms, order.serial)
        if not before and order.terms.stop_price:
            self._list("stops", symbol, order.serial, order.created_ms, order.serial)
        if not before:
            self.by_number[symbol, order.number] = order.serial
            self.by_client_id[order.client_id].append(order.serial)
            self._list("orders", symbol, order.number, order.created_ms, order.serial)
        self.orders[order.serial] = order
        if order.is_open:
            self.open[symbol][order.serial] = order
        else:
            self.open[symbol].pop(order.serial, None)

    def keep_trade(self, trade: Trade) -> None:
        self.trades[trade.serial] = trade
        self.trades_of[trade.order_serial].append(trade)
        self._list("trades", trade.symbol, trade.number, trade.time_ms, trade.serial)

    def open_orders(self, symbol: str = "") -> list[Order]:
        groups = [self.open[symbol]] if symbol else self.open.values()
        return [order for group in groups for order in group.values()]

    def _list(self, kind: str, symbol: str, number: int, time_ms: int, serial: int) -> None:
        self.series[kind, symbol, "number"].add(number, serial)
        self.series[kind, symbol, "time"].add(time_ms, serial)
        self.series[kind, "", "time"].add(time_ms, serial)
