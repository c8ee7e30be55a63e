"""What a piece of work costs PostgreSQL, in counts that no load on the machine can change."""

from unittest import mock

from django.db import connection

from orders.store import statements as sql

GROWING = ["orders_order", "orders_logentry", "orders_fill", "orders_auditentry"]
GROWING += ["reconciliation_alert", "reconciliation_finding"]


def statements(work):
    """The ORM's and the named queries'. Only the prepared ones go round Django's cursor."""
    sent = []

    def note(execute, text, *rest):
        sent.append(text)
        return execute(text, *rest)

    with connection.execute_wrapper(note), mock.patch.object(sql, "prepared", wraps=sql.prepared):
        work()
        return sql.prepared.call_count + len([text for text in sent if "SAVEPOINT" not in text])


def rows_read(work):
    """From the tables that grow, by PostgreSQL's own count. Needs an open transaction."""
    counted = (
        "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables "
        "WHERE relname = ANY(%s)"
    )
    ((before,),) = sql.query(counted, GROWING)
    work()
    return sql.query(counted, GROWING)[0][0] - before
