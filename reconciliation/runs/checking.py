"""What one pass asks the venue, and in which order.

1. Read the balances. Any fill moves them, and any open order locks some, so while they equal our
   books, every symbol counts as checked. A quiet pass ends here, after one call.
2. If they differ, read the symbols that could be the cause. With 0.5 BTC more and 25,000 USDT less
   than our books, that is the fills of BTC/USDT, and not those of the 39 other symbols.
3. If that explains nothing by the time that any lag must have passed, read the venue's records of
   transfers and the histories. What is still left is adopted, and may be a break.
4. Do what is due by age: prices, rules, and one symbol's history, in turn.

Trades can cancel out, so after a gap the balances vouch for nothing that happened in it. Then every
symbol's history is read, over as many passes as the budget needs.
"""

from datetime import datetime

from orders.ledger import adjustments
from orders.store.journal import open_journal
from reconciliation.rules import balances
from reconciliation.rules.balances import LATEST_LIST, SECOND_LOOK, SETTLING, Amounts
from reconciliation.rules.pass_state import PassState, Snapshot
from reconciliation.rules.tolerance import RECORD_WAIT
from reconciliation.runs import books, suspense, valuation
from reconciliation.runs.adopting import Adoption
from reconciliation.runs.chores import Chores
from reconciliation.runs.differences import Comparison
from reconciliation.runs.reading import attempt
from reconciliation.runs.symbols import Symbols
from venues.interface import Throttled, VenueError
from venues.types import Holdings


class Check:
    def __init__(self, symbols: Symbols, pass_state: PassState, accounts_sharing: int) -> None:
        self.symbols, self.pass_state = symbols, pass_state
        self.reader, self.keep_lease = symbols.reader, symbols.keep_lease
        self.account, self.venue = self.reader.account, self.reader.venue
        self.now = self.reader.began_at
        self.chores = Chores(symbols, pass_state, accounts_sharing)
        self.holdings: Holdings | None = None
        self.settling: set[str] = set()
        self.second_look_at: datetime | None = None

    def run(self, full: bool, history_wanted_since: datetime) -> None:
        """VenueError if the account as a whole could not be checked."""
        symbols, pass_state = self.symbols, self.pass_state
        holdings, snapshot = self._read_balances()
        symbols.retry()
        comparison = Comparison(
            self.account, [*pass_state.unexplained, snapshot], pass_state.equal_at
        )
        pass_state.unexplained = comparison.snapshots
        if comparison.snapshots and (full or not comparison.is_just_busy):
            symbols.fills(symbols.holding(comparison.differing), pass_state.matched_until)
        self._check_open_orders(holdings, full)
        symbols.catch_up(history_wanted_since)
        comparison.again()
        if self._is_equal(snapshot, comparison.books.totals):
            pass_state.equal_at = self.now
        elif self._match_late_records(snapshot):
            comparison.again()
        if comparison.snapshots:
            self._investigate(comparison, holdings)
        if comparison.matched:
            pass_state.matched_until = comparison.matched.venue_time
            self._absorb_rounding(comparison)
        self.settling = comparison.differing
        self.chores.run(full, holdings)
        if self.account.watched:
            self.chores.find_symbols(full, holdings, comparison)
        if self.chores.new_records:
            self._match_late_records(snapshot)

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
        unseen = {e for e in symbols.instruments if not self.account.capabilities_of(e).locks_funds}
        if unseen == symbols.instruments.keys():
            return symbols.open_orders(symbols.instruments, confirm=full)
        spare = books.spare_locks(self.account, symbols.instruments, holdings)
        odd = balances.subtract(spare, pass_state.usual_spare_locks)
        wanted = symbols.instruments if full else {*unseen, *symbols.touching(odd)}
        symbols.open_orders(wanted, confirm=full)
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

    def _is_equal(self, snapshot: Snapshot, ours: Amounts) -> bool:
        rounding = self.account.capabilities.rounding_of
        return not balances.beyond(rounding, balances.subtract(snapshot.totals, ours))

    def _match_late_records(self, snapshot: Snapshot) -> bool:
        """At once, since a record that counts twice looks like a snapshot that trails it."""
        late = suspense.late_records(self.account, self.pass_state.equal_at)
        if not (late := [each for each in late if each.time <= snapshot.venue_time]):
            return False
        with open_journal(self.account.pk) as journal:
            self.keep_lease()
            ours = dict(self.account.balances.values_list("asset", "ours"))
            gaps = balances.subtract(snapshot.totals, ours)
            return suspense.take_back(journal, late, gaps, is_certain=False)

    def _investigate(self, comparison: Comparison, holdings: Holdings) -> None:
        """Before a difference is adopted, look everywhere that could explain it."""
        symbols = self.symbols
        grace_ends_at = comparison.grace_ends_at(symbols.instruments)
        oldest = comparison.snapshots[0]
        if self.now < oldest.taken_at + SECOND_LOOK:
            if grace_ends_at == oldest.taken_at + SECOND_LOOK:
                self.second_look_at = grace_ends_at
            return
        asked_at = self.pass_state.activities_asked_at
        caveat = ""
        is_overdue = grace_ends_at is not None and grace_ends_at <= self.now
        if is_overdue or not asked_at or asked_at < oldest.taken_at:
            had_worked = self.pass_state.activities_until is not None
            if problem := self.chores.read_records(comparison.gaps[0]):
                if isinstance(problem, Throttled):  # That passes, and proves nothing meanwhile.
                    raise problem
                if had_worked and self.now < oldest.taken_at + SETTLING:
                    return
                caveat = f"Its records of transfers could not be read: {problem}"
            comparison.again()
        if not (grace_ends_at and is_overdue and oldest in comparison.snapshots):
            return
        if self._awaits_search(oldest) or comparison.skip_to_a_repeated_gap():
            return
        suspects = symbols.touching(comparison.gaps[0])
        symbols.histories(symbols.unread_since(grace_ends_at, suspects))
        # Many symbols share a quote asset, and the alarm cannot wait for all of their turns.
        if not symbols.unread_since(grace_ends_at, symbols.holding(comparison.gaps[0])):
            self._adopt(comparison, holdings, caveat)

    def _awaits_search(self, snapshot: Snapshot) -> bool:
        """On a watched account, a symbol that it does not follow yet may be the cause."""
        sought_at = self.pass_state.trades_sought_at
        is_sought = sought_at and sought_at >= snapshot.taken_at
        return self.account.watched and not is_sought and self.now < snapshot.taken_at + LATEST_LIST

    def _adopt(self, comparison: Comparison, holdings: Holdings, caveat: str) -> None:
        """Make the oldest difference part of our books, if it is still there under the lock."""
        account, oldest = self.account, comparison.snapshots[0]
        valued = valuation.read(account, self.venue, holdings, oldest, comparison.gaps[0])
        with open_journal(account.pk) as journal:
            self.keep_lease()
            if comparison.still_differs(oldest):
                late = suspense.late_records(account, self.pass_state.equal_at)
                suspense.take_back(journal, late, comparison.gaps[0], is_certain=True)
            if comparison.still_differs(oldest):
                suspense.take_back_rewards(journal, comparison.gaps[0], self.pass_state.equal_at)
            if comparison.still_differs(oldest):
                Adoption(journal, oldest, valued).book(comparison.gaps[0], caveat)
                self.pass_state.records_awaited_until = journal.now + RECORD_WAIT
                comparison.again()

    def _absorb_rounding(self, comparison: Comparison) -> None:
        if not (gaps := comparison.drift()):
            return
        # A small fee looks like rounding, so wait for the records, unless this key never gets them.
        problem = self.chores.read_records(gaps)
        if isinstance(problem, Throttled) or (problem and self.pass_state.activities_until):
            return
        comparison.reread()
        if gaps := comparison.drift():
            with open_journal(self.account.pk) as journal:
                self.keep_lease()
                key, why = f"rounding:{self.now.isoformat()}", "The venue rounds its figures."
                adjustments.adjust(journal, key, gaps, kind="rounding", description=why)
