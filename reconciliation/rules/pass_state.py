"""What one pass leaves for the next. Losing it costs some requests, never a fact."""

from datetime import datetime
from decimal import Decimal

from pydantic import BaseModel


class Snapshot(BaseModel):
    totals: dict[str, Decimal]
    taken_at: datetime
    venue_time: datetime


class Failure(BaseModel):
    """A kind of request that has failed each time since `since`."""

    since: datetime
    problem: str
    is_lasting: bool = False


class PassState(BaseModel):
    unexplained: list[Snapshot] = []  # Oldest first.
    matched_until: datetime | None = None  # On the venue's clock.
    equal_at: datetime | None = None  # When our books last equalled the venue's, with no lag.
    records_awaited_until: datetime | None = None
    holdings_digest: str = ""

    # Locked funds that no order of ours accounts for, such as those on other symbols.
    usual_spare_locks: dict[str, Decimal] = {}
    spare_locks: dict[str, Decimal] = {}
    spare_locks_since: datetime | None = None

    activities_until: datetime | None = None  # On the venue's clock.
    activities_asked_at: datetime | None = None
    prices_asked_at: datetime | None = None
    rules_asked_at: datetime | None = None
    doubted_rules_asked_at: datetime | None = None
    mode_asked_at: datetime | None = None
    is_in_wrong_mode: bool = False
    assets_priced_at: datetime | None = None
    assets_priced: list[str] = []
    folded_at: datetime | None = None
    thinned_at: datetime | None = None
    unpriced: list[str] = []
    failing: dict[str, Failure] = {}  # By a key of `chores.READS`.
    history_asked_at: datetime | None = None
    spent_seconds: float = 0  # The budget's count of the account's reads, as last seen.
    spent_under: str = ""  # The start and keys that it was seen under. Others have other counts.
    glance_at: datetime | None = None  # If that is what is due next, and not a pass.
    pass_due_at: datetime | None = None
    paid_until: datetime | None = None  # When our share of the allowance covers the passes so far.

    # The search for a watched account's symbols.
    trades_sought_at: datetime | None = None
    orders_sought_at: datetime | None = None
    locks_sought: dict[str, Decimal] = {}
    unlisted: list[str] = []  # In use, but not of a kind that can be followed.

    def on_the_venues_clock(self) -> PassState:
        """What still holds after our own clock has been set back."""
        return PassState(
            matched_until=self.matched_until,
            activities_until=self.activities_until,
            usual_spare_locks=self.usual_spare_locks,
        )
