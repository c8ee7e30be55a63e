"""Entering fills and adjustments in the ledger. Call these under the account's lock."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal

from orders.models import Account, Fill, Instrument, Order
from orders.rules import postings
from orders.rules.postings import Posting
from orders.store import ledger_queries, price_queries

JUST_BEFORE = timedelta(microseconds=1)

type Entries = list[tuple[Posting, dict[str, object]]]


def entered_at(account: Account, time: datetime) -> datetime:
    """Only the opening state lies before the opening, whatever two clocks may say."""
    return max(time, account.opened_at or time)


def post_fills(
    account: Account,
    instruments: Mapping[str, Instrument],
    fills: Iterable[tuple[Order, Fill, Decimal]],
) -> None:
    """Each with its order, and by how much it has changed its position's cost."""
    entries: Entries = []
    for order, fill, cost in fills:
        instrument = instruments[order.symbol]
        entries += _of_trade(account, instrument, order, fill, fill.trade, order.strategy, cost)
    ledger_queries.post(account.pk, entries)


def move_fills(account: Account, instrument: Instrument, order: Order, previous: str) -> Decimal:
    """From the strategy that had the order before, each at its own time and as if it only added to
    the position. Returns what they have cost so."""
    entries: Entries = []
    paid = Decimal()
    for fill in order.fills.all():
        trade, cost = fill.trade, fill.position_change * fill.price
        entries += _of_trade(account, instrument, order, fill, trade.reversed(), previous, -cost)
        entries += _of_trade(account, instrument, order, fill, trade, order.strategy, cost)
        paid += cost
    ledger_queries.post(account.pk, entries)
    return paid


def restate(
    account: Account, instrument: Instrument, strategy: str, cost: Decimal, fill: Fill
) -> None:
    """Correct a position's cost by that much, as of the fill that has changed it."""
    time = entered_at(account, fill.venue_time)
    prices = price_queries.prices_at(account, time)
    made = postings.of_restatement(strategy, account.market(instrument), cost, prices)
    ledger_queries.post(account.pk, [(each, {"time": time, "fill_id": fill.pk}) for each in made])


def _of_trade(
    account: Account,
    instrument: Instrument,
    order: Order,
    fill: Fill,
    trade: postings.Trade,
    strategy: str,
    cost: Decimal,
) -> Entries:
    time = entered_at(account, fill.venue_time)
    prices, market = price_queries.prices_at(account, time), account.market(instrument)
    decided_at = order.decision_price if order.is_ours else trade.price  # Nobody here decided.
    made = postings.of_trade(trade, strategy, market, cost, prices, decided_at)
    return [(each, {"time": time, "fill_id": fill.pk}) for each in made]
