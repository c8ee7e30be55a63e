"""Where each account stands now."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from orders.models import Account, Pause
from orders.risk.gate import FRESHNESS
from orders.rules.clock import SKEW
from orders.store import account_queries, starts
from reconciliation import store
from reconciliation.models import SyncState
from reconciliation.rules.feed import Feed, feed


@dataclass(frozen=True)
class Status:
    account: Account
    sync: SyncState
    pauses: list[Pause]  # Those in force, of the account and of its strategies.
    now: datetime
    on_new_server: bool

    @property
    def paused(self) -> bool:
        """The whole account, not just a strategy."""
        return not self.account.enabled or any(not pause.strategy for pause in self.pauses)

    @property
    def reconciled_at(self) -> datetime | None:
        return self.sync.reconciled_at

    @property
    def unconfirmed_for(self) -> timedelta:
        account = self.account
        return self.now - (self.sync.reconciled_at or min(account.created_at, account.started_at))

    @property
    def stream_down_since(self) -> datetime | None:
        sync = self.sync
        if not sync.stream_connected_at:
            return sync.stream_lost_at
        return sync.stream_lease_until if sync.stream_lease_until < self.now else None

    @property
    def in_question_since(self) -> datetime:
        """The end of the last gap. The feed is live once everything has been read since."""
        started_at = self.account.started_at
        return max(started_at, self.sync.stream_connected_at or started_at)

    @property
    def is_verified(self) -> bool:
        sync = self.sync
        # A symbol that failed in the full pass is not verified until it has been checked too.
        checks = (sync.verified_at, sync.reconciled_at, sync.caught_up_at)
        return not self.on_new_server and all(
            at and self.in_question_since <= at <= self.now + SKEW for at in checks
        )

    @property
    def feed(self) -> Feed:
        return feed(
            is_fresh=self.unconfirmed_for <= FRESHNESS,
            stream_is_down=self.stream_down_since is not None,
            is_verified=self.is_verified,
        )


def statuses() -> list[Status]:
    """Every account's, by name, in three queries."""
    return _read(account_queries.all_accounts())


def status_of(account: Account) -> Status:
    return _read([account])[0]


def _read(accounts: list[Account]) -> list[Status]:
    ids = [account.pk for account in accounts]
    sync_states, pauses = store.sync_states(ids), account_queries.pauses_in_force(ids)
    now = timezone.now()
    return [
        Status(
            each,
            sync_states[each.pk],
            [pause for pause in pauses if pause.account_id == each.pk],
            now,
            starts.is_on_new_server(each),
        )
        for each in accounts
    ]
