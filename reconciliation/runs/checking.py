"""What one pass asks the venue, and in which order.

1. Read the balances. Any fill moves them, and any open order locks some, so while they equal our
   books, every symbol counts as checked. A quiet pass ends here, after one call.
2. If they differ, read the symbols that could be the cause. With 0.5 BTC more and 25,000 USDT less
   than our books, that is the fills of BTC/USDT, and not those of the 39 other symbols.
3. If that explains nothing by the time that any lag must have passed, read the venue's records of
   transfers and the histories. What is still left is a break.
4. Do what is due by age: prices, rules, and one symbol's history, in turn.

Trades can cancel out, so after a gap the balances vouch for nothing that happened in it. Then every
symbol's history is read, over as many passes as the budget needs.
"""

from datetime import datetime, timedelta

from django.utils import timezone

from orders.connectivity import accounts
from orders.ledger import adjustments
from orders.protection.review import look_at_brackets
from orders.store.journal import open_journal
from reconciliation.models import Finding
from reconciliation.rules import balances
from reconciliation.rules.balances import SETTLING, SHORT_WAIT, Amounts
from reconciliation.rules.pass_state import PassState, Snapshot
from reconciliation.runs import activities, books
from reconciliation.runs.differences import Comparison
from reconciliation.runs.reading import attempt
from reconciliation.runs.symbols import Symbols
from venues.interface import Throttled, VenueError
from venues.types import Holdings

PRICES_EVERY = timedelta(seconds=3)
HISTORY_EVERY = timedelta(seconds=60)  # Of one symbol, by turns.
ACTIVITIES_EVERY = timedelta(seconds=60)
RULES_EVERY = timedelta(minutes=10)
RULES_WHILE_FAILING = timedelta(seconds=10)


class Check:
    def __init__(self, symbols: Symbols, pass_state: PassState, accounts_sharing: int) -> None:
        self.symbols, self.pass_state = symbols, pass_state
        self.reader, self.keep_lease = symbols.reader, symbols.keep_lease
        self.account, self.venue = self.reader.account, self.reader.venue
        self.now = self.reader.began_at
        self.accounts_sharing = accounts_sharing  # Accounts that draw on the same allowance.
        self.holdings: Holdings | None = None
        self.settling: set[str] = set()
        self.explained = 0

    def run(self, full: bool, history_wanted_since: datetime) -> None:
        """VenueError if the account as a whole could not be checked."""
        symbols, pass_state = self.symbols, self.pass_state
        holdings, snapshot = self._read_balances()
        symbols.retry()
        comparison = Comparison(self.account, [*pass_state.unexplained, snapshot])
        pass_state.unexplained = comparison.snapshots
        if comparison.snapshots and (full or not comparison.is_just_busy):
            symbols.fills(symbols.holding(comparison.differing), pass_state.matched_until)
        self._check_open_orders(holdings, full)
        symbols.catch_up(history_wanted_since)
        comparison.again()
        if comparison.snapshots:
            self._investigate(comparison)
        if comparison.matched:
            pass_state.matched_until = comparison.matched.venue_time
            self._absorb_rounding(comparison)
        self.settling = comparison.differing
        self._chores(full)

    def _read_balances(self) -> tuple[Holdings, Snapshot]:
        try:
            self.holdings, snapshot = books.take_snapshot(self.venue)
        except Throttled:
            raise
        except VenueError:
            # Without the balances nothing counts as checked, but our orders can still be followed.
            live = sorted(self.account.orders.open().values_list("symbol", flat=True).distinct())
            if live:
                self.keep_lease()
                attempt(lambda: self.reader.open_orders(live))
            raise
        return self.holdings, snapshot

    def _check_open_orders(self, holdings: Holdings, full: bool) -> None:
        symbols, pass_state = self.symbols, self.pass_state
        if not self.account.capabilities.locks_funds:
            return symbols.open_orders(symbols.instruments, confirm=full)
        spare = books.spare_locks(self.account, symbols.instruments, holdings)
        odd = balances.subtract(spare, pass_state.usual_spare_locks)
        symbols.open_orders(symbols.instruments if full else symbols.touching(odd), confirm=full)
        if spare != pass_state.spare_locks or not pass_state.spare_locks_since:
            pass_state.spare_locks, pass_state.spare_locks_since = spare, self.now
        elif (
            odd
            and self.now - pass_state.spare_locks_since > SETTLING
            and not self._awaits_answers()
        ):
            # A shortfall never becomes usual: then the balances cannot vouch for our open orders.
            pass_state.usual_spare_locks = {key: held for key, held in spare.items() if held > 0}
        return None

    def _awaits_answers(self) -> bool:
        return self.account.orders.unanswered().filter(doubt_accepted=False).exists()

    def _investigate(self, comparison: Comparison) -> None:
        """Before a difference is a break, look everywhere that could explain it."""
        symbols, oldest = self.symbols, comparison.snapshots[0]
        if self.now < oldest.taken_at + SHORT_WAIT:
            return
        grace_ends_at = comparison.grace_ends_at(symbols.instruments)
        asked_at = self.pass_state.activities_asked_at
        caveat = ""
        is_overdue = grace_ends_at is not None and grace_ends_at <= self.now
        if is_overdue or not asked_at or asked_at < oldest.taken_at:
            had_worked = self.pass_state.activities_until is not None
            if problem := self._read_activities(comparison.gaps[0]):
                if isinstance(problem, Throttled):  # That passes, and proves nothing meanwhile.
                    raise problem
                if had_worked and self.now < oldest.taken_at + SETTLING:
                    return
                caveat = f"Its records of transfers could not be read: {problem}"
            comparison.again()
        if not (grace_ends_at and is_overdue and oldest in comparison.snapshots):
            return
        if comparison.skip_to_a_repeated_gap():
            return
        suspects = symbols.touching(comparison.gaps[0])
        symbols.histories(symbols.unread_since(grace_ends_at, suspects))
        # Many symbols share a quote asset, and the alarm cannot wait for all of their turns.
        if symbols.unread_since(grace_ends_at, symbols.holding(comparison.gaps[0])):
            return
        with open_journal(self.account.pk) as journal:
            self.keep_lease()
            self.explained += comparison.adopt(journal, caveat) == Finding.Kind.EXPLAINED

    def _absorb_rounding(self, comparison: Comparison) -> None:
        if not (gaps := comparison.drift()):
            return
        # A small fee looks like rounding, so wait for the records, unless this key never gets them.
        problem = self._read_activities(gaps)
        if isinstance(problem, Throttled) or (problem and self.pass_state.activities_until):
            return
        comparison.reread()
        if gaps := comparison.drift():
            with open_journal(self.account.pk) as journal:
                self.keep_lease()
                key, why = f"rounding:{self.now.isoformat()}", "The venue rounds its figures."
                adjustments.adjust(journal, key, gaps, kind="rounding", description=why)

    def _read_activities(self, gaps: Amounts) -> VenueError | None:
        self.keep_lease()
        self.pass_state.activities_asked_at = self.now
        try:
            self.explained += activities.read(self.account, self.venue, self.pass_state, gaps)
        except VenueError as error:
            return error
        return None

    def _chores(self, full: bool) -> None:
        """None of these can fail the pass: each shows by its age when it is not getting done."""
        symbols, pass_state, account, venue = (
            self.symbols,
            self.pass_state,
            self.account,
            self.venue,
        )
        if self._is_due(pass_state.prices_asked_at, PRICES_EVERY):
            pass_state.prices_asked_at = self.now
            self.keep_lease()
            attempt(lambda: accounts.store_prices(account, venue.prices()))
        look_at_brackets(account.pk)
        failing = any(symbols.instruments[name].rules.trading for name in symbols.problems)
        if self._is_due(pass_state.rules_asked_at, RULES_WHILE_FAILING if failing else RULES_EVERY):
            pass_state.rules_asked_at = self.now
            self.keep_lease()
            attempt(lambda: accounts.refresh_rules(account, venue))
        if self._is_due(pass_state.activities_asked_at, ACTIVITIES_EVERY * self.accounts_sharing):
            self._read_activities({})
        if full:
            pass_state.history_asked_at = self.now
        elif self._is_due(pass_state.history_asked_at, HISTORY_EVERY * self.accounts_sharing):
            pass_state.history_asked_at = self.now
            turn = symbols.unread_since(self.now)[:1]
            attempt(venue.server_time)
            attempt(lambda: symbols.histories(turn))
            attempt(lambda: symbols.open_orders(turn, confirm=True))

    def _is_due(self, last: datetime | None, interval: timedelta) -> bool:
        return last is None or timezone.now() - last >= interval
