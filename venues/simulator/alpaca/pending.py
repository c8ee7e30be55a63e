"""Cancels and replaces, which are accepted first and done later. A fill can come between."""

from venues.simulator.alpaca import wire
from venues.simulator.exchange import Exchange
from venues.simulator.records import Event, Order
from venues.types import Status, Terms


def cancel(exchange: Exchange, order: Order) -> None:
    finish_later(exchange, note(exchange, order, pending="pending_cancel"))


def replace(exchange: Exchange, old: Order, terms: Terms, client_id: str | None = None) -> Order:
    """The new order has ids of its own, and cannot trade until the old one is gone."""
    notes = {"waiting": "pending_new", "replaces": wire.order_id(old.serial)}
    client_id = client_id or wire.order_id(old.serial)[::-1]
    new = exchange.accept(exchange.accounts[old.key], terms, client_id, "hand", notes)
    old = note(exchange, old, pending="pending_replace", replaced_by=wire.order_id(new.serial))
    finish_later(exchange, old)
    return new


def note(exchange: Exchange, order: Order, **notes: object) -> Order:
    return exchange.update(Event.NOTED, order, notes=order.notes | notes)


def finish_later(exchange: Exchange, order: Order) -> None:
    seconds = float(exchange.accounts[order.key].settings["pending_seconds"])
    exchange.clock.later(seconds, lambda: _finish(exchange, order.key, order.serial))


def _finish(exchange: Exchange, key: str, serial: int) -> None:
    orders = exchange.archives[key].orders
    old = orders[serial]
    new = orders.get(wire.serial_of(old.notes.get("replaced_by", "")))
    if old.is_open:
        exchange.close(old, Status.CANCELED)
    if new and new.is_open:
        if old.is_open:
            exchange.release(note(exchange, new, waiting=""))
        else:
            exchange.close(new, Status.REJECTED)
