"""What several of the store's queries say about an order's row."""

from orders.rules.states import CLOSED_STATES, OPEN_STATES, State


def _in(states: tuple[State, ...]) -> str:
    return f"state IN ({', '.join(repr(state.value) for state in states)})"


IS_OPEN = _in(OPEN_STATES)
IS_CLOSED = _in(CLOSED_STATES)
# Each of these is always in a queue, and naming that queue lets a query use its index.
UNSENT = "(state = 'PENDING_NEW' AND due_at IS NOT NULL)"
BEING_CANCELLED = "(state = 'CANCEL_REQUESTED' AND due_at IS NOT NULL)"
IN_DOUBT = "(in_doubt AND next_query_at IS NOT NULL)"
# What it may yet add to a position. A closed one still counts for fills that the venue has
# reported but not yet handed over.
UNBOOKED = f"""greatest(
    executed_quantity - booked_quantity, CASE WHEN {IS_OPEN} THEN quantity - booked_quantity END, 0
)"""
# Of an OCO's orders only one can fill, so the oldest that is open counts for them all.
COUNTS = f"""(oco_group = '' OR NOT EXISTS (
    SELECT FROM orders_order older
    WHERE older.account_id = orders_order.account_id AND older.oco_group = orders_order.oco_group
        AND older.oco_group <> '' AND older.symbol = orders_order.symbol
        AND older.side = orders_order.side AND older.id < orders_order.id AND older.{IS_OPEN}
))"""
# The condition of the index `order_exit`.
IS_MANAGED = f"""({IS_OPEN} OR amending) AND (
    reduce_only OR bound_to_position OR stop_price IS NOT NULL OR target_position IS NOT NULL
)"""
