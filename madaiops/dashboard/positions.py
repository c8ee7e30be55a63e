"""Positions and balances: ours beside the venue's, and the range that each may really be in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from madaiops.access.roles import Role, requires
from madaiops.dashboard.live import region
from madaiops.dashboard.protection import protection_of, resting_exits, with_held_targets
from orders.entry.closing import can_close
from orders.models import Balance, Bracket, Instrument, Order, Position
from orders.rules.terms import is_dust
from orders.store import risk_queries
from orders.store.risk_queries import Unbooked
from orders.store.snapshots import one_snapshot
from reconciliation.rules.feed import Feed
from reconciliation.status import Status, statuses
from venues.types import POSITION_PREFIX, ZERO, Side


@requires(Role.VIEWER)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "trading/positions.html")


@region("trading/positions.html#live", topics=["orders", "status"], gap_seconds=0.5)
@one_snapshot()
def holdings(can_act: bool) -> dict[str, Any]:
    unbooked = _by_account(risk_queries.unbooked())
    instruments = _by_account(Instrument.objects.all())
    positions = _by_account(Position.objects.all())
    balances = _by_account(Balance.objects.all())
    resting = _by_account(resting_exits())
    held = _by_account(with_held_targets())
    accounts = []
    for status in statuses():
        pk = status.account.pk
        books = _Books(
            status,
            instruments[pk],
            positions[pk],
            balances[pk],
            unbooked[pk],
            resting[pk],
            held[pk],
        )
        accounts.append(
            {
                "status": status,
                "symbols": books.symbols(),
                "holders": sorted(
                    {each.strategy for each in positions[pk] if each.quantity} - {""}
                ),
                "balances": books.asset_balances(),
                # Then the two sides differ only by what was booked after the venue was read.
                "agreed": status.sync.clean_at == status.sync.reconciled_at,
            }
        )
    return {"accounts": accounts}


def _by_account[T: (Unbooked, Balance, Bracket, Instrument, Order, Position)](
    items: Iterable[T],
) -> dict[int, list[T]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.account_id].append(item)
    return grouped


@dataclass(frozen=True)
class _Books:
    status: Status
    instruments: list[Instrument]
    positions: list[Position]
    balances: list[Balance]
    unbooked: list[Unbooked]
    resting: list[Order]
    with_held_targets: list[Bracket]

    def asset_balances(self) -> list[tuple[Balance, Decimal]]:
        return [
            (each, each.theirs - each.ours)
            for each in self.balances
            if (each.ours or each.theirs) and not each.asset.startswith(POSITION_PREFIX)
        ]

    def symbols(self) -> list[dict[str, Any]]:
        found = map(self._symbol, self.instruments)
        return [each for each in found if each["parts"] or each["quantity"] or each["theirs"]]

    def _symbol(self, instrument: Instrument) -> dict[str, Any]:
        account, symbol = self.status.account, instrument.symbol
        key = account.holding_key(instrument)
        balance = next((each for each in self.balances if each.asset == key), Balance())
        # On a spot venue, several symbols can trade the one balance.
        sharing = {each.symbol for each in self.instruments if account.holding_key(each) == key}
        live = [each for each in self.unbooked if each.symbol in sharing]
        held = {each.strategy: each for each in self.positions if each.symbol == symbol}
        for each in live:
            if each.symbol == symbol:
                held.setdefault(each.strategy, Position(strategy=each.strategy))
        names = sorted(held, key=_unassigned_last)
        parts = [self._part(held[name], instrument, balance.ours) for name in names]
        fees: dict[str, Decimal] = defaultdict(Decimal)
        for asset, fee in (pair for part in parts for pair in part["fees"]):
            fees[asset] += fee
        results = [part["unrealized"] for part in parts if part["quantity"]]
        return {
            **self._size(balance.ours, instrument, live),
            "instrument": instrument,
            "theirs": balance.theirs,
            "parts": parts,
            "untraded": balance.ours
            - sum(each.quantity for each in self.positions if each.symbol in sharing),
            "realized": sum((each.realized for each in held.values()), ZERO),
            "unrealized": None if None in results or not results else sum(results),
            "fees": sorted(fees.items()),
            "margin": self._margin(instrument),
        }

    def _part(self, position: Position, instrument: Instrument, holding: Decimal) -> dict[str, Any]:
        mine = (position.strategy, instrument.symbol)
        live = [each for each in self.unbooked if (each.strategy, each.symbol) == mine]
        resting = [each for each in self.resting if each.symbol == instrument.symbol]
        held = [each for each in self.with_held_targets if each.symbol == instrument.symbol]
        capabilities = self.status.account.capabilities_of(instrument.symbol)
        enforced = holding if capabilities.enforces_reduce_only else None
        entry, price = position.entry_price or None, instrument.price
        return {
            **self._size(position.quantity, instrument, live),
            "strategy": position.strategy,
            "has_stops": capabilities.has_stops,
            "protection": position.quantity
            and protection_of(position, resting, held, instrument, enforced),
            "entry": entry,
            "realized": position.realized,
            "unrealized": position.quantity * (price - entry) if entry and price else None,
            "fees": sorted((asset, Decimal(fee)) for asset, fee in position.fees.items()),
        }

    def _size(
        self, quantity: Decimal, instrument: Instrument, live: Sequence[Unbooked]
    ) -> dict[str, Any]:
        def total(side: Side, figure: str) -> Decimal:
            return sum((getattr(each, figure) for each in live if each.side == side), ZERO)

        capabilities = self.status.account.capabilities_of(instrument.symbol)
        unsure = "unsure" if self.status.feed == Feed.LIVE else "sent"
        return {
            "quantity": quantity,
            "low": quantity - total(Side.SELL, unsure),
            "high": quantity + total(Side.BUY, unsure),
            "buying": total(Side.BUY, "on_order"),
            "selling": total(Side.SELL, "on_order"),
            "dust": is_dust(quantity, instrument.price, instrument.rules),
            "can_close": can_close(quantity, instrument.price, instrument.rules, capabilities),
        }

    def _margin(self, instrument: Instrument) -> dict[str, Decimal]:
        told = self.status.sync.position_details.get(instrument.symbol, {})
        details = {name: Decimal(text) for name, text in told.items() if text}
        mark, limit = details.get("mark_price", instrument.price), details.get("liquidation_price")
        if mark and limit:
            details["distance_percent"] = abs(mark - limit) / mark * 100
        return details


def _unassigned_last(strategy: str) -> tuple[bool, str]:
    return not strategy, strategy.casefold()
