"""Changes to the books that are not fills."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.db.models import Max

from orders.models import Fill
from orders.models.base import amounts_to_json
from orders.store.journal import Journal
from orders.store.positions import move_balances


def adjust(journal: Journal, key: str, movements: Mapping[str, Decimal], **details: Any) -> bool:
    """Book an adjustment, unless its key has been booked. Says whether it was new."""
    account = journal.account
    if account.adjustments.filter(key=key).exists():
        return False
    last_fill_id = Fill.objects.aggregate(last=Max("id", default=0))["last"]
    adjustment = account.adjustments.create(
        key=key, movements=amounts_to_json(movements), after_fill_id=last_fill_id, **details
    )
    move_balances(account, movements)
    journal.to_review.symbols.update(
        symbol
        for symbol, instrument in journal.instruments.items()
        if symbol == adjustment.symbol or account.holding_key(instrument) in movements
    )
    if adjustment.position_change:
        position, _ = account.positions.get_or_create(
            strategy=adjustment.strategy, symbol=adjustment.symbol
        )
        position.take(adjustment.position_change, adjustment.price)
        position.save()
    return True
