"""Adding, changing, testing and removing the places that messages go to."""

from collections.abc import Sequence
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from madaiops.notifications import carrier, queue
from madaiops.notifications.models import Channel
from orders import audit
from orders.audit import Actor
from orders.errors import Conflict
from orders.models import Account
from orders.rules.names import clean_name

# A channel that hangs holds one thread and connection of a reconcile worker, which has 32.
MOST_CHANNELS = 8


def add(
    name: str,
    url: str,
    critical_only: bool,
    actor: Actor,
    *,
    accounts: Sequence[Account] = (),
    escalation_minutes: int | None = None,
) -> Channel:
    """With no `accounts` it covers all."""
    name = clean_name(name, "name")
    service, sealed_url = carrier.seal(url)
    if Channel.objects.count() >= MOST_CHANNELS:
        raise Conflict(f"there can be at most {MOST_CHANNELS} channels")
    try:
        with transaction.atomic():
            channel = Channel.objects.create(name=name, service=service, sealed_url=sealed_url)
            chosen = _choose(channel, critical_only, accounts, escalation_minutes)
            audit.record(actor, "channel added", subject=name, service=service, **chosen)
    except IntegrityError:
        raise Conflict(f"there is already a channel named {name}", field="name") from None
    return channel


@transaction.atomic
def change(
    channel: Channel,
    critical_only: bool,
    actor: Actor,
    *,
    accounts: Sequence[Account] = (),
    escalation_minutes: int | None = None,
) -> None:
    if not Channel.objects.select_for_update(no_key=True).filter(pk=channel.pk):
        raise Conflict("that channel has been removed")
    chosen = _choose(channel, critical_only, accounts, escalation_minutes)
    audit.record(actor, "channel changed", subject=channel.name, **chosen)


def _choose(
    channel: Channel, critical_only: bool, accounts: Sequence[Account], minutes: int | None
) -> dict[str, Any]:
    """Returns the choice, for the audit trail."""
    channel.critical_only, channel.escalation_minutes = critical_only, minutes
    channel.account_ids = [each.pk for each in accounts]
    channel.save(update_fields=["critical_only", "escalation_minutes", "account_ids"])
    queue.catch_up(channel)
    names = [each.name for each in accounts] or "all"
    return {"critical_only": critical_only, "accounts": names, "escalation_minutes": minutes}


@transaction.atomic
def send_test(channel: Channel, actor: Actor) -> None:
    """Through the queue and a worker, as an alert goes, so that it tests the whole way."""
    if Channel.objects.filter(pk=channel.pk).update(retry_at=timezone.now()):
        channel.notices.create(due_at=timezone.now())
        audit.record(actor, "channel tested", subject=channel.name)


@transaction.atomic
def remove(channel: Channel, actor: Actor) -> None:
    for locked in Channel.objects.select_for_update().filter(pk=channel.pk):
        locked.delete()
        audit.record(actor, "channel removed", subject=channel.name)
