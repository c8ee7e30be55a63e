"""Where each account stands now."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from orders import rows
from orders.gate import FRESHNESS
from orders.models import Account, Pause
from reconciliation.models import Watch
from reconciliation.rules.feed import Feed, feed


@dataclass(frozen=True)
class Status:
    account: Account
    watch: Watch
    pauses: list[Pause]  # Those in force, of the account and of its strategies.
    now: datetime

    @property
    def paused(self) -> bool:
        """The whole account, not just a strategy."""
        return not self.account.enabled or any(not pause.strategy for pause in self.pauses)

    @property
    def reconciled_at(self) -> datetime | None:
        return self.watch.reconciled_at

    @property
    def unconfirmed_for(self) -> timedelta:
        return self.now - (self.watch.reconciled_at or self.account.created_at)

    @property
    def stream_down_since(self) -> datetime | None:
        watch = self.watch
        if not self.account.contract.has_stream:
            return None
        if not watch.stream_connected_at:
            return watch.stream_lost_at
        return watch.stream_lease_until if watch.stream_lease_until < self.now else None

    @property
    def in_question_since(self) -> datetime:
        """Only a full pass that began after this makes the feed live."""
        return max(
            self.account.started_at, self.watch.stream_connected_at or self.account.created_at
        )

    @property
    def feed(self) -> Feed:
        # A symbol that failed in the full pass is not verified until it has been checked too.
        verified_at, reconciled_at = self.watch.verified_at, self.watch.reconciled_at
        return feed(
            unconfirmed_for=self.unconfirmed_for,
            freshness=FRESHNESS,
            stream_is_down=self.stream_down_since is not None,
            verified_at=verified_at and reconciled_at and min(verified_at, reconciled_at),
            in_question_since=self.in_question_since,
        )


def statuses() -> list[Status]:
    """Every account's, by name, in three queries."""
    return _read(rows.load(Account, "true ORDER BY name"))


def status_of(account: Account) -> Status:
    return _read([account])[0]


def _read(accounts: list[Account]) -> list[Status]:
    ids = [account.pk for account in accounts]
    watches = {each.pk: each for each in rows.load(Watch, "account_id = ANY(%s)", ids)}
    pauses = rows.load(Pause, "account_id = ANY(%s) AND lifted_at IS NULL ORDER BY id", ids)
    now = timezone.now()
    return [
        Status(each, watches[each.pk], [p for p in pauses if p.account_id == each.pk], now)
        for each in accounts
    ]
