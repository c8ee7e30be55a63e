import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from madaiops.access.roles import shell_actor
from madaiops.dashboard.records.exports import export_statement
from madaiops.management.commands.export import add_output_option, require_new, write
from madaiops.management.terminal import ServiceCommand
from madaiops.reporting import figures
from madaiops.reporting.csv_files import statement_chunks
from orders.rules.results import Period

FILTERS = ("account", "since", "until", "currency")


class Command(ServiceCommand):
    help = "Write an account's statement for a range of days as CSV."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("account")
        for option, meaning in (("--since", "the first day"), ("--until", "the last day")):
            words = f"{meaning}, in the desk's time zone"
            parser.add_argument(option, metavar="YYYY-MM-DD", required=True, help=words)
        parser.add_argument("--currency", default="", help="default: the account's own")
        add_output_option(parser)

    def handle(self, *, output: Path | None, **options: Any) -> None:  # type: ignore[override]
        require_new(output)
        made = export_statement({name: options[name] for name in FILTERS}, shell_actor())
        write(statement_chunks(made), output)
        print(_in_brief(made.period), file=sys.stderr)


def _in_brief(period: Period) -> str:
    terms = {
        "Opening equity": period.opening_equity,
        "Transfers": period.transfers,
        "Net result": period.total.net,
        "Closing equity": period.closing_equity,
    }
    lines = [f"{name}: {figures.in_words(each, period.currency)}" for name, each in terms.items()]
    if period.stale:
        lines.append(f"The price of {figures.listed(period.stale)} was stale.")
    return "\n".join(lines)
