"""What to ask for, so that the position follows the script's.

A script trades in an emulator, where no fee is taken in the coin, every order fills at once, and
one order can turn a long position into a short one. Where a plain order would go wrong for such a
reason, it becomes a target position.
"""

from dataclasses import dataclass, replace
from decimal import Decimal

from django.db.models import Sum

from madaiops.bots.tradingview import Signal
from orders.entry import sizing
from orders.entry.sizing import Outlook
from orders.errors import Invalid
from orders.ledger import allocations
from orders.models import Fill
from orders.rules import terms as terms_rules
from orders.rules.targets import first_step
from orders.rules.terms import FEE_ALLOWANCE
from orders.store.journal import Journal
from venues.types import ZERO, OrderType, Side, plain


@dataclass(frozen=True)
class Plan:
    signal: Signal  # As it is to be carried out.
    shortfall: str = ""  # What of it cannot be done.


def plan(journal: Journal, strategy: str, signal: Signal) -> Plan:
    # A stop, or a reduce-only order that leaves some of the position, must not become an entry.
    stays_an_order = (
        signal.stop_price or signal.close_position or (signal.reduce_only and signal.position != 0)
    )
    if signal.position is not None and not stays_an_order:
        is_partial_exit = signal.position * (signal.change or 0) < 0
        if is_partial_exit and not sizing.outlook(journal, strategy, signal.symbol).position:
            raise _nothing_to_exit(strategy, signal.symbol, ZERO)
        return _to_position(journal, signal, signal.position)
    if signal.change and signal.type and signal.target_position is None:
        return _by_quantity(journal, strategy, signal, signal.change)
    return Plan(signal)


def closing_half(journal: Journal, strategy: str, signal: Signal, why: str) -> Plan | None:
    """Of a reversal that is refused. The script has left its position, whatever it does next."""
    outlook = sizing.outlook(journal, strategy, signal.symbol)
    after = signal.position
    if after is None and signal.change:
        after = outlook.position + signal.change
    if after is None or after * outlook.position >= 0 or not _is_at_market(signal):
        return None
    return replace(_reach(journal, signal, outlook, ZERO), shortfall=why)


def _to_position(journal: Journal, signal: Signal, position: Decimal) -> Plan:
    capabilities = journal.account.capabilities_of(signal.symbol)
    if position < 0 and not capabilities.keeps_positions:
        why = f"it asks for {plain(position)}, and {capabilities.title} has no short positions"
        return replace(_to_position(journal, signal, ZERO), shortfall=why)
    changes = {"target_position": position, "side": None, "quantity": None, "reduce_only": False}
    if not position:
        changes |= {"stop_loss": None, "take_profit": None}
    return Plan(signal.model_copy(update=changes))


def _by_quantity(journal: Journal, strategy: str, signal: Signal, change: Decimal) -> Plan:
    symbol, capabilities = signal.symbol, journal.account.capabilities_of(signal.symbol)
    rules = journal.instruments[symbol].rules
    if not (signal.round and abs(change) >= rules.step):
        terms_rules.check_number("quantity", abs(change), rules.step)
    change = terms_rules.rounded_down(change, rules)
    outlook = sizing.outlook(journal, strategy, symbol)
    held = outlook.position
    reduces = held * change < 0
    if signal.is_exit and not reduces:
        raise _nothing_to_exit(strategy, symbol, held)
    if reduces and abs(change) >= _closing_size(journal, symbol, held):
        excess = abs(change) - abs(held)
        if signal.is_exit or excess <= _fees(journal, strategy, symbol, change):
            return _close(journal, signal, outlook)
        if not capabilities.keeps_positions and excess > _spare(journal, symbol):
            why = f"it sells {plain(-change)}, and {strategy} holds only {plain(held)}"
            return replace(_close(journal, signal, outlook), shortfall=why)
    crosses = first_step(change, [held, outlook.account_position]) != change
    is_split = crosses and not (capabilities.crosses_zero or signal.stop_price)
    # A plain order would overtake a target that is still on its way, which would then undo it.
    must_follow = outlook.has_open_target and _is_at_market(signal) and not signal.reduce_only
    if is_split or must_follow:
        return _reach(journal, signal, outlook, held + change)
    return Plan(signal)


def _nothing_to_exit(strategy: str, symbol: str, held: Decimal) -> Invalid:
    problem = f"it is an exit, and {strategy} holds {plain(held)} {symbol}"
    return Invalid(f"{problem}; its entry never came, or it has been closed", field="side")


def _close(journal: Journal, signal: Signal, outlook: Outlook) -> Plan:
    if _is_at_market(signal):
        return _reach(journal, signal, outlook, ZERO)
    size = _closing_size(journal, signal.symbol, outlook.position)
    return Plan(signal.model_copy(update={"quantity": size or signal.quantity}))


def _reach(journal: Journal, signal: Signal, outlook: Outlook, position: Decimal) -> Plan:
    """A target counts resting orders as filled, but this quantity is meant on top of them."""
    rules = journal.instruments[signal.symbol].rules
    target = terms_rules.rounded_down(position + outlook.resting, rules)
    return _to_position(journal, signal, target)


def _is_at_market(signal: Signal) -> bool:
    return signal.type == OrderType.MARKET and not signal.stop_price


def _closing_size(journal: Journal, symbol: str, held: Decimal) -> Decimal:
    rules = journal.instruments[symbol].rules
    capabilities = journal.account.capabilities_of(symbol)
    return terms_rules.less_its_fee(abs(held), Side.reducing(held), rules, capabilities)


def _fees(journal: Journal, strategy: str, symbol: str, change: Decimal) -> Decimal:
    """By how much fees in the coin can have left the position below the script's."""
    if journal.account.capabilities_of(symbol).keeps_positions:
        return ZERO
    flat = sizing.earlier_targets(journal, strategy, symbol).filter(target_position=0).last()
    fills = Fill.objects.filter(
        order__account=journal.account,
        order__strategy=strategy,
        order__symbol=symbol,
        order__gt=flat.pk if flat else 0,
        fee_asset=journal.instruments[symbol].rules.base,
    )
    paid: Decimal = fills.aggregate(paid=Sum("fee", default=ZERO))["paid"]
    return paid + abs(change) * FEE_ALLOWANCE


def _spare(journal: Journal, symbol: str) -> Decimal:
    """Coins that no strategy holds."""
    return allocations.holders(journal, symbol).get("", ZERO)
