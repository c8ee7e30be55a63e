"""Running one pass over an account: under a lease, inside the budget, and on the record."""

import hashlib
import uuid
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from orders.connectivity.connections import venue_for
from orders.models import Account
from orders.protection.review import look_at_brackets
from orders.risk.gate import FRESHNESS
from orders.rules.clock import is_recent
from orders.rules.events import Source
from orders.signals import notify
from orders.store import account_queries, book_queries, bracket_queries, starts
from orders.store.journal import open_journal
from orders.store.wakeups import Job, wake
from reconciliation import store
from reconciliation.incidents import daily_loss, halts, modes, stakes, unreadable
from reconciliation.models import Pass, SyncState
from reconciliation.rules import pacing
from reconciliation.rules.feed import Feed
from reconciliation.rules.pass_state import PassState
from reconciliation.runs import activities, pricing
from reconciliation.runs.checking import Check
from reconciliation.runs.chores import take_doubted_rules, wants_prices
from reconciliation.runs.opening import open_books
from reconciliation.runs.reading import VenueReader, attempt
from reconciliation.runs.symbols import Symbols
from reconciliation.status import Status
from venues.interface import Throttled, Unsupported, Venue, VenueError
from venues.types import Holdings, plain

LEASE = timedelta(seconds=6)  # Outlasts one read, and lets another host take over within 10 s.
CHECK_STAMP_STEP = timedelta(seconds=2)
KEPT_PASSES = 1000


class LeaseLost(Exception):
    """Another worker has taken over, and what this one has read may be out of date."""


def reconcile(account_id: int) -> None:
    """Run a pass, if one is due and none is running."""
    now, holder = timezone.now(), uuid.uuid4().hex
    if not store.claim_pass(account_id, holder, now, until=now + LEASE):
        return
    try:
        run = _Run(account_id, holder, now)
        with unreadable.keeping(account_id, Source.REST):
            if run.is_a_glance:
                run.glance()
            else:
                run.run()
    except LeaseLost:
        return


class _Run:
    def __init__(self, account_id: int, holder: str, started_at: datetime) -> None:
        self.holder, self.started_at, self.renewed_at = holder, started_at, started_at
        self.account = account_queries.account(account_id)
        self.sync = store.sync_states([account_id])[account_id]
        self.pass_state = PassState.model_validate(self.sync.pass_state)
        was_blind = not is_recent(self.sync.holdings_at, started_at, FRESHNESS)
        self.is_start = was_blind or starts.is_on_new_server(self.account)
        if self.is_start:  # Stored only if the venue answers: until then the gap has not ended.
            self.account.started_at = started_at
        status = Status(self.account, self.sync, [], started_at, on_new_server=False)
        self.expected_on_stream = status.feed == Feed.LIVE
        self.in_question_since = status.in_question_since
        self.wanted_since = max(self.in_question_since, self.sync.full_pass_asked_at)
        self.full = not self.sync.verified_at or self.sync.verified_at < self.wanted_since
        self.changes: dict[str, Any] = {}
        self.cost_seconds = 0.0  # Of the venue's allowance.

    @property
    def is_a_glance(self) -> bool:
        """Whoever asks for a pass moves `next_pass_at`."""
        state = self.pass_state
        is_early = state.pass_due_at is not None and self.started_at < state.pass_due_at
        return is_early and state.glance_at == self.sync.next_pass_at

    def glance(self) -> None:
        """A stream can be silent, and an entry's stop must not wait for a slow pass. Nor
        must the end of a halt, or a loss limit."""
        cost = 0.0
        with suppress(VenueError):  # A pass says so, if it lasts.
            self._read_doubted_rules()
        with suppress(VenueError):
            self._watch_prices()
        if symbols := bracket_queries.symbols_with_a_resting_entry(self.account.pk):
            with suppress(VenueError):  # The next pass will say so.
                cost = self._list_open_orders(symbols)
            look_at_brackets(self.account.pk)
        self.pass_state.spent_seconds += cost  # The passes do not pay for it.
        self._plan_next(pacing.after_glance(cost and cost * self._accounts_sharing()))
        if self._hand_back():
            wake(Job.RECONCILE, self.account.pk)

    def _read_doubted_rules(self) -> None:
        followed, state = account_queries.instruments(self.account.pk), self.pass_state
        if names := take_doubted_rules(followed, state):
            halts.follow(self.account, venue_for(self.account), names)

    def _watch_prices(self) -> None:
        """For a loss limit or a held target. Those that cost nothing also for slippage."""
        account, state = self.account, self.pass_state
        is_awaited = bool(bracket_queries.symbols_to_look_at(account.pk))
        if (is_awaited or account.capabilities.streams_prices) and wants_prices(account, state):
            state.prices_asked_at = self.started_at
        elif not daily_loss.watched(account):
            return
        venue = venue_for(account)
        pricing.read_symbols(account, venue, lambda: activities.read(account, venue, state, {}))
        daily_loss.check(account, venue)
        if is_awaited:
            look_at_brackets(account.pk)

    def _list_open_orders(self, symbols: list[str]) -> float:
        """Returns what that has cost."""
        venue = venue_for(self.account)
        before = venue.budget_use()
        if before.fullest_share < pacing.FULLEST_FOR_A_GLANCE:
            reader = VenueReader(self.account, venue, expected_on_stream=self.expected_on_stream)
            attempt(lambda: reader.open_orders(symbols))
        return max(venue.budget_use().spent_seconds - before.spent_seconds, 0)

    def _accounts_sharing(self) -> int:
        if all(limit.per_account for limit in self.account.capabilities.rate_limits):
            return 1
        return account_queries.count_at_same_address(self.account)

    def run(self) -> None:
        account, check, problem, wait = self.account, None, "", timedelta()
        accounts_sharing = self._accounts_sharing()
        try:
            venue = venue_for(account)
            self._charge_look_ups(spent_before := venue.budget_use().spent_seconds)
            try:
                self._open(venue)
                reader = VenueReader(
                    self.account, venue, expected_on_stream=self.expected_on_stream
                )
                symbols = Symbols(reader, self._keep_lease, spent_before)
                check = Check(symbols, self.pass_state, max(accounts_sharing, 1))
                check.run(self.full, min(self.wanted_since, self.started_at))
            finally:
                attempt(lambda: self._note_connection(venue))
        except VenueError as error:
            problem = str(error) or type(error).__name__
            if isinstance(error, Throttled):
                wait = timedelta(seconds=error.retry_after_seconds)
            if isinstance(error, Unsupported):
                modes.refuse(account.pk, error)
        if check:
            self.cost_seconds -= check.symbols.spare_seconds_used
        self._pace(
            self.cost_seconds * accounts_sharing, wait, check.second_look_at if check else None
        )
        if check and check.holdings:
            if self.is_start:
                self._store_start()
            self._store_holdings(check.holdings)
        self._finish(check, problem)

    def _newly_spent(self, spent_seconds: float) -> float:
        before, self.pass_state.spent_seconds = self.pass_state.spent_seconds, spent_seconds
        return max(spent_seconds - before, 0)  # An emptied Redis counts from zero again.

    def _charge_look_ups(self, spent_seconds: float) -> None:
        spent_under = f"{self.account.started_at.isoformat()} {self.account.revision}"
        if self.pass_state.spent_under != spent_under:
            self.pass_state.spent_under, self.pass_state.spent_seconds = spent_under, spent_seconds
        spent = self._newly_spent(spent_seconds)
        in_doubt = spent > pacing.MOST_OWED_IN_DOUBT and self.account.orders.in_doubt().exists()
        self.cost_seconds += pacing.owed_for_look_ups(self.account.capabilities, spent, in_doubt)

    def _keep_lease(self) -> None:
        now = timezone.now()
        if now - self.renewed_at > LEASE / 8:
            self._write({"pass_lease_until": now + LEASE})
            self.renewed_at = now

    def _write(self, changes: dict[str, Any]) -> None:
        if not store.update_as_pass_holder(self.account.pk, self.holder, changes):
            raise LeaseLost

    def _open(self, venue: Venue) -> None:
        followed = account_queries.instruments(self.account.pk)
        if not (self.account.opened_at and all(each.opened_at for each in followed)):
            open_books(self.account, venue, self.pass_state.matched_until)
            if not self.account.opened_at and stakes.usd_prices(self.account.pk):
                self.pass_state.assets_priced_at = self.started_at  # With the opening state.
            self.account.refresh_from_db(fields=["opened_at"])
            self.full = True

    def _note_connection(self, venue: Venue) -> None:
        self.changes["clock_offset_seconds"] = venue.clock_offset.total_seconds()
        use = venue.budget_use()
        self.cost_seconds += self._newly_spent(use.spent_seconds)
        blocked_for = timedelta(seconds=use.blocked_for_seconds)
        self.changes["budget"] = [{**asdict(limit), "used": used} for limit, used in use.used]
        self.changes["blocked_until"] = timezone.now() + blocked_for if blocked_for else None

    def _pace(self, cost_seconds: float, wait: timedelta, second_look_at: datetime | None) -> None:
        start, pass_state = self.started_at, self.pass_state
        pass_state.paid_until, interval = pacing.after_pass(
            self.account.capabilities, start, pass_state.paid_until, cost_seconds, wait
        )
        if second_look_at and interval <= pacing.LONGEST_TO_CUT_SHORT:
            interval = second_look_at - start
        pass_state.pass_due_at = start + interval
        self.changes["interval_seconds"] = interval.total_seconds()
        self._plan_next(pacing.SHORTEST_INTERVAL)

    def _plan_next(self, until_glance: timedelta) -> None:
        state, glance_at = self.pass_state, self.started_at + until_glance
        assert state.pass_due_at
        state.glance_at = glance_at if glance_at < state.pass_due_at else None
        self.changes["next_pass_at"] = state.glance_at or state.pass_due_at

    def _hand_back(self) -> bool:
        """Store the changes and end the lease. Says whether a pass was asked for meanwhile."""
        asked = SyncState.objects.filter(
            pk=self.account.pk, next_pass_at__gt=self.sync.next_pass_at
        )
        if asked_again := asked.exists():
            del self.changes["next_pass_at"]
        pass_state = self.pass_state.model_dump(mode="json")
        self._write({**self.changes, "pass_state": pass_state, "pass_lease_until": timezone.now()})
        return asked_again

    def _store_start(self) -> None:
        with open_journal(self.account.pk) as journal:
            self._write({"pass_holder": self.holder})
            Account.objects.filter(pk=self.account.pk).update(
                started_at=max(self.started_at, journal.account.started_at),
                server_started_at=starts.server_started_at(),
            )

    def _store_holdings(self, holdings: Holdings) -> None:
        self.changes["holdings_at"] = self.started_at
        self.changes["position_details"] = {
            symbol: {name: value and plain(value) for name, value in asdict(detail).items()}
            for symbol, detail in holdings.positions.items()
        }
        amounts = [sorted(each.items()) for each in (holdings.totals, holdings.locked)]
        digest = hashlib.sha256(repr(amounts).encode()).hexdigest()
        if digest == self.pass_state.holdings_digest:
            return
        with open_journal(self.account.pk):
            self._write({"pass_holder": self.holder})
            held = {key for key, amount in holdings.totals.items() if amount}
            assets = held.union(self.account.balances.values_list("asset", flat=True))
            book_queries.store_venue_balances(self.account.pk, assets, holdings)
            notify(self.account.pk, "status")
        self.pass_state.holdings_digest = digest

    def _finish(self, check: Check | None, problem: str) -> None:
        start, changes = self.started_at, self.changes
        if check and not problem:
            symbols = check.symbols
            self._stamp_checked(check)
            failing = [n for n in symbols.problems if symbols.instruments[n].rules.trading]
            problem = "; ".join(f"{name}: {symbols.problems[name]}" for name in failing[:3])
            # A failing symbol is retried by itself, and keeps the account from being confirmed.
            if self.full and not symbols.put_off:
                changes["verified_at"] = start
            behind = [symbols.checked_at(name) for name in (*failing, *symbols.put_off)]
            if not behind or self.sync.reconciled_at:
                changes["reconciled_at"] = min(behind, default=start)
            changes["caught_up_at"] = caught_up_at = symbols.caught_up_at()
            is_unread = caught_up_at < self.in_question_since
            is_unsettled = check.settling or check.reader.unplaced_fills
            if not (behind or is_unread or is_unsettled or self.pass_state.is_in_wrong_mode):
                changes["clean_at"] = start
        changes["problem"] = problem
        asked_again = self._hand_back()
        is_news = self._record(*self._result(check, problem), timezone.now())
        was_unread = (self.sync.caught_up_at or start) < self.in_question_since
        if is_news or self.full or was_unread:
            notify(self.account.pk, "status")
        if self.full or was_unread:
            wake(Job.SUBMIT, self.account.pk)
        if asked_again:
            wake(Job.RECONCILE, self.account.pk)

    def _stamp_checked(self, check: Check) -> None:
        start, symbols = self.started_at, check.symbols
        recent = max(start - CHECK_STAMP_STEP, self.account.started_at)
        unchecked = {*symbols.problems, *symbols.put_off}
        unchecked.update(symbols.unread_since(self.account.started_at))
        ids = [
            each.pk
            for name, each in symbols.instruments.items()
            if name not in unchecked and (not each.checked_at or each.checked_at < recent)
        ]
        if ids:
            account_queries.mark_checked(ids, start)

    def _result(self, check: Check | None, problem: str) -> tuple[str, str]:
        if found := store.first_break(self.account.pk, self.started_at, timezone.now()):
            return Pass.Result.BREAK, found.summary
        if problem or not check:
            return Pass.Result.COULD_NOT_CHECK, problem
        if unread := check.symbols.unread_since(self.in_question_since):
            return Pass.Result.SETTLING, f"Symbols whose history is still to read: {len(unread)}."
        if check.reader.healed:
            return Pass.Result.HEALED, "Polling found updates that the stream had not brought."
        if check.chores.new_records:
            return Pass.Result.EXPLAINED, "The venue's records explain a change."
        if check.settling:
            return Pass.Result.SETTLING, f"Looking again at {', '.join(sorted(check.settling))}."
        return Pass.Result.MATCHED, ""

    def _record(self, result: str, detail: str, now: datetime) -> bool:
        """Says whether the result differs from the last one."""
        same = {"result": result, "detail": detail, "full": self.full}
        times = {"started_at": self.started_at, "finished_at": now}
        if store.count_on_last_pass(self.account.pk, same, times):
            return False
        passes = Pass.objects.filter(account=self.account)
        passes.create(account=self.account, first_started_at=self.started_at, **same, **times)
        if oldest_kept := passes.order_by("-pk").values_list("pk", flat=True)[KEPT_PASSES:][:1]:
            passes.filter(pk__lte=oldest_kept[0]).delete()
        return True
