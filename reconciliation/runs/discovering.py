"""Following the symbols that a watched account begins to use. The next pass reads their history.

The stream and the positions name symbols at no cost. The venue is asked for its open orders from
time to time, and for its trades while the balances show a difference.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from orders import audit
from orders.audit import SYSTEM
from orders.connectivity import connections, instruments
from orders.connectivity.accounts import MOST_SYMBOLS
from orders.connectivity.discovery import positions_in
from orders.rules.clock import is_recent
from orders.signals import notify
from orders.store.journal import open_journal
from reconciliation.rules.balances import LATEST_LIST
from reconciliation.rules.pass_state import PassState
from reconciliation.runs.symbols import Symbols
from venues.interface import VenueError
from venues.symbols import meant_by
from venues.types import Holdings

ORDERS_EVERY = timedelta(seconds=60)
ORDERS_AT_A_SIGN = timedelta(seconds=10)  # Funds are locked for an order that we do not know.


class Discovery:
    def __init__(self, symbols: Symbols, pass_state: PassState) -> None:
        self.symbols, self.state = symbols, pass_state
        self.account, self.venue = symbols.reader.account, symbols.reader.venue
        self.now = symbols.reader.began_at

    def run(self, full: bool, holdings: Holdings, differing: Collection[str]) -> None:
        """What one way has found is followed even if the next one fails."""
        state, venue = self.state, self.venue
        if full:
            state.unlisted = []
        sighted = venue.sightings.read()
        has_found = self._follow({*sighted, *positions_in(holdings.totals)})
        venue.sightings.forget(sighted)
        if has_found:
            return  # That may well explain the rest.
        if differing and (since := state.matched_until or self.account.opened_at):
            has_found = self._follow(venue.symbols_traded(since - LATEST_LIST, differing))
            state.trades_sought_at = timezone.now()
        locked = {asset: amount for asset, amount in state.spare_locks.items() if amount > 0}
        every = ORDERS_AT_A_SIGN if locked and locked != state.locks_sought else ORDERS_EVERY
        if not has_found and (full or not is_recent(state.orders_sought_at, self.now, every)):
            self._follow(venue.symbols_with_orders(locked))
            state.orders_sought_at, state.locks_sought = self.now, locked

    def _follow(self, names: set[str]) -> bool:
        """Says whether any was new."""
        followed = [each.rules for each in self.symbols.instruments.values()]
        known = {each.symbol for each in followed}
        # A perpetual may have the same name at the venue as its spot pair, which it then means.
        known |= {each.venue_symbol for each in followed if meant_by([each.venue_symbol], [each])}
        if not (new := sorted(names - known - set(self.state.unlisted))):
            return False
        if (room := MOST_SYMBOLS - len(followed)) <= 0:
            raise VenueError(f"An account follows at most {MOST_SYMBOLS}, so not {new[0]}")
        self.symbols.keep_lease()
        listing = self.venue.listing(new := new[:room])
        self.state.unlisted += [name for name in new if not meant_by([name], listing.rules)]
        if not listing.rules:
            return False
        with open_journal(self.account.pk) as journal:
            account = journal.account
            instruments.store_listing(account, listing)
            found = ", ".join(each.symbol for each in listing.rules)
            audit.record(SYSTEM, "symbols added", account, found)
            notify(account.pk, "status")
        with suppress(VenueError):  # A later pass reads them too.
            instruments.store_prices(account, connections.connect(account).prices())
        return True
