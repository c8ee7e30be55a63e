"""At a venue that forgets unfilled orders, "not found" is either lag or how an order ended."""

from datetime import datetime

from reconciliation.rules.balances import SETTLING, SHORT_WAIT
from venues.types import Terms, TimeInForce


def ended_by(
    terms: Terms, sent_at: datetime, denied_since: datetime, cancel_accepted: bool
) -> datetime | None:
    """From when a run of denials means the end. None if nothing says that it should have ended."""
    if cancel_accepted:
        # A new order may not be on the book yet, and a cancel of it would have done nothing.
        return max(denied_since + SHORT_WAIT, sent_at + SETTLING)
    ends_at_once = terms.time_in_force in (TimeInForce.IOC, TimeInForce.FOK)
    was_listed = denied_since - sent_at > SETTLING
    return denied_since + SETTLING if ends_at_once or was_listed else None
