"""The log cannot be changed, and `verify` notices a row that has parted from it."""

import pytest
from django.db import DatabaseError, transaction

from orders.ledger import verify
from orders.store import statements


@pytest.mark.parametrize(
    "table", ["orders_logentry", "orders_fill", "orders_auditentry", "orders_adjustment"]
)
@pytest.mark.parametrize(
    "statement", ["UPDATE {} SET id = id + 1000", "DELETE FROM {}", "TRUNCATE {} CASCADE"]
)
def test_the_database_refuses_to_rewrite_history(world, table, statement):
    world.filled("buy", "0.1")
    statements.query("SET CONSTRAINTS ALL IMMEDIATE")

    with pytest.raises(DatabaseError, match=r"Cannot|append-only"), transaction.atomic():
        statements.query(statement.format(table))


@pytest.mark.parametrize(
    ("tampering", "words"),
    [
        ("orders_order SET state = 'WORKING'", "state is WORKING, but its log says FILLED"),
        ("orders_order SET side = 'sell'", "side is sell, but its log says buy"),
        ("orders_position SET quantity = 1", "quantity is 1, but its fills say 0.0999"),
        ("orders_balance SET ours = 1 WHERE asset = 'BTC'", "balance of BTC: it is 1"),
    ],
)
def test_verify_names_each_difference(world, tampering, words):
    world.filled("buy", "0.1")

    with transaction.atomic():
        statements.query(f"UPDATE {tampering}")
        difference, *in_the_ledger = verify.differences()
        transaction.set_rollback(True)

    assert words in difference
    assert ["the ledger" in each for each in in_the_ledger] == [True] * ("order " not in tampering)
