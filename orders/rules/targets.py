"""From a target position to the quantity that reaches it. All sizes are signed."""

from decimal import Decimal

from venues.types import ZERO


def change_to(target: Decimal, position: Decimal, on_order: Decimal) -> Decimal:
    """Live orders count as filled. But they may never fill, so they are not made up for by opening
    a side that was not asked for: long 10 with a buy of 5 resting, a target of 0 sells 10."""
    after = target - on_order
    if after * target <= 0:
        after = min(max(after, min(position, ZERO)), max(position, ZERO))
    return after - position


def first_step(change: Decimal, must_pass_flat: list[Decimal]) -> Decimal:
    """As far as the first of these positions is flat. Long 10, a change of -25 begins with -10."""
    crossed = [-size for size in must_pass_flat if size * change < 0 and abs(size) < abs(change)]
    return min(crossed, key=abs, default=change)
