"""Pre-trade limits. They are checked under the account's lock, so they hold under concurrency."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import NoReturn

from orders.audit import SYSTEM
from orders.errors import OverLimit
from orders.models import Limits
from orders.models.accounts import PRICE_LIFETIME
from orders.risk.exits import Exits
from orders.risk.exposure import Exposure, covers
from orders.risk.pauses import pause
from orders.rules.clock import SKEW
from orders.rules.events import AnomalyKind
from orders.rules.terms import FEE_ALLOWANCE, describe
from orders.signals import Anomaly, anomaly_found
from orders.store import account_queries, risk_queries
from orders.store.risk_queries import Likeness
from venues.types import ZERO, Side, Terms, plain

RATE_LIMITS = ("max_orders_per_10s", "max_identical_per_10s")
RATE_WINDOW = timedelta(seconds=10)


def _likeness(strategy: str, terms: Terms) -> Likeness:
    return Likeness(
        strategy, terms.symbol, terms.side, terms.quantity, terms.price, terms.stop_price
    )


class Limiter:
    """Checks the orders of one journal, reading each figure only if a limit needs it."""

    def __init__(self, exposure: Exposure) -> None:
        self.exposure, self.journal = exposure, exposure.journal
        self._window = (self.journal.now - RATE_WINDOW, self.journal.now + SKEW)

    @cached_property
    def limits(self) -> list[Limits]:
        return account_queries.limits(self.journal.account.pk)

    @cached_property
    def _by_strategy(self) -> Counter[str]:
        return risk_queries.placed_by_strategy(self.journal.account.pk, *self._window)

    @cached_property
    def _by_likeness(self) -> Counter[Likeness]:
        return risk_queries.placed_by_likeness(self.journal.account.pk, *self._window)

    def recent_orders(self, scope: str | None) -> int:
        """Those taken in the rate window, this journal's included."""
        counts = self._by_strategy + Counter(order.strategy for order in self.journal.added)
        return sum(count for strategy, count in counts.items() if covers(scope, strategy))

    def recent_alike(self, scope: str | None) -> Counter[Likeness]:
        added = Counter(_likeness(order.strategy, order.terms) for order in self.journal.added)
        counts = (self._by_likeness + added).items()
        return Counter({alike: count for alike, count in counts if covers(scope, alike.strategy)})

    def check(self, strategy: str, terms: Terms, by_person: bool) -> list[str]:
        """Raise OverLimit, or return whose limits were passed."""
        applying = self._applying_to(strategy)
        for limits in applying:
            self._check_size(limits, strategy, terms, by_person)
            self._check_rate(limits, strategy if limits.strategy else None)
            if not by_person:
                self._check_repetition(limits, strategy, terms)
        return [self._owner(limits) for limits in applying]

    def check_size(self, strategy: str, terms: Terms, by_person: bool) -> None:
        """For an order that has already counted against the limits on rate."""
        for limits in self._applying_to(strategy):
            self._check_size(limits, strategy, terms, by_person)

    def _applying_to(self, strategy: str) -> list[Limits]:
        return [each for each in self.limits if covers(each.strategy or None, strategy)]

    def _check_size(self, limits: Limits, strategy: str, terms: Terms, by_person: bool) -> None:
        if terms.reduce_only:  # No limit on size or price keeps a position from closing.
            return
        scope = strategy if limits.strategy else None
        self._check_loss(limits, strategy, terms)
        self._check_order(limits, terms)
        self._check_price(limits, None if by_person else strategy, terms)
        self._check_position(limits, scope, terms)
        self._check_open_orders(limits, scope)

    def _owner(self, limits: Limits) -> str:
        return (
            f"strategy {limits.strategy}" if limits.strategy else f"account {self.journal.account}"
        )

    def _refuse(self, limits: Limits, name: str, problem: str) -> NoReturn:
        raise OverLimit(f"{problem} (a limit of {self._owner(limits)})", field=name)

    def _market(self, limits: Limits, name: str, symbol: str) -> Decimal:
        price = self.journal.instruments[symbol].recent_price(self.journal.now)
        if price is None:
            age = PRICE_LIFETIME.seconds
            self._refuse(
                limits, name, f"this check needs a price of {symbol} from the last {age} s"
            )
        return price

    def _check_loss(self, limits: Limits, strategy: str, terms: Terms) -> None:
        if not (most := limits.max_daily_loss):
            return
        try:
            if limits.is_at_its_loss_limit:
                lost = f"today's loss has reached {plain(most)} {self.journal.account.currency}"
                self._refuse(limits, "max_daily_loss", f"{lost}, so only exits pass")
            self._market(limits, "max_daily_loss", terms.symbol)
        except OverLimit:
            if not self._is_within_the_position(strategy, terms):
                raise

    def _is_within_the_position(self, strategy: str, terms: Terms) -> bool:
        """Resting exits and stops are not in its way. It may be over by a fee in the coin."""
        exposure, symbol, side = self.exposure, terms.symbol, terms.side
        exits = Exits(exposure, symbol)
        freed = exits.size_with_plain_stops(strategy, side)
        slack = ZERO if exits.capabilities.keeps_positions else FEE_ALLOWANCE
        room = exposure.reducible(strategy, symbol, side, ZERO if terms.stop_price else freed)
        return terms.quantity * (1 - slack) <= room

    def _check_order(self, limits: Limits, terms: Terms) -> None:
        if limits.allowed_symbols and terms.symbol not in limits.allowed_symbols:
            allowed = ", ".join(limits.allowed_symbols)
            self._refuse(limits, "allowed_symbols", f"{terms.symbol} is not among {allowed}")
        if most := limits.max_order_value:
            price = self._dearest_price(limits, terms)
            if (value := terms.quantity * price) > most:
                problem = f"the order is worth {plain(value)}, above {plain(most)}"
                self._refuse(limits, "max_order_value", problem)

    def _dearest_price(self, limits: Limits, terms: Terms) -> Decimal:
        """A low limit on a sell, or a stop under the market, does not make an order small."""
        if terms.side == Side.BUY and terms.price:
            return terms.price
        if terms.side == Side.SELL and terms.stop_price:
            return max(terms.stop_price, terms.price or ZERO)
        market = self._market(limits, "max_order_value", terms.symbol)
        return max(market, terms.price or terms.stop_price or ZERO)

    def _check_price(self, limits: Limits, holder: str | None, terms: Terms) -> None:
        if terms.price is None:
            return
        for name in ("collar_percent", "max_distance_percent"):
            if not (most := getattr(limits, name)):
                continue
            try:
                # A stop's limit will meet the market at the stop price.
                market = terms.stop_price or self._market(limits, name, terms.symbol)
                above = (terms.price / market - 1) * 100
                through = above if terms.side == Side.BUY else -above
                if (through if name == "collar_percent" else abs(through)) > most:
                    self._refuse(
                        limits,
                        name,
                        f"{plain(terms.price)} is {abs(above):.2f}% "
                        f"{'above' if above > 0 else 'below'} {plain(market)}, the "
                        f"{'stop' if terms.stop_price else 'market'} price; at most {plain(most)}%",
                    )
            except OverLimit:
                if holder is None or not self.exposure.surely_reduces(holder, terms):
                    raise

    def _check_position(self, limits: Limits, scope: str | None, terms: Terms) -> None:
        most, most_value = limits.max_position.get(terms.symbol), limits.max_position_value
        if not (most or most_value):
            return
        worst = self.exposure.reach(scope, terms.symbol, terms.side) + terms.quantity

        def sums() -> str:
            held = self.exposure.position(scope, terms.symbol)
            on_order = self.exposure.on_order(scope, terms.symbol, terms.side)
            return (
                f"with {plain(held)} held and {plain(on_order)} on order, this {terms.side} of "
                f"{plain(terms.quantity)} could take {terms.symbol} to {plain(worst)}"
            )

        if most and worst > Decimal(most):
            self._refuse(limits, "max_position", f"{sums()}, above {most}")
        if most_value and worst > 0:
            value = worst * self._market(limits, "max_position_value", terms.symbol)
            if value > most_value:
                problem = f"{sums()}, worth {plain(value)}, above {plain(most_value)}"
                self._refuse(limits, "max_position_value", problem)

    def _check_open_orders(self, limits: Limits, scope: str | None) -> None:
        most = limits.max_open_orders
        if most and (count := self.exposure.open_orders(scope)) >= most:
            self._refuse(limits, "max_open_orders", f"{count} orders are open; at most {most}")

    def _check_rate(self, limits: Limits, scope: str | None) -> None:
        if most := limits.max_orders_per_10s:
            count = self.recent_orders(scope)
            if count >= most:
                problem = f"{count} orders came in the last 10 s; at most {most}"
                self._refuse(limits, "max_orders_per_10s", problem)

    def _check_repetition(self, limits: Limits, strategy: str, terms: Terms) -> None:
        most = limits.max_identical_per_10s
        if not most or terms.reduce_only or self.recent_orders(strategy) < most:
            return
        if self.recent_alike(strategy)[_likeness(strategy, terms)] < most:
            return
        problem = f"{strategy} sent over {most} identical orders in 10 s: {describe(terms)}"
        account = self.journal.account
        pause(account, SYSTEM, problem, strategy)
        del self.journal.pauses
        anomaly_found.send(
            None, anomaly=Anomaly(AnomalyKind.THROTTLED, account, None, strategy, problem)
        )
        self._refuse(limits, "max_identical_per_10s", f"{problem}, and is now paused")
