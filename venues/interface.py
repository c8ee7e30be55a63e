"""The one interface that every adapter offers. Adapters are safe to share between threads."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import ClassVar, Protocol

from venues.capabilities import RateLimit, VenueCapabilities
from venues.sightings import Sightings
from venues.types import (
    Activity,
    ExecutionReport,
    FeeRates,
    Fill,
    Funding,
    Holdings,
    InstrumentSpec,
    Leverage,
    OrderRef,
    Outcome,
    StreamNews,
)

REQUEST_LIFETIME = timedelta(seconds=5)


class VenueError(Exception):
    """We could not learn the answer. It never means "nothing there"; its text has no secret."""

    is_about_symbol: bool = False  # The venue does not know the symbol.


class Throttled(VenueError):
    """Our own budget, or the venue, says to wait."""

    def __init__(self, message: str, retry_after_seconds: float) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class Unsupported(VenueError):
    """The account is set up in a way that we cannot trade; the text says how to change it."""


@dataclass(frozen=True)
class Connection:
    """All that is needed to talk to one account, with no call to the venue first."""

    key: str = field(repr=False)
    secret: str = field(repr=False)
    passphrase: str = field(default="", repr=False, kw_only=True)  # Where the venue has one.
    base_url: str = ""  # If set, all traffic goes to this origin, under the venue's own paths.
    testnet: bool = False
    rules: Sequence[InstrumentSpec] = ()  # The followed symbols. Reports on others are left out.
    rate_limits: Sequence[RateLimit] = ()  # From the last `Listing`; else the contract's.
    read_only: bool = False  # Nothing that could change the account is sent.


@dataclass(frozen=True)
class Listing:
    rules: Sequence[InstrumentSpec]  # A symbol that the venue does not list is left out.
    rate_limits: Sequence[RateLimit]


@dataclass(frozen=True)
class BudgetUse:
    used: Sequence[tuple[RateLimit, int]]
    blocked_for_seconds: float  # Above zero while the venue has told us to stay away entirely.
    # The account's reads so far, by any process, as the time that the limits take to earn them.
    spent_seconds: float

    @property
    def fullest_share(self) -> float:
        """Of the limits that reads draw on."""
        shares = (used / limit.amount for limit, used in self.used if limit.name != "orders")
        return max(shares, default=0)


class Stream(Protocol):
    def receive(self, timeout_seconds: float) -> Sequence[StreamNews]:
        """Wait for reports, and return all that have arrived. VenueError once the stream ends."""

    def close(self) -> None: ...


class Venue(ABC):
    """Reads take their own request budget, return complete answers, and raise VenueError
    otherwise. Placing and cancelling send once and never raise."""

    capabilities: ClassVar[VenueCapabilities]
    budget_scope: str  # Accounts with the same scope share one allowance for reads.
    sightings: Sightings

    @property
    @abstractmethod
    def clock_offset(self) -> timedelta:
        """The venue's clock minus ours. It follows a step of ours at once, with no request."""

    @abstractmethod
    def now(self) -> datetime:
        """The venue's time by our estimate. Asks only at first, or once that is in doubt."""

    @abstractmethod
    def server_time(self) -> datetime:
        """Ask for the time and renew the estimate. The venue's clock has reached the answer."""

    @abstractmethod
    def check_account(self) -> list[str]:
        """Prove that the key works and the account can be traded, or on a read-only connection
        that it can be read; return warnings about it."""

    def check_mode(self) -> None:  # noqa: B027
        """Unsupported if the account is now in a mode that we cannot book rightly."""

    def check_may_trade(self) -> list[str]:
        """For a key that may be read-only: refuse it, where `check_account` lets that pass."""
        return []

    @abstractmethod
    def identity(self) -> str:
        """The venue's own id of the account, the same for any key of it. Empty if it tells none."""

    @abstractmethod
    def listing(self, symbols: Sequence[str]) -> Listing:
        """The rules of whatever these could mean, in any spelling, halted or not."""

    @abstractmethod
    def prices(self) -> dict[str, Decimal]:
        """The last price of each followed symbol that has one."""

    @abstractmethod
    def usd_prices(self, assets: Collection[str]) -> dict[str, Decimal]:
        """Roughly, and of any asset, followed or not. What cannot be priced is left out."""

    def funding(self, symbols: Collection[str]) -> dict[str, Funding]:
        """The latest funding that has fallen due on each of these perpetuals, followed or not."""
        return {}

    def leverage(self, symbol: str) -> Leverage | None:
        """Of a followed perpetual, held or not. None if the venue does not tell."""
        return None

    def fee_rates(self, symbol: str) -> FeeRates | None:
        """On a followed symbol. None if the venue does not tell."""
        return None

    @abstractmethod
    def reserve_orders(self, wanted: int) -> int:
        """Take budget for up to `wanted` orders, and say for how many; perhaps none."""

    @abstractmethod
    def release_orders(self, unused: int) -> None: ...

    @abstractmethod
    def budget_use(self) -> BudgetUse: ...

    @abstractmethod
    def place(self, order: OrderRef, signed_at: datetime) -> Outcome:
        """Spend reserved budget. The request dies REQUEST_LIFETIME after `signed_at`."""

    @abstractmethod
    def place_oco(self, target: OrderRef, stop: OrderRef, signed_at: datetime) -> Outcome:
        """As `place`, on the budget of two orders. The report is the target's."""

    @abstractmethod
    def cancel(self, order: OrderRef) -> Outcome:
        """Cancel by the venue's id, from the budget's reserve. "Unknown order" is UNKNOWN."""

    @abstractmethod
    def look_up(
        self, symbol: str, *, venue_order_id: str, client_order_id: str
    ) -> ExecutionReport | None:
        """Ask by the venue's id, or by ours if that is empty. None only on a clear "not found"."""

    @abstractmethod
    def open_orders(self, symbols: Sequence[str]) -> list[ExecutionReport]:
        """Every open order on these symbols, stops included, by the cheapest calls."""

    @abstractmethod
    def orders(self, symbol: str, since: datetime, until: datetime) -> list[ExecutionReport]:
        """Every order created in that span, in any state."""

    @abstractmethod
    def fills(self, symbol: str, since: datetime, until: datetime) -> list[Fill]:
        """Every fill in that span, oldest first."""

    @abstractmethod
    def order_fills(self, symbol: str, venue_order_id: str) -> list[Fill]: ...

    @abstractmethod
    def holdings(self) -> Holdings:
        """Balances and positions. A reply without either list is an error, not "flat"."""

    @abstractmethod
    def activities(self, since: datetime, gaps: Mapping[str, Decimal] = {}) -> list[Activity]:
        """Oldest first. `gaps` is the venue's totals minus our books, where they differ."""

    @abstractmethod
    def blind_spots(self) -> list[str]:
        """The lists that this adapter's last `activities` had to do without, each with the cause.
        It asks nothing."""

    # Finding a watched account's symbols. Each is named in a spelling that `listing` takes, and
    # those that are followed may be left out.

    def markets_of(self, coins: Sequence[str], quote: str) -> list[str]:
        """Those that exist, in the order given. Only where a position is a balance."""
        return []

    def symbols_with_orders(self, locked: Collection[str]) -> set[str]:
        """Open ones. `locked` is the assets that unknown orders tie up."""
        raise Unsupported(f"An account at {self.capabilities.title} cannot be watched.")

    def symbols_traded(self, since: datetime, moved: Collection[str]) -> set[str]:
        """`moved` is the balances that differ, for a venue that lists trades only by symbol."""
        raise Unsupported(f"An account at {self.capabilities.title} cannot be watched.")

    @abstractmethod
    def subscribe(self) -> Stream:
        """Connect, and return once the venue has confirmed the subscription."""

    @abstractmethod
    def parse_event(self, message: str | bytes) -> Sequence[StreamNews]:
        """The reports in one stream message. VenueError if it is unreadable or ends the stream."""
