"""A difference in the balances, from first sight until it is explained or has outlasted any lag."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from orders.models import Account, Instrument
from reconciliation.incidents import stakes
from reconciliation.rules import balances
from reconciliation.rules.balances import LATEST_LIST, SETTLING
from reconciliation.rules.pass_state import Snapshot
from reconciliation.runs import books

MOST_SNAPSHOTS = 12
BUSY_FILLS = 10  # In the second before a snapshot.


class Comparison:
    """Snapshots of the venue's balances that our books have not matched yet, oldest first.

    Old ones are tried again, since on a busy account the newest may always be a fill ahead.
    """

    def __init__(
        self, account: Account, snapshots: list[Snapshot], equal_at: datetime | None
    ) -> None:
        self.account, self.snapshots, self.equal_at = account, snapshots, equal_at
        self.matched: Snapshot | None = None
        if len(snapshots) > MOST_SNAPSHOTS:
            del snapshots[1:-MOST_SNAPSHOTS]
        self.again()

    def again(self) -> None:
        self.gaps: list[dict[str, Decimal]] = []
        if not self.snapshots:
            return
        self.books = books.to_compare_with(self.account, self.snapshots, self.equal_at)
        for index in reversed(range(len(self.snapshots))):
            if not (gaps := self.books.difference(self.snapshots[index])):
                self.matched = self.snapshots[index]
                del self.snapshots[: index + 1]
                break
            self.gaps.insert(0, gaps)

    @property
    def differing(self) -> set[str]:
        return {key for gaps in (*self.gaps[:1], *self.gaps[-1:]) for key in gaps}

    @property
    def is_just_busy(self) -> bool:
        """Only the newest differs, and fills are pouring in: the rest are surely on their way."""
        if len(self.snapshots) != 1:
            return False
        since = self.snapshots[0].venue_time - books.REACHES[0]
        return sum(move.time > since for move in self.books.recent) >= BUSY_FILLS

    def grace_ends_at(self, instruments: Mapping[str, Instrument]) -> datetime | None:
        """When the oldest difference has outlasted any lag. None while a doubt may explain it."""
        prices = stakes.usd_prices(self.account.pk)
        ours = books.exposures(self.account, instruments, self.snapshots[0].venue_time)
        are_ours = [
            balances.fits_our_orders(gaps, ours, prices)
            # There the balances may be the first that we hear of an order.
            or (self.account.watched and balances.could_be_a_trade(gaps))
            for gaps in self.gaps
        ]
        if are_ours[0] and not are_ours[-1]:  # Another difference must not wait behind those fills.
            self._skip(are_ours.index(False))
            return self.grace_ends_at(instruments)
        oldest = self.snapshots[0]
        wait = balances.patience(self.gaps[0], ours)
        if wait is None:
            return None
        if are_ours[0]:
            return oldest.taken_at + LATEST_LIST
        # One snapshot can fall between two fills of one instant. Two that agree have not.
        certain = self.gaps[0] in self.gaps[1:] or len(self.gaps) == 1
        return oldest.taken_at + (wait if certain else SETTLING)

    def skip_to_a_repeated_gap(self) -> bool:
        """A snapshot that fell between fills shows that money is missing, but not how much."""
        first = next((n for n, gap in enumerate(self.gaps) if gap in self.gaps[n + 1 :]), 0)
        self._skip(first)
        return first > 0

    def _skip(self, count: int) -> None:
        del self.snapshots[:count], self.gaps[:count]

    def still_differs(self, snapshot: Snapshot) -> bool:
        """After our books have been read again: whether this is still the oldest difference."""
        self.again()
        return snapshot in self.snapshots[:1]

    def reread(self) -> None:
        """Our books have moved since the match."""
        assert self.matched
        self.books = books.to_compare_with(self.account, [self.matched])

    def drift(self) -> dict[str, Decimal]:
        """The venue's rounding, once it is near to adding up to a difference."""
        rounding = self.account.capabilities.rounding_of
        gaps = balances.subtract(self.matched.totals, self.books.totals) if self.matched else {}
        sizes = [abs(gap) / rounding(key) if rounding(key) else 2 for key, gap in gaps.items()]
        return gaps if sizes and Decimal("0.5") <= max(sizes) <= 1 else {}
