"""What a live account should have before real money depends on it."""

from dataclasses import dataclass

from django.db import transaction
from django.urls import reverse

from madaiops.access.models import Role, User
from madaiops.notifications.models import Channel
from orders import audit
from orders.audit import Actor
from orders.models import Account, AuditEntry, Limits
from orders.signals import notify

DISMISSED = "set-up step dismissed"
# What is missing, what follows from that, and what mends it.
STEPS = {
    "channel": (
        "no notification channel",
        "Its alerts reach only those who have the console open.",
        "Add a channel",
    ),
    "approver": (
        "no approver",
        "Once paused, it cannot be resumed. That takes an approver and a second person who asks, "
        'unless "Single operator" is on.',
        "Add a user",
    ),
    "loss limit": (
        "no loss limit",
        "Nothing stops its bots from adding risk on a bad day. Set the account's daily loss limit.",
        "Set a limit",
    ),
}


@dataclass(frozen=True)
class Gap:
    account: Account
    step: str

    @property
    def words(self) -> tuple[str, str, str]:
        return STEPS[self.step]

    @property
    def page(self) -> str:
        if self.step == "loss limit":
            return reverse("edit-limits", args=[self.account.name])
        return reverse("channels" if self.step == "channel" else "users")


def gaps(accounts: list[Account]) -> list[Gap]:
    """Those that nobody has dismissed."""
    live = [each for each in accounts if each.enabled and not (each.paper or each.testnet)]
    if not live:
        return []
    channels = list(Channel.objects.all())
    roles = list(User.objects.filter(is_active=True).values_list("role", flat=True))
    limits = Limits.objects.filter(account__in=live, strategy="")
    bounded = {each.account_id for each in limits if each.max_daily_loss}
    dismissed = set(AuditEntry.objects.filter(action=DISMISSED).values_list("account", "subject"))
    return [
        Gap(account, step)
        for account in live
        for step, is_met in (
            ("channel", any(each.hears_first(account.pk) for each in channels)),
            ("approver", account.watched or _can_be_resumed(account, roles)),
            ("loss limit", account.watched or account.pk in bounded),
        )
        if not is_met and (account.pk, step) not in dismissed
    ]


@transaction.atomic
def dismiss(gap: Gap, actor: Actor) -> None:
    """The audit entry is the record of it."""
    if gap in gaps([gap.account]):
        audit.record(actor, DISMISSED, gap.account, gap.step)
        notify(gap.account.pk, "status")


def _can_be_resumed(account: Account, roles: list[int]) -> bool:
    may_ask = sum(role >= Role.OPERATOR for role in roles)
    has_approver = any(role >= Role.APPROVER for role in roles)
    return has_approver and (account.single_operator or may_ask > 1)
