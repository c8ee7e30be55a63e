"""How `orders` tells the layers above, which it may not import."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError, transaction
from django.dispatch import Signal
from psycopg.errors import IdleInTransactionSessionTimeout

from orders.models import Account, Fill, Order
from orders.rules.events import AnomalyKind

logger = logging.getLogger(__name__)

# PostgreSQL cannot serve us just now. It ends a frozen process's transaction with an InternalError.
DATABASE_ERRORS = (OperationalError, InterfaceError, InternalError)


def is_outage(error: BaseException | None) -> bool:
    """Any other InternalError is a fault, which waiting does not mend."""
    if isinstance(error, InternalError):
        return isinstance(error.__cause__, IdleInTransactionSessionTimeout)
    return isinstance(error, DATABASE_ERRORS)


@dataclass(frozen=True)
class Anomaly:
    kind: AnomalyKind
    account: Account
    order: Order | None = None
    strategy: str = ""
    detail: str = ""
    ours: dict[str, Any] = field(default_factory=dict)
    theirs: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Refused:
    """A bot's decision that will not reach the market."""

    account: Account
    strategy: str
    symbol: str  # Empty if it named none that is followed.
    reason: str
    order: Order | None = None  # If it was recorded.


@dataclass
class Changes:
    """What exits may have to follow."""

    symbols: set[str] = field(default_factory=set)  # Where a position or an exit has changed.
    booked: dict[Order, list[Fill]] = field(default_factory=lambda: defaultdict(list))
    lost_stops: list[Order] = field(default_factory=list)  # Ended or cut without our asking.
    traded_since: dict[str, datetime] = field(default_factory=dict)  # By symbol; the venue's clock.

    def note_trade(self, symbol: str, time: datetime) -> None:
        """Of a fill that is new to a position."""
        self.symbols.add(symbol)
        self.traded_since[symbol] = min(time, self.traded_since.get(symbol, time))


# Sent with `anomaly`, inside the transaction that found it and under the account's lock.
anomaly_found = Signal()

# Sent with `journal` and its `changes`, before it commits.
positions_changed = Signal()

# Sent with `account_id`, after a long wait for that account's lock was given up.
lock_is_stuck = Signal()

# Sent with `refused`, after the commit.
order_refused = Signal()

# Sent with `account` and `order`, before the commit. Unlike `order_refused`, it is also for exits,
# for targets, and during a pause.
signal_unfilled = Signal()

# Sent with `account_id`, `what` and `error`, when a step has met an error that nobody expected.
work_failed = Signal()

# Sent with `account_id` and `topic`, after the commit. It may be lost, so readers also poll.
changed = Signal()


def notify(account_id: int | None, topic: str) -> None:
    """Topics: "orders" (new log entries), "confirmed" (orders' `confirmed_at` alone), "status"
    (pauses, feed, limits, balances), "alerts" (also breaks and resume requests)."""
    transaction.on_commit(lambda: changed.send_robust(None, account_id=account_id, topic=topic))


def tell_of_refusal(refused: Refused) -> None:
    transaction.on_commit(lambda: order_refused.send_robust(None, refused=refused))


@contextmanager
def reporting_failure(account_id: int, what: str) -> Iterator[None]:
    """For a step that is tried again, and must stop no other. PostgreSQL has its own alarms."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            logger.warning("%s must wait, for account %s: %s", what, account_id, error)
            return
        logger.exception("%s failed, for account %s", what, account_id)
        work_failed.send_robust(None, account_id=account_id, what=what, error=error)
