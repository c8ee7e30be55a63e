"""What is set at the venue and that no pass reads: a symbol's leverage and the account's fees."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from madaiops.api import outputs, reads
from madaiops.api.callers import Caller
from madaiops.web.threads import in_thread
from orders.connectivity.connections import venue_for
from orders.errors import Conflict
from venues.interface import BudgetUse, Venue, VenueError

LEVERAGE_SECONDS = 10
FEES_SECONDS = 3600
FAILURE_SECONDS = 2
PATIENCE_SECONDS = 4
FULLEST_BUDGET = 0.6  # Beyond this, what is left of the allowance is for the passes.
SHORT_WINDOW = 5  # Seconds.

_askers = ThreadPoolExecutor(4, "venue-settings")  # A slow venue must tie up no reader.
# By account, question and symbol, with when it was asked. So a bot in a loop spends no budget.
_answers: dict[tuple[int, str, str], tuple[float, Future[Any]]] = {}


async def leverage(caller: Caller, name: str, typed: str) -> outputs.Leverage:
    venue, symbol = await _find(caller, name, typed)
    told = await _ask(caller, venue, venue.leverage, symbol, LEVERAGE_SECONDS)
    if not told:
        return outputs.Leverage(symbol=symbol, leverage=None, margin_mode=None)
    return outputs.Leverage(
        symbol=symbol, leverage=told.times, margin_mode="isolated" if told.is_isolated else "cross"
    )


async def fees(caller: Caller, name: str, typed: str) -> outputs.Fees:
    venue, symbol = await _find(caller, name, typed)
    told = await _ask(caller, venue, venue.fee_rates, symbol, FEES_SECONDS)
    maker, taker = (told.maker, told.taker) if told else (None, None)
    return outputs.Fees(symbol=symbol, maker=maker, taker=taker)


async def _find(caller: Caller, name: str, typed: str) -> tuple[Venue, str]:
    def find() -> tuple[Venue, str]:
        account = caller.own_account(name)
        if not account.enabled:
            raise _unavailable(f"{account} is switched off")
        try:
            return venue_for(account), reads.symbol_meant_by(account.pk, typed)
        except VenueError as error:
            raise _unavailable(str(error)) from None

    return await in_thread(find)


async def _ask[T](
    caller: Caller, venue: Venue, question: Callable[[str], T], symbol: str, kept_seconds: float
) -> T:
    def ask() -> T:
        if is_nearly_spent(venue.budget_use()):
            raise VenueError("its request allowance is nearly spent")
        return question(symbol)

    key, now = (caller.account_id, question.__name__, symbol), time.monotonic()
    asked_at, answer = _answers.get(key, (now, None))
    if not answer or (
        answer.done() and now - asked_at > (FAILURE_SECONDS if answer.exception() else kept_seconds)
    ):
        _answers[key] = now, (answer := _askers.submit(ask))
    try:
        return await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(answer)), PATIENCE_SECONDS)
    except (VenueError, TimeoutError) as error:
        raise _unavailable(str(error) or f"no answer within {PATIENCE_SECONDS} s") from None


def is_nearly_spent(use: BudgetUse) -> bool:
    """A short window is no reason to refuse: a pass may fill it, and it turns at once."""
    lasting = [(limit, used) for limit, used in use.used if limit.window_seconds > SHORT_WINDOW]
    return replace(use, used=lasting).fullest_share > FULLEST_BUDGET


def _unavailable(cause: str) -> Conflict:
    return Conflict(f"the venue could not be asked: {cause}", code="venue_unavailable")
