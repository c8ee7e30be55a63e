from functools import partial

from django.http import HttpResponse
from ninja import Header, Query, Router

from madaiops.api import outputs, reads, trading
from madaiops.api.inputs import Amendment, Batch, CancelFilter, NewOrder, OrderFilters, Paging
from madaiops.api.responses import Request, answer, returns
from madaiops.web.threads import threaded
from orders.entry.decisions import LONGEST_KEY
from orders.errors import Invalid
from orders.models import Order
from orders.rules.names import clean_name
from orders.store import search

router = Router(tags=["Orders"])
KEY = Header("", alias="Idempotency-Key", description="Names the decision, for the account.")
REQUIRED_KEY = Header(alias="Idempotency-Key", description="Names this amend, for the account.")


@router.post("/orders", response={201: outputs.Order, **returns(outputs.Order, 409, 413, 423, 429)})
async def place_order(request: Request, body: NewOrder, key: str = KEY) -> HttpResponse:
    """Record a decision, which makes at most one order at the venue however often it is sent.

    201: recorded. 200: the same decision again, with the existing order. 409: the same decision
    with other terms. 422: invalid, or over a limit. 423: paused.
    """
    status, order = await trading.place(request.auth, body, key)
    return answer(order, status)


@router.post("/orders/batch", response=returns(outputs.Outcomes, 413, 429))
async def place_orders(request: Request, body: Batch) -> HttpResponse:
    """Record up to 100 decisions in one commit. Each has its own name and its own outcome."""
    if "Idempotency-Key" in request.headers:
        raise Invalid("give each order of a batch its own `key` instead", field="Idempotency-Key")
    return answer(await trading.place_batch(request.auth, body.orders))


@router.post("/orders/cancel", response=returns(outputs.Cancelled, 413, 429))
async def cancel_orders(request: Request, body: CancelFilter) -> HttpResponse:
    """Cancel the live orders that match. Protective stops stay, unless they are asked for."""
    return answer(await trading.cancel_selected(request.auth, body))


@router.get("/orders", response=returns(outputs.Page[outputs.Order]))
@threaded
def list_orders(request: Request, filters: Query[OrderFilters]) -> HttpResponse:
    """Newest first."""
    caller = request.auth
    since, until = filters.span
    wanted = search.Filter(
        account_ids=(caller.account_id,),
        strategy=caller.scope(filters.strategy),
        symbol=reads.symbol_meant_by(caller.account_id, filters.symbol),
        states=(filters.state,) if filters.state else (),
        since=since,
        until=until,
        key="" if filters.key is None else clean_name(filters.key, "key", LONGEST_KEY),
        client_order_id=filters.client_order_id or "",
        tag=filters.tag or "",
    )
    find = search.open_ids if filters.open else search.newest_ids
    found = Order.objects.filter(pk__in=find(wanted, filters.cursor, filters.limit + 1))
    return answer(reads.page(found, filters, partial(reads.show_orders, caller.account_name)))


@router.get("/orders/{int:id}", response=returns(outputs.Order, 404))
@threaded
def get_order(request: Request, id: int) -> HttpResponse:
    return answer(reads.show_orders(request.auth.account_name, [request.auth.own_order(id)])[0])


@router.get("/orders/{int:id}/events", response=returns(outputs.Page[outputs.LogEntry], 404))
@threaded
def get_order_log(request: Request, id: int, paging: Query[Paging]) -> HttpResponse:
    """The order's whole log, oldest first."""
    log = request.auth.own_order(id).log.defer("raw")
    return answer(reads.page(log, paging, reads.as_is(outputs.LogEntry), newest_first=False))


@router.post("/orders/{int:id}/cancel", response=returns(outputs.Order, 404, 429))
async def cancel_order(request: Request, id: int) -> HttpResponse:
    """Success however often it is called. The order may still fill while CANCEL_REQUESTED."""
    return answer(await trading.cancel(request.auth, id))


@router.post("/orders/{int:id}/amend", response=returns(outputs.Order, 404, 409, 413, 423, 429))
async def amend_order(
    request: Request, id: int, body: Amendment, key: str = REQUIRED_KEY
) -> HttpResponse:
    """Cancel the order, then place what is left of the new total as the order `replaced_by`."""
    return answer(await trading.amend(request.auth, id, body, key))
