from django.db.models import Q
from django.http import HttpResponse
from ninja import Query, Router

from madaiops.api import outputs, reads
from madaiops.api.inputs import AlertFilters, Paging
from madaiops.api.responses import Request, answer, returns
from madaiops.web.threads import threaded
from orders.models import Account
from orders.store import strategies
from reconciliation.models import Alert
from reconciliation.rules.alert_kinds import ABOUT_A_STRATEGY
from reconciliation.status import status_of

router = Router(tags=["Account"])


@router.get("/accounts", response=returns(outputs.Page[outputs.Account]))
@threaded
def list_accounts(request: Request, paging: Query[Paging]) -> HttpResponse:
    """The one account that the token is for."""
    account = Account.objects.get(pk=request.auth.account_id)
    return answer(reads.short_page([_show(account)], paging))


@router.get("/accounts/{name}", response=returns(outputs.Account))
@threaded
def get_account(request: Request, name: str) -> HttpResponse:
    """Whether it may trade, and how fresh our picture of the venue is."""
    return answer(_show(request.auth.own_account(name)))


@router.get("/alerts", response=returns(outputs.Page[outputs.Alert]))
@threaded
def list_alerts(request: Request, filters: Query[AlertFilters]) -> HttpResponse:
    """The account's alerts, newest first."""
    found = Alert.objects.filter(account_id=request.auth.account_id)
    if request.auth.strategy:
        found = found.filter(
            _concerning(strategies.find(request.auth.account_id, request.auth.strategy))
        )
    if filters.open:
        found = found.filter(cleared_at=None)
    return answer(reads.page(found, filters, reads.as_is(outputs.Alert)))


def _concerning(strategy: str) -> Q:
    """Its own alerts, and those about the whole account."""
    names_it = Q(cause__iexact=strategy) | Q(cause__startswith=f"{strategy}:")
    return Q(order__strategy=strategy) | Q(order=None) & (names_it | ~Q(kind__in=ABOUT_A_STRATEGY))


def _show(account: Account) -> outputs.Account:
    status = status_of(account)
    shown = {
        **account.__dict__,
        "symbols": list(account.instruments.values_list("symbol", flat=True)),
        "trading": "paused" if status.paused else "active",
        "paused_strategies": sorted({pause.strategy for pause in status.pauses} - {""}),
        "feed": str(status.feed),
        "reconciled_at": status.reconciled_at,
    }
    return outputs.Account.model_validate(shown)
