"""What a pass does by age. None of it can fail the pass, and what keeps failing is an alert."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from orders.connectivity import accounts
from orders.models import Account, Instrument
from orders.protection.review import look_at_brackets
from orders.rules.clock import is_recent
from orders.store import account_queries, ledger_queries, price_queries
from reconciliation.incidents import daily_loss, halts, modes
from reconciliation.rules.balances import Amounts
from reconciliation.rules.pass_state import Failure, PassState
from reconciliation.runs import activities, pricing
from reconciliation.runs.differences import Comparison
from reconciliation.runs.discovering import Discovery
from reconciliation.runs.reading import attempt
from reconciliation.runs.symbols import Symbols
from venues.interface import Throttled, Unsupported, VenueError
from venues.types import Holdings

PRICES_EVERY = timedelta(seconds=3)
PRICES_UNDER_A_LOSS_LIMIT = timedelta(seconds=0.9)
ASSETS_EVERY = timedelta(seconds=60)
ASSETS_WHERE_DEAR = timedelta(seconds=150)  # Each price that is not streamed costs a request.
FOLD_EVERY = timedelta(seconds=5)
THIN_EVERY = timedelta(minutes=10)
OLD_PRICE = timedelta(seconds=30)
HISTORY_EVERY = timedelta(seconds=60)  # Of one symbol, by turns.
RECORDS_EVERY = timedelta(seconds=60)
MODE_EVERY = timedelta(seconds=60)
RULES_EVERY = timedelta(minutes=10)
DOUBTED_RULES_EVERY = timedelta(seconds=5)
AGAIN_SOON = timedelta(seconds=10)  # After a failure, or while a record is awaited.
BLIP = timedelta(seconds=15)
BLIP_OF_A_RATE_LIMIT = timedelta(seconds=60)
# Each read, and what is amiss while it fails.
READS = {
    "prices": "Market prices cannot be read, so limits that need one refuse orders, and held "
    "targets wait",
    "rules": "The symbols' rules cannot be read, so a halt or a new rule goes unnoticed",
    "records": "The records of transfers, fees and funding cannot be read, so these can pause the "
    "account",
    "some records": "Some of the venue's lists cannot be read, so what they would explain can "
    "pause the account",
    "USD prices": "Prices in USD cannot be read, so equity may be stale, and even a small loss "
    "can pause the account",
    "mode": "The account's mode cannot be read, so a switch to one that cannot be booked goes "
    "unnoticed",
    "symbols": "New symbols cannot be followed, so their orders are not shown",
    "clock": "The venue's clock cannot be read, so a lost order cannot be proven absent",
}


class Chores:
    def __init__(self, symbols: Symbols, pass_state: PassState, accounts_sharing: int) -> None:
        self.symbols, self.pass_state = symbols, pass_state
        self.account, self.venue = symbols.reader.account, symbols.reader.venue
        self.now = symbols.reader.began_at
        self.accounts_sharing = accounts_sharing  # Accounts that draw on the same allowance.
        self.new_records = 0

    def run(self, full: bool, holdings: Holdings) -> None:
        state = self.pass_state
        if wants_prices(self.account, state):
            state.prices_asked_at = self.now
            self._read("prices", self._prices)
        daily_loss.check(self.account, self.venue)
        look_at_brackets(self.account.pk)
        self._rules()
        if full or _is_due(
            state.mode_asked_at, AGAIN_SOON if state.is_in_wrong_mode else MODE_EVERY
        ):
            state.mode_asked_at = self.now
            self._read("mode", self._mode)
        every = ASSETS_WHERE_DEAR if self.account.capabilities.streams_prices else ASSETS_EVERY
        every = AGAIN_SOON if "USD prices" in state.failing else every
        followed = {self.account.holding_key(each) for each in self.symbols.instruments.values()}
        others = sorted(holdings.totals.keys() - followed - {self.account.currency})
        is_new = not {*others} <= {*state.assets_priced}  # A fee may be paid in it at once.
        state.assets_priced = others
        if is_new or _is_due(state.assets_priced_at, every):
            state.assets_priced_at = self.now
            self._read("USD prices", lambda: self._price_assets(holdings))
        self._keep_the_ledger_quick()
        is_awaited = state.records_awaited_until and self.now < state.records_awaited_until
        every = AGAIN_SOON if is_awaited else RECORDS_EVERY
        if _is_due(state.activities_asked_at, every * self.accounts_sharing):
            self.read_records({})
        if full:
            state.history_asked_at = self.now
        elif _is_due(state.history_asked_at, HISTORY_EVERY * self.accounts_sharing):
            state.history_asked_at = self.now
            self._next_history()
            held = self.account.positions.exclude(quantity=0).values_list("symbol", flat=True)
            account_queries.doubt_rules(self.account.pk, set(held))  # A halt may give no sign.

    def find_symbols(self, full: bool, holdings: Holdings, comparison: Comparison) -> None:
        # Most differences are a fill that is on its way, and gone by the next pass.
        differing = comparison.differing if len(comparison.snapshots) > 1 else set()
        discovery = Discovery(self.symbols, self.pass_state)
        self._read("symbols", lambda: discovery.run(full, holdings, differing))

    def read_records(self, gaps: Amounts) -> VenueError | None:
        def read() -> None:
            self.new_records += activities.read(self.account, self.venue, self.pass_state, gaps)

        def read_in_full() -> None:
            if missing := self.venue.blind_spots():
                raise VenueError("; ".join(missing))

        self.pass_state.activities_asked_at = self.now
        problem = self._read("records", read)
        self._read("some records", read_in_full)
        return problem

    def _prices(self) -> None:
        """A symbol that loses its price may be gone, and one that gets one may be back."""
        state = self.pass_state
        prices = pricing.read_symbols(self.account, self.venue, lambda: self.read_records({}))
        # A stream brings none for a quiet symbol, which is then asked about only now and then.
        is_whole = prices and not self.account.capabilities.streams_prices
        unpriced = [
            symbol
            for symbol, each in self.symbols.instruments.items()
            if each.rules.trading and symbol not in prices
            if is_whole or not is_recent(each.priced_at, self.now, OLD_PRICE)
        ]
        relisted = {n for n, e in self.symbols.instruments.items() if e.delisted_at and n in prices}
        account_queries.doubt_rules(self.account.pk, {*unpriced} - {*state.unpriced} | relisted)
        state.unpriced = unpriced
        if unpriced:
            raise VenueError(f"The venue gives none for {', '.join(unpriced[:5])}")

    def _mode(self) -> None:
        try:
            self.venue.check_mode()
            self.pass_state.is_in_wrong_mode = False
        except Unsupported as problem:
            self.pass_state.is_in_wrong_mode = True
            modes.refuse(self.account.pk, problem)

    def _price_assets(self, holdings: Holdings) -> None:
        pricing.note_positions(self.account, self.venue, holdings)
        pricing.read_assets(self.account, self.venue, holdings.totals)

    def _keep_the_ledger_quick(self) -> None:
        state = self.pass_state
        if _is_due(state.folded_at, FOLD_EVERY):
            with transaction.atomic():
                state.folded_at = None if ledger_queries.fold(self.account.pk) else self.now
        if _is_due(state.thinned_at, THIN_EVERY):
            state.thinned_at = self.now
            price_queries.thin(self.account, self.now, timezone.get_default_timezone_name())

    def _rules(self) -> None:
        account, state, followed = self.account, self.pass_state, self.symbols.instruments
        has_failed = "rules" in state.failing
        if _is_due(state.rules_asked_at, AGAIN_SOON if has_failed else RULES_EVERY):
            state.rules_asked_at = self.now
            self._read_rules(list(followed))
            if account.identity is None:
                attempt(lambda: accounts.learn_identity(account, self.venue))
            return
        failing = [name for name in self.symbols.problems if followed[name].rules.trading]
        if doubted := take_doubted_rules(followed.values(), state, failing):
            self._read_rules(doubted)

    def _read_rules(self, names: list[str]) -> None:
        self._read("rules", lambda: halts.follow(self.account, self.venue, names))

    def _next_history(self) -> None:
        """A symbol that fails is retried, and alerted about, by itself."""
        symbols = self.symbols
        turn = symbols.unread_since(self.now)[:1]
        self._read("clock", self.venue.server_time)
        attempt(lambda: symbols.histories(turn))
        attempt(lambda: symbols.open_orders(turn, confirm=True))

    def _read(self, what: str, step: Callable[[], object]) -> VenueError | None:
        self.symbols.keep_lease()
        failing = self.pass_state.failing
        try:
            step()
        except VenueError as error:
            since = failing[what].since if what in failing else self.now
            blip = BLIP_OF_A_RATE_LIMIT if isinstance(error, Throttled) else BLIP
            is_lasting = self.now - since >= blip or (what in failing and failing[what].is_lasting)
            problem = f"{READS[what]}. {str(error).rstrip('.')}."
            failing[what] = Failure(since=since, problem=problem, is_lasting=is_lasting)
            return error
        failing.pop(what, None)
        return None


def wants_prices(account: Account, state: PassState) -> bool:
    if not _is_due(state.prices_asked_at, PRICES_UNDER_A_LOSS_LIMIT):
        return False
    return _is_due(state.prices_asked_at, PRICES_EVERY) or bool(daily_loss.watched(account))


def take_doubted_rules(
    followed: Iterable[Instrument], state: PassState, failing: Collection[str] = ()
) -> list[str]:
    """The symbols whose rules are worth reading now. The caller does that."""
    if not _is_due(state.doubted_rules_asked_at, DOUBTED_RULES_EVERY):
        return []
    names = [e.symbol for e in followed if e.rules_in_doubt or e.is_halted or e.symbol in failing]
    if names:
        state.doubted_rules_asked_at = timezone.now()
    return names


def _is_due(last: datetime | None, interval: timedelta) -> bool:
    return last is None or timezone.now() - last >= interval
