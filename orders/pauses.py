"""Stopping, which needs no approval. `reconciliation.resuming` is the only way back."""

from datetime import timedelta

from django.utils import timezone

from orders import audit
from orders.audit import Actor
from orders.journal import open_journal
from orders.models import Account, Pause
from orders.rules.terms import clean_name
from orders.signals import announce

LONGEST_REASON = 500
DOUBLE_CLICK = timedelta(seconds=3)


def pause(
    account: Account | None, actor: Actor, reason: str = "", strategy: str = ""
) -> list[Account]:
    """Pause a strategy, an account, or with None every account. Returns the accounts hit."""
    reason = " ".join(reason.replace("\0", "").split())[:LONGEST_REASON] or "no reason given"
    strategy = strategy and clean_name(strategy, "strategy")
    accounts = [account] if account else list(Account.objects.all())
    for each in accounts:
        with open_journal(each.pk):
            pause_locked(each, actor, reason, strategy, everything=account is None)
    return accounts


def pause_locked(
    account: Account, actor: Actor, reason: str, strategy: str = "", everything: bool = False
) -> None:
    """For a caller that holds the account's lock."""
    same = {"account": account, "strategy": strategy, "actor": actor.name, "everything": everything}
    standing = Pause.objects.filter(lifted_at=None, by_person=actor.is_person, **same)
    if actor.is_person:  # Pausing again means "not yet", and must outdate a request to resume.
        standing = standing.filter(reason=reason, created_at__gt=timezone.now() - DOUBLE_CLICK)
    if not standing.exists():
        Pause.objects.create(by_person=actor.is_person, reason=reason, **same)
        audit.record(actor, "paused", account, strategy, reason=reason, everything=everything)
        announce(account.pk, "status")
