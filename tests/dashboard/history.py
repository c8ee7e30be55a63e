"""Long histories, copied in bulk from one real order."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from orders.models import Order

GROWING = ("orders_order", "orders_auditentry", "reconciliation_alert", "reconciliation_finding")


def add_history(model_order_id, count, **columns):
    """Each column is SQL in `n`, which counts from 1. The copies have no log."""
    names = [field.column for field in Order._meta.concrete_fields if field.column != "id"]
    unique = {
        "client_order_id": "md5(random()::text)",
        "venue_order_id": "md5(random()::text)",
        "idempotency_key": "''",
    }
    values = ", ".join({**unique, **columns}.get(name, name) for name in names)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO orders_order ({', '.join(names)}) SELECT {values} FROM orders_order, "
            f"generate_series(1, {count}) n WHERE id = {model_order_id} ORDER BY n"
        )


def rows_read(operator, address):
    """From the tables that grow, by PostgreSQL's own count."""
    with CaptureQueriesContext(connection) as queries:
        assert operator.get(address).status_code == 200
    total = 0
    with connection.cursor() as cursor:
        for query in queries:
            cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query['sql']}")
            nodes = [cursor.fetchone()[0][0]["Plan"]]
            for node in nodes:
                nodes += node.get("Plans", [])
                if node.get("Relation Name") in GROWING:
                    read = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
                    total += read * node["Actual Loops"]
    return total
