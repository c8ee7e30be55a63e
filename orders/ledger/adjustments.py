"""Changes to the books that are not fills."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import Max

from orders.ledger import reports
from orders.models import Adjustment, Fill
from orders.models.base import amounts_to_json
from orders.rules import postings
from orders.rules.postings import Posting, Prices
from orders.store import ledger_queries, posting, price_queries
from orders.store.journal import Journal


def adjust(
    journal: Journal,
    key: str,
    movements: Mapping[str, Decimal],
    *,
    dated: datetime | None = None,
    **details: Any,
) -> bool:
    """Book an adjustment, unless its key has been booked. Says whether it was new. In the ledger
    it has the time of the venue's record, or `dated`, or now."""
    account = journal.account
    if account.adjustments.filter(key=key).exists():
        return False
    last_fill_id = Fill.objects.aggregate(last=Max("id", default=0))["last"]
    adjustment = account.adjustments.create(
        key=key, movements=amounts_to_json(movements), after_fill_id=last_fill_id, **details
    )
    journal.to_review.symbols.update(
        symbol
        for symbol, instrument in journal.instruments.items()
        if symbol == adjustment.symbol or account.holding_key(instrument) in movements
    )
    time = posting.entered_at(account, adjustment.venue_time or dated or journal.now)
    prices = price_queries.prices_at(account, time)
    made = _of_movements(journal, adjustment, movements, time, prices)
    if adjustment.position_change:
        made += _move_position(journal, adjustment, prices)
    about: dict[str, object] = {"time": time, "adjustment_id": adjustment.pk}
    ledger_queries.post(account.pk, [(each, about) for each in made])
    return True


def _of_movements(
    journal: Journal,
    adjustment: Adjustment,
    movements: Mapping[str, Decimal],
    time: datetime,
    prices: Prices,
) -> list[Posting]:
    account, kind = journal.account, postings.kind_of(adjustment.kind)
    if not (movements and (instrument := journal.instruments.get(adjustment.symbol))):
        return postings.of_movements(kind, movements, prices)
    market, books = account.market(instrument), reports.books_as_of(account, time)
    holders = {
        strategy: held.quantity
        for (strategy, symbol), held in books.positions.items()
        if strategy and symbol == market.symbol
    }
    holders[""] = books.balances.get(market.holding, Decimal()) - sum(holders.values())
    return postings.of_movements(kind, movements, prices, market, holders)


def _move_position(journal: Journal, adjustment: Adjustment, prices: Prices) -> list[Posting]:
    account, strategy, symbol = journal.account, adjustment.strategy, adjustment.symbol
    position, _ = account.positions.get_or_create(strategy=strategy, symbol=symbol)
    change, price, cost_before = adjustment.position_change, adjustment.price, position.cost
    position.take(change, price)
    position.save()
    market, cost = account.market(journal.instruments[symbol]), position.cost - cost_before
    return postings.of_allocation(strategy, market, change, price, cost, prices)
