"""How soon a pass or a look-up may run. Costs are in seconds of the venue's request allowance."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from venues.capabilities import RateLimit, VenueCapabilities

SHORTEST_INTERVAL = timedelta(seconds=1)
LONGEST_INTERVAL = timedelta(seconds=15)  # Well inside the gate's freshness.
LONGEST_TO_CUT_SHORT = timedelta(seconds=3)  # For a second look at a difference.
# Passes keep to this share of a venue's allowance. With the burst and one pass's room, that is
# 40% of any minute.
SHARE = 0.31
BURST = timedelta(seconds=6)
MOST_OWED_IN_DOUBT = 0.15  # Settling a doubt needs timely passes.
# Between slow passes, brackets' entries are glanced at, on a share of their own.
GLANCE_SHARE = 0.3
FULLEST_FOR_A_GLANCE = 0.65  # What is left of a window is for the exits themselves.
PROVING = timedelta(seconds=15)  # From when absence can be proven until the doubt is a break.
# How full a counter that decays may be before we ask about an unanswered order. A proof of absence
# takes a third of it, as can a pass, and either is wasted if it is cut short.
FULLEST_TO_ASK = 0.55
FULLEST_FOR_A_LATE_PROOF = 0.2  # The account is paused by then, so the passes go first.
FULLEST_WHEN_PROOFS_FALL_DUE = 0.1


def after_glance(cost: float) -> timedelta:
    return max(timedelta(seconds=cost / GLANCE_SHARE), SHORTEST_INTERVAL)


def owed_for_look_ups(capabilities: VenueCapabilities, spent: float, in_doubt: bool) -> float:
    """Passes also pay for the look-ups between them, unless every order needs some."""
    if capabilities.streams_steps:
        return 0
    return min(spent, MOST_OWED_IN_DOUBT) if in_doubt else spent


def after_pass(
    capabilities: VenueCapabilities,
    start: datetime,
    paid_until: datetime | None,
    cost: float,
    wait: timedelta,
) -> tuple[datetime, timedelta]:
    """When our share will have covered the passes so far, and the interval to the next one."""
    paid_until = max(paid_until or start - BURST, start - BURST) + timedelta(seconds=cost / SHARE)
    debt = paid_until - start
    if capabilities.streams_steps:  # Polling tells much of what happens: pay in instalments.
        debt = min(debt, (LONGEST_INTERVAL + debt) / 5)
    interval = min(max(debt, wait, SHORTEST_INTERVAL), LONGEST_INTERVAL)
    # A debt that even the longest interval cannot pay off is not carried for ever.
    return min(paid_until, start + 4 * LONGEST_INTERVAL), interval


def before_asking(
    counters: Sequence[tuple[RateLimit, int]], until_provable: timedelta | None
) -> timedelta:
    """How long a question about an unanswered order waits for a counter that decays."""

    def until_down_to(share: float) -> timedelta:
        waits = (
            (used - share * limit.amount) / limit.decay_per_second
            for limit, used in counters
            if limit.decays and limit.name != "orders"
        )
        return timedelta(seconds=max([0, *waits]))

    if until_provable is None:
        return until_down_to(FULLEST_TO_ASK)
    if until_provable > timedelta():  # Only a look-up, so it must be earned back by then.
        is_spare = until_down_to(FULLEST_WHEN_PROOFS_FALL_DUE) < until_provable
        return timedelta() if is_spare else until_provable
    return until_down_to(FULLEST_TO_ASK if until_provable > -PROVING else FULLEST_FOR_A_LATE_PROOF)
