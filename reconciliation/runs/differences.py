"""A difference in the balances, from first sight until it is explained or adopted."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from orders.ledger import adjustments
from orders.models import Account, Fill, Instrument
from orders.models.base import amounts_from_json
from orders.signals import notify
from orders.store.journal import Journal
from reconciliation.incidents import stakes
from reconciliation.incidents.breaks import raise_break
from reconciliation.models import Finding
from reconciliation.rules import balances
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.balances import SETTLING
from reconciliation.rules.pass_state import Snapshot
from reconciliation.runs import books
from venues.types import POSITION_PREFIX, ZERO, plain

MOST_SNAPSHOTS = 12
BUSY_FILLS = 10  # In the second before a snapshot.
LATEST_RECORD = timedelta(days=3)


class Comparison:
    """Snapshots of the venue's balances that our books have not matched yet, oldest first.

    Old ones are tried again, since on a busy account the newest may always be a fill ahead.
    """

    def __init__(self, account: Account, snapshots: list[Snapshot]) -> None:
        self.account, self.snapshots = account, snapshots
        self.matched: Snapshot | None = None
        if len(snapshots) > MOST_SNAPSHOTS:
            del snapshots[1:-MOST_SNAPSHOTS]
        self.again()

    def again(self) -> None:
        self.gaps: list[dict[str, Decimal]] = []
        if not self.snapshots:
            return
        self.books = books.to_compare_with(self.account, self.snapshots)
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
        oldest = self.snapshots[0]
        ours = books.exposures(self.account, instruments, oldest.venue_time)
        wait = balances.patience(self.gaps[0], ours, self.account.capabilities.keeps_positions)
        if wait is None:
            return None
        # One snapshot can fall between two fills of one instant. Two that agree have not.
        certain = self.gaps[0] in self.gaps[1:]
        return oldest.taken_at + (wait if certain else SETTLING)

    def skip_to_a_repeated_gap(self) -> bool:
        """A snapshot that fell between fills shows that money is missing, but not how much."""
        first = next((n for n, gap in enumerate(self.gaps) if gap in self.gaps[n + 1 :]), 0)
        del self.snapshots[:first], self.gaps[:first]
        return first > 0

    def adopt(self, journal: Journal, caveat: str) -> Finding.Kind | None:
        """Make the oldest difference part of our books, if it is still there under the lock."""
        oldest = self.snapshots[0]
        self.again()
        if oldest not in self.snapshots[:1]:
            return None
        gaps, key = self.gaps[0], f"balance:{oldest.taken_at.isoformat()}"
        theirs = {name: oldest.totals.get(name, ZERO) for name in sorted(gaps)}
        evidence: dict[str, Any] = {
            "ours": {name: plain(amount - gaps[name]) for name, amount in theirs.items()},
            "theirs": {name: plain(amount) for name, amount in theirs.items()},
            "venue_time": oldest.venue_time,
        }
        if earlier := _explained_late(self.account, gaps):
            summary = f"The venue's records now explain {earlier}, so its adoption is taken back."
            _move_books(journal, f"undo:{earlier.key}", gaps, summary)
            found = Finding.Kind.EXPLAINED
            self.account.findings.create(
                kind=found, cause="late_record", summary=summary, **evidence
            )
        else:
            summary = f"The venue shows {_in_words(gaps)} than our books. {caveat}".strip()
            _move_books(journal, key, gaps, summary)
            found = Finding.Kind.BREAK
            stake = stakes.of_holdings(gaps, self.account, journal.instruments.values())
            cause = AlertKind.BALANCE_MISMATCH
            raise_break(journal.account, cause, key, summary, stake=stake, **evidence)
        self.again()
        return found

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


def _in_words(gaps: Mapping[str, Decimal]) -> str:
    return ", ".join(
        f"{plain(abs(gap))} {key.removeprefix(POSITION_PREFIX)} {'more' if gap > 0 else 'less'}"
        for key, gap in sorted(gaps.items())
    )


def _explained_late(account: Account, gaps: Mapping[str, Decimal]) -> Finding | None:
    """The break whose fill or record has turned up since, and so is now counted twice."""
    adopted = account.findings.filter(kind=Finding.Kind.BREAK, cause=AlertKind.BALANCE_MISMATCH)
    for finding in adopted.order_by("-found_at")[:20]:
        undone = balances.subtract(
            amounts_from_json(finding.ours), amounts_from_json(finding.theirs)
        )
        if undone != gaps or not finding.venue_time:
            continue
        since = {"booked_at__gt": finding.found_at, "account": account}
        span = (finding.venue_time - LATEST_RECORD, finding.venue_time + SETTLING)
        late = (
            Fill.objects.filter(venue_time__range=span, **since).exists()
            or account.adjustments.filter(venue_time__gt=span[0], **since).exists()
        )
        if late and not account.adjustments.filter(key=f"undo:{finding.key}").exists():
            return finding
    return None


def _move_books(journal: Journal, key: str, gaps: Mapping[str, Decimal], summary: str) -> None:
    account = journal.account
    details = {"kind": "difference", "description": summary}
    adjustments.adjust(journal, key, gaps, **details)
    for instrument in journal.instruments.values() if account.capabilities.keeps_positions else ():
        if change := gaps.get(account.holding_key(instrument)):
            adjustments.adjust(
                journal,
                f"{key}:{instrument.symbol}",
                {},
                symbol=instrument.symbol,
                position_change=change,
                price=instrument.price or ZERO,
                **details,
            )
    notify(account.pk, "status")
