"""Keeping PostgreSQL's plans in step with tables that grow fast.

A prepared statement keeps its plan until its table is analysed, and autovacuum may take a minute to
get to that. By then a plan that suited an empty table reads thousands of rows for each order.
"""

from orders.store import statements

_DOUBLED = """
    SELECT oid::regclass::text FROM pg_class WHERE oid = ANY(%s::text[]::regclass[])
        AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages + 8
"""
GROWING = ["orders_order", "orders_logentry", "orders_fill"]
GROWING += ["orders_ledgerentry", "orders_ledgertotal", "orders_price"]
GROWING += ["reconciliation_alert", "reconciliation_finding"]


def refresh() -> None:
    """Analyse each table that has doubled in size since the last time."""
    for (table,) in statements.prepared(_DOUBLED, GROWING):
        statements.query(f"ANALYZE (SKIP_LOCKED) {table}")
