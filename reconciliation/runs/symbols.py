"""One pass's checks of single symbols. One that fails waits its turn and holds up no other."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from orders.store import account_queries
from reconciliation import store
from reconciliation.models import Cursor
from reconciliation.rules.balances import LATEST_LIST, SETTLING
from reconciliation.runs.reading import CLOCK_MARGIN, LONGEST_LIST, VenueReader
from venues.interface import Throttled, VenueError

# A pass stops reading lists once it has spent this much of the venue's allowance, so that a long
# catch-up does not hold up the balances. It always reads a few, so that the catch-up gets on.
ROOM_SECONDS = 2.0
FEWEST_LISTS = 2
# After a gap the account waits for its histories, so those also take what the venue's current
# window has to spare: up to this share of it, which leaves room for the passes and the orders.
CATCH_UP_SHARE = 0.4
LONGEST_CATCH_UP = timedelta(seconds=5)  # In one pass.
RETRY = timedelta(seconds=3)


class Symbols:
    def __init__(
        self, reader: VenueReader, keep_lease: Callable[[], None], spent_seconds: float
    ) -> None:
        self.reader, self.keep_lease = reader, keep_lease
        found = [each for each in account_queries.instruments(reader.account.pk) if each.opened_at]
        self.instruments = {each.symbol: each for each in found}
        cursors = store.cursors([each.pk for each in found])
        names = {each.pk: each.symbol for each in found}
        self.cursors = {names[cursor.pk]: cursor for cursor in cursors}
        self.put_off: set[str] = set()  # They needed a check that this pass had no room for.
        self.spare_seconds_used = 0.0  # By a catch-up. The passes do not pay for these.
        self._room_ends_at = spent_seconds + ROOM_SECONDS
        self._lists_read: Counter[str] = Counter()

    @property
    def problems(self) -> dict[str, str]:
        return {symbol: cursor.problem for symbol, cursor in self.cursors.items() if cursor.problem}

    def holding(self, keys: Iterable[str]) -> list[str]:
        """The symbols whose position is one of these balances."""
        account, keys = self.reader.account, set(keys)
        return [
            name for name, each in self.instruments.items() if account.holding_key(each) in keys
        ]

    def touching(self, keys: Iterable[str]) -> list[str]:
        """The symbols whose trades move one of these balances."""
        keys = set(keys)
        quoted = [name for name, each in self.instruments.items() if each.rules.quote in keys]
        return list(dict.fromkeys([*self.holding(keys), *quoted]))

    def unread_since(self, time: datetime, among: Iterable[str] | None = None) -> list[str]:
        """Those that have waited longest first. Failing ones are left to `retry`."""
        cursors = {name: self.cursors[name] for name in (self.cursors if among is None else among)}
        unread = [n for n, c in cursors.items() if c.history_read_at < time and not c.problem]
        return sorted(unread, key=lambda name: cursors[name].history_read_at)

    def open_orders(self, symbols: Iterable[str], *, confirm: bool = False) -> None:
        names = [name for name in self._healthy(symbols) if name not in self.put_off]
        if len(names) > 1:
            try:
                self.keep_lease()
                return self.reader.open_orders(names, confirm=confirm)
            except Throttled:
                raise
            except VenueError:
                self.reader.venue.server_time()  # If this fails too, no one symbol is to blame.
        for name in names:
            self._check(name, lambda one: self.reader.open_orders([one], confirm=confirm))
        return None

    def fills(self, symbols: Iterable[str], matched_until: datetime | None) -> None:
        """Fills up to the last match of the balances are booked, or it would not have matched."""
        for name in sorted(self._healthy(symbols), key=self.checked_at):
            since = self.cursors[name].history_until - LATEST_LIST
            since = max(since, matched_until - SETTLING) if matched_until else since
            if not self._has_room("fills"):
                self.put_off.add(name)
            elif self.reader.venue.now() - since > LONGEST_LIST:
                self._check(name, self._read_history)
            else:
                self._check(name, self.reader.fills, since)

    def histories(self, symbols: Iterable[str]) -> None:
        for name in self._healthy(symbols):
            if self.cursors[name].history_read_at < self.reader.began_at and self._has_room(
                "history"
            ):
                self._check(name, self._read_history)

    def catch_up(self, since: datetime) -> None:
        """Read the histories that are older than that, first where orders wait or rest."""
        if not (unread := self.unread_since(since)):
            return
        live = self.reader.account.orders.open()
        unsent = set(live.filter(venue_order_id="").values_list("symbol", flat=True))
        active = set(live.values_list("symbol", flat=True))
        unread.sort(key=lambda name: (name not in unsent, name not in active))
        self.histories(unread[:FEWEST_LISTS])
        venue = self.reader.venue
        before = use = venue.budget_use()
        for name in unread[FEWEST_LISTS:]:
            is_late = timezone.now() - self.reader.began_at > LONGEST_CATCH_UP
            if is_late or use.fullest_share >= CATCH_UP_SHARE:
                break
            self._check(name, self._read_history)
            use = venue.budget_use()
        self.spare_seconds_used = use.spent_seconds - before.spent_seconds
        self._room_ends_at += self.spare_seconds_used

    def caught_up_at(self) -> datetime:
        """Every history has been read since then, except that of a delisted symbol."""
        readable = (
            cursor.history_read_at
            for name, cursor in self.cursors.items()
            if self.instruments[name].rules.trading or not cursor.problem
        )
        return min(readable, default=self.reader.began_at)

    def retry(self) -> None:
        due = [
            (cursor.retry_at, name)
            for name, cursor in self.cursors.items()
            if cursor.retry_at and cursor.retry_at <= self.reader.began_at
        ]
        for _, name in sorted(due):
            if self._has_room("retry") and self._check(name, self._read_everything):
                self._save(name, problem="", retry_at=None)

    def checked_at(self, name: str) -> datetime:
        """As of the passes before this one."""
        return self.instruments[name].checked_at or self.reader.account.created_at

    def _has_room(self, kind: str) -> bool:
        self._lists_read[kind] += 1
        if self._lists_read[kind] <= FEWEST_LISTS:
            return True
        return self.reader.venue.budget_use().spent_seconds < self._room_ends_at

    def _healthy(self, symbols: Iterable[str]) -> list[str]:
        return [name for name in symbols if not self.cursors[name].problem]

    def _read_everything(self, name: str) -> None:
        self.reader.open_orders([name], confirm=True)
        self._read_history(name)

    def _read_history(self, name: str) -> None:
        """A day at a time, so that a catch-up that is cut short goes on where it stopped."""
        began_at, now = timezone.now(), self.reader.venue.now()
        while True:
            since = self.cursors[name].history_until - LATEST_LIST
            until = min(since + LONGEST_LIST, now + CLOCK_MARGIN)
            strays = len(self.reader.unplaced_fills)
            self.reader.history(name, since, until)
            if len(self.reader.unplaced_fills) > strays and until < now:
                raise VenueError("The venue lists fills of orders that it does not show")
            if until > now:
                return self._save(name, history_until=now, history_read_at=began_at)
            self._save(name, history_until=until)
            self.keep_lease()

    def _check(self, name: str, step: Callable[..., None], *arguments: object) -> bool:
        self.keep_lease()
        try:
            step(name, *arguments)
        except Throttled:
            raise
        except VenueError as error:
            wait = RETRY if self.cursors[name].problem else timedelta()
            if not self.instruments[name].rules.trading:
                wait = 100 * RETRY  # It may fail for ever, and must not eat the budget.
            self._save(name, problem=str(error) or "No answer", retry_at=timezone.now() + wait)
            return False
        return True

    def _save(self, name: str, **changes: object) -> None:
        self.cursors[name].__dict__.update(changes)
        Cursor.objects.filter(pk=self.cursors[name].pk).update(**changes)
