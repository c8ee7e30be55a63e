"""Pages of an account's fills and of its ledger."""

from madaiops.api import outputs, reads
from madaiops.api.inputs import HistoryFilters, LedgerFilters
from orders.models import Account, Fill, LedgerEntry
from orders.rules.terms import MOST_DECIMALS
from orders.store import order_queries, search, strategies
from venues.types import POSITION_PREFIX


def fills(account: Account, strategy: str, filters: HistoryFilters) -> outputs.Page[outputs.Trade]:
    symbol = reads.symbol_meant_by(account.pk, filters.symbol)
    of_orders = search.Filter(strategy=strategy, symbol=symbol)
    found = search.newest_fills(_stretch(account, filters), of_orders)
    rows = Fill.objects.filter(pk__in=found.ids).order_by("-venue_time", "-id")
    orders = order_queries.by_ids(account.pk, {each.order_id for each in rows})
    particulars = {each.pk: each.__dict__ for each in orders}
    items = [
        outputs.Trade.model_validate(
            {**particulars[each.order_id], **each.__dict__, "time": each.venue_time}
        )
        for each in rows
    ]
    return outputs.Page(items=items, next=_next(found))


def entries(
    account: Account, strategy: str, filters: LedgerFilters
) -> outputs.Page[outputs.LedgerEntry]:
    found = search.newest_entries(
        _stretch(account, filters),
        strategies.find(account.pk, strategy),
        reads.symbol_meant_by(account.pk, filters.symbol),
        str(filters.kind or ""),
        [filters.asset, POSITION_PREFIX + filters.asset] if filters.asset else [],
    )
    items = [
        outputs.LedgerEntry.model_validate(
            {
                **each.__dict__,
                "asset": each.asset.removeprefix(POSITION_PREFIX),
                "value": each.value and round(each.value, MOST_DECIMALS),
                "currency": account.currency,
            }
        )
        for each in LedgerEntry.objects.filter(pk__in=found.ids).order_by("-time", "-id")
    ]
    return outputs.Page(items=items, next=_next(found))


def _stretch(account: Account, filters: HistoryFilters) -> search.Stretch:
    return search.Stretch(account.pk, *filters.span, filters.cursor, filters.limit)


def _next(found: search.Found) -> str | None:
    return None if found.cursor is None else str(found.cursor)
