"""An order as a table row, rendered once per change however many pages show it."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.template import Context, Engine

from madaiops.dashboard import formats
from madaiops.dashboard.blotter import widths
from orders.models import Order
from orders.rules.states import State
from orders.store import account_queries, order_queries

REMEMBER_SECONDS = 10
STATE_LABELS = {state.value: state.value.replace("_", " ").capitalize() for state in State}


@dataclass(frozen=True)
class Line:
    order_id: int
    version: str
    html: str
    shape: tuple[str, ...]
    is_closed: bool
    in_doubt: bool
    updated_at: datetime


@lru_cache(maxsize=4)  # This period and the last, with buttons and without.
def _shown_in(period: int, can_act: bool) -> dict[int, Line]:
    return {}


def lines(order_ids: Collection[int], can_act: bool) -> list[Line]:
    versions = order_queries.row_versions(order_ids)
    period = int(time.monotonic() / REMEMBER_SECONDS)
    earlier, lately = _shown_in(period - 1, can_act), _shown_in(period, can_act)
    found = {
        order_id: line
        for order_id, version in versions.items()
        if (line := lately.get(order_id) or earlier.get(order_id)) and line.version == version
    }
    if changed := versions.keys() - found.keys():
        accounts = {each.pk: each for each in account_queries.all_accounts()}
        template = Engine.get_default().get_template("blotter/row.html")
        for order in order_queries.of_any_account(changed):
            account = accounts[order.account_id]
            context = {
                **cells(order),
                "account": account.name,
                "can_act": can_act and not account.watched,
            }
            html = template.render(Context(context))
            found[order.pk] = Line(
                order.pk,
                versions[order.pk],
                "".join(part.strip() for part in html.splitlines()),
                widths.shape(context),
                order.is_closed,
                order.in_doubt,
                order.updated_at,
            )
    lately.update(found)
    return list(found.values())


def cells(order: Order) -> dict[str, Any]:
    """An order in words and figures, for its row and its own page."""
    flags = {
        order.time_in_force: order.time_in_force not in ("", "GTC"),
        "post": order.post_only,
        "reduce": order.reduce_only or order.is_exit,
    }
    origin = "" if order.is_ours else order.origin
    return {
        "id": str(order.pk),
        "state": order.state,
        "state_label": STATE_LABELS[order.state],
        "in_doubt": order.in_doubt,
        "is_closed": order.is_closed,
        "can_cancel": order.amending or not order.is_ending,
        "note": order.doubt_reason or order.held_reason or order.reason,
        "link": _link(order),
        "family": _place_in_family(order),
        "root": str(order.parent_id or order.pk),
        "strategy": order.strategy,
        "origin": origin,
        "symbol": order.symbol,
        "side": order.side,
        "type": " ".join([order.type.replace("_", " "), *(k for k, on in flags.items() if on)]),
        "is_priced": order.price is not None,
        "price": formats.price(order.price),
        "stop_price": formats.price(order.stop_price) if order.stop_price else "",
        "quantity": formats.amount(order.quantity),
        "executed": formats.amount(order.executed_quantity),
        "remaining": formats.amount(order.remaining_quantity),
        # Rounded down, so that only a complete order has a full bar.
        "percent": str(int(100 * order.executed_quantity / (order.quantity or 1))),
        "average": formats.average(order.average_price),
        "incomplete": not order.price_complete,
        "placed": formats.when(order.created_at),
        "age": formats.age(order.created_at),
        "confirmed": formats.age(order.confirmed_at) if order.confirmed_at else "",
    }


def _place_in_family(order: Order) -> str:
    """The same number on each of a family's rows is what ties them together."""
    root = order.parent_id or order.pk
    if order.is_bracket_exit:
        return f"{'stop' if order.role == Order.Role.STOP_LOSS else 'target'} of bracket {root}"
    if order.target_position is not None:
        goal = f"to hold {formats.amount(order.target_position)}"
        return f"{goal}, bracket {root}" if order.bracket_id else goal
    return f"entry of bracket {root}" if order.bracket_id else ""


def _link(order: Order) -> str:
    if order.amending:
        return "being amended"
    if order.replaced_by_id:
        return f"replaced by {order.replaced_by_id}"
    return f"amends {order.replaces_id}" if order.replaces_id else ""
