"""The ledger and a statement as CSV. The entries stream, so memory stays flat."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from madaiops.reporting import figures
from madaiops.reporting.entries import Entries
from madaiops.reporting.statement import Statement, holdings
from orders.ledger import reports
from orders.models import Account
from orders.rules.postings import EntryKind
from orders.rules.results import Books, Money
from orders.rules.terms import MOST_DECIMALS
from orders.store.csv_tables import STATEMENT, TABLES, Table, as_text
from orders.store.snapshots import one_snapshot
from venues.types import plain

UTF8_MARK = "\ufeff"  # Without it, Excel reads the file in a local encoding.

type Row = dict[str, Any]


def heading(table: Table) -> bytes:
    return f"{UTF8_MARK}{','.join(table.columns)}\n".encode()


class LedgerFile:
    """What came before `since` is brought forward as opening entries, so that each asset's
    amounts always add up to its balance."""

    unit = "entries"

    def __init__(self, account: Account, since: datetime | None, until: datetime | None) -> None:
        self.account, self.done = account, 0
        self.brought_forward: list[Row] = []
        with one_snapshot():
            self.entries = Entries.of(account, since, until)
            if since:
                books = reports.books_as_of(account, since - reports.INSTANT)
                about = {"kind": EntryKind.OPENING, "time": since, "note": "Brought forward."}
                rows = _holdings(books, account.currency)
                self.brought_forward = [row | about for row in rows if row["amount"]]

    @cached_property
    def total(self) -> int:
        return self.entries.count()

    def chunks(self) -> Iterator[bytes]:
        table = TABLES["ledger"]
        yield heading(table) + _lines(table, self.account, self.brought_forward)
        for ids in self.entries.batches():
            self.done += len(ids)
            yield table.lines(ids)


def statement_chunks(statement: Statement) -> Iterator[bytes]:
    yield heading(STATEMENT) + _lines(STATEMENT, statement.account, _figures(statement))
    for ids in statement.entries.batches():
        yield STATEMENT.lines(ids)


def _figures(statement: Statement) -> Iterator[Row]:
    period, total = statement.period, statement.period.total
    currency = period.currency
    summary = {
        "opening_equity": period.opening_equity,
        "transfers": period.transfers,
        **{term: getattr(total, term) for term in figures.TERMS},
        "closing_equity": period.closing_equity,
    }
    for kind, value in summary.items():
        time = period.since if kind == "opening_equity" else period.until
        about = {"section": "summary", "kind": kind, "time": time}
        yield about | _valued(value, currency, period.stale)
    for section, books, time in (
        ("opening", statement.opening, period.since),
        ("closing", statement.closing, period.until),
    ):
        about = {"section": section, "kind": "holding", "time": time}
        yield from (about | row for row in _holdings(books, currency))
    for strategy, symbol, result in statement.results:
        about = {"section": "results", "strategy": strategy, "symbol": symbol, "time": period.until}
        for term in figures.TERMS:
            yield about | {"kind": term} | _valued(getattr(result, term), currency, period.stale)


def _holdings(books: Books, currency: str) -> Iterator[Row]:
    for each in holdings(books, currency):
        row = {"asset": each.asset, "amount": each.amount, "price": each.price}
        yield row | _valued(each.value, currency, {each.name} if each.is_stale else ())


def _valued(value: Money, currency: str, stale: Collection[str] = ()) -> Row:
    """A figure that lacks a price is left empty, or a spreadsheet would take it for the whole."""
    notes = [
        f"{trouble} of {figures.listed(assets)}."
        for trouble, assets in (("No price", value.missing), ("Stale price", stale))
        if assets
    ]
    return {"value": value.exact, "currency": currency, "note": " ".join(notes)}


def _lines(table: Table, account: Account, rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(table.columns), lineterminator="\n")
    for row in rows:
        writer.writerow({k: _cell(v) for k, v in (row | {"account": account.name}).items()})
    return text.getvalue().encode()


def _cell(value: str | Decimal | datetime | None) -> str:
    if isinstance(value, Decimal):
        return plain(round(value, MOST_DECIMALS) or Decimal())
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    return as_text(value or "")
