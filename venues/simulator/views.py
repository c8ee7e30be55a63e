"""What a request sees of an account: the present, or the state of a while ago."""

from collections import deque
from collections.abc import Iterator, Sequence

from venues.simulator.archive import Archive
from venues.simulator.records import Change, Entry, Order, Trade, Wallet


class View:
    """The archive as it was before the `unseen` changes."""

    def __init__(self, archive: Archive, wallet: Wallet, unseen: Sequence[Change] = ()) -> None:
        self.wallet = wallet
        self._archive = archive
        self._old = {each.order.serial: each.before for each in reversed(unseen) if each.order}
        self._hidden = {new.serial for each in unseen if (new := each.trade or each.entry)}

    def order(self, serial: int) -> Order | None:
        return self._old[serial] if serial in self._old else self._archive.orders.get(serial)

    def numbered(self, symbol: str, number: int) -> Order | None:
        return self.order(self._archive.by_number.get((symbol, number), 0))

    def placed_as(self, client_id: str) -> Iterator[Order]:
        """Newest first."""
        serials = self._archive.by_client_id.get(client_id, [])
        return filter(None, map(self.order, reversed(serials)))

    def open_orders(self, symbol: str = "") -> list[Order]:
        serials = {order.serial for order in self._archive.open_orders(symbol)} | set(self._old)
        orders = filter(None, map(self.order, sorted(serials)))
        return [order for order in orders if order.is_open and symbol in ("", order.terms.symbol)]

    def orders(
        self,
        symbol: str,
        by: str,
        low: int | None,
        high: int | None,
        newest_first: bool = False,
        kind: str = "orders",
    ) -> Iterator[Order]:
        """`by` is "number" or "time". Without a symbol, only "time"."""
        serials = self._archive.series[kind, symbol, by].between(low, high, newest_first)
        return filter(None, map(self.order, serials))

    def trades(
        self, symbol: str, by: str, low: int | None, high: int | None, newest_first: bool = False
    ) -> Iterator[Trade]:
        serials = self._archive.series["trades", symbol, by].between(low, high, newest_first)
        return (self._archive.trades[serial] for serial in serials if serial not in self._hidden)

    def trades_of(self, order: Order) -> list[Trade]:
        trades = self._archive.trades_of.get(order.serial, [])
        return [trade for trade in trades if trade.serial not in self._hidden]

    def entries(self) -> list[Entry]:
        return [entry for entry in self._archive.entries if entry.serial not in self._hidden]


class Lag:
    """Holds back each change made from now on, for some seconds."""

    def __init__(self, seconds: float, wallet: Wallet) -> None:
        self._seconds = seconds
        self._wallet = wallet.copy()
        self._unseen: deque[tuple[float, Change, Wallet]] = deque()

    def note(self, change: Change, now: float) -> None:
        self._unseen.append((now + self._seconds, change, change.account.wallet.copy()))

    def view(self, archive: Archive, now: float) -> View:
        while self._unseen and self._unseen[0][0] <= now:
            self._wallet = self._unseen.popleft()[2]
        return View(archive, self._wallet, [change for _, change, _ in self._unseen])
