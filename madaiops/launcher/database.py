"""Brings the database to the schema that this version expects."""

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

MIGRATION_LOCK = int.from_bytes(b"madaiops")


def migrate() -> None:
    # Outside the pool, which would report a timeout in place of the server's reason for refusing.
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as guard:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            guard.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            with connection.cursor() as cursor:
                cursor.execute("SET idle_in_transaction_session_timeout = 0")
                call_command("migrate", verbosity=0, skip_checks=True)
                cursor.execute("RESET idle_in_transaction_session_timeout")
    connection.close()
