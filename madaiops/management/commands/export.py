import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from madaiops.access.roles import shell_actor
from madaiops.dashboard.records.exports import Export, export
from madaiops.management.terminal import ServiceCommand
from madaiops.reporting.csv_files import LedgerFile
from orders.store.csv_tables import TABLES

SHARED = {"account": "NAME", "since": "YYYY-MM-DD", "until": "YYYY-MM-DD"}
OF_ORDERS = {"strategy": "NAME", "symbol": "BTC/USDT", "state": "open|closed|in_doubt|STATE"}
OF_AUDIT = {"actor": "NAME", "action": "TEXT"}
DAYS = "Days are in the desk's time zone, and included. Times are written in UTC."
PROGRESS_SECONDS = 1


class Command(ServiceCommand):
    help = "Write orders, their fills, the ledger or the audit trail as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        tables = parser.add_subparsers(dest="table", required=True)
        for name in TABLES:
            subparser = tables.add_parser(name, description=DAYS)
            add_output_option(subparser)
            for option, value in filters_of(name).items():
                subparser.add_argument(f"--{option}", metavar=value, default="")

    def handle(self, *, table: str, output: Path | None, **options: Any) -> None:  # type: ignore[override]
        filters = {name: options[name] for name in filters_of(table)}
        require_new(output)
        write(with_progress(export(table, filters, shell_actor()), table), output)


def filters_of(table: str) -> dict[str, str]:
    return SHARED | {"audit": OF_AUDIT, "ledger": {}}.get(table, OF_ORDERS)


def add_output_option(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, help="default: standard output")


def require_new(output: Path | None) -> None:
    if output and output.exists():
        raise CommandError(f"{output} exists already. Remove it, or name another file.")


def write(chunks: Iterator[bytes], output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.writelines(chunks)
        return
    # Under another name until it is whole, so that half an export is never taken for all.
    partial = output.with_name(f"{output.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.rename(output)
    finally:
        partial.unlink(missing_ok=True)


def with_progress(export: Export | LedgerFile, table: str) -> Iterator[bytes]:
    told = time.monotonic()
    what = export.unit
    for chunk in export.chunks():
        yield chunk
        if time.monotonic() - told >= PROGRESS_SECONDS:
            told, end = time.monotonic(), "\r" if sys.stderr.isatty() else "\n"
            print(f"{export.done:,} of {export.total:,} {what}", end=end, file=sys.stderr)
    of = "the fills of " if (table, what) == ("fills", "orders") else ""
    print(f"Exported {of}{export.done:,} {what}.".ljust(40), file=sys.stderr)
