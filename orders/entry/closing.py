"""An operator's Close: a market order for all of a position, to which other orders give way."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from orders.audit import SYSTEM, Actor
from orders.entry import cancels, intake
from orders.entry.decisions import Decision
from orders.errors import Invalid, Refusal
from orders.ledger import allocations
from orders.models import Order
from orders.risk.exits import Exits
from orders.risk.exposure import Exposure
from orders.rules import terms as terms_rules
from orders.store.journal import Journal
from venues.capabilities import VenueCapabilities
from venues.types import ZERO, InstrumentSpec, OrderType, Side, Terms, plain

BY_HAND = "manual"


@dataclass(frozen=True)
class Close:
    holder: str | None  # None is the account as a whole.
    terms: Terms


@dataclass(frozen=True)
class Flattening:
    closes: list[Close]
    nettings: dict[str, Decimal]  # The price of each symbol whose holders need no order.

    def __bool__(self) -> bool:
        return bool(self.closes or self.nettings)

    def __str__(self) -> str:
        return "; ".join([*(terms_rules.describe(c.terms) for c in self.closes), *self.nettings])


def terms_to_close(journal: Journal, holder: str | None, symbol: str) -> Terms:
    """For a strategy's position, or with None for all that the account holds."""
    instrument, exits = journal.instruments[symbol], Exits(Exposure(journal), symbol)
    rules, capabilities = instrument.rules, exits.capabilities
    staying = ZERO if holder else held_through_other_symbols(journal, symbol)
    if not (size := exits.position(holder) - staying):
        why = f": strategies hold this {rules.base} through other symbols" if staying else ""
        raise Invalid(f"there is no position to close{why}")
    if not can_close(size, instrument.price, rules, capabilities):
        raise Invalid(f"{plain(size)} {rules.base} is dust: the venue takes no order so small")
    side = Side.reducing(size)
    left = max(exits.left_to_close(holder, side) - staying, ZERO)
    quantity = terms_rules.less_its_fee(left, side, rules, capabilities)
    if not quantity:
        raise Invalid("a market order that closes it is already on its way")
    return Terms(symbol, side, OrderType.MARKET, quantity, reduce_only=True)


def held_through_other_symbols(journal: Journal, symbol: str) -> Decimal:
    """Coins of strategies that trade them against another quote. Selling those here would leave
    their positions open, with nothing behind them."""
    holding = Exposure(journal).holding(symbol)
    elsewhere = holding - sum(allocations.holders(journal, symbol).values())
    return max(min(elsewhere, holding), ZERO)


def can_close(
    size: Decimal, price: Decimal | None, rules: InstrumentSpec, capabilities: VenueCapabilities
) -> bool:
    side = Side.reducing(size)
    quantity = terms_rules.less_its_fee(abs(size), side, rules, capabilities)
    at_market = Terms(rules.symbol, side, OrderType.MARKET, quantity, price, reduce_only=True)
    return bool(quantity) and not terms_rules.is_too_small(at_market, rules, capabilities)


def plan_to_flatten(journal: Journal, holder: str | None) -> Flattening:
    closes = _closes(journal, holder)
    others = set() if holder else set(journal.instruments) - {c.terms.symbol for c in closes}
    prices = {symbol: _netting_price(journal, symbol) for symbol in sorted(others)}
    return Flattening(closes, {symbol: price for symbol, price in prices.items() if price})


def _netting_price(journal: Journal, symbol: str) -> Decimal | None:
    """None unless strategies hold positions that add up to nothing that could be closed."""
    instrument, held = journal.instruments[symbol], allocations.holders(journal, symbol)
    total, price = sum(held.values(), ZERO), instrument.recent_price(journal.now)
    closable = can_close(total, price, instrument.rules, journal.account.capabilities_of(symbol))
    return None if closable or set(held) == {allocations.UNALLOCATED} else price


def _closes(journal: Journal, holder: str | None) -> list[Close]:
    """The order for each position that can be closed.

    Where several symbols trade one balance, the account sells it on the first of them, and each
    strategy's position in the others is closed by itself.
    """
    plan, balances = [], set()
    for symbol, instrument in sorted(journal.instruments.items()):
        balance = journal.account.holding_key(instrument)
        holders = [holder]
        if holder is None and balance in balances:
            held = allocations.holders(journal, symbol)
            holders = [name for name in sorted(held) if name != allocations.UNALLOCATED]
        balances.add(balance)
        for each in holders:
            with suppress(Invalid):
                plan.append(Close(each, terms_to_close(journal, each, symbol)))
    return plan


def flatten(
    journal: Journal, holder: str | None, plan: Flattening, actor: Actor, key: str
) -> list[intake.Placed | Refusal]:
    """Protective stops stay until their Close can go. Market orders are counted in the plan."""
    live = journal.track(cancels.cancellable(journal.account.pk, holder or ""))
    spared = cancels.spare_stops(journal, live)
    for order in live:
        if order not in spared and order.type != OrderType.MARKET:
            cancels.end_chain(journal, order, actor, "To flatten.")
    journal.flush()
    for symbol, price in plan.nettings.items():
        allocations.net_off(journal, symbol, price, actor, key)
    decisions = [
        Decision(
            each.holder or BY_HAND,
            each.terms,
            actor,
            idempotency_key=f"{key}-{n}",
            closes=Order.Closes.STRATEGY if each.holder else Order.Closes.ACCOUNT,
        )
        for n, each in enumerate(plan.closes)
    ]
    return intake.take_all(journal, decisions)


def was_flattened(journal: Journal, key: str) -> bool:
    account = journal.account
    ordered = account.orders.filter(idempotency_key=f"{key}-0")
    return ordered.exists() or account.allocations.filter(key__startswith=f"{key} ").exists()


def in_the_way(journal: Journal, holder: str | None, terms: Terms) -> list[Order]:
    """Resting orders that lock the position's coins, or would reverse it once it is closed."""
    same_side = journal.account.orders.open().filter(symbol=terms.symbol, side=terms.side)
    resting = same_side.exclude(type=OrderType.MARKET).order_by("pk")
    # Such a venue lets a stop rest until the position has gone, so there is no gap.
    exits_stay = journal.account.capabilities_of(terms.symbol).enforces_reduce_only
    return [
        each
        for each in journal.track(resting.filter(strategy=holder) if holder else resting)
        if not (each.is_closed or (exits_stay and each.is_exit))
    ]


def make_way(journal: Journal, order: Order) -> list[Order]:
    """Cancel them only now that the order could go, so that no stop is gone for longer than that.
    Returns those that have not ended."""
    blocking = in_the_way(journal, order.holder, order.terms)
    for other in blocking:
        cancels.end_chain(
            journal, other, SYSTEM, f"To make way for {order}, which closes the position."
        )
    return [each for each in blocking if not each.is_closed]
