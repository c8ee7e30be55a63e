"""Booking a difference that has outlasted any lag, and that no fill or record explains.

1. What a person has announced is a transfer.
2. What the positions owe in funding, a gain, and a loss within the tolerance pause nothing.
3. Anything else is a break.

Each stays in suspense, so that a record which comes later can take its place.
"""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from orders.models.base import amounts_from_json, amounts_to_json
from orders.store.journal import Journal
from reconciliation.incidents import announcements, stakes, unexplained
from reconciliation.incidents.breaks import raise_break
from reconciliation.incidents.unexplained import Cause
from reconciliation.models import Finding
from reconciliation.rules import tolerance
from reconciliation.rules.alert_kinds import AlertKind
from reconciliation.rules.balances import Amounts, subtract
from reconciliation.rules.pass_state import Snapshot
from reconciliation.runs import suspense
from reconciliation.runs.valuation import Valuation
from venues.types import ZERO, ActivityKind, plain

EARLY_FUNDING = timedelta(minutes=1)  # Its record may be dated a little before it was due.


class Adoption:
    def __init__(self, journal: Journal, snapshot: Snapshot, valuation: Valuation) -> None:
        self.journal, self.account = journal, journal.account
        self.snapshot, self.valuation = snapshot, valuation
        self.key = f"balance:{snapshot.taken_at.isoformat()}"

    def book(self, gaps: Amounts, caveat: str) -> None:
        gaps = subtract(gaps, self._book_announced(gaps))
        if saved := tolerance.into_savings(gaps, self.account.capabilities.savings_prefix):
            self._book_in_peace(Cause.SAVINGS, saved, "It is still the account's.", warns=False)
        gaps = subtract(gaps, saved)
        funding = tolerance.overlap(gaps, self._funding_left())
        rest = subtract(gaps, funding)
        if self._is_a_break(rest):
            return self._raise_break(gaps, self._sum_of_losses(rest), caveat)
        if funding:
            self._book_in_peace(Cause.FUNDING, funding, "Funding is due, and has no record yet.")
        if tolerance.losses_in(rest):
            self._book_in_peace(Cause.LOSS, rest, "That is within the tolerance.")
        elif rest:
            value = tolerance.worth(rest, self.valuation.prices)
            is_large = value is None or value > self.valuation.tolerance
            self._book_in_peace(Cause.GAIN, rest, "Nothing has left.", warns=is_large)
        return None

    def _book_announced(self, gaps: Amounts) -> Amounts:
        booked: dict[str, Decimal] = {}
        for asset, gap in gaps.items():
            covered, used = announcements.use_for(self.account, asset, gap)
            if used:
                moved = {asset: covered}
                names = " and ".join(sorted({each.actor for each in used}))
                summary = f"{_shows(moved)} {names} announced that."
                key = f"{self.key}:announced:{asset}"
                self._move(key, moved, ActivityKind.TRANSFER, summary)
                self._note(Finding.Kind.EXPLAINED, Cause.ANNOUNCED, key, moved, summary)
                booked |= moved
        return booked

    def _funding_left(self) -> Amounts:
        """Each payment excuses one loss."""
        left, due_at = self.valuation.funding, self.valuation.funding_due_at
        if not due_at:
            return {}
        since = due_at - EARLY_FUNDING
        paid = self.account.adjustments.filter(kind=ActivityKind.FUNDING, venue_time__gte=since)
        awaited = suspense.entries(self.account).filter(cause=Cause.FUNDING, venue_time__gte=since)
        recorded = [amounts_from_json(each.movements) for each in paid]
        for amounts in (*recorded, *(each.awaited for each in awaited)):
            left = subtract(left, tolerance.losses_in(amounts))
        return tolerance.losses_in(left)

    def _is_a_break(self, gaps: Amounts) -> bool:
        followed = (each.rules for each in self.journal.instruments.values())
        if tolerance.is_a_trade(gaps, followed, self.valuation.prices):
            return True
        lost = tolerance.worth(tolerance.losses_in(gaps), self.valuation.prices)
        return lost is None or bool(lost and lost + self._lost_before > self.valuation.tolerance)

    def _sum_of_losses(self, gaps: Amounts) -> Decimal | None:
        """For a break that would be none by itself."""
        lost = tolerance.worth(tolerance.losses_in(gaps), self.valuation.prices)
        if lost and lost <= self.valuation.tolerance < lost + self._lost_before:
            return lost + self._lost_before
        return None

    @cached_property
    def _lost_before(self) -> Decimal:
        return unexplained.lost_lately(self.account, self.valuation.prices)

    def _book_in_peace(self, cause: Cause, gaps: Amounts, why: str, warns: bool = True) -> None:
        key, summary = f"{self.key}:{cause}", f"{_shows(gaps)} {why}"
        self._move(key, gaps, unexplained.DIFFERENCE, summary)
        warn_at = self.journal.now + tolerance.RECORD_WAIT if warns else None
        self._note(Finding.Kind.UNEXPLAINED, cause, key, gaps, summary, warn_at=warn_at)

    def _raise_break(self, gaps: Amounts, lost_in_all: Decimal | None, caveat: str) -> None:
        stake, adding_up = self._stake(gaps), ""
        if lost_in_all:
            total, most = f"{lost_in_all:,.2f} USD in 24 hours", self.valuation.tolerance
            adding_up = f"That makes {total}, past the tolerance of {most:,.2f}."
            stake = replace(stake, text=f"{stake}, and {total}")
        summary = " ".join(filter(None, (_shows(gaps), adding_up, caveat)))
        self._move(self.key, gaps, unexplained.DIFFERENCE, summary)
        kind = AlertKind.BALANCE_MISMATCH
        raise_break(self.account, kind, self.key, summary, stake=stake, **self._evidence(gaps))

    def _move(self, key: str, gaps: Amounts, kind: str, summary: str) -> None:
        suspense.move_books(self.journal, key, gaps, kind, summary, self.snapshot.venue_time)

    def _note(
        self, kind: str, cause: Cause, key: str, gaps: Amounts, summary: str, **more: Any
    ) -> None:
        stake = self._stake(gaps)
        self.account.findings.create(
            kind=kind,
            cause=cause,
            key=key,
            summary=summary,
            at_stake=stake.text,
            stake_usd=stake.usd,
            **self._evidence(gaps),
            **more,
        )

    def _stake(self, gaps: Amounts) -> stakes.Stake:
        return stakes.of_holdings(gaps, self.account, self.journal.instruments.values())

    def _evidence(self, gaps: Amounts) -> dict[str, Any]:
        theirs = {name: self.snapshot.totals.get(name, ZERO) for name in sorted(gaps)}
        return {
            "ours": {name: plain(amount - gaps[name]) for name, amount in theirs.items()},
            "theirs": {name: plain(amount) for name, amount in theirs.items()},
            "venue_time": self.snapshot.venue_time,
            "suspense": amounts_to_json(gaps),
        }


def _shows(gaps: Amounts) -> str:
    return f"The venue shows {unexplained.in_words(gaps)} than our books."
