"""Pauses, kills, resuming and money that left: news that needs no acknowledgement.

It is read from the audit trail afterwards, so nothing here can fail or delay the act itself.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from madaiops.notifications import store
from madaiops.notifications.models import Channel, Notice
from orders.audit import SYSTEM
from orders.entry.kills import ACTION as KILL
from orders.models import AuditEntry
from orders.rules.names import folded

PAUSED, MONEY_LEFT = "paused", "money left unannounced"
REQUESTED, APPROVED, DECLINED = "resume requested", "resume approved", "resume declined"
ACTIONS = (PAUSED, KILL, REQUESTED, APPROVED, DECLINED, MONEY_LEFT)
# An entry shows only once it is committed, and another host's clock may lag.
OVERLAP = timedelta(minutes=2)
ONE_ACT = timedelta(seconds=5)


@dataclass
class Bulletin:
    """One act. A pause of everything, or a kill, leaves an entry for each account as well."""

    entry: AuditEntry
    pauses: list[AuditEntry]

    @property
    def is_for_all(self) -> bool:
        return self.entry.account_id is None or bool(self.entry.detail.get("everything"))

    @property
    def scope(self) -> str:
        return "all accounts" if self.is_for_all else str(self.entry.account)

    @property
    def words(self) -> str:
        """What the person gave as a reason or a note."""
        detail = (self.pauses[0] if self.pauses else self.entry).detail
        words = detail.get("reason") or detail.get("note") or ""
        return "" if words == KILL else str(words)  # A kill with no reason gives its own name.

    def includes(self, pause: AuditEntry) -> bool:
        entry = self.entry
        if pause.action != PAUSED or entry.action not in (PAUSED, KILL):
            return False
        if (pause.actor, folded(pause.subject)) != (entry.actor, folded(entry.subject)):
            return False
        taken = [each.account_id for each in self.pauses]
        if entry.action == PAUSED:
            taken.append(entry.account_id)
        if self.is_for_all:
            is_in_scope = bool(pause.detail.get("everything"))
        else:
            is_in_scope = pause.account_id == entry.account_id
        return is_in_scope and pause.account_id not in taken and entry.at - pause.at < ONE_ACT


def collect() -> None:
    """Queue what is new in the audit trail. Any number of processes may do so at once."""
    now, channels = timezone.now(), store.channels()
    if not channels:
        return
    since = min(each.read_until for each in channels) - OVERLAP
    # A pause by MadaiOps itself comes with an alert.
    entries = AuditEntry.objects.filter(action__in=ACTIONS, at__gte=since).exclude(
        action=PAUSED, actor=SYSTEM.name
    )
    found = list(entries)
    known = Notice.objects.filter(channel__in=channels, entry__in=found)
    queued = set(known.values_list("channel", "entry"))
    Notice.objects.bulk_create(
        [
            Notice(channel=channel, entry=entry, due_at=now)
            for channel in channels
            for entry in found
            if entry.at >= channel.created_at
            and channel.hears_first(entry.account_id)
            and (channel.pk, entry.pk) not in queued
        ],
        ignore_conflicts=True,
    )
    if behind := [each.pk for each in channels if each.read_until < now - OVERLAP]:
        Channel.objects.filter(pk__in=behind).update(read_until=now)


def gather(entries: Iterable[AuditEntry]) -> list[Bulletin]:
    """Oldest first."""
    bulletins: list[Bulletin] = []
    # Backwards, as a kill's own entry comes after those of its pauses.
    for entry in sorted(entries, key=lambda each: -each.pk):
        if act := next((each for each in bulletins if each.includes(entry)), None):
            act.pauses.append(entry)
        else:
            bulletins.append(Bulletin(entry, []))
    return bulletins[::-1]
