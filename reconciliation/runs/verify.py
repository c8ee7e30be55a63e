"""Comparing the ledger with the venue's last word, for `madaiops verify`."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from orders.ledger import reports
from orders.store.snapshots import one_snapshot
from reconciliation.models import SyncState
from reconciliation.rules import balances
from reconciliation.rules.balances import LATEST_LIST
from reconciliation.runs import books
from venues.types import plain


def differences() -> Iterator[str]:
    """A difference that the passes are still looking into is not one yet."""
    with one_snapshot(patient=True):
        for sync in SyncState.objects.exclude(holdings_at=None).select_related("account"):
            is_checking = sync.pass_lease_until > timezone.now()
            if not (is_checking or sync.pass_state.get("unexplained")):
                yield from _of_account(sync)


def _of_account(sync: SyncState) -> Iterator[str]:
    assert sync.holdings_at
    account = sync.account
    read_at = sync.holdings_at + timedelta(seconds=sync.clock_offset_seconds or 0)
    theirs = dict(account.balances.values_list("asset", "theirs"))
    recent = books.read(account, read_at - LATEST_LIST).recent
    ledger = reports.books_as_of(account).balances
    gaps = balances.difference(theirs, read_at, ledger, recent, account.capabilities.rounding_of)
    for asset, gap in sorted(gaps.items()):
        yield f"{account}, ledger: the venue shows {plain(gap)} {asset} more than it sums to"
