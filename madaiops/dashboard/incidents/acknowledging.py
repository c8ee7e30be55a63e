"""An acknowledgement names the revision that its page showed."""

from collections.abc import Mapping

from django.template.defaultfilters import pluralize

from orders.audit import Actor
from orders.errors import Conflict
from reconciliation.incidents import alerts
from reconciliation.models import Alert


def acknowledge_seen(seen: Mapping[int, int], actor: Actor, note: str) -> str:
    """Says what it did. An alert that has grown is refused, and the others are acknowledged."""
    count = alerts.acknowledge(seen, actor, note, seen)
    done = f"Acknowledged {count} alert{pluralize(count)}."
    if grown := list(Alert.objects.filter(pk__in=seen, acknowledged_at=None).order_by("pk")):
        names, verb = ", ".join(map(str, grown)), pluralize(len(grown), "has,have")
        problem = f"{names} {verb} grown since you looked. Read what is new, then acknowledge"
        raise Conflict(f"{problem}. The other {count} went through" if count else problem)
    return done if count else "That was already acknowledged; the first note stands."
