"""Who did what. The database keeps the trail append-only."""

from dataclasses import dataclass
from typing import Any

from orders.models import Account, AuditEntry
from orders.rules.events import Source


@dataclass(frozen=True)
class Actor:
    """Whoever acts. Their role has been checked by the time that they are passed down."""

    name: str
    is_person: bool = False

    @property
    def source(self) -> Source:
        if self.is_person:
            return Source.OPERATOR
        return Source.SYSTEM if self == SYSTEM else Source.CALLER


SYSTEM = Actor("MadaiOps")


def record(
    actor: Actor, action: str, account: Account | None = None, subject: str = "", **detail: Any
) -> AuditEntry:
    return AuditEntry.objects.create(
        actor=actor.name, action=action, account=account, subject=subject, detail=detail
    )
