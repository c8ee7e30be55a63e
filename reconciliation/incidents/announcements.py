"""Transfers that a person tells of beforehand, so that they pause nothing."""

import re
import unicodedata
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import combinations

from django.db import transaction
from django.utils import timezone

from orders import audit
from orders.audit import Actor
from orders.errors import Conflict, Invalid
from orders.models import Account
from orders.rules.names import clean_note
from orders.rules.terms import check_size
from orders.signals import notify
from orders.store.journal import open_journal
from reconciliation.models import Announcement
from reconciliation.rules.tolerance import as_announced
from venues.types import ZERO

LONGEST_LIFE = timedelta(days=7)
MOST_OPEN = 20
MOST_AT_ONCE = 3  # That one change of a balance is taken to be, unless it is all of them.
DOUBLE_TAP = timedelta(seconds=5)
_ASSET = re.compile(r"\w{1,20}")


def announce(
    account: Account,
    asset: str,
    amount: Decimal,
    expires_at: datetime,
    actor: Actor,
    note: str = "",
) -> Announcement:
    """`amount` is negative if it leaves."""
    asset = unicodedata.normalize("NFKC", asset).strip().upper()
    if not _ASSET.fullmatch(asset):
        raise Invalid("name one, such as USDT", field="asset")
    check_size("amount", abs(amount))
    said = {"asset": asset, "amount": amount, "actor": actor.name, "note": clean_note(note, "note")}
    with open_journal(account.pk) as journal:
        if not journal.now < expires_at <= journal.now + LONGEST_LIFE:
            raise Invalid(f"must be within the next {LONGEST_LIFE.days} days", field="expires_at")
        if amount < 0 and not account.balances.filter(asset=asset).exists():
            raise Invalid(f"{account} has never held {asset}", field="asset")
        waiting = account.announcements.open()
        if repeated := waiting.filter(created_at__gt=journal.now - DOUBLE_TAP, **said).first():
            return repeated
        if waiting.count() >= MOST_OPEN:
            raise Conflict(f"{account} already has {MOST_OPEN} open announcements")
        made = account.announcements.create(expires_at=expires_at, **said)
        audit.record(actor, "transfer announced", account, str(made), note=made.note)
        notify(account.pk, "alerts")
    return made


@transaction.atomic
def withdraw(announcement: Announcement, actor: Actor) -> None:
    if (
        not Announcement.objects.open()
        .filter(pk=announcement.pk)
        .update(withdrawn_at=timezone.now())
    ):
        raise Conflict("that announcement has already been used, withdrawn or has expired")
    audit.record(actor, "announcement withdrawn", announcement.account, str(announcement))
    notify(announcement.account_id, "alerts")


def use_for(account: Account, asset: str, moved: Decimal) -> tuple[Decimal, list[Announcement]]:
    """Use up those that best tell of this move. Returns how much of it they cover, and them."""
    waiting = account.announcements.open().filter(asset=asset).select_for_update()
    found = list(waiting)
    groups = [found, *(list(g) for n in range(1, MOST_AT_ONCE + 1) for g in combinations(found, n))]
    best = min(groups, key=lambda group: (abs(_total(group) - moved), len(group)))
    if not (covered := as_announced(moved, _total(best))):
        return ZERO, []
    waiting.filter(pk__in=[each.pk for each in best]).update(used_at=timezone.now())
    notify(account.pk, "alerts")
    return covered, best


def _total(group: list[Announcement]) -> Decimal:
    return sum((each.amount for each in group), ZERO)
