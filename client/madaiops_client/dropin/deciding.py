"""One call is one decision: getting it recorded, and waiting for the venue's word on it."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from madaiops_client.dropin.chains import Chain
from madaiops_client.dropin.desk import Desk
from madaiops_client.errors import MadaiOpsError, OutcomeUnknown, Refused
from madaiops_client.records import Order
from madaiops_client.steps import Sleep, Steps, judged, logger

RETRY_SECONDS = 0.5
FIRST_LOOK_SECONDS = 0.002
SLOWEST_LOOK_SECONDS = 0.25
STANDING_BY = (
    "Standing by"  # How MadaiOps's reason begins while an exit waits for the bot's cancel.
)


def record(
    desk: Desk, attempt: Callable[[], Steps[Order]], key: str, send_by: datetime
) -> Steps[Order]:
    """Repeats the attempt until the outcome is known. An error would invite a second order."""
    may_exist = False
    while True:
        try:
            return (yield from attempt())
        except OutcomeUnknown as error:
            may_exist = True
            logger.warning("Still finding out about %s: %s", key, error)
        except Refused as refusal:
            if judged(refusal, may_exist) is refusal:
                raise
            # The unanswered try may still be on its way. After `send_by` it can do no harm.
            is_over, found = datetime.now(UTC) > send_by, None
            try:
                found = yield from desk.client._orders(key=key)
            except MadaiOpsError as error:
                logger.warning("Still finding out about %s: %s", key, error)
            if found:
                return found[0]
            if is_over and found is not None:
                raise
        yield Sleep(RETRY_SECONDS)


def settle(desk: Desk, orders: list[Order], is_done: Callable[[Chain], bool]) -> Steps[list[Chain]]:
    """Each once it is done, or as it stands when the wait is over. It never fails: they exist."""
    chains = [desk.chains.last_seen(each.id) or Chain(each, each) for each in orders]
    give_up_at, pause = time.monotonic() + desk.settings.wait_seconds, FIRST_LOOK_SECONDS
    with suppress(MadaiOpsError):
        for place, order in enumerate(orders):
            chains[place] = yield from desk.chains.around(order)
            while not is_done(chains[place]) and time.monotonic() < give_up_at:
                yield Sleep(pause)
                pause = min(pause * 1.3, SLOWEST_LOOK_SECONDS)
                chains[place] = yield from desk.chains.read(chains[place].id)
            pause = FIRST_LOOK_SECONDS
    return chains


def is_answered(chain: Chain) -> bool:
    """It rests on the venue's book, or has ended, or the next move is the bot's."""
    order = chain.last
    if order.state == "PENDING_NEW" and (order.reason or "").startswith(STANDING_BY):
        return True
    can_rest = order.type != "market" and order.time_in_force not in ("IOC", "FOK")
    rests = can_rest and order.state in ("WORKING", "PARTIALLY_FILLED") and not order.amending
    return rests or has_ended(chain)


def has_ended(chain: Chain) -> bool:
    return not chain.is_open
