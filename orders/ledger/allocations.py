"""Moving a quantity between strategies, or from the unallocated rest. Nothing is traded."""

from decimal import Decimal
from typing import Any
from uuid import uuid4

from orders import audit
from orders.audit import Actor
from orders.errors import Conflict, Invalid
from orders.ledger import adjustments
from orders.ledger.reclaiming import reassign
from orders.models import Allocation, Fill, Order
from orders.rules.events import Event, Kind
from orders.rules.names import clean_note
from orders.rules.terms import check_size
from orders.signals import notify
from orders.store import book_queries, strategies
from orders.store.journal import Journal, open_journal
from venues.types import ZERO, plain

UNALLOCATED = ""


def holders(journal: Journal, symbol: str) -> dict[str, Decimal]:
    """Each strategy's position, and under UNALLOCATED what the account holds beyond all of them."""
    account, instruments = journal.account, journal.instruments
    key = account.holding_key(instruments[symbol])
    held = {UNALLOCATED: book_queries.booked_balance(account.pk, key)}
    for (strategy, of), size in book_queries.position_sizes(account.pk).items():
        # On a spot venue, several symbols can trade the one balance.
        if strategy and size and account.holding_key(instruments[of]) == key:
            held[UNALLOCATED] -= size
            if of == symbol:
                held[strategy] = size
    return held


def allocate(
    account_id: int,
    symbol: str,
    quantity: Decimal,
    *,
    source: str,
    target: str,
    actor: Actor,
    price: Decimal | None = None,
    note: str = "",
    key: str = "",
) -> Allocation:
    """Give `target` that much of the source's position, long or short, at `price` or the market's.

    A repeat of `key` returns the first allocation.
    """
    check_size("quantity", abs(quantity))
    with open_journal(account_id) as journal:
        symbol = journal.symbol_meant_by(symbol)
        source, target = (strategies.find(account_id, each) for each in (source, target))
        if key and (earlier := journal.account.allocations.filter(key=key).first()):
            before = (earlier.symbol, earlier.source, earlier.target, abs(earlier.quantity))
            if before != (symbol, source, target, abs(quantity)):
                raise Conflict("this form has already made another allocation; open it afresh")
            return earlier
        if source == target:
            raise Invalid("is where it already is", field="target")
        held = holders(journal, symbol).get(source, ZERO)
        if abs(quantity) > abs(held) or quantity < 0 < held:
            whose = source or "the unallocated rest"
            raise Invalid(f"{whose} holds {plain(held)} {symbol}", field="quantity")
        price = price or journal.instruments[symbol].recent_price(journal.now)
        if price is None:
            raise Invalid(f"give one, as there is no recent price of {symbol}", field="price")
        check_size("price", price)
        if target:
            strategies.mark_traded(owner := strategies.about_to_trade(account_id, target))
            target = owner.name
        moved = {"symbol": symbol, "source": source, "target": target, "price": price}
        return book(journal, actor, note, key=key, quantity=quantity.copy_sign(held), **moved)


def allocate_order(
    account_id: int, order_id: int, target: str, actor: Actor, note: str = ""
) -> Order:
    """Give a strategy an open order, and so all that it fills. Giving it back reverses that."""
    with open_journal(account_id) as journal:
        order, target = journal.order(order_id), strategies.find(account_id, target)
        if order.strategy == target:
            return order
        if order.is_ending or order.amending or order.executed_quantity:
            raise Conflict(f"{order} is {order.state}; allocate what it has filled, by quantity")
        if order.is_tied_to_a_position:
            raise Conflict(f"{order} is tied to the position of {order.strategy}")
        if order.is_ours and not target:
            raise Invalid("an order that was placed here needs a strategy", field="target")
        if target:
            strategies.mark_traded(owner := strategies.about_to_trade(account_id, target))
            target = owner.name
        sides = {"source": order.strategy, "target": target, "note": clean_note(note, "note")}
        data = {"strategy": target, "reason": sides["note"]}
        reassign(journal, order, Event(Kind.ASSIGNED, actor.source, data, actor=actor.name))
        audit.record(actor, "allocated", journal.account, str(order), **sides)
    return order


def reverse(original: Allocation, actor: Actor, note: str = "") -> Allocation:
    """Move it back, at the same price."""
    with open_journal(original.account_id) as journal:
        if original.reverses_id or Allocation.objects.filter(reverses=original).exists():
            raise Conflict(f"{original} is a reversal, or has been reversed already")
        _check_still_held(journal, original)
        moved = {name: getattr(original, name) for name in ("symbol", "quantity", "price")}
        sides = {"source": original.target, "target": original.source}
        return book(journal, actor, note, reverses=original, **moved, **sides)


def _check_still_held(journal: Journal, entry: Allocation) -> None:
    """A receiver that the entry itself netted to flat holds nothing, and can still give it back."""
    held = holders(journal, entry.symbol).get(entry.target, ZERO)
    if held / entry.quantity >= 1:
        return
    traded = Fill.objects.filter(
        order__account=journal.account,
        order__strategy=entry.target,
        order__symbol=entry.symbol,
        booked_at__gt=entry.created_at,
    )
    passed_on = journal.account.allocations.filter(
        pk__gt=entry.pk, symbol=entry.symbol, source=entry.target
    )
    if passed_on.exists() or traded.exists():
        whose = entry.target or "the unallocated rest"
        raise Conflict(f"{whose} now holds {plain(held)} {entry.symbol}, so it cannot give it back")


def net_off(journal: Journal, symbol: str, price: Decimal, actor: Actor, key: str) -> None:
    """Give every strategy's position to the unallocated rest, where they cancel out."""
    moved = {"symbol": symbol, "target": UNALLOCATED, "price": price}
    for holder, size in sorted(holders(journal, symbol).items()):
        if holder != UNALLOCATED:
            entry_key = f"{key} {symbol} {holder}"
            book(
                journal, actor, "To flatten.", key=entry_key, source=holder, quantity=size, **moved
            )


def book(journal: Journal, actor: Actor, note: str, **fields: Any) -> Allocation:
    account = journal.account
    fields["key"] = fields.get("key") or uuid4().hex
    entry = account.allocations.create(actor=actor.name, note=clean_note(note, "note"), **fields)
    for strategy, change in _changes(journal, entry):
        adjustments.adjust(
            journal,
            f"allocation:{entry.pk}:{strategy}",
            {},
            kind="allocation",
            description=f"{entry} by {actor.name}.",
            strategy=strategy,
            symbol=entry.symbol,
            position_change=change,
            price=entry.price,
        )
    detail = {name: plain(getattr(entry, name)) for name in ("quantity", "price")}
    sides = {"source": entry.source, "target": entry.target, "note": entry.note}
    action = "allocation reversed" if entry.reverses else "allocated"
    audit.record(actor, action, account, entry.symbol, **detail, **sides)
    notify(account.pk, "status")
    return entry


def _changes(journal: Journal, entry: Allocation) -> list[tuple[str, Decimal]]:
    account = journal.account
    if entry.reverses:
        made = account.adjustments.filter(key__startswith=f"allocation:{entry.reverses_id}:")
        return [(each.strategy, -each.position_change) for each in made]
    changes = {entry.source: -entry.quantity, entry.target: entry.quantity}
    if UNALLOCATED in changes and not account.capabilities_of(entry.symbol).keeps_positions:
        # Coins that were only held are no position. Only what outside trades made one of moves.
        traded = book_queries.position_sizes(account.pk).get((UNALLOCATED, entry.symbol), ZERO)
        closes_it = traded * changes[UNALLOCATED] < 0
        changes[UNALLOCATED] = min(changes[UNALLOCATED], -traded, key=abs) if closes_it else ZERO
    return [(strategy, change) for strategy, change in changes.items() if change]
