from django.http import HttpResponse
from ninja import Query, Router

from madaiops.api import history, holdings, outputs, pnl, reads, venue_settings
from madaiops.api.inputs import (
    AsOf,
    HistoryFilters,
    LedgerFilters,
    MarketFilters,
    OfSymbol,
    PnlFilters,
)
from madaiops.api.responses import JSON, Request, answer, returns
from madaiops.web.threads import threaded

router = Router(tags=["Money"])


@router.get("/accounts/{name}/markets", response=returns(outputs.Page[outputs.Market]))
@threaded
def list_markets(request: Request, name: str, filters: Query[MarketFilters]) -> HttpResponse:
    """Each followed symbol's rules, status and last price."""
    account = request.auth.own_account(name)
    symbol = reads.symbol_meant_by(account.pk, filters.symbol)
    wanted = [each for each in holdings.markets(account) if symbol in ("", each.symbol)]
    return answer(reads.short_page(wanted, filters))


@router.get("/accounts/{name}/leverage", response=returns(outputs.Leverage, 409))
async def get_leverage(request: Request, name: str, query: Query[OfSymbol]) -> HttpResponse:
    """A perpetual's leverage and margin mode, as the venue told them within the last 10 s."""
    return answer(await venue_settings.leverage(request.auth, name, query.symbol))


@router.get("/accounts/{name}/fees", response=returns(outputs.Fees, 409))
async def get_fees(request: Request, name: str, query: Query[OfSymbol]) -> HttpResponse:
    """The account's rates on a symbol, as the venue told them within the last hour."""
    return answer(await venue_settings.fees(request.auth, name, query.symbol))


@router.get("/accounts/{name}/positions", response=returns(outputs.Page[outputs.Position], 409))
@threaded
def list_positions(request: Request, name: str, query: Query[AsOf]) -> HttpResponse:
    """One per strategy and symbol, net of fees that were taken in the base asset."""
    positions = holdings.positions(request.auth.own_account(name), query.as_of)
    own = [each for each in positions if request.auth.covers(each.strategy)]
    return answer(reads.short_page(own, query))


@router.get("/accounts/{name}/balances", response=returns(outputs.Page[outputs.Balance], 409))
@threaded
def list_balances(request: Request, name: str, query: Query[AsOf]) -> HttpResponse:
    account, strategy = request.auth.own_account(name), request.auth.scope(None)
    balances = holdings.balances(account, strategy, query.as_of)
    return answer(reads.short_page(balances, query))


@router.get("/accounts/{name}/fills", response=returns(outputs.Page[outputs.Trade]))
@threaded
def list_fills(request: Request, name: str, filters: Query[HistoryFilters]) -> HttpResponse:
    """Newest first. A page can be short, or empty, before the last."""
    account, strategy = request.auth.own_account(name), request.auth.scope(filters.strategy)
    return answer(history.fills(account, strategy, filters))


@router.get("/accounts/{name}/ledger", response=returns(outputs.Page[outputs.LedgerEntry]))
@threaded
def list_ledger(request: Request, name: str, filters: Query[LedgerFilters]) -> HttpResponse:
    """Newest first. A page can be short, or empty, before the last."""
    account, strategy = request.auth.own_account(name), request.auth.scope(filters.strategy)
    return answer(history.entries(account, strategy, filters))


@router.get("/accounts/{name}/pnl", response=returns(outputs.Pnl, 409))
@threaded
def get_pnl(request: Request, name: str, filters: Query[PnlFilters]) -> HttpResponse:
    """Equity and results, by default since the account was connected."""
    account, strategy = request.auth.own_account(name), request.auth.scope(filters.strategy)
    shown = pnl.report(account, strategy, filters)
    # A null strategy is the unallocated rest, so what is not grouped by has to be left out.
    return HttpResponse(shown.model_dump_json(exclude_unset=True), JSON)
