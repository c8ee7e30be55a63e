import sys
from argparse import ArgumentParser
from decimal import Decimal
from typing import Any

from django.core.management import CommandError

from madaiops.access.roles import shell_actor
from madaiops.drill import own_account, report, scenarios, throwaway
from madaiops.drill.judging import DrillError, Result
from madaiops.launcher.database import prepare
from madaiops.launcher.servers import Servers
from madaiops.management.terminal import ServiceCommand
from orders.connectivity import accounts
from orders.models import Account
from orders.rules.terms import describe
from venues.interface import VenueError
from venues.registry import CAPABILITIES
from venues.types import Terms

DEFAULT_VENUE = "binance-spot"


class Command(ServiceCommand):
    help = "Force the rare faults on real processes, and compare what we show with the venue."
    needs_servers = False  # Unless it is given an account, it leaves this installation alone.

    def add_arguments(self, parser: ArgumentParser) -> None:
        where = parser.add_mutually_exclusive_group()
        where.add_argument(
            "--venue",
            type=str.lower,
            choices=CAPABILITIES,
            help=f"the venue to simulate; default: {DEFAULT_VENUE}",
        )
        where.add_argument(
            "--account",
            metavar="NAME",
            help="run the network faults on this account of yours, with real orders, after asking",
        )
        parser.add_argument("--symbol", help="with --account; default: its first")
        parser.add_argument("--yes", action="store_true", help="with --account: do not ask")
        parser.add_argument("--json", action="store_true", help="print the results as JSON")

    def handle(self, **options: Any) -> None:
        venue, account = options["venue"], options["account"]
        if account is not None:
            with Servers.from_settings():
                prepare()
                own = accounts.find(account)
                venue, results = own.venue, self.on_account(own, options["symbol"], options["yes"])
        elif options["symbol"]:
            raise CommandError("--symbol goes with --account.", returncode=2)
        else:
            venue = venue or DEFAULT_VENUE
            results = self.on_simulator(venue)
        as_json = options["json"]
        print(report.as_json(results, venue, account) if as_json else report.as_text(results))
        if failed := sum(bool(result.problems) for result in results):
            raise CommandError(f"{failed} of {len(results)} drills failed.")

    def on_simulator(self, venue: str) -> list[Result]:
        say(f"Starting a throwaway installation and a simulated {CAPABILITIES[venue].title} ...")
        offered, markets = zip(*scenarios.offered_by(venue), strict=True)
        with throwaway.stages(venue, markets) as stages:
            say(f"Forcing {len(stages)} faults, each on its own account. This takes about 30 s.\n")
            return scenarios.run(list(zip(offered, stages, strict=True)))

    def on_account(self, account: Account, symbol: str | None, agreed: bool) -> list[Result]:
        planned = _plan(account, symbol)
        money = "paper" if account.paper else "testnet" if account.testnet else "REAL"
        kind = "post-only orders" if planned[0].post_only else "limit orders (it has no post-only)"
        say(
            f"This places {len(planned)} {kind} with {money} money on {account} at "
            f"{account.capabilities.title}, {own_account.PERCENT_BELOW}% below the market:"
        )
        say("\n".join(f"  {describe(terms)}" for terms in planned))
        say("They rest for about 20 s and are then cancelled. Your other orders are not touched.")
        if not agreed:
            say("Go ahead? [y/N] ", end="")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise CommandError("Nothing was placed.")
            _require_same_market(account, planned)
        try:
            return own_account.run(account, planned, shell_actor())
        except KeyboardInterrupt:
            say(f"Stopped. The orders of strategy {own_account.STRATEGY} are being cancelled.")
            raise


def _plan(account: Account, symbol: str | None) -> list[Terms]:
    try:
        return own_account.plan(account, symbol)
    except (DrillError, VenueError) as error:
        raise CommandError(f"{error}.") from None


def _require_same_market(account: Account, planned: list[Terms]) -> None:
    """The question may have stood for hours."""
    fresh = _plan(account, planned[0].symbol)[0].price
    if fresh and planned[0].price and fresh < planned[0].price * Decimal("0.98"):
        raise CommandError("The market has fallen meanwhile. Nothing was placed; run this again.")


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)
