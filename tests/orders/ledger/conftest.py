from decimal import Decimal

import pytest
from django.db import transaction

from orders.ledger import reports
from orders.store import ledger_queries

TERMS = ("realized", "unrealized", "fees", "funding", "net")


def figures(result):
    return tuple(getattr(result, term).exact for term in TERMS)


def ties(period):
    left = period.opening_equity + period.transfers + period.total.net - period.closing_equity
    return not left.missing and abs(left.known) < Decimal("1e-12")


@pytest.fixture
def make_desk(make_world):
    """A world whose `result()` is realized, unrealized, fees, funding and net. Each reading checks
    that the period ties, and that folding the ledger changes nothing."""

    def make(*arguments, **settings):
        world = make_world(*arguments, **settings)

        def move_to(price, symbol=None):
            symbol = symbol or world.symbols[0]
            world.control.set_price(symbol, price)
            followed = world.account.instruments
            world.run_until(lambda: followed.get(symbol=symbol).price == Decimal(price))

        def period(*span, **options):
            found = reports.period(world.account, *span, **options)
            with transaction.atomic():
                ledger_queries.fold(world.account_id)
            assert reports.period(world.account, *span, **options) == found
            assert ties(found)
            return found

        def result(strategy="trend", *span, **options):
            return figures(period(*span, **options).by_strategy()[strategy])

        world.move_to, world.period, world.result = move_to, period, result
        return world

    return make
