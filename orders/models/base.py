"""Column types and guards that the models share."""

from decimal import Decimal
from typing import Any

import pgtrigger
from django.db import models

from venues.types import plain


class Amount(models.DecimalField):
    """An exact number of any scale."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "max_digits": 60, "decimal_places": 30})

    def db_type(self, connection: Any) -> str:
        return "numeric"


def append_only() -> list[pgtrigger.Trigger]:
    return [
        pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete),
        pgtrigger.Trigger(
            name="never_emptied",
            when=pgtrigger.Before,
            operation=pgtrigger.Truncate,
            level=pgtrigger.Statement,
            func="RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;",
        ),
    ]


def amounts_to_json(amounts: Any) -> dict[str, str]:
    return {name: plain(amount) for name, amount in amounts.items() if amount}


def amounts_from_json(stored: dict[str, str]) -> dict[str, Decimal]:
    return {name: Decimal(amount) for name, amount in stored.items()}
