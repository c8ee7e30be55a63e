"""Placing, cancelling and amending for a caller, each in its account's lane."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from madaiops.api import callers, lanes, outputs
from madaiops.api.callers import Caller
from madaiops.api.errors import STATUSES, Unauthorized, problem_of
from madaiops.api.inputs import Amendment, CancelFilter, NewOrder, OrderInBatch
from madaiops.api.reads import show_orders
from madaiops.bots import leases
from madaiops.parsing import reading
from orders.entry import amends, cancels, intake
from orders.entry.decisions import Decision
from orders.errors import Invalid, Refusal
from orders.models import Order
from orders.rules.names import folded


@dataclass(frozen=True)
class _Request:
    caller: Caller
    decision: Decision
    instance: str


async def place(caller: Caller, new: NewOrder, key: str) -> tuple[int, outputs.Order]:
    """The status (201 for a new order, 200 for a repeat) and the order."""
    return await lanes.submit(caller.account_id, _place_all, _request(caller, new, key))


async def place_batch(caller: Caller, given: list[Any]) -> outputs.Outcomes:
    """In one turn, and so in one commit."""
    caller.require_trading()
    read = [_read(caller, each) for each in given]
    requests = [each for each in read if isinstance(each, _Request)]
    results = []
    if requests:
        results = await lanes.run(
            caller.account_id, lambda: _place_all(caller.account_id, requests)
        )
    taken = iter(results)
    return outputs.Outcomes(
        items=[_outcome(each if isinstance(each, Refusal) else next(taken)) for each in read]
    )


def _read(caller: Caller, given: Any) -> _Request | Refusal:
    try:
        if not isinstance(given, dict):
            raise Invalid("each must be a JSON object", field="orders")
        new = reading.validate(OrderInBatch, given)
        if not (new.signal_time or new.key):
            raise Invalid("give it, or a key", field="signal_time")
        return _request(caller, new, new.key or "")
    except Refusal as refusal:
        return refusal


def _outcome(result: tuple[int, outputs.Order] | Refusal) -> outputs.Outcome:
    if isinstance(result, Refusal):
        return outputs.Outcome(status=STATUSES[type(result)], error=problem_of(result))
    return outputs.Outcome(status=result[0], order=result[1])


def _request(caller: Caller, new: NewOrder, key: str) -> _Request:
    caller.require_account(new.account)
    caller.require_trading()
    caller.require_strategy(new.strategy)
    decision = Decision(
        new.strategy,
        new.terms,
        caller.actor,
        signal_time=new.signal_time,
        sequence=new.sequence,
        idempotency_key=key,
        send_by=new.send_by,
        levels=new.levels,
    )
    return _Request(caller, decision, new.instance.strip())


async def cancel(caller: Caller, order_id: int) -> outputs.Order:
    return await _change(
        caller, order_id, lambda: cancels.cancel(caller.account_id, order_id, caller.actor)
    )


async def cancel_selected(caller: Caller, wanted: CancelFilter) -> outputs.Cancelled:
    caller.require_account(wanted.account)
    caller.require_trading()
    # A filter that a bug has left empty must not clear the account's book.
    if not (wanted.strategy or wanted.symbol or wanted.side or wanted.tag or wanted.all):
        raise Invalid('give a strategy, symbol, side or tag, or say "all": true', field="all")
    selection = cancels.Selection(
        caller.scope(wanted.strategy),
        wanted.symbol or "",
        wanted.side or "",
        wanted.tag or "",
        wanted.include_stops,
    )

    def work() -> outputs.Cancelled:
        caller.require_valid()
        chosen, spared = cancels.cancel_selected(caller.account_id, selection, caller.actor)
        name = caller.account_name
        return outputs.Cancelled(items=show_orders(name, chosen), spared=show_orders(name, spared))

    return await lanes.run(caller.account_id, work)


async def amend(caller: Caller, order_id: int, change: Amendment, key: str) -> outputs.Order:
    return await _change(
        caller,
        order_id,
        lambda: amends.amend(caller.account_id, order_id, key, caller.actor, **dict(change)),
    )


def _place_all(
    account_id: int, requests: list[_Request]
) -> list[tuple[int, outputs.Order] | Refusal]:
    valid = callers.still_valid({each.caller.token_id for each in requests})
    holders = leases.holders(account_id) if any(each.instance for each in requests) else {}
    refusals = [_refusal(each, valid, holders) for each in requests]
    decisions = [each.decision for each, no in zip(requests, refusals, strict=True) if not no]
    taken = iter(intake.place_many(account_id, decisions) if decisions else ())
    results = [refusal or next(taken) for refusal in refusals]
    orders = [each.order for each in results if isinstance(each, intake.Placed)]
    shown = iter(show_orders(requests[0].caller.account_name, orders))
    return [
        each if isinstance(each, Refusal) else (201 if each.is_new else 200, next(shown))
        for each in results
    ]


def _refusal(request: _Request, valid_tokens: set[int], holders: dict[str, str]) -> Refusal | None:
    if request.caller.token_id not in valid_tokens:
        return Unauthorized()
    strategy = request.decision.strategy
    holder = holders.get(folded(strategy))
    if holder and request.instance and request.instance != holder:
        return leases.second_instance(strategy, holder, request.instance)
    return None


async def _change(caller: Caller, order_id: int, change: Callable[[], Order]) -> outputs.Order:
    caller.require_trading()

    def work() -> outputs.Order:
        caller.require_valid()
        if caller.strategy:
            caller.own_order(order_id)
        return show_orders(caller.account_name, [change()])[0]

    return await lanes.run(caller.account_id, work)
