"""Asking for an amend. One that is refused leaves the order as it was."""

from dataclasses import asdict, dataclass
from decimal import Decimal

from orders.audit import Actor
from orders.entry import brackets, cancels, replacing
from orders.entry.admission import Admission, admit
from orders.entry.decisions import LONGEST_KEY
from orders.entry.replacing import Change
from orders.errors import Conflict, Invalid, OverLimit
from orders.models import Amend, Order
from orders.risk import gate
from orders.risk.exits import bind
from orders.risk.exposure import Exposure
from orders.risk.limits import Limiter
from orders.rules import terms as terms_rules
from orders.rules.brackets import Levels
from orders.rules.names import clean_name
from orders.store.journal import Journal, open_journal
from venues.types import ZERO, OrderType, Terms

FIGURES = ("quantity", "price", "stop_price", "stop_loss", "take_profit")
# The level of its bracket that an exit's own price stands for.
_LEVEL_OF: dict[tuple[str, str], str] = {
    (Order.Role.STOP_LOSS, "stop_price"): "stop_loss",
    (Order.Role.TAKE_PROFIT, "price"): "take_profit",
}

type Figures = dict[str, Decimal]


@dataclass(frozen=True)
class Plan:
    """What an amend would do, if nothing more executed before its cancel."""

    original: Order
    executed: Decimal  # By it and the orders that it replaced.
    total: Decimal
    rest: Terms  # With a quantity of 0 if the total is already covered.
    admission: Admission


def amend(
    account_id: int, order_id: int, idempotency_key: str, actor: Actor, **figures: Decimal | None
) -> Order:
    """`figures` are among FIGURES. Any order of a chain or of a bracket names it all."""
    key, given = clean_name(idempotency_key, "Idempotency-Key", LONGEST_KEY), _given(figures)
    with open_journal(account_id) as journal:
        try:
            return _take(journal, order_id, key, actor, given)
        except OverLimit as error:
            refusal = error  # Raised after the commit: the throttle may have paused the strategy.
    raise refusal


def preview(journal: Journal, order_id: int, actor: Actor, **figures: Decimal | None) -> Plan:
    """Run every check that `amend` will run, and leave the order as it is."""
    original = cancels.last_in_chain(journal, journal.order(order_id))
    return _plan(journal, original, actor, Change(**_given(figures)))


def check_amendable(original: Order) -> None:
    if not original.is_ours:
        gate.check_not_watched(original.account)
        raise Conflict(f"{original} was not placed through MadaiOps; it can only be cancelled")
    if original.amending:
        raise Conflict(f"an amend of {original} is still running", code="amend_running")
    if original.is_ending:
        raise Conflict(f"{original} is {original.state}, so there is nothing to amend")
    if original.type == OrderType.MARKET:
        raise Invalid("a market order cannot be amended", field="type")
    if original.is_bracket_exit:
        raise Conflict(f"{original} follows its bracket; move that instead")
    if original.awaits_sizing:
        raise Conflict(f"{original} is still being worked out; send a new target instead")


def _given(figures: dict[str, Decimal | None]) -> Figures:
    given = {field: number for field, number in figures.items() if number is not None}
    if not given:
        raise Invalid("give a new quantity, price or stop price", field="quantity")
    for field, number in given.items():
        terms_rules.check_size(field, number)
    return given


def _take(journal: Journal, order_id: int, key: str, actor: Actor, given: Figures) -> Order:
    order = journal.order(order_id)
    original = cancels.last_in_chain(journal, order)
    if earlier := Amend.objects.filter(account=journal.account, idempotency_key=key).first():
        same_chain = cancels.last_in_chain(journal, journal.order(earlier.order_id)) is original
        if not same_chain or any(getattr(earlier, name) != given.get(name) for name in FIGURES):
            raise Conflict("this key was already used for another amend")
    elif levels := _levels_asked(original, given):
        brackets.move(journal, original, levels, actor)
        done = {"total": original.quantity, "result": Amend.Result.BRACKET_MOVED}
        replacing.record(journal, original, key, actor, **given, **done)
    else:
        _replace(journal, original, key, actor, Change(**given))
    return order


def _levels_asked(order: Order, given: Figures) -> Levels:
    names = {_LEVEL_OF.get((order.role, name), name): name for name in given}
    levels = Levels(**{level: given[names[level]] for level in asdict(Levels()) if level in names})
    if len(names) < len(given):
        raise Invalid("is given twice, once as the order's own price", field=levels.field)
    for name in names.keys() - asdict(levels).keys():
        if order.is_bracket_exit:
            raise Invalid("of a bracket's exit, only the level can be changed", field=name)
        if levels:
            raise Invalid("change the order and its bracket one after the other", field=name)
    return levels


def _replace(journal: Journal, original: Order, key: str, actor: Actor, change: Change) -> None:
    # After a restore, this very amend may have been carried out and forgotten.
    has_ended = original.is_ours and original.is_closed and not original.amending
    was_done = has_ended and replacing.placed_before(journal, key)
    binds = "" if was_done else _plan(journal, original, actor, change).admission.binds
    if binds:
        bind(journal, original, binds)
    replacing.begin(journal, original, key, actor, change, "To amend it.")
    if was_done:
        replacing.finish(journal, original)


def _plan(journal: Journal, original: Order, actor: Actor, change: Change) -> Plan:
    check_amendable(original)
    if change.quantity and original.target_position is not None:
        raise Invalid("follows from the target position; send a new one", field="quantity")
    if change.quantity and original.close_position:
        raise Invalid("follows the position, as the order is to close that", field="quantity")
    gate.check_trigger(journal, original, change.stop_price)
    total = replacing.new_total(journal, original, change.quantity)
    executed = replacing.executed_by_replaced(journal, original) + original.executed_quantity
    rest = replacing.rest_of(original, max(total - executed, ZERO), change)
    admission = Admission([])
    rules = journal.instruments[original.symbol].rules
    too_small = terms_rules.is_too_small(rest, rules, journal.account.capabilities_of(rest.symbol))
    if rest.quantity and not (original.executed_quantity and too_small):
        limiter = Limiter(Exposure(journal, leaving=original))
        admission = admit(limiter, original.strategy, rest, actor.is_person)
        if original.bracket_id:
            brackets.check_entry_price(journal, original, rest)
    return Plan(original, executed, total, rest, admission)
