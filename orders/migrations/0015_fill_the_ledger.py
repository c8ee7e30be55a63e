"""The ledger, from the fills and adjustments that are older than it.

No prices were kept, so whatever needed one has no value, and is shown as missing.
"""

import heapq
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import batched
from typing import Any

from django.db import connection, migrations

from orders.rules import postings
from orders.rules.average_cost import AverageCostPosition
from orders.rules.postings import EntryKind, Market, Posting, Trade
from venues.registry import CAPABILITIES
from venues.types import position_key

CLASSED_AS_TRANSFERS = """
    SELECT key FROM reconciliation_finding finding WHERE account_id = %s AND 'transfer' = (
        SELECT verdict FROM reconciliation_resolution WHERE finding_id = finding.id
        ORDER BY id DESC LIMIT 1
    )"""


class Replay:
    def __init__(self, apps: Any, account: Any) -> None:
        self.account, capabilities = account, CAPABILITIES[account.venue]
        self.fills = apps.get_model("orders", "Fill").objects.filter(account=account)
        self.markets = {
            each.symbol: Market(
                each.symbol,
                position_key(each.symbol)
                if capabilities.keeps_positions
                else each.stored_rules["base"],
                each.stored_rules["quote"],
                capabilities.has_perpetuals,
            )
            for each in account.instruments.order_by("pk")
        }
        self.currency = statistics.mode([each.quote for each in self.markets.values()] or ["USD"])
        self.prices = {self.currency: Decimal(1)}.get
        self.positions: dict[tuple[str, str], AverageCostPosition] = defaultdict(
            AverageCostPosition
        )
        self.balances: dict[str, Decimal] = defaultdict(Decimal)
        self.busted = set(self.fills.exclude(reverses="").values_list("order_id", "reverses"))
        self.opening = account.adjustments.filter(key="opening").first()
        with connection.cursor() as cursor:
            cursor.execute(CLASSED_AS_TRANSFERS, [account.pk])
            self.transfers = {key for (key,) in cursor.fetchall()}

    def entries(self) -> Iterator[dict[str, Any]]:
        names = ("id", "order_id", "order__strategy", "order__symbol", "trade_id", "reverses")
        figures = ("position_change", "price", "fee", "fee_asset", "movements", "venue_time")
        fills = self.fills.order_by("pk").values_list(*names, *figures, named=True).iterator()
        history: Any = heapq.merge(
            fills,
            self.account.adjustments.order_by("pk").iterator(),
            key=lambda each: getattr(each, "after_fill_id", each.id),
        )
        for each in history:
            if isinstance(each, tuple):
                made, about = self._of_fill(each), {"fill_id": each.id}  # type: ignore[attr-defined]
            else:
                made, about = self._of_adjustment(each), {"adjustment_id": each.id}
            for posting in made:
                self.balances[posting.asset] += posting.amount
                yield {**asdict(posting), **about, "time": self._time_of(each)}

    def _time_of(self, booked: Any) -> datetime:
        opened_at = self.account.opened_at
        if getattr(booked, "kind", "") == "opening" and self.opening:
            is_first = booked.booked_at - self.opening.booked_at < timedelta(seconds=1)
            if is_first:
                return opened_at - timedelta(microseconds=1)
        time = booked.venue_time or booked.booked_at
        return max(time, opened_at or time)

    def _of_fill(self, fill: Any) -> list[Posting]:
        strategy, symbol = fill.order__strategy, fill.order__symbol
        change, movements = fill.position_change, _amounts(fill.movements)
        cost = change * fill.price  # A busted fill and its reversal cancel out.
        if not (fill.reverses or (fill.order_id, fill.trade_id) in self.busted):
            cost = self._take(strategy, symbol, change, fill.price)
        trade = Trade(change, fill.price, fill.fee, fill.fee_asset, movements)
        return postings.of_trade(trade, strategy, self.markets[symbol], cost, self.prices)

    def _of_adjustment(self, booked: Any) -> list[Posting]:
        is_transfer = booked.key.removeprefix("undo:") in self.transfers
        kind = EntryKind.TRANSFER if is_transfer else postings.kind_of(booked.kind)
        # The key of a funding payment ends with its symbol and its asset.
        market = self.markets.get(booked.key.split(":")[-2]) if kind == EntryKind.FUNDING else None
        movements, holders = _amounts(booked.movements), self._holders(market)
        made = postings.of_movements(kind, movements, self.prices, market, holders)
        if change := booked.position_change:
            cost = self._take(booked.strategy, booked.symbol, change, booked.price)
            moved = (self.markets[booked.symbol], change, booked.price, cost, self.prices)
            made += postings.of_allocation(booked.strategy, *moved)
        return made

    def _holders(self, market: Market | None) -> dict[str, Decimal]:
        if not market:
            return {}
        held = {
            strategy: position.quantity
            for (strategy, symbol), position in self.positions.items()
            if strategy and symbol == market.symbol
        }
        return held | {"": self.balances[market.holding] - sum(held.values())}

    def _take(self, strategy: str, symbol: str, change: Decimal, price: Decimal | None) -> Decimal:
        old = self.positions[strategy, symbol]
        new = old.split(change) if price is None else old.trade(change, price)
        self.positions[strategy, symbol] = new
        before, after = (postings.cost_of(e.quantity, e.entry_price) for e in (old, new))
        return after - before


def _amounts(stored: dict[str, str]) -> dict[str, Decimal]:
    return {asset: Decimal(amount) for asset, amount in stored.items()}


def fill_the_ledger(apps: Any, schema_editor: Any) -> None:
    entry, price = (apps.get_model("orders", name) for name in ("LedgerEntry", "Price"))
    for account in apps.get_model("orders", "Account").objects.all():
        replay = Replay(apps, account)
        account.currency = replay.currency
        account.save(update_fields=["currency"])
        for batch in batched(replay.entries(), 2000, strict=False):
            entry.objects.bulk_create(entry(account=account, **each) for each in batch)
        for each in account.instruments.exclude(price=None):
            if (market := replay.markets[each.symbol]).quote == replay.currency:
                times = {"at": each.priced_at, "confirmed_at": each.priced_at}
                price.objects.create(
                    account=account, asset=market.holding, price=each.price, **times
                )


class Migration(migrations.Migration):
    dependencies = [("orders", "0014_ledger"), ("reconciliation", "0001_initial")]
    operations = [migrations.RunPython(fill_the_ledger, migrations.RunPython.noop)]
