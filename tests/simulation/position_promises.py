"""Promises 7 and 8, checked against the venue's own orders, trades and wallet."""

import math
from collections import Counter
from decimal import Decimal

from django.db.models import Q

from orders.models import Allocation, Bracket, Position
from orders.rules.terms import is_dust
from venues.types import Side

EVERY = Q()
ALARMS = ("stop_lost", "unplaced", "overshot")


class PositionPromises:
    def __init__(self, world, orders, theirs):
        self.world, self.orders, self.theirs = world, orders, theirs
        self.account, self.exchange = world.account, world.simulator.exchange
        self.capabilities_of = self.account.capabilities_of
        self.instruments = {each.symbol: each for each in self.account.instruments.all()}
        self.opening = self._holdings()
        self.stops_ended_by_the_venue = []  # Each while it covered a position beyond doubt.
        self.targets = {}  # Of the strategies that trade by target alone: the last one's order id.

    def after_a_step(self):
        self._exits_fit_their_positions()

    def at_rest(self):
        """Once nothing is in flight."""
        held = self._positions_by_the_venue()
        self._books_add_up(held)
        self._liquidations_left_all_flat()
        self._resting_exits_stop_at_flat(held)
        self._brackets_have_their_stops(held)
        self._no_stop_was_lost_in_silence()
        self._targets_are_met(held)

    def _exits_fit_their_positions(self):
        """Those that we are not recalling, and that may be at the venue."""
        resting = [
            each
            for each in self.orders.values()
            if each.is_exit and each.attempts and not (each.is_ending or each.amending)
        ]
        if not resting:
            return
        held = _booked_positions()
        taken, on_its_way = Counter(), Counter()
        for order in self.orders.values():  # A reported fill on the other side makes room.
            key = (order.strategy, order.symbol, Side(order.side).opposite)
            on_its_way[key] += order.executed_quantity - order.booked_quantity
        for order in resting:
            if order.is_urgent or (order.oco_group and order.is_stop):  # Its target counts for it.
                continue
            # Where the venue knows reduce-only, a stop and a target may each have all of it.
            group = order.pk if self.capabilities_of(order.symbol).enforces_reduce_only else None
            taken[order.strategy, order.symbol, order.side, group] += order.unbooked_quantity
        for (strategy, symbol, side, _), size in taken.items():
            position = held[strategy, symbol]
            assert size <= -Side(side).sign * position + on_its_way[strategy, symbol, side], (
                f"{strategy} holds {position} {symbol}, with exits to {side} {size}"
            )

    def _liquidations_left_all_flat(self):
        for order in self.orders.values():
            if order.origin == "venue" and not order.strategy:
                fill, serial = order.fills.get(), self.theirs(order).serial
                by_then = Q(order=None, created_at__lte=fill.booked_at)
                by_then |= Q(order__fills__venue_time__lte=fill.venue_time)
                held = self._positions_by_the_venue(serial, by_then)
                left = {
                    n: size for (n, of), size in held.items() if n and size and of == order.symbol
                }
                assert not left, f"{order}, a liquidation, left positions: {left}"

    def _holdings(self):
        totals = self.exchange.accounts[self.world.key].wallet.totals
        keys = {name: self.account.holding_key(each) for name, each in self.instruments.items()}
        return {symbol: totals.get(key, 0) for symbol, key in keys.items()}

    def _positions_by_the_venue(self, before_serial=math.inf, allocated=EVERY):
        """The venue's trades of each strategy's orders, and what was allocated to it."""
        held, archive = Counter(), self.exchange.archives[self.world.key]
        for order in self.orders.values():
            key = self.account.holding_key(self.instruments[order.symbol])
            for trade in archive.trades_of[theirs.serial] if (theirs := self.theirs(order)) else ():
                if trade.serial < before_serial:
                    held[order.strategy, order.symbol] += trade.movements[key]
        for each in Allocation.objects.filter(allocated):
            held[each.source, each.symbol] -= each.quantity
            held[each.target, each.symbol] += each.quantity
        return held

    def _books_add_up(self, held):
        booked = _booked_positions()
        for key in {*held, *booked}:
            assert not key[0] or booked[key] == held[key], (
                f"{key[0]} holds {booked[key]} {key[1]}, but by the venue's trades {held[key]}"
            )
        for symbol, holding in self._holdings().items():
            owned = sum(size for (name, of), size in booked.items() if name and of == symbol)
            rest = self.opening[symbol] + held["", symbol]
            assert owned + rest == holding, (
                f"Strategies hold {owned} {symbol} and nobody {rest}, but the venue has {holding}"
            )

    def _resting_at_the_venue(self):
        found = ((each, self.theirs(each)) for each in self.orders.values() if each.is_exit)
        return [(ours, theirs) for ours, theirs in found if theirs and theirs.is_open]

    def _resting_exits_stop_at_flat(self, held):
        """Whichever of them the market reaches, one after the other, with MadaiOps down."""
        taken = Counter()
        for ours, theirs in self._resting_at_the_venue():
            kind = ours.is_stop if self.capabilities_of(ours.symbol).enforces_reduce_only else None
            is_alone = held[ours.strategy, ours.symbol] == self._holdings()[ours.symbol]
            is_stopped_by_the_venue = theirs.terms.reduce_only and is_alone
            if not (is_stopped_by_the_venue or (ours.is_stop and "partner" in theirs.notes)):
                taken[ours.strategy, ours.symbol, ours.side, kind] += theirs.remaining
        for (strategy, symbol, side, _), size in taken.items():
            assert size <= -Side(side).sign * held[strategy, symbol], (
                f"{strategy} holds {held[strategy, symbol]} {symbol}, with exits for {size}"
            )

    def _brackets_have_their_stops(self, held):
        resting = self._resting_at_the_venue()
        for bracket in Bracket.objects.filter(ended_at=None).exclude(stop_loss=None):
            size, key = bracket.carried, self.account.holding_key(self.instruments[bracket.symbol])
            for order in (o for o in self.orders.values() if o.bracket_id == bracket.pk):
                trades = self.exchange.archives[self.world.key].trades_of
                for trade in trades[theirs.serial] if (theirs := self.theirs(order)) else ():
                    if order.side != bracket.side:
                        size += abs(trade.movements[key])
                    elif order.is_bracket_exit:
                        size -= trade.quantity
            stops = [t for o, t in resting if o.bracket_id == bracket.pk and o.is_stop]
            uncovered = size - sum(each.remaining for each in stops)
            if self.capabilities_of(bracket.symbol).fractions_need:
                uncovered -= uncovered % 1
            assert not self._is_worth_a_stop(bracket.symbol, uncovered, bracket.stop_loss), (
                f"Bracket {bracket.pk} is for {size} {bracket.symbol}, but {uncovered} has no stop"
            )
            assert all(each.terms.stop_price == bracket.stop_loss for each in stops)

    def _no_stop_was_lost_in_silence(self):
        alarmed = set(self.account.alerts.filter(kind__in=ALARMS).values_list("order", flat=True))
        for order_id in self.stops_ended_by_the_venue:
            assert order_id in alarmed, f"The venue ended order {order_id}, and nobody was told"

    def _targets_are_met(self, held):
        for (strategy, symbol), order_id in self.targets.items():
            order = self.orders[order_id]
            liquidated = Allocation.objects.filter(source=strategy, symbol=symbol)
            if liquidated.filter(created_at__gte=order.created_at).exists():
                continue
            if order.state == "FILLED" or order.reason.startswith("Nothing to send"):
                gap = abs(held[strategy, symbol] - order.target_position)
                fees = order.quantity * Decimal("0.002") + abs(order.target_position) / 100
                fees += gap * self.capabilities_of(symbol).sale_fee_in_base
                assert not self._is_worth_a_stop(
                    symbol, gap - fees, self.instruments[symbol].price
                ), f"{strategy} holds {held[strategy, symbol]}, not the target of {order}"

    def _is_worth_a_stop(self, symbol, size, price):
        return size > 0 and not is_dust(size, price, self.instruments[symbol].rules)


def _booked_positions():
    return Counter({(each.strategy, each.symbol): each.quantity for each in Position.objects.all()})
